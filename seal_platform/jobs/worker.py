"""A worker: one process a lane, fed by polling the Job table or by Celery."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.utils import timezone

from seal_platform.jobs import lifecycle
from seal_platform.jobs.models import Job, Lane, Worker
from seal_platform.jobs.process import JobProcess, start_module
from seal_platform.jobs.sweeping import sweep_if_due

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2
# A site that has just started has better things to do.
FIRST_SWEEP_SECONDS = 300


def report_alive(name: str, lanes: Sequence[str] = Lane.values) -> None:
    Worker.objects.update_or_create(name=name, defaults={"lanes": list(lanes), "seen_at": timezone.now()})


@contextmanager
def running_worker(lanes: Sequence[str] = Lane.values) -> Iterator[None]:
    """Work in the background. On leaving, unfinished jobs go back to the queue."""
    name = f"{socket.gethostname()}:{os.getpid()}"
    stopping = threading.Event()
    serve = _consume if settings.CELERY_BROKER_URL else _poll
    tasks = [partial(_keep_house, name, lanes), *(partial(serve, lane) for lane in lanes)]
    threads = [threading.Thread(target=task, args=[stopping], daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
        with suppress(DatabaseError, InterfaceError):
            Worker.objects.filter(name=name).delete()


def _repeat(step: Callable[[], None], pause: float, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            step()
        except (DatabaseError, InterfaceError) as error:
            logger.warning("The worker cannot use the database, and will try again: %s", error)
            connection.close()
            stopping.wait(1)
        except Exception:
            # A dead thread would leave its lane unserved while the worker still looks alive.
            logger.exception("The worker met an error, and will try again")
            stopping.wait(1)
        stopping.wait(pause)
    connection.close()


def _keep_house(name: str, lanes: Sequence[str], stopping: threading.Event) -> None:
    started = last = time.monotonic()

    def step() -> None:
        nonlocal last
        report_alive(name, lanes)
        # If this worker was held up itself, the jobs that look silent may have been too. They get time to beat.
        if time.monotonic() - last < settings.SEAL_JOB_TIMEOUT / 2:
            lifecycle.recover()
        last = time.monotonic()
        if last - started > FIRST_SWEEP_SECONDS:
            sweep_if_due()

    _repeat(step, settings.SEAL_JOB_TIMEOUT / 6, stopping)


def _poll(lane: str, stopping: threading.Event) -> None:
    process = JobProcess(lane, stopping)

    def step() -> None:
        while not stopping.is_set() and (job := lifecycle.claim(Job.objects.filter(lane=lane))):
            process.run(job)
        process.close_if_idle()

    _repeat(step, POLL_SECONDS, stopping)
    process.close()


def _consume(lane: str, stopping: threading.Event) -> None:
    """Keep a Celery worker up for the lane. It stops when its standard input closes, so also when we are killed."""
    while not stopping.is_set():
        consumer = start_module("seal_platform.jobs.consumer", lane)
        while consumer.poll() is None and not stopping.wait(0.5):
            pass
        consumer.communicate()
        stopping.wait(1)
