"""Runs of a prompt or a service: what they cost, their samples, and never paying twice."""

import threading
import time

import numpy as np
import pytest
from django.core.management import call_command
from django.db import connection
from django.urls import reverse

from analysis.actions import answer_cache, calls
from analysis.actions.endpoints import remove_endpoint, update_endpoint
from analysis.actions.own_runs import run_own_model
from analysis.actions.runs import start_run
from analysis.actions.samples import extend_sample
from analysis.models.endpoints import EndpointTurn
from analysis.models.runs import ModelRun
from analysis.queries.runs import own_scores
from analysis.queries.texts import ListedTexts
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.errors import Conflict, NotAllowed
from seal_platform.jobs import lifecycle
from seal_platform.jobs.models import Job
from seal_platform.jobs.runner import run_job
from seal_platform.projects.actions.accounts import make_admin
from seal_platform.projects.actions.projects import create_project
from seal_runner.adapters.interface import ModelSpec
from seal_runner.mapping import LabelsUnclear
from tests.support.chat_stand_in import prompt_of
from tests.support.endpoints import KEY, ROWS, by_keyword, finished
from tests.support.site import api_for, client_for, make_version, run_jobs
from tests.support.tiny_models import NLI_LABELS, save_tiny_model


def answered_rows(run):
    return set(np.flatnonzero(~np.isnan(own_scores(run)).any(axis=1)).tolist())


def test_a_sample_is_costed_run_and_extended_and_no_text_is_sent_twice(owner, reviews, chat):
    api, dataset = api_for(owner), f"/api/v1/datasets/{reviews.dataset_id}"
    wanted = {"endpoint": chat.endpoint.pk, "sample": 10, "seed": 7}
    cost = api.post(f"{dataset}/runs/estimate/", wanted, format="json").json()
    assert (cost["rows"], cost["calls"], cost["cached"]) == (10, 10, 0) and cost["tokens"] > 500
    assert not chat.requests

    preview = api.post(f"{dataset}/prompt/", wanted, format="json").json()["job"]
    run_jobs()
    answers = api.get(f"/api/v1/jobs/{preview}/").json()["result"]["answers"]
    assert [each["labels"] for each in answers] == [[by_keyword(each["input"])] for each in answers]
    cost = api.post(f"{dataset}/runs/estimate/", wanted, format="json").json()
    assert (cost["calls"], cost["cached"]) == (5, 5)

    started = api.post(f"{dataset}/runs/", wanted, format="json").json()
    run_jobs()
    run = ModelRun.objects.get(pk=started["id"])
    assert (started["name"], started["prompt_version"], started["sample"]) == ("Writer, prompt 1", 1, 10)
    first = answered_rows(run)
    assert (len(first), len(chat.requests), run.inferred, run.analysis.accuracy) == (10, 10, 5, 1)
    assert answered_rows(finished(owner, reviews, chat, sample=10, seed=7)) == first

    extension = f"/api/v1/runs/{run.pk}/extension/"
    assert api.get(extension, {"sample": 25}).json()["calls"] == 15
    assert api.post(extension, {"sample": 10}, format="json").status_code == 400
    assert api.post(extension, {"sample": 25}, format="json").status_code == 202
    assert api.post(extension, {"sample": 30}, format="json").status_code == 409
    run_jobs()
    run = ModelRun.objects.get(pk=run.pk)
    assert first < answered_rows(run) and (run.predicted_rows, run.analysis.scores["scored"]) == (25, 25)

    page = client_for(owner)
    assert "15 calls" in page.get(reverse("analysis:run-extension-cost", args=[run.pk])).text
    page.post(reverse("analysis:run-extend", args=[run.pk]))
    run_jobs()
    run = ModelRun.objects.get(pk=run.pk)
    assert (run.sample_size, run.is_sampled, run.predicted_rows) == (None, False, 40)
    assert len(chat.requests) == len({prompt_of(request) for request in chat.requests}) == 40


def test_a_large_run_of_a_service_is_costed_by_the_batch(db):
    texts = ListedTexts([f"Text {row}" for row in range(3200)])
    assert calls.estimate(ModelSpec("http://localhost/classify", "url"), texts).calls == 100


def test_the_editor_says_when_a_prompt_lacks_a_label_that_was_added(owner, project, reviews, chat):
    run = finished(owner, reviews, chat, sample=5)
    form = {"source": "endpoint:chat", "chat_endpoint": chat.endpoint.pk, "prompt": run.chosen.prompt}
    browser, address = client_for(owner), reverse("analysis:run-outlook", args=[reviews.dataset_id])
    assert "does not mention" not in browser.post(address, form).text
    project.labels.create(name="mixed", position=2)
    assert "does not mention the label “mixed”" in browser.post(address, form).text
    assert "does not mention" not in browser.post(address, form | {"prompt": "{labels}? {text}"}).text


def test_each_prompt_is_a_version_that_a_later_description_leaves_alone(owner, project, reviews, chat):
    project.labels.filter(name="positive").update(description="They would come back.")
    api = api_for(owner)
    assert "positive: They would come back." in api.get(f"/api/v1/datasets/{reviews.dataset_id}/prompt/").json()["text"]
    texts = ["Is it {labels}?\n{text}", "Mood of {text}?", "Is it {labels}?\r\n{text}\r\n"]
    runs = [finished(owner, reviews, chat, prompt=text, sample=2) for text in texts]
    assert [run.name for run in runs] == ["Writer, prompt 1", "Writer, prompt 2", "Writer, prompt 1"]

    project.labels.filter(name="positive").update(description="Glad.")
    assert finished(owner, reviews, chat, prompt_version=1, sample=2).inferred == 0
    listed = api.get(f"/api/v1/projects/{project.pk}/prompts/").json()["results"]
    assert [each["number"] for each in listed] == [2, 1] and "would come back" in listed[1]["text"]
    assert len(chat.requests) == 4
    page = client_for(owner).get(
        reverse("analysis:compare", args=[runs[1].analysis.pk]), {"against": runs[0].analysis.pk}
    )
    assert "Mood of {text}?" in page.text and "would come back" in page.text


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"prompt": "No place for it"}, "must hold {text}"),
        ({"prompt_version": 4}, "no prompt 4"),
        ({"prompt": "{text}", "prompt_version": 1}, "either"),
        ({"model": "owner/model"}, "either"),
        ({"baseline": True}, "Choose one"),
    ],
)
def test_a_wrong_request_stores_and_calls_nothing(owner, project, reviews, chat, body, said):
    route = f"/api/v1/datasets/{reviews.dataset_id}/runs/"
    assert said in api_for(owner).post(route, {"endpoint": chat.endpoint.pk, **body}, format="json").json()["detail"]
    assert not (project.runs.exists() or project.prompts.exists() or chat.requests)


def test_an_answer_that_a_database_cannot_hold_is_still_counted(owner, reviews, chat):
    chat.answer = lambda prompt: "n\0o \ud83d" if "lovely" in prompt else "negative"
    api_for(owner).post(f"/api/v1/datasets/{reviews.dataset_id}/prompt/", {"endpoint": chat.endpoint.pk}, format="json")
    run = finished(owner, reviews, chat)
    assert sum(run.stray_counts.values()) == len(ROWS) / 2
    assert client_for(owner).get(run.get_absolute_url()).status_code == 200


def test_pairs_with_several_labels(owner, chat):
    project = create_project(owner, "Topics", "multi", ["food", "staff"])
    rows = [NewRow("Soup?", ["food"], text_pair="Cold."), NewRow("Both?", ["food", "staff"], text_pair="Slow cook.")]
    chat.answer = lambda prompt: "food, staff" if "Slow cook." in prompt else "food"
    run = finished(owner, make_version(project, rows), chat)
    assert (run.analysis.accuracy, run.multi_label) == (1, True)


def test_ignoring_the_cache_asks_again_and_changes_no_earlier_run(owner, reviews, service):
    earlier = finished(owner, reviews, service, sample=10)
    assert (earlier.analysis.accuracy, len(service.requests)) == (1, 1)
    service.answer = lambda text: "negative" if "lovely" in text else "positive"
    assert finished(owner, reviews, service, sample=10).analysis.accuracy == 1
    assert finished(owner, reviews, service, sample=10, ignore_cache=True).analysis.accuracy == 0
    assert finished(owner, reviews, service, sample=10).analysis.accuracy == 0
    assert len(service.requests) == 2

    call_command("cache", "--clear")
    extend_sample(owner, earlier, 20)
    run_jobs()
    assert ModelRun.objects.get(pk=earlier.pk).analysis.accuracy == 0.5
    assert len(service.requests[-1].body["inputs"]) == 10


def test_a_run_that_ignored_the_cache_and_failed_carries_on_with_no_old_answer(owner, reviews, chat):
    finished(owner, reviews, chat)
    chat.answer = lambda prompt: (401, {})
    start_run(owner, reviews, endpoint=chat.endpoint.pk, ignore_cache=True)
    run_jobs(may_fail=True)
    assert finished(owner, reviews, chat).inferred == 0

    chat.answer = lambda prompt: "Changed." if "Visit 0 " in prompt else (401, {})
    start_run(owner, reviews, endpoint=chat.endpoint.pk, ignore_cache=True)
    run_jobs(may_fail=True)
    chat.answer = lambda prompt: "Changed."
    again = finished(owner, reviews, chat)
    assert (again.stray_counts, again.inferred) == ({"Changed.": 40}, 39)


def test_a_report_without_examples_quotes_no_stray_answer(owner, project, reviews, chat):
    chat.answer = lambda prompt: f"“{prompt}” is hard." if "Visit 3 " in prompt else by_keyword(prompt)
    finished(owner, reviews, chat, prompt="{text}")
    api, route = api_for(owner), f"/api/v1/projects/{project.pk}/report/"
    assert "Visit 3 was" in api.get(route).text
    report = api.get(route, {"with_examples": False}).text
    assert "Visit 3 was" not in report and "1 row counts as invalid" in report


def test_a_services_own_labels_are_matched_once_and_without_new_calls(owner, reviews, service):
    service.answer = lambda text: {"LABEL_0": 0.1, "LABEL_1": 0.9} if "lovely" in text else {"LABEL_0": 1, "LABEL_1": 0}
    run = finished(owner, reviews, service)
    assert run.state == "unmapped" and "do not clearly match" in client_for(owner).get(run.get_absolute_url()).text
    mapping = {"LABEL_0": "negative", "LABEL_1": "positive"}
    api_for(owner).patch(f"/api/v1/runs/{run.pk}/", {"mapping": mapping}, format="json")
    run_jobs()
    assert ModelRun.objects.get(pk=run.pk).analysis.accuracy == 1
    assert finished(owner, reviews, service).mapping == mapping
    assert len(service.requests) == 2


def test_a_run_whose_endpoint_changed_is_readable_and_says_why_it_cannot_grow(admin, owner, reviews, chat):
    run, browser = finished(owner, reviews, chat, sample=4), client_for(owner)
    update_endpoint(admin, chat.endpoint, name="Renamed", key="another-key-0123", concurrency=1)
    extend_sample(owner, run, 6)
    run_jobs()
    assert chat.requests[-1].headers["authorization"] == "Bearer another-key-0123"

    queued = extend_sample(owner, run, 8)
    update_endpoint(admin, chat.endpoint, model="larger")
    run_jobs(may_fail=True)
    assert "changed the address or model" in Job.objects.get(pk=queued.pk).error
    assert "changed the address or model" in browser.get(run.get_absolute_url()).text
    remove_endpoint(admin, chat.endpoint)
    assert "removed the endpoint “Writer”" in browser.get(run.get_absolute_url()).text
    with pytest.raises(Conflict, match="removed the endpoint"):
        extend_sample(owner, run, 8)
    assert browser.get(run.analysis.get_absolute_url()).status_code == 200
    assert (len(answered_rows(ModelRun.objects.get(pk=run.pk))), len(chat.requests)) == (6, 6)


class Killed(BaseException):
    pass


@pytest.mark.parametrize("ignore_cache", [False, True])
def test_a_killed_worker_resumes_and_pays_for_nothing_twice(admin, owner, reviews, chat, monkeypatch, ignore_cache):
    update_endpoint(admin, chat.endpoint, concurrency=1)
    finished(owner, reviews, chat, sample=3)
    run, store = start_run(owner, reviews, endpoint=chat.endpoint.pk, ignore_cache=ignore_cache), answer_cache.store

    def store_and_die(*answer):
        store(*answer)
        if len(chat.requests) == 17:
            raise Killed

    job = lifecycle.claim(Job.objects.filter(pk=run.job_id))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(answer_cache, "store", store_and_die)
        # A killed process gives up nothing, so its place in the line stays behind.
        patch.setattr(EndpointTurn, "delete", lambda turn: None)
        run_job(job)
    lifecycle.crashed(job, "Killed.")
    run_jobs()
    run = ModelRun.objects.get(pk=run.pk)
    assert (len(chat.requests), run.inferred, run.predicted_rows) == ((43, 40, 40) if ignore_cache else (40, 37, 40))
    assert not EndpointTurn.objects.exists()


def test_workers_share_an_endpoints_limit_and_each_others_answers(transactional_db, admin, owner, reviews, chat):
    update_endpoint(admin, chat.endpoint, concurrency=2)
    chat.answer = lambda prompt: time.sleep(0.01) or by_keyword(prompt)
    runs = [
        start_run(owner, reviews, endpoint=chat.endpoint.pk, prompt=text) for text in ("{text}", "{text}", "{text}?")
    ]

    def work(job):
        run_job(job)
        connection.close()

    jobs = [lifecycle.claim(Job.objects.filter(pk=run.job_id)) for run in runs]
    workers = [threading.Thread(target=work, args=[job]) for job in jobs]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [ModelRun.objects.get(pk=run.pk).state for run in runs] == ["done"] * 3
    assert (chat.most_at_once, len(chat.requests)) == (2, 80)


def test_the_command_lines_own_address_is_called_here_and_never_by_the_site(owner, project, reviews, chat):
    spec = ModelSpec(f"{chat.url}?key={KEY}", "chat", options={"chat_model": "tiny"}, token=KEY)
    with pytest.raises(NotAllowed):
        run_own_model(owner, reviews, spec)
    costs, owner = [], make_admin(owner)
    run = run_own_model(owner, reviews, spec, sample=6, on_cost=costs.append)
    assert len(chat.requests) == 6
    run_own_model(owner, reviews, spec, sample=10, on_cost=costs.append)
    run_own_model(owner, reviews, spec, sample=10, on_cost=costs.append, ignore_cache=True)
    run_jobs()
    assert [(cost.calls, cost.cached) for cost in costs] == [(6, 0), (4, 6), (10, 0)]
    assert ModelRun.objects.get(pk=run.pk).analysis.accuracy == 1
    assert KEY not in str([*project.jobs.values(), *project.runs.values(), *project.events.values()])
    with pytest.raises(Conflict, match="command line"):
        extend_sample(owner, run, 20)


def test_the_command_lines_own_function_is_asked_about_its_labels(owner, project, reviews, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("predict = lambda texts: ['yes' if 'lovely' in t else 'no' for t in texts]")
    monkeypatch.chdir(tmp_path)
    spec, owner = ModelSpec("mine:predict", "callable"), make_admin(owner)
    project.labels.create(name="mixed", position=2)
    with pytest.raises(LabelsUnclear, match="--map"):
        run_own_model(owner, reviews, spec)
    assert not project.runs.exists()
    run = run_own_model(owner, reviews, spec, sample=8, mapping={"no": "negative", "yes": "positive"})
    run_jobs()
    assert (run.predicted_rows, ModelRun.objects.get(pk=run.pk).analysis.accuracy) == (8, 1)
    assert "command line" in client_for(owner).get(run.get_absolute_url()).text


@pytest.mark.models
def test_an_nli_model_is_offered_zero_shot_and_its_sample_extends(owner, project, reviews, tmp_path, settings):
    settings.SEAL_HELPER_MODELS = False
    model, owner = save_tiny_model(tmp_path, labels=NLI_LABELS), make_admin(owner)
    browser, address = client_for(owner), reverse("analysis:run-new", args=[reviews.dataset_id])
    page = browser.post(address, {"source": "model", "model": model}, follow=True)
    assert "Run it zero-shot" in page.text and page.context["form"].initial["source"] == "model:zero_shot"

    project.labels.filter(name="positive").update(description="good food")
    browser.post(address, {"source": "model:zero_shot", "model": model, "hypothesis": "the {}", "sample": 5})
    run_jobs()
    run = project.runs.get()
    before = own_scores(run)
    assert run.name.endswith(", zero-shot") and len(answered_rows(run)) == 5
    # A later description is another model, so the sample goes on with the one that it began with.
    project.labels.filter(name="positive").update(description="slow")
    extend_sample(owner, run, None)
    run_jobs()
    run = project.runs.get()
    assert run.predicted_rows == len(ROWS) and run.inferred == len(ROWS)
    kept = ~np.isnan(before).any(axis=1)
    assert (own_scores(run)[kept] == before[kept]).all()
