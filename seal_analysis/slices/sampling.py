"""Searching a large file through a sample that keeps its errors."""

from dataclasses import fields, replace

import numpy as np

from seal_analysis.frame import Frame

MAX_ROWS = 30_000


def case_control_sample(frame: Frame, tested: np.ndarray, rng: np.random.Generator) -> Frame:
    """Draw a frame of at most `MAX_ROWS` of the `tested` rows (a mask), a third of them errors if there are enough.

    Errors are the scarce evidence, and a few right rows for each tell almost as much as all of them. Sampling by
    outcome, as a case-control study does, leaves odds ratios as they are, and rows that were exchangeable still are.
    """
    wrong, right = (np.flatnonzero(tested & (frame.outcomes.weak == side)) for side in (True, False))
    wrong = rng.permutation(wrong)[: max(MAX_ROWS // 3, MAX_ROWS - len(right))]
    rows = np.sort(np.concatenate([wrong, rng.permutation(right)[: MAX_ROWS - len(wrong)]]))

    whole = frame.outcomes
    values = {field.name: getattr(whole, field.name) for field in fields(whole)}
    outcomes = replace(whole, **{name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray)})
    # With no labels, "weak" is a share of the rows at hand, so it is carried over and not worked out again.
    vars(outcomes)["weak"] = whole.weak[rows]
    clusters = [np.flatnonzero(np.isin(rows, cluster)) for cluster in frame.clusters]
    sample = Frame(
        inputs=[frame.inputs[row] for row in rows],
        probabilities=frame.probabilities[rows],
        outcomes=outcomes,
        embeddings=frame.embeddings[rows],
        metadata=[frame.metadata[row] for row in rows] if frame.metadata else (),
        clusters=[cluster for cluster in clusters if len(cluster)],
    )
    sample.terms = replace(frame.terms, matrix=frame.terms.matrix[rows], lengths=frame.terms.lengths[rows])
    return sample
