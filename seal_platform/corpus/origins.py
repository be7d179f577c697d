"""Where a gold decision came from. An origin is stored in the decision's `source` and `details` columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from seal_platform.records import StoredRecord

_MANUAL, _REVERT, _QUEUE, _BULK = "manual", "revert", "queue:", "bulk:"


@dataclass(frozen=True, kw_only=True)
class Origin(StoredRecord):
    @property
    def source(self) -> str:
        """The place where the decision was made, as it is stored and as the API names it."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class ByHand(Origin):
    """A person set the label outside any queue."""

    @property
    def source(self) -> str:
        return _MANUAL


@dataclass(frozen=True, kw_only=True)
class InBulk(Origin):
    """A person decided many rows at once, in the BulkDecision with this id."""

    bulk: int

    @property
    def source(self) -> str:
        return f"{_BULK}{self.bulk}"

    def to_json(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True, kw_only=True)
class Reverted(Origin):
    """A person took back the decision with this id, so that the one before it stands again."""

    reverts: int

    @property
    def source(self) -> str:
        return _REVERT


@dataclass(frozen=True, kw_only=True)
class InQueue(Origin):
    # The queue's id. The queue may have been deleted since.
    queue: int

    @property
    def source(self) -> str:
        return f"{_QUEUE}{self.queue}"

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_json().items() if name != "queue"}


@dataclass(frozen=True, kw_only=True)
class FromVotes(InQueue):
    # How many people gave each label.
    votes: dict[str, int]
    # The most given of the gold labels, which models are scored against as "the single label".
    single: str | None


@dataclass(frozen=True, kw_only=True)
class ByRule(FromVotes):
    """A rule, such as majority, made the label from people's answers."""

    rule: str


@dataclass(frozen=True, kw_only=True)
class Adjudicated(FromVotes):
    """A person settled one item of a queue."""

    adjudicated: bool = True


@dataclass(frozen=True, kw_only=True)
class RuleWithdrawn(InQueue):
    """This rule does not settle an item that an earlier rule did, so the item stands as before any rule."""

    rule: str


@dataclass(frozen=True, kw_only=True)
class ByVerdict(InQueue):
    """The reviewers of a task agreed on a verdict."""

    task: int
    verdict: str
    reviewers: list[str]


@dataclass(frozen=True, kw_only=True)
class VerdictWithdrawn(InQueue):
    """The verdict in the decision `reverts` was undone or lost its majority."""

    task: int
    reverts: int


@dataclass(frozen=True, kw_only=True)
class BySplit(InQueue):
    """People said which of a split label's parts the item has."""

    split: bool = True


# A queue's origins, each with the stored key that tells it from those after it.
_MARKS: dict[str, type[InQueue]] = {
    "adjudicated": Adjudicated,
    "split": BySplit,
    "verdict": ByVerdict,
    "task": VerdictWithdrawn,
    "votes": ByRule,
    "rule": RuleWithdrawn,
}

# Filters for decisions.
REVERTS = Q(source=_REVERT)
FROM_VOTES = Q(details__has_key="single")


def with_verdict(verdict: str) -> Q:
    # Without the first condition, `exclude` would also drop the decisions that have no verdict.
    return Q(details__has_key="verdict", details__verdict=verdict)


def read_origin(source: str, details: Mapping[str, Any]) -> Origin:
    if source.startswith(_QUEUE):
        origin = next((origin for key, origin in _MARKS.items() if key in details), InQueue)
        return origin.from_json({**details, "queue": int(source.removeprefix(_QUEUE))})
    if source.startswith(_BULK):
        return InBulk(bulk=int(source.removeprefix(_BULK)))
    return Reverted.from_json(details) if source == _REVERT else ByHand()
