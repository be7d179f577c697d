"""What a column's values look like, judged from a sample."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from statistics import fmean

from seal_analysis.cell_numbers import parse_number, parse_score
from seal_platform.corpus.readers.labels.cells import MAYBE_MISSING, label_key
from seal_platform.corpus.readers.records import Cell, Vector

NUMBER = re.compile(r"[+\-−]?(\d++([.,]\d*+)?|[.,]\d++)([eE][+-]?\d++)?\s?%?")
NO_NUMBER = re.compile(r"n/?a|nan|null|none|-?inf(inity)?|[-–?]|#[\w/]+[!?]?", re.IGNORECASE)
STAMP = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([T ]\d.*)?|https?://\S+|[^\s@]*+@\S{1,200}\.\w++|[0-9a-f-]{32,}|.{,20}\d:\d\d:\d\d.{,15}"
)
SPAN = re.compile(r"""\[\s*+[\[(]\W?\d++\W?,\s*+\W?\d++\W?,\s*+\W?[^\W\d]|["'](start|start_offset|begin)["']:""")
UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
LIST_MARKS = re.compile(r"""[|;,#\[\]'"]""")
ON = frozenset(("1", "true", "yes", "y", "x", "✓", "✔", "wahr", "vrai"))
OFF = frozenset(("0", "false", "no", "n", "", "falsch", "faux"))
# In a 0/1 column these say neither yes nor no.
UNMARKED = MAYBE_MISSING | {"nan", "null"}


def word_count(text: str) -> float:
    return len(text.split()) + len(UNSPACED_SCRIPT.findall(text)) / 2


def to_vector(cell: Cell) -> list[float]:
    if isinstance(cell, Vector):
        return cell
    members = re.findall(r"[^\s,;\[\](){}]+", cell) if isinstance(cell, str) else cell
    return [parse_score(member) for member in members]


class Profile:
    def __init__(self, cells: Iterable[Cell]) -> None:
        self.cells = list(cells)
        stripped = (cell.strip() if isinstance(cell, str) else "|".join(map(str, cell[:50])) for cell in self.cells)
        self.values = [value for value in stripped if value]

    @cached_property
    def distinct(self) -> Counter[str]:
        return Counter(value.casefold() for value in self.values)

    @cached_property
    def parts(self) -> Counter[str]:
        """The values, with lists taken apart."""
        pieces = (piece.strip() for value in self.values for piece in LIST_MARKS.split(value[:300].casefold()))
        return Counter(piece for piece in pieces if piece)

    @cached_property
    def words(self) -> float:
        return fmean(word_count(value[:400]) for value in self.values[:300]) if self.values else 0

    @cached_property
    def numeric(self) -> bool:
        values = [value for value in self.values[:300] if not NO_NUMBER.fullmatch(value)]
        return bool(values) and sum(not math.isnan(parse_number(value)) for value in values) >= 0.9 * len(values)

    @cached_property
    def fractional(self) -> bool:
        return self.numeric and any(re.search(r"[.,]0*+[1-9]|[eE]-|%", value) for value in self.values)

    @cached_property
    def wordy(self) -> bool:
        """Whether the column could be the text: it holds neither numbers, dates, addresses nor lists."""
        lists = any(isinstance(cell, list) and cell for cell in self.cells)
        return bool(self.values) and not (lists or self.numeric or self._mostly(STAMP) or self._mostly(r"\[.*\]"))

    @cached_property
    def prose(self) -> bool:
        """Whether the values are sentences, which seldom repeat."""
        return self.wordy and self.words >= 3 and (self.words >= 8 or len(self.distinct) > len(self.values) / 8)

    @cached_property
    def codes(self) -> bool:
        """Whether the values are codes, such as ticket numbers and hashes: no spaces, and a digit in each."""
        return self.words < 2 and self._mostly(r"(?=.*\d)[!-~]{1,200}")

    @cached_property
    def marks(self) -> set[str]:
        """The different values, with `1.0` as `1`."""
        return set(map(label_key, self.distinct))

    @cached_property
    def flags(self) -> bool:
        """Whether the column says yes or no on each row.

        A stray word among 0s and 1s is allowed, or the column's label would be lost with no warning.
        """
        if self.prose or not self.marks & (ON | OFF):
            return False
        odd = self.marks - ON - OFF - UNMARKED
        return not odd or (self.numeric and not any(map(NUMBER.fullmatch, odd)))

    @cached_property
    def categorical(self) -> bool:
        """Whether the values are short and repeat, as labels do, as far as the sample is long enough to show it."""
        if not self.values or self._mostly(STAMP) or any("." in value for value in self.values if self.fractional):
            return False
        if fmean(word_count(part) for part in self.parts or [""]) > 4:
            return False
        if len(self.values) <= 12 and not self.prose and not self.numeric and not self._mostly(r"[^\d\n]*+\d.*"):
            return True
        if len(self.values) <= 12 and set(self.parts) <= {"0", "1"}:
            return True
        return len(self.parts) <= self.parts.total() * (0.75 if len(self.values) < 100 else 0.4)

    @cached_property
    def vectors(self) -> list[list[float]]:
        """The cells as lists of numbers, if they all are such lists and have one length."""
        cells = [cell for cell in self.cells[:300] if cell and not NO_NUMBER.fullmatch(str(cell)[:20])]
        found = list(map(to_vector, cells[:1]))
        if not found or len(found[0]) < 2 or math.isnan(sum(found[0])) or (self.numeric and len(found[0]) < 3):
            return []
        found = list(filter(None, map(to_vector, cells)))
        return found if len(set(map(len, found))) == 1 and not math.isnan(sum(map(sum, found))) else []

    @property
    def multi_hot(self) -> bool:
        """Whether the cells are lists such as `[0, 0, 1]`, which as lists of names would all say much the same."""
        is_plain = bool(self.vectors) and (len(self.vectors[0]) > 2 or len(self.distinct) > 1)
        return is_plain and all(value in (0, 1) for vector in self.vectors for value in vector)

    @property
    def shares(self) -> bool:
        return self.fractional and not any(abs(parse_score(value) - 0.5) > 0.5 for value in self.values)

    @cached_property
    def spans(self) -> bool:
        """Whether the cells list parts of a text by where they start and end."""
        return any(SPAN.search(str(cell)[:200]) for cell in self.cells[:300] if str(cell[:1])[:1] in ("[", "{"))

    @property
    def short(self) -> bool:
        """Whether the values are short enough to be labels, given that the column's name hints at a label."""
        return self.categorical or (self.wordy and self.words < 4)

    @property
    def phrases(self) -> bool:
        """Whether the values are long names that keep coming back, such as "Problem with a bill or invoice"."""
        return self.wordy and self.words < 15 and self.few

    @property
    def few(self) -> bool:
        return 4 * len(self.distinct) <= len(self.values)

    @property
    def scale(self) -> bool:
        """Whether the values are a few whole numbers, such as one to five stars."""
        return self.numeric and not self.fractional and len(self.distinct) <= 11

    @property
    def could_be_label(self) -> bool:
        """Whether the values could be labels, given that the column's name says that they are."""
        return bool(self.values) and not self.spans and (self.categorical or not (self.prose or self.fractional))

    @property
    def numbers_rows(self) -> bool:
        return len(self.distinct) == len(self.values) > 1 and all(value.isdigit() for value in self.values)

    def _mostly(self, pattern: re.Pattern[str] | str) -> bool:
        values = self.values[:300]
        return bool(values) and sum(bool(re.fullmatch(pattern, value)) for value in values) >= 0.9 * len(values)
