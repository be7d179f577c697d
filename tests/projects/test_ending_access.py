"""No link, token or session outlives the password, membership or account that it rested on."""

import re
from unittest.mock import patch

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from seal_platform.projects.actions.accounts import account_for, create_token, make_admin
from seal_platform.projects.actions.team import invite
from seal_platform.projects.models import User
from tests.projects.test_team import NEWCOMER, bearer, signed_in_as
from tests.support.site import api_for, client_for
from tests.support.team import NEW, PASSWORD, add, link_for, member_url, opened, role_in, with_password


def set_account(admin, person, **changes):
    assert api_for(admin).patch(f"/api/v1/site/users/{person.pk}/", changes).status_code == 200


def test_a_removed_member_is_refused_by_their_invitation_which_still_admits_others(project, owner, outsider):
    link, another = (invite(owner, project, role)[1] for role in ("reviewer", "viewer"))
    browser = Client()
    browser.post(link, NEWCOMER)
    removed = User.objects.get(email=NEW)
    api_for(owner).delete(member_url(project, removed))
    for answer in (
        browser.post(link),
        browser.get(link),
        browser.post(another),
        api_for(removed).post(f"/api/v1{link}"),
    ):
        assert (answer.status_code, "You were removed" in answer.text) == (403, True)
    assert role_in(project) is None
    client_for(outsider).post(link)
    assert role_in(project, outsider.email) == "reviewer"


def test_a_later_invitation_admits_them_until_they_are_removed_again(project, owner, member):
    person = member(project)
    api_for(owner).delete(member_url(project, person))
    link = invite(owner, project, "viewer")[1]
    client_for(person).post(link)
    assert role_in(project, person.email) == "viewer"
    api_for(owner).delete(member_url(project, person))
    assert client_for(person).post(link).status_code == 403
    assert add(owner, project, person.email).status_code == 201
    assert client_for(person).get(link).url == project.get_absolute_url()


def test_removing_someone_tells_the_owner_of_their_other_ways_back(project, owner, member):
    leaving = member(project, "owner")
    add(leaving, project)
    invite(owner, project, "viewer")
    page = client_for(owner).post(f"/members/{leaving.memberships.get().pk}/remove/", follow=True).text
    assert "but not another address" in page
    assert f"may be able to open them: {NEW}" in page


def test_a_removed_members_project_token_stays_dead_when_they_return(project, owner, member):
    person = member(project, "reviewer")
    token, personal = bearer(create_token(person, "CI", project)[1]), api_for(person)
    api_for(owner).delete(member_url(project, person))
    add(owner, project, person.email, "reviewer")
    assert [each.get(f"/api/v1/projects/{project.pk}/").status_code for each in (token, personal)] == [401, 200]


@pytest.mark.parametrize("end", ["removed", "demoted", "deactivated", "newcomer removed", "project deleted"])
def test_the_sign_in_link_of_a_new_member_ends_with_its_makers_right(project, owner, admin, member, end):
    maker = member(project, "owner")
    added, api = add(maker, project, role="owner").json(), api_for(owner)
    {
        "removed": lambda: api.delete(member_url(project, maker)),
        "demoted": lambda: api.patch(member_url(project, maker), {"role": "reviewer"}),
        "deactivated": lambda: set_account(admin, maker, is_active=False),
        "newcomer removed": lambda: api.delete(f"/api/v1/members/{added['id']}/"),
        "project deleted": lambda: api.delete(f"/api/v1/projects/{project.pk}/"),
    }[end]()
    assert signed_in_as(opened(added["sign_in_link"])) is None


def test_a_former_administrators_links_end(admin, owner):
    former = make_admin(account_for("former@example.com")[0])
    link = link_for(former, owner)
    set_account(admin, former, is_admin=False)
    assert signed_in_as(opened(link)) is None


def test_setting_a_password_through_one_link_kills_the_other(admin, owner):
    first, second = link_for(admin, owner), link_for(admin, owner)
    browser = opened(second)
    browser.post("/account/", {"password": PASSWORD})
    assert signed_in_as(opened(first)) is None
    assert signed_in_as(browser) == signed_in_as(with_password(owner.email)) == owner.email
    assert "not your current password" in browser.post("/account/", {"password": "yet another phrase"}).text


def test_a_password_set_by_command_kills_links_and_a_new_name_does_not(admin, owner):
    first, second = link_for(admin, owner), link_for(admin, owner)
    client_for(owner).post("/account/", {"name": "Renamed"})
    assert signed_in_as(opened(first)) == owner.email
    with patch("getpass.getpass", return_value=PASSWORD):
        call_command("changepassword", owner.email)
    assert signed_in_as(opened(second)) is None


@pytest.mark.parametrize(("ticked", "left"), [({}, "owner@example.com"), ({"revoke_tokens": "on"}, None)])
def test_tokens_end_with_a_password_if_the_person_asks(owner, ticked, left):
    api = api_for(owner)
    client_for(owner).post("/account/", {"password": PASSWORD, **ticked})
    assert signed_in_as(api) == left


def test_a_reset_offers_to_end_the_tokens_of_an_account_that_someone_else_made(project, owner, admin):
    add(owner, project)
    person = User.objects.get(email=NEW)
    create_token(person, "Left behind")
    ticked = re.compile(r'name="revoke_tokens"[^>]* checked')
    assert ticked.search(opened(link_for(admin, person)).get("/account/").text)
    assert not ticked.search(client_for(person).get("/account/").text)


@pytest.mark.parametrize("way", ["page", "api", "command"])
def test_an_administrator_revokes_sign_in_links(admin, owner, outsider, way):
    links, kept = [link_for(admin, owner) for _ in range(2)], link_for(admin, outsider)
    api, url = api_for(admin), f"/api/v1/site/users/{owner.pk}/sign-in-links/"
    assert [each["created_by"] for each in api.get(url).json()["results"]] == [admin.email] * 2
    for _ in range(2):
        {
            "page": lambda: client_for(admin).post(f"/site/people/{owner.pk}/", {"do": "revoke"}),
            "api": lambda: api.delete(url),
            "command": lambda: call_command("link", owner.email, "--revoke"),
        }[way]()
    assert client_for(admin).get("/site/people/").text.count("Revoke sign-in links") == 1
    assert [signed_in_as(opened(link)) for link in (*links, kept)] == [None, None, outsider.email]


@pytest.mark.parametrize("way", ["page", "api"])
def test_an_owner_revokes_only_their_projects_sign_in_links(project, owner, admin, way):
    added, browser = add(owner, project).json(), client_for(owner)
    from_admin = link_for(admin, User.objects.get(email=NEW))
    assert "Sign-in link open" in browser.get(f"/projects/{project.pk}/team/").text
    if way == "page":
        browser.post(f"/members/{added['id']}/revoke-links/")
    else:
        api_for(owner).delete(f"/api/v1/members/{added['id']}/sign-in-links/")
    assert "Sign-in link open" not in browser.get(f"/projects/{project.pk}/team/").text
    assert [signed_in_as(opened(link)) for link in (added["sign_in_link"], from_admin)] == [None, NEW]


def test_nothing_comes_back_with_a_reactivated_account_but_its_password(project, owner, admin):
    owner.set_password(PASSWORD)
    owner.save()
    session, token, link = client_for(owner), api_for(owner), link_for(admin, owner)
    invitation = invite(owner, project, "owner")[1]
    set_account(admin, owner, is_active=False)
    assert Client().post(invitation, NEWCOMER).status_code == 404
    set_account(admin, owner, is_active=True)
    assert [signed_in_as(each) for each in (session, token, opened(link))] == [None] * 3
    assert signed_in_as(with_password(owner.email)) == owner.email


def test_no_sign_in_link_is_made_for_a_deactivated_person(owner, admin):
    set_account(admin, owner, is_active=False)
    refused = api_for(admin).post(f"/api/v1/site/users/{owner.pk}/sign-in-links/")
    assert (refused.status_code, "is deactivated" in refused.text) == (409, True)
    browser = client_for(admin)
    assert browser.post(f"/site/people/{owner.pk}/", {"do": "link"}).status_code == 409
    assert browser.get("/site/people/").text.count("Make a sign-in link") == 1
    with pytest.raises(CommandError, match="is deactivated"):
        call_command("link", owner.email)


def test_a_deactivated_owner_does_not_count_as_the_one_who_stays(project, owner, admin, member):
    set_account(admin, member(project, "owner"), is_active=False)
    assert api_for(owner).delete(member_url(project, owner)).status_code == 409
