from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from analysis.models.analyses import Analysis
from analysis.models.groups import NameSource
from analysis.queries.analyses import latest_job
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.params import JobParams


@dataclass(frozen=True, kw_only=True)
class NamingParams(JobParams):
    kind = "analysis.name_groups"
    lane = Lane.BACKGROUND

    analysis: int
    # How many of the first slices and clusters to name; None for all.
    top: int | None


def naming_job(analysis: Analysis) -> Job | None:
    """The latest attempt to name this analysis's groups. While it `is_active`, names are still arriving."""
    return latest_job(analysis, NamingParams)


def nameable_groups(analysis: Analysis) -> list[QuerySet[Any]]:
    """The slices, then the clusters, whose names come from neither a person nor a rule."""
    automatic = {"name_source__in": (NameSource.KEYWORDS, NameSource.MODEL), "dismissed": False}
    return [analysis.slices.filter(merged_into=None, problem="", **automatic), analysis.clusters.filter(**automatic)]


def unnamed_groups(analysis: Analysis) -> list[QuerySet[Any]]:
    """Those that the model has yet to be asked about."""
    return [groups.filter(named_by="") for groups in nameable_groups(analysis)]


def unnamed_count(analysis: Analysis) -> int:
    return sum(groups.count() for groups in unnamed_groups(analysis))


def rows_by_name(groups: QuerySet[Any]) -> dict[str, list[int]]:
    """The rows of some clusters or slices, by their names in lower case."""
    return {name.lower(): rows for name, rows in groups.values_list("name", "rows")}
