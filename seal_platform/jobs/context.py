"""What a job's code is given: its parameters, and the ways to report, checkpoint, split and finish."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic

from django.db import transaction
from django.db.models import Avg, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.lifecycle import held, succeed
from seal_platform.jobs.models import Job, State
from seal_platform.jobs.params import JobParams, P
from seal_platform.jobs.registry import Observer
from seal_platform.projects.models import Project

REPORT_EVERY_SECONDS = 0.5


# Not Exceptions, so that a job's own `except Exception` cannot swallow them.
class Interrupted(BaseException):
    """The job was cancelled, or now belongs to another worker."""


class Suspended(BaseException):
    """The job waits for its shards."""


class JobContext(Generic[P]):
    def __init__(self, job: Job, params: P, observer: Observer | None = None) -> None:
        self.job = job
        self.user = job.created_by
        self.params = params
        self.checkpoint: dict[str, Any] = job.checkpoint
        self._observer = observer
        self._reported_at = 0.0
        self._fraction: float | None = None
        self._note = ""

    @property
    def project(self) -> Project:
        assert self.job.project, "The site's own jobs have no project."
        return self.job.project

    def progress(self, done: float = 0, total: float = 0, note: str = "") -> None:
        """Say how far the current stage is. Cheap enough to call often, and it is where a cancelled job stops."""
        fraction = min(done / total, 1) if total else None
        new_stage = fraction is None or self._fraction is None or fraction < self._fraction
        new_note = bool(note) and note != self._note
        self._fraction, self._note = fraction, note or self._note
        if not (new_stage and new_note) and time.monotonic() - self._reported_at < REPORT_EVERY_SECONDS:
            return
        self._reported_at = time.monotonic()
        stage = {"stage_started_at": timezone.now()} if new_stage else {}
        self._write(fraction=fraction, note=self._note[:300], **stage)
        shown = self.job
        if self.job.parent is not None:
            shown = self.job.parent
            fraction = shown.shards.aggregate(mean=Avg(Coalesce("fraction", Value(0.0))))["mean"]
            Job.objects.filter(pk=shown.pk, state=State.WAITING).update(fraction=fraction)
        if self._observer:
            self._observer(shown, fraction, self._note if shown is self.job else shown.note)

    def stop_if_cancelled(self) -> None:
        """For a job that waits, and so has no progress to report. It also stops if another worker has the job."""
        if not held(self.job).filter(cancel_requested=False).exists():
            raise Interrupted

    def save_checkpoint(self, **values: Any) -> None:
        """Keep values for `checkpoint` after a crash. Inside a transaction, they are stored with its writes."""
        self.checkpoint.update(values)
        self._write(checkpoint=self.checkpoint)

    def fan_out(self, shards: Sequence[JobParams], note: str = "") -> list[dict[str, Any]]:
        """Run one job for each of `shards`, which are of one kind, on any workers, and return their results in order.

        This job stops here and gives up its worker. When the shards are done it runs again from its start, and
        then this call returns. Use each kind once per job.
        """
        if not shards:
            return []
        if finished := list(self.job.shards.filter(kind=shards[0].kind).order_by("pk")):
            return [shard.result for shard in finished]
        with transaction.atomic():
            self._write(state=State.WAITING, fraction=0, note=note[:300], stage_started_at=timezone.now())
            for params in shards:
                shard = enqueue(params, self.project, self.user, self.job.title)
                Job.objects.filter(pk=shard.pk).update(parent=self.job)
        raise Suspended

    @contextmanager
    def commit(self) -> Iterator[dict[str, Any]]:
        """Store the outcome and mark the job done in one transaction, so that it happens once.

        Yields the job's result, to be filled in. Keep it short: on SQLite, others wait to write.
        """
        result: dict[str, Any] = {}
        with self.interim():
            yield result
            succeed(self.job, result)

    @contextmanager
    def interim(self) -> Iterator[None]:
        """A transaction after which the job goes on. It does not begin if the job was cancelled or taken away."""
        with transaction.atomic():
            self._write()
            yield

    def _write(self, **changes: Any) -> None:
        if not held(self.job).filter(cancel_requested=False).update(heartbeat_at=timezone.now(), **changes):
            raise Interrupted
