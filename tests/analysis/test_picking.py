from dataclasses import replace

import numpy as np
import pytest

from seal_analysis.picking import TrainingRows, helper, pick_rows, pool, spread
from seal_analysis.picking.from_texts import pick_from_texts
from seal_analysis.picking.worth import worth_of
from tests.support.picking import LABELS, rows_about, world


def picks(arguments, budget, **changes):
    return [each.row for each in pick_rows(**arguments | changes, budget=budget)]


@pytest.mark.parametrize("form", ["probabilities", "labels only", "multi-label"])
def test_confident_mistakes_are_picked_and_every_such_topic_gets_a_row(form):
    arguments, topics = world(wrong_on=[1, 5, 6])
    if form == "labels only":
        arguments["probabilities"] = arguments["probabilities"].round()
    arguments["multi_label"] = form == "multi-label"
    picked = pick_rows(**arguments, budget=3)
    assert sorted(topics[[each.row for each in picked]]) == [1, 5, 6]
    assert all("Stands for 29 similar rows." in each.reason for each in picked)
    if form != "multi-label":
        about_bridges = next(each.reason for each in picked if topics[each.row] == 1)
        assert about_bridges.startswith("The model says “blue”, but it looks more like “green”.")


def test_a_topic_that_was_taken_already_waits_for_the_others():
    arguments, topics = world(wrong_on=[1, 5])
    for done, waiting in [(1, 5), (5, 1)]:
        taken = np.isin(np.arange(len(topics)), np.flatnonzero(topics == done)[:2])
        assert topics[picks(arguments, 1, taken=taken, available=~taken)] == [waiting]


def test_with_no_training_rows_an_answer_unlike_its_neighbours_is_picked():
    arguments, _ = world()
    arguments["probabilities"][[4, 100]] = np.roll(arguments["probabilities"][[4, 100]], 1, axis=1)
    assert sorted(picks(arguments, 2, training=None)) == [4, 100]


def test_rows_with_no_prediction_can_be_picked_but_are_not_taken_for_mistakes():
    arguments, topics = world(wrong_on=[2])
    arguments["probabilities"][topics == 7] = np.nan
    picked = pick_rows(**arguments, budget=len(topics))
    assert topics[picked[0].row] == 2
    assert [topics[each.row] for each in picked if "no prediction" in each.reason] == [7] * 30


def test_copies_and_unavailable_rows_are_never_picked():
    arguments, topics = world(rows_each=2)
    texts = arguments["inputs"]
    texts[1], texts[2], texts[3] = texts[0].upper(), arguments["training"].inputs[0] + "!", texts[4]
    taken, available = np.arange(len(topics)) == 4, np.arange(len(topics)) != 5
    assert sorted(picks(arguments, 100, taken=taken, available=available)) == [0, *range(6, 18)]


def test_leaning_spends_half_of_the_budget_on_the_slices_and_only_leaning_all_that_it_can():
    arguments, topics = world(wrong_on=[1, 2, 4])
    lean = {"Apples": rows_about([0] * 6, 3)[1], "Drums": rows_about([3], 4)[1], "Absent": np.eye(32)[[20, 20]]}
    assert not {0, 3} & set(topics[picks(arguments, 4)])
    picked = pick_rows(**arguments, budget=8, lean=lean)
    assert sorted(topics[each.row] for each in picked if "weak slice" in each.reason) == [0, 0, 3, 3]
    assert all(("“Apples”" in each.reason) == (topics[each.row] == 0) for each in picked[:4])
    assert sorted(topics[picks(arguments, 100, lean=lean, only_leaning=True)]) == [0] * 30 + [3] * 30
    assert picks(arguments, 5, lean={"Absent": lean["Absent"]}, only_leaning=True) == []


def test_a_rare_label_counts_for_more_but_mere_imbalance_hardly_does():
    belief, given = np.array([[0.9, 0.1], [0.1, 0.9]]), np.array([[False, True], [True, False]])
    rare, common = worth_of(belief, given, np.array([4, 60]), multi_label=False)
    assert rare > 2 * common
    smaller, larger = worth_of(belief, given, np.array([1000, 9000]), multi_label=False)
    assert smaller == pytest.approx(larger, rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_lazy_facility_location_chooses_as_the_plain_greedy_method_does(seed):
    rng = np.random.default_rng(seed)
    similarity, weights, covered = rng.random((40, 40)) ** 8, rng.random(40), rng.random(40) ** 8
    for row in spread.facility_location(similarity, weights, covered, 8):
        assert row == ((similarity - covered).clip(0) @ weights).argmax()
        covered = np.maximum(covered, similarity[row])


def test_leave_one_out_residuals_equal_those_of_fitting_again():
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(12, 4)), rng.normal(size=(12, 2))
    gram = features @ features.T + np.eye(12)
    without_first = gram[0, 1:] @ np.linalg.solve(gram[1:, 1:], targets[1:])
    assert helper.solve(gram, targets)[1][0] == pytest.approx(targets[0] - without_first, abs=1e-4)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("labels", [LABELS[:1], LABELS])
@pytest.mark.parametrize("trained_on", [0, 1, 3])
@pytest.mark.parametrize("answer", [np.nan, 0.0, 1.0])
def test_tiny_wordless_data_still_gives_every_row(multi_label, labels, trained_on, answer):
    truth = np.eye(3, dtype=bool)[:trained_on, : len(labels)]
    picked = pick_rows(
        inputs=[("?", "!"), ("…", "")],
        probabilities=np.full((2, len(labels)), answer),
        labels=labels,
        multi_label=multi_label,
        embeddings=np.zeros((2, 1)),
        budget=5,
        available=np.ones(2, bool),
        training=TrainingRows(list("abc")[:trained_on], truth, np.zeros((trained_on, 1))),
        lean={"Empty": np.zeros((0, 1))},
    )
    assert sorted(each.row for each in picked) == [0, 1]


def test_the_limits_for_large_data_keep_the_picks_distinct_and_good(monkeypatch):
    for module, name, value in [
        (pool, "MOST_ROWS", 80),
        (helper, "MOST_EXAMPLES", 40),
        (spread, "MOST_PICKS_AT_ONCE", 7),
    ]:
        monkeypatch.setattr(module, name, value)
    arguments, topics = world(wrong_on=[1, 5])
    picked = picks(arguments, 60)
    assert len(set(picked)) == 60
    assert sorted(topics[picked[:2]]) == [1, 5]
    assert picked == picks(arguments, 60) != picks(arguments, 60, seed=1)


def test_a_reason_gives_a_rare_labels_count_in_the_whole_training_set():
    arguments, _ = world(wrong_on=[1])
    training = replace(arguments["training"], all_label_counts=np.array([500, 3, 400]))
    assert "“green” has only 3 training rows." in pick_rows(**arguments | {"training": training}, budget=1)[0].reason


def test_the_random_share_does_not_favour_the_rows_that_the_model_gets_wrong():
    arguments, topics = world(wrong_on=[0, 1, 2], rows_each=10)
    drawn = []
    for seed in range(30):
        picked = pick_from_texts(
            **{name: arguments[name] for name in ("inputs", "probabilities", "labels", "multi_label")},
            training_inputs=arguments["training"].inputs,
            truth=arguments["training"].truth,
            embed=lambda texts: np.ones((len(texts), 1)),
            budget=20,
            random_share=0.5,
            seed=seed,
        )
        assert (len({each.row for each in picked.rows}), len(picked.at_random)) == (20, 10)
        drawn += picked.at_random
    assert (topics[drawn] < 3).mean() == pytest.approx(1 / 3, abs=0.07)
