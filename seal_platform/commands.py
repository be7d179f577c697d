"""What every `seal` command shares: a migrated database, --json, and exit 2 without a traceback on bad input."""

import json
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any, cast

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from rich.console import Console

from seal_platform.errors import REFUSALS
from seal_platform.operations.migrating import ensure_migrated


class SealCommand(BaseCommand):
    """Subclasses write `add_arguments` and `handle` as usual. Results go to `out`, everything else to `err`."""

    needs_database = True
    requires_system_checks = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color",
    }  # fmt: skip

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)

    def execute(self, *args: Any, **options: Any) -> str | None:
        # Markup and emoji codes are off: users' text such as "[bold]" or ":smile:" stays text.
        plain: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
        self.out = Console(file=cast(Any, options.get("stdout") or sys.stdout), **plain)
        self.err = Console(file=cast(Any, options.get("stderr") or sys.stderr), **plain)
        if settings.BROKER_WARNING:
            self.warn([settings.BROKER_WARNING])
        try:
            if self.needs_database:
                ensure_migrated()
            return super().execute(*args, **options)
        except REFUSALS as refusal:
            raise CommandError(str(refusal), returncode=2) from refusal

    def run_from_argv(self, argv: list[str]) -> None:
        # Being stopped by a service manager or `timeout` cleans up as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            super().run_from_argv(argv)
        except KeyboardInterrupt:
            sys.exit(130)

    def add_json_flag(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="print one JSON object on standard output")

    def warn(self, warnings: Sequence[str]) -> None:
        for warning in warnings:
            self.err.print(f"Warning: {warning}", style="yellow", soft_wrap=True)

    def print_json(self, result: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(result, ensure_ascii=False, allow_nan=False))
