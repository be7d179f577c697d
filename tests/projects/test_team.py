import json
import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone
from rest_framework.test import APIClient

from seal_platform.projects.actions.accounts import create_token, sign_in_path
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.actions.team import invite
from seal_platform.projects.models import ApiToken, Invitation, Project, SiteSettings, User
from tests.support.site import api_for, client_for, make_version

NEWCOMER = {"name": "New", "email": "New@Example.com", "password": "a long pass phrase"}


def bearer(token):
    return APIClient(headers={"Authorization": f"Bearer {token}"})


def signed_in_as(client):
    return client.get("/api/v1/me/").json().get("email")


def test_a_project_is_made_with_its_labels_in_order_and_is_nobody_elses(owner, outsider):
    made = api_for(owner).post("/api/v1/projects/", {"name": "Mood", "mode": "any", "labels": ["sad", "007", "glad"]})
    assert (made.status_code, made.json()["labels"]) == (201, ["sad", "007", "glad"])
    assert api_for(outsider).get(f"/api/v1/projects/{made.json()['id']}/").status_code == 404
    assert api_for(outsider).get("/api/v1/projects/").json()["results"] == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"labels": ["Joy", "joy"]}, "differ only in case"),
        ({"labels": ["a\nb"]}, "line break"),
        ({"mode": "x"}, "mode"),
    ],
)
def test_a_bad_project_is_refused_whole(owner, body, message):
    refused = api_for(owner).post("/api/v1/projects/", {"name": "Mood", **body})
    assert refused.status_code == 400
    assert message in str(refused.json())
    assert not Project.objects.exists()


def test_the_goemotions_preset_has_its_ids_order_and_ekman_groups(owner, shared_data):
    client_for(owner).post("/projects/new/", {"name": "Emotions", "preset": "goemotions"})
    project = Project.objects.get()
    assert project.label_names() == (shared_data / "goemotions/emotions.txt").read_text().split()
    for group, names in json.loads((shared_data / "goemotions/ekman_mapping.json").read_text()).items():
        assert set(project.labels.filter(group=group).values_list("name", flat=True)) == set(names)


def test_the_mode_is_fixed_once_there_is_data(project, owner):
    api, url = api_for(owner), f"/api/v1/projects/{project.pk}/"
    assert api.patch(url, {"mode": "multi"}).json()["mode"] == "multi"
    make_version(project, [("Fine", "positive")])
    assert api.patch(url, {"mode": "single"}).status_code == 409


def test_a_label_is_moved_described_and_retired(project, owner):
    label = project.labels.get(name="positive")
    form = {"description": "Happy", "examples": "Yes!\n\nGreat", "place": 1, "retired": "on"}
    client_for(owner).post(f"/labels/{label.pk}/", form)
    label.refresh_from_db()
    assert label.examples == ["Yes!", "Great"]
    assert (project.label_names(), project.active_label_names()) == (["positive", "negative"], ["negative"])


def test_an_invitation_link_is_shown_once_and_lets_a_newcomer_in_with_its_role(project, owner):
    lead, team = client_for(owner), f"/projects/{project.pk}/team/"
    [link] = re.findall(r"/join/[\w-]+/", lead.post(team, {"role": "reviewer"}, follow=True).text)
    assert link not in lead.get(team).text
    assert link.split("/")[2] not in str(Invitation.objects.values())
    newcomer = Client()
    assert newcomer.post(link, NEWCOMER).url == project.get_absolute_url()
    assert signed_in_as(newcomer) == "new@example.com"
    assert project.memberships.get(user__email="new@example.com").role == "reviewer"


def test_an_invitation_neither_takes_over_an_account_nor_lowers_a_role(project, owner):
    _, link = invite(owner, project, "annotator", "/account/")
    stranger = Client()
    assert "already has an account" in stranger.post(link, {**NEWCOMER, "email": owner.email}).text
    assert signed_in_as(stranger) is None
    assert client_for(owner).post(link).url == "/account/"
    assert project.memberships.get().role == "owner"


@pytest.mark.parametrize("end", ["expires_at", "revoked_at"])
def test_ended_invitations_and_tokens_stop_working(project, owner, end):
    (_, link), (_, token) = invite(owner, project, "viewer"), create_token(owner, "CI")
    assert bearer(token).get("/api/v1/me/").status_code == 200
    assert token not in str(ApiToken.objects.values())
    for model in (Invitation, ApiToken):
        model.objects.update(**{end: timezone.now() - timedelta(seconds=1)})
    assert Client().post(link, NEWCOMER).status_code == 404
    assert bearer(token).get("/api/v1/me/").status_code == 401


def test_a_reviewer_can_invite_only_annotators(project, member):
    api, url = api_for(member(project, "reviewer")), f"/api/v1/projects/{project.pk}/invitations/"
    assert [api.post(url, {"role": role}).status_code for role in ("annotator", "owner")] == [201, 403]


def test_adding_a_member_gives_a_link_only_for_a_new_account(project, owner, outsider):
    api, url = api_for(owner), f"/api/v1/projects/{project.pk}/members/"
    known = api.post(url, {"email": outsider.email, "role": "viewer"})
    assert (known.status_code, "sign_in_link" in known.json()) == (201, False)
    link = api.post(url, {"email": "new@example.com", "role": "annotator"}).json()["sign_in_link"]
    newcomer = Client()
    newcomer.get(link)
    assert signed_in_as(newcomer) is None
    newcomer.post(link)
    assert signed_in_as(newcomer) == "new@example.com"


def test_the_last_owner_stays(project, owner):
    api, url = api_for(owner), f"/api/v1/members/{project.memberships.get().pk}/"
    assert (api.delete(url).status_code, api.patch(url, {"role": "viewer"}).status_code) == (409, 409)


def test_a_project_token_reaches_only_its_project(project, owner):
    other = api_for(owner).post("/api/v1/projects/", {"name": "Other"}).json()["id"]
    ci = bearer(api_for(owner).post(f"/api/v1/projects/{project.pk}/tokens/", {"name": "CI"}).json()["token"])
    assert ci.get(f"/api/v1/projects/{project.pk}/").status_code == 200
    assert ci.get(f"/api/v1/projects/{other}/").status_code == 404
    assert ci.post("/api/v1/tokens/", {"name": "wider"}).status_code == 403


def test_a_sign_in_link_works_once(owner):
    link, first, second = sign_in_path(owner), Client(), Client()
    first.get(link)
    assert second.get(link).status_code == 404
    assert (signed_in_as(first), signed_in_as(second)) == (owner.email, None)


def test_a_forgotten_password_is_reset_by_link_and_otherwise_needs_the_old_one(owner, capsys):
    owner.set_password("the forgotten one")
    owner.save()
    assert "not your current password" in client_for(owner).post("/account/", {"password": "a new pass phrase"}).text
    call_command("link", owner.email)
    client = Client()
    client.post(client.post(capsys.readouterr().out.strip()).url, {"password": "a new pass phrase"})
    again = Client()
    again.post("/sign-in/", {"login": owner.email.upper(), "password": "a new pass phrase"})
    assert signed_in_as(again) == owner.email


def test_guessing_passwords_is_throttled(owner):
    owner.set_password("the right one")
    owner.save()
    client = Client()
    for guess in range(6):
        client.post("/sign-in/", {"login": owner.email, "password": f"guess {guess}"})
    assert "Too many" in client.post("/sign-in/", {"login": owner.email, "password": "the right one"}).text
    assert signed_in_as(client) is None


def test_a_deactivated_person_loses_their_session_and_tokens(owner, admin):
    client, api = client_for(owner), api_for(owner)
    client_for(admin).post(f"/site/people/{owner.pk}/", {"do": "deactivate"})
    assert (signed_in_as(client), signed_in_as(api)) == (None, None)


def test_endpoint_keys_are_never_shown_again(admin):
    api, client = api_for(admin), client_for(admin)
    chat = {"chat_url": "http://127.0.0.1:1/v1", "chat_model": "small"}
    assert "sk-secret" not in api.patch("/api/v1/site/", {**chat, "chat_key": "sk-secret"}).text
    client.post("/site/", {**chat, "naming_prompt": "paper", "allowed_models": "distilbert/*"})
    site = SiteSettings.load()
    assert (site.chat_key, site.naming_prompt) == ("sk-secret", "paper")
    assert site.allows_model("distilbert/any") and not site.allows_model("other/any")
    assert "sk-secret" not in client.get("/site/").text + api.get("/api/v1/site/events/").text


def test_the_token_command_prints_only_a_token(seal, db, capsys):
    finished = seal("token", "lead@example.com", "--admin")
    assert re.fullmatch(r"seal_[\w-]+\n", finished.stdout)
    refused = seal("token", "nobody")
    assert (refused.returncode, "not an email address" in refused.stderr, "Traceback" in refused.stderr) == (
        2,
        True,
        False,
    )
    call_command("token", "lead@example.com", "--admin")
    assert bearer(capsys.readouterr().out.strip()).get("/api/v1/me/").json()["is_admin"]
    assert not User.objects.get().has_usable_password()


@pytest.mark.parametrize("path", ["/", "/projects/{}/team/", "/projects/{}/activity/", "/projects/{}/jobs/"])
def test_lists_keep_their_query_budget(project, owner, member, path, django_assert_max_num_queries):
    for number in range(15):
        invite(member(project, "owner"), project, "viewer")
        create_project(owner, f"Project {number}")
        project.jobs.create(kind="import", lane="files", title="Importing", created_by=owner)
    client = client_for(owner)
    with django_assert_max_num_queries(6):
        assert client.get(path.format(project.pk)).status_code == 200


@pytest.mark.parametrize("method", ["delete", "patch"])
def test_a_removed_or_demoted_owner_cannot_come_back_by_their_own_link(project, owner, member, method):
    leaving = member(project, "owner")
    _, link = invite(leaving, project, "owner")
    url = f"/api/v1/members/{project.memberships.get(user=leaving).pk}/"
    getattr(api_for(owner), method)(url, {"role": "viewer"})
    assert Client().post(link, NEWCOMER).status_code == 404
