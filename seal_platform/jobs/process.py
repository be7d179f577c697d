"""The child process that jobs run in, so that a crash or a lack of memory takes nothing else down."""

import os
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.utils import timezone

from seal_platform.jobs import lifecycle
from seal_platform.jobs.models import Job
from seal_platform.jobs.scratch import remove_scratch

# The process stays up between jobs, with its imports and models loaded, until it has been idle this long.
IDLE_SECONDS = 300
# How long a cancelled job has to stop by itself.
GRACE_SECONDS = 3
LOOK_SECONDS = 0.5


def child_environment() -> dict[str, str]:
    """Lets a child find this code, also in a checkout that is not installed."""
    environment = {**os.environ, "DJANGO_SETTINGS_MODULE": "seal_platform.settings"}
    # OpenMP's threads spin while they wait, which made a model three times slower beside another lane's.
    environment.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    root = Path(__file__).resolve().parents[2]
    if (root / "manage.py").exists():
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")]))
    return environment


def start_module(module: str, *arguments: str, pipe: int | None = None) -> "subprocess.Popen[bytes]":
    """Start `python -m module` with -P, so that an `analysis.py` in the working folder cannot shadow ours."""
    command = [sys.executable, "-P", "-m", module, *arguments]
    # Its own group: Ctrl-C is for the parent, which decides what becomes of the job. In a session of its own, Linux
    # would schedule it apart, and its `nice` would count for nothing.
    apart: dict[str, Any] = {"process_group": 0}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=pipe, env=child_environment(), **apart)


class JobProcess:
    """Runs one lane's jobs, one at a time."""

    def __init__(self, lane: str, stopping: threading.Event) -> None:
        self.lane = lane
        self.stopping = stopping
        self._child: subprocess.Popen[bytes] | None = None
        self._replies: queue.Queue[bytes] = queue.Queue()
        self._last_used = time.monotonic()

    def run(self, job: Job) -> None:
        """Run a job that the caller has claimed, and see that it does not stay "running" afterwards."""
        child = self._start()
        assert child.stdin
        # Writing to a child that has died is a broken pipe, or on Windows an invalid argument.
        with suppress(OSError):
            child.stdin.write(f"{job.pk} {job.attempt}\n".encode())
            child.stdin.flush()
        if not self._wait_for(job):
            self.close()
            if self.stopping.is_set():
                lifecycle.hand_back(job)
            else:
                lifecycle.crashed(job, f"Its process ended with code {child.returncode}, as when memory runs out.")
        self._last_used = time.monotonic()

    def close_if_idle(self) -> None:
        if time.monotonic() - self._last_used > IDLE_SECONDS:
            self.close()

    def close(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child.wait()
            remove_scratch(self._child.pid)
            self._child = None

    def _start(self) -> "subprocess.Popen[bytes]":
        if self._child is None or self._child.poll() is not None:
            self.close()
            self._child = start_module("seal_platform.jobs.child", self.lane, pipe=subprocess.PIPE)
            self._replies = queue.Queue()
            threading.Thread(target=_forward, args=[self._child.stdout, self._replies], daemon=True).start()
        return self._child

    def _wait_for(self, job: Job) -> bool:
        """False if the process died, or has to be killed."""
        # Counted in looks and not on the clock, on which a stalled machine would seem to have had its time.
        looks_left = GRACE_SECONDS / LOOK_SECONDS
        while not self.stopping.is_set() and looks_left > 0:
            with suppress(queue.Empty):
                return bool(self._replies.get(timeout=LOOK_SECONDS))
            if not _vouch_for(job):
                looks_left -= 1
        return False


def _vouch_for(job: Job) -> bool:
    """Beat for a live process that is late with its own beat, as on a busy machine. False if it should stop."""
    try:
        late = lifecycle.held(job).filter(
            heartbeat_at__lt=timezone.now() - timedelta(seconds=settings.SEAL_JOB_TIMEOUT / 3)
        )
        # Read first, since on SQLite even an update of no rows waits for the write lock.
        if late.exists():
            late.update(heartbeat_at=timezone.now())
        return Job.objects.filter(pk=job.pk, attempt=job.attempt, cancel_requested=False).exists()
    except (DatabaseError, InterfaceError):
        connection.close()
        return True


def _forward(lines: IO[bytes], replies: "queue.Queue[bytes]") -> None:
    with lines:
        for line in lines:
            replies.put(line)
    replies.put(b"")
