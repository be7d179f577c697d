"""Reads a file in two passes: a survey that finds labels and problems, then a stream of records."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from seal_platform.corpus.readers import limits, names
from seal_platform.corpus.readers.columns import Layout, detect_layout
from seal_platform.corpus.readers.labels import RawLabel, Vocabulary, raw_label
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.predictions import to_number, to_vector
from seal_platform.corpus.readers.problems import check_problems, describe_problems
from seal_platform.corpus.readers.profiles import OFF, ON
from seal_platform.corpus.readers.records import (
    SKIPPED,
    Answer,
    Cell,
    Notes,
    Record,
    Table,
    Unreadable,
    counted,
    listing,
)
from seal_platform.corpus.readers.sources import Source
from seal_platform.errors import BadInput

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
Progress = Callable[[int], None]


class Reading:
    """Everything that is known about a file. `records()` streams its rows."""

    def __init__(self, source: Source, progress: Progress | None = None) -> None:
        self._source = source  # Holds the unpacked files for as long as they are needed.
        self.table, self.options, self.notes = source.table, source.options, source.notes
        self.layout = layout = detect_layout(self.table, self.options, self.notes)
        self._at = {column: position for position, column in enumerate(self.table.columns)}
        self._label_of = label_getter(self.table, layout)
        self.count = self.duplicates = self.conflicts = self.embedding_size = 0
        self.complete = True
        self._cells: Counter[RawLabel] = Counter()
        self._answer_cells: Counter[RawLabel] = Counter()
        self._answers: dict[int, dict[str, RawLabel]] = defaultdict(dict)
        self._survey(progress)
        plural = any(
            names.fold(column).endswith(("labels", "tags", "ies", "ions", "topics")) for column in layout.labels
        )
        exact = names.OWN_EXPORT in self.table.columns
        self._answer_cells.pop(SKIPPED, None)
        self._vocabulary = Vocabulary(self._cells + self._answer_cells, self.options, self.notes, plural, exact)
        self.labels = self._vocabulary.labels
        self.multi_label = self._vocabulary.multi_label or self.table.multi_label
        if layout.flags:
            own = [self._vocabulary.spell(name) for name in flag_names(layout.labels)]
            self.labels = list(dict.fromkeys(own))
            self.multi_label = self.multi_label or () in self._cells
        self.models: dict[str, list[str]] = {}
        independent = self.multi_label if self.options.multi_label is None else self.options.multi_label
        for model in layout.models:
            if own := model.settle(self._vocabulary, self.labels, independent, self.notes, self.table.unit):
                self.models[model.name] = own
        self._count_labels()

    @property
    def warnings(self) -> list[str]:
        return describe_problems(self.notes, self.table.unit) + self.notes.warnings

    def report(self) -> dict[str, Any]:
        """The account of the reading, as plain JSON."""
        return {
            "unit": self.table.unit,
            "columns": self.table.columns,
            "sheets": self.table.sheets,
            "id_column": self.layout.item if self.layout.item in self.layout.metadata else None,
            "findings": [finding._asdict() for finding in self.notes.findings],
            "problems": [problem._asdict() for problem in self.notes.problems],
            "problem_count": self.notes.problem_count,
            "duplicates": self.duplicates,
            "multi_label": self.multi_label,
            "label_counts": {label: self.label_counts[label] for label in self.labels},
            "unlabelled": self.unlabelled,
            "models": self.models,
            "embedding_size": self.embedding_size,
            "annotators": dict(self.annotators.most_common(1000)),
            "skips": self.skips,
        }

    def describe(self, record: Record) -> dict[str, Any]:
        """A record as plain JSON. What it lacks is left out, except for its text and labels."""
        extras = {
            "text_pair": record.text_pair,
            "metadata": record.metadata,
            "scores": {name: dict(zip(self.models[name], own, strict=True)) for name, own in record.scores.items()},
            "answers": [answer._asdict() for answer in record.answers],
        }
        return {"text": record.text, "labels": record.labels or []} | {key: own for key, own in extras.items() if own}

    def records(self) -> Iterator[Record]:
        layout, vocabulary, label_of = self.layout, self._vocabulary, self._label_of
        metadata = [(column, self._at[column]) for column in layout.metadata]
        models = [model for model in layout.models if model.name in self.models]
        given: set[int] = set()
        for line, cells, text, pair in self._usable_rows(Notes()):
            answers: list[Answer] = []
            if layout.annotator:
                key = self._item_key(cells, text, pair)
                if key in given:
                    continue
                given.add(key)
                answers = self._resolve(self._answers[key])
                labels = self._majority(answers)
            elif layout.answers:
                answers = self._resolve(self._wide_answers(cells))
                labels = vocabulary[label_of(cells)] if layout.labels else self._majority(answers)
            else:
                labels = vocabulary[label_of(cells)]
            scores = {model.name: found for model in models if (found := model.probabilities(cells))}
            details = {column: _storable(cells[at]) for column, at in metadata if cells[at]}
            embedding = self._embedding(cells) if self.embedding_size else None
            yield Record(line, text, pair, labels, details, scores, embedding, [a for a in answers if a.annotator])

    def _usable_rows(self, notes: Notes) -> Iterator[tuple[int, list[Cell], str, str]]:
        text_at = self._at[self.layout.text or ""]
        pair_at = self._at.get(self.layout.pair or "")
        mended: list[int] = []
        for line, cells in islice(self.table.rows(), self.options.max_rows):
            if isinstance(cells, Unreadable):
                notes.leave_out(line, cells.reason, cells.content)
                continue
            text, pair = cells[text_at], "" if pair_at is None else cells[pair_at]
            if not isinstance(text, str) or not isinstance(pair, str):
                notes.leave_out(line, "has a list where its text should be", str(text))
            elif not text or text.isspace():
                notes.leave_out(line, "has no text", " | ".join(str(cell) for cell in cells if cell))
            elif len(text) + len(pair) > limits.TEXT_CHARACTERS:
                notes.leave_out(line, f"has a text of over {limits.TEXT_CHARACTERS:,} characters", text)
            elif _unstorable(text) or (pair and _unstorable(pair)):
                mended.append(line)
                yield line, cells, _storable(text), _storable(pair)
            else:
                yield line, cells, text, pair
        if mended:
            where = f"{self.table.unit} {listing(mended, 5)}"
            notes.warn(f"A zero byte or half a character, which no database stores, was replaced by � on {where}.")

    def _survey(self, progress: Progress | None) -> None:
        layout, notes, unit = self.layout, self.notes, self.table.unit
        # Hashes stand for the texts, so that a million rows take tens of megabytes.
        first_label: dict[int, int] = {}
        repeated: list[int] = []
        no_vector: list[int] = []
        revised = rows = 0
        for rows, (line, cells, text, pair) in enumerate(self._usable_rows(notes), 1):
            if rows % 10_000 == 0:
                _check_size(rows, len(self._cells) + len(self._answer_cells))
                if progress:
                    progress(rows)
            label = self._label_of(cells)
            if layout.annotator:
                key = self._item_key(cells, text, pair)
                is_new, answers = key not in self._answers, self._answers[key]
                person = person_name(cells[self._at[layout.annotator]])
                if person or label != "":
                    revised += person in answers
                    answers[person] = label
                    self._answer_cells[label] += 1
                if not is_new:
                    continue
                if layout.gold and (gold := raw_label(cells[self._at[layout.gold]])):
                    answers[""] = gold
                    self._cells[gold] += 1
            else:
                self._cells[label] += 1
                if layout.answers:
                    self._answer_cells.update(self._wide_answers(cells).values())
            self.count += 1
            key = hash((text, pair))
            if key in first_label:
                repeated.append(line)
                self.conflicts += first_label[key] != hash(label)
            else:
                first_label[key] = hash(label) if label else hash("")
            for model in layout.models:
                model.survey(line, cells)
            if layout.embedding and self._embedding(cells) is None:
                no_vector.append(line)
        self.complete = self.options.max_rows is None or rows + notes.problem_count < self.options.max_rows
        check_problems(notes, self.options, unit, self.count)
        self.duplicates = len(repeated)
        if repeated:
            differing = f", {self.conflicts:,} with another label" if self.conflicts else ""
            notes.warn(
                f"An earlier text is repeated on {counted(len(repeated), 'row')}{differing} ({unit} "
                f"{listing(repeated, 5)}). All are kept."
            )
        if revised:
            notes.warn(
                f"{counted(revised, 'answer')} came from someone who had already answered that item. "
                "The later one is kept."
            )
        if no_vector:
            self.embedding_size = 0
            notes.warn(
                f"The embeddings were not used: they are missing or of another length on {unit} "
                f"{listing(no_vector, 5)}."
            )

    def _item_key(self, cells: list[Cell], text: str, pair: str) -> int:
        """Rows of a long table are one item if they share the text, and the id where that names the item."""
        item = self.layout.item
        return hash((text, pair, str(cells[self._at[item]]) if item and self._id_names_item else ""))

    @property
    def _id_names_item(self) -> bool:
        # A bare `id` may number the answers.
        return (
            "item_column" in self.table.roles
            or names.fold(self.layout.item or "") in names.ITEM[: names.ITEM.index("id")]
        )

    def _wide_answers(self, cells: list[Cell]) -> dict[str, RawLabel]:
        answers = {column: raw_label(cells[self._at[column]]) for column in self.layout.answers}
        return {person: label for person, label in answers.items() if label != ""}

    def _resolve(self, answers: dict[str, RawLabel]) -> list[Answer]:
        return [Answer(person, None if cell == SKIPPED else self._vocabulary[cell]) for person, cell in answers.items()]

    def _majority(self, answers: list[Answer]) -> list[str] | None:
        """The label that a row starts with when the file has only people's answers."""
        for answer in answers:
            if not answer.annotator:  # A label with nobody's name on it is the dataset's own.
                return answer.labels
        given = [answer.labels for answer in answers if answer.labels is not None]
        votes = Counter(label for labels in given for label in labels).most_common()
        if self.multi_label:
            chosen = [label for label, count in votes if 2 * count >= len(given)]
            return chosen if chosen or 2 * given.count([]) >= len(given) > 0 else None
        return [votes[0][0]] if votes and (len(votes) == 1 or votes[0][1] > votes[1][1]) else None

    def _embedding(self, cells: list[Cell]) -> list[float] | None:
        columns = self.layout.embedding
        vector = (
            [to_number(cells[self._at[c]]) for c in columns] if columns[1:] else to_vector(cells[self._at[columns[0]]])
        )
        self.embedding_size = self.embedding_size or len(vector)
        return vector if vector and len(vector) == self.embedding_size and not math.isnan(sum(vector)) else None

    def _count_labels(self) -> None:
        layout = self.layout
        self.label_counts: Counter[str] = Counter()
        self.annotators: Counter[str] = Counter()
        self.unlabelled = self.several_labels = self.skips = 0
        weighted: Iterator[tuple[list[str] | None, int, list[Answer]]]
        if layout.annotator or layout.answers:
            weighted = ((record.labels, 1, record.answers) for record in self.records())
        else:
            weighted = ((self._vocabulary[cell], count, []) for cell, count in self._cells.items())
        for labels, count, answers in weighted:
            self.unlabelled += count * (labels is None)
            self.several_labels += count * (len(labels or ()) > 1)
            self.label_counts.update(dict.fromkeys(labels or (), count))
            self.annotators.update(answer.annotator for answer in answers if answer.labels is not None)
            self.skips += sum(answer.labels is None for answer in answers)
        if self.annotators and not layout.gold and (layout.annotator or not layout.labels):
            self.notes.found("Starting label", "what most people answered", "every answer is kept as well")
        if 0 < self.unlabelled < self.count:
            cause = ", or its answers are tied" if self.annotators else ""
            self.notes.warn(
                f"There is no label on {counted(self.unlabelled, 'row')}{cause}. They are kept, ready to be labelled."
            )


def read_file(
    path: Path | str, options: Options | None = None, name: str = "", progress: Progress | None = None
) -> Reading:
    """Surveys a file or folder. `name` is the file's own name, where `path` is a temporary copy."""
    return Reading(Source(Path(path), options or Options(), name), progress)


def flag_names(columns: list[str]) -> list[str]:
    """`label_joy` and `label_fear` are the labels joy and fear."""
    bare = [re.sub(r"^(.*\.|(labels?|class|tag|is)[_: ]+(?=\D))", "", column) for column in columns]
    return bare if all(bare) and len(set(bare)) == len(bare) and all(map(str.__ne__, bare, columns)) else columns


def label_getter(table: Table, layout: Layout) -> Callable[[list[Cell]], RawLabel]:
    positions = [table.columns.index(column) for column in layout.labels]
    if not positions:
        return lambda cells: ""
    if table.blank_is_answer and layout.annotator:
        person = table.columns.index(layout.annotator)
        return lambda cells: raw_label(cells[positions[0]]) or (() if cells[person] else "")
    if len(positions) == 1:
        return lambda cells: raw_label(cells[positions[0]])
    labels = flag_names(layout.labels)

    def from_flags(cells: list[Cell]) -> RawLabel:
        marks = [str(cells[position]).strip().casefold() for position in positions]
        if odd := set(marks) - ON - OFF - {"-1", "na", "nan"}:
            column = layout.labels[marks.index(mark := min(odd))]
            raise BadInput(
                f"The label column “{column}” holds {listing([mark])} among its 0s and 1s. "
                "Fix that cell, or choose the label columns."
            )
        chosen = tuple(label for label, mark in zip(labels, marks, strict=True) if mark in ON)
        return chosen if chosen or any(mark and mark in OFF for mark in marks) else ""

    def from_columns(cells: list[Cell]) -> RawLabel:
        found = [raw_label(cells[position]) for position in positions]
        members = [label for cell in found for label in ([cell] if isinstance(cell, str) else cell)]
        return tuple(label for label in members if label.strip() not in ("", "NA", "nan", "NaN", "null")) or ""

    return from_flags if layout.flags else from_columns


def person_name(cell: Cell) -> str:
    return " ".join(UNSTORABLE.sub("", str(cell)).split())[:150]


def _check_size(rows: int, label_cells: int) -> None:
    if rows > limits.ROWS:
        raise BadInput(f"The file has more than {limits.ROWS:,} rows. Split it, or import a sample.")
    if label_cells > limits.LABEL_COMBINATIONS:
        raise BadInput(
            f"The label column has over {limits.LABEL_COMBINATIONS:,} different values. Is it the right column?"
        )


def _unstorable(text: str) -> bool:
    return "\0" in text or (not text.isascii() and UNSTORABLE.search(text) is not None)


def _storable(value: Any) -> Any:
    """The same, with � for the characters that a database refuses."""
    if isinstance(value, str):
        return UNSTORABLE.sub("�", value) if _unstorable(value) else value
    if isinstance(value, dict):
        return {_storable(key): _storable(inner) for key, inner in value.items()}
    return [_storable(inner) for inner in value] if isinstance(value, list) else value
