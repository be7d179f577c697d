"""Members and invitations."""

from datetime import timedelta
from typing import Literal

from django.db import transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from seal_platform.errors import BadInput, Conflict, NotAllowed, NotFound
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.accounts import account_for, password_link_path
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.fresh_start import start_afresh_as_owner
from seal_platform.projects.actions.revoking import revoke_all, revoke_links_made_by
from seal_platform.projects.events import labeller_left
from seal_platform.projects.models import ApiToken, Invitation, Membership, Project, Removal, Role, SignInLink, User
from seal_platform.projects.queries.accounts import account_warning, why_not_afresh, would_raise_its_maker
from seal_platform.projects.queries.invitations import has_lost_its_queue, is_barred, name_queues

INVITATION_DAYS = 14
NO_WAY_TO_AN_ACCOUNT = "A project token cannot make a way into an account. Use the page, or a personal token."

# What to do with an account that the address already has.
AccountChoice = Literal["", "keep", "afresh"]


def _check_role(role: str) -> None:
    if role not in Role.values:
        raise BadInput(f"“{role}” is not a role. Choose from: {', '.join(Role.values)}.")


@transaction.atomic
def add_member(
    user: User, project: Project, email: str, role: str, account: AccountChoice = ""
) -> tuple[Membership, str]:
    """Add someone, or change their role. For a new or restarted account, also return the path that lets them in.

    A project token gets no such path.
    """
    require(user, project, Can.MANAGE)
    _check_role(role)
    person, is_new = account_for(email, claim=User.Claim.ADDED, made_by=user)
    link = ""
    if is_new:
        if user.confined_to_project is None:
            link = password_link_path(person, created_by=user, project=project)
    elif account == "afresh":
        link = start_afresh_as_owner(user, project, person)
        person.refresh_from_db()
    elif not account and would_raise_its_maker(user, project, person, role):
        otherwise = why_not_afresh(user, person) or 'Send "afresh" instead to shut them out.'
        raise Conflict(f'{account_warning(person, user)} Send "account": "keep" to add it as it is. {otherwise}')
    membership, joined = Membership.objects.get_or_create(project=project, user=person, defaults={"role": role})
    if joined:
        record(project, user, "member.added", f"added {person.email} as {role}")
    elif membership.role != role:
        change_role(user, membership, role)
    return membership, link


def _keep_an_owner(leaving: Membership) -> None:
    # Locked, or two owners could each remove the other.
    owners = leaving.project.memberships.select_for_update(of=["self"]).filter(role=Role.OWNER, user__is_active=True)
    if [owner.pk for owner in owners] == [leaving.pk]:
        raise Conflict("A project needs an owner. Make someone else an owner first.")


@transaction.atomic
def change_role(user: User, membership: Membership, role: str) -> None:
    require(user, membership.project, Can.MANAGE)
    _check_role(role)
    if role != Role.OWNER:
        _keep_an_owner(membership)
    if role not in (Role.OWNER, membership.role):
        revoke_links_made_by(membership.user, membership.project)
    stops_labelling = membership.role in Can.LABEL.value and role not in Can.LABEL.value
    membership.role = role
    membership.save(update_fields=["role"])
    if stops_labelling:
        labeller_left.send(membership.project, membership.user)
    record(membership.project, user, "member.changed", f"gave {membership.user.email} the role {role}")


@transaction.atomic
def remove_member(user: User, membership: Membership) -> None:
    """Take someone off the project, and end their links and tokens there. Their answers and decisions stay."""
    project, person = membership.project, membership.user
    require(user, project, Can.MANAGE)
    _keep_an_owner(membership)
    revoke_links_made_by(person, project)
    for kind in (ApiToken, SignInLink):
        revoke_all(kind, user=person, project=project)
    Removal.objects.update_or_create(project=project, user=person, defaults={"removed_at": timezone.now()})
    record(project, user, "member.removed", f"removed {person.email}")
    membership.delete()
    if membership.role in Can.LABEL.value:
        labeller_left.send(project, person)


@transaction.atomic
def invite(
    user: User, project: Project, role: str, landing: str = "", days: int = INVITATION_DAYS
) -> tuple[Invitation, str]:
    """A link for any number of people, and its path, which is shown only now. Reviewers may invite annotators."""
    require(user, project, Can.EDIT if role == Role.ANNOTATOR else Can.MANAGE)
    _check_role(role)
    if user.confined_to_project is not None:
        raise NotAllowed(NO_WAY_TO_AN_ACCOUNT)
    invitation, secret = Invitation.issue(
        project=project, role=role, landing=landing, created_by=user, expires_at=timezone.now() + timedelta(days=days)
    )
    record(project, user, "invitation.created", f"made an invitation link for {_purpose(invitation)}")
    return invitation, reverse("projects:join", args=[secret])


def _purpose(invitation: Invitation) -> str:
    name_queues(invitation.project, [invitation])
    return f"the queue {invitation.queue_name}" if invitation.queue_name else f"the role {invitation.role}"


@transaction.atomic
def revoke_invitation(user: User, invitation: Invitation) -> None:
    require(user, invitation.project, Can.EDIT if invitation.created_by == user else Can.MANAGE)
    invitation.revoke()
    record(invitation.project, user, "invitation.revoked", f"revoked an invitation link for {_purpose(invitation)}")


def revoke_invitations_to(project: Project, landing: str) -> None:
    """Revoke the links that lead to a page that is going, such as a queue's. The caller has checked permission."""
    revoke_all(Invitation, project=project, landing=landing)


def open_invitation(secret: str) -> Invitation:
    invitation = Invitation.matching(secret).select_related("project", "created_by").first()
    if invitation is None:
        raise NotFound("This invitation has expired or was revoked. Ask whoever sent it for a new link.")
    name_queues(invitation.project, [invitation])
    if has_lost_its_queue(invitation):
        raise NotFound("This invitation was for a queue that has been deleted. Ask whoever sent it for a new link.")
    return invitation


def refuse_if_barred(user: User, invitation: Invitation) -> None:
    if is_barred(user, invitation):
        raise NotAllowed(
            "You were removed from this project, so this link no longer admits you. Ask one of its owners."
        )


@transaction.atomic
def accept_invitation(user: User, invitation: Invitation) -> None:
    """Add the person to the invitation's project. Someone who is already a member keeps their role."""
    project = invitation.project
    _, joined = Membership.objects.get_or_create(project=project, user=user, defaults={"role": invitation.role})
    if joined:
        refuse_if_barred(user, invitation)
        Invitation.objects.filter(pk=invitation.pk).update(uses=F("uses") + 1)
        record(project, user, "member.joined", f"joined by link as {invitation.role}")


@transaction.atomic
def join_as_newcomer(invitation: Invitation, name: str, email: str, password: str) -> User:
    user, is_new = account_for(email, name, claim=User.Claim.JOINED, made_by=invitation.created_by)
    if not is_new:
        raise Conflict(
            "This address already has an account. Sign in, and you will come back to this invitation. "
            "If you never made one, ask the project’s owner to add your address and start its account afresh."
        )
    user.set_password(password)
    user.save(update_fields=["password"])
    accept_invitation(user, invitation)
    return user
