"""Reads the cells of a file as numbers or probabilities, however a spreadsheet or a locale wrote them.

A cell that holds no finite number is read as NaN.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

DecimalMark = Literal[".", ","]

_LARGEST = 1e30  # Scores are stored as float32.
_CURRENCY = r"(?:(?:US|R|A|C)?\$|[¢-¥₠-⃀]|EUR|USD|GBP|CHF|JPY|INR|SEK|NOK|DKK|PLN|CZK|kr\.?|zł|Kč)"
_WITH_UNIT = re.compile(rf"(?P<sign>[+-]?) ?(?:{_CURRENCY} ?)?(?P<digits>[+-]?[\d.,'’ eE+-]+?) ?(?:%|{_CURRENCY})?")


def _spelling(decimal_mark: str, group_marks: str) -> re.Pattern[str]:
    # Groups before the last may have two digits, as in the Indian 1,23,456.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group_marks}]\d{{2,3}})*[{group_marks}]\d{{3}}"
    return re.compile(rf"[+-]?(?:(?:{grouped}|\d+)(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)(?:[eE][+-]?\d+)?")


_SPELLINGS: dict[DecimalMark, re.Pattern[str]] = {".": _spelling(".", ",'’ "), ",": _spelling(",", ".'’ ")}


def parse_number(cell: str, decimal_mark: DecimalMark = ".") -> float:
    """Read one cell at its face value, so that `15%` is 15 and `4,50 €` is 4.5.

    `decimal_mark` matters only for a cell that can be read both ways, such as `1,234`. Use `parse_column` where the
    other cells of the column are at hand.
    """
    return _choose(_readings(cell), decimal_mark)


def parse_column(cells: Iterable[str]) -> list[float]:
    """Read a column at its face value, with the decimal mark that most of its cells use.

    Beside `4,5` the cell `1,234` is a little over one, and beside `4.5` it is over a thousand. Where no cell shows
    which mark is in use, it is the point.
    """
    cells = list(cells)
    readings = {cell: _readings(cell) for cell in set(cells)}
    votes = Counter(mark for cell in cells if len(readings[cell]) == 1 for mark in readings[cell])
    decimal_mark: DecimalMark = "," if votes[","] > votes["."] else "."
    return [_choose(readings[cell], decimal_mark) for cell in cells]


def parse_score(cell: object) -> float:
    """Read a model's probability, logit or embedding value, so that `78.9%` is 0.789.

    Programs write these without thousands separators, so a lone comma or point is always the decimal mark.
    """
    try:
        number = float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        if not isinstance(cell, str):
            return math.nan
        number = parse_number(cell, decimal_mark="," if "," in cell else ".")
        if has_percent_sign(cell):
            number /= 100
    return number if abs(number) < _LARGEST else math.nan


def has_percent_sign(cell: object) -> bool:
    """Whether the cell itself says that it is a percentage."""
    return isinstance(cell, str) and cell.rstrip().endswith(("%", "％"))


def are_percentages(*, lowest: float, highest: float, mean_row_sum: float | None) -> bool:
    """Whether a model's scores, written without a percent sign, run from 0 to 100.

    `mean_row_sum` tells percentages from positive logits. It is None where a row's scores need not sum to anything:
    for independent labels, or a single column.
    """
    in_range = lowest >= 0 and 1.5 < highest <= 100
    return in_range and (mean_row_sum is None or 50 < mean_row_sum < 110)


def _readings(cell: str) -> dict[DecimalMark, float]:
    """The cell's value under each decimal mark with which it is well formed."""
    # A leading apostrophe is how a spreadsheet marks a number as text.
    text = unicodedata.normalize("NFKC", cell).strip().lstrip("'").replace("−", "-")
    match = _WITH_UNIT.fullmatch(text) if len(text) < 100 else None
    if match is None:
        return {}
    digits = match["sign"] + match["digits"]
    readings: dict[DecimalMark, float] = {}
    for mark, spelling in _SPELLINGS.items():
        if spelling.fullmatch(digits):
            ungrouped = re.sub(rf"[^\d{mark}eE+-]", "", digits)
            readings[mark] = float(ungrouped.replace(",", "."))
    return readings


def _choose(readings: dict[DecimalMark, float], decimal_mark: DecimalMark) -> float:
    number = readings.get(decimal_mark, next(iter(readings.values()), math.nan))
    return number if math.isfinite(number) else math.nan
