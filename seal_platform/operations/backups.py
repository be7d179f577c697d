"""A backup is a zip of manifest.json, tables/NAME.jsonl and files/PATH. It holds no secret key and no sessions."""

import json
import secrets
import shutil
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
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


@dataclass(frozen=True)
class SavedBackup:
    file: Path
    size: int
    created_at: datetime


def default_path(reason: str) -> Path:
    return settings.SEAL_HOME / "backups" / f"{reason}-{timezone.now():%Y%m%d-%H%M%S}.zip"


def back_up_site(admin: User) -> SavedBackup:
    """Back up the whole site to the default folder, and note that in the audit log.

    The file stays on the server: it holds every project, password hashes and endpoint keys.
    """
    require_admin(admin)
    path = default_path("seal")
    write_backup(path)
    record(None, admin, "site.backed_up", f"backed up the site to {path.name}")
    return _described(path)


def saved_backups() -> list[SavedBackup]:
    """List the backups in the default folder, newest first."""
    saved = map(_described, default_path("seal").parent.glob("*.zip"))
    return sorted(saved, key=lambda backup: backup.created_at, reverse=True)


def _described(path: Path) -> SavedBackup:
    status = path.stat()
    return SavedBackup(path, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))


def write_backup(path: Path, with_files: bool = True) -> dict[str, Any]:
    """Write the backup and return its manifest. The site may be running."""
    # Two backups that start in the same second have one name, and must not write into one file.
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # It holds password hashes and endpoint keys.
        draft.touch(mode=0o600)
        manifest = _write(draft, with_files)
        # A file that was deleted while we read is no longer in the next snapshot.
        if manifest["missing_files"]:
            manifest = _write(draft, with_files)
        draft.replace(path)
    except OSError as error:
        raise BadInput(f"The backup cannot be written to {path}: {error.strerror or error}.") from error
    finally:
        if draft.is_file():
            draft.unlink()
    return manifest


def _write(path: Path, with_files: bool) -> dict[str, Any]:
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
        missing = [name for name in files if not _add_file(archive, name)]
        manifest = {
            "format": FORMAT,
            "created_at": timezone.now().isoformat(),
            "migrations": migrations,
            "rows": rows,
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
