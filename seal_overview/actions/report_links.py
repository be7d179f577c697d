"""Showing a report to people with no account."""

from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape

from seal_overview.models import ReportLink
from seal_overview.queries.report import report_of
from seal_overview.queries.report_page import standalone_page
from seal_platform.corpus.models.items import Item
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Project, User

LINK_DAYS = 90


def share_report(
    user: User, project: Project, analysis: int | None = None, with_examples: bool = True, days: int = LINK_DAYS
) -> tuple[ReportLink, str]:
    """A link to the report as it stands, and its path, which is shown only now."""
    require(user, project, Can.MANAGE)
    page = standalone_page(report_of(project, analysis, with_examples))
    with transaction.atomic():
        link, secret = ReportLink.issue(
            project=project,
            page=page,
            with_examples=with_examples,
            created_by=user,
            expires_at=timezone.now() + timedelta(days=days),
        )
        record(project, user, "report.shared", "made a link to the report")
    return link, reverse("seal_overview:shared-report", args=[secret])


@transaction.atomic
def revoke_link(user: User, link: ReportLink) -> None:
    require(user, link.project, Can.MANAGE)
    if link.revoke():
        record(link.project, user, "report.revoked", "revoked a link to the report")


def delete_links_quoting(item: Item, user: User) -> None:
    """A link shows the report as it was, so it cannot be mended."""
    links = item.project.report_links.filter(with_examples=True, page__contains=f"“{escape(item.text[:40].rstrip())}")
    if links.delete()[0]:
        record(item.project, user, "report.revoked", "revoked the links to reports that quoted an erased text")
