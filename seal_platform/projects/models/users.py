from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models


class User(AbstractBaseUser):
    """A person. Deactivated, never deleted, because their answers stay."""

    email = models.EmailField(unique=True)
    name = models.CharField(max_length=100, blank=True)
    is_admin = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = EMAIL_FIELD = "email"

    # Set for the length of a request that came with a project token, which reaches that project alone.
    confined_to_project: int | None = None

    def __str__(self) -> str:
        return self.name or self.email.partition("@")[0]
