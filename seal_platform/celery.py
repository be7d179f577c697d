"""The Celery application, which is used only when a broker is set."""

from celery import Celery
from django.conf import settings
from kombu import Connection

RUN_JOB = "seal.run_job"
SEND_SECONDS = 2.0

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


def sender() -> Connection:
    """A connection that gives up on a broker which has gone silent. A worker's must wait for messages instead."""
    return app.connection_for_write(settings.CELERY_BROKER_URL, transport_options={"socket_timeout": SEND_SECONDS})
