"""Picks a whole round from texts that have no embeddings yet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.batches import draw_random_share, mix_in, random_order
from seal_analysis.fingerprints import fingerprint
from seal_analysis.linear_model import predict_from_training
from seal_analysis.picking.choosing import RANDOM_SHARE, PickedRow, pick_rows
from seal_analysis.picking.helper import TrainingRows, choose_examples
from seal_analysis.picking.pool import fresh_rows, shortlist
from seal_analysis.picking.reasons import AT_RANDOM
from seal_analysis.picking.worth import margins_of
from seal_runner.suite import Input


@dataclass(frozen=True)
class PickedRound:
    """The rows in the order in which to label them, and the numbers of those that were drawn at random."""

    rows: list[PickedRow]
    at_random: set[int]


def pick_from_texts(
    *,
    inputs: Sequence[Input],
    probabilities: np.ndarray | None,
    labels: Sequence[str],
    multi_label: bool,
    training_inputs: Sequence[Input],
    truth: np.ndarray,
    embed: Callable[[list[Input]], np.ndarray],
    budget: int,
    random_share: float = RANDOM_SHARE,
    seed: int = 0,
) -> PickedRound:
    """Pick up to `budget` of the unlabelled `inputs`, of which `random_share` are drawn at random.

    `truth` is bool (m, c), the labels of the `training_inputs`, and m may be 0. With no `probabilities` (n, c), a
    linear model on the training rows' words gives them. `embed` is called at most once, and only for the rows that are
    looked at, so a large file takes little longer than a small one.
    """
    keys, trained_on = [fingerprint(one).hex() for one in inputs], {fingerprint(one).hex() for one in training_inputs}
    available = np.array([key not in trained_on for key in keys], dtype=bool)
    drawn = draw_random_share(random_order(keys, seed), available, np.array(keys), round(budget * random_share))
    fresh = fresh_rows(inputs, available, (inputs[row] for row in drawn))
    reasons: dict[int, str] = {}
    if len(fresh) and budget > len(drawn):
        if probabilities is None:
            # Without the embeddings, so that it errs where the helper does not.
            probabilities = predict_from_training(inputs, training_inputs, truth, multi_label=multi_label)
        rng = np.random.default_rng(seed)
        rows = np.append(drawn, shortlist(fresh, margins_of(probabilities, multi_label=multi_label), budget, rng))
        pool, examples = [inputs[row] for row in rows], choose_examples(truth, rng)
        example_inputs = [training_inputs[row] for row in examples]
        embeddings = embed([*pool, *example_inputs])
        is_drawn = np.arange(len(rows)) < len(drawn)
        picked = pick_rows(
            inputs=pool,
            probabilities=probabilities[rows],
            labels=labels,
            multi_label=multi_label,
            embeddings=embeddings[: len(pool)],
            budget=budget - len(drawn),
            available=~is_drawn,
            taken=is_drawn,
            training=TrainingRows(example_inputs, truth[examples], embeddings[len(pool) :], truth.sum(axis=0)),
            seed=seed,
        )
        reasons = {int(rows[each.row]): each.reason for each in picked}
    order = mix_in(np.array(list(reasons), dtype=int), drawn, np.random.default_rng(seed)).tolist()
    return PickedRound([PickedRow(row, reasons.get(row, AT_RANDOM)) for row in order], set(drawn.tolist()))
