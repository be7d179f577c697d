"""The Celery application. `seal worker` starts this module once for each lane when a broker is set."""

import os
import sys
import threading
import time

import django
from celery import Celery
from django.conf import settings

RUN_JOB = "seal.run_job"

app = Celery("seal", broker=settings.CELERY_BROKER_URL, fixups=[])
app.conf.update(
    # Acknowledged early: a late ack on Redis starts a long job twice, and the Job row recovers a lost one.
    task_acks_late=False,
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # A page that enqueues a job must not hang while the broker is away.
    broker_transport_options={"max_retries": 0, "socket_connect_timeout": 2, "global_keyprefix": "seal:"},
)


def consume(lane: str) -> None:
    django.setup()
    from django.db import close_old_connections

    from seal_platform.jobs import lifecycle
    from seal_platform.jobs.models import Job
    from seal_platform.jobs.process import JobProcess

    stopping, busy = threading.Event(), threading.Lock()
    process = JobProcess(lane, stopping)

    @app.task(name=RUN_JOB)
    def run_job(pk: int) -> None:
        with busy:
            close_old_connections()
            if job := lifecycle.claim(Job.objects.filter(pk=pk)):
                process.run(job)

    def free_memory_when_idle() -> None:
        while True:
            time.sleep(10)
            with busy:
                process.close_if_idle()

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        stopping.set()
        with busy:
            process.close()
            os._exit(0)

    for watch in (free_memory_when_idle, stop_with_parent):
        threading.Thread(target=watch, daemon=True).start()
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", "--pool=solo", f"--queues={lane}", f"--hostname={lane}@%h", *alone])


if __name__ == "__main__":
    consume(sys.argv[1])
