"""The three tests of drift, on made-up topics."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import fisher_exact

from seal_analysis.drift.detection import Predictions, Side, detect_drift
from seal_analysis.drift.pooling import pool_rows
from seal_analysis.drift.predictions import compare_label_mix
from seal_platform.errors import BadInput

WORDS = ["dentist", "pizza", "hotel", "parking", "crypto"]


def side(rng, rows, topics=(0.25, 0.25, 0.25, 0.25, 0), positive=0.5, sureness=0.0):
    topic = rng.choice(5, rows, p=topics)
    labels = (rng.random(rows) < positive)[:, None] == [False, True]
    confidence = 1 / (1 + np.exp(-np.abs(rng.normal(1, 1, rows)) - sureness))
    return Side(
        inputs=[f"About the {WORDS[each]}, {rng.integers(10**12)}" for each in topic],
        embeddings=(np.eye(12)[topic] + rng.normal(0, 0.15, (rows, 12))).astype(np.float32),
        predictions=Predictions(answered=np.ones(rows, bool), labels=labels, confidence=confidence),
    )


def taken(source, rows):
    said = source.predictions
    predictions = Predictions(answered=said.answered[rows], labels=said.labels[rows], confidence=said.confidence[rows])
    return Side(
        inputs=[source.inputs[row] for row in rows], embeddings=source.embeddings[rows], predictions=predictions
    )


def test_batches_with_no_drift_seldom_have_it_even_with_bursts_of_copies():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(60):
        batch = taken(side(rng, 50), np.repeat(np.arange(50), rng.zipf(1.7, 50).clip(max=40)))
        alarms += detect_drift(batch, side(rng, 120)).drifted
    assert alarms <= 3


def test_a_common_text_is_as_likely_as_a_rare_one_to_count_for_the_smaller_side():
    rng = np.random.default_rng(0)
    batch, reference = ([f"common {each}" for each in rng.integers(500, size=size)] for size in (1000, 9000))
    pool = pool_rows(batch, reference, rng)
    assert len(pool.rows) == 500 and pool.in_batch.mean() == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"positive": 0.7}, (True, False, [])),
        ({"sureness": -0.4}, (False, True, [])),
        ({"topics": (0.23, 0.23, 0.23, 0.23, 0.08)}, (False, False, ["crypto"])),
    ],
)
def test_each_kind_of_drift_is_found_by_its_own_test(change, found):
    rng = np.random.default_rng(1)
    batch = side(rng, 400, **change)
    drift = detect_drift(batch, side(rng, 600))
    assert (drift.labels_drifted, drift.confidence_drifted, [topic.name for topic in drift.topics]) == found
    for topic in drift.topics:
        planted = {row for row, text in enumerate(batch.inputs) if "crypto" in text}
        assert len(planted & set(topic.rows)) > 0.8 * len(planted | set(topic.rows))
        assert topic.batch_share == len(topic.rows) / 400 and topic.reference_share < 0.01


def test_a_trifle_in_a_large_file_is_beyond_chance_and_is_no_drift():
    rng = np.random.default_rng(2)
    drift = detect_drift(side(rng, 12_000, (0.28, 0.24, 0.24, 0.24, 0), 0.54, 0.05), side(rng, 12_000))
    assert max(drift.labels.p_value, drift.confidence.p_value) < 0.01
    assert not drift.drifted


def test_the_distance_that_chance_gives_is_the_usual_one():
    rng = np.random.default_rng(0)
    answers = rng.integers(60, size=2000)[:, None] == np.arange(60)
    mix = compare_label_mix(answers, np.arange(2000) < 400, rng)
    assert mix.distance == pytest.approx(mix.chance_distance, rel=0.25) and mix.distance > 0.1


def test_a_labels_p_value_is_fishers():
    in_batch, answers = np.arange(100) < 30, (np.arange(100) % 50 < 18)[:, None]
    one_sided = fisher_exact([[18, 12], [18, 52]], alternative="greater").pvalue
    assert compare_label_mix(answers, in_batch, np.random.default_rng(0)).p_values[0] == pytest.approx(2 * one_sided)


def test_one_answer_throughout_and_texts_that_cannot_be_told_apart_are_no_drift():
    rng = np.random.default_rng(3)
    sides = [side(rng, rows, positive=1, sureness=99) for rows in (20, 200)]
    drift = detect_drift(*(replace(each, embeddings=each.embeddings * 0) for each in sides))
    assert (drift.drifted, drift.labels.p_value, drift.confidence.p_value) == (False, 1, 1)


def test_too_few_different_texts_are_refused():
    rng = np.random.default_rng(4)
    with pytest.raises(BadInput, match="The batch has 5,"):
        detect_drift(taken(side(rng, 5), np.arange(100) % 5), side(rng, 50))
