"""An item's gold decisions in order, and which of them stands once those that were taken back are passed over."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from seal_platform.bulk import among, batched
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.corpus.origins import ByRule, ByVerdict, Origin, Reverted, RuleWithdrawn, VerdictWithdrawn


@dataclass
class History:
    # Oldest first.
    decisions: list[GoldDecision] = field(default_factory=list)

    @property
    def latest(self) -> GoldDecision | None:
        return self.decisions[-1] if self.decisions else None

    @property
    def standing(self) -> GoldDecision | None:
        """The decision that gave the item its gold label, which a revert or a withdrawal may have brought back."""
        return self.standing_without(lambda decision: False)

    def standing_without(self, dropped: Callable[[GoldDecision], bool]) -> GoldDecision | None:
        """What would stand if these decisions had never been made."""
        at = len(self.decisions) - 1
        while at >= 0 and (decision := self.decisions[at]).status:
            if isinstance(decision.origin, Reverted | RuleWithdrawn | VerdictWithdrawn):
                at = self._brought_back(at)
            elif dropped(decision):
                at -= 1
            else:
                return decision
        return None

    def _brought_back(self, at: int) -> int:
        """The place of the decision whose outcome the revert or withdrawal at this place repeats, or -1."""
        undoing = self.decisions[at]
        for place in reversed(range(at)):
            earlier = self.decisions[place]
            if earlier.says(undoing.status, undoing.labels) and not _takes_back(undoing.origin, earlier):
                return place
        return -1


def _takes_back(undoing: Origin, decision: GoldDecision) -> bool:
    origin = decision.origin
    if isinstance(undoing, RuleWithdrawn):
        return isinstance(origin, ByRule) and origin.queue == undoing.queue
    if isinstance(undoing, VerdictWithdrawn):
        return isinstance(origin, ByVerdict) and origin.task == undoing.task
    return isinstance(undoing, Reverted) and decision.pk >= undoing.reverts


def histories_of(item_ids: Iterable[int]) -> dict[int, History]:
    """An item with no decisions has an empty history."""
    found: dict[int, History] = defaultdict(History)
    for batch in batched(item_ids):
        for decision in GoldDecision.objects.filter(item__in=among(batch)).order_by("pk"):
            found[decision.item_id].decisions.append(decision)
    return found
