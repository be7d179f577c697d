"""Turns label cells into labels: takes lists apart, merges spellings, and gives ids their names."""

import csv
import difflib
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from seal_platform.corpus.readers import limits
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.profiles import NUMBER
from seal_platform.corpus.readers.records import SKIPPED, Cell, Notes, counted, excerpt, listing
from seal_platform.errors import BadInput

# A cell as typed, or a list whose members are whole labels.
RawLabel = str | tuple[str, ...]

WHOLE_NUMBER = re.compile(r"[+-]?\d{1,9}[.,]0{1,2}|[+-]?\d{1,9}\.0+|[+-]?\d(\.\d+)?[eE]\+0\d")
INTEGER = re.compile(r"-?\d{1,9}")
QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
INVISIBLE = dict.fromkeys([*map(ord, "\u200b\u200e\u200f\u2060\ufeff"), *range(0x20), *range(0x7F, 0xA0)])
SHEET_ERRORS = ("#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!")
MISSING = frozenset(("nan", "null", "<na>", "\\n", *SHEET_ERRORS))
MAYBE_MISSING = frozenset(("na", "n/a", "none", "-", "?", "–", "—"))
SKIPS = frozenset(("skip", "skipped"))
NO_WORDS = frozenset(("negative", "neg", "no", "false", "ham"))
YES_WORDS = frozenset(("positive", "pos", "yes", "true", "spam"))


def raw_label(cell: Cell) -> RawLabel:
    if isinstance(cell, str):
        return cell
    return SKIPPED if cell == [SKIPPED] else tuple(_member(member) for member in cell if member is not None)


def _member(member: Any) -> str:
    if isinstance(member, dict):
        return str(next((member[key] for key in ("label", "name", "value", "id") if key in member), member))
    return " > ".join(map(str, member)) if isinstance(member, list) else str(member)


def tidy(label: str) -> str:
    spaced = " ".join(label.encode("utf-8", "replace").decode().split())
    return unicodedata.normalize("NFC", " ".join(spaced.translate(INVISIBLE).split()))


def label_key(label: str) -> str:
    """Equal for spellings of one label: `Joy` and `joy `, `1` and `1.0`."""
    clean = unicodedata.normalize("NFKC", tidy(label)).replace("−", "-")
    if WHOLE_NUMBER.fullmatch(clean) and (number := float(clean.replace(",", "."))).is_integer():
        return str(int(number))
    return clean.casefold()


def in_order(labels: Iterable[str]) -> list[str]:
    """Numbers by value, then names by the alphabet."""

    def place(label: str) -> tuple[int, float, str]:
        return (0, float(label), label) if re.fullmatch(r"[+-]?\d+(\.\d+)?", label) else (1, 0, label.casefold())

    return sorted(labels, key=place)


def is_plain(label: str) -> bool:
    """Whether a label written bare in a cell is certain to be read back as itself."""
    key = label_key(label)
    respelled = INTEGER.fullmatch(key) and key != label
    return not (re.search(r"[|;#,]|^[\[{(]|\.$", label) or respelled or key in MISSING | MAYBE_MISSING | SKIPS)


class Habits(NamedTuple):
    """What the kind of file says about its label cells."""

    plural: bool = False  # the column's name promises lists
    exact: bool = False  # SEAL wrote its lists, so they need no tidying
    missing: frozenset[str] = MISSING  # what stands for no label


class Vocabulary:
    """Knows every distinct label cell of a file, and the labels that each one means."""

    def __init__(self, cells: Counter[RawLabel], options: Options, notes: Notes, habits: Habits) -> None:
        plural, exact, self._no_label = habits
        self._known = {label_key(label): label for label in (*options.label_names, *options.known_labels)}
        self._notes = notes
        self.ids: dict[str, str] = {}  # by name, where the file has ids in place of names
        lists = {cell: _as_list(cell) if exact or label_key_of(cell) not in self._known else None for cell in cells}
        if exact:
            self._known = {
                label_key(name): tidy(name) for names in lists.values() for name in names or ()
            } | self._known
        bare = [cell for cell, members in lists.items() if members is None and isinstance(cell, str) and tidy(cell)]
        self.joiners = self._separators(bare, options.label_separator, plural)
        missing = self._missing(bare, cells)
        parts: dict[RawLabel, Sequence[str] | None] = {}
        for cell, members in lists.items():
            if members is not None:
                parts[cell] = [member for member in members if tidy(member)]
            elif isinstance(cell, str) and tidy(cell) and cell not in missing:
                parts[cell] = self._split(cell, self.joiners)
            else:
                parts[cell] = None
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for cell, found in parts.items():
            for part in found or ():
                spellings[label_key(part)][part] += cells[cell]
        _check_size(spellings)
        with_stop = [key for key in spellings if key.endswith(".") and key not in self._known]
        with_stop = [key for key in with_stop if not key.endswith("..") and key[:-1] in spellings]
        for key in with_stop:
            spellings[key[:-1]] += spellings.pop(key)
        self._names = {key: self._spelling(key, seen) for key, seen in spellings.items()}
        self._names |= {key: self._names[key[:-1]] for key in with_stop}
        self._warn_of_typos({key: seen.total() for key, seen in spellings.items()})
        self._name_ids(options)
        self._meaning = {cell: None if found is None else self._resolve(found) for cell, found in parts.items()}
        used = {label for labels in self._meaning.values() for label in labels or ()}
        declared = list(
            dict.fromkeys(self._known[label_key(name)] for name in (*options.known_labels, *options.label_names))
        )
        keep = used | {self._known[label_key(name)] for name in options.label_names if name}
        self.labels = [label for label in declared if label in keep] + in_order(used - set(declared))
        self.multi_label = any(len(labels or ()) > 1 for labels in self._meaning.values())

    def __getitem__(self, cell: RawLabel) -> list[str] | None:
        labels = self._meaning[cell]
        return None if labels is None else list(labels)

    def spell(self, label: str) -> str:
        """A model's name for a label, as the data spells it."""
        key = label_key(label)
        return self._names.get(key) or self._known.get(key) or tidy(label)

    def predicted(self, cell: RawLabel) -> list[str] | None:
        """The labels in a model's cell, which may be ones that the data lacks."""
        if cell in self._meaning:
            return self[cell]
        members = _as_list(cell)
        if members is None and isinstance(cell, str):
            if not tidy(cell) or label_key(cell) in MISSING:
                return None
            members = self._split(cell, self.joiners)
        return [self.spell(member) for member in members or () if tidy(member)]

    def _resolve(self, parts: Sequence[str]) -> tuple[str, ...] | None:
        labels = tuple(dict.fromkeys(self._names[label_key(part)] for part in parts))
        return None if labels == ("",) else tuple(label for label in labels if label)

    def _split(self, cell: str, separators: str) -> list[str]:
        if not separators or label_key(cell) in self._known:
            return [cell]
        parts = [part.strip() for part in re.split(f"[{re.escape(separators)}]", cell)]
        return [cell] if len(parts) == 1 or ("#" in cell and not all(parts)) else [part for part in parts if tidy(part)]

    def _separators(self, cells: list[str], chosen: str | None, plural: bool) -> str:
        if chosen is not None:
            return chosen
        cells = [cell for cell in cells if label_key(cell) not in self._known]
        decimal_commas = self._has_decimal_commas(cells, plural)
        whole = {label_key(cell) for cell in cells} | set(self._known)
        found = ""
        for separator in "|;#\n" + "," * (not decimal_commas):
            split = [[label_key(part) for part in cell.split(separator)] for cell in cells if separator in cell]
            split = [parts for parts in split if all(parts) or (separator != "#" and any(parts))]
            if not split:
                continue
            example = excerpt(next(cell for cell in cells if separator in cell), 60)
            uses = Counter(part for parts in {frozenset(parts) for parts in split} for part in parts)
            reused = any(count > 1 or part in whole or part.isdigit() for part, count in uses.items())
            # Names hold commas ("Food, Drink") far more often than they hold the other marks.
            if separator in "|;#" or reused or plural:
                found += separator
                self._notes.found(
                    "Several labels", f"joined by {separator.strip() or 'line ends'}", f"as in “{example}”"
                )
                if not reused and separator != "|":
                    self._notes.warn(
                        f"“{example}” was read as several labels. If it is one, set the label separator to none."
                    )
            elif separator == ",":
                self._notes.warn(
                    f"“{example}” was read as one label. If it is several, set the label separator to a comma."
                )
        spaced = [label_key(cell).split() for cell in cells if " " in label_key(cell)]
        if plural and spaced and not found and all(word in whole for words in spaced for word in words):
            self._notes.found("Several labels", "joined by spaces", "each word is a label on other rows")
            return " "
        for cell in cells:
            parts = [label_key(part) for part in re.split("[/+&]", cell)]
            if len(parts) > 1 and whole.issuperset(parts):
                self._notes.warn(
                    f"“{excerpt(cell, 60)}” was read as one label. If it is several, set the label separator."
                )
                break
        return found

    def _has_decimal_commas(self, cells: list[str], plural: bool) -> bool:
        """`1,0` and `2,5` are numbers on a scale, or two ids each."""
        commas = [cell.strip() for cell in cells if "," in cell]
        if not commas or not all(re.fullmatch(r"-?\d+,(0+|50?)", cell) for cell in commas):
            return False
        halves = [cell for cell in commas if ",5" in cell]
        if not halves and not any(INTEGER.fullmatch(cell) for cell in cells):
            return True
        decimal = len(halves) > 1 and not plural
        taken, other, fix = ("one number", "two labels", "a comma") if decimal else ("two labels", "one number", "none")
        self._notes.warn(f"“{commas[0]}” was read as {taken}. If it is {other}, set the label separator to {fix}.")
        return decimal

    def _missing(self, bare: list[str], counts: Counter[RawLabel]) -> set[str]:
        doubtful = [
            cell
            for cell in bare
            if label_key(cell) in self._no_label | MAYBE_MISSING and label_key(cell) not in self._known
        ]
        others = [cell for cell in bare if cell not in doubtful]
        numeric = bool(others) and all(INTEGER.fullmatch(label_key(cell)) for cell in others)
        missing = {cell for cell in doubtful if numeric or label_key(cell) in self._no_label}
        for cell in doubtful:
            rows = counted(counts[cell], "row")
            if cell in missing:
                self._notes.warn(f"“{tidy(cell)}” was read as no label, on {rows}.")
            elif label_key(cell) != "none":
                self._notes.warn(
                    f"“{tidy(cell)}” was kept as a label, on {rows}. If it means no label, empty those cells."
                )
        return missing

    def _spelling(self, key: str, seen: Counter[str]) -> str:
        commonest = tidy(max(seen, key=lambda spelling: (seen[spelling], spelling == key)))
        name = self._known.get(key) or (key if INTEGER.fullmatch(key) else commonest)
        if others := [spelling for spelling in seen if spelling != name]:
            self._notes.warn(f"{listing(others)} {'was' if len(others) == 1 else 'were'} read as the label “{name}”.")
        return name

    def _warn_of_typos(self, counts: dict[str, int]) -> None:
        common = [key for key, count in counts.items() if count > 2 or key in self._known]
        rare = [key for key in counts if key not in common and not re.search(r"\d", key)]
        words = [key for key in counts if not NUMBER.fullmatch(key) and key not in self._known]
        if words and len(words) < len(counts) - 1 and 10 * sum(counts[key] for key in words) < sum(counts.values()):
            odd = listing([self._names[key] for key in words])
            self._notes.warn(f"Nearly all labels are numbers. Kept as labels too: {odd}. Correct any that is a slip.")
        for key in rare[:50]:
            for near in difflib.get_close_matches(key, common, 1, 0.85):
                self._notes.warn(
                    f"“{self._names[key]}” is on only {counted(counts[key], 'row')}, and was kept as a label of its "
                    "own. "
                    f"If it means “{self._names[near]}”, correct it in the file."
                )

    def _name_ids(self, options: Options) -> None:
        names = [self._known[label_key(name)] for name in options.label_names or options.known_labels]
        if not names or not self._names or not all(INTEGER.fullmatch(key) for key in self._names):
            return
        if not options.label_names and any(INTEGER.fullmatch(label_key(name)) for name in names):
            return
        ids = sorted(int(key) for key in self._names)
        first = 1 if ids[0] >= 1 and ids[-1] == len(names) else 0
        if ids[0] < -1 or ids[-1] - first >= len(names) or (ids[0] == -1 and not options.label_names):
            if options.label_names:
                beyond = ids[0] if ids[0] < -1 else ids[-1]
                raise BadInput(
                    f"Label id {beyond} has no name: {counted(len(names), 'name')} were given. Give one for each id."
                )
            return
        if (
            not options.label_names
            and len(names) == 2
            and label_key(names[0]) in YES_WORDS
            and label_key(names[1]) in NO_WORDS
        ):
            names.reverse()
        # Hugging Face datasets mark a hidden label with -1.
        self._names = {key: names[int(key) - first] if int(key) >= 0 else "" for key in self._names}
        self.ids = {name: str(number) for number, name in enumerate(names, first) if name}
        pairs = ", ".join(f"{number} = {name}" for name, number in list(self.ids.items())[:5])
        pairs += " …" * (len(self.ids) > 5)
        self._notes.found(
            "Label ids",
            pairs,
            "from the list of names" if options.label_names else "in the order of the project's labels",
        )
        if not options.label_names:
            self._notes.warn(
                f"Label ids were named after the project's labels ({pairs}). If that is wrong, give their names."
            )
        if ids[0] == -1:
            self._notes.warn("The label id -1 was read as no label.")


def label_key_of(cell: RawLabel) -> str | None:
    return label_key(cell) if isinstance(cell, str) else None


def _as_list(cell: RawLabel) -> Sequence[str] | None:
    """The members of a list, as JSON, Python, NumPy, PostgreSQL, Label Studio or a person writes one."""
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}", "()") or (text[0] == "(" and not QUOTED.search(text)):
        return None
    try:
        value = json.loads(text, parse_int=str, parse_float=str)
        value = value.get("choices", []) if isinstance(value, dict) else value
        if isinstance(value, list):
            return raw_label(value)
    except (ValueError, RecursionError):
        pass
    inner = " ".join(text[1:-1].split())
    if not QUOTED.sub("", inner).strip(", "):
        return [re.sub(r"\\(.)", r"\1", single or double) for single, double in QUOTED.findall(inner)]
    if re.fullmatch(r"[\d ]+", inner):
        return inner.split()
    separator = next((mark for mark in ",;|" if mark in inner), ",")
    return [part.strip() for part in next(csv.reader([inner], delimiter=separator, skipinitialspace=True))]


def _check_size(spellings: dict[str, Counter[str]]) -> None:
    advice = "Is the right column chosen as the label?"
    if len(spellings) > limits.LABELS:
        raise BadInput(
            f"The file has {len(spellings):,} different labels, and the limit is {limits.LABELS:,}. {advice}"
        )
    for seen in spellings.values():
        if len(label := tidy(next(iter(seen)))) > limits.LABEL_CHARACTERS:
            raise BadInput(
                f"The label “{excerpt(label, 40)}” is over {limits.LABEL_CHARACTERS} characters long. {advice}"
            )
