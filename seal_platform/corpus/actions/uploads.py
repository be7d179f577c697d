"""Receiving files, and keeping them until they are imported."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any
from zipfile import ZipFile

from django.core.files import File
from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone

from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.models.uploads import Upload
from seal_platform.corpus.readers import limits
from seal_platform.corpus.readers.labels.id_names import read_label_names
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


def rows_file(rows: Sequence[Mapping[str, Any]]) -> File:
    """Rows that a program sent, as JSON Lines. The keys of a row's `metadata` become columns beside its own."""
    lines = []
    for number, row in enumerate(rows, 1):
        own, metadata = dict(row), row.get("metadata")
        if "labels" in own:
            if "label" in own:
                raise BadInput(f"Row {number} has both “label” and “labels”. Give one of them.")
            own["label"] = own.pop("labels")
        if own.get("label") is None:
            own.pop("label", None)
        if isinstance(metadata, Mapping):
            del own["metadata"]
            if twice := set(own) & set(metadata):
                raise BadInput(f"Row {number} has “{min(twice)}” both in its metadata and beside it. Rename one.")
            own |= metadata
        lines.append(json.dumps(own) + "\n")
    return ContentFile("".join(lines).encode(), "rows.jsonl")


def bundled(files: Sequence[File], paths: Sequence[str]) -> File:
    """One file as it is. Several, such as a folder's, as a zip that keeps their paths."""
    if len(files) == 1:
        return files[0]
    paths = [path.strip("/") for path in paths] if len(paths) == len(files) else [file.name or "" for file in files]
    folders = {path.partition("/")[0] for path in paths}
    bundle = File(TemporaryFile(), folders.pop() if len(folders) == 1 else f"{len(files):,} files")  # noqa: SIM115
    with ZipFile(bundle, "w") as archive:
        for path, file in dict(zip(paths, files, strict=True)).items():
            with archive.open(excerpt(path, 500) or "file", "w", force_zip64=True) as entry:
                entry.writelines(file.chunks())
    bundle.size = bundle.tell()
    return bundle


def names_in(file: File | None) -> tuple[str, ...]:
    """The label names in an uploaded file."""
    if file is None:
        return ()
    with TemporaryDirectory(prefix="seal-") as folder:
        copy = Path(folder, "names")
        copy.write_bytes(file.read(limits.MB))
        return read_label_names(copy)


def keep_file(project: Project, file: File) -> Artifact:
    if file.size > limits.FILE_BYTES:
        raise BadInput(
            f"“{file.name}” is over {limits.megabytes(limits.FILE_BYTES)}. Compress it with gzip, or split it."
        )
    if not file.size:
        raise BadInput(f"“{file.name}” is empty.")
    return save_file(project, excerpt(file.name or "file", 250), file)


def receive(
    user: User,
    project: Project,
    file: File,
    dataset: Dataset | None = None,
    label_names: Sequence[str] = (),
    appends: bool = False,
) -> Upload:
    require(user, project, Can.EDIT)
    forget_old_uploads()
    # Not in a transaction: copying a large file must not hold SQLite's one write lock.
    return Upload.objects.create(
        project=project,
        dataset=dataset,
        appends=appends,
        file=keep_file(project, file),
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


def forget_old_uploads() -> int:
    forgotten = Upload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).exclude(job__state__in=ACTIVE)
    for upload in forgotten:
        remove_upload(upload)
    return len(forgotten)
