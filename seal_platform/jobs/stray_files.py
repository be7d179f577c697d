"""The stored files that nothing refers to, because the work that wrote them was killed."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from django.core.files.storage import default_storage
from django.db.models import Exists, OuterRef

from seal_platform.bulk import batched
from seal_platform.deleting import delete_in_batches, references_to
from seal_platform.jobs.artifacts import database_tag
from seal_platform.jobs.models import ACTIVE, Artifact, Job

UPLOAD_TO_JOB = timedelta(minutes=10)


def remove_unused_artifacts(before: datetime, between: Callable[[], None]) -> int:
    unused = Artifact.objects.filter(created_at__lt=before)
    for key in references_to(Artifact):
        unused = unused.exclude(Exists(key.model._base_manager.filter(**{key.name: OuterRef("pk")})))
    # A job may be about to attach what it wrote, or to read what was uploaded for it just before it was queued.
    since = OuterRef("created_at") + UPLOAD_TO_JOB
    at_work = Job.objects.filter(project=OuterRef("project"), state__in=ACTIVE, created_at__lte=since)
    unused = unused.exclude(Exists(at_work))
    count = unused.count()
    delete_in_batches(unused, between)
    return count


def remove_stray_files(before: datetime, between: Callable[[], None], *, of_any_site: bool = False) -> int:
    """Those with no row. Only this database's, or starting a site on the wrong one would empty the storage."""
    ours = re.compile("[0-9a-f]{32}" + (r"(-[0-9a-f]{8})?" if of_any_site else f"-{database_tag()}"))
    count = 0
    for folder in filter(re.compile("[0-9a-f]{2}").fullmatch, _listing("")[0]):
        between()
        for paths in batched(f"{folder}/{name}" for name in _listing(folder)[1] if ours.fullmatch(name)):
            for path in set(paths) - set(Artifact.objects.filter(path__in=paths).values_list("path", flat=True)):
                with suppress(FileNotFoundError):
                    if default_storage.get_modified_time(path) < before:
                        default_storage.delete(path)
                        count += 1
    return count


def _listing(folder: str) -> tuple[list[str], list[str]]:
    try:
        return default_storage.listdir(folder)
    except FileNotFoundError:
        return [], []
