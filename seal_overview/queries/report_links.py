from django.db.models import QuerySet

from seal_overview.models import ReportLink
from seal_platform.errors import NotFound
from seal_platform.projects.models import Project


def open_links(project: Project) -> QuerySet[ReportLink]:
    return ReportLink.valid().filter(project=project).defer("page").select_related("created_by")


def shared_page(secret: str) -> str:
    link = ReportLink.matching(secret).filter(project__deleted_at=None).first()
    if link is None:
        raise NotFound("This link to a report has expired or was revoked. Ask whoever sent it for a new one.")
    return link.page
