from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings

from seal_platform.jobs.models import Job, Lane
from seal_platform.rooms import modules_in


@dataclass(frozen=True)
class JobKind:
    """An app declares these as `KINDS = {"name": JobKind(...)}`. Names are stored, so they never change."""

    # Takes a JobContext. After a crash it is called again, so it must be safe to repeat.
    run: Callable[[Any], dict[str, Any] | None]
    lane: str = Lane.LONG
    # Removes what a failed or cancelled job left half made.
    cleanup: Callable[[Job], None] | None = None


@cache
def job_kinds() -> dict[str, JobKind]:
    modules = [module for package in settings.SEAL_JOB_PACKAGES for module in modules_in(package)]
    return {name: kind for module in modules for name, kind in getattr(module, "KINDS", {}).items()}
