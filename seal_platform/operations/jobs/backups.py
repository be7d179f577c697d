import socket
from pathlib import Path
from typing import Any

from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.operations.backups import back_up_site, backup_folder, remove_drafts
from seal_platform.operations.site_jobs import BackupParams


def make_backup(context: JobContext[BackupParams]) -> dict[str, Any]:
    assert context.user
    remove_backup_draft(context.params)
    saved = back_up_site(context.user, _path(context.params), context.progress)
    return {"file": str(saved.file), "size": saved.size, "host": socket.gethostname()}


def _path(params: BackupParams) -> Path:
    return backup_folder() / params.name


def remove_backup_draft(params: BackupParams) -> None:
    remove_drafts(backup_folder(), of=params.name)


KINDS = [JobKind(BackupParams, make_backup, cleanup=remove_backup_draft)]
