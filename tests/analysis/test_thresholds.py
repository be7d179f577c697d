"""A run's thresholds: the curves to choose them on, and what saving one changes."""

from dataclasses import replace

import numpy as np
import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve

from analysis.actions.runs import start_run
from seal_analysis.answers import read_answers
from seal_analysis.curves import abstention_curve, calibration, threshold_curve
from seal_analysis.outcomes import judge_answers
from seal_analysis.scores import count
from seal_runner.decision import DecisionRule
from suites.actions.curating import start_suite
from suites.actions.versions import freeze
from suites.queries.sources import of_selection
from suites.queries.versions import load_baseline
from tests.analysis.test_runs import finished, with_scores
from tests.support.markup import words_of
from tests.support.site import api_for, client_for
from tests.support.suites import select

LABELS = ["negative", "positive"]


@pytest.fixture
def run(owner, project):
    """Ten positive rows among forty. Six of them, and two negative ones, score 0.35."""
    chances = [0.9] * 4 + [0.35] * 8 + [0.1] * 28
    rows = [(f"review number {row}", LABELS[row < 10]) for row in range(40)]
    version = with_scores(project, LABELS, [[1 - p, p] for p in chances], rows)
    return finished(start_run(owner, version, analysis_options={"quick": True}))


@given(
    seed=st.integers(0, 99),
    mode=st.sampled_from(["single", "any", "multi"]),
    others=st.dictionaries(st.sampled_from("bc"), st.sampled_from([0.2, 0.6])),
    abstain_below=st.sampled_from([None, 0.45]),
)
def test_a_point_of_the_curve_is_what_that_threshold_would_give(seed, mode, others, abstain_below):
    random = np.random.default_rng(seed)
    label_sets = [list(random.choice([*"abc"], 1 if mode == "single" else 2, replace=False)) for _ in range(30)]
    rule = DecisionRule([*"abc"], mode == "multi", others, abstain_below)
    answers = read_answers(random.dirichlet([1, 1, 1], 30).round(1), rule)
    outcomes = judge_answers(answers, label_sets, mode)
    for point in threshold_curve(answers, outcomes, rule, "a")[2::10]:
        changed = replace(rule, thresholds={**others, "a": point.threshold})
        counts = count(judge_answers(answers.under(changed), label_sets, mode))
        assert (point.counts, point.accuracy) == (counts.per_label["a"], counts.right / 30)
    for point in abstention_curve(answers, outcomes, rule)[::20] if mode != "multi" else ():
        right = count(
            judge_answers(answers.under(replace(rule, abstain_below=point.threshold)), label_sets, mode)
        ).right
        assert right == round((point.accuracy or 0) * (30 - point.abstained))


def test_the_calibration_plot_is_scikit_learns():
    random = np.random.default_rng(0)
    chance = random.random(500)
    has = random.random(500) < chance**2
    answers = read_answers(np.column_stack([1 - chance, chance]), DecisionRule(LABELS))
    bins = calibration(answers, judge_answers(answers, [[LABELS[one]] for one in has * 1], "single"), "positive")
    ours = [[each.observed for each in bins], [each.probability for each in bins]]
    np.testing.assert_allclose(ours, calibration_curve(has, chance, n_bins=10), atol=1e-6)


def test_a_threshold_is_saved_changed_and_removed_on_the_page(owner, run, member):
    browser, save = client_for(owner), reverse("analysis:thresholds-save", args=[run.analysis.pk])
    page = words_of(browser.get(reverse("analysis:thresholds", args=[run.analysis.pk])))
    assert 'value="positive" selected' in page and "No threshold is set" in page

    def errors_after(change, value):
        assert browser.post(save, {"label": "positive", "change": change, "value": value}).status_code == 302
        return finished(run).analysis.scores["errors"]

    assert [errors_after("threshold", 0.3), errors_after("threshold", 0.3), errors_after("threshold", 0.95)] == [
        2,
        2,
        10,
    ]
    assert [errors_after("reset", 0.95), errors_after("abstain_below", 0.7)] == [6, 8]
    assert "8 are abstentions" in words_of(browser.get(run.analysis.get_absolute_url()))
    assert errors_after("abstain_below", 0) == 6
    assert run.project.events.filter(verb="run.thresholds").count() == 5
    viewer = client_for(member(run.project, "viewer"))
    assert "Use this threshold" not in viewer.get(reverse("analysis:thresholds", args=[run.analysis.pk])).text


def test_the_api_reads_the_curve_and_keeps_a_threshold_that_the_suite_then_takes(owner, run):
    api, address = api_for(owner), f"/api/v1/runs/{run.pk}/"
    curves = api.get(f"/api/v1/analyses/{run.analysis.pk}/curves/").json()
    point = next(point for point in curves["points"] if point["threshold"] == 0.3)
    assert (curves["label"], point["metrics"]["recall"], point["extra"], point["accuracy"]) == ("positive", 1, 2, 0.95)
    source = of_selection(select(run.version, range(40)))
    suite = start_suite(owner, run.project, "All", [source], run, include=["unreviewed"]).suite
    assert freeze(owner, suite).known_failures == 6

    for bad, message in [({"neutral": 0.3}, "neutral"), ({"positive": 30}, "less than or equal to 1")]:
        assert message in api.patch(address, {"thresholds": bad, "name": "Renamed"}).text
    assert api.patch(address, {"thresholds": {"positive": 0.3}}).json()["thresholds"] == {"positive": 0.3}
    assert finished(run).analysis.accuracy == 0.95 and finished(run).name == run.name
    suite.refresh_from_db()
    assert suite.has_changes
    version = freeze(owner, suite)
    assert (version.number, version.known_failures, load_baseline(version).thresholds) == (2, 2, {"positive": 0.3})
    assert api.patch(address, {"thresholds": {"positive": None}}).json()["thresholds"] == {}


def test_labels_without_probabilities_have_no_curve_and_take_no_threshold(owner, run):
    run.version.arrays.update(labels_only=True)
    assert "nothing to act on" in client_for(owner).get(reverse("analysis:thresholds", args=[run.analysis.pk])).text
    assert "nothing to act on" in api_for(owner).patch(f"/api/v1/runs/{run.pk}/", {"abstain_below": 0.5}).text


def test_two_runs_are_compared_on_every_metric_with_intervals(owner, run):
    later = finished(start_run(owner, run.version, thresholds={"positive": 0.3}))
    compared = api_for(owner).get(f"/api/v1/analyses/{later.analysis.pk}/comparison/?against={run.analysis.pk}").json()
    assert [compared["metrics"][side]["per_label"]["positive"]["recall"] for side in ("before", "after")] == [0.4, 1]
    assert compared["metric_intervals"]["before"]["per_label"]["positive"]["recall"] == pytest.approx(
        [0.168, 0.687], abs=1e-3
    )
    for address in (
        reverse("analysis:compare", args=[later.analysis.pk]),
        reverse("analysis:scoreboard", args=[run.version.dataset_id]),
    ):
        assert "16.8% to 68.7%" in client_for(owner).get(address).text
