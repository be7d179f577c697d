"""Checks that a site can do its work. Each check returns a sentence, or raises with one."""

import shutil
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass

from django.conf import settings
from django.core.checks import run_checks
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from seal_platform.corpus.actions.indexing import unindexed_rows
from seal_platform.corpus.models.index_parts import TABLE_PREFIX
from seal_platform.corpus.text_index import engine
from seal_platform.errors import MissingExtra
from seal_platform.extras import has_extra
from seal_platform.jobs.models import Artifact, Worker
from seal_platform.operations.migrating import ensure_migrated
from seal_platform.projects.models import SiteSettings

LOW_DISK_BYTES = 2**30
# From this version on, an INSERT can return the ids of its rows.
OLDEST_SQLITE = (3, 35)


class Caution(Exception):
    """The site works, but not fully."""


@dataclass(frozen=True)
class Diagnosis:
    name: str
    # "ok", "warning" or "problem"
    state: str
    message: str


def _database() -> str:
    if connection.vendor == "sqlite" and sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise RuntimeError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and SEAL needs {'.'.join(map(str, OLDEST_SQLITE))} "
            "or later. Use a newer Python, or PostgreSQL."
        )
    ensure_migrated()
    if connection.vendor == "sqlite" and (damage := _damage()):
        raise RuntimeError(f"The database file is damaged ({damage}). Restore a backup.")
    return f"{connection.display_name}, {connection.settings_dict['NAME']}, up to date."


def _damage() -> str:
    """Without the text index: SQLite is slow to check one, and finds faults in it after another connection wrote it."""
    tables = [name for name in connection.introspection.table_names() if not name.startswith(TABLE_PREFIX)]
    with connection.cursor() as cursor:
        # The schema's check also covers the list of free pages.
        for table in ["sqlite_master", *tables]:
            [(verdict,)] = cursor.execute("SELECT * FROM pragma_quick_check(%s) LIMIT 1", [table])
            if verdict != "ok":
                return verdict
    return ""


def _disk() -> str:
    free = shutil.disk_usage(settings.SEAL_HOME).free
    message = f"{free / 2**30:.1f} GB free in {settings.SEAL_HOME}."
    if free < LOW_DISK_BYTES:
        raise Caution(f"Only {message}")
    return message


def _storage() -> str:
    default_storage.delete(default_storage.save("doctor", ContentFile(b"written")))
    newest = list(Artifact.objects.order_by("-pk").values_list("path", flat=True)[:20])
    if missing := [path for path in newest if not default_storage.exists(path)]:
        raise RuntimeError(
            f"{len(missing)} of the {len(newest)} newest files are missing. "
            "Every server and worker needs the same SEAL_STORAGE."
        )
    return "Writable, and it holds the newest files."


def _search() -> str:
    if obstacle := engine().obstacle():
        raise Caution(f"{obstacle} Until then, a search reads every text, which is slow in a large dataset.")
    waiting = unindexed_rows()
    return f"{waiting:,} rows wait for a worker to index them." if waiting else "Every large dataset is indexed."


def _broker() -> str:
    if settings.BROKER_WARNING:
        raise Caution(settings.BROKER_WARNING)
    if not settings.CELERY_BROKER_URL:
        return "None is set, so workers poll the database."
    from seal_platform.celery import sender

    with sender() as broker:
        broker.ensure_connection(max_retries=0)
        return f"{broker.as_uri()} answers."


def _workers() -> str:
    names = ", ".join(Worker.alive().values_list("name", flat=True))
    if not names:
        raise Caution("None is running, so jobs will wait. Start `seal worker` or `seal serve`.")
    if lanes := Worker.unserved_lanes():
        flags = " ".join(f"--lane {lane}" for lane in lanes)
        raise Caution(f"Running: {names}. Some jobs will wait until you start `seal worker {flags}`.")
    return f"Running: {names}."


def _models() -> str:
    if not has_extra("models"):
        raise Caution(f"{MissingExtra('models', 'Running Hugging Face models')}")
    return "torch and transformers are installed."


def _pictures() -> str:
    site = SiteSettings.load()
    if not (site.images_url or site.diffusers_model):
        return "No image model is set."
    extra = "image-endpoint" if site.images_url else "images"
    if not has_extra(extra):
        raise Caution(f"{MissingExtra(extra, 'The image model in the site’s settings')}")
    return "What the image model needs is installed."


def _security() -> str:
    if not settings.SEAL_URL:
        return "SEAL_URL is not set, which suits a site for this machine alone."
    if warnings := run_checks(include_deployment_checks=True, tags=["security"]):
        raise Caution(f"Use an https:// SEAL_URL and leave SEAL_DEBUG off. {warnings[0].msg}")
    return f"Set up for {settings.SEAL_URL}."


CHECKS: dict[str, Callable[[], str]] = {
    "database": _database,
    "disk": _disk,
    "storage": _storage,
    "search": _search,
    "broker": _broker,
    "workers": _workers,
    "models": _models,
    "pictures": _pictures,
    "security": _security,
}


def is_healthy(findings: list[Diagnosis]) -> bool:
    return all(finding.state != "problem" for finding in findings)


def examine() -> list[Diagnosis]:
    findings = []
    for name, check in CHECKS.items():
        try:
            findings.append(Diagnosis(name, "ok", check()))
        except Exception as error:
            findings.append(Diagnosis(name, "warning" if isinstance(error, Caution) else "problem", str(error).strip()))
    return findings
