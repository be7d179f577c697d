from dataclasses import dataclass
from typing import ClassVar, Self, TypeVar

from seal_platform.jobs.models import Job, Lane
from seal_platform.records import StoredRecord


@dataclass(frozen=True, kw_only=True)
class JobParams(StoredRecord):
    """What a job is asked to do. Each kind of job has a subclass, beside the action that enqueues it."""

    # Stored with each job, so it never changes.
    kind: ClassVar[str]
    lane: ClassVar[Lane] = Lane.LONG

    # Where a failed job's page offers to go back and try again.
    back_url: str | None = None
    # A page that shows the job's progress beside what it has found so far, in place of the job's own page.
    watch_url: str | None = None

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls.from_json(job.params)


P = TypeVar("P", bound=JobParams)
