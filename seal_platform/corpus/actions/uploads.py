"""Receiving files, and keeping them until they are imported."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files import File
from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone

from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.models.uploads import Upload
from seal_platform.corpus.readers import limits
from seal_platform.corpus.readers.label_names import read_label_names
from seal_platform.corpus.readers.records import excerpt
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.artifacts import save_file
from seal_platform.jobs.models import ACTIVE, Artifact
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import Project, User

KEPT_FOR = timedelta(days=1)
PASTED = "Pasted text"


def pasted_file(text: str) -> File:
    # Browsers send every line end as CRLF.
    return ContentFile(text.replace("\r\n", "\n").encode(errors="replace"), PASTED)


def names_in(file: File | None) -> tuple[str, ...]:
    """The label names in an uploaded file."""
    if file is None:
        return ()
    with TemporaryDirectory(prefix="seal-") as folder:
        copy = Path(folder, "names")
        copy.write_bytes(file.read(limits.MB))
        return read_label_names(copy)


def check_size(file: File) -> None:
    if file.size > limits.FILE_BYTES:
        raise BadInput(
            f"“{file.name}” is over {limits.megabytes(limits.FILE_BYTES)}. Compress it with gzip, or split it."
        )
    if not file.size:
        raise BadInput(f"“{file.name}” is empty.")


def keep_file(project: Project, file: File) -> Artifact:
    check_size(file)
    return save_file(project, excerpt(file.name or "file", 250), file)


def receive(
    user: User,
    project: Project,
    file: File,
    dataset: Dataset | None = None,
    predictions: File | None = None,
    label_names: Sequence[str] = (),
) -> Upload:
    require(user, project, Can.EDIT)
    if predictions is not None:
        check_size(predictions)
    for forgotten in Upload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).exclude(job__state__in=ACTIVE):
        remove_upload(forgotten)
    # Not in a transaction: copying a large file must not hold SQLite's one write lock.
    return Upload.objects.create(
        project=project,
        dataset=dataset,
        file=keep_file(project, file),
        predictions=None if predictions is None else keep_file(project, predictions),
        label_names=list(label_names),
        created_by=user,
    )


@transaction.atomic
def discard_upload(user: User, upload: Upload) -> None:
    require(user, upload.project, Can.EDIT)
    if upload.job and upload.job.is_active:
        raise Conflict("This file is being imported. Cancel its job instead.")
    remove_upload(upload)


def remove_upload(upload: Upload) -> None:
    Artifact.objects.filter(pk__in=[upload.file_id, upload.predictions_id or upload.file_id]).delete()
