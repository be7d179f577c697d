from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form or API call that was sent lately, and how it was answered. `projects/idempotency.py` keeps these."""

    digest = models.CharField(max_length=64, unique=True)
    # For a form that took effect, a digest of its sender's CSRF cookie.
    browser = models.CharField(max_length=64, blank=True, db_index=True)
    started_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Empty while the request is being handled. Encrypted, since it may hold a session cookie or a new token.
    reply = models.TextField(blank=True)
