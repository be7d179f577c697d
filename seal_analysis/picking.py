"""Chooses the rows most worth labelling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seal_runner.adapters.tokens import Input

RANDOM_SHARE = 0.1
MOST_CANDIDATES = 3000


@dataclass(frozen=True)
class PickedRow:
    row: int
    reason: str


@dataclass(frozen=True)
class TrainingRows:
    inputs: Sequence[Input]
    truth: np.ndarray  # bool (m, c)
    embeddings: np.ndarray  # (m, d)


def pick_rows(
    *,
    inputs: Sequence[Input],
    probabilities: np.ndarray,
    labels: Sequence[str],
    multi_label: bool,
    embeddings: np.ndarray,
    budget: int,
    available: np.ndarray,
    taken: np.ndarray | None = None,
    training: TrainingRows | None = None,
    lean: Mapping[str, np.ndarray] | None = None,
    only_leaning: bool = False,
    seed: int = 0,
) -> list[PickedRow]:
    """Return up to `budget` rows, best first: those with a small margin, spread by facility location."""
    known = np.nan_to_num(probabilities)
    ranked = np.sort(np.pad(known, ((0, 0), (2, 0))), axis=1)
    doubt = 1.01 - (2 * np.abs(known - 0.5).min(axis=1) if multi_label else ranked[:, -1] - ranked[:, -2])
    names = list(lean or ())
    if lean:
        nearness = np.stack([(embeddings @ lean[name].T).max(axis=1, initial=0) for name in names], axis=1)
        doubt = doubt * nearness.max(axis=1).clip(0.01) ** (8 if only_leaning else 2)
    rows = np.flatnonzero(available if taken is None else available & ~taken)
    rows = rows[np.argsort(-doubt[rows], kind="stable")][: max(budget, min(5 * budget, MOST_CANDIDATES))]
    similarity = (embeddings[rows] @ embeddings[rows].T).clip(0) * doubt[rows]
    covered, left, picked = np.zeros(len(rows)), np.ones(len(rows), bool), []
    for _ in range(min(budget, len(rows))):
        best = int(np.where(left, (similarity - covered).clip(0).sum(axis=1), -1).argmax())
        covered, left[best], row = np.maximum(covered, similarity[best]), False, int(rows[best])
        reason = f"The model is unsure of “{labels[known[row].argmax()]}”."
        if lean and only_leaning:
            reason = f"Like the weak slice “{names[nearness[row].argmax()]}”."
        picked.append(PickedRow(row, reason))
    return picked
