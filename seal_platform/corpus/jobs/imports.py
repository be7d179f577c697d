from contextlib import ExitStack

from django.urls import reverse

from seal_platform.corpus.actions.arrays import PredictionsParams, match_predictions, save_scores
from seal_platform.corpus.actions.deletion import discard_version
from seal_platform.corpus.actions.imports import ImportParams, announce, fill_version, reading_of
from seal_platform.corpus.actions.storing import publish
from seal_platform.corpus.actions.uploads import remove_upload
from seal_platform.corpus.events import predictions_added
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.uploads import Upload
from seal_platform.corpus.queries.appending import Addition
from seal_platform.errors import NotFound
from seal_platform.jobs.artifacts import local_path
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.models import Artifact
from seal_platform.projects.actions.events import record


def _version(pk: int) -> DatasetVersion:
    version = DatasetVersion.objects.filter(pk=pk).first()
    if version is None:
        raise NotFound("The dataset was deleted before its file was read.")
    return version


def run_import(job: JobContext[ImportParams]) -> None:
    version, choices = _version(job.params.version), job.params.choices
    upload = Upload.objects.get(pk=job.params.upload)
    job.progress(note="Checking the file")
    # A process's first address loads every view, which must not happen while others wait to write.
    url = reverse("corpus:imported", args=[version.pk])

    def finish(mode: str, addition: Addition | None) -> None:
        with job.commit() as result:
            publish(version, reading, mode, addition)
            announce(version, choices)
            remove_upload(upload)
            if version.number > 1:
                result["next_job"] = None  # The page shows what changed, without waiting for the analysis.
            result.update(
                dataset=version.dataset_id,
                version=version.number,
                rows=version.row_count,
                appended=version.appended_rows,
                warnings=version.warnings,
                url=url,
            )

    with ExitStack() as files:
        reading = files.enter_context(reading_of(upload, choices, job.progress))
        second = upload.predictions
        predictions = (files.enter_context(local_path(second)), second.name) if second else None
        fill_version(version, reading, choices, predictions, job.progress, finish)


def undo_import(params: ImportParams) -> None:
    for version in DatasetVersion.objects.filter(pk=params.version, ready=False):
        discard_version(version)
    for upload in Upload.objects.filter(pk=params.upload):
        remove_upload(upload)


def add_predictions(job: JobContext[PredictionsParams]) -> None:
    version, file = _version(job.params.version), Artifact.objects.get(pk=job.params.file)
    job.progress(note="Matching the predictions")
    with local_path(file) as path:
        scores, warnings = match_predictions(version, path, file.name, (), job.project.mode, job.params.sampled)
    if (name := job.params.name) and len(scores) == 1:
        scores[0].name = name
    elif name:
        warnings.append(
            f"The file holds {len(scores)} models, so they keep their own names, and “{name}” was not used."
        )
    with job.commit() as result:
        arrays = save_scores(version, scores)
        record(job.project, job.user, "predictions.added", f"added the predictions in {file.name} to {version}")
        predictions_added.send(version, job.user or version.created_by, arrays)
        file.delete()
        url = reverse("corpus:imported", args=[version.pk]) + "?predictions"
        result.update(models=[array.name for array in arrays], warnings=warnings, notices=warnings, url=url)


def forget_predictions(params: PredictionsParams) -> None:
    Artifact.objects.filter(pk=params.file).delete()


KINDS = [
    JobKind(ImportParams, run_import, cleanup=undo_import),
    JobKind(PredictionsParams, add_predictions, cleanup=forget_predictions),
]
