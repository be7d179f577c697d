"""Finding the cases that a model may have seen in training."""

from dataclasses import dataclass, replace

from django.core.files import File
from django.db import transaction
from django.urls import reverse

from seal_analysis.fingerprints import unpack
from seal_platform.bulk import batched
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.errors import BadInput, NotFound
from seal_platform.jobs.actions import enqueue, enqueue_once
from seal_platform.jobs.artifacts import save_file
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import NOT_YOURS, Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Project, User
from seal_runner.suite import count_of
from suites.actions.suites import editing
from suites.export.overlap import overlaps
from suites.models.suites import Case, Suite
from suites.queries.drafts import training_fingerprints


@dataclass(frozen=True, kw_only=True)
class OverlapParams(JobParams):
    kind = "suite_overlap"

    suite: int
    # The training data is a dataset's version, or an uploaded artifact with the name of its text column.
    version: int | None = None
    upload: int | None = None
    column: str | None = None


@dataclass(frozen=True, kw_only=True)
class MarkingParams(JobParams):
    kind = "suite_mark_training"
    lane = Lane.BACKGROUND


def start_marking(project: Project, user: User) -> None:
    if Case.stored.filter(test__suite__project=project).exists():
        enqueue_once(MarkingParams(), project, user, "Checking the suites for training rows")


def start_overlap_check(
    user: User, suite: Suite, *, file: File | None = None, dataset: Dataset | None = None, text_column: str = ""
) -> Job:
    """Compare the cases with a training file, or with one of the project's datasets."""
    require(user, suite.project, Can.EDIT)
    title = f"Checking {suite} for overlap with training data"
    params = OverlapParams(suite=suite.pk, back_url=reverse("suites:settings", args=[suite.pk]))
    if dataset and not file:
        if dataset.project != suite.project:
            raise NotFound(NOT_YOURS)
        return enqueue(replace(params, version=version_of(dataset).pk), suite.project, user, title)
    if dataset or not file:
        raise BadInput("Give either a training file or a dataset.")
    upload = save_file(suite.project, file.name or "training file", file)
    return enqueue(replace(params, upload=upload.pk, column=text_column), suite.project, user, title)


@transaction.atomic
def set_training(user: User, suite: Suite, name: str, fingerprints: bytes) -> int:
    """Mark the overlapping cases, and keep the fingerprints so that cases added later are checked too."""
    with editing(user, suite):
        suite.refresh_from_db(fields=["training"])
        if suite.training:
            suite.training.delete()
        suite.training = save_file(suite.project, name, fingerprints)
        suite.save(update_fields=["training"])
        mark_cases(suite)
        in_file = unpack(fingerprints)
        count = sum(overlaps(case.texts, in_file) for case in suite.cases.filter(in_training=True).only("inputs"))
        summary = f"found {count_of(count, 'case')} of {suite} in {name}"
        record(suite.project, user, "suite.overlap_checked", summary, suite=suite.pk)
    return count


def mark_cases(suite: Suite) -> None:
    """Bring each case's `in_training` up to date."""
    training = training_fingerprints(suite)
    cases = suite.stored_cases.only("inputs", "in_training")
    wrong = [case for case in cases if case.in_training != overlaps(case.texts, training)]
    for marked in (True, False):
        for batch in batched(case.pk for case in wrong if case.in_training != marked):
            Case.stored.filter(pk__in=batch).update(in_training=marked)
