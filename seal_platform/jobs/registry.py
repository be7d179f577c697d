"""Finds the kinds of job that the apps declare. They are imported only when a job is run or cleaned up."""

from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

from seal_platform.jobs.models import Job
from seal_platform.rooms import modules_of_room

# Takes the job, how far it is (None if unknown) and what it is doing.
Observer = Callable[[Job, float | None, str], None]


class Handler(Protocol):
    """What workers need of a `JobKind`."""

    def start(self, job: Job, observer: Observer | None) -> dict[str, Any] | None: ...

    def clean_up_after(self, job: Job) -> None: ...


@cache
def job_kinds() -> dict[str, Handler]:
    """Every app's kinds, by their stored names."""
    return {kind.params.kind: kind for module in modules_of_room("jobs") for kind in getattr(module, "KINDS", [])}
