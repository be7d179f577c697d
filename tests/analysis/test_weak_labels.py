"""Weak labels are tested among themselves, and slices against what their rows' labels predict."""

from dataclasses import replace
from io import StringIO
from itertools import combinations, product

import numpy as np
import pytest
from rich.console import Console

from analysis.actions.slices import from_rule, merge_slices, update_slice
from analysis.management.report import print_findings, report
from analysis.queries.slices import slices_of, weaknesses
from seal_analysis.frame import Frame
from seal_analysis.outcomes import compute_outcomes
from seal_analysis.slices import handmade, rules, sampling
from seal_analysis.slices.discovery import build_candidates, discover
from seal_analysis.slices.findings import tested_rows as rows_to_test
from seal_analysis.slices.scan import Scan, log_likelihood_ratio, null_max_scores
from seal_analysis.slices.strata import Strata, label_strata
from seal_analysis.slices.weak_labels import find_weak_labels
from tests.support.markup import words_of
from tests.support.site import api_for, client_for
from tests.support.slices import World, f1, world_analysis


def confirmed(frame, pool=None):
    return [finding for finding in discover(frame, pool).findings if finding.confirmed]


def labels_follow_topics(rows=600):
    """Nine in ten rows about dentists and pizza have label 0, and few others do."""
    world = World(rows=rows)
    world.truth = ((world.topic > 1) ^ (world.random.random(rows) < 0.1)).astype(int)
    return world


def weak_sets(frame):
    return [each.rule.labels for each in find_weak_labels(frame, rows_to_test(frame)) if each.confirmed]


def test_topics_and_words_that_restate_a_weak_label_are_seldom_confirmed():
    world = labels_follow_topics(400)
    frames = [world.frame(world.wrong(world.truth == 0, inside=0.4, outside=0.1)) for _ in range(12)]
    pool = build_candidates(frames[0])
    names = [[finding.name for finding in confirmed(frame, pool)] for frame in frames]
    assert names.count(["Labelled class 0"]) >= 11


def test_a_topic_is_found_whole_when_error_rates_differ_fourfold_between_labels():
    world = World(rows=1200)
    wrong = world.wrong(world.topic == 2, inside=0.45, outside=np.where(world.truth, 0.05, 0.2))
    topic, label = confirmed(world.frame(wrong))
    assert f1(topic.rows, world.topic == 2) > 0.9
    assert topic.predicted_errors == pytest.approx(0.125 * len(topic.rows), rel=0.25)
    assert (label.name, label.weak_label, topic.weak_label) == ("Labelled class 0", True, False)


@pytest.mark.parametrize("most_rows", [30_000, 1200])
def test_a_small_weak_label_is_searched_inside(most_rows, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ROWS", most_rows)
    world = World(rows=2000, labels=10)
    group = (world.truth == 3) & (world.topic == 2)
    wrong = world.wrong(group, inside=0.95, outside=np.where(world.truth == 3, 0.2, 0.05))
    inside, label = confirmed(world.frame(wrong))[:2]
    assert (inside.rule.label, label.name) == ("class 3", "Labelled class 3")
    assert f1(inside.rows, group) > 0.85


def test_every_weak_label_of_many_is_listed_and_leaves_room_for_a_slice():
    world = World(rows=2400, labels=60)
    world.labels = [f"{number}" for number in range(60)]
    weak = world.truth % 3 == 0
    found = confirmed(world.frame(world.wrong(weak | world.never, inside=0.8)))
    assert f1(found[0].rows, world.never) == 1
    assert {each.name for each in found} >= {f"Labelled {number}" for number in range(0, 60, 3)}


def test_a_family_of_labels_is_one_finding_even_if_none_is_weak_alone():
    world = World(rows=1600, labels=40)
    world.labels = [f"refund {number}" if number < 6 else f"{number}" for number in range(40)]
    assert weak_sets(world.frame(world.wrong(world.truth < 6, inside=0.2)))[0] == tuple(world.labels[:6])


def test_errors_at_random_seldom_make_a_label_weak():
    world = World(rows=400, labels=12)
    assert sum(bool(weak_sets(world.frame(world.wrong(False, outside=0.2)))) for _ in range(100)) <= 2


def test_no_finding_holds_nearly_every_row_or_nearly_all_of_its_label():
    world = World()
    world.truth = (world.random.random(600) < 0.12).astype(int)
    usual = world.random.random(600) < 0.88
    frame = world.frame(world.wrong(usual & (world.truth == 0) & (world.length > 5), outside=0.02), usual=usual)
    findings = discover(frame).findings
    assert findings
    for finding in findings:
        among = world.truth == world.labels.index(finding.rule.label) if finding.rule.kind == "within" else usual | True
        assert len(finding.rows) <= 0.75 * among.sum(), finding.name
    asked = handmade.evaluate(frame, rules.Metadata("usual", ("True",)), "rule")
    assert asked.p_value < 0.001 and not asked.confirmed


def test_copies_cannot_make_a_rule_that_holds_nearly_every_row():
    world = World(rows=1200)
    copied = np.arange(1200) >= 250
    world.never[copied], world.truth[copied] = True, 0
    wrong = world.wrong(world.never, inside=1)
    frame = world.frame(wrong, inputs=world.texts[:250] + ["never again"] * 950)
    assert all(len(finding.rows) <= 900 for finding in discover(frame).findings)


def test_a_hand_made_slice_that_restates_a_weak_label_is_not_confirmed():
    world = labels_follow_topics()
    frame = world.frame(world.wrong(world.truth == 0))
    word = handmade.evaluate(frame, rules.Phrase(("dentist",)), "rule")
    assert word.tally.errors > 2 * frame.outcomes.wrong.mean() * word.tally.rows
    assert not word.confirmed and word.predicted_errors == pytest.approx(word.tally.errors, rel=0.25)
    assert handmade.evaluate(frame, rules.Labelled(("class 0",)), "rule").confirmed


def test_the_stratified_test_is_exact():
    index, mask = np.repeat([0, 1], [6, 5]), np.isin(np.arange(11), [0, 1, 2, 6, 7])
    wrong = np.isin(np.arange(11), [0, 1, 6, 7, 9])
    deals = product(combinations(range(6), 2), combinations(range(6, 11), 3))
    share = np.mean([mask[[*first, *second]].sum() >= 4 for first, second in deals])
    assert Strata(index=index, tested=np.ones(11, bool), wrong=wrong).p_value(mask) == pytest.approx(share)


def test_the_shuffles_keep_each_labels_errors_and_skip_no_winning_candidate():
    world = labels_follow_topics(200)
    frame = world.frame(world.wrong(world.truth == 0))
    strata = label_strata(frame.outcomes, np.arange(200) >= 10)
    scans = [Scan.of(family, strata) for family in build_candidates(frame).families]
    shuffles = strata.shuffled(80, np.random.default_rng(0)).T
    assert not shuffles[:, :10].any()
    assert all(np.array_equal(strata.totals(wrong), strata.errors) for wrong in shuffles)
    best = [
        max(
            (log_likelihood_ratio(scan.family.sums(wrong), scan.margins) * scan.eligible).max() - scan.family.penalty
            for scan in scans
        )
        for wrong in shuffles
    ]
    assert null_max_scores(scans, strata, np.random.default_rng(0))[:80] == pytest.approx(np.maximum(best, -4))


def test_rare_sets_of_labels_are_pooled_by_their_weakest_label():
    world = World(rows=900, labels=30)
    truth = np.eye(30, dtype=bool)[world.truth] | (world.random.random((900, 30)) < 0.06)
    truth[:, 0] = world.never | (world.random.random(900) < 0.1)
    predicted = truth.copy()
    predicted[:, 0] ^= world.wrong(truth[:, 0], inside=0.8)
    sets = [[world.labels[label] for label in np.flatnonzero(row)] for row in truth]
    outcomes = compute_outcomes(predicted * 0.9, sets, world.labels, "multi")
    frame = Frame(world.texts, predicted * 0.9, outcomes, world.embeddings)
    assert [finding.name for finding in confirmed(frame)] == ["Labelled class 0"]


def test_a_topic_of_the_models_own_layer_is_not_weak_merely_for_its_prediction():
    world = World(rows=900)
    wrong = world.wrong(world.truth == 0, inside=0.5, outside=0.02)
    sides = np.eye(16, dtype=np.float32)[8 + (world.truth + wrong) % 2]
    frame = replace(world.frame(wrong), embeddings=(world.embeddings + 2 * sides) / 5**0.5)
    for finding in discover(frame, embeddings_see_predictions=True).findings:
        if rules.uses(finding.rule, rules.Topic):
            assert finding.rule.kind == "topic" and wrong[finding.rows].mean() > wrong.mean()


def test_pages_the_api_and_the_terminal_show_weak_labels_apart(owner, project):
    world = labels_follow_topics()
    wrong = world.wrong((world.truth == 0) & world.never, inside=1, outside=np.where(world.truth, 0.03, 0.3))
    analysis, client = world_analysis(project, world, wrong), client_for(owner)
    weak = weaknesses(analysis)
    [inside], [label] = weak.slices, weak.labels
    assert str(weak) == "1 weak slice and 1 weak label"

    listed = words_of(client.get(f"/analyses/{analysis.pk}/slices/"))
    assert listed.index(inside.name) < listed.index("1 weak label") < listed.index(label.name)
    assert f"Wrong {inside.errors / inside.predicted_errors:.1f}× as often as its labels predict" in listed
    assert "and 1 weak label" in words_of(client.get(analysis.get_absolute_url()))
    printed = words_of(client.get(f"/projects/{project.pk}/report/"))
    assert printed.index(inside.name) < printed.index("Weak labels") < printed.rindex(label.name)
    first, second = api_for(owner).get(f"/api/v1/analyses/{analysis.pk}/slices/").json()["results"][:2]
    assert (first["weak_label"], second["weak_label"], second["predicted_errors"]) == (False, True, None)
    console, result = Console(file=StringIO(), width=140), report(analysis, 0)
    print_findings(console, analysis, result)
    before, after = console.file.getvalue().split("1 weak label")
    assert "1 weak slice confirmed" in before and label.name not in before and label.name in after
    assert [each["weak_label"] for each in result["slices"][:2]] == [False, True]

    word = from_rule(owner, analysis, {"kind": "phrase", "phrases": ["dentist"]})
    assert not word.confirmed and "Its labels predict about" in words_of(client.get(word.get_absolute_url()))
    merged = merge_slices(owner, analysis, [word.pk, inside.pk])
    assert not merged.weak_label and word.predicted_errors < merged.predicted_errors < merged.errors
    update_slice(owner, merged, dismissed=True)
    assert "No slice is weaker than its labels predict" in words_of(client.get(f"/analyses/{analysis.pk}/slices/"))
    assert slices_of(analysis)[0] == label
