from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from seal_analysis.frame import Frame
from seal_analysis.mislabels import judges, neighbours
from seal_analysis.mislabels.evidence import ModelScores
from seal_analysis.mislabels.learning import Candidates, plan_first_review, plan_review, relearn
from seal_analysis.mislabels.opinion import labels_named
from seal_analysis.mislabels.ranking import rank_mislabels
from seal_analysis.mislabels.reasons import explain
from seal_analysis.mislabels.true_score import draw_audit, estimate_accuracy, interleave_audit
from seal_analysis.outcomes import compute_outcomes, label_matrix
from tests.support.mislabels import noisy


def precision(data, ranking):
    return average_precision_score(data.wrong, ranking.log_odds)


@pytest.mark.parametrize("models", [None, []], ids=["with a model", "with none"])
def test_planted_errors_come_first_with_their_true_label(models):
    data = noisy(300, classes=3)
    ranking = rank_mislabels(data.frame(), models)
    assert precision(data, ranking) > 0.97
    assert all(each["suggested"] == data.true[each["row"]] for each in ranking.top(20))
    assert data.wrong.sum() / 3 < ranking.chance.sum() < data.wrong.sum() * 1.2
    assert not ranking.warnings


def test_errors_are_counted_for_the_pair_that_they_run_between():
    data = noisy(450, classes=3, share=0)
    data.given = [["question"] if row % 12 == 0 else labels for row, labels in enumerate(data.given)]
    ranking = rank_mislabels(data.frame())
    first, *others = ranking.pairs
    assert (first["given"], first["true"]) == ("question", "negative")
    assert first["errors"] > 3 * sum(pair["errors"] for pair in others)
    assert ranking.disputed == data.wrong.sum() == 38


def test_a_useless_model_gets_no_say_and_another_run_can_carry_the_ranking():
    data = noisy(400)
    random = np.random.default_rng(1)
    useless = ModelScores("Dice", random.dirichlet([1, 1], 400))
    assert rank_mislabels(data.frame(), [useless]).weights[0] < 0.15
    blank = replace(data, texts=[f"row {row}" for row in range(400)], embeddings=random.normal(size=(400, 16)))
    expert = ModelScores("Expert", label_matrix(data.true, data.labels) * 0.96 + 0.02)
    ranking = rank_mislabels(blank.frame(), [useless, expert])
    assert precision(data, ranking) > 0.95
    assert not ranking.in_sample


@pytest.mark.parametrize("mode", ["single", "multi"])
@pytest.mark.parametrize("missing", [slice(0, 100), slice(None)], ids=["some", "all"])
def test_a_run_with_no_prediction_for_some_rows_says_nothing_about_them(mode, missing):
    data = noisy(200)
    partial = data.probabilities.copy()
    partial[missing] = np.nan
    frame = data.frame(mode)
    ranking = rank_mislabels(frame, [ModelScores("Partial", partial)])
    assert len(ranking.order) == 200 and precision(data, ranking) > 0.9
    assert "Partial has no prediction for it." in explain(ranking, frame, 0).sentences


def test_in_sample_predictions_are_warned_of_and_do_not_hide_the_errors():
    data = noisy(400)
    data.probabilities = label_matrix(data.given, data.labels) * 0.98 + 0.01
    ranking = rank_mislabels(data.frame())
    assert ranking.in_sample == ["The model"]
    assert "trained on these rows" in ranking.warnings[0]
    assert precision(data, ranking) > 0.97


def test_multi_label_rows_are_told_what_is_missing_or_extra():
    random = np.random.default_rng(0)
    labels = ["billing", "login", "refund", "delivery"]
    held = (random.random((400, 4)) < 0.25) | np.eye(4, dtype=bool)[np.arange(400) % 4]
    sets = [[label for label, on in zip(labels, row, strict=True) if on] for row in held]
    texts = [f"ticket {row} about {' and '.join(names)}" for row, names in enumerate(sets)]
    short = next(row for row, names in enumerate(sets) if len(names) == 2)
    long = next(row for row, names in enumerate(sets) if names == ["login"])
    spoiled = [*sets]
    spoiled[short], spoiled[long] = sets[short][:1], ["login", "refund"]
    scores = np.full((400, 4), 0.5)
    frame = Frame(texts, scores, compute_outcomes(scores, spoiled, labels, "multi"), random.normal(held, 0.2))
    ranking = rank_mislabels(frame, [])
    assert {each["row"]: each["suggested"] for each in ranking.top(2)} == {short: sets[short], long: ["login"]}
    assert explain(ranking, frame, short).sentences[0] == f"“{sets[short][1]}” may be missing."
    assert explain(ranking, frame, long).sentences[0] == "“refund” may not apply."
    assert {(pair["given"], pair["true"]) for pair in ranking.pairs[:2]} == {("refund", None), (None, sets[short][1])}


def test_a_rare_label_is_not_condemned_for_being_rare():
    data = noisy(300, classes=3, share=0.08)
    rare = [
        row for row, (was, true) in enumerate(zip(data.given, data.true, strict=True)) if was == true == ["question"]
    ]
    kept = [row for row in range(300) if "question" not in data.given[row] + data.true[row] or row in rare[:3]]
    texts, sets, true = ([each[row] for row in kept] for each in (data.texts, data.given, data.true))
    data = replace(data, texts=texts, given=sets, true=true, embeddings=data.embeddings[kept])
    data.probabilities = data.probabilities[kept]
    ranking = rank_mislabels(data.frame(), [])
    assert not [row for row in ranking.order[: data.wrong.sum()] if data.given[row] == ["question"]]
    assert "“question”" in ranking.warnings[0]


def test_copies_do_not_vouch_for_each_other_and_conflicts_are_named():
    data = noisy(200, share=0)
    long = "The queue by the door went on and on while we stood there with our coats and bags in the hall on a Monday"
    for rows, text, source in (
        (range(0, 12, 2), data.texts[0], 0),
        ([21, 23], data.texts[21], 21),
        ([31, 33], long, 31),
    ):
        for row in rows:
            data.texts[row], data.embeddings[row] = text, data.embeddings[source]
    data.texts[23], data.texts[33] = data.texts[23].upper(), long + " too"
    for row in range(0, 12, 2):
        data.given[row] = ["positive"]
    data.given[23] = data.given[33] = ["negative"]
    frame = data.frame()
    ranking = rank_mislabels(frame, [])
    assert set(ranking.order[:8]) == {*range(0, 12, 2), 23, 33}
    assert "Row 21 has the same text, labelled “positive”." in explain(ranking, frame, 23).sentences
    assert "Row 31 has almost the same text, labelled “positive”." in explain(ranking, frame, 33).sentences


def test_a_cluster_that_the_model_disputes_raises_its_rows():
    data = noisy(200, share=0)
    frame = data.frame()
    cluster = np.flatnonzero(frame.outcomes.wrong & (frame.outcomes.got == 1))
    alone, together = rank_mislabels(frame), rank_mislabels(replace(frame, clusters=[cluster]))
    assert (together.log_odds[cluster] > alone.log_odds[cluster]).all()
    assert any(f"cluster of {len(cluster)}" in each for each in explain(together, frame, cluster[0]).sentences)


def test_reasons_give_the_words_and_the_similar_rows():
    data = noisy(200)
    frame = data.frame()
    ranking = rank_mislabels(frame)
    row = ranking.order[0]
    reasons, [true] = explain(ranking, frame, row), data.true[row]
    assert f"The model says “{true}” (90% sure)." in reasons.sentences
    assert reasons.words and set(reasons.words) <= set(data.texts[row].replace(",", "").split()[2:])
    assert [data.true[each["row"]] for each in reasons.similar] == [[true]] * 3


@settings(max_examples=40)
@given(st.data(), st.sampled_from(["single", "any", "multi"]), st.integers(1, 24), st.integers(1, 4))
def test_any_small_file_is_ranked_without_a_fault(drawn, mode, rows, classes):
    labels = list("abcd"[:classes])
    sets = st.none() | st.lists(st.sampled_from(labels), unique=True)
    label_sets = drawn.draw(st.lists(sets, min_size=rows, max_size=rows))
    random = np.random.default_rng(rows)
    texts = [drawn.draw(st.sampled_from(["?", "same", f"{row}", f"text {row}", f"text {row}"])) for row in range(rows)]
    scores = random.dirichlet(np.ones(classes), rows).round(drawn.draw(st.sampled_from([0, 3])))
    embeddings = random.normal(size=(rows, 3)) * drawn.draw(st.sampled_from([0, 1]))
    frame = Frame(texts, scores, compute_outcomes(scores, label_sets, labels, mode), embeddings)
    ranking = rank_mislabels(frame)
    top = ranking.top(rows)
    assert [each["score"] for each in top] == sorted((each["score"] for each in top), reverse=True)
    for each in top:
        assert 0 <= each["score"] <= 1
        assert set(each["suggested"]) != set(label_sets[each["row"]])
        assert explain(ranking, frame, each["row"]).sentences


def test_no_judge_sees_a_rows_own_label():
    data = noisy(60)
    vectors, targets = neighbours.centred(data.embeddings), label_matrix(data.given, data.labels).astype(np.float32)
    flipped = targets.copy()
    flipped[7] = 1 - flipped[7]
    before, after = (judges.meaning_model(vectors, each) + each.mean(axis=0) for each in (targets, flipped))
    assert after[7] == pytest.approx(before[7], abs=0.01)
    assert np.abs(after - before).max() > 0.05
    assert 7 not in neighbours.nearest(vectors).index[7]


def test_the_search_by_cells_finds_most_true_neighbours(monkeypatch):
    random = np.random.default_rng(0)
    vectors = neighbours.centred(random.normal(size=(20, 16))[np.arange(1500) % 20] + random.normal(0, 0.4, (1500, 16)))
    exact = neighbours.nearest(vectors).index[:, :10]
    monkeypatch.setattr(neighbours, "_MOST_COMPARED", 800)
    monkeypatch.setattr(neighbours, "_CELL_SIZE", 50)
    assert (neighbours.nearest(vectors).index[:, :10] == exact).mean() > 0.95


def two_topics(size=300):
    topic = np.arange(size) % 2
    embeddings = np.eye(8)[topic] + np.random.default_rng(0).normal(0, 0.1, (size, 8))
    sets = np.tile([True, False], (size, 1))
    candidates = Candidates(
        log_odds=np.linspace(1, -1, size),
        embeddings=embeddings,
        given=sets,
        suggested=~sets,
        support=np.zeros((size, 1)),
    )
    return candidates, topic == 0


def test_verdicts_teach_which_kind_of_candidate_is_real():
    candidates, wrong = two_topics()
    chances = relearn(candidates, np.arange(20), wrong[:20])
    assert chances[20:][wrong[20:]].min() > chances[20:][~wrong[20:]].max()


def test_stopping_is_advised_only_once_the_errors_have_run_out_and_the_audit_then_comes_first():
    candidates, wrong = two_topics()
    plan_after = partial(plan_review, candidates, ranked=np.ones(300, bool), audit=np.array([299, 298]), wrong=wrong)
    early = np.arange(300) < 20
    assert not plan_after(reviewed=early).worth_stopping
    late = (wrong | (np.arange(300) < 60)) & (np.arange(300) < 298)
    plan = plan_after(reviewed=late)
    assert plan.worth_stopping and plan.errors_left < 10
    assert plan.order[:2].tolist() == [299, 298]


def test_an_audit_row_that_the_ranking_has_reached_stays_reached():
    candidates, wrong = two_topics()
    plan_after = partial(plan_review, candidates, ranked=np.ones(300, bool), audit=np.array([3, 250]), wrong=wrong)
    nobody = np.zeros(300, bool)
    first = plan_after(reviewed=nobody)
    assert first.due.tolist() == [3, 249]
    direct = plan_first_review(log_odds=candidates.log_odds, ranked=np.ones(300, bool), audit=np.array([3, 250]))
    assert (direct.order.tolist(), direct.due.tolist()) == (first.order.tolist(), [3, 249])
    later = plan_after(reviewed=(np.arange(300) < 20) & (np.arange(300) != 3), due=first.due)
    assert (later.due[0], later.order[0]) == (3, 3)
    assert 19 < later.due[1] < 249


@given(st.integers(0, 300), st.integers(0, 40), st.integers(0, 500), st.integers(0, 30))
def test_mixing_in_the_audit_keeps_both_orders(ranked, audit, ranked_done, audit_done):
    order = interleave_audit(np.arange(ranked), -1 - np.arange(audit), ranked_done=ranked_done, audit_done=audit_done)
    assert order[order >= 0].tolist() == list(range(ranked))
    assert order[order < 0].tolist() == list(range(-1, -1 - audit, -1))


def test_the_estimate_is_unbiased_where_the_corrected_score_flatters():
    random = np.random.default_rng(0)
    truly_wrong = random.random(3000) < 0.2
    # Half of the model's errors are shared by the labels, and some of its right answers are marked wrong.
    seems_wrong = np.where(truly_wrong, random.random(3000) < 0.5, random.random(3000) < 0.08)
    suspects, nothing = seems_wrong & (np.arange(3000) < 2000), np.zeros(3000, bool)
    truth, estimates = 1 - truly_wrong.mean(), []
    for seed in range(150):
        drawn = np.isin(np.arange(3000), draw_audit(np.arange(3000), seems_wrong, 100, seed))
        estimates.append(
            estimate_accuracy(
                wrong_before=seems_wrong,
                wrong_after=truly_wrong,
                left_out=nothing,
                reviewed=suspects | drawn,
                sample=drawn & ~suspects,
            )
        )
    assert 1 - np.where(suspects, truly_wrong, seems_wrong).mean() > truth + 0.05
    assert np.mean([each.accuracy for each in estimates]) == pytest.approx(truth, abs=0.007)
    assert np.mean([each.low <= truth <= each.high for each in estimates]) >= 0.9


@pytest.mark.parametrize("broken", [0.01, 0.08])
def test_an_audit_that_was_drawn_for_one_model_is_fair_to_the_next(broken):
    random, rows = np.random.default_rng(0), np.arange(3000)
    mislabelled, first = random.random(3000) < 0.12, random.random(3000) < 0.2
    second = np.where(first, random.random(3000) < 0.5, random.random(3000) < broken)
    strata, truth, estimates = first ^ mislabelled, 1 - second.mean(), []
    suspects = strata & (rows < 600)
    estimate = partial(estimate_accuracy, wrong_before=second ^ mislabelled, wrong_after=second, left_out=rows < 0)
    for seed in range(100):
        drawn = np.isin(rows, draw_audit(rows, strata, 100, seed))
        estimates.append(estimate(reviewed=suspects | drawn, sample=drawn & ~suspects, drawn_by=[strata]))
    assert np.mean([each.accuracy for each in estimates]) == pytest.approx(truth, abs=0.007)
    assert np.mean([each.low <= truth <= each.high for each in estimates]) >= 0.92
    # The audit says nothing of rows that the first model was never asked about.
    asked = np.where(rows < 1500, strata, -1)
    assert estimate(reviewed=drawn, sample=drawn & (rows < 1500), drawn_by=[asked]) is None


def test_there_is_no_estimate_without_an_audit_and_an_exact_one_after_a_full_review():
    wrong, aside = np.array([True, False, False, False, False]), np.array([False, False, False, False, True])
    estimate = partial(
        estimate_accuracy, wrong_before=wrong, wrong_after=wrong, left_out=aside, sample=np.zeros(5, bool)
    )
    assert estimate(reviewed=wrong) is None
    exact = estimate(reviewed=np.ones(5, bool))
    assert (exact.low, exact.accuracy, exact.high) == (0.75, 0.75, 0.75)


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ("Disapproval.", ["disapproval"]),
        ("**Not spam**", ["not spam"]),
        ("card arrival, spam", ["spam", "card_arrival"]),
    ],
)
def test_a_reply_names_whole_labels(reply, named):
    assert labels_named(reply, ["approval", "disapproval", "spam", "not spam", "card_arrival"]) == named
