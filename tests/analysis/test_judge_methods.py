"""How a pretrained judge's word is weighed. The judges here are made up; `benchmarks/judge.py` measures a real one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from seal_analysis.frame import Frame
from seal_analysis.mislabels.calibration import fair_log_odds
from seal_analysis.mislabels.pretrained import both_ends, read_and_rank
from seal_analysis.mislabels.questions import choose_labels
from seal_analysis.mislabels.ranking import LEAST_CHANCE, rank_mislabels
from seal_analysis.mislabels.reasons import explain
from seal_analysis.mislabels.weighing import sigmoid
from seal_analysis.outcomes import compute_outcomes, label_matrix
from tests.support.mislabels import mislabelled_topic, noisy


class Judge:
    name = "made-up"

    def __init__(self, texts, scores):
        self.scores, self.cells = dict(zip(texts, scores, strict=True)), 0
        self.texts = []

    def read(self, inputs, asked):
        self.texts += inputs
        self.cells += asked.sum()
        return np.where(asked, [self.scores[text] for text in inputs], np.nan)


def knowing(data, noise=0.3):
    truth = label_matrix(data.true, data.labels)
    return Judge(data.texts, truth + np.random.default_rng(0).normal(0, noise, truth.shape))


def precision(data, ranking):
    return average_precision_score(data.wrong, ranking.log_odds)


def test_a_mistake_that_was_made_every_time_is_found_also_on_rows_that_the_judge_did_not_read():
    data = mislabelled_topic(600)
    alone, judge = rank_mislabels(data.frame(), []), knowing(data)
    ranking = read_and_rank(data.frame(), [], judge, 200)
    assert len(judge.texts) == len(set(judge.texts)) == ranking.hearing.read == 200
    assert precision(data, ranking) > precision(data, alone) + 0.3
    unread = ~np.isin(data.texts, judge.texts)
    assert average_precision_score(data.wrong[unread], ranking.log_odds[unread]) > 0.8
    assert ranking.chance.sum() > 1.3 * alone.chance.sum()
    assert sum(ranking.weights) == pytest.approx(1) and ranking.weights[-1] == ranking.hearing.say


@pytest.mark.parametrize("mode", ["single", "multi"])
@pytest.mark.parametrize("kind", ["dice", "backwards", "constant"])
def test_a_bad_judge_reads_only_the_random_rows_and_changes_nothing(kind, mode):
    data = noisy(300)
    truth = label_matrix(data.true, data.labels)
    scores = {
        "dice": np.random.default_rng(0).normal(size=truth.shape),
        "backwards": 1.0 - truth,
        "constant": 0 * truth,
    }
    judge, frame = Judge(data.texts, scores[kind]), data.frame(mode)
    ranking = read_and_rank(frame, None, judge, 300)
    assert (len(judge.texts), ranking.hearing.say, ranking.hearing.is_dismissed) == (100, 0, True)
    assert np.array_equal(ranking.log_odds, rank_mislabels(frame).log_odds)
    assert "Descriptions of the labels would help" in ranking.hearing.describe()


@pytest.mark.parametrize("mode", ["single", "multi"])
def test_the_reasons_quote_the_judge_only_on_rows_that_it_read(mode):
    data = noisy(200)
    frame, judge = data.frame(mode), knowing(data, noise=0.1)
    ranking = read_and_rank(frame, [], judge, 80)
    top, last = ranking.order[0], next(row for row in ranking.order if data.texts[row] not in judge.texts)
    assert f"“{data.true[top][0]}”" in explain(ranking, frame, top).sentences[-1].removeprefix("The pretrained judge")
    assert not any("pretrained" in sentence for sentence in explain(ranking, frame, last).sentences)


def test_with_many_labels_it_is_asked_about_the_given_ones_and_their_nearest_rivals():
    logits = np.array([[0, 5, 4, 3, 2, 1], [0, 1, 2, 3, 4, 5]])
    labels = np.array([[1, 0, 0, 0, 0, 0], [1, 1, 1, 1, 0, 0]], bool)
    assert choose_labels(labels, logits).astype(int).tolist() == [[1, 1, 1, 1, 0, 0], [1, 1, 1, 1, 0, 1]]


def test_both_ends_of_a_long_text_are_read():
    words = [f"w{number}" for number in range(1000)]
    assert both_ends(" ".join(words)).split() == [*words[:50], "…", *words[-100:]]
    unspaced = both_ends("始" + "中" * 5000 + "終")
    assert len(unspaced) < 1300 and unspaced[0] + unspaced[-1] == "始終"
    assert both_ends(("Is it?", "It is.")) == "Is it? It is."


@settings(max_examples=10)
@given(st.sampled_from(["single", "any", "multi"]), st.integers(1, 60), st.integers(1, 6), st.integers(1, 80))
def test_any_file_is_judged_without_a_fault_and_the_reading_ends(mode, rows, classes, budget):
    random, labels = np.random.default_rng(rows), list("abcdef"[:classes])
    held = random.random((rows, classes)) < 0.3
    sets = [[label for label, has in zip(labels, row, strict=True) if has] or None for row in held]
    texts, scores = [f"text {row % 50}" for row in range(rows)], random.dirichlet(np.ones(classes), rows)
    frame = Frame(texts, scores, compute_outcomes(scores, sets, labels, mode), random.normal(size=(rows, 3)))
    judge = Judge(texts, held.astype(float))
    ranking = read_and_rank(frame, None, judge, budget)
    assert len(judge.texts) <= budget
    assert np.isfinite(ranking.log_odds[ranking.order]).all()
    assert all(explain(ranking, frame, row).sentences for row in ranking.order[:3])


@given(st.lists(st.floats(-20, 20), min_size=1, max_size=30), st.integers(0, 30), st.floats(0, 30))
def test_a_fair_chance_keeps_the_order_and_is_never_certain(log_odds, disputed, fewest):
    ordered = np.sort(log_odds)
    fair = fair_log_odds(ordered, np.ones(len(ordered), bool), disputed=disputed, fewest_errors=fewest)
    assert (np.diff(fair) >= -1e-9).all() and (sigmoid(fair) < 1).all()


def test_a_few_plain_suspects_among_many_hard_rows_are_not_taken_for_sure():
    log_odds, everything = np.r_[np.full(40, 8.0), np.full(960, -9.0)], np.ones(1000, bool)
    hard, easy = (fair_log_odds(log_odds, everything, disputed=rows, fewest_errors=0) for rows in (900, 45))
    assert sigmoid(hard[0]) < 0.55 and sigmoid(easy[0]) > 0.98


def test_on_clean_data_rows_in_no_doubt_are_no_candidates():
    ranking = rank_mislabels(noisy(300, share=0).frame(), [])
    assert len(ranking.order) == 300 and len(ranking.candidates) < 30
    assert (ranking.chance[ranking.candidates] >= LEAST_CHANCE).all() and round(LEAST_CHANCE, 2) > 0


def test_a_small_label_is_doubted_less_than_the_judges_would_for_being_small(monkeypatch):
    # The texts tell nothing here, so that only a label's size could put it first.
    random, data = np.random.default_rng(0), noisy(400)
    labels = [["positive"] if row % 4 == 0 else ["negative"] for row in range(400)]
    data = replace(
        data, given=labels, texts=[f"row {row}" for row in range(400)], embeddings=random.normal(size=(400, 8))
    )

    def share_of_small_label():
        chances = rank_mislabels(data.frame(), []).chance
        return chances[::4].sum() / chances.sum()

    spared = share_of_small_label()
    monkeypatch.setattr("seal_analysis.mislabels.ranking._MOST_ALLOWANCE", 0)
    assert spared < 0.65 and share_of_small_label() > spared + 0.1
