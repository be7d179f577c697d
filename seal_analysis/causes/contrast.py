"""How the training rows like a slice's errors differ from the frame's rows like them."""

from dataclasses import dataclass

import numpy as np

from seal_analysis.causes.significance import Share
from seal_analysis.causes.weakness import Weakness
from seal_analysis.keywords import stem, tokenize

# A region with more of the frame than this is no topic, and leaves too little outside it to judge it by.
_WIDE = 0.2
_STANDARD_ERRORS = 2.5


@dataclass(frozen=True, kw_only=True)
class Contrast:
    # The rows that are alike and have the errors' labels, as a share of all the rows of each side.
    supporting: Share
    supporting_here: Share
    # Of the supporting rows that training lacks, the part that it has under other labels.
    relabelled: float
    # The rows that are alike, and that the reference fitted to the training rows disputes.
    disputed: Share
    disputed_here: Share
    disputed_elsewhere: Share  # in training
    disputed_elsewhere_here: Share
    # The frame's rows that are alike, and that a reference fitted to the frame's other rows disputes.
    inconsistent_here: Share
    # Above 0 if evidence from other rows favours the errors' labels, and below 0 if the model's answers.
    support: float
    is_wide: bool  # the slice is a class that is large or scattered, and `supporting` counts all of it

    @property
    def lacks_support(self) -> bool:
        """Whether training has clearly fewer rows like the errors, with their labels, than the frame has."""
        return self.supporting_here.exceeds(self.supporting, by=self.supporting_here.value / 4)

    @property
    def was_relabelled(self) -> bool:
        """Whether training has the rows that it lacks, under other labels."""
        return self.lacks_support and self.relabelled >= 0.5

    @property
    def has_gap(self) -> bool:
        """Whether the rows that training lacks are not there at all."""
        return self.lacks_support and not self.was_relabelled

    @property
    def is_harder_everywhere(self) -> bool:
        """Whether the reference disputes twice as many rows here as in training, even away from the slice."""
        return self.disputed_elsewhere_here.exceeds(
            self.disputed_elsewhere, by=max(self.disputed_elsewhere.value, 0.15)
        )


def contrast_of(weakness: Weakness) -> Contrast:
    pool, region = weakness.pool, weakness.region
    trained, here = weakness.alike_in_training, weakness.alike_here
    class_size = weakness.truth[~pool.in_training, weakness.main_class].sum()
    is_wide = weakness.is_whole_class and bool(len(here) > min(_WIDE * len(pool.frame_rows), 2 * class_size))
    classes = [weakness.main_class] if weakness.is_one_class else np.unique(weakness.expected)
    supports = weakness.truth[:, classes].any(axis=1) & (region | is_wide)
    disputed, inconsistent = weakness.disputed(pool.by_training.scores), weakness.disputed(pool.by_frame.scores)
    if is_wide:
        relabelled, relabelled_here = _hidden_rows(weakness)
        support = relabelled - relabelled_here
        relabelled = max(relabelled, relabelled_here)
    else:
        relabelled, support = _relabelled(weakness), _outside_support(weakness)
    return Contrast(
        supporting=Share.of(supports[pool.in_training]),
        supporting_here=Share.of(supports[~pool.in_training]),
        relabelled=relabelled,
        disputed=Share.of(disputed[trained]),
        disputed_here=Share.of(disputed[here]),
        disputed_elsewhere=Share.of(disputed[pool.in_training & ~region]),
        disputed_elsewhere_here=Share.of(
            disputed[np.setdiff1d(np.flatnonzero(~pool.in_training & ~region), weakness.rows)]
        ),
        inconsistent_here=Share.of(inconsistent[here]),
        support=support,
        is_wide=is_wide,
    )


def _relabelled(weakness: Weakness) -> float:
    """Rows that were removed leave a gap in the region. Rows that were given another label leave a surplus of it."""
    pool = weakness.pool
    due = weakness.truth[weakness.alike_here].sum(axis=0) * pool.training_count / len(pool.frame_rows)
    lacking = due - weakness.truth[weakness.alike_in_training].sum(axis=0)
    return float(1 - lacking.sum() / max(lacking.clip(min=0).sum(), 1))


def _outside_support(weakness: Weakness) -> float:
    """Where the two sides differ, ask what neither decides: which label suits the errors by the rest of the data?

    Three things count alike: a reference that never saw the region, how much of a label lives in the region (one
    that lives nowhere else can hardly be a slip), and the words of a label's name in the errors.
    """
    pool, truth = weakness.pool, weakness.truth
    outside = weakness.by_class(pool.by_training.scores_without(weakness.alike_in_training, weakness.errors))
    at_home_here = truth[weakness.alike_here].sum(axis=0) / truth[~pool.in_training].sum(axis=0).clip(min=1)
    at_home = truth[weakness.alike_in_training].sum(axis=0) / truth[pool.in_training].sum(axis=0).clip(min=1)
    home = at_home_here[weakness.expected] - at_home[weakness.got]
    return float((weakness.lead(outside) + home + _named(weakness)).mean())


def _named(weakness: Weakness) -> np.ndarray:
    """For each error, the share of its label's name that its text holds, less that of the model's answer."""
    names = [set(map(stem, tokenize(name))) for name in weakness.names]
    leads = []
    for row, expected, got in zip(
        weakness.pool.in_frame(weakness.errors), weakness.expected, weakness.got, strict=True
    ):
        words = set(map(stem, tokenize(weakness.pool.frame.texts[row])))
        shares = [len(names[index] & words) / max(len(names[index]), 1) for index in (expected, got)]
        leads.append(shares[0] - shares[1])
    return np.array(leads)


def _hidden_rows(weakness: Weakness) -> tuple[float, float]:
    """A class is commoner here than in training. What part of that gap is due to each side's labels?

    The first part is training rows that look like the class and lack it, and the second is rows here that have it
    and do not look like it. Each is an adjusted count (Forman, 2008), by a reference fitted to the other side.
    """
    pool, index = weakness.pool, weakness.main_class
    has, trained = weakness.truth[:, index], pool.in_training
    share, share_here = has[trained].mean(), has[~trained].mean()
    if share_here <= share or has[~trained].all():
        return 0.0, 0.0
    looks = weakness.by_class(pool.by_frame.scores)[:, index]
    # Each other class is compared with itself, since the mix of them differs between the sides.
    others = weakness.truth.T & ~has
    shifts = np.array(
        [np.multiply(_shift(looks[rows & trained], looks[rows & ~trained]), rows[trained].mean()) for rows in others]
    )
    # The rows may have gone to one class, or a few to each.
    excess = max(
        _if_clear(shifts[:, 0].sum(), float(np.linalg.norm(shifts[:, 1]))), *(_if_clear(*shift) for shift in shifts)
    )
    in_training = _ratio(excess, _shift(looks[has & ~trained], looks[~has & ~trained]))
    looks = weakness.by_class(pool.by_training.scores)[:, index]
    fall = _if_clear(*_shift(looks[has & trained], looks[has & ~trained]))
    here = share_here * _ratio(fall, _shift(looks[has & trained], looks[~has & trained]))
    return float(in_training / (share_here - share)), float(here / (share_here - share))


def _shift(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The difference of two means, and its standard error."""
    if min(len(first), len(second)) < 2:
        return 0.0, 0.0
    return first.mean() - second.mean(), np.sqrt(sum(part.var(ddof=1) / len(part) for part in (first, second)))


def _if_clear(difference: float, standard_error: float) -> float:
    return difference if difference > _STANDARD_ERRORS * standard_error else 0.0


def _ratio(shift: float, separation: tuple[float, float]) -> float:
    return shift / separation[0] if _if_clear(*separation) else 0.0
