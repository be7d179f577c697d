"""The rows whose labels are finished, and which of them can go to the training set or to the test set."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import F, Q, QuerySet

from seal_analysis.fingerprints import fingerprint
from seal_platform.corpus.events import WaitingAnswers, queue_for_export, waiting_answers
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion, Row
from seal_platform.corpus.models.items import SET_ASIDE, GoldStatus
from seal_platform.corpus.queries.export_scope import Scope, Wanted
from seal_platform.corpus.queries.roles import datasets_in_role, fingerprints_in_role
from seal_platform.corpus.queries.rows import version_of
from seal_platform.corpus.selection_details import PARTLY_DRAWN
from seal_platform.projects.access import find
from seal_platform.projects.models import Mode

# Where finished labels can go.
DESTINATIONS = (DatasetRole.TRAINING, DatasetRole.TEST)
# Why a finished row is left out. The keys are part of the API.
REASONS = {
    "in_training": "already in a training set",
    "in_test": "already in a test set",
    "set_aside": "ambiguous or excluded",
    "no_label": "labelled “none of these”",
    "repeated": "with the same text as an earlier one",
}


@dataclass(frozen=True)
class Sorted:
    """The finished rows that are in neither role yet, and the number of the others by a key of `REASONS`."""

    positions: list[int]
    left_out: Counter[str]

    @property
    def explanation(self) -> str:
        reasons = ", ".join(f"{number:,} {REASONS[reason]}" for reason, number in self.left_out.most_common())
        return f"Left out: {reasons}." if reasons else ""


class FinishedLabels:
    """Those of a version, or of its rows in a selection or a queue. Agreed answers that await a rule count too."""

    def __init__(
        self, version: DatasetVersion, selection: int | None = None, queue: int | None = None, random: bool = False
    ) -> None:
        """`random` keeps only the rows that a round drew at random."""
        self.version, self.selection, self.queue, self.random = version, selection, queue, random
        self.scope = Scope(version, Wanted(selection=selection, queue=queue))
        if random:
            rounds = version.project.selections.filter(PARTLY_DRAWN, version__dataset=version.dataset_id)
            self.scope.rows = self.scope.rows.filter(item__in=[pk for each in rounds for pk in each.info.drawn or ()])

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        version: Any = None,
        selection: int | None = None,
        queue: int | None = None,
        random: bool = False,
    ) -> "FinishedLabels":
        """With no `version` number: in the version that the selection or the queue came from, or the current one."""
        origin = None
        if queue is not None:
            origin = queue_for_export.ask(dataset.project, queue).version
        elif selection is not None:
            origin = find(dataset.project.selections.all(), selection).version
        if not version and origin and origin.dataset_id == dataset.pk:
            version = origin.number
        return cls(version_of(dataset, version), selection, queue, random)

    @property
    def item_ids(self) -> QuerySet[Any, Any]:
        return self.scope.rows.order_by().values("item")

    @property
    def url(self) -> str:
        narrowed = {"selection": self.selection, "queue": self.queue}
        return self.version.url_of("corpus:finished", **{name: pk for name, pk in narrowed.items() if pk is not None})

    @cached_property
    def waiting(self) -> WaitingAnswers:
        return waiting_answers.ask(self.item_ids, self.queue)

    def sort(self, *, with_agreed: bool = True) -> Sorted:
        """It reads the roles afresh each time."""
        project = self.version.project
        finished = ~Q(item__gold_status="")
        if with_agreed:
            finished |= Q(item__in=self.waiting.agreed)
        columns = ("position", "item__text", "item__text_pair", "item__gold_status", "item__gold")
        training, test = (fingerprints_in_role(project, role) for role in DESTINATIONS)
        kept: dict[bytes, int] = {}
        left_out: Counter[str] = Counter()
        for position, text, pair, status, gold in self.scope.rows.filter(finished).values_list(*columns).iterator(5000):
            mark = fingerprint((text, pair) if pair else text)
            if status in SET_ASIDE:
                left_out["set_aside"] += 1
            elif status == GoldStatus.LABELLED and not gold and project.mode != Mode.MULTI:
                left_out["no_label"] += 1
            elif mark in training or mark in test:
                left_out["in_training" if mark in training else "in_test"] += 1
            elif mark in kept:
                left_out["repeated"] += 1
            else:
                kept[mark] = position
        return Sorted(list(kept.values()), left_out)

    def have_been_sent(self) -> bool:
        """Whether some are in a training or test set, and none is left to go. Before that, it reads no texts."""
        held = Row.objects.filter(version__dataset__role__in=DESTINATIONS, version__dataset__current=F("version"))
        labelled = self.scope.rows.filter(item__gold_status=GoldStatus.LABELLED).order_by().values("item")
        return held.filter(item__in=labelled).exists() and not self.sort().positions

    def destinations(self, role: DatasetRole) -> list[Dataset]:
        """The datasets that can take the rows, newest first."""
        return list(datasets_in_role(self.version.project, role).filter(current__has_pairs=self.version.has_pairs))

    def training_set_holding(self) -> Dataset | None:
        """The training set that has most of the finished rows, or the newest if they hold only copies."""
        finished = self.scope.rows.exclude(item__gold_status="").order_by().values("item")

        def held(dataset: Dataset) -> int:
            return Row.objects.filter(version=dataset.current, item__in=finished).count()

        return max(self.destinations(DatasetRole.TRAINING), key=held, default=None)

    def why_nothing(self, found: Sorted) -> str:
        if not found.left_out:
            advice = "Settle the differences first." if self.waiting.unsettled else "Label some rows in a queue first."
            return f"No row{' that was drawn at random' * self.random} has a finished label yet. {advice}"
        dataset = self.version.dataset
        hint = f" {dataset} has the role “{dataset.get_role_display()}” itself." * (dataset.role in DESTINATIONS)
        return f"There is nothing to add. {found.explanation}{hint}"
