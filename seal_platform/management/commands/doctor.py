import sys
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from rich.table import Table
from rich.text import Text

from seal_platform.commands import SealCommand
from seal_platform.operations.doctor import examine, is_healthy

COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


class Command(SealCommand):
    help = "Check the database, storage, broker and workers. Exits 1 on a problem."
    # A database that cannot be opened is one of the findings.
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_json_flag(parser)

    def handle(self, *args: Any, json: bool, **options: Any) -> None:
        findings = examine()
        healthy = is_healthy(findings)
        if json:
            self.print_json({"healthy": healthy, "checks": [asdict(finding) for finding in findings]})
        else:
            table = Table.grid(padding=(0, 2))
            for finding in findings:
                table.add_row(finding.name, Text(finding.state, COLOURS[finding.state]), Text(finding.message))
            self.out.print(table)
        if not healthy:
            sys.exit(1)
