from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.utils import timezone

from seal_platform.commands import SealCommand
from seal_platform.errors import BadInput
from seal_platform.jobs import lifecycle
from seal_platform.jobs.sweeping import GRACE, Sweep
from seal_platform.operations.site_jobs import sweep_site

A_YEAR = 365 * 24 * 60


class Command(SealCommand):
    help = "Remove what was deleted, and what killed work left behind. Workers do this every hour."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--older-than",
            type=int,
            default=GRACE // timedelta(minutes=1),
            metavar="MINUTES",
            help="spare unfinished work that is younger; give 0 only on an idle site (default: %(default)s)",
        )
        parser.add_argument(
            "--all-files",
            action="store_true",
            help="also remove the stray files of earlier releases; no other site may use this storage",
        )
        self.add_json_flag(parser)

    def handle(self, *args: Any, older_than: int, all_files: bool, json: bool, **options: Any) -> None:
        if not 0 <= older_than <= A_YEAR:
            raise BadInput(f"--older-than takes a number of minutes from 0 to {A_YEAR:,}.")
        this = Sweep(idle_since=timezone.now() - timedelta(minutes=older_than), all_files=all_files)
        with self.err.status("Sweeping"):
            lifecycle.recover()
            sweep_site(this)
        removed = +this.removed
        if json:
            self.print_json({"removed": removed})
        else:
            listed = ", ".join(f"{what}: {count:,}" for what, count in removed.items())
            self.stdout.write(f"Removed {listed}." if removed else "Nothing was left over.")
