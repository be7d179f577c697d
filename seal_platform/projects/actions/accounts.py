"""Accounts, and the links and tokens that open them."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.projects.access import Can, require, require_admin, require_whole_account
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.revoking import revoke_all, shut_out
from seal_platform.projects.events import labeller_left
from seal_platform.projects.models import ApiToken, Project, SignInLink, User

LOCAL_ADMIN = "admin@localhost"
SIGN_IN_LINK_DAYS = 3
TOKEN_DAYS = 365


def account_for(email: str, name: str = "", *, claim: str = "", made_by: User | None = None) -> tuple[User, bool]:
    """Find or create the account with this address, and say whether it is new. A new one has no password."""
    email = email.strip().lower()
    try:
        validate_email(email)
    except ValidationError:
        raise BadInput(f"“{email}” is not an email address.") from None
    if len(email) > 254:
        raise BadInput("An email address has at most 254 characters.")
    blank = User()
    blank.set_unusable_password()
    if_new = {"name": name, "password": blank.password, "claim": claim, "made_by": made_by}
    return User.objects.get_or_create(email=email, defaults=if_new)


def local_admin() -> User:
    """Return the first active administrator, creating one if there is none.

    Commands act as this person. Whoever can run them can already read the database.
    """
    if admin := User.objects.filter(is_admin=True, is_active=True).order_by("pk").first():
        return admin
    user, _ = account_for(LOCAL_ADMIN, "Administrator")
    if user.claim:
        confirm_address(user)
    return make_admin(user)


@transaction.atomic
def make_admin(user: User) -> User:
    """Make someone an active administrator, with no check of permission.

    For commands only: pages and the API go through `update_account`.
    """
    user.is_admin = user.is_active = True
    user.save(update_fields=["is_admin", "is_active"])
    record(None, None, "account.changed", f"made {user.email} an administrator")
    return user


@transaction.atomic
def update_account(admin: User, user: User, **changes: Any) -> User:
    """Change `is_admin` or `is_active`."""
    require_admin(admin)
    if user == admin and not all(changes.values()):
        raise Conflict("You cannot take away your own access. Ask another administrator.")
    for field, value in changes.items():
        setattr(user, field, value)
    user.save(update_fields=list(changes))
    if changes.get("is_admin") is False:
        revoke_all(SignInLink, created_by=user, project=None)
    if changes.get("is_active") is False:
        shut_out(user)
        for membership in user.memberships.filter(role__in=Can.LABEL.value).select_related("project"):
            labeller_left.send(membership.project, user)
    record(None, admin, "account.changed", f"changed the account {user.email}", **changes)
    return user


@transaction.atomic
def update_profile(user: User, name: str, password: str = "", revoke_tokens: bool = False) -> None:
    """A new password ends the person's sign-in links and other sessions. Tokens go on working unless they ask."""
    require_whole_account(user)
    user.name = name
    if password:
        user.set_password(password)
        record(None, user, "password.set", "set a new password")
    user.save(update_fields=["name", "password"] if password else ["name"])
    if revoke_tokens and revoke_all(ApiToken, user=user):
        record(None, user, "token.revoked", "revoked all their tokens")


def sign_in_path(
    user: User, landing: str = "", *, created_by: User | None = None, project: Project | None = None
) -> str:
    """A path that signs the person in once. The caller has checked that it may be handed out."""
    if created_by is not None:
        require_whole_account(created_by)
    if not user.is_active:
        raise Conflict(f"{user.email} is deactivated, so a sign-in link would not work. Reactivate the account first.")
    expires_at = timezone.now() + timedelta(days=SIGN_IN_LINK_DAYS)
    _, secret = SignInLink.issue(
        user=user, landing=landing, expires_at=expires_at, created_by=created_by, project=project
    )
    return reverse("projects:sign-in-link", args=[secret])


def password_link_path(user: User, *, created_by: User | None = None, project: Project | None = None) -> str:
    """A sign-in path to send to someone. It asks for a click, so that a chat app's preview cannot use it up."""
    return sign_in_path(user, reverse("projects:account"), created_by=created_by, project=project) + "?confirm=1"


@transaction.atomic
def reset_password(admin: User, user: User) -> str:
    require_admin(admin)
    record(None, admin, "password.link", f"made a sign-in link for {user.email}")
    return password_link_path(user, created_by=admin)


@transaction.atomic
def revoke_sign_in_links(user: User, person: User, project: Project | None = None) -> int:
    """Revoke and count a person's sign-in links: all for an administrator, or for an owner those of their project."""
    if project is None:
        require_admin(user)
    else:
        require(user, project, Can.MANAGE)
    count = revoke_all(SignInLink, user=person, **({"project": project} if project else {}))
    if count:
        record(project, user, "member.links_revoked", f"revoked the sign-in links of {person.email}")
    return count


@transaction.atomic
def close_other_ways_in(user: User) -> None:
    """Leave whoever has held an account no password, session, token or link."""
    user.set_unusable_password()
    user.save(update_fields=["password"])
    shut_out(user)


@transaction.atomic
def confirm_address(user: User) -> None:
    """The address's owner has just proved it, so whoever claimed it before loses the account."""
    close_other_ways_in(user)
    user.claim, user.made_by = "", None
    user.save(update_fields=["claim", "made_by"])


def use_sign_in_link(secret: str) -> SignInLink:
    link = SignInLink.matching(secret).filter(user__is_active=True).first()
    if link is None or not link.revoke():
        raise NotFound("This sign-in link is used, expired or revoked. Ask an administrator, or run: seal link")
    return link


@transaction.atomic
def create_token(
    user: User, name: str, project: Project | None = None, days: int = TOKEN_DAYS, scope: str = ApiToken.Scope.FULL
) -> tuple[ApiToken, str]:
    """A token that acts as the person, everywhere or in one project. The secret is shown only now."""
    require_whole_account(user)
    if project is not None:
        require(user, project, Can.EDIT)
    elif scope == ApiToken.Scope.CI:
        raise BadInput("A CI token belongs to one project. Make it with that project's tokens.")
    record(project, user, "token.created", f"created the token {name}", scope=scope)
    expires_at = timezone.now() + timedelta(days=days)
    return ApiToken.issue(user=user, project=project, name=name, scope=scope, expires_at=expires_at)


def note_token_use(token: ApiToken) -> None:
    """Store when the token was last used. It is coarse, so that reading through the API does not write every time."""
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > timedelta(minutes=10):
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)


@transaction.atomic
def revoke_token(user: User, token: ApiToken) -> None:
    if token.user != user:
        if token.project is None:
            raise NotFound("There is no such token.")
        require(user, token.project, Can.MANAGE)
    token.revoke()
    record(token.project, user, "token.revoked", f"revoked the token {token.name}")
