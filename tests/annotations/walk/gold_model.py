"""Which gold decisions each action may store. It knows nothing of the site's code."""

from collections import Counter
from dataclasses import dataclass

from tests.annotations.walk.work_model import ASIDE


@dataclass(frozen=True)
class Gold:
    outcome: frozenset | str | None = None
    by: str = ""  # "lead", "verdict" or "rule"
    queue: int = 0

    @property
    def is_peoples(self):
        return self.by in ("lead", "verdict")


@dataclass(frozen=True)
class Decision:
    """A row that the site has stored."""

    pk: int
    outcome: frozenset | str | None
    # The queue whose verdict it says that it is, or 0.
    verdict_of: int


def by_rule(rule, outcomes, multi):
    """The labels that a rule gives, or None where it leaves the item to a person."""
    if any(outcome in ASIDE for outcome in outcomes):
        return None
    votes = Counter(label for outcome in outcomes for label in outcome)
    needed = {"any": 1, "majority": len(outcomes) // 2 + 1, "unanimous": len(outcomes)}[rule]
    if rule == "unanimous" and len(set(outcomes)) > 1:
        return None
    labels = frozenset(label for label, count in votes.items() if count >= needed)
    return labels if labels or (multi and outcomes.count(frozenset()) >= needed) else None


class Ledger:
    """How one item stood after each of its decisions. Each method checks the `new` rows of an action, and adds them."""

    def __init__(self):
        self.entries = [Gold()]
        self.latest = 0
        # What a lead has reverted, which the same verdict does not bring back.
        self.reverted = set()
        # A lead has decided it or reverted it since its reviews last changed their minds.
        self.seen_by_lead = False

    @property
    def gold(self):
        return self.entries[-1]

    def _add(self, decision, gold):
        assert decision.outcome == gold.outcome, f"Stored {decision} in place of {gold}."
        self.entries.append(gold)
        self.latest = decision.pk

    def _add_only(self, new, gold):
        assert len(new) == 1, f"Stored {new} for the one decision {gold}."
        self._add(new[0], gold)
        self.seen_by_lead = True

    def decide(self, new, outcome):
        self._add_only(new, Gold(outcome, "lead"))

    def revert(self, new):
        self.reverted.add(self.gold)
        self._add_only(new, self.entries[-2])

    def rule_would_change(self, queue, labels, overrule):
        gold = self.gold
        if gold.is_peoples:
            return overrule and labels not in (None, gold.outcome) and gold.outcome not in ASIDE
        return (gold.by, gold.queue) == ("rule", queue) if labels is None else labels != gold.outcome

    def apply_rule(self, new, queue, labels, overrule):
        if not self.rule_would_change(queue, labels, overrule):
            assert not (new and self.gold.is_peoples), f"A rule replaced {self.gold} unasked."
            if not new:
                return
        if labels is None:
            self._add_only(new, self._earlier(new, but=("rule", queue)))
        else:
            self._add_only(new, Gold(labels, "rule", queue))

    def follow_verdict(self, new, queue, verdicts):
        """The reviewers in `queue` have come to something else. `verdicts` has every review's, by its queue."""
        before, self.seen_by_lead = self.gold, False
        if before.is_peoples and (before.by, before.queue) != ("verdict", queue):
            assert not new, f"A verdict replaced {before}."
            return
        for decision in new:
            if review := decision.verdict_of:
                self._add(decision, Gold(verdicts[review], "verdict", review))
            else:
                self._add(decision, self._earlier([decision], but=("verdict", queue)))
        if self.gold.by == "verdict":
            assert self.gold.outcome == verdicts[self.gold.queue], f"{self.gold} has outlived its verdicts."
        if verdicts[queue] is not None and Gold(verdicts[queue], "verdict", queue) not in self.reverted:
            assert self.gold.is_peoples, f"The verdict {verdicts[queue]} left the item at {self.gold}."

    def _earlier(self, new, but):
        """What a withdrawal brings back: something that stood before, and is not what it withdraws."""
        assert len(new) == 1, f"Stored {new} to withdraw {self.gold}."
        earlier = [gold for gold in self.entries if gold.outcome == new[0].outcome and (gold.by, gold.queue) != but]
        assert earlier, f"{new[0]} brings back something that never stood."
        return earlier[-1]
