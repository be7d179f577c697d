"""A suite's pages once it has several versions, builds and models behind it."""

import numpy as np
import pytest

from analysis.models.analyses import Analysis
from annotations.actions.queues import create_queue
from seal_overview.queries.report import report_of
from seal_platform.corpus.actions.datasets import NewRow, append_rows, begin_version, finish_version
from seal_platform.corpus.models.selections import Selection
from seal_platform.jobs.models import Lane
from seal_platform.projects.actions.label_changes import rename_label, split_label
from suites.actions.baselines import note_changed_run, set_baseline
from suites.actions.curating import add_random_rows, start_suite
from suites.actions.runs import start_run
from suites.actions.versions import freeze
from suites.queries.loop import step
from suites.queries.overview import draft_changes
from suites.queries.sources import of_selection
from tests.support.markup import Tab, form_with, words_of
from tests.support.site import make_version, run_jobs
from tests.support.suites import GOLD, TEXTS, decide, make_data, make_run, push, select


def rename(owner, project):
    rename_label(owner, project.labels.get(name="positive"), "praise")


def review_queue(client, owner, build):
    client.post(f"{build.get_absolute_url()}review/")
    selection = Selection.objects.first()
    return create_queue(owner, build.project, selection.name, selection=selection)


def test_builds_of_one_name_and_commit_can_be_told_apart(client, owner, suite):
    builds = [push(owner, suite, TEXTS[:1], commit="abcdef123") for _ in range(2)]
    for page in ("history", "compare", "settings"):
        words = words_of(client.get(f"/suites/{suite.pk}/{page}/")).lower()
        assert all(f"build {build.pk}" in words for build in builds), page
    assert len({review_queue(client, owner, build).name for build in builds}) == 2


def test_a_build_of_an_earlier_version_says_so_wherever_it_stands_for_the_suite(client, owner, project, suite):
    build = push(owner, suite, TEXTS[:3])
    pages = [suite.get_absolute_url(), build.get_absolute_url(), f"/projects/{project.pk}/suites/"]
    pages.append(f"/projects/{project.pk}/report/")
    assert not any("earlier version" in words_of(client.get(page)) for page in pages)
    add_random_rows(owner, suite)
    freeze(owner, suite)
    assert [page for page in pages if "earlier version" not in words_of(client.get(page))] == []
    assert step(project).caption == "cases, last build failed on an earlier version"
    push(owner, suite)
    assert not report_of(project).suites[0].on_earlier_version
    trend = client.get(f"/suites/{suite.pk}/history/").context["trends"][0]
    assert trend.new_versions == [("50.00%", 2)]


def test_a_build_leads_to_the_review_that_it_already_has(client, owner, suite):
    build, other = push(owner, suite, TEXTS[:1]), push(owner, suite, TEXTS[:1])
    queue = review_queue(client, owner, build)
    assert f'href="{queue.get_absolute_url()}"' in client.get(build.get_absolute_url()).text
    assert f'href="{queue.get_absolute_url()}"' not in client.get(other.get_absolute_url()).text
    decide(suite.project, {TEXTS[0]: "positive"})
    url = f"/projects/{suite.project_id}/suites/add/?queue={queue.pk}"
    page = client.post(url, {**form_with(client.get(url), "Add and freeze").values, "freeze": ""}, follow=True)
    assert [str(message) for message in page.context["messages"]] == ["Updated 1 case and removed 0. Froze version 2."]


def test_the_baselines_failures_add_up_while_the_draft_has_other_labels(client, owner, project, suite):
    freeze(owner, suite)
    rename(owner, project)
    page = client.get(suite.get_absolute_url())
    assert [(tally.failures, tally.seen) for _, tally, _ in page.context["rows"]] == [(1, 3), (1, 3)]
    assert "in version 1" in words_of(page)


def test_a_rename_neither_adds_cases_nor_hides_a_correction(client, owner, project, suite):
    add_random_rows(owner, suite)
    freeze(owner, suite)
    decide(project, {TEXTS[5]: "positive"})
    client.post(f"/suites/{suite.pk}/cases/change/", {"action": "update"})
    rename(owner, project)
    suite.refresh_from_db()
    changes = draft_changes(suite)
    assert (changes.added, changes.removed, len(changes.changed)) == ([], [], 8)
    assert [case.inputs[0] for _, case in changes.changed[:2]] == [TEXTS[5]] * 2


@pytest.mark.parametrize("frozen_by_a_job", [False, True])
def test_a_change_of_thresholds_is_named(client, owner, project, suite, monkeypatch, frozen_by_a_job):
    if frozen_by_a_job:
        monkeypatch.setattr("suites.actions.versions.LARGE", 1)
    freeze(owner, suite)
    first = project.runs.get()
    project.runs.update(thresholds={"positive": 0.3})
    note_changed_run(first)
    suite.refresh_from_db()
    assert draft_changes(suite).settings[-1] == "Thresholds: none → positive from 0.3"
    before = push(owner, suite, thresholds={"positive": 0.3})
    second = make_run(first.version, [[0.4, 0.6]] * 6, "Second model")
    moved = client.post(f"/suites/{suite.pk}/baseline/", {"baseline": f"run:{second.pk}"})
    run_jobs(lanes=[Lane.FILES])
    page = client.get(moved.url, follow=True)
    assert "they change too: positive from 0.3 → none" in page.text
    after = push(owner, suite)
    compared = words_of(client.get(f"/suites/{suite.pk}/compare/?before={before.pk}&after={after.pk}"))
    assert "different thresholds" in compared


def test_a_run_that_becomes_the_baseline_names_its_change_of_thresholds(client, owner, project, suite):
    first = project.runs.get()
    project.runs.update(thresholds={"positive": 0.3})
    freeze(owner, suite)
    second = make_run(first.version, [[0.4, 0.6]] * 6, "Second model")

    def page_after_run():
        job = start_run(owner, suite, run=second, as_baseline=True)
        run_jobs()
        return client.get(job.get_absolute_url(), follow=True).text

    assert "they change too: positive from 0.3 → none" in page_after_run()
    assert "they change too" not in page_after_run()


def test_only_runs_that_hold_the_cases_are_offered_and_whole_ones_first(client, owner, project, suite):
    first = project.runs.get()
    second = make_run(first.version, [[0.4, 0.6]] * 6, "Second model")
    sample = make_run(first.version, [[0.4, 0.6], *[[np.nan] * 2] * 5], "A prompt", unpredicted=5)
    make_run(make_version(project, [("Elsewhere.", "positive")], name="Traffic"), [[0.4, 0.6]], "On traffic")
    offered = client.get(f"/suites/{suite.pk}/settings/").context["baselines"]
    assert [value for value, _ in offered] == [f"run:{second.pk}", f"run:{sample.pk}"]
    assert "sample of 1 of 6 rows" in offered[1][1]
    wanted = [second.pk, first.pk, sample.pk]
    for url in (f"/suites/{suite.pk}/run/", f"/projects/{project.pk}/suites/add/"):
        form = client.get(url).context["form"]
        assert [pk for pk, _ in form.fields["run"].choices] == wanted
    assert form["run"].value() == second.pk


def test_a_sample_comes_from_the_suites_own_data_once_the_baseline_is_a_pushed_build(owner, project, suite):
    set_baseline(owner, suite, result=push(owner, suite))
    make_run(make_version(project, [("Elsewhere.", "positive")], name="Traffic"), [[0.4, 0.6]], "On traffic")
    assert [case.inputs[0] for case in add_random_rows(owner, suite).tests[0].cases.all()] == TEXTS


def test_a_sample_goes_on_with_the_rows_that_the_dataset_has_gained(owner, project, suite):
    add_random_rows(owner, suite)
    version = begin_version(owner, project, "", project.datasets.get())
    append_rows(version, 0, [NewRow(text, [label]) for text, label in {**GOLD, "Since then.": "positive"}.items()])
    finish_version(version)
    assert add_random_rows(owner, suite).cases == 1


def test_reviewed_training_rows_are_not_promised_to_a_suite(client, owner, project):
    training = make_version(project, [("Learnt.", "positive")], "Train")
    project.datasets.update(role="training")
    create_queue(owner, project, "Training labels", selection=select(training, [0]))
    decide(project, {"Learnt.": "positive"})
    assert step(project).action == ""
    make_data(project)
    decide(project, GOLD)
    assert step(project).action == "Freeze 6 reviewed items"
    assert "6 reviewed items can guard" in client.get(f"/projects/{project.pk}/suites/").text
    page = client.get(f"/projects/{project.pk}/suites/add/")
    assert (page.context["form"]["sources"].value(), "1 in a training set" in words_of(page)) == (["rest"], True)


def test_after_a_split_the_page_names_the_baseline_and_the_limits_that_no_longer_guard(client, owner, project):
    labels = {f"Row {row}": "positive" if row < 60 else "negative" for row in range(200)}
    version = make_version(project, labels.items())
    make_run(version, [[0.1, 0.9]] * 60 + [[0.9, 0.1]] * 140)
    suite = start_suite(
        owner, project, "All", [of_selection(select(version, range(200)))], include=["unreviewed"]
    ).suite
    client.post(f"/suites/{suite.pk}/limits/", {"proposal": ""})
    freeze(owner, suite)
    warnings = ("older than the labels", "No case has this label", "Add these limits")

    def shown():
        return [warning in words_of(client.get(suite.get_absolute_url())) for warning in warnings]

    assert shown() == [False, False, False]
    split_label(owner, project.labels.get(name="positive"), ["glad", "proud"])
    decide(project, {f"Row {row}": "glad" if row < 30 else "proud" for row in range(60)})
    client.post(f"/suites/{suite.pk}/cases/change/", {"action": "update"})
    freeze(owner, suite)
    assert shown() == [True, True, True]
    client.post(f"/suites/{suite.pk}/limits/", {"proposal": ""})
    assert set(suite.limits.values_list("label", flat=True)) == {"", "positive", "glad", "proud"}
    answers = ["glad"] * 30 + ["proud"] * 30 + ["negative"] * 140
    retrained = make_run(version, [[answer == label for label in project.label_names()] for answer in answers], "New")
    client.post(f"/suites/{suite.pk}/baseline/", {"baseline": f"run:{retrained.pk}"})
    assert shown() == [False, True, False]


def test_a_clearly_better_build_is_offered_as_the_whole_baseline(client, owner, project):
    version = make_version(project, [(f"Row {row}", "positive") for row in range(60)])
    run = make_run(version, [[0.9, 0.1]] * 30 + [[0.1, 0.9]] * 30)
    sources = [of_selection(select(version, range(60)))]
    suite = start_suite(owner, project, "All", sources, run, rule="noise", include=["unreviewed"]).suite
    alike, better = push(owner, suite, [f"Row {row}" for row in range(29)]), push(owner, suite)
    assert "clearly better" not in client.get(alike.get_absolute_url()).text
    assert "clearly better" in client.get(better.get_absolute_url()).text
    Tab(owner, better.get_absolute_url(), "Use as the baseline").send(baseline=f"result:{better.pk}")
    assert suite.versions.first().known_failures == 0


def test_all_reviewed_items_go_to_the_main_suite_or_start_from_the_newest_model(client, owner, project, suite):
    first = project.runs.get()
    start_suite(owner, project, "A few", [of_selection(select(first.version, [0]))])
    errors = select(first.version, [1])
    errors.details = {"analysis": Analysis.objects.create(project=project, run=first).pk}
    errors.save()
    create_queue(owner, project, "Its errors", selection=errors)
    newest = make_run(first.version, [[0.4, 0.6]] * 6, "Second model")
    form = client.get(f"/projects/{project.pk}/suites/add/").context["form"]
    assert (form["suite"].value(), form["run"].value()) == (suite.pk, newest.pk)
