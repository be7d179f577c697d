"""Files and arrays behind Django's storage API, where a worker on another machine can read them."""

import hashlib
import io
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from seal_platform.jobs.models import Artifact
from seal_platform.projects.models import Project

if TYPE_CHECKING:
    import numpy as np


def database_tag() -> str:
    """Part of each file's name, by which the sweeper tells this database's files from another's in the same storage."""
    made_at = MigrationRecorder.Migration.objects.order_by("pk").values_list("applied", flat=True).first()
    return hashlib.sha256(f"{connection.settings_dict['NAME']} {made_at}".encode()).hexdigest()[:8]


def save_file(project: Project | None, name: str, content: IO[bytes] | File | bytes) -> Artifact:
    """`name` is only a caption: the stored path never holds anything that a person typed."""
    stream = io.BytesIO(content) if isinstance(content, bytes) else content
    key = uuid.uuid4().hex
    path = default_storage.save(
        f"{key[:2]}/{key}-{database_tag()}", stream if isinstance(stream, File) else File(stream)
    )
    return Artifact.objects.create(project=project, name=name[:300], path=path, size=default_storage.size(path))


def open_file(artifact: Artifact) -> File:
    return default_storage.open(artifact.path, "rb")


@contextmanager
def local_path(artifact: Artifact) -> Iterator[Path]:
    """The artifact as a file on this machine, to be read only."""
    if isinstance(default_storage, FileSystemStorage):
        yield Path(default_storage.path(artifact.path))
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "artifact")
        with open_file(artifact) as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy


def save_array(project: Project | None, name: str, array: "np.ndarray[Any, Any]") -> Artifact:
    import numpy as np

    with tempfile.TemporaryFile() as spool:
        np.save(spool, array, allow_pickle=False)
        spool.seek(0)
        return save_file(project, name, spool)


def load_array(artifact: Artifact) -> "np.ndarray[Any, Any]":
    import numpy as np

    with local_path(artifact) as path:
        return np.load(path, allow_pickle=False)
