"""Rows that were labelled because they were chosen never speak for their batch."""

import io

import numpy as np
import pytest
from django.urls import reverse
from rich.console import Console

from analysis.management.report import print_findings, report
from analysis.queries.analyses import analysis_warnings
from analysis.queries.frames import load_outcomes
from seal_analysis.batches import Batch, draw_random_share, mix_in, random_order
from seal_platform.corpus.actions.gold import Ruling, record_decisions
from seal_platform.projects.actions.label_changes import rename_label
from seal_platform.web.tags import percent
from tests.support.batches import Traffic
from tests.support.site import api_for, client_for, run_jobs


def shown_everywhere(analysis, owner):
    """The text of every page and printout that gives a run's accuracy."""
    project, version, client = analysis.project, analysis.version, client_for(owner)
    addresses = [
        *(each.get_absolute_url() for each in (analysis, analysis.run, project)),
        reverse("analysis:runs", args=[project.pk]),
        f"/projects/{project.pk}/report/",
        version.url_of("analysis:pick"),
    ]
    pages = {address: client.get(address) for address in addresses}
    assert {page.status_code for page in pages.values()} == {200}
    print_findings(console := Console(file=io.StringIO()), analysis, report(analysis, 5))
    return {"seal analyze": console.file.getvalue()} | {address: page.text for address, page in pages.items()}


def test_the_least_sure_rows_give_no_accuracy_and_the_rest_stay(project, owner):
    traffic, api = Traffic(project), api_for(owner)
    earlier, analysis = traffic.run("Other", ~traffic.wrong), traffic.run()
    chosen = traffic.least_sure[:31]
    traffic.label(chosen)
    assert api.get(f"/api/v1/analyses/{analysis.pk}/true-score/").json()["overall"]["corrected"] is None
    analysis, errors = traffic.updated(analysis), int(traffic.wrong[chosen].sum())

    figures = api.get(f"/api/v1/analyses/{analysis.pk}/").json()
    assert [figures[key] for key in ("accuracy", "interval", "macro_f1")] == [None, None, None]
    assert (figures["scored"], figures["errors"], figures["batch"]["unlabelled"]) == (31, errors, 169)
    assert report(analysis, 5)["accuracy"] is None
    shown = shown_everywhere(analysis, owner)
    assert [place for place, text in shown.items() if percent(1 - errors / 31) in text] == []
    assert "No fair figure yet" in shown[analysis.get_absolute_url()]

    def listed(show):
        return api.get(f"/api/v1/analyses/{analysis.pk}/examples/", {"show": show}).json()

    assert [each["row"] for each in listed("high")["results"][:5]] == traffic.least_sure[31:36].tolist()
    assert (listed("all")["count"], listed("wrong")["count"]) == (200, errors)
    assert all(each["wrong"] and each["labels"] for each in listed("wrong")["results"])
    assert analysis.clusters.exists() and analysis.slice_search.scored == 169

    compared = api.get(f"/api/v1/analyses/{analysis.pk}/comparison/", {"against": earlier.pk}).json()
    assert (compared["overall"]["accuracy_after"], compared["verdict"]) == (None, "unclear")
    board = f"/api/v1/datasets/{traffic.version.dataset_id}/scoreboard/"
    assert api.get(board).json()["rows"] == 0
    assert [api.get(board, {"rows": "all"}).json()[key] for key in ("rows", "speaks_for")] == [31, "chosen_rows"]
    assert "no fair figure yet" in client_for(owner).get(traffic.version.url_of("analysis:scoreboard")).text


def test_the_random_share_speaks_except_for_a_model_that_learnt_from_it(project, owner):
    traffic, api = Traffic(project), api_for(owner)
    analysis = traffic.run()
    rows = traffic.rows_of(traffic.pick(budget=60, random_share=0.5))
    traffic.label(rows)
    traffic.train_on(rows)
    analysis = traffic.updated(analysis)
    figures = api.get(f"/api/v1/analyses/{analysis.pk}/").json()
    (low, high), batch = figures["interval"], figures["batch"]
    assert low <= figures["accuracy"] <= high and batch["sampled"] >= 30 and batch["trained_on"] == 0
    assert report(analysis, 5)["accuracy_interval"] == (low, high)
    shown = shown_everywhere(analysis, owner)
    assert [place for place, text in shown.items() if percent(low, 0) not in text] == []

    retrained = traffic.run("Retrained", traffic.wrong & ~np.isin(np.arange(200), rows))
    assert (retrained.batch.interval, retrained.batch.trained_on) == (None, 60)
    fresh = traffic.rows_of(traffic.pick(budget=20, random_share=1))
    traffic.label(fresh)
    analysis, retrained = traffic.updated(analysis), traffic.updated(retrained)
    assert retrained.batch.sampled == 20 and analysis.batch.sampled >= 50
    for later, earlier in ((retrained, analysis), (analysis, retrained)):
        compared = api.get(f"/api/v1/analyses/{later.pk}/comparison/", {"against": earlier.pk}).json()
        assert (compared["overall"]["fixed"], compared["overall"]["broken"], compared["random_rows"]) == (0, 0, 20)
        assert compared["overall"]["accuracy_after"] == pytest.approx(1 - traffic.wrong[fresh].mean())
    board = api.get(f"/api/v1/datasets/{traffic.version.dataset_id}/scoreboard/").json()
    assert (board["rows"], board["speaks_for"]) == (20, "batch")


def test_a_files_own_labels_keep_their_figures(project):
    traffic = Traffic(project, 60, in_file=30)
    analysis = traffic.run()
    assert (analysis.accuracy, analysis.batch) == (pytest.approx(1 - traffic.wrong[:30].mean()), None)
    traffic.label([row for row in traffic.least_sure if row >= 30][:8])
    later = traffic.updated(analysis)
    assert (later.accuracy, later.scores["interval"], later.batch) == (
        analysis.accuracy,
        analysis.scores["interval"],
        None,
    )
    traffic.label(range(30, 60))
    assert traffic.updated(analysis).accuracy == pytest.approx(1 - traffic.wrong.mean())


def test_a_nearly_labelled_batch_shows_its_errors_and_allows_for_the_rest(project):
    traffic = Traffic(project, 60)
    traffic.label(traffic.least_sure[4:])
    analysis = traffic.run()
    assert analysis.labelled and load_outcomes(analysis).errors == traffic.wrong[traffic.least_sure[4:]].sum()
    low, high = analysis.scores["interval"]
    right = 56 - analysis.scores["errors"]
    assert low < right / 60 < (right + 4) / 60 < high and (low, high) == analysis.batch.interval


def test_none_of_these_is_a_label_where_a_row_takes_several_and_labels_may_be_renamed(project, owner):
    project.mode = "multi"
    project.save()
    traffic = Traffic(project, 60)
    analysis, picked = traffic.run(), traffic.pick(budget=20, random_share=1)
    record_decisions(owner, project, [Ruling(traffic.items[row], labels=[]) for row in traffic.rows_of(picked)])
    rename_label(owner, project.labels.get(name="positive"), "good")
    run_jobs()
    batch = traffic.updated(analysis).batch
    assert (batch.sampled, batch.errors, batch.unlabelled, batch.accuracy) == (20, 20, 40, 0)
    suggested = traffic.pick(budget=40).selection.entries.values_list("suggested", flat=True)
    assert {label for labels in suggested for label in labels} == {"negative", "good"}


def test_results_that_were_stored_with_chosen_rows_say_so(project):
    traffic = Traffic(project, 60)
    analysis = traffic.run()
    traffic.label(range(20))
    analysis.scores |= {"scored": 20, "accuracy": 0.45}
    assert "may mislead" in analysis_warnings(analysis)[-1]
    assert not analysis_warnings(traffic.updated(analysis))


def labelled_batch(order, labelled):
    nothing = np.zeros(len(order), dtype=bool)
    return Batch(order=order, from_file=nothing, chosen=labelled, unlabelled=~labelled, trained_on=nothing)


@pytest.mark.parametrize("error_rate", [0.01, 0.2])
@pytest.mark.parametrize("habit", ["finishes", "stops halfway", "skips hard rows"])
def test_the_interval_covers_the_truth_over_rounds(error_rate, habit):
    random, rows = np.random.default_rng(0), np.arange(600)
    # The first rows are the hardest, and every round picks them.
    wrong = random.random(600) < error_rate * np.where(rows < 150, 3, 1 / 3)
    covered = []
    for _ in range(100):
        order, labelled = random.permutation(600), np.zeros(600, dtype=bool)
        for _ in range(3):
            drawn = draw_random_share(order, ~labelled, rows, 15)
            asked = mix_in(np.setdiff1d(rows[~labelled], drawn)[:45], drawn, random)
            skipped = wrong[asked] & (random.random(60) < 0.7) & (habit == "skips hard rows")
            labelled[asked[~skipped][: 30 if habit == "stops halfway" else 60]] = True
        low, high = labelled_batch(order, labelled).accuracy(wrong).interval
        assert high - low < 0.65
        covered.append(low <= 1 - wrong.mean() <= high)
    assert np.mean(covered) >= 0.9


def test_rows_keep_their_random_order_when_others_are_appended():
    keys = [f"text {row % 40}" for row in range(100)]
    longer = random_order(keys, 1)
    assert longer[longer < 60].tolist() == random_order(keys[:60], 1).tolist() != random_order(keys[:60], 2).tolist()
    # The first version's sample cannot speak for rows that came later.
    sampled = np.isin(np.arange(400), np.arange(0, 100, 2))
    assert labelled_batch(np.arange(400), sampled).accuracy(np.zeros(400, dtype=bool)).interval is None
