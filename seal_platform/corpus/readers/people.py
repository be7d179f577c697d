"""People's answers inside a dataset: gathered from one row an answer, or read from one column a person."""

import sys
from collections import Counter
from collections.abc import Iterable

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns import Layout
from seal_platform.corpus.readers.label_lists import RawLabel, raw_label
from seal_platform.corpus.readers.label_spelling import label_key
from seal_platform.corpus.readers.records import Cell, FileAnswer, Notes, Table, counted, storable

# Who gave which label cell. A label with nobody's name on it, under "", is the dataset's own.
Said = dict[str, RawLabel]

NAME_CHARACTERS = 150


def person_name(cell: Cell) -> str:
    return sys.intern(" ".join(storable(str(cell)).split())[:NAME_CHARACTERS])


def wide_answers(table: Table, layout: Layout, cells: list[Cell]) -> Said:
    said = {person: raw_label(cells[table.position[person]]) for person in layout.answers}
    return {person: label for person, label in said.items() if label != ""}


def warn_of_revisions(notes: Notes, revised: int) -> None:
    if revised:
        notes.warn(
            f"{counted(revised, 'answer')} came from someone who had already answered that item. The later one is kept."
        )


def warn_of_namesakes(notes: Notes, people: Iterable[str]) -> None:
    """Warn if two annotators' names differ only in their spelling.

    They are not merged, since crowd workers' ids can differ by case alone.
    """
    spellings: dict[str, str] = {}
    for person in people:
        if (first := spellings.setdefault(label_key(person).rstrip("."), person)) != person:
            notes.warn(f"“{first}” and “{person}” were read as two people. If they are one, spell the name one way.")
            return


class LongAnswers:
    """Gathers each item's answers from a table that has one row for each answer.

    The rows of one item need not be next to each other, so the answers are held in memory. The texts are not.
    """

    def __init__(self, table: Table, layout: Layout) -> None:
        # A bare `id` may number the answers, unless the format says that it names the item.
        names_item = "item_column" in table.roles or names.fold(layout.item or "") in names.ITEM_ONLY
        self._item_at = table.position.get(layout.item or "") if names_item else None
        self._person_at = table.position[layout.annotator or ""]
        self._gold_at = table.position.get(layout.gold or "")
        self.by_item: dict[int, Said] = {}
        self.revised = 0

    def key(self, cells: list[Cell], text: str, pair: str) -> int:
        return hash((text, pair, "" if self._item_at is None else str(cells[self._item_at])))

    def add(self, key: int, cells: list[Cell], label: RawLabel) -> None:
        said, person = self.by_item.setdefault(key, {}), person_name(cells[self._person_at])
        if person or label != "":
            self.revised += person in said
            said[person] = sys.intern(label) if isinstance(label, str) else label
        if self._gold_at is not None and (gold := raw_label(cells[self._gold_at])):
            said[""] = gold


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
