import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.corpus.management.lookups import existing
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.export_scope import PARTS, Wanted, version_to_export
from seal_platform.corpus.queries.exports import CONTENTS, export
from seal_platform.corpus.queries.rows import STATUSES, RowFilter
from seal_platform.corpus.writers.formats import FORMATS
from seal_platform.corpus.writers.saving import write_whole
from seal_platform.errors import BadInput


class Command(SealCommand):
    help = "Export a dataset's rows, gold labels, raw answers or slices, or a file to train on."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dataset", help="its id or name")
        parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="default: standard output")
        parser.add_argument("--content", choices=list(CONTENTS), default="rows")
        parser.add_argument("--format", choices=list(FORMATS), help="default: by the output's ending, else csv")
        parser.add_argument(
            "--dataset-version", metavar="N", type=int, help="default: the slice's or analysis's, else the current one"
        )
        parser.add_argument("--search", dest="q", metavar="TEXT", help="only rows whose text holds this")
        parser.add_argument("--label", help="only rows with this label")
        parser.add_argument("--status", choices=list(STATUSES), help="only rows in this state of review")
        parser.add_argument("--column", help="only rows whose cell in this column is --value")
        parser.add_argument("--value", help="the whole cell, exactly as the file has it")
        parser.add_argument("--disputed", action="store_true", help="only rows on which people's answers differ")
        parser.add_argument("--wrong", action="store_true", help="only rows that --run gets wrong")
        parser.add_argument("--run", metavar="ID", type=int, help="the run that --wrong is about")
        for name in ("selection", "queue", "slice"):
            parser.add_argument(f"--{name}", metavar="ID", type=int, help=f"only the rows of this {name}")
        parser.add_argument("--analysis", metavar="ID", type=int, help="whose slices to export (default: the latest)")

    def handle(self, *args: Any, **options: Any) -> None:
        if bool(options["column"]) != bool(options["value"]):
            raise BadInput("Give --column and --value together.")
        output: Path | None = options["output"]
        by_suffix = {form.suffix: name for name, form in FORMATS.items()}
        form = options["format"] or by_suffix.get(output.suffix.lower() if output and output.suffix else ".csv")
        if form is None:
            raise BadInput(f"The output's ending is none of {', '.join(by_suffix)}. Change it, or give --format.")
        narrowed = {name: options[name] for name in PARTS}
        wanted = Wanted(options["content"], form, RowFilter.from_query(options), **narrowed)
        version = version_to_export(existing(Dataset, options["dataset"]), options["dataset_version"], wanted)
        file = export(version, wanted)
        for missing in file.missing:
            self.err.print(missing.advice, soft_wrap=True, markup=False)
        if file.training:
            self.err.print(file.training.summary, soft_wrap=True)
        if output is None:
            sys.stdout.buffer.writelines(file.chunks)
        else:
            write_whole(output, file.chunks)
            self.err.print(f"Wrote {output}", soft_wrap=True)
