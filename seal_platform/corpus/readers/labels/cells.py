"""What a label cell says: which spellings are one label, which words are none, and the members of a list."""

import csv
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

from seal_analysis.cell_numbers import parse_column
from seal_platform.corpus.readers.records import Cell, Notes, excerpt, is_mark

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
    return not (
        re.search(r"[|;#,]|^[\[{(]|^__label__|\.$", label) or respelled or key in MISSING | MAYBE_MISSING | SKIPS
    )


# A cell as typed, or a list whose members are whole labels.
RawLabel = str | tuple[str, ...]

QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)\"""")
FASTTEXT_LABEL = re.compile(r"__label__(\S++)\s*+(?:, )?")
BRACKETED = r"\([^()]*+\)|\[[^\[\]]*+\]|（[^（）]*+）"
LONGEST_LIST = 5000
HASHTAGS = re.compile(r"#[^\s#,;|]+( #[^\s#,;|]+)*")


def raw_label(cell: Cell) -> RawLabel:
    if isinstance(cell, str):
        return cell
    return cell[0] if is_mark(cell) else tuple(_member(member) for member in cell if member is not None)


def _member(member: Any) -> str:
    if isinstance(member, dict):
        return str(next((member[key] for key in ("label", "name", "category", "value", "id") if key in member), member))
    return " > ".join(map(str, member)) if isinstance(member, list) else str(member)


def as_list(cell: RawLabel) -> Sequence[str] | None:
    """The members of a list, as JSON, Python, NumPy, PostgreSQL, Label Studio or a person writes one."""
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    if text.startswith("__label__"):
        return [label.strip(" ,;|") for label in text.split("__label__")[1:]]
    if text[:1] + text[-1:] not in ("[]", "{}", "()") or (text[0] == "(" and not QUOTED.search(text[:500])):
        return None
    try:
        value = json.loads(text, parse_int=str, parse_float=str)
        value = value.get("choices", []) if isinstance(value, dict) else value
        if isinstance(value, list):
            return raw_label(value)
    except (ValueError, RecursionError):
        pass
    inner = " ".join(text[1:-1].split())
    if len(inner) > LONGEST_LIST:
        return None
    if not QUOTED.sub("", inner).strip(", "):
        return [re.sub(r"\\(.)", r"\1", single or double) for single, double in QUOTED.findall(inner)]
    if re.fullmatch(r"[\d ]+", inner):
        return inner.split()
    separator = next((mark for mark in ",;|" if mark in inner), ",")
    return [part.strip() for part in next(csv.reader([inner], delimiter=separator, skipinitialspace=True))]


def _pieces(cell: str, separators: str) -> list[str]:
    """Split a cell at the separators that are outside brackets: `Damage (box, lid)` is one label."""
    cuts = [m.start() for m in re.finditer(f"{BRACKETED}|([{re.escape(separators)}])", cell) if m[1]]
    return [cell[start + 1 : end] for start, end in pairwise([-1, *cuts, len(cell)])]


def split_at(cell: str, separators: str) -> list[str]:
    parts = [part.strip() for part in _pieces(cell, separators)] if separators else [cell]
    # In `C#` and `#urgent`, the mark is part of the name.
    if len(parts) == 1 or ("#" in separators and "#" in cell and not all(parts)):
        return [cell]
    return [part for part in parts if tidy(part)]


def find_separators(cells: list[str], known: Collection[str], plural: bool, notes: Notes) -> str:
    """The marks that join labels in these cells. `known` has the keys of labels that are whole, whatever they hold."""
    cells = [cell for cell in cells if label_key(cell) not in known]
    tagged = [cell for cell in cells if " " in tidy(cell) and HASHTAGS.fullmatch(tidy(cell))]
    if tagged and all(HASHTAGS.fullmatch(tidy(cell)) or label_key(cell) in MISSING | MAYBE_MISSING for cell in cells):
        notes.found("Several labels", "hashtags", f"as in “{excerpt(tagged[0], 60)}”")
        return " "
    decimal_commas = _has_decimal_commas(cells, plural, notes)
    whole = {label_key(cell) for cell in cells} | set(known)
    found = ""
    for separator in "|;#\n" + "," * (not decimal_commas):
        joined = {cell: parts for cell in cells if separator in cell and len(parts := _pieces(cell, separator)) > 1}
        split = [[label_key(part) for part in parts] for parts in joined.values()]
        split = [parts for parts in split if all(parts) or (separator != "#" and any(parts))]
        if not split:
            continue
        example = excerpt(next(iter(joined)), 60)
        uses = Counter(part for parts in {frozenset(parts) for parts in split} for part in parts)
        reused = any(count > 1 or part in whole or part.isdigit() for part, count in uses.items())
        # Names hold commas ("Food, Drink") far more often than they hold the other marks.
        if separator in "|;#" or reused or plural:
            found += separator
            notes.found("Several labels", f"joined by {separator.strip() or 'line ends'}", f"as in “{example}”")
            if not reused and separator != "|":
                notes.warn(f"“{example}” was read as several labels. If it is one, set the label separator to none.")
        elif separator == ",":
            notes.warn(f"“{example}” was read as one label. If it is several, set the label separator to a comma.")
    spaced = [label_key(cell).split() for cell in cells if " " in label_key(cell)]
    if plural and spaced and not found and all(word in whole for words in spaced for word in words):
        notes.found("Several labels", "joined by spaces", "each word is a label on other rows")
        return " "
    for cell in cells:
        parts = [label_key(part) for part in re.split("[/+&]", cell)]
        if (len(parts) > 1 and whole.issuperset(parts)) or (not found and re.match(r"\s*+#\w++\s*+#\w", cell)):
            notes.warn(f"“{excerpt(cell, 60)}” was read as one label. If it is several, set the label separator.")
            break
    return found


def _has_decimal_commas(cells: list[str], plural: bool, notes: Notes) -> bool:
    """Whether cells such as `1,0` and `2,5` are numbers on a scale, and not two ids each. It warns when in doubt."""
    commas = [cell.strip() for cell in cells if "," in cell]
    if not commas or not all(re.fullmatch(r"-?\d+,(0+|50?)", cell) for cell in commas):
        return False
    halves = [cell for cell in commas if ",5" in cell]
    if not halves and not any(INTEGER.fullmatch(cell) for cell in cells):
        return True
    decimal = len(halves) > 1 and not plural
    taken, other, fix = ("one number", "two labels", "a comma") if decimal else ("two labels", "one number", "none")
    notes.warn(f"“{commas[0]}” was read as {taken}. If it is {other}, set the label separator to {fix}.")
    return decimal
