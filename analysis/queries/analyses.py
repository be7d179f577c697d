"""Finding analyses, and telling what state they are in."""

from django.db.models import QuerySet

from analysis.models.analyses import Analysis, StoredArrays
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.jobs.models import Job
from seal_platform.projects.models import Project

DRAW_MAP = "analysis.draw_map"
MEASURE = "analysis.measure_clusters"

# What every page and route about an analysis reads.
ANALYSES = Analysis.objects.select_related("project", "job", "run__version__dataset")


def analyses_of(project: Project) -> QuerySet[Analysis]:
    """Newest first."""
    return ANALYSES.filter(project=project)


def reviewed_since(analysis: Analysis) -> int:
    """How many of its items have a gold decision that the analysis does not take in."""
    later = GoldDecision.objects.filter(pk__gt=analysis.gold_revision, item__rows__version=analysis.run.version_id)
    return later.values("item").distinct().count() if analysis.ready else 0


def has_map(analysis: Analysis) -> bool:
    return analysis.arrays.filter(kind=StoredArrays.Kind.MAP).exists()


def latest_job(analysis: Analysis, kind: str) -> Job | None:
    return analysis.project.jobs.filter(kind=kind, params__analysis=analysis.pk).order_by("-pk").first()


def measuring_job(analysis: Analysis) -> Job | None:
    return latest_job(analysis, MEASURE)


def map_job(analysis: Analysis) -> Job | None:
    return latest_job(analysis, DRAW_MAP)
