"""Takes an account back from whoever first claimed its address."""

from django.db import transaction

from seal_platform.errors import Conflict, NotAllowed
from seal_platform.projects.access import Can, require, require_admin, require_whole_account
from seal_platform.projects.actions.accounts import close_other_ways_in, password_link_path
from seal_platform.projects.actions.events import record
from seal_platform.projects.events import labeller_left
from seal_platform.projects.models import Project, User
from seal_platform.projects.queries.accounts import memberships_beyond, why_not_afresh


@transaction.atomic
def start_afresh_as_admin(admin: User, person: User) -> str:
    """Start any account afresh. Its projects and its work stay."""
    require_admin(admin)
    if person == admin:
        raise Conflict("You cannot start your own account afresh. Change your password on your account page.")
    return start_afresh(person, admin)


@transaction.atomic
def start_afresh_as_owner(owner: User, project: Project, person: User) -> str:
    """Start an unused account afresh. It leaves other people's projects, which the link would otherwise open."""
    require(owner, project, Can.MANAGE)
    require_whole_account(owner)
    person = User.objects.select_for_update().get(pk=person.pk)
    if reason := why_not_afresh(owner, person):
        raise NotAllowed(reason)
    for membership in memberships_beyond(owner, person):
        membership.delete()
        labeller_left.send(membership.project, person)
        record(membership.project, owner, "member.removed", f"started the account {person.email} afresh, so it left")
    person.name = ""
    person.save(update_fields=["name"])
    record(project, owner, "member.restarted", f"started the account {person.email} afresh")
    return start_afresh(person, owner, project)


@transaction.atomic
def start_afresh(person: User, by: User | None = None, project: Project | None = None) -> str:
    """Close every way into an account, and return the path of a new sign-in link. There is no check of permission.

    `by` is None for a command.
    """
    close_other_ways_in(person)
    if person.claim:
        person.claim, person.made_by = User.Claim.ADDED if by else "", by
        person.save(update_fields=["claim", "made_by"])
    record(None, by, "account.restarted", f"started the account {person.email} afresh")
    return password_link_path(person, created_by=by, project=project)
