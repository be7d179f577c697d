"""What running a model on some of a dataset's rows would cost, and extending a sample."""

from typing import Unpack

from django.db import transaction

from analysis.actions.calls import Estimate, estimate
from analysis.actions.model_access import ModelOptions, check_spec_allowed, choose_model
from analysis.actions.run_answers import rows_to_ask
from analysis.job_params import ModelRunParams
from analysis.models.runs import ModelRun
from analysis.queries.endpoints import endpoint_for
from analysis.queries.prompts import dataset_task
from analysis.queries.texts import VersionTexts, sampled_texts
from seal_analysis.sampling import sample_rows
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.errors import REFUSALS, BadInput, Conflict
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User


def sample_size(version: DatasetVersion, size: int | None, seed: int = 0) -> int | None:
    """`size` as a run keeps it: None where it takes in every row."""
    sample_rows(0, size, seed)
    return size if size and size < version.row_count else None


def estimate_run(
    user: User, version: DatasetVersion, *, sample: int | None = None, seed: int = 0, **options: Unpack[ModelOptions]
) -> Estimate:
    chosen = choose_model(user, version.project, dataset_task(version), **options)
    if not chosen.is_remote:
        raise BadInput("Only a model at an endpoint is paid for by the call.")
    return estimate(chosen.spec, sampled_texts(version, sample, seed), chosen.answers_after)


def estimate_extension(user: User, run: ModelRun, size: int | None) -> Estimate:
    """For the rows that would be added."""
    _check_extension(user, run, size)
    chosen, rows = run.chosen, rows_to_ask(run, size)
    if not chosen.is_remote:
        raise BadInput("Only a model at an endpoint is paid for by the call.")
    return estimate(chosen.spec, VersionTexts(run.version_id).at(rows), chosen.answers_after)


@transaction.atomic
def extend_sample(user: User, run: ModelRun, size: int | None) -> Job:
    """Grow the sample to `size` rows, or with None to all. The run stays as it is until the job is done.

    Rows that got no answer are asked about again, and for that the size may stay the same.
    """
    run = find(ModelRun.objects.select_for_update(), run.pk)
    _check_extension(user, run, size)
    rows = sample_size(run.version, size) or run.version.row_count
    params = ModelRunParams(run=run.pk, extend_to=rows, back_url=run.get_absolute_url())
    run.job = job = enqueue(params, run.project, user, f"Extending {run.name} to {rows:,} rows")
    run.save(update_fields=["job"])
    record(run.project, user, "run.extended", f"extended {run.name} to {rows:,} rows", run=run.pk)
    return job


def why_not_extendable(user: User, run: ModelRun) -> str:
    """Nothing, if this person can extend the run's sample."""
    try:
        _check_extension(user, run, None)
    except REFUSALS as refusal:
        return str(refusal)
    return ""


def _check_extension(user: User, run: ModelRun, size: int | None) -> None:
    require(user, run.project, Can.EDIT)
    if run.sample_size is None and not run.unanswered:
        raise Conflict("This run has no sample that a model could be asked to extend.")
    if run.job and run.job.is_active:
        raise Conflict("This run is still being answered. Extend it when that has finished.")
    if not run.is_done:
        raise Conflict("Say which of this run's labels is which, and then extend it.")
    if size is not None and size < run.rows_asked + (not run.unanswered):
        raise BadInput(f"The sample has {run.rows_asked:,} rows already. Give a larger number.")
    if run.chosen.is_remote or not run.revision:
        endpoint_for(run.chosen)
    else:
        check_spec_allowed(user, run.spec)
