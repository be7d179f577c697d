"""Sites that were in use before makers and removals were stored learn them from the audit log."""

from importlib import import_module

from django.apps import apps
from django.test import Client

from seal_platform.projects.actions.accounts import create_token
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.actions.team import invite
from seal_platform.projects.models import ApiToken, Invitation, Removal, SignInLink, User
from tests.projects.test_team import NEWCOMER, signed_in_as
from tests.support.site import api_for, client_for
from tests.support.team import NEW, PASSWORD, add, link_for, member_url, opened

migration = import_module("seal_platform.projects.migrations.0005_claims_and_removals_from_the_log")


def forget_and_upgrade():
    User.objects.update(claim="", made_by=None)
    Removal.objects.all().delete()
    SignInLink.objects.update(created_by=None, project=None)
    for kind in (ApiToken, Invitation, SignInLink):
        kind.objects.update(revoked_at=None)
    for operation in migration.Migration.operations:
        operation.code(apps, None)


def test_makers_are_found(project, owner, outsider):
    add(owner, project, "added@example.com")
    add(owner, project, outsider.email)
    Client().post(invite(owner, project, "viewer")[1], NEWCOMER)
    scratch = create_project(outsider, "Scratch")
    add(outsider, scratch, "orphan@example.com")
    SignInLink.objects.update(project=None)
    scratch.delete()
    forget_and_upgrade()
    assert set(User.objects.exclude(claim="").values_list("email", "claim", "made_by")) == {
        ("added@example.com", "added", owner.pk),
        (NEW, "joined", owner.pk),
        ("orphan@example.com", "added", None),
    }


def test_what_was_outlived_ends(project, owner, admin, member):
    removed, gone = member(project, "reviewer"), member(project, "owner")
    invitation, from_gone = invite(owner, project, "viewer")[1], invite(gone, project, "owner")[1]
    token, _ = create_token(removed, "CI", project)
    api, before = api_for(owner), link_for(admin, owner)
    api.delete(member_url(project, removed))
    client_for(owner).post("/account/", {"password": PASSWORD})
    after = link_for(admin, owner)
    User.objects.filter(pk=gone.pk).update(is_active=False)
    forget_and_upgrade()
    assert (client_for(removed).post(invitation).status_code, Client().get(from_gone).status_code) == (403, 404)
    assert token not in ApiToken.valid()
    assert [signed_in_as(each) for each in (opened(before), opened(after), api)] == [None, owner.email, owner.email]
