"""The likely causes of each weak label and slice of one frame."""

from collections.abc import Mapping, Sequence

import numpy as np

from seal_analysis.causes.cause import Cause, CauseKind
from seal_analysis.causes.training import Training
from seal_analysis.frame import Frame
from seal_analysis.slices.rules import Rule


class Explainer:
    """`truncated` is bool (n,). `votes` holds each person's answer, for the rows that two or more people answered."""

    def __init__(
        self,
        frame: Frame,
        training: Training | None = None,
        *,
        truncated: np.ndarray | None = None,
        votes: Mapping[int, Sequence[frozenset[str]]] | None = None,
    ) -> None:
        self.frame, self.training, self.truncated, self.votes = frame, training, truncated, votes or {}

    def causes(self, rows: np.ndarray, rule: Rule | None = None) -> list[Cause]:
        """List the causes of the weakness of `rows`, likeliest first. The list is empty if nothing explains it."""
        outcomes, found = self.frame.outcomes, []
        errors = rows[outcomes.wrong[rows]]
        if not len(errors):
            return []
        if self.truncated is not None and self.truncated[errors].mean() > max(0.5, 2 * self.truncated.mean()):
            cut = errors[self.truncated[errors]]
            evidence = f"The model saw only the start of {len(cut):,} of these {len(errors):,} errors."
            found.append(Cause(kind=CauseKind.TRUNCATION, evidence=evidence, rows=cut.tolist()))
        if self.training is not None:
            label, counts = outcomes.truth[errors].sum(axis=0).argmax(), self.training.truth.sum(axis=0)
            if counts[label] < np.median(counts) / 2:
                evidence = (
                    f"Training has {counts[label]:,} rows labelled {outcomes.labels[label]}, "
                    f"where {np.median(counts):,.0f} is usual."
                )
                found.append(Cause(kind=CauseKind.FEW_EXAMPLES, evidence=evidence))
        return found
