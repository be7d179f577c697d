from typing import TYPE_CHECKING, Any

from django.db.models import QuerySet

from analysis.models.groups import NameSource
from seal_platform.jobs.models import Job

if TYPE_CHECKING:
    from analysis.models.analyses import Analysis

NAME_GROUPS = "analysis.name_groups"


def naming_job(analysis: "Analysis") -> Job | None:
    """The latest attempt to name this analysis's groups. While it `is_active`, names are still arriving."""
    return analysis.project.jobs.filter(kind=NAME_GROUPS, params__analysis=analysis.pk).order_by("-pk").first()


def unnamed_groups(analysis: Any) -> list[QuerySet[Any]]:
    """The slices, then the clusters, that have only keywords and that no model has been asked about."""
    waiting = {"name_source": NameSource.KEYWORDS, "named_by": "", "dismissed": False}
    return [groups.filter(**waiting).order_by("rank", "pk") for groups in (analysis.slices, analysis.clusters)]
