"""The training rows that are nearest to an analysis's errors."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.models.analyses import Analysis
from analysis.models.causes import CauseSearch
from analysis.queries.training import trained_at, training_versions
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.queries.past_labels import labels_then


@dataclass(frozen=True, kw_only=True)
class TrainingRow:
    version: DatasetVersion
    row: int
    item: Item
    # As the model saw them, and whether they have been corrected since.
    labels: list[str] | None
    corrected: bool
    similarity: float


def packed(rows: np.ndarray, places: np.ndarray, similarities: np.ndarray) -> bytes:
    """For n `rows`: `places` (n, k, 2) holds each neighbour's version and position, and `similarities` is (n, k)."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, rows=rows, places=places, similarities=similarities.astype(np.float16))
    return buffer.getvalue()


def nearest_to(analysis: Analysis, rows: Sequence[int]) -> dict[int, list[TrainingRow]]:
    """By row number, nearest first. Only errors have any."""
    stored = CauseSearch.objects.filter(analysis=analysis).values_list("neighbours", flat=True).first()
    if not stored:
        return {}
    with np.load(io.BytesIO(stored), allow_pickle=False) as arrays:
        wanted = np.isin(arrays["rows"], rows)
        errors, places, similarities = (arrays[name][wanted] for name in ("rows", "places", "similarities"))
    found: dict[int, list[TrainingRow]] = {row: [] for row in errors.tolist()}
    for version in training_versions(analysis.run):
        here = places[..., 0] == version.pk
        neighbours = version.rows.filter(position__in=set(places[here, 1].tolist()))
        then = labels_then(neighbours, trained_at(analysis.run, version))
        by_position = {row.position: row for row in neighbours.select_related("item")}
        for error, rank in np.argwhere(here).tolist():
            row = by_position[places[error, rank, 1]]
            neighbour = TrainingRow(
                version=version,
                row=row.position,
                item=row.item,
                labels=then[row.position],
                corrected=set(then[row.position] or ()) != set(row.effective_labels or ()),
                similarity=round(float(similarities[error, rank]), 2),
            )
            found[errors[error]].append(neighbour)
    return {row: sorted(near, key=lambda each: -each.similarity) for row, near in found.items()}
