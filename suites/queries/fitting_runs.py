"""Which of a project's runs can stand for a model on a suite's cases."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Count, Q, QuerySet

from analysis.models.runs import ModelRun
from analysis.queries.runs import finished_runs
from seal_platform.corpus.models.datasets import DatasetRole, Row
from seal_platform.projects.models import Project
from suites.models.suites import Suite
from suites.queries.sources import CaseSource


def runs_holding(project: Project, members: Iterable[QuerySet[Any]]) -> list[ModelRun]:
    """The runs on rows with the `item`s of these members, or every run if there is none.

    Those that have answered most of them come first, and then the newest.
    """
    runs = list(finished_runs(project))
    versions = {run.version_id for run in runs}
    held = _items_held(versions, members) if len(versions) > 1 else {}

    def rank(run: ModelRun) -> tuple[bool, float, bool]:
        role = run.version.dataset.role
        answered = held.get(run.version_id, 1) * run.predicted_rows / run.version.row_count
        return role == DatasetRole.TRAINING, -answered, role == DatasetRole.TRAFFIC

    runs.sort(key=rank)
    return [run for run in runs if run.version_id in held] or runs


def _items_held(versions: set[int], members: Iterable[QuerySet[Any]]) -> dict[int, int]:
    wanted = reduce(or_, (Q(item__in=each.values("item")) for each in members), Q(pk__in=[]))
    rows = Row.objects.filter(wanted, version__in=versions).order_by()
    return dict(rows.values_list("version").annotate(Count("item", distinct=True)))


def runs_for(suite: Suite) -> list[ModelRun]:
    return runs_holding(suite.project, [suite.cases])


def run_caption(run: ModelRun) -> str:
    return f"{run.name}, on {run.version.title}{f' ({run.coverage})' if run.is_sampled else ''}"


def suggested_run(project: Project, sources: Sequence[CaseSource]) -> ModelRun | None:
    """The run whose errors all the sources were drawn from, else the best of those that hold them."""
    analyses = {source.analysis for source in sources}
    if len(analyses) == 1 and (run := finished_runs(project).filter(analysis__in=analyses).first()):
        return run
    return next(iter(runs_holding(project, [source.members for source in sources])), None)


def run_to_sample(suite: Suite) -> ModelRun | None:
    """The run whose dataset a random sample comes from: the baseline's newest, else one that holds the cases."""
    if suite.labels is not None:
        return None
    entry = suite.baseline_builds.exclude(run=None).last()
    return entry.run if entry else next(iter(runs_for(suite)), None)
