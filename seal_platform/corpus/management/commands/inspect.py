import json
import shlex
from argparse import ArgumentParser
from itertools import islice
from typing import Any

from rich.table import Table

from seal_platform.commands import SealCommand
from seal_platform.corpus.readers import Reading, read_file
from seal_platform.corpus.readers.arguments import add_reading_arguments, options_from
from seal_platform.corpus.readers.records import counted, excerpt

SHOWN_ROWS = 5
SHOWN_LABELS = 30


class Command(SealCommand):
    help = "Show how a file is read. Stores nothing."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a file, an archive or a folder")
        self.add_json_flag(parser)
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        reading = read_file(options["file"], options_from(options))
        if options["json"]:
            self._stream_json(reading)
        else:
            self._show(reading)

    def _stream_json(self, reading: Reading) -> None:
        """One object, written a row at a time, because it holds every row."""
        about = reading.report() | {"row_count": reading.count, "labels": reading.labels, "warnings": reading.warnings}
        self.stdout.write(json.dumps(about, ensure_ascii=False)[:-1] + ', "rows": [', ending="")
        encode = json.JSONEncoder(ensure_ascii=False).encode
        for number, record in enumerate(reading.records()):
            self.stdout.write((", " if number else "") + encode(reading.describe(record)), ending="")
        self.stdout.write("]}")

    def _show(self, reading: Reading) -> None:
        self.out.print(f"{counted(reading.count, 'row')}, {counted(len(reading.labels), 'label')}", style="bold")
        found = Table.grid(padding=(0, 2))
        for style in ("", "cyan", "dim"):
            found.add_column(style=style, overflow="fold")
        for finding in reading.notes.findings:
            found.add_row(*(excerpt(part, 300) for part in finding))
        self.out.print("", found)
        if reading.labels:
            counts = [f"{label} {count:,}" for label, count in reading.label_counts.most_common(SHOWN_LABELS)]
            self.out.print("\nLabels: " + ", ".join(counts) + " …" * (len(reading.label_counts) > SHOWN_LABELS))
        if reading.annotators:
            people = [f"{excerpt(name)} {count:,}" for name, count in reading.annotators.most_common(SHOWN_LABELS)]
            self.out.print(f"Answers: {', '.join(people)}; {counted(reading.skips, 'skip')}")
        rows = Table("Row", "Text", "Labels", box=None, pad_edge=False)
        for number, record in enumerate(islice(reading.records(), SHOWN_ROWS)):
            texts = "\n".join(excerpt(text) for text in (record.text, record.text_pair) if text)
            rows.add_row(str(number), texts, ", ".join(record.labels or ()))
        self.out.print("", rows)
        questions = dict(reading.notes.questions)
        for warning in reading.warnings:
            kind = "Question" if warning in questions else "Warning"
            self.err.print(f"{kind}: {warning}", style="yellow", soft_wrap=True)
            for title, options in questions.get(warning, {}).items():
                self.err.print(f"  {title}: {_as_flags(options)}", soft_wrap=True)


def _as_flags(options: dict[str, Any]) -> str:
    flags = {("read-as" if name == "format" else name.replace("_", "-")): value for name, value in options.items()}
    values = {flag: ",".join(value) if isinstance(value, tuple) else str(value) for flag, value in flags.items()}
    return " ".join(f"--{flag} {shlex.quote(excerpt(value, 500))}" for flag, value in values.items())
