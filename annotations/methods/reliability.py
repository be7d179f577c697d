"""What each item probably is, once every person's answers are weighted by how reliable they seem. No gold is used.

Three estimates are averaged, because each fails on a different kind of crowd: the plain vote, a Bayesian weighted
average (Li, Rubinstein and Cohn 2019), and a Dawid-Skene (1979) model whose confusion matrices are shrunk towards
each person's overall accuracy and the mistakes that the whole crowd makes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

# How many answers' worth of belief goes to (the shared pattern of mistakes, the crowd's mean accuracy), from
# "people are nearly alike" to "everyone has their own habits". The data choose among them.
PRIORS = ((256, 64), (64, 16), (16, 8), (4, 8))
SMOOTHING = 5
ROUNDS = 25
MOST_CELLS = 10_000_000  # above this, the confusion matrices would cost more memory than they are worth


@dataclass(frozen=True)
class Votes:
    """For each answer: its item, its person and the class that it names, all numbered from 0."""

    item: np.ndarray
    person: np.ndarray
    said: np.ndarray
    classes: int

    def tally(self, weights: np.ndarray | None = None) -> np.ndarray:
        """classes × items sums."""
        items = self.item.max() + 1
        return np.bincount(self.said * items + self.item, weights, self.classes * items).reshape(self.classes, items)


def class_probabilities(votes: Votes) -> np.ndarray:
    """classes × items. Every item has at least one answer."""
    shares = _normalised(votes.tally())
    if votes.classes < 2 or np.all(shares.max(axis=0) == 1):
        return shares
    estimates = [shares, _weighted_average(votes, shares)]
    if votes.classes * max(len(votes.item), (votes.person.max() + 1) * votes.classes) <= MOST_CELLS:
        estimates.append(_simplest_adequate_model(votes, shares))
    return sum(estimates[1:], shares) / len(estimates)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=0)


def _weighted_average(votes: Votes, shares: np.ndarray, strength: int = 15) -> np.ndarray:
    """Each person's weight for a class is the inverse of their squared error on it. The constants are the paper's."""
    answered = sparse.csr_array((np.ones(len(votes.item)), (votes.item, votes.person)))
    people, classes = answered.shape[1], votes.classes
    error_rate = (shares * (1 - shares)).sum(axis=0)[votes.item].mean() / classes * 4 * (1 - 1 / classes)
    answers, cell, estimate = np.bincount(votes.person), votes.said * people + votes.person, shares
    for _ in range(2 * ROUNDS):
        own = np.bincount(cell, 1 - 2 * estimate[votes.said, votes.item], classes * people).reshape(classes, people)
        weights = (strength + answers) / (strength * error_rate + estimate**2 @ answered + own)
        pull = estimate.mean(axis=1, keepdims=True) + votes.tally(weights.ravel()[cell])
        previous, estimate = estimate, pull / (1 + weights @ answered.T)
        if np.abs(estimate - previous).max() < 1e-3:
            break
    return _normalised(estimate)


def _simplest_adequate_model(votes: Votes, shares: np.ndarray) -> np.ndarray:
    """The most strongly shrunk fit that predicts left-out answers within three standard errors of the best."""
    fits = [_dawid_skene(votes, shares, *prior) for prior in PRIORS]
    best = max((score for _, score in fits), key=np.sum)
    return next(
        estimate for estimate, score in fits if np.mean(best - score) <= 3 * np.std(best - score) / np.sqrt(len(score))
    )


def _dawid_skene(votes: Votes, shares: np.ndarray, habit: float, skill: float) -> tuple[np.ndarray, np.ndarray]:
    """The classes × items posterior, and for each item how well its answers are predicted by the others.

    An answer is always left out of the counts that judge it (collapsed variational Bayes). Otherwise someone who gave
    three answers is proved right by those same answers, which is why plain Dawid-Skene loses to the majority.
    """
    item, person, said, classes = votes.item, votes.person, votes.said, votes.classes
    count, people, each = len(item), person.max() + 1, np.arange(len(item))
    cell, ones = person * classes + said, np.ones(count, dtype=np.float32)
    by_item = sparse.csr_array((ones, (each, item)))
    by_cell = sparse.csr_array((ones, (each, cell)), shape=(count, people * classes))
    others = np.bincount(person)[person] - 1
    estimate = shares.astype(np.float32)
    for _ in range(ROUNDS):
        truth = estimate.take(item, axis=1)
        confusion = np.ascontiguousarray(truth @ by_cell).reshape(classes, people, classes)  # true, person, said
        right = np.einsum("kpk->p", confusion)
        accuracy = (right[person] - truth[said, each] + skill * (right.sum() + 1) / (count + 2)) / (others + skill)
        mistakes = (confusion.sum(axis=1) + SMOOTHING) * (1 - np.eye(classes, dtype=np.float32))
        likelihood = (mistakes / mistakes.sum(axis=1, keepdims=True)).take(said, axis=1)
        likelihood *= 1 - accuracy
        likelihood[said, each] = accuracy
        likelihood *= habit
        likelihood += confusion.reshape(classes, -1).take(cell, axis=1) - truth
        likelihood /= confusion.sum(axis=2).take(person, axis=1) - truth + habit
        np.maximum(likelihood, 1e-9, out=likelihood)
        evidence = np.ascontiguousarray(np.log(likelihood) @ by_item)
        evidence += np.log(estimate.sum(axis=1, keepdims=True) + SMOOTHING)
        previous, estimate = estimate, _normalised(np.exp(np.maximum(evidence - evidence.max(axis=0), -30)))
        if np.abs(estimate - previous).mean(axis=1).sum() < 1e-4:
            break
    return estimate, np.bincount(item, -np.log((estimate.take(item, axis=1) / likelihood).sum(axis=0)))
