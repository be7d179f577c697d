"""How much say a pretrained judge has earned, and how its word corrects the judges that learned from the labels.

Fitting its weight to the given labels would under-rate it wherever it is right and they are wrong. So the labels only
decide whether it understands the task. If it does, it gets a fixed say, a little more than all the others together,
since they share the labels' mistakes and it does not. A review's verdicts then raise or lower that.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from seal_analysis.frame import Frame
from seal_analysis.mislabels.correction import Scale, comparable, corroboration, spread
from seal_analysis.mislabels.evidence import Evidence, Judge
from seal_analysis.mislabels.judges import neighbour_votes
from seal_analysis.mislabels.pooling import standardised
from seal_analysis.mislabels.questions import (
    FEWEST_HEARD,
    NO_QUESTIONS,
    SMALLEST_SAMPLE,
    Questions,
    Readings,
    choose_labels,
    choose_rows,
)
from seal_analysis.mislabels.weighing import LabelBelief

PRETRAINED = "The pretrained judge"
_FULL_SAY = 0.55
# Its skill, as a share of the other judges': it has no say up to the first, and a full one from the second.
_LEAST_SKILL, _AMPLE_SKILL = 0.4, 0.6
# However bad the others are, it needs some skill of its own. And it need not match them where they fit every label.
_WEAKEST_RIVAL, _STRONGEST_RIVAL = 1.2, 2.0
_MOST_NEARBY = 0.5  # of the evidence on a row, which may come from what it makes of similar rows


@dataclass(frozen=True, kw_only=True)
class Hearing:
    """What came of a judge's reading. It is stored as JSON under these field names."""

    name: str
    read: int  # rows
    left: int
    agreement: float | None = None  # the share of the random rows on which it prefers a given label
    say: float = 0.0
    is_dismissed: bool = False  # It has read the random rows and earned no say, so it reads no more.

    @property
    def trust(self) -> float:
        """From 0 to 1, the share of a full say that it has earned."""
        return self.say / _FULL_SAY

    @property
    def wants_descriptions(self) -> bool:
        return self.agreement is not None and self.trust < 0.5 and not self.left

    def describe(self) -> str:
        if self.agreement is None:
            too_few = f"The pretrained judge has no say, since it needs {FEWEST_HEARD} rows or more to be tried on."
            return too_few if self.is_dismissed else ""
        agrees = f"agrees with {self.agreement:.0%} of the labels on"
        if self.is_dismissed:
            is_brief = self.read < SMALLEST_SAMPLE
            remedy = "more rows to try it on" if is_brief else "a judge that knows the texts’ language"
            return (
                f"{self.name} {agrees} {self.read:,} random rows. That earns it no say, so the ranking does not use "
                f"it. Descriptions of the labels would help, or {remedy}."
            )
        hint = " Descriptions of the labels would help." if self.wants_descriptions else ""
        read = f"{self.name} has read {self.read:,} rows"
        return f"{read} and {agrees} random rows. It has {self.say:.0%} of the say.{hint}"


@dataclass(frozen=True, kw_only=True)
class Testimony:
    hearing: Hearing
    unread: Questions = NO_QUESTIONS
    # None unless it has a say: what is added to the logits (m, c), and the judge as one more source of evidence.
    correction: np.ndarray | None = None
    judge: Judge | None = None
    corroboration: float = 0.0  # from 0 to 1: how far what it says of a row is borne out by similar rows


def hear(readings: Readings, frame: Frame, evidence: Evidence, belief: LabelBelief, suspects: np.ndarray) -> Testimony:
    """Weigh what the judge has read. `belief` and the ordered positions `suspects` are those of the other judges."""
    scores = np.full((len(evidence.first_positions), evidence.given.shape[1]), np.nan, np.float32)
    np.fmax.at(scores, evidence.text_ids, readings.scores[evidence.rows])  # Copies share a reading.
    scores, theirs = scores[evidence.text_ids], belief.text_logits
    sample, suspects = choose_rows(evidence, frame.texts, suspects, readings.budget)
    wanted = np.concatenate([sample, suspects])
    asked = choose_labels(evidence.given[wanted], theirs[wanted])
    missing = asked & np.isnan(scores[wanted])
    is_unread = missing.any(axis=1)
    hearing = Hearing(name=readings.name, read=int((~is_unread).sum()), left=int(is_unread.sum()))

    heard = np.flatnonzero(~is_unread[: len(sample)])
    trial = _try(scores[sample[heard]], theirs[sample[heard]], asked[heard], evidence.given[sample[heard]], evidence)
    if trial:
        hearing = replace(hearing, agreement=trial.agreement, say=trial.say)
    if len(heard) < len(sample):
        # Nothing else is read until the random rows show that it is worth the time.
        is_unread[len(sample) :] = False
    elif not hearing.say:
        return Testimony(hearing=replace(hearing, read=len(sample), left=0, is_dismissed=True))
    testimony = Testimony(hearing=hearing, unread=Questions(evidence.rows[wanted[is_unread]], missing[is_unread]))
    if not (trial and trial.say):
        return testimony

    ours = trial.scale(scores)
    differences = spread(comparable(ours - theirs, evidence), frame.embeddings[evidence.rows], wanted)
    everywhere, correction, borne_out = theirs + differences, trial.say * differences, 0.0
    if evidence.neighbours is not None:
        nearby = neighbour_votes(evidence.neighbours, everywhere[evidence.first_positions])[evidence.text_ids]
        borne_out = hearing.trust * corroboration(ours[sample[heard]], nearby[sample[heard]], evidence)
        correction += _MOST_NEARBY * borne_out * (nearby - theirs - correction)
    standard = standardised(everywhere, evidence.multi_label)
    judge = Judge(kind="pretrained", name=PRETRAINED, scores=standard, readings=ours)
    return replace(testimony, correction=correction, judge=judge, corroboration=borne_out)


class _Trial(NamedTuple):
    scale: Scale
    agreement: float
    say: float


def _try(
    scores: np.ndarray, theirs: np.ndarray, asked: np.ndarray, given: np.ndarray, evidence: Evidence
) -> _Trial | None:
    """Compare it with the other judges on the `asked` cells of random rows, all (rows, c). None if they are too few."""
    if len(given) < FEWEST_HEARD or not given.any() or not (asked & ~given).any():
        return None
    scores, theirs = (np.where(asked, each, np.nan) for each in (scores, comparable(theirs, evidence)))
    ours = Scale.fit(scores, theirs, given, evidence)(scores)
    agrees = np.take_along_axis(given, np.nanargmax(ours, axis=1)[:, None], axis=1)[given.any(axis=1)]
    skill = _skill(comparable(ours, evidence), given)
    if np.isin(scores[asked], (-1, 0, 1)).all():
        skill *= np.sqrt(2)  # what bare answers would show as graded scores, if those were normally distributed
    skill -= 2 / np.sqrt(len(given))  # about two standard errors, so that luck on a small sample earns nothing
    their_skill = np.clip(_skill(comparable(theirs, evidence), given), _WEAKEST_RIVAL, _STRONGEST_RIVAL)
    trust = np.interp(skill / their_skill, [_LEAST_SKILL, _AMPLE_SKILL], [0, 1])
    # Beside weak judges, its scores stay as far apart as its own skill warrants.
    scale = Scale.fit(scores, theirs, given, evidence, least=max(skill, 0) ** 2)
    return _Trial(scale, agreement=round(float(agrees.mean()), 3), say=round(_FULL_SAY * float(trust), 3))


def _skill(scores: np.ndarray, given: np.ndarray) -> float:
    """The probit of the area under the ROC curve, within each label, since knowing the common ones is no skill."""
    wins = pairs = 0.0
    for column, has in zip(scores.T, given.T, strict=True):
        margins = column[has][:, None] - column[~has & ~np.isnan(column)]
        wins, pairs = wins + (np.sign(margins).sum() + margins.size) / 2, pairs + margins.size
    return NormalDist().inv_cdf(min(max(wins / pairs, 0.01), 0.99)) if pairs else 0.0
