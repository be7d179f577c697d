import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from seal_analysis.frame import Frame
from seal_analysis.outcomes import compute_outcomes
from seal_analysis.slices import rules, sampling
from seal_analysis.slices.discovery import build_candidates, discover
from seal_analysis.slices.scan import log_likelihood_ratio_against_average
from seal_analysis.slices.topics import STEPS, cluster_family
from tests.support.slices import World, f1


def confirmed(frame, pool=None):
    return [finding for finding in discover(frame, pool).findings if finding.confirmed]


@pytest.mark.parametrize(
    ("kind", "group", "name"),
    [
        ("topic", lambda world: world.topic == 2, "About hotel"),
        ("phrase", lambda world: world.never, "Contains “"),
        ("range", lambda world: world.length >= 21, "At least 21 words long"),
        ("metadata", lambda world: world.shop == "online", "shop is “online”"),
        ("label", lambda world: world.truth == 1, "Labelled class 1"),
        ("within", lambda world: (world.topic == 2) & (world.truth == 0), "About hotel"),
    ],
)
def test_a_planted_weakness_is_found_once_and_as_its_own_kind_of_rule(kind, group, name):
    world = World()
    frame = world.frame(world.wrong(group(world)))
    finding, *others = confirmed(frame)
    assert [each.name for each in others] == ["Labelled class 0"] * (kind == "within")
    assert finding.rule.kind == kind
    assert finding.name.startswith(name)
    assert f1(finding.rows, group(world)) > 0.9
    stored = rules.from_json(json.loads(json.dumps(rules.to_json(finding.rule))))
    assert np.array_equal(np.flatnonzero(stored.mask(frame)), np.sort(finding.rows))


def test_a_topic_applies_to_new_rows_and_is_judged_on_rows_that_did_not_shape_it():
    world, later = World(), World(seed=1)
    [finding] = confirmed(world.frame(world.wrong(world.topic == 2)))
    assert finding.held_out.errors / finding.held_out.rows == pytest.approx(0.6, abs=0.12)
    assert f1(np.flatnonzero(finding.rule.mask(later.frame(later.wrong(False)))), later.topic == 2) > 0.9


def test_a_range_is_found_in_a_column_with_decimal_commas():
    world = World()
    tenths = world.random.integers(100, size=600)
    frame = world.frame(world.wrong(tenths >= 80), price=[f"{price // 10},{price % 10} €" for price in tenths])
    [finding] = confirmed(frame)
    assert finding.name.startswith("price is at least")
    assert f1(finding.rows, tenths >= 80) > 0.9


def test_two_weaknesses_are_both_found_the_larger_first():
    world = World(rows=900)
    first, second = confirmed(world.frame(world.wrong((world.topic == 0) | world.never)))
    assert f1(first.rows, world.topic == 0) > 0.9
    assert f1(second.rows, world.never) > 0.9


@pytest.mark.parametrize("labels", [2, 7])
def test_errors_at_random_are_seldom_confirmed_even_when_the_wrong_label_is_predictable(labels):
    world = World(rows=240, labels=labels)
    frames = [world.frame(world.wrong(False, outside=0.15)) for _ in range(20)]
    pool = build_candidates(frames[0])
    assert sum(bool(confirmed(frame, pool)) for frame in frames) <= 1


def test_a_confusion_is_confirmed_when_its_label_is_weak_and_favours_one_answer():
    world = World(rows=1500, labels=77)
    names = [finding.name for finding in confirmed(world.frame(world.wrong(world.truth == 5, inside=0.8)))]
    assert names == ["Labelled class 5", "class 5 mistaken for class 6"]


def test_copies_of_one_error_are_one_piece_of_evidence():
    world = World()
    wrong = world.wrong(False, outside=0.1)
    wrong[:30] = True
    assert not confirmed(world.frame(wrong, inputs=["what a calamity"] * 30 + world.texts[30:]))


def test_a_column_that_repeats_the_outcome_is_no_slice():
    world = World()
    wrong = world.wrong(False, outside=0.1)
    assert not confirmed(world.frame(wrong, correct=~wrong, loss=wrong + world.random.random(len(wrong))))


@pytest.mark.parametrize("column", ["logit", "confidence"])
def test_a_column_of_the_models_own_scores_is_no_slice(column):
    world = World()
    logits = world.random.normal(2.0 * world.truth - 1, 1)
    positive = 1 / (1 + np.exp(-logits))
    probabilities = np.column_stack([1 - positive, positive])
    outcomes = compute_outcomes(probabilities, [[world.labels[label]] for label in world.truth], world.labels)
    values = logits if column == "logit" else outcomes.confidence
    metadata = [{column: f"{value:.2f}"} for value in values]
    assert not confirmed(Frame(world.texts, probabilities, outcomes, world.embeddings, metadata))


def test_a_numeric_column_gives_a_range():
    world = World()
    age = world.random.integers(18, 80, len(world.texts))
    [finding] = confirmed(world.frame(world.wrong(age <= 29), age=age))
    assert finding.name.startswith("age is at most")
    assert f1(finding.rows, age <= 29) > 0.9


def test_pairs_are_sliced_by_the_words_that_they_share():
    world = World()
    alike = world.random.random(len(world.texts)) < 0.2
    pairs = [(text, text if alike[row] else world.texts[row - 1]) for row, text in enumerate(world.texts)]
    finding = confirmed(world.frame(world.wrong(alike), inputs=pairs))[0]
    assert finding.name.startswith("The two texts share at least")
    assert f1(finding.rows, alike) > 0.9


def test_multi_label_rows_are_wrong_when_their_sets_differ():
    world = World(labels=6)
    truth = np.eye(6, dtype=bool)[world.truth] | (world.random.random((600, 6)) < 0.1)
    predicted = truth.copy()
    predicted[:, 3] ^= world.wrong(world.never)
    sets = [[world.labels[label] for label in np.flatnonzero(row)] for row in truth]
    outcomes = compute_outcomes(predicted * 0.9, sets, world.labels, "multi")
    assert f1(confirmed(Frame(world.texts, predicted * 0.9, outcomes, world.embeddings))[0].rows, world.never) == 1


def test_with_no_labels_the_least_sure_predictions_take_the_place_of_errors():
    world = World()
    sure = np.where(world.wrong(world.topic == 4), 0.5, 0.9) + world.random.random(600) / 20
    probabilities = np.column_stack([sure, 1 - sure])
    outcomes = compute_outcomes(probabilities, [None] * 600, world.labels)
    assert f1(confirmed(Frame(world.texts, probabilities, outcomes, world.embeddings))[0].rows, world.topic == 4) > 0.9


@pytest.mark.parametrize(("rows", "rate"), [(5, 0.5), (200, 0), (200, 1)])
def test_too_few_rows_or_no_contrast_give_no_slices(rows, rate):
    world = World(rows=rows)
    assert discover(world.frame(world.wrong(False, outside=rate))).findings == []


@pytest.mark.parametrize("rows", [20, 60])
def test_rows_with_no_words_and_equal_embeddings_do_not_break_the_search(rows):
    world = World(rows=rows)
    frame = world.frame(np.arange(rows) % 3 == 0, inputs=["-" * (row + 1) for row in range(rows)])
    assert not confirmed(frame)
    assert not confirmed(replace(frame, embeddings=np.zeros_like(frame.embeddings)))


def test_every_candidate_holds_exactly_the_rows_of_its_rule():
    world = World(rows=150, labels=7)
    frame = world.frame(world.wrong(False), age=world.random.integers(9, size=150))
    for family in build_candidates(frame).families:
        sizes = family.sums(np.ones(150))
        for candidate in np.flatnonzero(sizes) if family.rule and not family.label else []:
            mask = family.rule(candidate).mask(frame)
            assert np.array_equal(mask, family.mask(candidate))
            assert mask.sum() == sizes[candidate]


def test_a_cluster_is_tested_only_on_rows_outside_it():
    world = World()
    wrong = world.wrong(world.topic == 1)
    cluster = np.flatnonzero(wrong & (world.topic == 1))[:20]
    family = cluster_family(build_candidates(world.frame(wrong)).space, [cluster], 6)
    widest = family.mask(STEPS - 1)
    assert not widest[cluster].any()
    assert widest.sum() > 50


@given(st.integers(1, 200), st.integers(1, 200), st.integers(1, 200), st.integers(1, 2000))
def test_evidence_is_half_the_g_statistic_and_one_sided(wrong, right, other_wrong, other_right):
    table = np.array([[wrong, right], [other_wrong, other_right]])
    found = log_likelihood_ratio_against_average(
        np.array(wrong), np.array(wrong + right), wrong + other_wrong, table.sum()
    )
    odds_ratio = wrong * other_right / (right * other_wrong)
    if odds_ratio > 1.501:
        assert found == pytest.approx(chi2_contingency(table, False, "log-likelihood").statistic / 2)
    elif odds_ratio < 1.499:
        assert found == 0


def test_a_large_file_is_searched_through_a_sample_and_reported_in_full(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ROWS", 500)
    world = World(rows=2000)
    wrong = world.wrong(world.topic == 3, inside=0.4)
    [finding] = confirmed(world.frame(wrong))
    assert f1(finding.rows, world.topic == 3) > 0.9
    assert finding.tally.errors == wrong[finding.rows].sum()
    assert finding.held_out.errors / finding.held_out.rows == pytest.approx(0.4, abs=0.1)


def test_a_weak_label_whose_errors_scatter_has_no_confusion():
    world = World(labels=4)
    wrong = world.wrong(world.truth == 0)
    frame = world.frame(wrong * world.random.integers(1, 4, len(wrong)))
    assert [finding.name for finding in confirmed(frame)] == ["Labelled class 0"]


def test_rows_that_go_against_their_topic_are_named_for_that():
    world = World(rows=900)
    world.truth[world.topic == 2] = world.random.random((world.topic == 2).sum()) < 0.8
    [finding] = confirmed(world.frame(world.wrong((world.topic == 2) & (world.truth == 0), inside=0.9)))
    assert finding.name.startswith("Labelled class 0 but reads like class 1")
