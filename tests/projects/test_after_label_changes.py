"""What goes on around a change of labels: files, prompts, queues and pages that began before it."""

import threading

import pytest
from django.db import connection
from django.urls import reverse

from analysis.actions.runs import start_run
from analysis.actions.sending import select_rows
from annotations.actions import answers
from annotations.actions.answers import submit_answer
from annotations.actions.calculations import kept_report
from annotations.actions.queues import create_queue, update_queue
from annotations.actions.verdicts import give_verdict
from annotations.queries.board import board
from seal_platform.corpus.actions import label_changes as corpus_changes
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.imports import import_path
from seal_platform.jobs.lifecycle import claim
from seal_platform.jobs.models import Job
from seal_platform.jobs.runner import run_job
from seal_platform.projects.actions.label_changes import (
    delete_label,
    merge_label,
    rename_label,
    split_label,
    undo_change,
)
from seal_platform.projects.actions.labels import add_labels
from seal_runner.prompts import labels_as_prompted
from tests.projects import test_label_changes
from tests.projects.test_label_changes import ROWS, label, labels_of
from tests.projects.test_sending_twice import at_once
from tests.support.endpoints import finished
from tests.support.queues import add_predictions, work
from tests.support.site import api_for, client_for, make_version, run_jobs

bank, version = test_label_changes.bank, test_label_changes.version
GIVEN = [name for _, name in ROWS]


def merge(owner, project, name, into):
    return merge_label(owner, label(project, name), label(project, into)).change


def test_agreement_is_measured_anew_when_a_label_is_merged_into_another_than_before(owner, bank, version, member):
    queue = create_queue(owner, bank, "Queue", version=version, answers_per_item=2)
    work(member(bank), queue, ["card", "fees", "cash"])
    work(member(bank), queue, ["cash", "fees", "cash"])
    first = merge(owner, bank, "card", "cash")
    assert kept_report(owner, queue)[0].headline.alpha == 1
    undo_change(owner, first)
    merge(owner, bank, "card", "fees")
    assert kept_report(owner, queue)[0].headline.alpha < 1


def test_a_label_that_only_the_linear_model_knows_can_be_deleted(owner, bank):
    version = make_version(bank, [(f"{name} {name} row {n}", name) for n in range(12) for name in ("card", "fees")])
    run = start_run(owner, version, linear_model=True)
    run_jobs()
    rename_label(owner, label(bank, "cash"), "coins")
    change = delete_label(owner, label(bank, "coins")).change

    def state():
        run_jobs()
        analysis = bank.analyses.get()
        assert analysis.job.state == "done" and analysis.accuracy == 1
        assert client_for(owner).get(run.get_absolute_url(), follow=True).status_code == 200
        return analysis.run.mapping["cash"]

    assert state() is None
    undo_change(owner, change)
    assert state() == "coins"


def test_a_script_can_send_its_labels_and_its_split_again_after_a_rename(owner, bank, version):
    split = split_label(owner, label(bank, "card"), ["lost", "stolen"]).change
    rename_label(owner, label(bank, "lost"), "missing")
    rename_label(owner, label(bank, "fees"), "Fees")
    assert split_label(owner, label(bank, "card"), ["lost", "stolen"]).change == split
    assert add_labels(owner, bank, ["fees", "cash"]) == []
    assert bank.active_label_names() == ["missing", "stolen", "cash", "Fees"]


def test_a_splits_queue_gives_gold_labels_when_it_needs_no_more_answers(owner, bank, version, member):
    queue = bank.queues.get(pk=split_label(owner, label(bank, "card"), ["lost", "gone", "stolen"]).change.queue)
    update_queue(owner, queue, answers_per_item=2)
    work(member(bank), queue, ["lost", "stolen"])
    work(member(bank), queue, ["gone"])
    change = merge(owner, bank, "gone", "lost")
    assert labels_of(version)[0] == "lost"
    undo_change(owner, change)
    assert labels_of(version)[0] == "card"
    queue.leases.all().delete()
    queue.tasks.update(leased=0)
    update_queue(owner, queue, answers_per_item=1)
    assert labels_of(version)[3] == "stolen"


def test_a_part_of_a_split_label_passes_a_hidden_check_that_has_the_whole(owner, bank, version, member):
    decide(owner, bank.items.get(text="lost it"), "labelled", ["card"])
    queue = create_queue(owner, bank, "Queue", version=version, checks=1)
    split_label(owner, label(bank, "card"), ["lost", "stolen"])
    for name, answer in [("right", "lost"), ("wrong", "fees")]:
        person = member(bank)
        work(person, queue, [answer] * 5)
        [row] = [each for each in board(queue).people if each.user == person.pk]
        assert (row.checks, row.checks_right) == (1, name == "right")
        queue.answers.all().delete()
        queue.tasks.exclude(state="check").update(state="open", answered=0)


def test_runs_are_not_compared_while_only_one_has_todays_labels(owner, bank, version):
    earlier, later = (add_predictions(version, name, GIVEN).analysis for name in ("one", "two"))
    rename_label(owner, label(bank, "card"), "cards")
    run_job(claim(Job.objects.filter(kind="analysis.analyse")))
    page = reverse("analysis:compare", args=[later.pk], query={"against": earlier.pk})
    assert "from before a change to the labels" in client_for(owner).get(page).context["problem"]
    run_jobs()
    assert client_for(owner).get(page).context["runs"].overall.changed == 0


def test_rows_sent_from_an_analysis_in_the_old_labels_suggest_todays(owner, bank, version):
    analysis = add_predictions(version, "model", ["card"] * 5).analysis
    rename_label(owner, label(bank, "card"), "cards")
    [entry] = select_rows(owner, analysis, [0], "Rows", "examples").entries.all()
    assert (entry.given, entry.suggested, entry.details) == (["cards"], ["cards"], {})


@pytest.mark.parametrize("kind", ["merge", "split"])
def test_a_file_of_ids_is_read_as_before_the_change(owner, bank, tmp_path, kind):
    path = tmp_path / "ids.csv"
    path.write_text("text,label\nlost it,0\nno notes,1\ntoo dear,2\n")
    first = import_path(owner, path, project=bank, run_hooks=False)
    if kind == "merge":
        merge(owner, bank, "card", "cash")
    else:
        split_label(owner, label(bank, "card"), ["lost", "stolen"])
    for _ in range(2):
        again = import_path(owner, path, project=bank, run_hooks=False)
        assert labels_of(again) == labels_of(first)
        assert any("earlier file" in warning for warning in again.warnings)

    today = bank.label_names()
    path.write_text("text,label\n" + "".join(f"row {name},{number}\n" for number, name in enumerate(today)))
    assert labels_of(import_path(owner, path, project=bank, run_hooks=False)) == today


@pytest.mark.parametrize(
    "lines",
    [
        ["text,prediction", *(f"{text},{name}" for text, name in ROWS)],
        [
            "text,card,cash,fees",
            *(f"{text}," + ",".join(".8" if each == name else ".1" for each in GIVEN[:3]) for text, name in ROWS),
        ],
    ],
    ids=["labels", "a column for each"],
)
def test_a_file_of_predictions_can_have_the_old_names(owner, bank, version, tmp_path, lines):
    merge(owner, bank, "card", "cash")
    rename_label(owner, label(bank, "fees"), "charges")
    (path := tmp_path / "old.csv").write_text("\n".join(lines))
    with path.open("rb") as file:
        sent = api_for(owner).post(f"/api/v1/datasets/{version.dataset_id}/predictions/", {"file": file}, "multipart")
    assert sent.status_code < 300, sent.data
    run_jobs()
    assert bank.analyses.get().accuracy == 1


def test_a_prompt_with_the_old_names_is_asked_in_them_and_costs_nothing_again(owner, bank, version, chat):
    chat.answer = lambda prompt: next(name for text, name in ROWS if text in prompt)
    finished(owner, version, chat)
    merge(owner, bank, "cash", "card")
    rename_label(owner, label(bank, "fees"), "charges")
    run = finished(owner, version, chat, prompt_version=1)
    assert (run.analysis.accuracy, len(chat.requests)) == (1, len(ROWS))
    assert list(finished(owner, version, chat).chosen.spec.labels) == ["card", "charges"]


def test_a_prompt_names_a_label_only_with_a_whole_name():
    labels, former = {"lost card": "Gone", "Fees": ""}, {"card": "lost card", "fee": "Fees", "fees": "Fees"}
    assert labels_as_prompted("lost card or fees? {text}", labels, former) == labels
    assert labels_as_prompted("{labels}: is it a card? {text}", labels, former) == labels
    assert labels_as_prompted("Card, or not? {text}", labels, former) == {"card": "Gone", "Fees": ""}


@pytest.mark.django_db(transaction=True)
def test_a_merge_and_a_verdict_at_once_do_not_deadlock(owner, bank, version, member, monkeypatch):
    if not connection.features.has_select_for_update:
        pytest.skip("SQLite has one writer at a time")
    reviewer = member(bank)
    decide(owner, item := bank.items.get(text="lost it"), "labelled", ["card"])
    task = create_queue(owner, bank, "Review", version=version, kind="verdict").tasks.get(item=item)
    has_task, has_item = threading.Event(), threading.Event()
    settle, copy = answers.settle, corpus_changes.copy_gold_labels

    def settle_late(*arguments):
        has_task.set()
        has_item.wait(2)
        settle(*arguments)

    def merge_late():
        has_task.wait(30)
        merge(owner, bank, "card", "cash")

    monkeypatch.setattr(answers, "settle", settle_late)
    monkeypatch.setattr(corpus_changes, "copy_gold_labels", lambda *arguments: (copy(*arguments), has_item.set()))
    at_once(lambda step: step(), [lambda: give_verdict(reviewer, task, "keep"), merge_late])
    assert (task.answers.get().labels, labels_of(version)[0]) == (["cash"], "cash")
    assert submit_answer(reviewer, task, ["card"]).revision == 1
