"""Which code runs each kind of job."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from seal_platform.jobs.context import JobContext
from seal_platform.jobs.models import Job
from seal_platform.jobs.params import P
from seal_platform.jobs.registry import Observer


@dataclass(frozen=True)
class JobKind(Generic[P]):
    """A module in an app's `jobs` package declares these as `KINDS = [JobKind(...)]`."""

    params: type[P]
    # After a crash it is called again, so it must be safe to repeat.
    run: Callable[[JobContext[P]], dict[str, Any] | None]
    # Removes what a failed or cancelled job left half made. It must be quick, and safe to repeat.
    cleanup: Callable[[P], None] | None = None

    def start(self, job: Job, observer: Observer | None) -> dict[str, Any] | None:
        return self.run(JobContext(job, self.params.of(job), observer))

    def clean_up_after(self, job: Job) -> None:
        if self.cleanup:
            self.cleanup(self.params.of(job))
