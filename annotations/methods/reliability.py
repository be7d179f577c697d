"""Estimates each item's true class, weighting every person's answers by how reliable they seem. No gold is used.

Three estimates are averaged, because each fails on a different kind of crowd: the plain vote, a Bayesian weighted
average (Li, Rubinstein and Cohn, 2019), and a model of each person's confusion matrix (Dawid and Skene, 1979). The last
two assume that people answer independently, given the true class.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True, kw_only=True)
class Shrinkage:
    """The strength of the priors on one person's confusion matrix, each as a number of pseudo-answers."""

    confusion: float  # towards that person's overall accuracy, with the mistakes that the whole crowd makes
    accuracy: float  # of that accuracy in turn, towards the crowd's mean


# From "people are nearly alike" to "everyone errs in their own way". The data choose among them.
PRIORS = (
    Shrinkage(confusion=256, accuracy=64),
    Shrinkage(confusion=64, accuracy=16),
    Shrinkage(confusion=16, accuracy=8),
    Shrinkage(confusion=4, accuracy=8),
)
SMOOTHING = 5
ROUNDS = 25
MOST_CELLS = 10_000_000  # above this, the confusion matrices would cost more memory than they are worth


@dataclass(frozen=True, kw_only=True)
class Votes:
    """For each answer: its item, its person and the class that it names, all numbered from 0."""

    item: np.ndarray
    person: np.ndarray
    answer: np.ndarray
    class_count: int

    def tally(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Count the answers, or sum their `weights` (answers,), as (classes, items)."""
        items = self.item.max() + 1
        return np.bincount(self.answer * items + self.item, weights, self.class_count * items).reshape(
            self.class_count, items
        )


def class_probabilities(votes: Votes) -> np.ndarray:
    """Estimate the probability (classes, items) of each true class. Every item must have at least one answer."""
    vote_shares = _normalised(votes.tally())
    if votes.class_count < 2 or np.all(vote_shares.max(axis=0) == 1):
        return vote_shares
    estimates = [vote_shares, _weighted_average(votes, vote_shares)]
    if votes.class_count * max(len(votes.item), (votes.person.max() + 1) * votes.class_count) <= MOST_CELLS:
        estimates.append(_simplest_adequate_model(votes, vote_shares))
    return sum(estimates[1:], vote_shares) / len(estimates)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=0)


def _weighted_average(votes: Votes, vote_shares: np.ndarray, prior_strength: int = 15) -> np.ndarray:
    """Estimate (classes, items) by the Bayesian weighted average of Li, Rubinstein and Cohn, with their constants.

    Each person's weight for a class is the inverse of their squared error on it.
    """
    answered = sparse.csr_array((np.ones(len(votes.item)), (votes.item, votes.person)))  # (items, people)
    people, classes = answered.shape[1], votes.class_count
    error_rate = (vote_shares * (1 - vote_shares)).sum(axis=0)[votes.item].mean() / classes * 4 * (1 - 1 / classes)
    answer_counts = np.bincount(votes.person)
    cell = votes.answer * people + votes.person  # each answer's index in a flat (classes, people) array
    estimate = vote_shares
    for _ in range(2 * ROUNDS):
        # The squared error sums (vote - estimate)², which is estimate², plus 1 - 2 * estimate where the vote is 1.
        where_voted = np.bincount(cell, 1 - 2 * estimate[votes.answer, votes.item], classes * people)
        squared_error = prior_strength * error_rate + estimate**2 @ answered + where_voted.reshape(classes, people)
        weights = (prior_strength + answer_counts) / squared_error
        weighted_votes = estimate.mean(axis=1, keepdims=True) + votes.tally(weights.ravel()[cell])
        previous, estimate = estimate, weighted_votes / (1 + weights @ answered.T)
        if np.abs(estimate - previous).max() < 1e-3:
            break
    return _normalised(estimate)


def _simplest_adequate_model(votes: Votes, vote_shares: np.ndarray) -> np.ndarray:
    """Return the most strongly shrunk fit that predicts left-out answers within three standard errors of the best."""
    fits = [_dawid_skene(votes, vote_shares, prior) for prior in PRIORS]
    best_scores = max((scores for _, scores in fits), key=np.sum)

    def is_adequate(scores: np.ndarray) -> bool:
        shortfall = best_scores - scores
        return np.mean(shortfall) <= 3 * np.std(shortfall) / np.sqrt(len(scores))

    return next(posterior for posterior, scores in fits if is_adequate(scores))


def _dawid_skene(votes: Votes, vote_shares: np.ndarray, prior: Shrinkage) -> tuple[np.ndarray, np.ndarray]:
    """Fit the Dawid-Skene model, and return the posterior (classes, items) and a leave-one-out score (items,).

    The score is the log probability of each of the item's answers given the others, summed. An answer is always left
    out of the counts that judge it, as in collapsed variational Bayes. Otherwise someone who gave three answers is
    proved right by those same answers, which is why plain Dawid-Skene loses to the majority.
    """
    item, person, answer, classes = votes.item, votes.person, votes.answer, votes.class_count
    answer_count, people = len(item), person.max() + 1
    index = np.arange(answer_count)
    cell = person * classes + answer  # each answer's index in a flat (people, classes) array
    ones = np.ones(answer_count, dtype=np.float32)
    sum_by_item = sparse.csr_array((ones, (index, item)))
    sum_by_cell = sparse.csr_array((ones, (index, cell)), shape=(answer_count, people * classes))
    other_answers = np.bincount(person)[person] - 1

    posterior = vote_shares.astype(np.float32)
    for _ in range(ROUNDS):
        # M-step: the expected counts of [true class, person, answer].
        own_posterior = posterior.take(item, axis=1)  # (classes, answers)
        confusion = np.ascontiguousarray(own_posterior @ sum_by_cell).reshape(classes, people, classes)
        correct = np.einsum("kpk->p", confusion)
        pseudo_correct = prior.accuracy * (correct.sum() + 1) / (answer_count + 2)
        accuracy = (correct[person] - own_posterior[answer, index] + pseudo_correct) / (other_answers + prior.accuracy)

        # The likelihood (classes, answers) of each answer under each true class: first the prior's mean, ...
        crowd_mistakes = (confusion.sum(axis=1) + SMOOTHING) * (1 - np.eye(classes, dtype=np.float32))
        likelihood = (crowd_mistakes / crowd_mistakes.sum(axis=1, keepdims=True)).take(answer, axis=1)
        likelihood *= 1 - accuracy
        likelihood[answer, index] = accuracy
        # ... and then with the person's own counts added, less this answer. It is done in place to save memory.
        likelihood *= prior.confusion
        likelihood += confusion.reshape(classes, -1).take(cell, axis=1) - own_posterior
        likelihood /= confusion.sum(axis=2).take(person, axis=1) - own_posterior + prior.confusion
        np.maximum(likelihood, 1e-9, out=likelihood)

        # E-step: Bayes' rule for each item.
        log_joint = np.ascontiguousarray(np.log(likelihood) @ sum_by_item)
        log_joint += np.log(posterior.sum(axis=1, keepdims=True) + SMOOTHING)
        previous, posterior = posterior, _normalised(np.exp(np.maximum(log_joint - log_joint.max(axis=0), -30)))
        if np.abs(posterior - previous).mean(axis=1).sum() < 1e-4:
            break
    log_predictive = -np.log((posterior.take(item, axis=1) / likelihood).sum(axis=0))
    return posterior, np.bincount(item, log_predictive)
