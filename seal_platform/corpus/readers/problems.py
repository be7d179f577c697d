"""Lines that cannot be read: named in warnings, or a reason to refuse the file."""

from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import Notes, counted, listing
from seal_platform.errors import BadInput

LEFT_OUT = ", and was left out."
NAMED_IN_WARNINGS = 20


def describe_problems(notes: Notes, unit: str) -> list[str]:
    named = notes.problems[:NAMED_IN_WARNINGS]
    warnings = [f"{unit.capitalize()} {problem.line} {problem.reason}{LEFT_OUT}" for problem in named]
    if others := notes.problem_count - len(named):
        lines = listing([problem.line for problem in notes.problems[len(named) :]], 50)
        warnings.append(f"Left out as well: {counted(others, unit)} ({lines}).")
    return warnings


def check_problems(notes: Notes, options: Options, unit: str, kept: int) -> None:
    first = "".join(f" {unit.capitalize()} {problem.line} {problem.reason}." for problem in notes.problems[:3])
    if not kept:
        raise BadInput(f"The file has no usable rows.{first}" if first else "The file has no rows below its header.")
    if options.strict and first:
        raise BadInput(f"{counted(notes.problem_count, unit)} cannot be read.{first}")
