"""People's answers, from one row an answer or one column a person, in a dataset or in a table of their own."""

import re
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.checks import check_labels
from seal_platform.corpus.readers.columns.label_columns import NEVER_PERSON, sharing_labels
from seal_platform.corpus.readers.columns.layout import Detector, Layout
from seal_platform.corpus.readers.formats.bundles import OpenedFile
from seal_platform.corpus.readers.labels.cells import RawLabel, label_key, raw_label
from seal_platform.corpus.readers.labels.rows import label_conventions, label_getter
from seal_platform.corpus.readers.labels.vocabulary import Vocabulary
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.records import (
    NO_LABEL_MARKS,
    SKIPPED,
    Cell,
    FileAnswer,
    Notes,
    Table,
    counted,
    listing,
    storable,
)
from seal_platform.errors import BadInput

# Who gave which label cell. A label with nobody's name on it, under "", is the dataset's own.
Said = dict[str, RawLabel]

NAME_CHARACTERS = 150


def person_name(cell: Cell) -> str:
    return sys.intern(" ".join(storable(str(cell)).split())[:NAME_CHARACTERS])


def said_on(cells: list[Cell], label: RawLabel, table: Table, layout: Layout) -> Said:
    """The answers on a row, whether its `label` is one person's or it has a column for each."""
    if layout.annotator:
        person = person_name(cells[table.position[layout.annotator]])
        return {person: sys.intern(label) if isinstance(label, str) else label} if person or label != "" else {}
    return {person: own for person in layout.answers if (own := raw_label(cells[table.position[person]])) != ""}


def warn_of_people(notes: Notes, revised: int, people: Iterable[str]) -> None:
    """Names that differ only in their spelling are not merged, since crowd workers' ids can differ by case alone."""
    if revised:
        again = f"{counted(revised, 'answer')} came from someone who had already answered that item"
        notes.warn(f"{again}. The later one is kept.")
    spellings: dict[str, str] = {}
    for person in dict.fromkeys(people):
        if (first := spellings.setdefault(label_key(person).rstrip("."), person)) != person:
            notes.warn(f"“{first}” and “{person}” were read as two people. If they are one, spell the name one way.")
            return


def starting_label(answers: list[FileAnswer], multi_label: bool) -> list[str] | None:
    """The dataset's own label if it has one, else what most people said. A tie gives none."""
    for answer in answers:
        if not answer.annotator:
            return answer.labels
    given = [answer.labels for answer in answers if answer.labels is not None]
    votes = Counter(label for labels in given for label in labels).most_common()
    if multi_label:
        chosen = [label for label, count in votes if 2 * count >= len(given)]
        return chosen if chosen or 2 * given.count([]) >= len(given) > 0 else None
    return [votes[0][0]] if votes and (len(votes) == 1 or votes[0][1] > votes[1][1]) else None


@dataclass(frozen=True)
class AnswerFile:
    answers: list[tuple[str, str, list[str]]]  # item, annotator, labels; skips and blanks are left out
    labels: list[str]
    multi_label: bool
    warnings: list[str]


def read_answers(path: Path | str, options: Options | None = None, name: str = "") -> AnswerFile:
    source = OpenedFile(Path(path), options or Options(), name)
    table, notes = source.table, source.notes
    detector = Detector(table, source.options, notes)
    layout = _detect(detector)
    at = table.position
    label_of = label_getter(table, layout)
    given: dict[tuple[str, str], RawLabel] = {}
    revised = 0
    for row, (line, cells) in enumerate(table.readable(notes)):
        item = _identifier(cells[at[layout.item]]) if layout.item else str(row)
        for name, label in said_on(cells, label_of(cells), table, layout).items():
            person = _identifier(name) if layout.annotator else name
            if label in ("", SKIPPED):
                continue
            if item and person:
                revised += (item, person) in given
                given[item, person] = label
            elif "annotator_column" not in table.roles:
                notes.leave_out(line, f"has no {'annotator' if item else 'item'}", " | ".join(map(str, cells)))
                break
    if not given and not notes.problems:
        raise BadInput("The file holds no answers: every label cell is empty.")
    notes.check_problems(source.options.strict, table.unit, len(given))
    warn_of_people(notes, revised, (person for _, person in given))
    labelled = Counter(cell for cell in given.values() if cell not in NO_LABEL_MARKS)
    vocabulary = Vocabulary(labelled, source.options, notes, label_conventions(table, layout))
    # Setting an item aside is an answer, although it names no label.
    said = {key: vocabulary[cell] if cell in labelled else [str(cell)] for key, cell in given.items()}
    answers = [(*key, labels) for key, labels in said.items() if labels is not None]
    check_labels(detector, Counter(tuple(sorted(labels)) for *_, labels in answers))
    warnings = notes.all_warnings(table.unit)
    return AnswerFile(answers, vocabulary.labels, vocabulary.multi_label or table.multi_label, warnings)


def _identifier(cell: Cell) -> str:
    """Read a cell as an id, undoing the 12.0 that a spreadsheet or pandas makes of 12."""
    return re.sub(r"^(\d+)\.0$", r"\1", str(cell).strip())


def _detect(detector: Detector) -> Layout:
    layout, table, free = detector.layout, detector.table, detector.free
    if not table.has_header and len(free) == len(table.columns) == 3:
        detector.notes.warn("The file has no header. Its columns were read as item, annotator and label.")
        return Layout(item=table.columns[0], annotator=table.columns[1], labels=table.columns[2:])
    detector.find_people(names.ANNOTATOR + (names.PERSON if detector.named(names.LABEL + names.WEAK_LABEL) else ()))
    ids = detector.named((*names.ITEM, "subject", "question", "case", "example", "document", "object"))
    if layout.annotator:
        # An id that never repeats numbers the answers, not the items. But in a file sorted by person the
        # sample may hold each item once, so a column that is named as the item stands.
        repeating = [c for c in ids if len(free[c].distinct) < len(free[c].values)]
        by_name = detector.named(("item", "item_id"))
        ids = by_name or repeating or detector.named(names.TEXT) or ids
    layout.item = detector.take_one("Item", "item_column", ids)
    # Label sets that seldom repeat look like sentences.
    labels = {column: free.pop(column) for column in detector.named(names.LABEL)} if layout.annotator else {}
    detector.find_text(required=False)
    free.update(labels)
    if layout.annotator:
        detector.drop_index()
        detector.find_labels()
        layout.item = layout.item or layout.text or next(iter(free), None)
        free.pop(layout.item or "", None)
        layout.labels = layout.labels or (list(free) if len(free) == 1 else [])
    elif not detector.options.answer_columns:
        if not layout.item and _first_names_items(detector):
            layout.item = detector.take_one("Item", "item_column", table.columns[:1])
        others = [c for c, profile in free.items() if profile.values and not profile.prose and not names.is_known(c)]
        others = [column for column in others if names.fold(column) not in names.NEVER_LABEL]
        people = sharing_labels({column: detector.profiles[column] for column in (*layout.answers, *others)})
        if given := {part for column in layout.answers for part in detector.profiles[column].parts}:
            people = [
                c for c in people if given & detector.profiles[c].parts.keys() and not names.words(c) & NEVER_PERSON
            ]
        people = list(dict.fromkeys([*layout.answers, *people]))
        layout.answers = people if len(people) > 1 else others
        if unread := [column for column in others if column not in layout.answers]:
            cause = f"Not read as a person, because its values are unlike the others': {listing(unread)}"
            detector.notes.warn(f"{cause}. To include it, name the people (--answer-columns).")
    layout.item = layout.item or layout.text
    if len(layout.answers) < 2 and not (layout.annotator and layout.labels and layout.item):
        needs = "A table of answers needs the columns item, annotator and label, or one column for each person"
        flags = "--item-column, --annotator-column and --label-column"
        raise BadInput(f"{needs}. This one has {listing(table.columns, 20)}. Name them with {flags}.")
    return layout


def _first_names_items(detector: Detector) -> bool:
    """Whether a wide table's first column names the items: it never repeats, and is not another person's answers."""
    first, *others = detector.table.columns
    own = detector.free.get(first)
    if own is None or len(own.distinct) < len(own.values) or len(others) < 2:
        return False
    labels = {label_key(value) for column in others for value in detector.profiles[column].parts}
    return first == "column 1" or not set(map(label_key, own.distinct)) <= labels
