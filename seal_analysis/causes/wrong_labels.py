"""The labels are at fault: those of the training rows like a slice's, or the slice's own."""

import numpy as np

from seal_analysis.causes.cause import MOST_TRAINING_ROWS, Cause, CauseKind
from seal_analysis.causes.contrast import Contrast
from seal_analysis.causes.significance import Share, counted
from seal_analysis.causes.weakness import Weakness

# The least difference between two shares that is worth a sentence.
_MATERIAL = 0.12
# Limits on `Weakness.typicality`: about 0.1 to 0.25 for ordinary errors, and 0.5 for labels that were changed.
_FAINTLY_TYPICAL, _TYPICAL, _PLAINLY_TYPICAL = 0.2, 0.33, 0.42
# The least `Weakness.separation` of a reference whose word counts against a label: halfway from chance to perfect.
_COMPETENT = 0.75


def training_labels(weakness: Weakness, contrast: Contrast) -> Cause | None:
    """The training rows that are alike contradict each other more than those here do, or contradict these."""
    if contrast.has_gap or contrast.support <= 0:
        return None
    if contrast.is_wide:
        return _labelled_otherwise(weakness) if contrast.was_relabelled else None
    if _is_disputed(contrast) and contrast.disputed.exceeds(contrast.inconsistent_here, by=_MATERIAL):
        return _inconsistent(weakness, contrast)
    differs = contrast.was_relabelled or contrast.disputed_here.exceeds(contrast.disputed, by=_MATERIAL)
    return _labelled_otherwise(weakness) if differs and weakness.is_learned else None


def unclear_labels(weakness: Weakness, contrast: Contrast) -> Cause | None:
    """The training rows that are alike contradict each other, even if no more than those here do."""
    is_most_rows = len(weakness.alike_here) > len(weakness.pool.frame_rows) / 2
    if is_most_rows or contrast.has_gap or not weakness.is_wholly_learned:
        return None
    if _is_disputed(contrast) and contrast.disputed.value >= max(2 * contrast.disputed_elsewhere.value, 1 / 3):
        return _inconsistent(weakness, contrast)
    # Or a few have the errors' label, and nothing sets them apart from the many that have the model's answer.
    rows, index, rival = weakness.alike_in_training, weakness.main_class, weakness.main_answer
    own, rivals = (rows[weakness.truth[rows, each]] for each in (index, rival))
    others = np.flatnonzero(weakness.truth[:, index] & weakness.pool.in_training & ~weakness.region)
    lost, usual = (Share.of(weakness.disputed(weakness.pool.by_training.scores[part], part)) for part in (own, others))
    if not weakness.is_one_class or weakness.is_whole_class or lost.value < 2 / 3 or not lost.exceeds(usual, by=1 / 3):
        return None
    if _is_poor(weakness, weakness.pool.by_training.scores):
        return None
    return _training_cause(
        weakness,
        f"Of {counted(len(rows), 'training row')} like these, {len(rivals):,} are {weakness.labelled(rival)} and "
        f"{len(own):,} {weakness.labelled(index)}, and cross-validation disputes {lost.hits:,} of the latter.",
    )


def wrong_test_labels(weakness: Weakness, contrast: Contrast) -> Cause | None:
    """The errors look like any row with the model's answer, and the rest of the data sides with that answer."""
    pool, here, trained = weakness.pool, contrast.disputed_here, contrast.disputed
    if not weakness.is_learned or contrast.support >= (-0.1 if contrast.has_gap else 0):
        return None
    is_disputed = here.exceeds(trained, by=_MATERIAL * (1 - trained.value))
    if not (contrast.was_relabelled or (is_disputed and not contrast.is_wide)):
        return None
    scores = pool.by_training.scores + pool.by_words.scores
    # Right labels on rows that the references cannot read look just like wrong ones.
    is_mistaught = trained.exceeds(contrast.disputed_elsewhere, by=2 * _MATERIAL)
    if is_mistaught or weakness.is_foreign or contrast.is_harder_everywhere or _is_poor(weakness, scores):
        return None
    is_corroborated = contrast.was_relabelled or contrast.inconsistent_here.exceeds(trained, by=2 * _MATERIAL)
    # Where training has a gap, the references are as blind as the model, and their word counts for less.
    needed = _PLAINLY_TYPICAL if contrast.has_gap else _FAINTLY_TYPICAL if is_corroborated else _TYPICAL
    if weakness.typicality(scores) < needed:
        return None
    evidence = (
        f"A linear model fitted to the training rows disputes {here} of the {here.rows:,} labels on rows like "
        f"these, against {trained} of the {trained.rows:,} like them in training."
    )
    if not is_disputed:
        evidence = f"{_shares(weakness, weakness.main_class)}, and other rows side with training."
    return Cause(kind=CauseKind.TEST_LABELS, evidence=evidence, rows=_most_suspect_first(weakness, scores))


def wrong_test_labels_untrained(weakness: Weakness) -> Cause | None:
    """With no training rows, the second opinion is a reference fitted to the frame's rows other than the errors."""
    pool, errors = weakness.pool, weakness.errors
    # With most of a class left out, the reference could not have sided with it.
    if (weakness.expected == weakness.main_class).sum() > 0.75 * weakness.truth[:, weakness.main_class].sum():
        return None
    scores = pool.by_frame.scores_without(errors, np.arange(len(pool.truth)))
    agrees = Share.of(weakness.by_class(scores[errors]).argmax(axis=1) == weakness.got)
    disputed, inside = weakness.disputed(scores), np.isin(np.arange(len(scores)), weakness.rows)
    if agrees.value < 0.7 or not Share.of(disputed[inside]).exceeds(Share.of(disputed[~inside]), by=_MATERIAL):
        return None
    if weakness.typicality(scores) < _PLAINLY_TYPICAL or _is_poor(weakness, pool.by_frame.scores):
        return None
    return Cause(
        kind=CauseKind.TEST_LABELS,
        evidence=(
            f"A linear model fitted to this dataset's other rows gives the model's answer on {agrees.hits:,} of these "
            f"{agrees.rows:,} errors, and about as surely as on rows that have that label."
        ),
        rows=_most_suspect_first(weakness, scores),
    )


def _is_poor(weakness: Weakness, scores: np.ndarray) -> bool:
    separation = weakness.separation(scores)
    return separation is not None and separation < _COMPETENT


def _is_disputed(contrast: Contrast) -> bool:
    return contrast.disputed.exceeds(contrast.disputed_elsewhere, by=_MATERIAL)


def _inconsistent(weakness: Weakness, contrast: Contrast) -> Cause:
    return _training_cause(
        weakness,
        f"Cross-validation disputes the labels of {contrast.disputed} of the {contrast.disputed.rows:,} training rows "
        f"like these, against {contrast.disputed_elsewhere} of the others.",
    )


def _labelled_otherwise(weakness: Weakness) -> Cause | None:
    """Name the class whose share differs most, among the model's answers."""
    trained, here = weakness.truth[weakness.alike_in_training], weakness.truth[weakness.alike_here]
    if not len(trained):
        return None
    answers = np.unique(weakness.got)
    index = answers[(trained.mean(axis=0) - here.mean(axis=0))[answers].argmax()]
    return _training_cause(weakness, f"{_shares(weakness, index)}.")


def _shares(weakness: Weakness, index: int) -> str:
    trained, here = (
        Share.of(weakness.truth[rows, index]) for rows in (weakness.alike_in_training, weakness.alike_here)
    )
    return (
        f"In training, {trained} of the {counted(trained.rows)} like these are {weakness.labelled(index)}; "
        f"here, {here} of {here.rows:,}"
    )


def _training_cause(weakness: Weakness, evidence: str) -> Cause:
    """List the training rows whose labels the two references on embeddings doubt most."""
    pool, rows = weakness.pool, weakness.alike_in_training
    doubts = []
    for fit in (pool.by_training, pool.by_frame):
        scores = weakness.by_class(fit.scores[rows])
        doubts.append(scores.max(axis=1) - np.where(weakness.truth[rows], scores, -1).max(axis=1))
    doubt = np.sum(doubts, axis=0)
    order = np.argsort(-doubt, kind="stable")[: min((doubt > 0).sum() or len(rows), MOST_TRAINING_ROWS)]
    return Cause(kind=CauseKind.TRAINING_LABELS, evidence=evidence, training_rows=rows[order].tolist())


def _most_suspect_first(weakness: Weakness, scores: np.ndarray) -> list[int]:
    lead = weakness.lead(weakness.by_class(scores[weakness.errors]))
    return weakness.pool.in_frame(weakness.errors[np.argsort(lead, kind="stable")]).tolist()
