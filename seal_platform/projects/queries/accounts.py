"""Who else may hold an account. No mail is sent, so an address is only what somebody typed."""

from django.apps import apps
from django.db.models import OuterRef, QuerySet, Subquery

from seal_platform.projects.access import Can
from seal_platform.projects.models import Membership, Project, Role, SignInLink, User

ASK_AN_ADMIN = "Only an administrator can start it afresh, under Site administration → People."


def account_with(email: str) -> User | None:
    return User.objects.filter(email=email.strip().lower()).select_related("made_by").first()


def account_warning(person: User, asker: User | None = None) -> str:
    """Say who made the account, or nothing if that gives `asker` no cause for doubt."""
    maker = person.made_by
    named = f"{maker} ({maker.email})" if maker else ""
    if person.claim == User.Claim.JOINED:
        link = f"an invitation link from {named}" if maker else "an invitation link"
        return f"The account {person.email} was made by someone who held {link}. Nobody checked the address."
    # An administrator can open any account anyway.
    if not person.claim or (maker and (maker == asker or maker.is_admin)):
        return ""
    return f"The account {person.email} was made by {named or 'a project’s owner'}, who may be able to sign in to it."


def would_raise_its_maker(owner: User, project: Project, person: User, role: str) -> bool:
    """Whether the account is new to the owner, and `role` allows something that its maker's role there does not."""
    lesser_roles = {other for can in Can if role in can.value for other in Role if other not in can.value}
    return bool(
        account_warning(person, owner)
        and project.memberships.filter(user=person.made_by_id, role__in=lesser_roles).exists()
        and not person.memberships.filter(project__in=_owned_by(owner)).exists()
    )


def memberships_beyond(owner: User, person: User) -> QuerySet[Membership]:
    """The person's memberships of projects that `owner` does not own."""
    return person.memberships.exclude(project__in=_owned_by(owner)).select_related("project")


def why_not_afresh(owner: User, person: User) -> str:
    """Why a project's owner may not start this account afresh, or nothing if they may.

    Anyone can own a project, so an account that is in real use must be out of their reach.
    """
    if person == owner:
        return "This is your own account."
    if not person.is_active:
        return "This account is deactivated. An administrator can reactivate it."
    if person.is_admin or not person.claim:
        return f"This account is an administrator’s, or its address has been confirmed. {ASK_AN_ADMIN}"
    beyond = list(memberships_beyond(owner, person))
    if beyond and (not account_warning(person, owner) or any(map(_is_needed, beyond))):
        return f"This account is in use in a project that you do not own. {ASK_AN_ADMIN}"
    if _has_worked(person):
        return f"Work has been done with this account. {ASK_AN_ADMIN}"
    return ""


def link_expiry(**which: object) -> Subquery:
    """An annotation: when the last of the valid sign-in links that match will expire, or None."""
    return Subquery(SignInLink.valid().filter(**which).order_by("-expires_at").values("expires_at")[:1])


def people_of_site() -> QuerySet[User]:
    people = User.objects.select_related("made_by").order_by("email")
    return people.annotate(link_expires_at=link_expiry(user=OuterRef("pk")))


def members_of(project: Project) -> QuerySet[Membership]:
    members = project.memberships.select_related("user__made_by")
    return members.annotate(link_expires_at=link_expiry(user=OuterRef("user"), project=project))


def _owned_by(owner: User) -> QuerySet[Project]:
    return Project.objects.filter(memberships__user=owner, memberships__role=Role.OWNER)


def _is_needed(membership: Membership) -> bool:
    project = membership.project
    other_owners = project.memberships.filter(role=Role.OWNER).exclude(pk=membership.pk)
    return project.items.exists() or not other_owners.exists()


def _has_worked(person: User) -> bool:
    """Whether any other app has a row in their name, such as an answer, a decision or a dataset."""
    return any(
        model._base_manager.filter(**{field.name: person}).exists()
        for model in apps.get_models()
        if model._meta.app_label != User._meta.app_label
        for field in model._meta.fields
        if field.related_model is User
    )
