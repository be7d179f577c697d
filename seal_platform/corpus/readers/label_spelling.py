"""When two spellings are one label, and which words in a label cell are no label at all."""

import re
import unicodedata
from collections.abc import Iterable

from seal_analysis.cell_numbers import parse_column

WHOLE_NUMBER = re.compile(r"[+-]?\d{1,9}[.,]0{1,2}|[+-]?\d{1,9}\.0+|[+-]?\d(\.\d+)?[eE]\+0\d")
INTEGER = re.compile(r"-?\d{1,9}")
INVISIBLE = dict.fromkeys([*map(ord, "\u200b\u200e\u200f\u2060\ufeff"), *range(0x20), *range(0x7F, 0xA0)])
SHEET_ERRORS = ("#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!")
MISSING = frozenset(("nan", "null", "<na>", "\\n", *SHEET_ERRORS))
MAYBE_MISSING = frozenset(("na", "n/a", "none", "-", "?", "–", "—"))
SKIPS = frozenset(("skip", "skipped"))
NO_WORDS = frozenset(("negative", "neg", "no", "false", "ham"))
YES_WORDS = frozenset(("positive", "pos", "yes", "true", "spam"))


def tidy(label: str) -> str:
    spaced = " ".join(label.encode("utf-8", "replace").decode().split())
    return unicodedata.normalize("NFC", " ".join(spaced.translate(INVISIBLE).split()))


def label_key(label: str) -> str:
    """Normalise a label so that its spellings are equal: `Joy` and `joy `, `1` and `1.0`."""
    clean = unicodedata.normalize("NFKC", tidy(label)).replace("−", "-")
    if WHOLE_NUMBER.fullmatch(clean) and (number := float(clean.replace(",", "."))).is_integer():
        return str(int(number))
    return clean.casefold()


def in_order(labels: Iterable[str]) -> list[str]:
    """Sort labels: numbers by value, then names by the alphabet."""
    labels = list(labels)
    numeric = [label for label in labels if re.fullmatch(r"[+-]?\d{1,30}([.,]\d+)?", label)]
    numbers = dict(zip(numeric, parse_column(numeric), strict=True))

    def place(label: str) -> tuple[int, float, str]:
        return (0, numbers[label], label) if label in numbers else (1, 0, label.casefold())

    return sorted(labels, key=place)


def is_plain(label: str) -> bool:
    """Whether a label written bare in a cell is certain to be read back as itself."""
    key = label_key(label)
    respelled = INTEGER.fullmatch(key) and key != label
    return not (re.search(r"[|;#,]|^[\[{(]|\.$", label) or respelled or key in MISSING | MAYBE_MISSING | SKIPS)
