from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from seal_overview.queries.report import report_of
from seal_overview.queries.report_page import file_name, standalone_page
from seal_platform.commands import SealCommand
from seal_platform.corpus.management.lookups import existing
from seal_platform.errors import BadInput
from seal_platform.projects.models import Project


class Command(SealCommand):
    help = "Write a project's findings as one HTML page, for people with no account."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project", help="its id or name")
        parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="default: a dated file in this folder")
        parser.add_argument("--analysis", metavar="ID", type=int, help="the one to describe (default: the home page's)")
        parser.add_argument("--no-examples", action="store_true", help="quote none of the dataset's texts")
        self.add_json_flag(parser)

    def handle(self, *args: Any, output: Path | None, json: bool, **options: Any) -> None:
        report = report_of(existing(Project, options["project"]), options["analysis"], not options["no_examples"])
        if output or not json:
            output = output or Path(file_name(report))
            try:
                output.write_text(standalone_page(report), encoding="utf-8")
            except OSError as error:
                raise BadInput(f"“{output}” cannot be written: {error.strerror}.") from error
            self.err.print(f"Wrote {output}", soft_wrap=True)
        if json:
            self.print_json({**asdict(report), "date": report.date.isoformat()})
