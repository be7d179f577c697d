"""The labels of a whole file: one spelling for each, names for its ids, and what every label cell means."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from seal_platform.corpus.readers import limits
from seal_platform.corpus.readers.columns.profiles import NUMBER
from seal_platform.corpus.readers.labels import cells as cell_rules
from seal_platform.corpus.readers.labels.cells import INTEGER, MISSING, RawLabel, as_list, label_key, tidy
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import Notes, counted, excerpt, listing
from seal_platform.errors import BadInput


class CellConventions(NamedTuple):
    """What the kind of file says about its label cells."""

    plural: bool = False  # the column's name promises lists
    exact: bool = False  # SEAL wrote its lists, so they need no tidying
    missing: frozenset[str] = MISSING  # what stands for no label


class Vocabulary:
    """Knows every distinct label cell of a file, and the labels that each one means."""

    def __init__(self, cells: Counter[RawLabel], options: Options, notes: Notes, conventions: CellConventions) -> None:
        plural, exact, self._no_label = conventions
        self._known = {label_key(label): label for label in (*options.label_names, *options.known_labels)}
        self._former = {key: name for name in options.former_labels if (key := label_key(name)) not in self._known}
        self._known |= self._former
        self._notes = notes
        self.ids: dict[str, str] = {}  # by name, where the file has ids in place of names
        whole = {cell for cell in cells if isinstance(cell, str) and label_key(cell) in self._known}
        lists = {cell: as_list(cell) if exact or cell not in whole else None for cell in cells}
        if exact:
            listed = {label_key(name): tidy(name) for names in lists.values() for name in names or ()}
            self._known = listed | self._known
        bare = [cell for cell, members in lists.items() if members is None and isinstance(cell, str) and tidy(cell)]
        chosen = options.label_separator
        self.joiners = cell_rules.find_separators(bare, self._known, plural, notes) if chosen is None else chosen
        missing = self._missing(bare, cells)
        parts = {cell: None if members is None else list(filter(tidy, members)) for cell, members in lists.items()}
        parts |= {cell: self._split(cell) for cell in bare if cell not in missing}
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
        given = (*options.known_labels, *options.label_names)
        declared = list(dict.fromkeys(self._known[label_key(name)] for name in given))
        keep = used | {self._known[label_key(name)] for name in options.label_names if name}
        self.labels = [label for label in declared if label in keep] + cell_rules.in_order(used - set(declared))
        self.multi_label = any(len(labels or ()) > 1 for labels in self._meaning.values())

    def __getitem__(self, cell: RawLabel) -> list[str] | None:
        labels = self._meaning[cell]
        return None if labels is None else list(labels)

    @property
    def known_labels(self) -> list[str]:
        """The labels that were known before the file was read."""
        return [label for key, label in self._known.items() if label and key not in self._former]

    def spell(self, label: str) -> str:
        """Return a model's name for a label as the data spells it."""
        key = label_key(label)
        return self._names.get(key) or self._known.get(key) or tidy(label)

    def predicted(self, cell: RawLabel) -> list[str] | None:
        """The labels in a model's cell, which may be ones that the data lacks."""
        if cell in self._meaning:
            return self[cell]
        members = as_list(cell)
        if members is None and isinstance(cell, str):
            if not tidy(cell) or label_key(cell) in MISSING:
                return None
            members = self._split(cell)
        return [self.spell(member) for member in members or () if tidy(member)]

    def _resolve(self, parts: Sequence[str]) -> tuple[str, ...] | None:
        labels = tuple(dict.fromkeys(self._names[label_key(part)] for part in parts))
        return None if labels == ("",) else tuple(label for label in labels if label)

    def _split(self, cell: str) -> list[str]:
        return [cell] if label_key(cell) in self._known else cell_rules.split_at(cell, self.joiners)

    def _missing(self, bare: list[str], counts: Counter[RawLabel]) -> set[str]:
        words = (self._no_label | cell_rules.MAYBE_MISSING) - self._known.keys()
        doubtful = [cell for cell in bare if label_key(cell) in words]
        others = [cell for cell in bare if cell not in doubtful]
        numeric = bool(others) and all(INTEGER.fullmatch(label_key(cell)) for cell in others)
        missing = {cell for cell in doubtful if numeric or label_key(cell) in self._no_label}
        for cell in doubtful:
            rows = counted(counts[cell], "row")
            if cell in missing:
                self._notes.warn(f"“{tidy(cell)}” was read as no label, on {rows}.")
            elif label_key(cell) != "none":
                self._notes.warn(f"“{tidy(cell)}” was kept as a label, on {rows}. If it means none, empty those cells.")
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
                kept = (
                    f"“{self._names[key]}” is on only {counted(counts[key], 'row')}, and was kept as a label of its own"
                )
                self._notes.warn(f"{kept}. If it means “{self._names[near]}”, correct it in the file.")

    def _name_ids(self, options: Options) -> None:
        names = [self._known[label_key(name)] for name in options.label_names or options.known_labels]
        if not names or not self._names or not all(INTEGER.fullmatch(key) for key in self._names):
            return
        if not options.label_names and any(INTEGER.fullmatch(label_key(name)) for name in (*names, *self._former)):
            return
        ids = sorted(int(key) for key in self._names)
        if options.label_names:
            by_id, source = _numbered(names, ids), "from the list of names"
            if unnamed := [number for number in ids if number not in by_id and number != -1]:
                given = counted(len(names), "name")
                raise BadInput(f"Label id {unnamed[-1]} has no name: {given} were given. Give one for each id.")
        else:
            by_id, source = _named_by_project(names, ids, dict(options.earlier_ids))
            if not by_id.keys() >= set(ids):
                return
        # Hugging Face datasets mark a hidden label with -1.
        self._names = {key: by_id.get(int(key), "") for key in self._names}
        self.ids = {name: str(number) for number, name in by_id.items() if name}
        pairs = ", ".join(f"{n} = {name}" for name, n in list(self.ids.items())[:5]) + " …" * (len(self.ids) > 5)
        self._notes.found("Label ids", pairs, source)
        if not options.label_names:
            self._notes.warn(f"Label ids were named {source} ({pairs}). If that is wrong, give their names.")
        if ids[0] == -1:
            self._notes.warn("The label id -1 was read as no label.")


def _numbered(names: list[str], ids: list[int]) -> dict[int, str]:
    return dict(enumerate(names, 1 if ids[0] >= 1 and ids[-1] == len(names) else 0))


def _named_by_project(names: list[str], ids: list[int], earlier: dict[int, str]) -> tuple[dict[int, str], str]:
    """A merge or a split moves labels to other places in the list, and a file from before it keeps its ids."""
    fits_only_today = len(earlier) != len(names) == ids[-1] - min(earlier, default=0) + 1
    if earlier.keys() >= set(ids) and not fits_only_today:
        return earlier, "as in an earlier file"
    keys = list(map(label_key, names))
    yes_first = len(keys) == 2 and keys[0] in cell_rules.YES_WORDS and keys[1] in cell_rules.NO_WORDS
    return _numbered(names[::-1] if yes_first else names, ids), "after the project's labels"


def _check_size(spellings: dict[str, Counter[str]]) -> None:
    advice, longest = "Is the right column chosen as the label?", limits.LABEL_CHARACTERS
    if len(spellings) > limits.LABELS:
        raise BadInput(
            f"The file has {len(spellings):,} different labels, and the limit is {limits.LABELS:,}. {advice}"
        )
    for seen in spellings.values():
        if len(label := tidy(next(iter(seen)))) > longest:
            raise BadInput(f"The label “{excerpt(label, 40)}” is over {longest} characters long. {advice}")
