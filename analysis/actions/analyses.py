"""Starting an analysis, bringing it up to date, and asking for its map."""

from typing import Unpack

from django.db import transaction

from analysis.actions.copies import keep_searches_current
from analysis.job_params import AnalysisOptions
from analysis.models.analyses import Analysis, AnalysisParams
from analysis.models.runs import ModelRun
from analysis.queries.analyses import MapParams, map_job
from analysis.queries.runs import checked_embedding
from seal_platform.errors import Conflict
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.lifecycle import request_cancel
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User


@transaction.atomic
def start_analysis(run: ModelRun, user: User, **options: Unpack[AnalysisOptions]) -> Analysis:
    """Analyse a finished run, or do so again because its answers changed."""
    first_look = options.pop("first_look", True)
    require(user, run.project, Can.EDIT)
    analysis = Analysis.objects.get_or_create(run=run, defaults={"project": run.project, **options})[0]
    if analysis.job:
        request_cancel(analysis.job)
    _enqueue(user, analysis, checked_embedding(run, analysis.wanted_embedding), first_look)
    keep_searches_current(run.project, user)
    return analysis


@transaction.atomic
def refresh(user: User, analysis: Analysis, embedding: str = "") -> Job:
    """Analyse again with today's gold labels and, if given, another embedding. The model is not run again."""
    require(user, analysis.project, Can.EDIT)
    choice = checked_embedding(analysis.run, embedding or analysis.wanted_embedding)
    job = Analysis.objects.select_for_update().get(pk=analysis.pk).job
    if job and job.is_active:
        if embedding and embedding != AnalysisParams.of(job).embedding:
            raise Conflict("The analysis is being computed. Wait for it or cancel it, then change the embedding.")
        return job
    record(analysis.project, user, "analysis.refreshed", f"analysed {analysis} again", analysis=analysis.pk)
    return _enqueue(user, analysis, choice)


@transaction.atomic
def draw_map(user: User, analysis: Analysis) -> Job:
    require(user, analysis.project, Can.EDIT)
    if not analysis.ready:
        raise Conflict("This analysis has not finished. Wait for its job, then draw the map.")
    job = map_job(analysis)
    return job if job and job.is_active else enqueue_map(user, analysis)


def enqueue_map(user: User | None, analysis: Analysis) -> Job:
    return enqueue(MapParams(analysis=analysis.pk), analysis.project, user, "Drawing the map")


def _enqueue(user: User, analysis: Analysis, embedding: str, first_look: bool = True) -> Job:
    title = f"Finding the errors in {analysis.version}"
    params = AnalysisParams(
        analysis=analysis.pk, embedding=embedding, first_look=first_look, watch_url=analysis.get_absolute_url()
    )
    job = analysis.job = enqueue(params, analysis.project, user, title)
    analysis.save(update_fields=["job"])
    return job
