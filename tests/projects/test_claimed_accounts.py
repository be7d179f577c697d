"""Accounts that somebody else made, and adding someone who is a member already."""

import re

import pytest
from django.core.management import call_command
from django.test import Client

from seal_platform.projects.actions.accounts import local_admin
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.actions.team import invite
from seal_platform.projects.models import User
from tests.projects.test_team import NEWCOMER, signed_in_as
from tests.support.site import api_for, client_for, make_version
from tests.support.team import NEW, PASSWORD, add, link_for, opened, role_in, with_password


@pytest.fixture
def maker(project, member):
    return member(project, "annotator")


@pytest.fixture
def scratch(maker):
    return create_project(maker, "Scratch", "single", ["a"])


@pytest.fixture(params=["by address", "by invitation"])
def holds(request, maker, scratch, admin):
    """The maker has claimed the newcomer's address. This lists who each of their ways in then opens."""
    if request.param == "by address":
        session = opened(add(maker, scratch, role="owner").json()["sign_in_link"])
        session.post("/account/", {"name": "Not them", "password": PASSWORD})
    else:
        session = Client()
        session.post(invite(maker, scratch, "owner")[1], NEWCOMER)
    person = User.objects.get(email=NEW)
    token, link = api_for(person), link_for(admin, person)
    return lambda: {signed_in_as(each) for each in (session, token, with_password(NEW), opened(link))}


def add_on_page(owner, project, email=NEW, role="reviewer", **answer):
    form = {"email": email, "role": role, **answer}
    return client_for(owner).post(f"/projects/{project.pk}/team/", form, follow=True)


def test_the_owner_is_told_who_made_the_account_and_starts_it_afresh(project, owner, maker, scratch, holds):
    question = add_on_page(owner, project)
    assert role_in(project) is None
    assert f"{maker} ({maker.email})" in question.text
    [link] = re.findall(r"/sign-in/link/[\w-]+/", add_on_page(owner, project, account="afresh").text)
    assert holds() == {None}
    assert (signed_in_as(opened(link)), role_in(project), role_in(scratch)) == (NEW, "reviewer", None)
    assert (User.objects.get(email=NEW).name, User.objects.get(email=NEW).made_by) == ("", owner)


def test_the_owner_can_keep_the_account(project, owner, scratch, holds):
    add_on_page(owner, project, account="keep")
    assert (holds(), role_in(project), role_in(scratch)) == ({NEW}, "reviewer", "owner")


def test_the_api_will_not_raise_a_teammate_unasked(project, owner, maker, holds):
    refused = add(owner, project, role="owner")
    assert (refused.status_code, maker.email in refused.text, role_in(project)) == (409, True, None)
    first, second = (add(owner, project, role="owner", account="afresh").json() for _ in range(2))
    assert holds() == {None}
    assert [signed_in_as(opened(each["sign_in_link"])) for each in (first, second)] == [None, NEW]


@pytest.mark.parametrize(("role", "status"), [("annotator", 201), ("viewer", 409), ("reviewer", 409)])
def test_the_api_refuses_only_a_role_that_allows_more_than_the_makers(project, owner, maker, scratch, role, status):
    add(maker, scratch)
    answer = add(owner, project, role=role)
    assert (answer.status_code, f"({maker.email})" in answer.text) == (status, True)


def test_the_api_suggests_a_fresh_start_only_where_it_would_work(project, owner, maker, scratch):
    add(maker, scratch)
    assert '"afresh"' in add(owner, project, role="owner").json()["detail"]
    make_version(scratch, [("Fine", "a")])
    detail = add(owner, project, role="owner").json()["detail"]
    assert ('"afresh"' in detail, "Only an administrator" in detail) == (False, True)


def test_the_api_adds_another_teams_account_with_a_warning(project, owner, outsider):
    add(outsider, create_project(outsider, "Theirs"))
    added = add(owner, project)
    assert (added.status_code, outsider.email in added.json()["warning"]) == (201, True)
    assert f"Account made by {outsider.email}" in client_for(owner).get(f"/projects/{project.pk}/team/").text


@pytest.mark.parametrize("who", ["owner", "admin"])
def test_an_account_of_ones_own_or_an_administrators_making_raises_no_question(request, project, owner, who):
    maker = request.getfixturevalue(who)
    add(maker, create_project(maker, "Earlier"))
    add_on_page(owner, project)
    assert role_in(project) == "reviewer"


@pytest.mark.parametrize("use", ["has data", "only owner", "worked", "administrator", "by command", "by administrator"])
def test_an_account_in_real_use_is_out_of_an_owners_reach(project, owner, maker, scratch, admin, use):
    if use == "by command":
        call_command("token", NEW)
    elif use == "by administrator":
        add(admin, create_project(admin, "Official"))
    else:
        add(owner, project)
    person = User.objects.get(email=NEW)
    if use == "has data":
        make_version(project, [("Fine", "positive")])
    elif use == "only owner":
        create_project(person, "Their own")
    elif use == "worked":
        project.jobs.create(kind="import", lane="files", title="Importing", created_by=person)
    elif use == "administrator":
        call_command("token", NEW, "--admin")
    session = client_for(person)
    refused = add(maker, scratch, account="afresh")
    assert (refused.status_code, "Only an administrator" in refused.text) == (403, True)
    assert 'value="afresh"' not in add_on_page(maker, scratch).text
    assert signed_in_as(session) == NEW


@pytest.mark.parametrize("way", ["page", "api", "command"])
def test_an_administrator_starts_any_account_afresh(admin, scratch, holds, way, capsys):
    make_version(scratch, [("Fine", "a")])
    person = User.objects.get(email=NEW)
    left_behind = invite(person, scratch, "owner")[1]
    answer = {
        "page": lambda: client_for(admin).post(f"/site/people/{person.pk}/", {"do": "afresh"}, follow=True).text,
        "api": lambda: api_for(admin).post(f"/api/v1/site/users/{person.pk}/fresh-start/").text,
        "command": lambda: call_command("link", NEW, "--afresh") or capsys.readouterr().out,
    }[way]()
    [link] = re.findall(r"/sign-in/link/[\w-]+/", answer)
    assert (holds(), Client().get(left_behind).status_code) == ({None}, 404)
    assert (signed_in_as(opened(link)), role_in(scratch)) == (NEW, "owner")


def test_whoever_makes_an_administrator_is_told_who_made_the_account(admin, maker, scratch, capsys):
    add(maker, scratch)
    warning = f"was made by {maker} ({maker.email})"
    assert warning in client_for(admin).get("/site/people/").text
    assert maker.email in [each["made_by"] for each in api_for(admin).get("/api/v1/site/users/").json()["results"]]
    call_command("token", NEW, "--admin")
    assert warning in capsys.readouterr().err


def test_claiming_the_local_administrators_address_gains_nothing(maker, scratch):
    session = opened(add(maker, scratch, "admin@localhost").json()["sign_in_link"])
    assert local_admin().email == "admin@localhost"
    assert signed_in_as(session) is None


def test_adding_a_member_again_asks_before_their_role_changes(project, owner, maker):
    question = add_on_page(owner, project, maker.email.upper(), "owner")
    assert role_in(project, maker.email) == "annotator"
    assert f"Change the role of {maker}?" in question.text
    add_on_page(owner, project, maker.email, "owner", account="keep")
    assert role_in(project, maker.email) == "owner"
    assert "is already on the team" in add_on_page(owner, project, maker.email, "owner").text
    assert add_on_page(owner, project, owner.email, "annotator", account="keep").status_code == 200


def test_only_an_owner_learns_who_made_an_account(project, member, maker, scratch):
    add(maker, scratch)
    assert "was made by" not in add_on_page(member(project, "viewer"), project).text
