"""Learning from verdicts which of the remaining candidates are real errors, and when a review has stopped paying."""

from dataclasses import dataclass

import numpy as np

from seal_analysis.mislabels.neighbours import centred
from seal_analysis.mislabels.true_score import interleave_audit
from seal_analysis.mislabels.weighing import sigmoid

WORTHWHILE = 0.1  # the hit rate under which a review stops paying
LOOK_AHEAD = 50
FEWEST_VERDICTS = 20  # before any advice is given
_MOST_VERDICTS = 1500  # The fit is cubic in these.
_NEWTON_STEPS = 12

# The kernel is a sum of parts. Each variance says how far, in log odds, verdicts may move that part.
_OFFSET_VARIANCE = 4.0  # all rows alike
_SLOPE_VARIANCE = 0.3  # the trust in the first ranking
_JUDGE_VARIANCE = 0.3  # the trust in each judge
_SAME_GIVEN_VARIANCE = 0.5  # rows with the same given label
_SAME_PAIR_VARIANCE = 1.0  # rows with the same given and suggested labels
_SIMILAR_TEXT_GIVEN_VARIANCE = 3.0  # similar texts with the same given label
_SIMILAR_TEXT_CHANGE_VARIANCE = 3.0  # similar texts with a like change of label
_INVERSE_SQUARED_LENGTH_SCALE = 1.5  # of the Gaussian kernel on embeddings


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """The rows of one review, as they were first ranked."""

    log_odds: np.ndarray  # (k,) that the given label is wrong
    embeddings: np.ndarray  # (k, d)
    given: np.ndarray  # bool (k, c)
    suggested: np.ndarray  # bool (k, c)
    support: np.ndarray  # (k, j): how strongly each judge prefers the suggestion


@dataclass(frozen=True, kw_only=True)
class ReviewPlan:
    """The order in which to go on with a review, and what that is expected to find."""

    order: np.ndarray  # the indices of the candidates still to review
    # For each audit row: the number of ranked verdicts after which it would have come up had it not been drawn.
    # Past that it is a suspect like any other, and no longer speaks for the rows that nobody reviewed.
    due: np.ndarray
    errors_left: float  # among `order`, without the audit
    hit_rate_ahead: float | None  # the share of errors that is expected among the next `LOOK_AHEAD`
    worth_stopping: bool


def plan_first_review(*, log_odds: np.ndarray, ranked: np.ndarray, audit: np.ndarray) -> ReviewPlan:
    """Plan a review that has no verdicts yet, from the first ranking's `log_odds` (k,). See `plan_review`."""
    return _schedule(
        sigmoid(log_odds), ranked=ranked, audit=audit, pending=np.ones(len(log_odds), bool), verdict_count=0, due=None
    )


def plan_review(
    candidates: Candidates,
    *,
    ranked: np.ndarray,
    audit: np.ndarray,
    reviewed: np.ndarray,
    wrong: np.ndarray,
    due: np.ndarray | None = None,
    answered: np.ndarray | None = None,
) -> ReviewPlan:
    """Order the remaining candidates in the light of the verdicts so far.

    The audit's verdicts are not learned from, which keeps the ranking independent of the draw.

    Args:
        candidates: the k rows of the review.
        ranked: bool (k,). These were chosen as suspects, and not only by the audit's draw.
        audit: the indices of the audit's rows, in its order.
        reviewed: bool (k,). These have a verdict.
        wrong: bool (k,). Their label proved wrong. It is read only where `reviewed`.
        due: the `due` of the previous plan.
        answered: bool (k,). These will not come up again even if they are unsettled, as when reviewers disagree.
    """
    train = np.flatnonzero(_suspects(ranked, audit) & reviewed)
    return _schedule(
        relearn(candidates, train, wrong[train]),
        ranked=ranked,
        audit=audit,
        pending=~reviewed if answered is None else ~reviewed & ~answered,
        verdict_count=len(train),
        due=due,
    )


def relearn(candidates: Candidates, train: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Return each candidate's probability (k,) of being wrong, given the verdicts `wrong` (t,) at the indices `train`.

    This is Gaussian process classification, with the first ranking's log odds as the prior mean. With no verdicts it
    changes nothing, and what they show about one topic or one pair of labels spreads to the rows that share it. The
    prediction is made at the posterior mode (Rasmussen and Williams, 2006, section 3.4).
    """
    if not len(train):
        return sigmoid(candidates.log_odds)
    prior_mean = candidates.log_odds.clip(-12, 8)
    subsample = np.random.default_rng(0).permutation(len(train))[:_MOST_VERDICTS]
    train, wrong = train[subsample], wrong[subsample]
    cross_covariance = _covariance(candidates, centred_log_odds=prior_mean - prior_mean[train].mean(), train=train)
    coefficients = _posterior_mode(
        covariance=cross_covariance[train].astype(float), prior_mean=prior_mean[train], wrong=wrong
    )
    return sigmoid(prior_mean + cross_covariance @ coefficients)


def _suspects(ranked: np.ndarray, audit: np.ndarray) -> np.ndarray:
    """Mark the candidates that the ranking chose and the audit did not draw."""
    suspects = ranked.copy()
    suspects[audit] = False
    return suspects


def _schedule(
    chances: np.ndarray,
    *,
    ranked: np.ndarray,
    audit: np.ndarray,
    pending: np.ndarray,
    verdict_count: int,
    due: np.ndarray | None,
) -> ReviewPlan:
    """Sort the `pending` suspects by their `chances` (k,) of being wrong, and mix the audit's rows in."""
    waiting = np.flatnonzero(_suspects(ranked, audit) & pending)
    waiting = waiting[np.argsort(-chances[waiting], kind="stable")]

    suspects_ahead = np.searchsorted(-chances[waiting], -chances[audit], side="right")
    suspects_ahead = suspects_ahead.clip(max=max(len(waiting) - 1, 0))
    new_due = np.where(ranked[audit], verdict_count + suspects_ahead, np.inf)
    # A row that has fallen due stays due, however the ranking changes.
    due = new_due if due is None else np.where(due < verdict_count, due, new_due)

    hit_rate = float(chances[waiting[:LOOK_AHEAD]].mean()) if len(waiting) else None
    worth_stopping = hit_rate is not None and hit_rate < WORTHWHILE and verdict_count >= FEWEST_VERDICTS
    urgent = worth_stopping | (due < verdict_count)
    audit_now = audit[pending[audit] & urgent]
    audit_later = audit[pending[audit] & ~urgent]
    rest = interleave_audit(waiting, audit_later, ranked_done=verdict_count, audit_done=len(audit) - len(audit_later))
    return ReviewPlan(
        order=np.concatenate([audit_now, rest]),
        due=due,
        errors_left=float(chances[waiting].sum()),
        hit_rate_ahead=hit_rate,
        worth_stopping=worth_stopping,
    )


def _posterior_mode(*, covariance: np.ndarray, prior_mean: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Find by Newton's method the coefficients (t,) at which the log odds are `prior_mean + covariance @ them`."""
    signs = np.where(wrong, -1, 1)

    def log_posterior(coefficients: np.ndarray) -> float:
        latent = covariance @ coefficients
        return -np.logaddexp(0, signs * (prior_mean + latent)).sum() - coefficients @ latent / 2

    coefficients = np.zeros(len(wrong))
    for _ in range(_NEWTON_STEPS):
        latent = covariance @ coefficients
        predicted = sigmoid(prior_mean + latent)
        curvature = (predicted * (1 - predicted)).clip(min=1e-4)
        working_response = latent + (wrong - predicted) / curvature
        step = np.linalg.solve(covariance + np.diag(1 / curvature), working_response) - coefficients
        # A full step overshoots when the first ranking was far off, so it is halved until it does no harm.
        before = log_posterior(coefficients)
        for step_size in 0.5 ** np.arange(12):
            if log_posterior(coefficients + step_size * step) >= before:
                coefficients = coefficients + step * step_size
                break
        if log_posterior(coefficients) - before < 0.05:
            break
    return coefficients


def _covariance(candidates: Candidates, *, centred_log_odds: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Compute the kernel (k, t) between every candidate and those at the indices `train`."""

    def cosine(vectors: np.ndarray) -> np.ndarray:
        vectors = vectors.astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
        return vectors @ vectors[train].T

    similar_text = np.exp(_INVERSE_SQUARED_LENGTH_SCALE * (cosine(centred(candidates.embeddings)) - 1))
    same_given = cosine(candidates.given)
    same_change = cosine(candidates.suggested.astype(int) - candidates.given)
    slope = np.outer(centred_log_odds, centred_log_odds[train]).astype(np.float32)
    support = candidates.support - candidates.support.mean(axis=0)
    support = (support / support.std(axis=0).clip(min=1e-6)).astype(np.float32)
    return (
        _OFFSET_VARIANCE
        + _SLOPE_VARIANCE * slope
        + _JUDGE_VARIANCE * (1 + same_given) * (support @ support[train].T)
        + same_given * (_SAME_GIVEN_VARIANCE + _SAME_PAIR_VARIANCE * cosine(candidates.suggested))
        + similar_text * (_SIMILAR_TEXT_GIVEN_VARIANCE * same_given + _SIMILAR_TEXT_CHANGE_VARIANCE * same_change)
    )
