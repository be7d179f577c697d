"""Paid runs that are cancelled, or that have texts which the endpoint never answers."""

import threading

import pytest
from django.urls import reverse

from analysis.actions import calls
from analysis.actions.endpoints import register_endpoint, update_endpoint
from analysis.actions.own_runs import run_own_model
from analysis.actions.runs import start_run
from analysis.actions.samples import extend_sample
from analysis.models.runs import ModelRun
from analysis.queries.runs import run_warnings
from seal_platform.errors import BadInput
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.models import Job
from seal_platform.projects.actions.accounts import make_admin
from seal_runner.adapters.interface import ModelSpec
from tests.support.chat_stand_in import HANG, prompt_of
from tests.support.endpoints import ROWS, by_keyword, finished
from tests.support.site import api_for, client_for, run_jobs
from tests.support.stand_ins import serving

REFUSED = (400, {"error": {"message": "Cannot read this."}})


def failing(*rows, reply=REFUSED):
    return lambda prompt: reply if any(f"Visit {row} " in prompt for row in rows) else by_keyword(prompt)


@pytest.fixture
def cancel_when(monkeypatch):
    """cancel_when(condition) presses Cancel once it holds. It returns an event that is set when the job has noticed."""
    monkeypatch.setattr("seal_platform.jobs.context.REPORT_EVERY_SECONDS", 0)
    progress, noticed = JobContext.progress, threading.Event()

    def arrange(condition):
        def cancelling(context, *args, **options):
            if not noticed.is_set() and condition():
                Job.objects.filter(pk=context.job.pk).update(cancel_requested=True)
                noticed.set()
            progress(context, *args, **options)

        monkeypatch.setattr(JobContext, "progress", cancelling)
        return noticed

    return arrange


def test_cancel_keeps_the_answers_of_the_calls_that_were_open(owner, reviews, chat, cancel_when):
    noticed = cancel_when(lambda: len(chat.requests) == 5)
    chat.answer = lambda prompt: by_keyword(prompt) if "Visit 0 " in prompt or noticed.wait(30) else HANG
    job = start_run(owner, reviews, endpoint=chat.endpoint.pk).job
    run_jobs(may_fail=True)
    assert (Job.objects.get(pk=job.pk).state, len(chat.requests)) == ("cancelled", 5)
    assert (finished(owner, reviews, chat).inferred, len(chat.requests)) == (35, 40)


def test_cancel_does_not_wait_out_a_call_that_hangs(admin, owner, reviews, chat, cancel_when, monkeypatch):
    monkeypatch.setattr(calls, "SECONDS_FOR_OPEN_CALLS", 0)
    update_endpoint(admin, chat.endpoint, timeout=3)
    cancel_when(lambda: chat.requests)
    chat.answer = lambda prompt: HANG
    job = start_run(owner, reviews, endpoint=chat.endpoint.pk).job
    run_jobs(may_fail=True)
    assert (Job.objects.get(pk=job.pk).state, len(chat.requests)) == ("cancelled", 1)


def test_a_run_finishes_without_a_text_that_hangs_and_can_ask_again(admin, owner, reviews, chat, monkeypatch):
    monkeypatch.setattr(calls, "CALLS_PER_TURN", 2)
    monkeypatch.setattr("seal_runner.web._ATTEMPTS_AFTER_TIMEOUT", 1)
    update_endpoint(admin, chat.endpoint, timeout=2)
    chat.answer = failing(5, reply=HANG)
    run, browser = finished(owner, reviews, chat), client_for(owner)
    assert (run.predicted_rows, run.inferred, run.analysis.accuracy, len(chat.requests)) == (39, 39, 1, 40)
    [warning] = run_warnings(run)
    assert "1 of the 40 rows" in warning and "timed out" in run.note and "Visit 5 " in run.note
    assert "Ask again" in browser.get(run.get_absolute_url()).text
    assert f"{run.get_absolute_url()}#unanswered" in browser.get(run.analysis.get_absolute_url()).text

    chat.answer = failing(5)
    job = extend_sample(owner, run, None)
    run_jobs(may_fail=True)
    assert "Cannot read this." in Job.objects.get(pk=job.pk).error
    chat.answer = by_keyword
    chat.requests.clear()
    browser.post(reverse("analysis:run-extend", args=[run.pk]))
    run_jobs()
    run = ModelRun.objects.get(pk=run.pk)
    assert (run.predicted_rows, run.note, run_warnings(run), len(chat.requests)) == (40, "", [], 1)
    assert "Ask again" not in browser.get(run.get_absolute_url()).text


def test_refused_texts_take_no_others_with_them_in_any_run(owner, reviews, chat):
    chat.answer = failing(0, 1, 2, 20)
    assert finished(owner, reviews, chat).predicted_rows == 36
    again = finished(owner, reviews, chat)
    assert (again.predicted_rows, again.inferred) == (36, 0)
    assert sum("Visit 7 " in prompt_of(request) for request in chat.requests) == 1


def test_a_sample_asks_again_without_growing(owner, reviews, chat):
    chat.answer = lambda prompt: REFUSED if len(chat.requests) == 10 else by_keyword(prompt)
    chat.endpoint.concurrency = 1
    chat.endpoint.save()
    run = finished(owner, reviews, chat, sample=10)
    assert api_for(owner).get(f"/api/v1/runs/{run.pk}/").json()["unanswered"] == 1
    extend_sample(owner, run, 10)
    run_jobs()
    assert ModelRun.objects.get(pk=run.pk).predicted_rows == 10
    with pytest.raises(BadInput, match="larger number"):
        extend_sample(owner, run, 10)


@pytest.mark.parametrize("broken", [0, 31, 39])
def test_a_text_that_breaks_a_service_loses_none_of_its_batch(admin, owner, reviews, short_waits, monkeypatch, broken):
    monkeypatch.setattr(calls, "CALLS_PER_TURN", 1)

    def answer(request):
        texts = request.body["inputs"]
        return (500, {}) if ROWS[broken][0] in texts else {"predictions": list(map(by_keyword, texts))}

    with serving(answer) as service:
        service.endpoint = register_endpoint(admin, name="Fragile", kind="url", url=service.url, concurrency=1)
        run = finished(owner, reviews, service)
    assert (run.predicted_rows, run.analysis.accuracy) == (39, 1)


def refusing_the_key_last():
    """The refusal stops the run, so it waits for the calls that began before it to be sent."""
    others = threading.Semaphore(0)

    def answer(prompt):
        if ROWS[-1][0] not in prompt:
            others.release()
            return by_keyword(prompt)
        assert all(others.acquire(timeout=30) for _ in ROWS[:-1])
        return 401, {}

    return answer


@pytest.mark.parametrize(
    ("answer", "said", "most_calls"),
    [
        (failing(*range(5, 40, 5)), "7 of 40 texts got no answer", 40),
        (lambda prompt: (503, {}), "answered 503", 16),
        (lambda prompt: (401, {}), "Check the key", 1),
        (lambda prompt: (429, {}, {"Retry-After": "9000"}), "try again later", 1),
        (refusing_the_key_last(), "1 of 40 texts got no answer", 40),
    ],
)
def test_an_endpoint_that_is_at_fault_fails_the_run(owner, reviews, chat, short_waits, answer, said, most_calls):
    chat.answer = answer
    job = start_run(owner, reviews, endpoint=chat.endpoint.pk).job
    run_jobs(may_fail=True)
    assert said in Job.objects.get(pk=job.pk).error and len(chat.requests) <= most_calls
    assert not ModelRun.objects.exists()


def test_the_command_line_finishes_without_a_text_too(owner, reviews, chat):
    chat.answer = failing(5)
    run = run_own_model(make_admin(owner), reviews, ModelSpec(chat.url, "chat", options={"chat_model": "tiny"}))
    run = ModelRun.objects.get(pk=run.pk)
    assert run.predicted_rows == 39 and "Cannot read this." in run.note
    assert "Ask again" not in client_for(owner).get(run.get_absolute_url()).text
