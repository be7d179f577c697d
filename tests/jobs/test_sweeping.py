"""What is deleted is gone at once and removed in batches, and nothing that killed work leaves behind stays."""

import json
import os
import signal
from datetime import timedelta
from io import StringIO
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command, load_command_class
from django.test import Client
from django.utils import timezone

from analysis.actions.prompts import PromptPreviewParams
from analysis.models.mislabels import JudgeScore
from annotations.actions.leases import claim
from annotations.actions.queues import create_queue, join_link
from annotations.actions.verdicts import give_verdict
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from seal_overview.actions.report_links import share_report
from seal_platform import deleting
from seal_platform.corpus.actions import storing
from seal_platform.corpus.actions.datasets import NewRow, append_rows, begin_version, ensure_items, finish_version
from seal_platform.corpus.actions.deletion import delete_dataset, discard_version
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.imports import Choices, start_import
from seal_platform.corpus.actions.selections import Pick, create_selection, select_rows
from seal_platform.corpus.actions.uploads import pasted_file, receive
from seal_platform.corpus.management.lookups import existing
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, Row
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.selection_details import EntryDetails
from seal_platform.errors import BadInput, NotFound
from seal_platform.jobs import lifecycle
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.artifacts import save_file
from seal_platform.jobs.models import Artifact, Job, Lane
from seal_platform.jobs.runner import run_job
from seal_platform.jobs.scratch import make_scratch, remove_scratch
from seal_platform.jobs.sweeping import Sweep, sweep, sweep_if_due
from seal_platform.operations.jobs import sweeps
from seal_platform.projects.models import Project
from suites.actions.behaviour.tests import EDITOR_JOBS
from tests.support.holders import holders_of
from tests.support.queues import make_queue, work
from tests.support.site import api_for, make_version, run_jobs

LONG_AGO = timezone.now() - timedelta(days=2)


@pytest.fixture(autouse=True)
def five_rows_are_many(monkeypatch):
    monkeypatch.setattr(deleting, "ROWS_AT_ONCE", 2)
    for module in (
        "seal_platform.jobs.sweeping",
        "seal_platform.corpus.actions.deletion",
        "annotations.actions.deletion",
    ):
        monkeypatch.setattr(f"{module}.FEW_ROWS", 4)


def texts():
    return sorted(Item.objects.values_list("text", flat=True))


def five(project, label=None):
    return make_version(project, [(f"text {n}", label) for n in range(5)])


def sweep_with_crashes():
    """Each sweep is killed a batch later than the one before. Returns how many there were."""
    for batches in range(1, 100):
        left = iter(range(batches))
        try:
            sweep(Sweep(between=lambda: next(left)))  # noqa: B023
        except StopIteration:
            continue
        return batches
    pytest.fail("The sweeps make no progress.")


def test_a_large_dataset_is_gone_at_once_and_its_rows_follow(project, owner):
    version, api = five(project, "positive"), api_for(owner)
    dataset, label = f"/api/v1/datasets/{version.dataset_id}/", project.labels.get(name="positive")
    assert [api.delete(dataset).status_code for _ in range(2)] == [204, 404]
    assert api.get(f"{dataset}rows/?version=1").status_code == 404
    assert api.get(f"/api/v1/projects/{project.pk}/datasets/").json()["results"] == []
    assert api.delete(f"/api/v1/labels/{label.pk}/").status_code == 204
    assert api.patch(f"/api/v1/projects/{project.pk}/", {"mode": "multi"}).status_code == 200
    again = make_version(project, [("text 0", None)])
    assert [api.get(f"/api/v1/items/{item.pk}/").status_code for item in Item.objects.order_by("text")[:2]] == [
        200,
        404,
    ]
    assert api.patch(f"/api/v1/projects/{project.pk}/", {"mode": "single"}).status_code == 409
    assert existing(Dataset, "Data") == again.dataset
    assert Row.objects.count() == 6
    assert sweep_with_crashes() > 1
    assert (texts(), list(Dataset.stored.all())) == (["text 0"], [again.dataset])


def test_a_large_project_is_gone_at_once_with_its_links_and_jobs(project, owner, member, monkeypatch):
    queue, api = make_queue(project, 5), api_for(owner)
    work(member(project), queue, ["positive"] * 5)
    links = [join_link(owner, queue), share_report(owner, project)[1]]
    _, waiting = start_import(owner, receive(owner, project, pasted_file("text\nmore")), Choices())
    assert [api.delete(f"/api/v1/projects/{project.pk}/").status_code for _ in range(2)] == [204, 404]
    assert api.get(f"/api/v1/queues/{queue.pk}/").status_code == 404
    assert api.get("/api/v1/projects/").json()["results"] == []
    assert [Client().get(link).status_code for link in links] == [404, 404]
    assert Job.objects.get(pk=waiting.pk).state == "cancelled"
    with pytest.raises(BadInput, match="There is no project"):
        existing(Project, project.name)
    assert len(texts()) == 5
    assert sweep_with_crashes() > 1
    assert not (Project.stored.exists() or texts() or Artifact.objects.exists())


def test_a_large_queue_is_gone_at_once_and_frees_the_texts_that_only_it_held(project, owner, member):
    queue, api, theirs = make_queue(project, 5), api_for(owner), api_for(member(project))
    task = theirs.post(f"/api/v1/queues/{queue.pk}/next/").json()["task"]
    delete_dataset(owner, queue.version.dataset, wait=True)
    assert len(texts()) == 5
    assert [api.delete(f"/api/v1/queues/{queue.pk}/").status_code for _ in range(2)] == [204, 404]
    assert theirs.post(f"/api/v1/tasks/{task}/answers/", {"labels": ["positive"]}).status_code == 404
    assert [each.get(f"/api/v1/projects/{project.pk}/queues/").json()["count"] for each in (api, theirs)] == [0, 0]
    assert Task.objects.count() == 5
    run_jobs()
    assert not (Queue.objects.exists() or texts())


def test_having_been_selected_or_queued_keeps_no_text(project, owner):
    version = five(project)
    items = list(version.rows.order_by("position").values_list("item", flat=True))
    quoting = EntryDetails(similar=[{"row": n, "item": items[n], "text": f"text {n}", "labels": []} for n in (1, 4)])
    picks = [Pick(item, details=quoting) for item in items]
    every = create_selection(owner, project, "Every", "mislabels", picks, version=version)
    queue = create_queue(owner, project, "Deleted", selection=select_rows(owner, version, [2, 3]))
    api_for(owner).delete(f"/api/v1/queues/{queue.pk}/")
    decide(owner, Item.objects.get(pk=items[0]), "labelled", ["positive"])
    generated = create_selection(owner, project, "Of a suite", "generated", [Pick(items[1])])
    delete_dataset(owner, version.dataset)
    run_jobs()
    assert texts() == ["text 0", "text 1"]
    assert list(project.selections.values_list("pk", "size")) == [(generated.pk, 1), (every.pk, 2)]
    assert [row["text"] for row in every.entries.first().info.similar] == ["text 1"]


@pytest.mark.portable
def test_having_been_scored_by_a_judge_keeps_no_text(project, owner):
    version, item = five(project), Item.objects.get(text="text 0")
    JudgeScore.objects.create(item=item, question="positive", score=0.5)
    delete_dataset(owner, version.dataset)
    assert api_for(owner).get(f"/api/v1/items/{item.pk}/").status_code == 404
    run_jobs()
    assert not (texts() or JudgeScore.objects.exists())


@pytest.mark.portable
def test_having_been_previewed_keeps_no_text(project, owner):
    version = five(project)
    for kind in (PromptPreviewParams.kind, *EDITOR_JOBS):
        Job.objects.create(project=project, kind=kind, state="done", result={"texts": ["text 0"]})
    delete_dataset(owner, version.dataset, wait=True)
    assert not holders_of("text 0")


def test_a_verdict_stays_without_the_deleted_texts_that_were_shown_beside_it(project, owner):
    version = five(project, "positive")
    items = list(version.rows.order_by("position").values_list("item", flat=True))
    quoting = EntryDetails(similar=[{"row": n, "item": items[n], "text": f"text {n}", "labels": []} for n in (1, 4)])
    picks = [Pick(item, given=["positive"], details=quoting) for item in items[:2]]
    suspects = create_selection(owner, project, "Suspects", "mislabels", picks, version=version)
    queue = create_queue(owner, project, "Check", selection=suspects, kind="verdict", blind_share=0)
    give_verdict(owner, claim(owner, queue)[0], "other", ["negative"])
    delete_dataset(owner, version.dataset, wait=True)
    answer = queue.answers.get()
    assert (answer.labels, [row["text"] for row in answer.shown["similar"]]) == (["negative"], ["text 1"])


def test_a_discarded_version_frees_its_number_at_once_and_takes_no_more_rows(project, owner):
    dataset = make_version(project, [("first", None)]).dataset
    draft = begin_version(owner, project, "", dataset)
    append_rows(draft, 0, [NewRow(f"text {n}") for n in range(5)])
    discard_version(draft)
    assert begin_version(owner, project, "", dataset).number == 2
    for go_on in (lambda: append_rows(draft, 5, [NewRow("late")]), lambda: finish_version(draft)):
        with pytest.raises(NotFound, match="was deleted"):
            go_on()
    run_jobs()
    assert (texts(), Dataset.stored.get()) == (["first"], dataset)


def test_the_later_version_is_current_whichever_finishes_first(project, owner):
    dataset = make_version(project, [("first", None)]).dataset
    content = "text,label\n{0} good,positive\n{0} bad,negative\n".format
    jobs = [
        start_import(owner, receive(owner, project, pasted_file(content(n)), dataset), Choices())[1] for n in (2, 3)
    ]
    for job in reversed(jobs):
        run_job(lifecycle.claim(Job.objects.filter(pk=job.pk)))
    assert Dataset.objects.get().current.number == project.runs.get().version.number == 3
    assert "Version 3 was begun later" in dataset.versions.get(number=2, ready=True).warnings[-1]


@pytest.mark.parametrize("stop", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.portable)])
def test_a_stopped_command_leaves_nothing_even_with_no_worker(project, tmp_path, monkeypatch, stop):
    def append_then_stop(*arguments, **options):
        append_rows(*arguments, **options)
        os.kill(os.getpid(), stop)

    monkeypatch.setattr(storing, "append_rows", append_then_stop)
    monkeypatch.setattr("django.core.management.base.connections.close_all", lambda: None)
    (tmp_path / "rows.csv").write_text("\n".join(["text", *(f"row {n}" for n in range(5))]))
    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for target in ([], ["--project", str(project.pk)]):
            with pytest.raises(SystemExit, match="130"):
                command = load_command_class("seal_platform.corpus", "import")
                command.run_from_argv(["seal", "import", str(tmp_path / "rows.csv"), *target])
    finally:
        list(map(signal.signal, handlers, handlers.values()))
    assert (texts(), Project.stored.get(), Dataset.stored.count(), Job.objects.count()) == ([], project, 0, 0)


def test_the_sweeper_takes_abandoned_imports_and_texts_and_spares_live_ones(project, owner):
    abandoned, beating = (begin_version(owner, project, name) for name in ("Abandoned", "Beating"))
    queued, _ = start_import(owner, receive(owner, project, pasted_file("text\nwaiting")), Choices())
    append_rows(abandoned, 0, [NewRow("abandoned")])
    ensure_items(project, [("left by an earlier release", "")])
    DatasetVersion.objects.update(created_at=LONG_AGO, touched_at=LONG_AGO)
    append_rows(beating, 0, [NewRow("alive")])
    sweep(Sweep())
    assert (texts(), set(Dataset.stored.all())) == (["alive"], {beating.dataset, queued})


def test_the_sweeper_takes_the_files_of_killed_work_and_no_others(transactional_db, project, owner, settings, tmp_path):
    def swept(*flags):
        call_command("sweep", "--json", *flags, stdout=(out := StringIO()))
        return json.loads(out.getvalue())["removed"].get("files", 0)

    settings.SEAL_HOME = tmp_path
    (tmp_path / "backups").mkdir()
    whole, draft = tmp_path / "backups/site.zip", tmp_path / "backups/site.zip.0123abcd.partial"
    whole.touch(), draft.touch()
    in_use = receive(owner, project, pasted_file("text\nwaiting")).file.path
    unattached, rolled_back = save_file(project, "terms", b"x").path, save_file(project, "scores", b"x").path
    Artifact.objects.filter(path=rolled_back)._raw_delete("default")
    foreign = default_storage.save(f"aa/{'a' * 32}-0123abcd", ContentFile(b"x"))
    not_ours = default_storage.save("aa/notes.txt", ContentFile(b"x"))
    assert swept() == 0

    job = enqueue(sweeps.SweepParams(), project, owner, "May yet attach what it wrote")
    assert swept("--older-than", "0") == 2
    assert (whole.exists(), draft.exists(), default_storage.exists(rolled_back)) == (True, False, False)
    lifecycle.request_cancel(job)
    assert (swept("--older-than", "0"), default_storage.exists(unattached)) == (1, False)
    assert (swept("--older-than", "0", "--all-files"), default_storage.exists(foreign)) == (1, False)
    assert default_storage.exists(in_use) and default_storage.exists(not_ours)


@pytest.mark.portable
def test_a_long_sweep_lets_an_import_go_first_and_is_due_hourly(project, owner, monkeypatch):
    monkeypatch.setattr("seal_platform.jobs.turns.TURN_SECONDS", -1)
    delete_dataset(owner, five(project).dataset)
    start_import(owner, receive(owner, project, pasted_file("text\ntext 0")), Choices())
    run_jobs(lanes=[Lane.FILES])
    sweep_if_due()
    assert list(Job.objects.order_by("pk").values_list("kind", flat=True)) == ["sweep", "import", "sweep"]
    assert texts() == ["text 0"]
    Job.objects.update(created_at=LONG_AGO, finished_at=LONG_AGO)
    sweep_if_due()
    run_jobs()
    assert Job.objects.filter(kind="sweep").count() == 1


def test_a_killed_process_leaves_no_temporary_files(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    own = Path(make_scratch())
    for pid in (1, 2**22 + 1):
        own.with_name(own.name.replace(f"-{os.getpid()}-", f"-{pid}-")).mkdir()
    remove_scratch(ended=1)
    assert list(tmp_path.iterdir()) == [own]
