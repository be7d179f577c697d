"""A word goes with one label in training, and does not here."""

from dataclasses import dataclass

import numpy as np

from seal_analysis.causes.cause import MOST_TRAINING_ROWS, Cause, CauseKind
from seal_analysis.causes.significance import Share
from seal_analysis.causes.weakness import Weakness

_FEWEST_TRAINING_ROWS = 8


@dataclass(frozen=True, kw_only=True)
class Cue:
    """A term, and the class that it goes with in training."""

    term: int
    index: int
    holds: np.ndarray  # marks the pool's rows with the term
    misled: np.ndarray  # marks the errors that hold it, and to which the model gave that class
    trained: Share  # of the training rows with the term, those of the class
    here: Share


def strongest_cue(weakness: Weakness) -> Cue | None:
    """Of the terms that many errors hold, and that lose their tie to a class here, the one that misled the most."""
    terms, in_errors = weakness.pool.terms.counts_in(weakness.errors)
    terms = terms[in_errors >= 0.4 * len(weakness.errors)]
    holds = weakness.pool.terms.matrix[:, terms].astype(bool).toarray().T
    cues = filter(None, (_cue(weakness, term, has) for term, has in zip(terms.tolist(), holds, strict=True)))
    return max(cues, key=lambda cue: cue.misled.sum() * cue.trained.value, default=None)


def goes_beyond(weakness: Weakness, cue: Cue) -> bool:
    """Whether the rows that are alike but lack the term differ in the same way. Then it only stands for a topic."""
    sides = (weakness.alike_in_training, weakness.alike_here)
    trained, here = (Share.of(weakness.truth[rows[~cue.holds[rows]], cue.index]) for rows in sides)
    return trained.exceeds(here, by=(cue.trained.value - cue.here.value) / 2)


def cured_without(weakness: Weakness, cue: Cue) -> float:
    """The share of the misled errors whose label the reference on words prefers, once the term is taken out."""
    return float((_lead_without(weakness, cue) > 0).mean())


def carries(weakness: Weakness, cue: Cue) -> bool:
    """Whether nearly all the errors were misled, and the term gives most of the reference's lean to their answer.

    Hard rows can stay wrong without the term, so this asks less of the reference than a cure does.
    """
    lead = weakness.lead(weakness.by_class(weakness.pool.by_words.scores[weakness.errors]))[cue.misled].mean()
    return bool(cue.misled.mean() >= 0.8 and lead < 0 and _lead_without(weakness, cue).mean() > lead / 2)


def shortcut(weakness: Weakness, cue: Cue) -> Cause:
    pool, word = weakness.pool, weakness.pool.terms.vocabulary[cue.term]
    errors = pool.in_frame(weakness.errors)
    order = np.lexsort((-pool.frame.outcomes.loss[errors], ~cue.misled))
    taught = np.flatnonzero(cue.holds & pool.in_training & weakness.truth[:, cue.index])
    # The rows that look least like their label otherwise are those that teach the word.
    likeness = weakness.by_class(pool.by_frame.scores[taught])[:, cue.index]
    return Cause(
        kind=CauseKind.SHORTCUT,
        evidence=(
            f"In training, {cue.trained} of the {cue.trained.rows:,} rows with “{word}” are "
            f"{weakness.labelled(cue.index)}; here, {cue.here} of {cue.here.rows:,}."
        ),
        rows=errors[order][cue.holds[weakness.errors[order]]].tolist(),
        training_rows=taught[np.argsort(likeness, kind="stable")][:MOST_TRAINING_ROWS].tolist(),
        word=word,
        labels=(weakness.names[cue.index],),
    )


def _lead_without(weakness: Weakness, cue: Cue) -> np.ndarray:
    parts = weakness.pool.terms.parts
    with_term = np.flatnonzero(np.isin(parts, parts[cue.term]).any(axis=1))
    scores = weakness.pool.by_words.scores_without(with_term, weakness.errors)
    return weakness.lead(weakness.by_class(scores))[cue.misled]


def _cue(weakness: Weakness, term: int, holds: np.ndarray) -> Cue | None:
    in_training = weakness.pool.in_training
    index = int(weakness.truth[holds & in_training].sum(axis=0).argmax())
    trained, here, without, without_here = (
        Share.of(weakness.truth[:, index][has & side])
        for has in (holds, ~holds)
        for side in (in_training, ~in_training)
    )
    misled = holds[weakness.errors] & (weakness.got == index)
    if trained.rows < _FEWEST_TRAINING_ROWS or misled.mean() < 0.25:
        return None
    is_tied = trained.value >= 0.7 and trained.exceeds(without, by=(1 - without.value) / 2)
    # A class that is rarer here on every row says nothing of the word.
    is_lost = trained.exceeds(here, by=0.2 + max(without.value - without_here.value, 0))
    return (
        Cue(term=term, index=index, holds=holds, misled=misled, trained=trained, here=here)
        if is_tied and is_lost
        else None
    )
