from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models, transaction
from django.utils import timezone


class User(AbstractBaseUser):
    """A person. Deactivated, never deleted, because their answers stay."""

    class Claim(models.TextChoices):
        """How an account came by an address that nobody has verified."""

        # Its maker typed the address, and was given the sign-in link.
        ADDED = "added"
        # Someone who held its maker's invitation link typed the address.
        JOINED = "joined"

    email = models.EmailField(unique=True)
    name = models.CharField(max_length=100, blank=True)
    is_admin = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # Blank if a command made the account, or single sign-on has verified the address.
    claim = models.CharField(max_length=10, choices=Claim, blank=True)
    # It can be unknown for an account that was made before this was stored.
    made_by = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    # Raising it signs the person out everywhere.
    session_number = models.PositiveIntegerField(default=0)

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = EMAIL_FIELD = "email"

    # Set for the length of a request that came with a project token, which reaches that project alone.
    confined_to_project: int | None = None

    def __str__(self) -> str:
        return self.name or self.email.partition("@")[0]

    def save(self, **options: Any) -> None:
        """A new password ends the account's sign-in links. That is done here, so `seal changepassword` does it too."""
        has_new_password = self._password is not None  # type: ignore[attr-defined]
        with transaction.atomic(savepoint=False):
            super().save(**options)
            if has_new_password:
                self.sign_in_links.filter(revoked_at=None).update(revoked_at=timezone.now())

    def get_session_auth_hash(self) -> str:
        of_password = super().get_session_auth_hash()
        return f"{of_password}-{self.session_number}" if self.session_number else of_password
