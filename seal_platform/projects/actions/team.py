"""Members and invitations."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.accounts import account_for, password_link_path
from seal_platform.projects.actions.events import record
from seal_platform.projects.events import labeller_left
from seal_platform.projects.models import Invitation, Membership, Project, Role, User

INVITATION_DAYS = 14


def _check_role(role: str) -> None:
    if role not in Role.values:
        raise BadInput(f"“{role}” is not a role. Choose from: {', '.join(Role.values)}.")


@transaction.atomic
def add_member(user: User, project: Project, email: str, role: str) -> tuple[Membership, str]:
    """Add someone, or change their role. For a new account, also return the path that lets them in."""
    require(user, project, Can.MANAGE)
    _check_role(role)
    person, is_new = account_for(email)
    membership, joined = Membership.objects.get_or_create(project=project, user=person, defaults={"role": role})
    if joined:
        record(project, user, "member.added", f"added {person.email} as {role}")
    elif membership.role != role:
        change_role(user, membership, role)
    return membership, password_link_path(person) if is_new else ""


def _keep_an_owner(leaving: Membership) -> None:
    # Locked, or two owners could each remove the other.
    owners = leaving.project.memberships.select_for_update().filter(role=Role.OWNER)
    if [owner.pk for owner in owners] == [leaving.pk]:
        raise Conflict("A project needs an owner. Make someone else an owner first.")


def _revoke_invitations_by(member: Membership) -> None:
    # Or they could open a link of their own and have their role back.
    Invitation.valid().filter(project=member.project, created_by=member.user).update(revoked_at=timezone.now())


@transaction.atomic
def change_role(user: User, membership: Membership, role: str) -> None:
    require(user, membership.project, Can.MANAGE)
    _check_role(role)
    if role != Role.OWNER:
        _keep_an_owner(membership)
    if role not in (Role.OWNER, membership.role):
        _revoke_invitations_by(membership)
    stops_labelling = membership.role in Can.LABEL.value and role not in Can.LABEL.value
    membership.role = role
    membership.save(update_fields=["role"])
    if stops_labelling:
        labeller_left.send(membership.project, membership.user)
    record(membership.project, user, "member.changed", f"gave {membership.user.email} the role {role}")


@transaction.atomic
def remove_member(user: User, membership: Membership) -> None:
    """Take someone off the project, and revoke their invitations. Their answers and decisions stay."""
    require(user, membership.project, Can.MANAGE)
    _keep_an_owner(membership)
    _revoke_invitations_by(membership)
    record(membership.project, user, "member.removed", f"removed {membership.user.email}")
    membership.delete()
    if membership.role in Can.LABEL.value:
        labeller_left.send(membership.project, membership.user)


@transaction.atomic
def invite(
    user: User, project: Project, role: str, landing: str = "", days: int = INVITATION_DAYS
) -> tuple[Invitation, str]:
    """A link for any number of people, and its path, which is shown only now. Reviewers may invite annotators."""
    require(user, project, Can.EDIT if role == Role.ANNOTATOR else Can.MANAGE)
    _check_role(role)
    invitation, secret = Invitation.issue(
        project=project, role=role, landing=landing, created_by=user, expires_at=timezone.now() + timedelta(days=days)
    )
    record(project, user, "invitation.created", f"made an invitation link for the role {role}")
    return invitation, reverse("projects:join", args=[secret])


@transaction.atomic
def revoke_invitation(user: User, invitation: Invitation) -> None:
    require(user, invitation.project, Can.EDIT if invitation.created_by == user else Can.MANAGE)
    invitation.revoke()
    record(invitation.project, user, "invitation.revoked", f"revoked an invitation link for the role {invitation.role}")


def revoke_invitations_to(project: Project, landing: str) -> None:
    """Revoke the links that lead to a page that is going, such as a queue's. The caller has checked permission."""
    Invitation.valid().filter(project=project, landing=landing).update(revoked_at=timezone.now())


def open_invitation(secret: str) -> Invitation:
    invitation = Invitation.matching(secret).select_related("project", "created_by").first()
    if invitation is None:
        raise NotFound("This invitation has expired or was revoked. Ask whoever sent it for a new link.")
    return invitation


@transaction.atomic
def accept_invitation(user: User, invitation: Invitation) -> None:
    """Add the person to the invitation's project. Someone who is already a member keeps their role."""
    project = invitation.project
    _, joined = Membership.objects.get_or_create(project=project, user=user, defaults={"role": invitation.role})
    if joined:
        Invitation.objects.filter(pk=invitation.pk).update(uses=F("uses") + 1)
        record(project, user, "member.joined", f"joined by link as {invitation.role}")


@transaction.atomic
def join_as_newcomer(invitation: Invitation, name: str, email: str, password: str) -> User:
    user, is_new = account_for(email, name)
    if not is_new:
        raise Conflict("This address already has an account. Sign in, and you will come back to this invitation.")
    user.set_password(password)
    user.save(update_fields=["password"])
    accept_invitation(user, invitation)
    return user
