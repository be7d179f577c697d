"""The other end of `JobProcess`: reads "id attempt" lines, runs each job, and answers with a line."""

import gc
import os
import queue
import shutil
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import django
from django.conf import settings

from seal_platform.jobs.scratch import make_scratch


def _read_orders(descriptor: int, orders: "queue.Queue[str]", scratch: str) -> None:
    with os.fdopen(descriptor) as lines:
        for line in lines:
            orders.put(line)
    # The worker is gone. Its job will be given to another, so stop at once.
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def main(lane: str) -> None:
    # The pipes move to private descriptors, where no library's print or prompt can reach them.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    tempfile.tempdir = scratch = make_scratch()
    orders: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_read_orders, args=[os.dup(0), orders, scratch], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # When memory or CPU is short, the site comes first.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    if hasattr(os, "nice"):
        os.nice({"short": 0, "background": 10}.get(lane, 5))

    # A job holds batches of thousands of rows, which the collector would otherwise look through again and again.
    gc.set_threshold(50_000)
    django.setup()
    if settings.SEAL_JOB_MEMORY_MB and sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (settings.SEAL_JOB_MEMORY_MB * 2**20,) * 2)
    from django.db import close_old_connections

    from seal_platform.jobs.models import Job, State
    from seal_platform.jobs.runner import run_job

    while True:
        pk, attempt = orders.get().split()
        close_old_connections()
        if job := Job.objects.filter(pk=pk, attempt=attempt, state=State.RUNNING).first():
            run_job(job)
        print("finished", file=replies)


if __name__ == "__main__":
    main(sys.argv[1])
