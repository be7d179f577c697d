"""Takes one lane's messages from the broker. `seal worker` starts this module once for each lane."""

import os
import sys
import threading
import time

import django

from seal_platform.celery import RUN_JOB, app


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
