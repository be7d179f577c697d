"""A file's separator and way of quoting: telling them from its first lines, and splitting lines by them."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TextIO, cast

from seal_platform.corpus.readers import limits, names
from seal_platform.corpus.readers.columns.profiles import Profile
from seal_platform.corpus.readers.formats.headers import HEADER_SEARCH, TITLE_LINES, reads_as_names
from seal_platform.corpus.readers.options import SEPARATORS, Options
from seal_platform.corpus.readers.records import Cell, Line
from seal_platform.errors import BadInput

csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARACTERS))

ONE_COLUMN = "\x1f"
RETRIED_LINES = 20_000
MENDING_STEPS = 500_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: bool = True
    padded: bool = False  # a space follows each separator
    backslashes: bool = False  # \" stands for a quote
    quote: str = '"'
    width: int = 0
    stray_returns: bool = False  # lines end in LF, so a lone CR may be part of a cell
    converted: bool = False  # the line ends inside cells were changed along with the others


def physical_lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(limits.RECORD_CHARACTERS):
        if len(line) == limits.RECORD_CHARACTERS:
            raise BadInput(f"A line is longer than {limits.RECORD_CHARACTERS:,} characters. Put one item on each line.")
        yield line


def _rejoined(lines: Iterator[str], dialect: Dialect) -> Iterator[str]:
    """Join the pieces of a line that a lone carriage return cut, unless each of them is a whole row."""
    pieces: list[str] = []
    for line in lines:
        if not pieces and line[-1] != "\r":
            yield line
            continue
        pieces.append(line)
        if line[-1] != "\r" or len(pieces) > 100:
            whole = all(piece.count(dialect.separator) >= dialect.width - 1 for piece in pieces if piece.strip())
            yield from pieces if whole else ["".join(pieces)]
            pieces = []
    yield from pieces


def split_lines(stream: TextIO, dialect: Dialect, mended: list[int] | None = None) -> Iterator[Line]:
    """Rows with the number of their first line. A quote that never closes costs no row but, at worst, its own."""
    source = _rejoined(physical_lines(stream), dialect) if dialect.stray_returns else physical_lines(stream)
    if dialect.converted:
        source = (line.rstrip("\r\n") + "\n" for line in source)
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

    number, retried = 1, 0
    rules: dict[str, Any] = {"quotechar": dialect.quote, "escapechar": "\\" if dialect.backslashes else None}
    while True:
        reader = csv.reader(feed(), delimiter=separator, skipinitialspace=dialect.padded, strict=True, **rules)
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
        # Quotes that never pair up would have the rest of the file read again for every line.
        retried += len(taken)
        alone = len(taken) if retried > RETRIED_LINES + 10 * number else 1
        for line in taken[:alone]:
            yield number, cast(list[Cell], _split_alone(line.rstrip("\r\n"), dialect))
            number += 1
        returned.extendleft(reversed(taken[alone:]))
        taken.clear()


def _swallowed_rows(lines: list[str], cells: list[str], dialect: Dialect) -> bool:
    """Whether a cell that spans lines is really two stray quotes with whole rows between them."""
    whole = all(line.count(dialect.separator) == dialect.width - 1 for line in lines)
    return dialect.width > 1 and whole and (dialect.separator == "\t" or len(cells) != dialect.width)


def _split_alone(line: str, dialect: Dialect) -> list[str]:
    """Splits a line whose quotes break the rules: only a quote beside a separator opens or closes a cell."""
    plain = line.split(dialect.separator)
    if dialect.separator == "\t":
        return plain
    separator = re.escape(dialect.separator)
    for after in ("", "(?! )") if len(line) * line.count('"') < MENDING_STEPS else ():
        cell = re.compile(rf'(?:^|{separator})(?: *+"(.*?)" *+(?={separator}{after}|$)|([^{separator}]*))')
        cells = [match[2] if match[1] is None else match[1].replace('""', '"') for match in cell.finditer(line)]
        if len(cells) == dialect.width:
            return cells
    return plain


TABLE_SUFFIXES = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".psv": "|"}
SINGLE_QUOTED = re.compile(r"'[^']*+'([,;\t]'[^']*+')++[\r\n]")
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')
COLUMN_CELL = re.compile(rf'{QUOTED_CELL.pattern}|[^"\r\n]++')
QUOTED_COLUMN = re.compile(rf"(?:(?:{COLUMN_CELL.pattern})?+[\r\n])*+")


def _sample(head: str, dialect: Dialect, mended: list[int] | None = None) -> list[list[str]]:
    rows = (cast(list[str], cells) for _, cells in split_lines(io.StringIO(head, newline=""), dialect, mended))
    return list(islice((cells for cells in rows if any(cell.strip() for cell in cells)), 400))


def choose_dialect(head: str, suffix: str, options: Options, declared: str | None) -> tuple[Dialect, str]:
    chosen = SEPARATORS.get(options.separator or "", options.separator)
    chosen = "\t" if chosen == "\\t" else chosen
    if chosen and (len(chosen) != 1 or chosen in '"\r\n\0'):
        raise BadInput(f"“{chosen}” cannot be the separator. Give one character, or one of {', '.join(SEPARATORS)}.")
    if (separator := chosen or declared) and separator not in '"\r\n\0':
        return _fit(head, separator)[0], "you chose it" if chosen else "the file says so"
    candidates = []
    for preference, separator in enumerate("\t,;|"):
        if separator in head:
            dialect, share, has_names, rows = _fit(head, separator)
            expected = suffix in TABLE_SUFFIXES or options.format == "table"
            if dialect.width > 1 and (has_names or _looks_like_columns(rows, dialect, share, expected)):
                score = share + has_names + 0.05 * (TABLE_SUFFIXES.get(suffix) == separator) - preference / 100
                score += 0.1 * (separator == "\t")
                steady = share > 0.95 and len(rows) > 1 and _is_tight(rows)
                candidates.append((score, has_names, steady, share, dialect))
    if candidates:
        _, has_names, steady, share, dialect = max(candidates, key=lambda candidate: candidate[0])
        first = re.split("[\r\n]", head.lstrip(), maxsplit=1)[0]
        # A lone "Feedback" above steady columns is a title. A lone "text" is a header.
        lone_names = names.NEVER_TITLE if steady else names.TEXT
        if has_names or dialect.separator in first or names.fold(first) not in lone_names:
            return dialect, f"it gives {dialect.width} columns on {share:.0%} of the first lines"
    return Dialect(ONE_COLUMN, width=1), "no separator gives steady columns"


def _fit(head: str, separator: str) -> tuple[Dialect, float, bool, list[list[str]]]:
    """How well a separator splits the first lines: their usual width, its share, and whether column names appear."""
    fits = []
    dialects = [Dialect(separator), Dialect(separator, quotes=False), Dialect(separator, padded=True)]
    mark, plain = re.escape(separator), head.replace("\\'", "")
    if single := re.search(rf"(?:^|{mark})'[^'\n{mark}]*+{mark}(?:[^'\n]|'')*+'(?:{mark}|\r?$)", plain, re.MULTILINE):
        dialects.insert(1, Dialect(separator, quote="'", backslashes=plain != head))
    for dialect in dialects:
        rows = _sample(head, dialect) if dialect.padded else _below_title(_sample(head, dialect))
        headers = _possible_headers(rows, dialect)
        widths = Counter(len(cells) for cells in rows if len(cells) > 1 or not headers)
        width, count = max(widths.items(), key=lambda pair: (pair[1], pair[0] > 1), default=(1, 0))
        share = count / max(len(rows), 1)
        width = len(headers[0]) if headers and share < 0.7 else width
        fits.append((replace(dialect, quotes=True, padded=False, width=width), share, bool(headers), rows))
        if share > 0.95 and not single:
            break
    return max(fits, key=lambda fit: fit[1])


def _below_title(rows: list[list[str]]) -> list[list[str]]:
    """Drop a title from the top of the rows. In a short file it would count heavily against the right separator."""
    length = next((position for position, cells in enumerate(rows) if len(cells) > 1), 0)
    return rows[length:] if length <= TITLE_LINES and len(rows) > 2 * length and _is_tight(rows[length:]) else rows


def _possible_headers(rows: list[list[str]], dialect: Dialect) -> list[list[str]]:
    """A title such as `Feedback, March` holds a usual name too, but the other lines do not split like it."""
    widths = Counter(map(len, rows))
    return [
        cells
        for cells in rows[:HEADER_SEARCH]
        if len(cells) > 1 and reads_as_names(cells)
        if (_is_tight([cells]) and not dialect.padded)
        or widths[len(cells)] > 0.8 * len(rows)
        or sum(map(names.is_known, cells)) > 1
        or any(names.fold(cell) in names.NEVER_TITLE for cell in cells)
    ]


def _is_tight(rows: list[list[str]]) -> bool:
    """Whether no separator has a space after it, as when a program wrote the rows and unlike a sentence."""
    return not any(cell.startswith(" ") for cells in rows for cell in cells[1:])


def _looks_like_columns(rows: list[list[str]], dialect: Dialect, share: float, expected: bool) -> bool:
    """Sentences hold commas too, so a separator with no header above it needs more evidence."""
    if dialect.separator == "\t":
        return share > 0.5
    if share < (0.6 if expected else 0.9):
        return False
    rows = [cells for cells in rows if len(cells) == dialect.width]
    if expected and not all(cell.startswith(" ") for cells in rows for cell in cells[1:]):
        return True
    columns = [Profile(cells[position] for cells in rows) for position in range(min(dialect.width, 20))]
    return len(rows) > 2 and any(
        column.numeric or (column.categorical and column.words < 2 and len(column.distinct) < len(rows))
        for column in columns
    )


def detect_quoting(dialect: Dialect, head: str) -> Dialect:
    """Return the dialect with the quotes, escapes and padding that the file's first lines show."""
    if SINGLE_QUOTED.match(head):
        return replace(dialect, quote="'", quotes=True)
    if dialect.width > 1 and dialect.separator not in "\t ":
        rows = [cells for cells in _sample(head, replace(dialect, quotes=False)) if len(cells) >= dialect.width]
        padded = bool(rows) and all(cell[:1] in ("", " ") for cell in rows[0][1:]) and rows[0][1][:1] == " "
        dialect = replace(dialect, padded=padded and all(cells[-1][:1] in ("", " ") for cells in rows))
    mended: list[int] = []
    rows = _sample(head, dialect, mended)
    if mended and '\\"' in head and dialect.separator != "\\":
        escaped, still = replace(dialect, backslashes=True), list[int]()
        _sample(head, escaped, still)
        if len(still) < len(mended) / 2:
            return escaped
    # A writer that quotes cells doubles every quote inside them.
    doubled = [cell.replace('"', '""') in head for cells in rows for cell in cells if '"' in cell]
    if dialect.separator == "\t" and 2 * sum(doubled) < len(doubled):
        return replace(dialect, quotes=False)
    return dialect


def quotes_enclose_texts(head: str) -> bool:
    """Whether a program saved one column as CSV: it quotes every text, or just those that need it."""
    lines = [line.rstrip() for line in head.splitlines() if line.strip()]
    if sum(map(bool, map(QUOTED_CELL.fullmatch, lines))) >= max(0.9 * len(lines), 2):
        return True
    if not QUOTED_COLUMN.fullmatch(head if head.endswith(("\r", "\n")) else head + "\n"):
        return False
    texts = [text for text in COLUMN_CELL.findall(head) if text.strip()]
    quoted = [text[1:-1] for text in texts if text.startswith('"')]
    if len(quoted) >= max(len(texts) - 1, 2):
        return True
    # A line of dialogue is quoted too, but then for no such reason.
    needed = all(re.search(r'[",;\t\r\n]', text) for text in quoted)
    return bool(quoted) and needed and not any("," in text for text in texts if not text.startswith('"'))
