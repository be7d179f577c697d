from typing import Any

from django.db.models import QuerySet

from analysis.models.analyses import Analysis
from analysis.models.groups import NameSource
from analysis.queries.analyses import latest_job
from seal_platform.jobs.models import Job

NAME_GROUPS = "analysis.name_groups"


def naming_job(analysis: Analysis) -> Job | None:
    """The latest attempt to name this analysis's groups. While it `is_active`, names are still arriving."""
    return latest_job(analysis, NAME_GROUPS)


def unnamed_groups(analysis: Analysis) -> list[QuerySet[Any]]:
    """The slices, then the clusters, that have only keywords and that no model has been asked about."""
    waiting = {"name_source": NameSource.KEYWORDS, "named_by": "", "dismissed": False}
    return [groups.filter(**waiting).order_by("rank", "pk") for groups in (analysis.slices, analysis.clusters)]


def unnamed_count(analysis: Analysis) -> int:
    return sum(groups.count() for groups in unnamed_groups(analysis))
