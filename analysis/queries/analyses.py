"""Finding analyses, and telling what state they are in."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Max, Q, QuerySet

from analysis.job_params import ModelRunParams
from analysis.models.analyses import Analysis, StoredArrays
from analysis.models.runs import RunSource
from analysis.queries.batch_wording import batch_warnings
from analysis.queries.runs import new_run_url, run_warnings, split_warnings, unreached_labels
from seal_analysis.encoder_choice import TFIDF
from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.jobs.models import Job, Lane, State
from seal_platform.jobs.params import JobParams
from seal_platform.projects.models import LabelChange, Project
from seal_platform.projects.queries.label_changes import changes_since

# What every page and route about an analysis reads.
ANALYSES = Analysis.objects.select_related("project", "job", "run__project", "run__version__dataset")
_ROLES_IN_ORDER = (DatasetRole.TEST, DatasetRole.TRAFFIC, DatasetRole.TRAINING)
_MOST_IN_MENU = 10
_MOST_LOOKED_AT = 60


@dataclass(frozen=True, kw_only=True)
class MeasureParams(JobParams):
    kind = "analysis.measure_clusters"
    lane = Lane.SHORT

    analysis: int


@dataclass(frozen=True, kw_only=True)
class MapParams(JobParams):
    kind = "analysis.draw_map"
    lane = Lane.BACKGROUND

    analysis: int


def analyses_of(project: Project) -> QuerySet[Analysis]:
    """Newest first."""
    return ANALYSES.filter(project=project)


def reviewed_since(analysis: Analysis) -> int:
    """How many of its items have a gold decision that the analysis does not take in."""
    later = GoldDecision.objects.filter(pk__gt=analysis.gold_revision, item__rows__version=analysis.run.version_id)
    return later.values("item").distinct().count() if analysis.ready else 0


def behind_reviews(analyses: Iterable[Analysis], version: DatasetVersion) -> list[Analysis]:
    """Those on the version that do not take in its latest gold decision."""
    own = [each for each in analyses if each.ready and each.version == version]
    if not own:
        return []
    later = GoldDecision.objects.filter(pk__gt=min(each.gold_revision for each in own), item__rows__version=version)
    latest = later.aggregate(latest=Max("pk", default=0))["latest"]
    return [each for each in own if each.gold_revision < latest]


def missed_label_changes(analysis: Analysis) -> bool:
    """Whether its results still go by labels that have been renamed, merged or parted since."""
    if analysis.finished_at is None:
        return False
    changes = changes_since(analysis.project, analysis.finished_at)
    return changes.exclude(kind=LabelChange.Kind.SPLIT, undone_at=None).exists()


def analysis_warnings(analysis: Analysis) -> list[str]:
    """The run's warnings, one for the labels that no prediction has, and one for each slice that was not found."""
    run = analysis.run
    warnings, explained = run_warnings(run) + split_warnings(run), unreached_labels(run)
    unpredicted = [
        f"“{score['label']}” ({score['rows']:,})"
        for score in analysis.scores.get("labels", [])
        if score["rows"] and not score["hits"] + score["extra"] and score["label"] not in explained
    ]
    if unpredicted:
        listed = ", ".join(unpredicted[:5]) + (f" and {len(unpredicted) - 5} more" if len(unpredicted) > 5 else "")
        source = "the training set" if run.trained_on else "this file"
        cause = f" The linear model could not learn them from {source}." if run.source == RunSource.LINEAR else ""
        warnings.append(f"Some labels are never predicted, so all their rows are errors: {listed}.{cause}")
    warnings += batch_warnings(analysis)
    lost = analysis.slices.filter(dismissed=False).exclude(problem="").values_list("name", "problem")
    return warnings + [f"The slice “{name}” could not be looked up again. {problem}" for name, problem in lost]


def finished_analyses(project: Project) -> QuerySet[Analysis]:
    """Newest first."""
    return analyses_of(project).exclude(finished_at=None)


def leading(analyses: QuerySet[Analysis]) -> Analysis | None:
    """The one that speaks for the project: the newest on a test set, or else on traffic, or else on a training set.

    A model that was tried on under half of a version's rows gives way to one that ran on more of them.
    """
    by_role = (analyses.filter(run__version__dataset__role=role).first() for role in _ROLES_IN_ORDER)
    newest = next(filter(None, by_role), None)
    if newest and newest.run.unpredicted > (half := newest.version.row_count // 2):
        fuller = analyses.filter(run__version=newest.run.version_id, run__unpredicted__lte=half)
        return fuller.exclude(run__source=RunSource.LINEAR).first() or newest
    return newest


def without_rescored(analyses: Iterable[Analysis]) -> list[Analysis]:
    """Leave out a model's analysis where one on a later version of the same dataset comes before it."""
    latest: dict[tuple[int, datetime], int] = {}
    # Its date tells a model, where the next one may come under the same name.
    return [
        each
        for each in analyses
        if latest.setdefault((each.version.dataset_id, each.run.model_date), each.version.number) <= each.version.number
    ]


def nearby_analyses(analysis: Analysis) -> list[Analysis]:
    """For a menu: the newest models on its dataset, and then the newest analysis of each other dataset."""
    recent = list(analyses_of(analysis.project)[:_MOST_LOOKED_AT])
    others: dict[int, Analysis] = {}
    for each in recent:
        others.setdefault(each.version.dataset_id, each)
    others.pop(analysis.version.dataset_id, None)
    own = without_rescored(each for each in recent if each.version.dataset_id == analysis.version.dataset_id)
    own = own[:_MOST_IN_MENU]
    return [*own, *([] if analysis in own else [analysis]), *list(others.values())[:_MOST_IN_MENU]]


def avoids_encoder(analysis: Analysis) -> bool:
    """Someone who chose words, or brought their own vectors, does not want later work to wait for the encoder."""
    return analysis.embedding.startswith(("column:", TFIDF)) and not analysis.preliminary


def stage_of(analysis: Analysis) -> str:
    """It changes whenever the analysis's pages have something new to show."""
    return str(analysis.finished_at.timestamp()) if analysis.finished_at else "scored" if analysis.scores else "new"


def failed_run_job(version: DatasetVersion) -> Job | None:
    """The job of the version's latest run, if it failed. The run is then gone, so the job's way back tells."""
    form = new_run_url(version)
    leads_back = Q(params__back_url=form) | Q(params__back_url__startswith=f"{form}&")
    latest = version.project.jobs.filter(leads_back, kind=ModelRunParams.kind).order_by("-pk").first()
    return latest if latest and latest.state == State.FAILED else None


def has_map(analysis: Analysis) -> bool:
    return analysis.arrays.filter(kind=StoredArrays.Kind.MAP).exists()


def latest_job(analysis: Analysis, params: type[JobParams]) -> Job | None:
    return analysis.project.jobs.filter(kind=params.kind, params__analysis=analysis.pk).order_by("-pk").first()


def measuring_job(analysis: Analysis) -> Job | None:
    return latest_job(analysis, MeasureParams)


def map_job(analysis: Analysis) -> Job | None:
    return latest_job(analysis, MapParams)
