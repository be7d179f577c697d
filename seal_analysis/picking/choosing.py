"""Runs the steps of picking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.encoders import joined, unit_rows
from seal_analysis.linear_model import tfidf_features
from seal_analysis.picking.helper import Features, TrainingRows, choose_examples, fit_helper
from seal_analysis.picking.leaning import near_slice
from seal_analysis.picking.pool import fresh_rows, shortlist
from seal_analysis.picking.reasons import explain
from seal_analysis.picking.spread import MOST_EARLIER_ROWS, Likeness, count_alike, spread_out
from seal_analysis.picking.worth import answers_of, margins_of, pooled, worth_of
from seal_runner.suite import Input

RANDOM_SHARE = 0.1
LEANING_SHARE = 0.5
NEAR_ROWS_PER_PICK = 3
MOST_CHARACTERS = 2000


@dataclass(frozen=True)
class PickedRow:
    """A row's number, and why it is worth labelling, in a tester's words."""

    row: int
    reason: str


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
    """Return up to `budget` rows to label, best first. None is drawn at random: callers add that share.

    Args:
        inputs: n texts, or pairs of texts.
        probabilities: (n, c), the model's. A bare answer is ones and zeros, and no prediction is NaN.
        labels: the c names.
        multi_label: each label is a yes or no of its own.
        embeddings: (n, d).
        budget: how many rows to pick.
        available: bool (n,), the rows that may be picked. Copies of each other, or of training rows, are not.
        taken: bool (n,), the rows that were labelled or picked already, which new picks should not repeat.
        training: what the model learnt from. Without it, the helper learns from the model's own answers.
        lean: the embeddings (rows, d) of each weak slice's rows, errors first, by its name. Half of the budget goes
            to rows like those, as far as there are any.
        only_leaning: pick nothing but rows like the slices.
        seed: breaks ties, and decides which rows of a large file are looked at.
    """
    rng = np.random.default_rng(seed)
    taken_rows = np.flatnonzero(False if taken is None else taken)
    known = [*(training.inputs if training else ()), *(inputs[row] for row in taken_rows.tolist())]
    fresh = fresh_rows(inputs, available, known)
    if budget < 1 or not len(fresh):
        return []
    leaning_budget = budget if only_leaning else int(np.ceil(LEANING_SHARE * budget))
    near = {
        name: near_slice(embeddings, fresh, members, NEAR_ROWS_PER_PICK * leaning_budget)
        for name, members in (lean or {}).items()
    }
    listed = shortlist(fresh, margins_of(probabilities, multi_label=multi_label), budget, rng)
    pool = rng.permutation(np.unique(np.concatenate([listed, *near.values()])))
    # From here on, rows are known by their place in `rows`: first the pool, then some that were taken.
    rows = np.append(pool, rng.permutation(taken_rows)[:MOST_EARLIER_ROWS])
    model = probabilities[rows].astype(np.float32)
    if training and not _can_teach(training.truth, multi_label):
        training = None
    features, helper = _ask_helper([inputs[row] for row in rows], embeddings[rows], model, training, multi_label, rng)
    belief = pooled(helper, model, multi_label=multi_label)
    # A row with no prediction is not known to be wrong, so it is judged as if the model agreed with the helper.
    answered = ~np.isnan(model).any(axis=1)
    given = answers_of(np.where(answered[:, None], model, belief), multi_label=multi_label)
    training_counts = training.label_counts if training else None
    worth = worth_of(
        belief, given, given.sum(axis=0) if training_counts is None else training_counts, multi_label=multi_label
    )

    likeness, earlier = Likeness(features, belief), np.arange(len(pool), len(rows))
    place = np.zeros(len(inputs), dtype=int)
    place[pool] = np.arange(len(pool))
    slice_of = _lean(likeness, {name: place[own] for name, own in near.items()}, worth, leaning_budget, earlier)
    picked = np.array(list(slice_of), dtype=int)
    if not (lean and only_leaning):
        rest = np.setdiff1d(np.arange(len(pool)), picked)
        others = spread_out(likeness, rest, worth[rest], budget - len(picked), np.append(earlier, picked))
        picked = np.append(picked, others)
    return [
        PickedRow(
            int(rows[at]),
            explain(
                labels=labels,
                multi_label=multi_label,
                given=given[at] if answered[at] else None,
                belief=belief[at],
                training_counts=training_counts,
                weak_slice=slice_of.get(at),
                alike=alike,
            ),
        )
        for at, alike in zip(picked, count_alike(likeness, picked, len(pool)), strict=True)
    ]


def _can_teach(truth: np.ndarray, multi_label: bool) -> bool:
    """Whether the rows of `truth` (m, c) differ in their labels."""
    labelled = truth[truth.any(axis=1) | multi_label]
    return bool((labelled != labelled[:1]).any())


def _ask_helper(
    inputs: list[Input],
    embeddings: np.ndarray,
    model: np.ndarray,
    training: TrainingRows | None,
    multi_label: bool,
    rng: np.random.Generator,
) -> tuple[Features, np.ndarray]:
    """Return the features of the rows, and the helper's probabilities for them."""
    count = len(inputs)
    if training:
        truth, usable = training.truth, training.truth.any(axis=1) | multi_label
    else:
        truth, usable = answers_of(model, multi_label=multi_label), np.nan_to_num(model).any(axis=1)
    examples = np.flatnonzero(usable)[choose_examples(truth[usable], rng)]
    if training:
        inputs = [*inputs, *(training.inputs[row] for row in examples)]
        embeddings = np.vstack([embeddings, training.embeddings[examples]])
    words = tfidf_features([joined(one)[:MOST_CHARACTERS] for one in inputs])
    features = Features(words, unit_rows(np.nan_to_num(embeddings)))
    if training:
        return features[:count], fit_helper(
            features[count:], truth[examples], features[:count], multi_label=multi_label
        )[1]
    helper = np.full_like(model, 0.5 if multi_label else 1 / model.shape[1])
    if _can_teach(truth[examples], multi_label):
        others = np.setdiff1d(np.arange(count), examples)
        helper[examples], helper[others] = fit_helper(
            features[examples], truth[examples], features[others], multi_label=multi_label
        )
    return features, helper


def _lean(
    likeness: Likeness, near: Mapping[str, np.ndarray], worth: np.ndarray, budget: int, earlier: np.ndarray
) -> dict[int, str]:
    """Share the budget among the slices, whose `near` rows come nearest first. Return each pick with its slice."""
    picked: dict[int, str] = {}
    # Those with the fewest rows go first, so that what they cannot spend passes to the others.
    for done, name in enumerate(sorted(near, key=lambda name: len(near[name]))):
        share = int(np.ceil((budget - len(picked)) / (len(near) - done)))
        rows = near[name][~np.isin(near[name], list(picked))][: NEAR_ROWS_PER_PICK * share]
        if len(rows):
            # The slice is known to be weak, so even a row that the helper thinks easy is worth something.
            weights = (worth[rows] + worth[rows].mean()) * np.linspace(1, 0.5, len(rows))
            chosen = spread_out(likeness, rows, weights, share, np.array([*earlier, *picked], dtype=int))
            picked.update(dict.fromkeys(chosen.tolist(), name))
    return picked
