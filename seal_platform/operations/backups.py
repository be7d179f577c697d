"""A backup is a zip of manifest.json, tables/NAME.jsonl and files/PATH. It holds no secret key and no sessions."""

import json
import re
import secrets
import shutil
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from seal_platform.bulk import batched
from seal_platform.errors import BadInput
from seal_platform.operations import tables
from seal_platform.projects.access import require_admin
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User

FORMAT = 1
ARTIFACTS = "jobs_artifact"
# A backup is written under another name, which it gives up once it is whole.
DRAFT = re.compile(r"(?P<name>.+)\.[0-9a-f]{8}\.partial")

# Takes how much is done, how much there is (0 if unknown) and what is being done.
Progress = Callable[[float, float, str], None]


def _unwatched(done: float, total: float, note: str) -> None:
    pass


@dataclass(frozen=True)
class SavedBackup:
    file: Path
    size: int
    created_at: datetime


def backup_folder() -> Path:
    return settings.SEAL_HOME / "backups"


def default_path(reason: str) -> Path:
    return backup_folder() / f"{reason}-{timezone.now():%Y%m%d-%H%M%S}.zip"


def back_up_site(admin: User, path: Path | None = None, progress: Progress = _unwatched) -> SavedBackup:
    """Back up the whole site to the default folder, and note that in the audit log.

    The file stays on the server: it holds every project, password hashes and endpoint keys.
    """
    require_admin(admin)
    path = path or default_path("seal")
    write_backup(path, progress=progress)
    record(None, admin, "site.backed_up", f"backed up the site to {path.name}")
    return _described(path)


def saved_backups() -> list[SavedBackup]:
    """List the backups in the default folder, newest first."""
    saved = map(_described, backup_folder().glob("*.zip"))
    return sorted(saved, key=lambda backup: backup.created_at, reverse=True)


def _described(path: Path) -> SavedBackup:
    status = path.stat()
    return SavedBackup(path, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))


def remove_drafts(folder: Path, *, of: str = "", before: datetime | None = None) -> int:
    """Remove what killed backups left in a folder: those `of` one name, or those last written `before` a time."""
    count = 0
    for path in folder.glob("*.partial"):
        with suppress(FileNotFoundError):
            found = DRAFT.fullmatch(path.name)
            if found and of in ("", found["name"]) and (before is None or _described(path).created_at < before):
                path.unlink()
                count += 1
    return count


def write_backup(path: Path, with_files: bool = True, progress: Progress = _unwatched) -> dict[str, Any]:
    """Write the backup and return its manifest. The site may be running."""
    # Two backups that start in the same second have one name, and must not write into one file.
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The sweeper looks only in the default folder.
        remove_drafts(path.parent, of=path.name, before=timezone.now() - timedelta(minutes=10))
        # It holds password hashes and endpoint keys.
        draft.touch(mode=0o600)
        manifest = _write(draft, with_files, progress)
        # A file that was deleted while we read is no longer in the next snapshot.
        if manifest["missing_files"]:
            manifest = _write(draft, with_files, progress)
        draft.replace(path)
    except OSError as error:
        raise BadInput(f"The backup cannot be written to {path}: {error.strerror or error}.") from error
    finally:
        if draft.is_file():
            draft.unlink()
    return manifest


def _write(path: Path, with_files: bool, progress: Progress) -> dict[str, Any]:
    # A snapshot cannot write, so there is no progress to report until it ends.
    progress(0, 0, "Saving the tables")
    migrations = tables.applied_migrations()
    rows: dict[str, int] = {}
    files: list[str] = []
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with tables.snapshot():
            for model in tables.lasting_models(migrations):
                table = model._meta.db_table
                rows[table] = -1
                with archive.open(f"tables/{table}.jsonl", "w", force_zip64=True) as member:
                    for lines in batched(tables.dump(model)):
                        member.write("\n".join([*lines, ""]).encode())
                        rows[table] += len(lines)
                if table == ARTIFACTS and with_files:
                    files = list(model._base_manager.values_list("path", flat=True))
        missing = []
        for done, name in enumerate(files):
            progress(done, len(files), "Saving the stored files")
            if not _add_file(archive, name):
                missing.append(name)
        manifest = {
            "format": FORMAT,
            "created_at": timezone.now().isoformat(),
            "migrations": migrations,
            "rows": rows,
            "last_ids": {table: last for table, last in tables.last_ids().items() if table in rows},
            "files": len(files) - len(missing),
            "missing_files": missing,
        }
        archive.writestr("manifest.json", json.dumps(manifest, indent=1))
    return manifest


def _add_file(archive: zipfile.ZipFile, name: str) -> bool:
    try:
        source = default_storage.open(name, "rb")
    except FileNotFoundError:
        return False
    with source, archive.open(f"files/{name}", "w", force_zip64=True) as member:
        shutil.copyfileobj(source, member)
    return True
