"""Splitting lines into cells, so that one unbalanced quote spoils only its own row."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO, cast

from seal_platform.corpus.readers import limits
from seal_platform.corpus.readers.records import Cell, Line
from seal_platform.errors import BadInput

csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARACTERS))

ONE_COLUMN = "\x1f"
MENDED_CHARACTERS = 20_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: bool = True
    padded: bool = False  # a space follows each separator
    backslashes: bool = False  # \" stands for a quote
    quote: str = '"'
    width: int = 0


def physical_lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(limits.RECORD_CHARACTERS):
        if len(line) == limits.RECORD_CHARACTERS:
            raise BadInput(f"A line is longer than {limits.RECORD_CHARACTERS:,} characters. Put one item on each line.")
        yield line


def split_lines(stream: TextIO, dialect: Dialect, mended: list[int] | None = None) -> Iterator[Line]:
    """Rows with the number of their first line. A quote that never closes costs no row but, at worst, its own."""
    source = physical_lines(stream)
    separator = dialect.separator
    if not dialect.quotes:
        for number, text in enumerate(source, 1):
            yield number, cast(list[Cell], text.rstrip("\r\n\x1a").split(separator))
        return
    taken: list[str] = []
    returned: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := (returned.popleft() if returned else next(source, "")):
            taken.append(line)
            yield line

    number = 1
    escape = "\\" if dialect.backslashes else None
    while True:
        reader = csv.reader(
            feed(),
            delimiter=separator,
            quotechar=dialect.quote,
            skipinitialspace=dialect.padded,
            escapechar=escape,
            strict=True,
        )
        try:
            for cells in reader:
                if len(taken) > 1 and _swallowed_rows(taken, cells, dialect):
                    break
                if cells != ["\x1a"]:
                    yield number, cast(list[Cell], cells)
                number += len(taken)
                taken.clear()
            else:
                return
        except csv.Error:
            pass
        if mended is not None:
            mended.append(number)
        yield number, cast(list[Cell], _split_alone(taken[0].rstrip("\r\n"), dialect))
        number += 1
        returned.extendleft(reversed(taken[1:]))
        taken.clear()


def _swallowed_rows(lines: list[str], cells: list[str], dialect: Dialect) -> bool:
    """Whether a cell that spans lines is really two stray quotes with whole rows between them."""
    if dialect.width < 2:
        return False
    whole = [line.count(dialect.separator) == dialect.width - 1 for line in lines]
    if dialect.separator == "\t":
        return all(whole)
    return len(cells) != dialect.width and all(whole)


def _split_alone(line: str, dialect: Dialect) -> list[str]:
    """Splits a line whose quotes break the rules: only a quote beside a separator opens or closes a cell."""
    plain = line.split(dialect.separator)
    if dialect.separator == "\t":
        return plain
    separator = re.escape(dialect.separator)
    for after in ("", "(?! )") if len(line) < MENDED_CHARACTERS else ():
        cell = re.compile(rf'(?:^|{separator})(?: *"(.*?)" *(?={separator}{after}|$)|([^{separator}]*))')
        cells = [match[2] if match[1] is None else match[1].replace('""', '"') for match in cell.finditer(line)]
        if len(cells) == dialect.width:
            return cells
    return plain
