"""What the corpus tells the apps above it, and what it asks of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.db.models import QuerySet

from seal_analysis.compact_answers import CompactAnswers
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, RowArray
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.models.selections import Selection
from seal_platform.events import AppEvent, Provider
from seal_platform.projects.models import Project, User

if TYPE_CHECKING:
    import numpy as np

# A version has been stored whole, and is now its dataset's current one, unless a later one was quicker.
version_imported: AppEvent[[DatasetVersion, User]] = AppEvent()
# The dataset is about to be deleted, so the jobs that work on it should stop. This is sent outside a transaction.
dataset_deleting: AppEvent[[Dataset]] = AppEvent()
# The dataset has another role. A listener is also told who gave it.
role_changed: AppEvent[[Dataset, User]] = AppEvent()
# The project's training sets hold other rows: one has a new version, has gained or lost that role, or is gone.
training_changed: AppEvent[[Project, User]] = AppEvent()
# A file of predictions has been joined to a version that was already there, as these arrays.
predictions_added: AppEvent[[DatasetVersion, User, Sequence[RowArray]]] = AppEvent()
# There are new gold decisions on the selection's items, which whoever ranked it can learn from.
selection_reviewed: AppEvent[[Selection]] = AppEvent()
# Someone has decided items outside any queue, or has reverted decisions. Those items are still locked.
decided_directly: AppEvent[[Project]] = AppEvent()
# The selection's entries have new ranks.
selection_reranked: AppEvent[[Selection]] = AppEvent()
# These selections' entries have stopped quoting texts that are gone, and so must whatever was copied from them.
quotations_forgotten: AppEvent[[QuerySet[Selection]]] = AppEvent()

# The address of a grid in which the selection's maker can label it. Its queue is made if there is none.
grid_for_selection: Provider[[Selection], str] = Provider()

# Gives each of some items' answers, as an export's columns. `label` is None for a skip.
AnswerReader = Callable[[Sequence[int]], dict[int, list[dict[str, Any]]]]
# The answers given in the queue with this id, or with None in any queue.
answers_for_export: Provider[[DatasetVersion, int | None], AnswerReader] = Provider()


@dataclass(frozen=True, kw_only=True)
class ExportedQueue:
    name: str
    item_ids: QuerySet[Any, Any]
    version: DatasetVersion | None


@dataclass(frozen=True, kw_only=True)
class MissingGold:
    """A queue's answers that are not in the gold labels: a sentence that says what to do, and the page to do it on."""

    advice: str
    action: str
    url: str


@dataclass(frozen=True, kw_only=True)
class ExportedSlice:
    name: str
    confirmed: bool
    rows: list[int]


@dataclass(frozen=True, kw_only=True)
class ExportedSlices:
    """Slices of one analysis. `url` is the page that shows them."""

    version: DatasetVersion
    run_name: str
    url: str
    slices: list[ExportedSlice]


# The project's queue with this id.
queue_for_export: Provider[[Project, int], ExportedQueue] = Provider()
# In the project's queue with this id, or with None in the queues of the version's dataset.
missing_gold_for_export: Provider[[DatasetVersion, int | None], list[MissingGold]] = Provider()
# Among these versions: the slices of the analysis with the first id (or the latest), or the slice with the second.
slices_for_export: Provider[[QuerySet[DatasetVersion], int | None, int | None], ExportedSlices | None] = Provider()


# The `fingerprint` of every text that a suite tests, in its draft or in any frozen version.
suite_fingerprints: Provider[[Project], set[bytes]] = Provider()


@dataclass(frozen=True, kw_only=True)
class WaitingAnswers:
    """Finished items that have no gold label yet."""

    # The ids of those whose answers agree, as a subquery.
    agreed: QuerySet[Any, Any]
    # How many wait for a person to settle them, and the page of the queue that has most of those.
    unsettled: int
    settle_url: str


# Among these items' ids, in the queue with this id or with None in any.
waiting_answers: Provider[[QuerySet[Any, Any], int | None], WaitingAnswers] = Provider()
# Makes gold labels of the `agreed` answers that `waiting_answers` gives for the same items and queue.
accept_agreed_answers: Provider[[User, QuerySet[Any, Any], int | None], None] = Provider()


@dataclass(frozen=True, kw_only=True)
class AgreementIfMerged:
    """Krippendorff's alpha in one queue, today and if two labels were one. `url` is the page that shows it."""

    queue: int
    queue_name: str
    url: str
    alpha: float | None
    alpha_if_merged: float | None


@dataclass(frozen=True, kw_only=True)
class TeamAnswers:
    """What the `queues` in which people answered the same items say about pairs of labels."""

    queues: int
    # How often one person gave one of two labels, and another person the other.
    differing: Counter[frozenset[str]]
    # Of a label and the one that it would go into, in the queue where people differ over them most.
    agreement_if_merged: Callable[[str, str], AgreementIfMerged | None]


team_answers: Provider[[Project], TeamAnswers] = Provider()
# Each person's answer, for those of a version's items that two or more people have answered. By the item's id.
votes_on_items: Provider[[DatasetVersion], dict[int, list[frozenset[str]]]] = Provider()


@dataclass(frozen=True, kw_only=True)
class SuggestingRun:
    """A finished run, as a source of suggestions for people who label."""

    id: int
    name: str
    # Those of the project's labels that it can give.
    labels: frozenset[str]
    # It is a real model's, on every row, so a queue may use it without being told to.
    is_first_choice: bool
    # It changes when the run's answers do.
    fingerprint: str


# The runs on any version of this version's dataset, newest first.
runs_for_suggestions: Provider[[DatasetVersion], list[SuggestingRun]] = Provider()
# The scores (items, labels) of the run with this id, for these items' ids and these labels. NaN where it gives none.
scores_for_suggestions: Provider[[int, Sequence[int], Sequence[str]], "np.ndarray"] = Provider()


@dataclass(frozen=True, kw_only=True)
class RunPredictions:
    name: str
    # Changes whenever the answers can have, as with another mapping or threshold.
    fingerprint: str
    answers: CompactAnswers


# The names of a version's finished runs by their ids, newest first.
runs_of_version: Provider[[DatasetVersion], dict[int, str]] = Provider()
# Of the version's finished run with this id.
predictions_of_run: Provider[[DatasetVersion, int], RunPredictions] = Provider()
# The ids of the items on which people's answers differ or wait to be settled, as a subquery.
disputed_items: Provider[[Project], QuerySet[Any, Any]] = Provider()


@dataclass(frozen=True, kw_only=True)
class FrozenCopy:
    """A frozen version of a suite that holds a text. The number of a trial's is 0."""

    suite: int
    version: int
    name: str


frozen_copies: Provider[[Item], list[FrozenCopy]] = Provider()
# How many answers stand on the item, in all queues.
answers_on_item: Provider[[Item], int] = Provider()
# An owner is erasing the item's text. First each app removes its copies, in short transactions of its own.
item_erasing: AppEvent[[Item, User]] = AppEvent()
# Then the erasure's own transaction begins, with the locks that go before an item's.
item_locking: AppEvent[[Item]] = AppEvent()
# The stored item is now blank. The instance still has its text.
item_erased: AppEvent[[Item, User]] = AppEvent()
