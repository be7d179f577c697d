import hashlib
import secrets
from typing import Any, Self

from django.db import models
from django.utils import timezone

from seal_platform.projects.models.projects import Project, Role
from seal_platform.projects.models.users import User


def _digest(secret: str) -> str:
    # A fast hash is enough: the secrets are random, not chosen by people.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Credential(models.Model):
    """A secret that is shown once and stored hashed. It expires and can be revoked."""

    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    PREFIX = ""

    class Meta:
        abstract = True
        ordering = ["-pk"]

    @classmethod
    def issue(cls, **fields: Any) -> tuple[Self, str]:
        secret = cls.PREFIX + secrets.token_urlsafe(24)
        return cls._default_manager.create(digest=_digest(secret), **fields), secret

    @classmethod
    def valid(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(revoked_at=None, expires_at__gt=timezone.now())

    @classmethod
    def matching(cls, secret: str) -> models.QuerySet[Self]:
        return cls.valid().filter(digest=_digest(secret))

    def revoke(self) -> bool:
        """Revoke it, and return False if it was no longer valid. That is what makes a one-time link one-time."""
        return bool(type(self).valid().filter(pk=self.pk).update(revoked_at=timezone.now()))


class ApiToken(Credential):
    class Scope(models.TextChoices):
        CI = "ci", "Pull suites and push builds"
        FULL = "full", "All that I can do"

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    # Set on a project token, which reaches nothing else.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="tokens")
    name = models.CharField(max_length=100)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.FULL)
    last_used_at = models.DateTimeField(null=True)

    PREFIX = "seal_"


class Invitation(Credential):
    """A link that anyone who holds it can use to join a project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)
    # Where it leads. This path is also what ties a join link to its queue.
    landing = models.CharField(max_length=500, blank=True)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    uses = models.PositiveIntegerField(default=0)

    # Set by `name_queues`.
    queue_name: str | None = None


class SignInLink(Credential):
    """Signs one person in, once. It is also how a forgotten password is reset."""

    user = models.ForeignKey(User, models.CASCADE, related_name="sign_in_links")
    landing = models.CharField(max_length=500, blank=True)
    # None if a command made it.
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Set if it was made as this project's owner, and not as an administrator.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
