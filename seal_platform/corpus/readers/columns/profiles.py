"""What a column's values look like, judged from a sample."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from statistics import fmean

from seal_analysis.cell_numbers import parse_number
from seal_platform.corpus.readers.labels.cells import MAYBE_MISSING, label_key
from seal_platform.corpus.readers.records import Cell

NUMBER = re.compile(r"[+\-−]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s?%?")
NO_NUMBER = re.compile(r"n/?a|nan|null|none|-?inf(inity)?|[-–?]|#[\w/]+[!?]?", re.IGNORECASE)
STAMP = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([T ]\d.*)?|https?://\S+|\S+@\S+\.\w+|[0-9a-f-]{32,}|.{,20}\d:\d\d:\d\d.{,15}"
)
UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
LIST_MARKS = re.compile(r"""[|;,#\[\]'"]""")
ON = frozenset(("1", "true", "yes", "y", "x", "✓", "✔", "wahr", "vrai"))
OFF = frozenset(("0", "false", "no", "n", "", "falsch", "faux"))
# In a 0/1 column these say neither yes nor no.
UNMARKED = MAYBE_MISSING | {"nan", "null"}


def word_count(text: str) -> float:
    return len(text.split()) + len(UNSPACED_SCRIPT.findall(text)) / 2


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
        return self.numeric and any(re.search(r"[.,]\d*[1-9]|[eE]-|%", value) for value in self.values)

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
        if len(self.values) <= 12 and not self.prose and not self.numeric and not self._mostly(r".*\d.*"):
            return True
        if len(self.values) <= 12 and set(self.parts) <= {"0", "1"}:
            return True
        return len(self.parts) <= self.parts.total() * (0.75 if len(self.values) < 100 else 0.4)

    @property
    def short(self) -> bool:
        """Whether the values are short enough to be labels, given that the column's name hints at a label."""
        return self.categorical or (self.wordy and self.words < 4)

    @property
    def phrases(self) -> bool:
        """Whether the values are long names that keep coming back, such as "Problem with a bill or invoice"."""
        return self.wordy and self.words < 15 and 4 * len(self.distinct) <= len(self.values)

    @property
    def scale(self) -> bool:
        """Whether the values are a few whole numbers, such as one to five stars."""
        return self.numeric and not self.fractional and len(self.distinct) <= 11

    @property
    def could_be_label(self) -> bool:
        """Whether the values could be labels, given that the column's name says that they are."""
        return bool(self.values) and (self.categorical or not (self.prose or self.fractional))

    @property
    def numbers_rows(self) -> bool:
        return len(self.distinct) == len(self.values) > 1 and all(value.isdigit() for value in self.values)

    def _mostly(self, pattern: re.Pattern[str] | str) -> bool:
        values = self.values[:300]
        return bool(values) and sum(bool(re.fullmatch(pattern, value)) for value in values) >= 0.9 * len(values)
