"""Finds the rows that are like a weak slice."""

import numpy as np

from seal_analysis.encoders import unit_rows

NEIGHBOURS = 3
MOST_SLICE_ROWS = 200
_BLOCK = 10_000


def near_slice(embeddings: np.ndarray, rows: np.ndarray, members: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` of the `rows` that are like a slice, nearest first. `members` are its rows' embeddings.

    A row's nearness is its mean cosine with the nearest members. It is like the slice if that is more than halfway
    from the median row's to the median member's, which needs no threshold that depends on the encoder.
    """
    members = unit_rows(members[:MOST_SLICE_ROWS])
    if not len(members) or not len(rows):
        return rows[:0]
    neighbours = max(1, min(NEIGHBOURS, len(members) - 1))
    nearness = np.concatenate(
        [
            np.sort(unit_rows(embeddings[start : start + _BLOCK]) @ members.T)[:, -neighbours:].mean(axis=1)
            for start in range(0, len(embeddings), _BLOCK)
        ]
    )
    # A member's nearest member is itself.
    among_members = np.sort(members @ members.T)[:, -neighbours - 1 : -1]
    typical = np.median(among_members.mean(axis=1)) if among_members.size else nearness.max()
    # The median is capped, or a batch that is all about the slice would lose half of its rows.
    least = (typical + min(np.median(nearness), typical / 2)) / 2
    alike = rows[nearness[rows] > max(least, 0)]
    return alike[np.argsort(-nearness[alike], kind="stable")[:count]]
