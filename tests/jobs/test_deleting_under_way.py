"""Deleting something while jobs and people are working on it, from connections of their own."""

import time

import pytest
from django.db import connection, transaction

from analysis.actions import mislabels
from analysis.actions.runs import start_run
from analysis.models.runs import ModelRun
from annotations.actions import answers, statements
from annotations.actions.deletion import delete_queue
from annotations.models.answers import Answer
from seal_platform.corpus.actions import storing
from seal_platform.corpus.actions.datasets import NewRow, append_rows, begin_version
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.actions.imports import Choices, start_import
from seal_platform.corpus.actions.uploads import pasted_file, receive
from seal_platform.corpus.models.items import Item
from seal_platform.jobs.models import Artifact, Job
from seal_platform.projects.actions.projects import delete_project
from seal_platform.projects.models import Project
from tests.support.connections import beside
from tests.support.queues import make_queue
from tests.support.site import api_for, make_version, run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


def just_before(monkeypatch, module, name, work):
    """Do it once, on another connection, when `module.name` is about to be called. Returns a list for its result."""
    original, results = getattr(module, name), []

    def late(*arguments, **options):
        monkeypatch.setattr(module, name, original)
        results.append(beside(work)())
        return original(*arguments, **options)

    monkeypatch.setattr(module, name, late)
    return results


@pytest.mark.parametrize("what", ["projects", "datasets"])
def test_deleting_during_an_import_stops_it_and_leaves_nothing(project, owner, monkeypatch, caplog, what):
    dataset, _ = start_import(owner, receive(owner, project, pasted_file("text\none\ntwo")), Choices())
    route = f"/api/v1/{what}/{(project if what == 'projects' else dataset).pk}/"
    replies = just_before(monkeypatch, storing, "append_rows", lambda: api_for(owner).delete(route).status_code)
    run_jobs()
    assert (replies, Item.objects.count(), Artifact.objects.count(), caplog.text) == ([204], 0, 0, "")
    assert list(Job.objects.values_list("state", flat=True)) == ([] if what == "projects" else ["cancelled"])


def test_deleting_a_run_during_its_analysis_cancels_that(project, owner, monkeypatch, caplog):
    version = make_version(project, [(f"{label} {n}", label) for label in project.label_names() for n in range(10)])
    run = start_run(owner, version, analysis_options={"quick": True})
    replies = just_before(monkeypatch, mislabels, "rank", lambda: api_for(owner).delete(f"/api/v1/runs/{run.pk}/"))
    run_jobs()
    assert (replies[0].status_code, ModelRun.objects.count(), caplog.text) == (204, 0, "")
    assert Job.objects.get(kind="analysis.analyse").state == "cancelled"
    assert list(Artifact.objects.values_list("name", flat=True)) == ["TF-IDF encoder"]


def test_a_project_is_deleted_while_people_label(project, owner, member):
    queue, statuses = make_queue(project, 200), []

    def label(api):
        while (reply := api.post(f"/api/v1/queues/{queue.pk}/next/")).status_code == 200:
            statuses.append(api.post(f"/api/v1/tasks/{reply.json()['task']}/answers/", {"labels": []}).status_code)
        return reply.status_code

    people = [beside(lambda api=api: label(api)) for api in [api_for(member(project)) for _ in range(3)]]
    while len(statuses) < 6:
        time.sleep(0.01)
    assert api_for(owner).delete(f"/api/v1/projects/{project.pk}/").status_code == 204
    assert {result() for result in people} <= {204, 404}
    assert set(statuses) <= {201, 404}
    run_jobs()
    assert not Project.stored.exists()


def test_a_save_that_a_projects_deletion_makes_impossible_says_that_it_is_gone(project, owner, member, monkeypatch):
    queue, api = make_queue(project, answers_per_item=1), api_for(member(project))
    task = api.post(f"/api/v1/queues/{queue.pk}/next/").json()["task"]

    def half_delete():
        monkeypatch.setattr("seal_platform.projects.actions.projects.project_deleted.send", lambda *_: None)
        delete_project(owner, project)
        queue.leases.all().delete()

    just_before(monkeypatch, answers, "_append", half_delete)
    assert api.post(f"/api/v1/tasks/{task}/answers/", {"labels": []}).status_code == 404


def test_a_save_that_was_under_way_is_not_taken_by_a_deleted_queue(project, owner, member, monkeypatch):
    if connection.vendor == "sqlite":
        pytest.skip("A save there holds the whole database.")
    monkeypatch.setattr("annotations.actions.deletion.FEW_ROWS", 0)
    queue, api = make_queue(project), api_for(member(project))
    task = api.post(f"/api/v1/queues/{queue.pk}/next/").json()["task"]
    just_before(monkeypatch, statements, "lock_task", lambda: delete_queue(owner, queue))
    assert api.post(f"/api/v1/tasks/{task}/answers/", {"labels": []}).status_code == 404
    assert not Answer.objects.exists()


def test_texts_that_are_being_imported_again_outlast_their_old_dataset(project, owner):
    old, new = make_version(project, [("same", None), ("other", None)]), begin_version(owner, project, "New")
    with transaction.atomic():
        append_rows(new, 0, [NewRow("same")])
        deleted = beside(lambda: delete_dataset(owner, old.dataset))
        time.sleep(0.3)
    deleted()
    assert new.rows.get().item == Item.objects.get()
