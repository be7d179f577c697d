"""Ends credentials when what they rested on has gone. The caller has checked permission, and holds the transaction."""

from typing import Any

from django.db.models import F
from django.utils import timezone

from seal_platform.projects.models import ApiToken, Invitation, Project, SignInLink, User
from seal_platform.projects.models.credentials import Credential


def revoke_all(kind: type[Credential], **which: Any) -> int:
    """Revoke the valid credentials that match, and count them."""
    return kind.valid().filter(**which).update(revoked_at=timezone.now())


def revoke_links_made_by(user: User, project: Project | None = None) -> None:
    """Revoke the invitations and sign-in links that someone made, or they could open one and have their role back."""
    where = {} if project is None else {"project": project}
    for kind in (Invitation, SignInLink):
        revoke_all(kind, created_by=user, **where)


def shut_out(user: User) -> None:
    """End a person's sessions, tokens and sign-in links, and the links that they made for others."""
    User.objects.filter(pk=user.pk).update(session_number=F("session_number") + 1)
    user.refresh_from_db(fields=["session_number"])
    for kind in (ApiToken, SignInLink):
        revoke_all(kind, user=user)
    revoke_links_made_by(user)
