"""Asking for a round of rows to label, and giving up on one."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from analysis.models.rounds import PickParams, Round
from analysis.queries.rounds import (
    available_rows,
    held_rows,
    picking_jobs,
    slices_in,
    unlabelled_rows,
    unless_outgrown,
    usual_run,
)
from analysis.queries.runs import finished_runs
from analysis.queries.training import current_training
from seal_analysis.picking import RANDOM_SHARE
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Project, User
from seal_platform.web.tags import count

BUDGET, LARGEST_BUDGET = 100, 5000
NO_MODEL = (
    "Picking needs a model’s doubts. Run a model on these rows, upload its predictions, or add a training set. "
    "Until then, all the rows can be drawn at random."
)


@transaction.atomic
def start_round(
    user: User,
    version: DatasetVersion,
    *,
    budget: int = BUDGET,
    random_share: float = RANDOM_SHARE,
    run: int | None = None,
    linear_model: bool = False,
    slices: Sequence[int] = (),
    only_leaning: bool = False,
) -> Job:
    """Pick `budget` rows by the doubts of `run`, or of the `linear_model` on the training set, leaning to `slices`.

    With neither, the model is the version's `usual_run`, and failing that the linear model.
    """
    project = version.project
    require(user, project, Can.EDIT)
    if not 1 <= budget <= LARGEST_BUDGET:
        raise BadInput(f"A round has from 1 to {LARGEST_BUDGET:,} rows.")
    if not 0 <= random_share <= 1:
        raise BadInput("The random share must be from 0 to 1.")
    if run is not None and linear_model:
        raise BadInput("Choose either a run or the linear model.")
    if only_leaning and not slices:
        raise BadInput("Choose the slices that the rows should be like.")
    runs = finished_runs(project).filter(version=version)
    source = find(runs, run) if run is not None else None if linear_model else unless_outgrown(usual_run(version))
    leaned_to = [find(slices_in(project).defer("rows"), pk).pk for pk in dict.fromkeys(slices)]
    # One round at a time, or two could take the same rows.
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    if picking_jobs(project).exists():
        raise Conflict("A round is being picked in this project. Wait for it, then pick the next.")
    require_available_rows(version)
    if random_share < 1 and source is None and not current_training(version):
        raise BadInput(NO_MODEL)
    params = PickParams(
        version=version.pk,
        budget=budget,
        random_share=random_share,
        run=source.pk if source else None,
        slices=leaned_to,
        only_leaning=only_leaning,
        back_url=version.url_of("analysis:pick"),
    )
    return enqueue(params, project, user, f"Picking {count(budget, 'row')} of {version}")


def require_available_rows(version: DatasetVersion) -> None:
    if available_rows(version).exists():
        return
    if held_rows(version).exists():
        raise Conflict(f"The unlabelled rows of {version} are in earlier rounds. Label them, or close those rounds.")
    if unlabelled_rows(version).exists():
        raise Conflict(f"Every unlabelled row of {version} is already in the training set. Append new rows.")
    raise Conflict(f"Every row of {version} has a label or was set aside. Append new rows to pick from.")


@transaction.atomic
def close_round(user: User, picked: Round) -> None:
    """Its rows that have no answer can be picked again. Its queues stay as they are."""
    require(user, picked.project, Can.EDIT)
    if Round.objects.filter(pk=picked.pk, closed_at=None).update(closed_at=timezone.now()):
        record(picked.project, user, "round.closed", f"closed round {picked.number} of {picked.version}")
    picked.refresh_from_db(fields=["closed_at"])


@transaction.atomic
def delete_round(user: User, picked: Round) -> None:
    """Its queues and labels stay, and its random rows go on speaking for the batch."""
    require(user, picked.project, Can.EDIT)
    record(picked.project, user, "round.deleted", f"deleted round {picked.number} of {picked.version}")
    picked.selection.source_url = picked.version.get_absolute_url()
    picked.selection.save(update_fields=["source_url"])
    picked.delete()
