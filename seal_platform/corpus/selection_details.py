"""What the maker of a selection tells those who review it. These records are stored in the `details` columns."""

from dataclasses import dataclass
from typing import TypedDict

from django.db.models import Q

from seal_platform.records import StoredRecord


@dataclass(frozen=True)
class WrongLabels:
    """How many of the file's labels a review of every row would change or set aside, with a 95% interval."""

    count: int
    low: int
    high: int
    audited: int
    # So few random rows have been checked that only the interval is worth showing.
    rough: bool


@dataclass(frozen=True, kw_only=True)
class Outlook(StoredRecord):
    """What the ranking expected of the rest of a review, after this many verdicts."""

    verdicts: int
    errors_left: float
    hit_rate_ahead: float | None = None
    worth_stopping: bool
    # The hit rate below which going on is not worth the time.
    stop_below: float
    wrong_labels: WrongLabels | None = None


@dataclass(frozen=True, kw_only=True)
class Shortcut:
    """A word that a model takes as a sign of a label, which is named as it was then."""

    word: str
    label: str


@dataclass(frozen=True, kw_only=True)
class SelectionDetails(StoredRecord):
    # The analysis whose rows these are.
    analysis: int | None = None
    # A yes-or-no question that a queue asks about each item, in place of asking for the project's labels.
    question: str | None = None
    # The queue that was made to label it in the grid. That one shows and proposes the labels that its items have.
    grid_queue: int | None = None
    # Of picked rows, the items of the random share, and the run whose doubts chose the others.
    drawn: list[int] | None = None
    guide: int | None = None
    # What misleads the model on these rows, for a behavioural test to be written about.
    shortcut: Shortcut | None = None

    # The rest is for a review of suspect labels, which is ranked again as its verdicts arrive.
    # The items that were drawn at random, and for each the number of verdicts after which the ranking reaches it.
    audit: list[int] | None = None
    due: list[int | None] | None = None
    outlook: Outlook | None = None
    # The page of the model's true score.
    score_url: str | None = None


class SimilarRow(TypedDict):
    row: int
    item: int
    text: str
    labels: list[str]


class ConflictingCopy(TypedDict):
    """A row with the same text and other labels, and the sentence that says so."""

    row: int
    item: int
    sentence: str


@dataclass(frozen=True, kw_only=True)
class EntryDetails(StoredRecord):
    # For the reviewer: why the item was picked, the words that drove the suggestion, and rows to compare it with.
    sentences: list[str] | None = None
    words: list[str] | None = None
    similar: list[SimilarRow] | None = None
    copies: list[ConflictingCopy] | None = None

    # For ranking it again: whether it is a suspect and not only a random draw, its row, and the evidence against it.
    ranked: bool | None = None
    row: int | None = None
    log_odds: float | None = None
    support: list[float] | None = None

    # The suite's case that newly failed, and the build in which it did.
    case: str | None = None
    result: int | None = None


# The selections that are ranked again when their items are decided.
RERANKED = Q(details__has_key="outlook")
# Those that have a random share.
PARTLY_DRAWN = Q(details__has_key="drawn")
# The entries that quote similar rows, and those rows for `values_list`.
QUOTING, SIMILAR_COLUMN = Q(details__has_key="similar"), "details__similar"
# An entry's fields for ranking it again, for `values_list`. They are a small part of its details.
RANKING_COLUMNS = ("details__ranked", "details__row", "details__log_odds", "details__support")


def from_analysis(analysis_id: int) -> Q:
    """A filter for the selections of an analysis's rows."""
    return Q(details__analysis=analysis_id)
