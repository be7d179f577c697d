from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.errors import BadInput
from seal_runner.alignment import DEFAULT_BAND
from seal_runner.files import render_suite
from seal_runner.suite import Suite
from suites.methods.built_in_words import with_built_ins
from suites.methods.for_runner import as_cases, as_test
from suites.methods.generation import Setting, generate
from suites.methods.starter_suites import starters


class Command(SealCommand):
    help = "Write a starter suite of behavioural tests to a folder, for `seal suite run`."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", choices=list(starters()))
        parser.add_argument("folder", type=Path)

    def handle(self, *args: Any, name: str, folder: Path, **options: Any) -> None:
        starter = starters()[name]
        setting = Setting(starter.task, starter.labels, with_built_ins({}))
        recipes = {as_test(test.recipe, test.name, test.capability): test.recipe for test in starter.tests}
        cases = tuple(case for test, r in recipes.items() for case in as_cases(test, generate(r, setting).cases))
        band = DEFAULT_BAND if starter.neutral_band else None
        files = render_suite(
            Suite(starter.name, tuple(starter.labels), tuple(recipes), cases, starter.task, neutral_band=band)
        )
        if taken := [file for file in files if (folder / file).exists()]:
            raise BadInput(f"{folder / taken[0]} exists already. Choose another folder.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for file, text in files.items():
                (folder / file).write_text(text, encoding="utf-8", newline="\n")
        except OSError as error:
            raise BadInput(f"Could not write to {folder}: {error.strerror}.") from None
        self.out.print(f"Wrote {len(recipes)} tests with {len(cases):,} cases to {folder}.")
