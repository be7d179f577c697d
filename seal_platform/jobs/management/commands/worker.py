import time
from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from seal_platform.commands import SealCommand
from seal_platform.jobs.models import Lane
from seal_platform.jobs.worker import running_worker
from seal_platform.server import exit_on_sigterm


class Command(SealCommand):
    help = "Run background jobs. Start as many as you like."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--lane", action="append", choices=Lane.values, help="take only this lane's jobs; may be repeated"
        )

    def handle(self, *args: Any, lane: list[str] | None, **options: Any) -> None:
        exit_on_sigterm()
        with running_worker(lane or Lane.values):
            self.stdout.write(f"Waiting for jobs from {'Celery' if settings.CELERY_BROKER_URL else 'the database'}.")
            self.stdout.flush()
            while True:
                time.sleep(3600)
