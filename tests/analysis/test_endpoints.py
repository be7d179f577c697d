"""Administrators register endpoints, members choose among them, and a key goes only to its server."""

import pytest
from django.apps import apps
from django.urls import reverse

from analysis.actions.endpoints import register_endpoint, remove_endpoint, update_endpoint
from analysis.actions.runs import start_run
from analysis.models.endpoints import Endpoint
from seal_platform.errors import NotAllowed
from seal_platform.jobs.artifacts import open_file
from seal_platform.jobs.models import Artifact
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import Event
from tests.support.endpoints import KEY
from tests.support.site import api_for, client_for, make_version, run_jobs

FIELDS = {"kind": "chat", "name": "Local", "url": "http://127.0.0.1:9/v1", "model": "tiny"}
FORM = {**FIELDS, "concurrency": 4, "timeout": 60}


def test_an_administrator_registers_edits_and_removes_one_on_the_page(admin):
    browser = client_for(admin)
    assert "No endpoint is registered" in browser.get(reverse("analysis:endpoints")).text
    browser.post(reverse("analysis:endpoint-new"), {**FORM, "key": KEY})
    address = reverse("analysis:endpoint", args=[Endpoint.objects.get(key=KEY).pk])
    assert KEY not in browser.get(address).text + browser.get(reverse("analysis:endpoints")).text

    browser.post(address, {**FORM, "concurrency": 2})
    assert Endpoint.objects.values_list("key", "concurrency").get() == (KEY, 2)
    refused = browser.post(address, {**FORM, "url": "nowhere", "key": KEY}).text
    assert "must be a web address" in refused and KEY not in refused
    assert "never sent to another server" in browser.post(address, {**FORM, "url": "http://127.0.0.1:10/v1"}).text
    browser.post(address, {**FORM, "url": "http://127.0.0.1:10/v1", "remove_key": "on"})
    assert Endpoint.objects.values_list("key", "url").get() == ("", "http://127.0.0.1:10/v1")

    browser.post(f"{address}remove/")
    assert not Endpoint.objects.exists()
    assert Event.objects.filter(verb__startswith="endpoint.").count() == 4


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"url": "ftp://127.0.0.1/v1"}, "must be a web address"),
        ({"url": "http://127.0.0.1:port/v1"}, "must be a web address"),
        ({"url": "http://me:secret@127.0.0.1/v1"}, "A secret belongs in the key"),
        ({"url": "http://127.0.0.1/v1?key=secret"}, "A secret belongs in the key"),
        ({"model": ""}, "Name the language model"),
        ({"key": "two\nlines"}, "line break"),
        ({"concurrency": 0}, "calls at once"),
        ({"name": "Taken"}, "Another endpoint is called"),
    ],
)
def test_a_wrong_endpoint_is_refused_by_its_cause(admin, change, said):
    register_endpoint(admin, **{**FIELDS, "name": "Taken"})
    response = api_for(admin).post("/api/v1/site/endpoints/", {**FIELDS, **change}, format="json")
    assert response.status_code == 400 and said in response.json()["detail"]
    assert Endpoint.objects.count() == 1


def test_a_member_can_only_choose_among_them(owner, project, reviews, chat):
    for action in (update_endpoint, remove_endpoint):
        with pytest.raises(NotAllowed):
            action(owner, chat.endpoint)
    with pytest.raises(NotAllowed):
        register_endpoint(owner, **FIELDS)
    api, route = api_for(owner), f"/api/v1/datasets/{reviews.dataset_id}/runs/"
    listed = api.get(f"/api/v1/projects/{project.pk}/endpoints/").json()["results"]
    assert listed == [{"id": chat.endpoint.pk, "name": "Writer", "kind": "chat", "model": "tiny"}]
    for body in (
        {"model": chat.url, "model_kind": "chat"},
        {"model": chat.url, "model_kind": "url"},
        {"endpoint": 999},
    ):
        assert api.post(route, body, format="json").status_code == 400
    page = client_for(owner).post(
        reverse("analysis:run-new", args=[reviews.dataset_id]), {"source": "model:url", "model": chat.url}
    )
    assert page.status_code == 200
    assert not project.jobs.exists() and not chat.requests


def test_a_key_is_sent_to_its_server_and_stored_nowhere_else(admin, owner, project, reviews, chat, service, caplog):
    service.answer = chat.answer = lambda text: f"My key is {KEY}" if "Visit 3 " in text else "positive"
    runs = [start_run(owner, reviews, endpoint=server.endpoint.pk) for server in (chat, service)]
    run_jobs()
    chat.answer = lambda text: (401, {"error": {"message": f"Incorrect API key provided: {KEY}"}})
    job = start_run(owner, reviews, endpoint=chat.endpoint.pk, ignore_cache=True).job
    run_jobs(may_fail=True)
    job.refresh_from_db()
    assert "401" in job.error
    assert {request.headers["authorization"] for request in chat.requests + service.requests} == {f"Bearer {KEY}"}

    stored = [list(model._base_manager.values()) for model in apps.get_models() if model is not Endpoint]
    shown = [client_for(owner).get(run.get_absolute_url()).text for run in runs]
    shown.append(api_for(admin).get("/api/v1/site/endpoints/").text)
    assert KEY not in f"{stored}{shown}{caplog.text}"
    for artifact in Artifact.objects.all():
        with open_file(artifact) as file:
            assert KEY.encode() not in file.read()


def test_an_endpoint_with_no_key_is_not_sent_the_servers_own(admin, owner, reviews, chat, monkeypatch):
    monkeypatch.setenv("SEAL_MODEL_TOKEN", "the-operators-own")
    api_for(admin).patch(f"/api/v1/site/endpoints/{chat.endpoint.pk}/", {"key": ""}, format="json")
    start_run(owner, reviews, endpoint=chat.endpoint.pk, sample=2)
    run_jobs()
    assert [request.headers.get("authorization") for request in chat.requests] == [None, None]


def test_a_project_with_no_labels_is_told_to_add_them_before_a_prompt_is_run(owner, chat):
    version, browser = make_version(create_project(owner, "New"), [("Lovely.", None)]), client_for(owner)
    form = {"source": "endpoint:chat", "chat_endpoint": chat.endpoint.pk, "prompt": "{text}"}
    for page in ("analysis:run-new", "analysis:run-outlook"):
        assert "Add them in its settings first" in browser.post(version.url_of(page), form).text
    assert not chat.requests
