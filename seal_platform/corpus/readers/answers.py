"""Reads a table of people's answers, long or wide, with or without the texts."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns import Detector, Layout
from seal_platform.corpus.readers.label_cells import label_conventions, label_getter
from seal_platform.corpus.readers.label_columns import sharing_labels
from seal_platform.corpus.readers.label_lists import RawLabel
from seal_platform.corpus.readers.label_spelling import label_key
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.people import person_name, warn_of_namesakes, warn_of_revisions, wide_answers
from seal_platform.corpus.readers.problems import check_problems, describe_problems
from seal_platform.corpus.readers.records import NO_LABEL_MARKS, SKIPPED, Cell, Unreadable, listing
from seal_platform.corpus.readers.sources import OpenedFile
from seal_platform.corpus.readers.vocabulary import Vocabulary
from seal_platform.errors import BadInput


@dataclass(frozen=True)
class AnswerFile:
    answers: list[tuple[str, str, list[str]]]  # item, annotator, labels; skips and blanks are left out
    labels: list[str]
    multi_label: bool
    warnings: list[str]


def read_answers(path: Path | str, options: Options | None = None, name: str = "") -> AnswerFile:
    source = OpenedFile(Path(path), options or Options(), name)
    table, notes = source.table, source.notes
    layout = _detect(Detector(table, source.options, notes))
    at = table.position
    label_of = label_getter(table, layout)
    given: dict[tuple[str, str], RawLabel] = {}
    revised = 0
    for row, (line, cells) in enumerate(table.rows()):
        if isinstance(cells, Unreadable):
            notes.leave_out(line, cells.reason, cells.content)
            continue
        item = _identifier(cells[at[layout.item]]) if layout.item else str(row)
        if layout.annotator:
            found = [(person_name(_identifier(cells[at[layout.annotator]])), label_of(cells))]
        else:
            found = list(wide_answers(table, layout, cells).items())
        for person, label in found:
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
    check_problems(notes, source.options, table.unit, len(given))
    warn_of_revisions(notes, revised)
    warn_of_namesakes(notes, dict.fromkeys(person for _, person in given))
    labelled = Counter(cell for cell in given.values() if cell not in NO_LABEL_MARKS)
    vocabulary = Vocabulary(labelled, source.options, notes, label_conventions(table, layout))
    # Setting an item aside is an answer, although it names no label.
    said = {key: vocabulary[cell] if cell in labelled else [str(cell)] for key, cell in given.items()}
    answers = [(*key, labels) for key, labels in said.items() if labels is not None]
    warnings = describe_problems(notes, table.unit) + notes.warnings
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
    else:
        if not layout.item and _first_names_items(detector):
            layout.item = detector.take_one("Item", "item_column", table.columns[:1])
        others = [c for c, profile in free.items() if profile.values and not profile.prose and not names.is_known(c)]
        others = [column for column in others if names.fold(column) not in names.NEVER_LABEL]
        people = sharing_labels({column: detector.profiles[column] for column in (*layout.answers, *others)})
        people = list(dict.fromkeys([*layout.answers, *people]))
        layout.answers = people if len(people) > 1 else others
        if unread := [column for column in others if column not in layout.answers]:
            detector.notes.warn(
                f"Not read as a person, because its values are unlike the others': {listing(unread)}. "
                "To include it, name the people (--answer-columns)."
            )
    layout.item = layout.item or layout.text
    if len(layout.answers) < 2 and not (layout.annotator and layout.labels and layout.item):
        raise BadInput(
            "A table of answers needs the columns item, annotator and label, or one column for each person. "
            f"This one has {listing(table.columns, 20)}. "
            "Name them with --item-column, --annotator-column and --label-column."
        )
    return layout


def _first_names_items(detector: Detector) -> bool:
    """Whether a wide table's first column names the items: it never repeats, and is not another person's answers."""
    first, *others = detector.table.columns
    own = detector.free.get(first)
    if own is None or len(own.distinct) < len(own.values) or len(others) < 2:
        return False
    labels = {label_key(value) for column in others for value in detector.profiles[column].parts}
    return first == "column 1" or not set(map(label_key, own.distinct)) <= labels
