"""A suite's pages once it has several versions, builds and models behind it."""

import numpy as np
import pytest

from annotations.actions.queues import create_queue
from seal_overview.queries.report import report_of
from seal_platform.corpus.actions.datasets import NewRow, append_rows, begin_version, finish_version
from seal_platform.corpus.models.selections import Selection
from seal_platform.projects.actions.label_changes import rename_label
from suites.actions.baselines import note_changed_run, set_baseline
from suites.actions.curating import add_random_rows
from suites.actions.versions import freeze
from suites.queries.loop import step
from suites.queries.overview import draft_changes
from tests.support.markup import form_with, words_of
from tests.support.site import client_for, make_version
from tests.support.suites import GOLD, TEXTS, decide, make_data, make_run, make_suite, push, select


@pytest.fixture
def client(owner):
    return client_for(owner)


@pytest.fixture
def suite(project):
    return make_suite(project)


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


def test_a_change_of_thresholds_is_named(client, owner, project, suite):
    freeze(owner, suite)
    first = project.runs.get()
    project.runs.update(thresholds={"positive": 0.3})
    note_changed_run(first)
    suite.refresh_from_db()
    assert draft_changes(suite).settings[-1] == "Thresholds: none → positive from 0.3"
    before = push(owner, suite, thresholds={"positive": 0.3})
    second = make_run(first.version, [[0.4, 0.6]] * 6, "Second model")
    page = client.post(f"/suites/{suite.pk}/baseline/", {"baseline": f"run:{second.pk}"}, follow=True)
    assert "they change too: positive from 0.3 → none" in page.text
    after = push(owner, suite)
    compared = words_of(client.get(f"/suites/{suite.pk}/compare/?before={before.pk}&after={after.pk}"))
    assert "different thresholds" in compared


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
