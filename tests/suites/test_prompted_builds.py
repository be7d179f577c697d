"""Prompts, services and zero-shot models on a suite: runs on the site, the export, and the editor's answers."""

import json
import shlex
from dataclasses import replace

import pytest
import yaml
from django.urls import reverse

from analysis.actions import runs as dataset_runs
from analysis.actions.endpoints import remove_endpoint, update_endpoint
from seal_platform.projects.actions.accounts import make_admin
from suites.actions.baselines import set_baseline
from suites.actions.runs import start_run
from suites.actions.versions import freeze
from suites.export.model_flags import model_flags
from suites.models.results import SuiteResult
from suites.queries.versions import ci_instructions
from tests.support.endpoints import KEY
from tests.support.runner import run_suite
from tests.support.site import api_for, client_for, run_jobs
from tests.support.suites import GOLD, make_suite, unpack
from tests.support.tiny_models import NLI_LABELS, save_tiny_model

GOOD, BAD = "Think of {labels}.\n{text}", "Guess.\n{text}"
DRAFT = {
    "name": "Praise",
    "recipe": {"kind": "mft", "patterns": [{"parts": ["A {lovely|fine} day."]}], "expect": ["positive"]},
}


def knows_the_answers(prompt):
    return "positive" if prompt.startswith("Guess") else next(label for text, label in GOLD.items() if text in prompt)


def flags_of(version):
    return shlex.split(ci_instructions(version)["command"])[2:]


def test_a_change_of_prompt_is_gated_on_the_site_and_by_the_export(admin, owner, project, chat, tmp_path, monkeypatch):
    project.labels.filter(name="positive").update(description="They would come back.")
    update_endpoint(admin, chat.endpoint, model="the team's model")
    suite, browser, chat.answer = make_suite(project), client_for(owner), knows_the_answers
    api, wanted = api_for(owner), {"endpoint": chat.endpoint.pk, "prompt": GOOD}
    assert api.post(f"/api/v1/suites/{suite.pk}/runs/estimate/", wanted, format="json").json()["calls"] == len(GOLD)
    form = {"way": "endpoint:chat", "chat_endpoint": chat.endpoint.pk, "prompt": GOOD, "as_baseline": "on"}
    assert "6 calls" in browser.post(reverse("suites:run-outlook", args=[suite.pk]), form).text
    browser.post(reverse("suites:run", args=[suite.pk]), form)
    run_jobs()
    assert len(chat.requests) == len(GOLD)
    assert browser.get(reverse("suites:run", args=[suite.pk])).context["form"].initial["way"] == "endpoint:chat"
    api.post(f"/api/v1/suites/{suite.pk}/runs/", {**wanted, "prompt": BAD}, format="json")
    run_jobs()
    assert SuiteResult.objects.values_list("model", "passed").first() == ("Writer, prompt 2", False)
    worse, good = SuiteResult.objects.all()
    compared = browser.get(reverse("suites:compare", args=[suite.pk]), {"before": good.pk, "after": worse.pk}).text
    assert "Think of" in compared and "Guess." in compared and "Guess." in browser.get(worse.get_absolute_url()).text

    # The export needs nothing of the site, so it outlives the endpoint's registration.
    remove_endpoint(admin, chat.endpoint)
    version = freeze(owner, suite)
    folder, on_site = unpack(version, tmp_path), [request.body for request in chat.requests[: len(GOLD)]]
    assert flags_of(version) == [
        "--chat",
        chat.url,
        "--chat-model",
        "the team's model",
        "--prompt",
        "reviews/prompt.txt",
    ]
    assert not any(KEY.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    step = yaml.safe_load((folder / "ci/github-actions.yml").read_text())["jobs"]["gate"]["steps"][3]
    assert step["env"]["SEAL_MODEL_TOKEN"] and step["run"].startswith(ci_instructions(version)["command"])
    assert yaml.safe_load((folder / "ci/gitlab-ci.yml").read_text())
    assert "reviews/prompt.txt" in browser.get(reverse("suites:ci", args=[suite.pk])).text

    monkeypatch.chdir(tmp_path)
    chat.requests.clear()
    assert run_suite(folder, *flags_of(version)).status == 0
    assert sorted(map(json.dumps, on_site)) == sorted(json.dumps(request.body) for request in chat.requests)
    (folder / "prompt.txt").write_text(BAD)
    assert run_suite(folder, *flags_of(version)).status == 1


def test_a_services_run_on_a_dataset_is_a_baseline_that_ci_repeats(owner, project, service, tmp_path, monkeypatch):
    suite, mapping = make_suite(project), {"LABEL_0": "negative", "LABEL_1": "positive"}
    service.answer = lambda text: (
        {"LABEL_0": 0.2, "LABEL_1": 0.8} if GOLD[text] == "positive" else {"LABEL_0": 1, "LABEL_1": 0}
    )
    run = dataset_runs.start_run(owner, project.datasets.get().current, endpoint=service.endpoint.pk, mapping=mapping)
    run_jobs()
    run.refresh_from_db()
    set_baseline(owner, suite, run=run)
    version = freeze(owner, suite)
    assert flags_of(version) == ["--url", service.endpoint.url, "--label-map", "reviews/label_map.json"]
    start_run(owner, suite, endpoint=service.endpoint.pk)
    run_jobs()
    assert (SuiteResult.objects.get().totals["failures"], len(service.requests)) == (0, 1)
    monkeypatch.chdir(tmp_path)
    assert run_suite(unpack(version, tmp_path), *flags_of(version)).status == 0

    service.answer = lambda text: {"LABEL_0": 1, "LABEL_1": 0}
    start_run(owner, suite, endpoint=service.endpoint.pk, ignore_cache=True)
    run_jobs()
    assert [result.passed for result in SuiteResult.objects.all()] == [False, True]


def test_going_back_from_a_failed_run_opens_on_its_endpoint_and_prompt(owner, project, chat):
    chat.answer = lambda prompt: (401, {})
    job = start_run(owner, make_suite(project), endpoint=chat.endpoint.pk, prompt=BAD)
    run_jobs(may_fail=True)
    initial = client_for(owner).get(job.params["back_url"]).context["form"].initial
    assert (initial["way"], initial["chat_endpoint"], initial["prompt"]) == ("endpoint:chat", chat.endpoint.pk, BAD)


def test_the_editor_asks_a_prompt_once_for_each_text(owner, project, chat):
    suite, api = make_suite(project), api_for(owner)
    chat.answer = lambda prompt: "Positive." if "lovely" in prompt else "I cannot say."
    for _ in range(2):
        body = {**DRAFT, "endpoint": chat.endpoint.pk}
        job = api.post(f"/api/v1/suites/{suite.pk}/behaviour-preview/", body, format="json").json()["job"]
        run_jobs()
        outcomes = api.get(f"/api/v1/jobs/{job}/").json()["result"]["outcomes"]
        assert sorted(outcome["status"] for outcome in outcomes) == ["fail", "pass"]
    assert len(chat.requests) == 2

    test = api.post(f"/api/v1/suites/{suite.pk}/behaviour-tests/", DRAFT, format="json").json()["id"]
    form = {"then": "run", "way": f"endpoint={chat.endpoint.pk}"}
    page = client_for(owner).post(reverse("suites:behaviour-saved", args=[test]), form, follow=True)
    assert page.context["form"].initial["chat_endpoint"] == chat.endpoint.pk
    assert not project.jobs.filter(kind="suite_run").exists()


@pytest.mark.models
def test_zero_shot_runs_a_suite_answers_in_the_editor_and_exports_its_descriptions(owner, project, tmp_path):
    project.labels.filter(name="positive").update(description="good\nfood")
    suite, owner = make_suite(project), make_admin(owner)
    model = {"model": save_tiny_model(tmp_path / "nli", labels=NLI_LABELS), "model_kind": "zero_shot"}
    start_run(owner, suite, **model, hypothesis="the {}", as_baseline=True)
    body = {**DRAFT, **model}
    job = api_for(owner).post(f"/api/v1/suites/{suite.pk}/behaviour-preview/", body, format="json").json()["job"]
    run_jobs()
    assert len(project.jobs.get(pk=job).result["outcomes"]) == 2
    assert client_for(owner).get(reverse("suites:behaviour-new", args=[suite.pk])).context["model"] == model["model"]

    result = SuiteResult.objects.get()
    flags = shlex.split(model_flags("reviews", replace(result.chosen, name="owner/nli"), {}).flags)
    assert flags == ["--zero-shot", "owner/nli", "--hypothesis", "the {}", "--describe", "positive=good food"]
    in_ci = run_suite(unpack(suite.versions.first(), tmp_path), "--zero-shot", model["model"], *flags[2:], "--json")
    assert in_ci.json["metrics"] == result.metrics
