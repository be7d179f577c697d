"""What a model's accuracy would be if two labels were one."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from seal_analysis.answers import read_answers
from seal_analysis.outcomes import LabelSets, judge_answers
from seal_runner.decision import DecisionRule
from seal_runner.mapping import LabelMapping
from seal_runner.metrics import share_right

# Far more than the rounding in a sum of float32 scores, and than the rule's allowance for ties.
_MARGIN = 0.999


class MergeTrial:
    """A model's own `scores` (n, m), judged under the labels as they are and as a merge would leave them.

    The arguments are those of `read_answers` and `judge_answers`. A row that is set aside has None for its labels.
    """

    def __init__(
        self,
        scores: np.ndarray,
        rule: DecisionRule,
        label_sets: LabelSets,
        mode: str,
        *,
        model_labels: Sequence[str],
        mapping: LabelMapping,
        strays: Collection[str] = (),
    ) -> None:
        self.scores, self.rule, self.label_sets, self.mode = scores, rule, label_sets, mode
        self.model_labels, self.mapping, self.strays = model_labels, mapping, strays
        self.answers = read_answers(scores, rule, model_labels=model_labels, mapping=mapping, strays=strays)
        self.outcomes = judge_answers(self.answers, label_sets, mode)
        self.top_scores = self.answers.scores.max(axis=1)

    def accuracy_if_merged(self, label: str, into: str) -> float | None:
        """The mapping sends both to `into`, which keeps its threshold and its place in the order."""
        rows = self._rows_at_stake(label, into)
        rule = replace(
            self.rule,
            labels=[name for name in self.rule.labels if name != label],
            thresholds={name: threshold for name, threshold in self.rule.thresholds.items() if name != label},
        )
        mapping = {theirs: into if ours == label else ours for theirs, ours in self.mapping.items()}
        answers = read_answers(
            self.scores[rows], rule, model_labels=self.model_labels, mapping=mapping, strays=self.strays
        )
        label_sets = [[into if name == label else name for name in self.label_sets[row] or ()] for row in rows]
        errors = self.outcomes.errors - int(self.outcomes.wrong[rows].sum())
        errors += judge_answers(answers, label_sets, self.mode).errors
        return share_right(int(self.outcomes.scored.sum()), errors)

    def _rows_at_stake(self, label: str, into: str) -> np.ndarray:
        """The scored rows that have either label, are given either, or could be given the two together."""
        columns = [self.answers.labels.index(name) for name in (label, into)]
        if self.rule.multi_label:
            needed = self.answers.thresholds[columns[1]]
        else:
            # Under thresholds, a label can win with any score.
            needed = 0 if self.rule.thresholds else self.top_scores
        could_win = self.answers.scores[:, columns].sum(axis=1) >= needed * _MARGIN
        involved = (self.outcomes.truth[:, columns] | self.answers.given[:, columns]).any(axis=1)
        return np.flatnonzero(self.outcomes.scored & (could_win | involved))
