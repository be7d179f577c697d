"""Asking why an analysis's slices are weak, and saying what its model was trained on."""

from collections.abc import Sequence

from django.db import transaction

from analysis.actions.copies import keep_searches_current
from analysis.models.analyses import Analysis
from analysis.models.causes import CauseSearch
from analysis.models.runs import ModelRun
from analysis.queries.analyses import finished_analyses
from analysis.queries.causes import CauseParams, CauseState
from analysis.queries.training import training_choices
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User

# When the training data changes, older analyses wait until someone asks.
EXPLAINED_UNASKED = 5


def start_explaining(user: User | None, analysis: Analysis) -> Job:
    title = f"Finding out why the model fails on {analysis.version}"
    return enqueue_once(CauseParams(analysis=analysis.pk), analysis.project, user, title)


def after_analysis(user: User | None, analysis: Analysis) -> None:
    """Call it in the transaction that stores new results."""
    CauseSearch.objects.filter(analysis=analysis).delete()
    if not analysis.preliminary:
        start_explaining(user, analysis)


@transaction.atomic
def explain(user: User, analysis: Analysis) -> Job:
    """Look for the causes afresh, as after more people have answered its rows."""
    require(user, analysis.project, Can.EDIT)
    if not analysis.ready:
        raise Conflict("This analysis has not finished. Its causes are looked for when it has.")
    CauseSearch.objects.filter(analysis=analysis).delete()
    return start_explaining(user, analysis)


@transaction.atomic
def set_training(user: User, run: ModelRun, version_ids: Sequence[int] | None) -> None:
    """None means each training set as it stood when the model was first run, and an empty list none of them."""
    require(user, run.project, Can.EDIT)
    if run.is_linear_model:
        raise BadInput("The linear model was fitted here, so what it was trained on cannot be changed. Fit it again.")
    chosen = [each for each in training_choices(run.version) if each.pk in (version_ids or ())]
    if len({each.dataset_id for each in chosen}) != len(set(version_ids or ())):
        raise BadInput("Choose at most one version of each of the project's training sets.")
    run.trained_on = None if version_ids is None else [each.pk for each in chosen]
    run.save(update_fields=["trained_on"])
    record(run.project, user, "run.training_set", f"said what {run.name} was trained on", run=run.pk)
    keep_searches_current(run.project, user)
    for analysis in finished_analyses(run.project).filter(run=run):
        _keep_current(user, analysis)


def after_role_change(dataset: Dataset, user: User) -> None:
    for analysis in finished_analyses(dataset.project)[:EXPLAINED_UNASKED]:
        _keep_current(user, analysis)


def after_import(version: DatasetVersion, user: User) -> None:
    if version.dataset.role == DatasetRole.TRAINING:
        after_role_change(version.dataset, user)


def _keep_current(user: User, analysis: Analysis) -> None:
    if not CauseState(analysis).is_current:
        start_explaining(user, analysis)
