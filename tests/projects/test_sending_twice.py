import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import patch

import pytest
import requests
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone

from analysis.models.runs import ModelRun
from annotations.actions.leases import claim
from annotations.actions.queues import create_queue
from annotations.models.queues import Queue
from seal_platform.errors import Conflict
from seal_platform.operations import tables
from seal_platform.projects import idempotency
from seal_platform.projects.actions.team import invite
from seal_platform.projects.models import ApiToken, Invitation, Project, Submission, User
from suites.models.suites import Suite
from tests.support.live_site import LiveSite
from tests.support.markup import Tab, form_with, words_of
from tests.support.queues import make_queue
from tests.support.site import api_for, make_version
from tests.support.suites import GOLD, decide, make_data, select

NEWCOMER = {"name": "New", "email": "new@example.com", "password": "a long pass phrase"}


def at_once(send, senders):
    start = threading.Barrier(len(senders))

    def run(sender):
        start.wait()
        try:
            return send(sender)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(senders)) as pool:
        return list(pool.map(run, senders))


def new_project(user, **typed):
    return Tab(user, "/projects/new/", "Create project", **{"name": "Tickets", **typed})


@pytest.mark.parametrize("model", [Project, ModelRun, Queue, Suite, User], ids=lambda model: model.__name__)
def test_a_form_sent_four_times_at_once_makes_one(transactional_db, owner, project, model):
    version = make_data(project)
    create_queue(owner, project, "Negation", selection=select(version, range(6)))
    decide(project, GOLD)
    larger = make_version(project, [(f"text {row}", ["negative", "positive"][row % 2]) for row in range(40)], "Larger")
    tab = {
        Project: lambda: new_project(owner),
        ModelRun: lambda: Tab(owner, f"/datasets/{larger.dataset_id}/runs/new/", "Run", source="baseline"),
        Queue: lambda: Tab(owner, f"/projects/{project.pk}/queues/new/?dataset={version.dataset_id}", "Create queue"),
        Suite: lambda: Tab(owner, f"/projects/{project.pk}/suites/add/", "Add and freeze"),
        User: lambda: Tab(None, invite(owner, project, "annotator")[1], "Join", **NEWCOMER),
    }[model]()
    before = model.objects.count()
    replies = at_once(tab.send, [tab.twin() for _ in range(4)])
    assert model.objects.count() == before + 1
    assert {(reply.status_code, reply.get("Location")) for reply in replies} == {(302, replies[0].url)}
    assert sum("Idempotent-Replayed" in reply for reply in replies) == 3


def test_two_web_processes_make_one_between_them(migrated_home):
    with LiveSite(migrated_home) as one, LiveSite(migrated_home) as other:
        token = one.run("token", "lead@example.com", "--admin")
        one.serve("web"), other.serve("web")

        def create(site):
            headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": "1"}
            return requests.post(f"{site.address}/api/v1/projects/", json={"name": "Tickets"}, headers=headers)

        replies = at_once(create, [one, other] * 4)
    assert {(reply.status_code, reply.json()["id"]) for reply in replies} == {(201, 1)}


def test_every_post_form_in_the_templates_carries_a_key():
    """htmx's requests get theirs from seal.js."""
    templates = settings.TEMPLATES[0]["DIRS"][0].rglob("*.html")
    forms = [(path, form) for path in templates for form in re.findall(r"<form\b.*?</form>", path.read_text(), re.S)]
    posted = [(path, form) for path, form in forms if re.search(r"""method=["']?post""", form, re.I)]
    assert len(posted) > 90
    assert [path.name for path, form in posted if "{% csrf_token %}" not in form] == []


@pytest.mark.parametrize("first_reply_arrives", [False, True])
def test_the_second_click_on_join_leaves_the_person_signed_in(owner, project, first_reply_arrives):
    tab = Tab(None, invite(owner, project, "viewer")[1], "Join", **NEWCOMER)
    tab.send(None if first_reply_arrives else tab.twin())
    landed = tab.send(follow=True)
    assert landed.context["user"].email == NEWCOMER["email"]
    assert landed.redirect_chain == [(project.get_absolute_url(), 302)]
    assert Invitation.objects.get().uses == 1


def test_another_browser_is_not_given_the_reply(owner, project):
    link = invite(owner, project, "viewer")[1]
    tab, stranger = Tab(None, link, "Join", **NEWCOMER), Tab(None, link, "Join")
    tab.send()
    assert settings.SESSION_COOKIE_NAME not in tab.send(stranger.client).cookies


def test_a_secret_is_shown_after_the_second_click_and_then_never(owner):
    tab = Tab(owner, "/account/", "token", name="Laptop")
    pages = [tab.send(follow=True) for _ in range(2)]
    secret = pages[1].context["secret"]["value"]
    assert ApiToken.matching(secret).get() == ApiToken.objects.get()
    assert secret not in tab.client.get("/account/").text


def test_a_secret_is_not_shown_to_whoever_signs_in_next(owner, outsider):
    tab = Tab(owner, "/account/", "token", name="Laptop")
    tab.send()
    tab.client.force_login(outsider)
    assert tab.client.get("/account/").context["secret"] is None


def test_a_changed_form_or_a_fresh_page_is_a_new_request(owner):
    tab = new_project(owner)
    tab.send(), tab.send(), tab.send(name="Emails")
    tab.send(**form_with(tab.client.get(tab.address), "Create project").values | {"name": "Tickets"})
    assert sorted(Project.objects.values_list("name", flat=True)) == ["Emails", "Tickets", "Tickets"]


def test_a_form_counts_again_after_its_browser_has_sent_another(owner, project):
    queue = make_queue(project)
    first = Tab(owner, queue.get_absolute_url(), "Pause")
    second = Tab(first.client, queue.get_absolute_url(), "Pause")
    for tab, state in [(first, "paused"), (second, "open"), (first, "paused")]:
        assert ["Idempotent-Replayed" in tab.send(state=state) for _ in range(2)] == [False, True]
        assert Queue.objects.get().state == state
    new_project(owner).send()
    assert "Idempotent-Replayed" in first.send(state="paused")


def test_after_signing_out_the_reply_that_signed_one_in_is_not_given_again(owner, project):
    tab = Tab(None, invite(owner, project, "viewer")[1], "Join", **NEWCOMER)
    tab.send()
    Tab(tab.client, "/", "Sign out").send()
    assert "Idempotent-Replayed" not in tab.send()


def test_a_late_repeat_says_why_nothing_happened(owner, monkeypatch):
    tab = new_project(owner)
    assert "sent already" not in words_of(tab.send(follow=True)) + words_of(tab.send(follow=True))
    monkeypatch.setattr(idempotency, "DOUBLE_CLICK_SECONDS", 0)
    assert "sent already" in words_of(tab.send(follow=True))
    assert Project.objects.count() == 1


@pytest.mark.parametrize(
    ("address", "button", "action", "model"),
    [
        ("/projects/new/", "Create project", "projects.create_project", Project),
        ("/account/", "token", "account.create_token", ApiToken),
    ],
)
@pytest.mark.parametrize("fault", [Conflict("Not now."), RuntimeError("A bug.")])
def test_a_form_that_failed_can_be_sent_again(owner, address, button, action, model, fault):
    tab = Tab(owner, address, button, name="Tickets")
    tab.client.raise_request_exception = False
    with patch(f"seal_platform.projects.views.{action}", side_effect=fault):
        tab.send()
    assert not model.objects.exists()
    tab.send()
    assert model.objects.count() == 1


def test_a_file_counts_by_its_content(owner, project):
    tab = Tab(owner, f"/projects/{project.pk}/upload/", "folder")
    contents = [
        b"text\nOne\n",
        b"text\nOne\n",
        b"text\nTwo\n",
        b"text\n" + b"Large enough for a file on disk\n" * 10**5,
    ]
    places = [tab.send(file=SimpleUploadedFile("rows.csv", content)).url for content in contents]
    assert places[0] == places[1] != places[2]
    assert sorted(upload.file.size for upload in project.uploads.all()) == sorted(map(len, contents[1:]))


def test_a_repeat_gives_up_waiting_and_later_takes_over_from_a_dead_server(owner, monkeypatch):
    tab = new_project(owner)
    with patch("seal_platform.projects.views.projects.create_project", side_effect=SystemExit):  # noqa: SIM117
        with pytest.raises(SystemExit):
            tab.send()
    monkeypatch.setattr(idempotency, "WAIT_SECONDS", 0.2)
    assert tab.send().status_code == 503
    monkeypatch.undo()
    Submission.objects.update(started_at=timezone.now() - timedelta(minutes=11))
    assert tab.send().status_code == 302
    assert Project.objects.count() == 1


def test_replies_are_swept_after_a_day_and_left_out_of_backups(owner):
    new_project(owner).send()
    Submission.objects.update(started_at=timezone.now() - timedelta(hours=25))
    new_project(owner).send()
    assert Submission.objects.count() == 1
    assert "Submission" not in [model.__name__ for model in tables.lasting_models(tables.applied_migrations())]


def test_an_api_key_belongs_to_its_token_and_its_reply_is_not_readable(owner, outsider):
    mine, theirs = api_for(owner), api_for(outsider)

    def create(client, key):
        return client.post("/api/v1/tokens/", {"name": "CI"}, headers={"Idempotency-Key": key}).json()

    first = create(mine, "1")
    assert create(mine, "1") == first
    assert len({first["token"], create(mine, "2")["token"], create(theirs, "1")["token"]}) == 3
    assert not Submission.objects.filter(reply__contains=first["token"]).exists()


def test_an_upload_through_the_api_can_be_retried(owner, project):
    api, headers = api_for(owner), {"Idempotency-Key": "1"}
    for _ in range(2):
        file = SimpleUploadedFile("rows.csv", b"text,label\nFine,positive\n")
        reply = api.post(f"/api/v1/projects/{project.pk}/datasets/", {"file": file}, "multipart", headers=headers)
        assert reply.status_code == 202
    assert project.jobs.count() == 1


def test_saving_an_answer_does_not_pay_for_it(owner, project, django_assert_max_num_queries):
    tab, [task] = new_project(owner), claim(owner, make_queue(project))
    headers = {"X-CSRFToken": tab.values["csrfmiddlewaretoken"]}
    with django_assert_max_num_queries(50) as queries:
        address, answer = f"/api/v1/tasks/{task.pk}/answers/", {"labels": ["positive"]}
        assert tab.client.post(address, answer, "application/json", headers=headers).status_code == 201
    assert not [query for query in queries if "submission" in query["sql"]]
