"""Puts a backup into this site, whichever database and version it came from."""

import json
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.exceptions import SuspiciousFileOperation, ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from seal_platform.corpus.actions.indexing import mend_index
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.models import ACTIVE, Artifact, Job, State
from seal_platform.jobs.process import child_environment
from seal_platform.operations import tables
from seal_platform.operations.backups import FORMAT, default_path, write_backup
from seal_platform.operations.migrating import ensure_migrated
from seal_platform.operations.site_jobs import BackupParams
from seal_platform.projects.models import Project, User

DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, StopIteration, KeyError, TypeError, ValueError,
    ValidationError, IntegrityError, DataError, SuspiciousFileOperation,
)  # fmt: skip


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        archive = zipfile.ZipFile(path)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from error
    except zipfile.BadZipFile:
        raise BadInput(f"{path} is not a backup made by `seal backup`, or it was cut short.") from None
    try:
        with archive:
            yield archive
    except DAMAGE as error:
        raise BadInput(f"{path} is damaged or is not a backup ({error}). No data was replaced.") from error


def _manifest(path: Path) -> dict[str, Any]:
    with _opened(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        manifest["migrations"] = sorted(map(tuple, manifest["migrations"]))
        if manifest["format"] > FORMAT or set(manifest["migrations"]) - set(MigrationLoader(None).graph.nodes):
            raise BadInput(f"{path} was made by a newer version of SEAL. Upgrade this one, then restore.")
    return manifest


def restore(path: Path, replace: bool = False) -> tuple[dict[str, Any], Path | None]:
    """Load a backup into this site. Returns its manifest, and where any data that it replaced was saved."""
    manifest, saved = _manifest(path), None
    if not tables.applied_migrations():
        # A new database is built as the backup knew it, filled, and then brought up to date like any other.
        executor, wanted = MigrationExecutor(connection), manifest["migrations"]
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
        executor.migrate(wanted, [step for step in plan if (step[0].app_label, step[0].name) in wanted])
        _load(path)
        ensure_migrated(back_up=False)
        _cancel_backup_jobs()
        mend_index()
        return manifest, None
    ensure_migrated()
    if (Project.objects.exists() or User.objects.count() > 1) and not replace:
        raise Conflict("This site already holds data. Add --replace to replace it; it is backed up first.")
    if User.objects.exists():
        write_backup(saved := default_path("before-restore"))
    replaced_files = _stored_paths()
    if manifest["migrations"] == tables.applied_migrations():
        _load(path)
    else:
        with _brought_up_to_date(path) as upgraded:
            _load(upgraded)
    _cancel_backup_jobs()
    mend_index()
    for name in replaced_files - _stored_paths():
        default_storage.delete(name)
    return manifest, saved


def _stored_paths() -> set[str]:
    return set(Artifact.objects.values_list("path", flat=True))


def _cancel_backup_jobs() -> None:
    """A backup that a job made holds that job as running."""
    making = Job.objects.filter(project=None, state__in=ACTIVE, kind=BackupParams.kind)
    making.update(state=State.CANCELLED, finished_at=timezone.now())


@contextmanager
def _brought_up_to_date(path: Path) -> Iterator[Path]:
    """Yield an upgraded copy of an older backup. A scratch site makes it, so the live one never migrates backwards."""
    with tempfile.TemporaryDirectory() as home:
        environment = {**child_environment(), "SEAL_HOME": home, "DATABASE_URL": "", "SEAL_STORAGE": ""}
        upgraded = Path(home, "upgraded.zip")
        for arguments in (["restore", str(path.resolve())], ["backup", str(upgraded)]):
            command = [sys.executable, "-P", "-m", "seal_platform", *arguments]
            finished = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
            if finished.returncode:
                raise BadInput(f"{path} could not be brought up to this version: {finished.stderr.strip()}")
        yield upgraded


def _is_stored(name: str, size: int) -> bool:
    """Whether a file is in storage at its full size. An interrupted restore may have left half of it."""
    return default_storage.exists(name) and default_storage.size(name) == size


@contextmanager
def _removed_if_damaged() -> Iterator[list[str]]:
    """Yields a list for the names of the files that a restore adds."""
    added: list[str] = []
    try:
        yield added
    except DAMAGE:
        for name in added:
            default_storage.delete(name)
        raise


def _load(path: Path) -> None:
    models = tables.lasting_models(tables.applied_migrations())
    with _opened(path) as archive, _removed_if_damaged() as added:
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} fails its checksum")
        # Files first: their names are unique, so they disturb nothing, and no row ever points at a missing one.
        for member in archive.namelist():
            name = member.removeprefix("files/")
            if name != member and not _is_stored(name, archive.getinfo(member).file_size):
                if not default_storage.exists(name):
                    added.append(name)
                default_storage.delete(name)
                with archive.open(member) as content:
                    default_storage.save(name, File(content))
        with transaction.atomic():
            # Sessions go too: the same user id may be another person in the backup. So does the text index.
            passing = {"django_session", "corpus_indexpart"} & set(connection.introspection.table_names())
            tables.empty([*passing, *(model._meta.db_table for model in models)])
            for model in models:
                with archive.open(f"tables/{model._meta.db_table}.jsonl") as lines:
                    tables.load(model, lines)
            tables.skip_ids(json.loads(archive.read("manifest.json")).get("last_ids", {}))
