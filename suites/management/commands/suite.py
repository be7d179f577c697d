import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from seal_analysis.fingerprints import fingerprint
from seal_platform.commands import SealCommand
from seal_platform.corpus.readers import read_file
from seal_platform.corpus.readers.arguments import add_reading_arguments, options_from
from seal_platform.errors import BadInput
from seal_runner import arguments, cli
from seal_runner.files import read_suite
from seal_runner.remote import Server
from seal_runner.reports.report import printable, shorten, show_input
from seal_runner.suite import Case, count_of
from suites.export.archive import unpack_archive
from suites.export.differences import differences
from suites.export.overlap import overlaps, training_inputs
from suites.export.tables import TABLES


class Command(SealCommand):
    help = "Run, fetch, compare and convert exported suites."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)

        def verb(name: str, summary: str) -> ArgumentParser:
            added = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
            added.add_argument("folder", type=Path, metavar="DIR")
            return added

        arguments.add_arguments(verb("run", arguments.DESCRIPTION))

        pull = verb("pull", "Fetch a whole export, with run.pyz, from $SEAL_URL with $SEAL_TOKEN.")
        pull.add_argument("--suite-id", type=int, metavar="ID", help="default: that of the suite in DIR")
        pull.add_argument("--suite-version", default="latest", metavar="N", help="default: latest")

        diff = verb("diff", "Show what changed from the suite in DIR to the one in NEW.")
        diff.add_argument("new", type=Path, metavar="NEW")
        self.add_json_flag(diff)

        overlap = verb("overlap", "List the cases whose text is in a training file. Exit 1 if there are any.")
        overlap.add_argument("file", type=Path, metavar="FILE")
        add_reading_arguments(overlap)
        self.add_json_flag(overlap)

        export = verb("export", "Write the cases as a table.")
        export.add_argument("output", type=Path, metavar="OUTPUT")
        export.add_argument("--format", choices=list(TABLES), default="csv", help="huggingface writes a folder")

    def handle(self, *args: Any, verb: str, folder: Path, **options: Any) -> None:
        if verb == "run":
            sys.exit(cli.run(folder, Namespace(**options)))
        try:
            {"pull": self._pull, "diff": self._diff, "overlap": self._overlap, "export": self._export}[verb](
                folder, options
            )
        except OSError as error:
            raise BadInput(f"Cannot write {error.filename}: {error.strerror}.") from error

    def _pull(self, folder: Path, options: dict[str, Any]) -> None:
        server = Server(options["suite_id"] or read_suite(folder).origin.get("suite"))
        unpack_archive(server.fetch(options["suite_version"]), folder)
        self.out.print(f"Pulled version {read_suite(folder).origin.get('version')} into {folder}.")

    def _diff(self, folder: Path, options: dict[str, Any]) -> None:
        found = differences(read_suite(folder), read_suite(options["new"]))
        if options["json"]:
            self.print_json(found.as_record())
            return
        for sentence in found.settings:
            self.stdout.write(printable(sentence))
        for mark, cases in [("+", found.added), ("-", found.removed), ("~", [new for _, new in found.changed])]:
            self._list(mark, cases)
        self.stdout.write(
            f"{len(found.added):,} added, {len(found.removed):,} removed, {len(found.changed):,} changed."
        )

    def _overlap(self, folder: Path, options: dict[str, Any]) -> None:
        suite = read_suite(folder)
        reading = read_file(options["file"], options_from(options))
        self.warn([question.message for question in reading.notes.questions])
        training = {fingerprint(one) for one in training_inputs(reading)}
        found = [case for case in suite.cases if overlaps(case.inputs, training)]
        if options["json"]:
            self.print_json({"cases": len(suite.cases), "overlapping": [case.id for case in found]})
        else:
            self._list("!", found)
            self.stdout.write(f"{len(found):,} of {count_of(len(suite.cases), 'case')} are in {options['file']}.")
        if found:
            sys.exit(1)

    def _export(self, folder: Path, options: dict[str, Any]) -> None:
        content, output = TABLES[options["format"]].write(read_suite(folder)), options["output"]
        if options["format"] == "huggingface":
            unpack_archive(content, output)
        else:
            output.write_bytes(content)
        self.out.print(f"Wrote {output}.")

    def _list(self, mark: str, cases: list[Case]) -> None:
        for case in cases:
            expect = f" → {', '.join(case.expect)}" if case.expect else ""
            self.stdout.write(
                printable(f"{mark} [{case.id}] {case.test}: {shorten(show_input(case.inputs[0]))}{expect}")
            )
