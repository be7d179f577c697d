"""The likely causes of each weak label and slice of one frame, in order."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from seal_analysis.causes import few_examples, shortcuts, wrong_labels
from seal_analysis.causes.cause import Cause, CauseKind
from seal_analysis.causes.contrast import contrast_of
from seal_analysis.causes.disagreement import Votes, disagreement, discord_of
from seal_analysis.causes.pool import Pool
from seal_analysis.causes.training import Training
from seal_analysis.causes.truncation import truncation
from seal_analysis.causes.weakness import Weakness
from seal_analysis.frame import Frame
from seal_analysis.slices.rules import ConfusionRule, Labelled, Rule

FEWEST_ERRORS = 3
# Two labels are worth merging if the model takes this share of each one's rows for the other.
_MIXED_UP = 0.1
_ABOUT_LABELS = (CauseKind.TRAINING_LABELS, CauseKind.TEST_LABELS, CauseKind.DISAGREEMENT)


class Explainer:
    """Gives causes for any slice of `frame`. What the slices share is worked out once, when it is first needed.

    `truncated` is bool (n,), and marks the rows of which the model saw only the start. `votes` holds each person's
    answer, for the rows that two or more people answered. `checked` is bool (n,), and marks the rows whose label a
    person has reviewed.
    """

    def __init__(
        self,
        frame: Frame,
        training: Training | None = None,
        *,
        truncated: np.ndarray | None = None,
        votes: Votes | None = None,
        checked: np.ndarray | None = None,
    ) -> None:
        self.frame, self.truncated, self.votes = frame, truncated, votes
        self.checked = np.zeros(len(frame), dtype=bool) if checked is None else checked
        self.training = training if training and len(training.truth) else None

    def causes(self, rows: np.ndarray, rule: Rule | None = None) -> list[Cause]:
        """List why the model is weak on `rows`, the likeliest cause first. The list is empty if nothing explains it."""
        outcomes = self.frame.outcomes
        if isinstance(rule, ConfusionRule):
            # Its rows are all errors, and would look weak by any measure.
            rows = np.flatnonzero(Labelled((rule.label,)).mask(self.frame))
        rows = np.unique(np.arange(len(outcomes))[rows]) if len(rows) else np.zeros(0, np.intp)
        rows = rows[outcomes.usable[rows]]
        weak = rows[outcomes.weak[rows]]
        if len(weak) < FEWEST_ERRORS:
            return []
        if not outcomes.labelled:
            return _distinct([few_examples.unfamiliar_rows(self.pool, weak)]) if self.training else []
        found = _distinct(
            [
                None if self.truncated is None else truncation(outcomes, rows, self.truncated),
                disagreement(outcomes, rows, self._discord) if self.votes else None,
                *self._in_the_data(Weakness(self.pool, rows, rule)),
            ]
        )
        pair = self._mixed_up(weak)
        return [replace(cause, labels=pair) if cause.kind in _ABOUT_LABELS else cause for cause in found]

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.frame, self.training)

    @cached_property
    def _discord(self) -> np.ndarray:
        return discord_of(self.votes or {}, len(self.frame))

    def _in_the_data(self, weakness: Weakness) -> list[Cause | None]:
        """The causes that lie in the texts and labels. The more specific the evidence, the earlier it comes."""
        if len(weakness.errors) < FEWEST_ERRORS:
            return []
        # People who have read the rows outrank any reference.
        may_be_wrong = self.checked[self.pool.in_frame(weakness.errors)].mean() < 0.5
        if not self.training:
            return [wrong_labels.wrong_test_labels_untrained(weakness)] if may_be_wrong else []
        contrast = contrast_of(weakness)
        wrong_here = wrong_labels.wrong_test_labels(weakness, contrast) if may_be_wrong else None
        scarce = None if contrast.was_relabelled else few_examples.scarce_labels(weakness)
        starved = scarce if weakness.is_whole_class else None
        decisive = likely = None
        cue = shortcuts.strongest_cue(weakness) if weakness.is_partly_learned else None
        if cue and not shortcuts.goes_beyond(weakness, cue):
            cured = shortcuts.cured_without(weakness, cue)
            accounts_for_them = (contrast.has_gap and cue.misled.mean() >= 0.6) or shortcuts.carries(weakness, cue)
            if cured >= 0.45 or accounts_for_them:
                likely = shortcuts.shortcut(weakness, cue)
                decisive = likely if cured >= 0.7 and not starved else None
        found = [decisive, wrong_here, starved, likely]
        if not wrong_here:
            found += [
                # After a shortcut, it takes clear outside evidence to blame the rows that teach it as well.
                None if likely and contrast.support < 0.25 else wrong_labels.training_labels(weakness, contrast),
                scarce,
                few_examples.scarce_topic(weakness, contrast),
                few_examples.scarce_wording(weakness),
            ]
        if not any(found):
            found += [wrong_labels.unclear_labels(weakness, contrast), few_examples.outnumbered_label(weakness)]
        return found

    def _mixed_up(self, errors: np.ndarray) -> tuple[str, ...]:
        """The two labels of the commonest confusion among `errors`, if it goes both ways and often."""
        outcomes = self.frame.outcomes
        pairs, counts = np.unique([outcomes.expected[errors], outcomes.got[errors]], axis=1, return_counts=True)
        pair = pairs[:, counts.argmax()]
        if len(outcomes.labels) < 3 or pair.min() < 0 or counts.max() < len(errors) / 3:
            return ()
        for label, other in (pair, pair[::-1]):
            taken = (outcomes.wrong & (outcomes.expected == label) & (outcomes.got == other)).sum()
            if taken < max(_MIXED_UP * (outcomes.scored & outcomes.truth[:, label]).sum(), FEWEST_ERRORS):
                return ()
        return tuple(outcomes.labels[label] for label in pair)


def _distinct(causes: list[Cause | None]) -> list[Cause]:
    """The first cause of each kind."""
    firsts: dict[CauseKind, Cause] = {}
    for cause in filter(None, causes):
        firsts.setdefault(cause.kind, cause)
    return list(firsts.values())
