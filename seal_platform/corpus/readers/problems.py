"""Lines that cannot be read: named in warnings, or a reason to refuse the file."""

from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import Notes, counted
from seal_platform.errors import BadInput


def describe_problems(notes: Notes, unit: str, most: int = 20) -> list[str]:
    shown = [
        f"{unit.capitalize()} {problem.line} {problem.reason}, and was left out." for problem in notes.problems[:most]
    ]
    return shown + [f"{counted(notes.problem_count - most, 'more ' + unit)} were left out."] * (
        notes.problem_count > most
    )


def check_problems(notes: Notes, options: Options, unit: str, kept: int) -> None:
    first = "".join(f" {unit.capitalize()} {problem.line} {problem.reason}." for problem in notes.problems[:3])
    if not kept:
        raise BadInput(f"The file has no usable rows.{first}" if first else "The file has no rows below its header.")
    if options.strict and first:
        raise BadInput(f"{counted(notes.problem_count, unit)} cannot be read.{first}")
