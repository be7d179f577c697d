from django.db import models

from seal_platform.projects.models import Project, User
from seal_platform.projects.models.credentials import Credential


class ReportLink(Credential):
    """Shows a report to anyone who holds the link."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="report_links")
    # The whole page as it was when shared, so that a link never shows what its maker did not see.
    page = models.TextField()
    with_examples = models.BooleanField()
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
