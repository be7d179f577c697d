"""Reads a file in two passes: a survey that finds labels and problems, then a stream of records."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from seal_platform.corpus.readers import limits, names
from seal_platform.corpus.readers.answers import Said, said_on, starting_label, warn_of_people
from seal_platform.corpus.readers.checks import check_reading
from seal_platform.corpus.readers.columns.layout import Detector, detect_layout
from seal_platform.corpus.readers.columns.profiles import to_vector
from seal_platform.corpus.readers.earlier import credit_earlier, like_earlier, missed_header
from seal_platform.corpus.readers.formats.bundles import OpenedFile
from seal_platform.corpus.readers.labels.cells import RawLabel, raw_label
from seal_platform.corpus.readers.labels.rows import flag_names, label_conventions, label_getter
from seal_platform.corpus.readers.labels.vocabulary import Vocabulary
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.predictions.labels import classes_of_errors
from seal_platform.corpus.readers.records import (
    NO_LABEL_MARKS,
    Cell,
    FileAnswer,
    Notes,
    Record,
    Table,
    counted,
    places,
    storable,
)
from seal_platform.corpus.readers.spool import Spool

Progress = Callable[[int], None]


class Reading:
    """Everything that is known about a file. `records()` streams its rows."""

    file: OpenedFile | None = None  # Holds the unpacked files for as long as they are needed.

    def __init__(self, table: Table, options: Options, notes: Notes, progress: Progress | None = None) -> None:
        self.table, self.options, self.notes = table, options, notes
        detector = Detector(table, options, notes)
        self.layout = layout = detect_layout(detector)
        if layout.labels and not options.label_names and not layout.by:
            self.options = replace(options, label_names=table.class_names.get(layout.labels[0], ()))
        self._label_of = label_getter(self.table, layout)
        # An item's answers may lie anywhere, so they are held in memory. Its texts are not.
        self._by_item: dict[int, Said] = {}
        # A bare `id` may number the answers, unless the format says that it names the item.
        names_item = "item_column" in table.roles or names.fold(layout.item or "") in names.ITEM_ONLY
        self._item_at = table.position.get(layout.item or "") if names_item else None
        self._cells, self._answer_cells = Counter[RawLabel](), Counter[RawLabel]()
        self.count = self.duplicates = self.embedding_size = 0
        self._any_right = False
        self._spool = Spool[tuple[int, list[Cell], str, str]]()
        with self._spool.closed_on_error():
            self._survey(progress)
            self._settle(detector)

    def _settle(self, detector: Detector) -> None:
        """Work out the labels and the models from what the survey found."""
        table, layout, notes = self.table, self.layout, self.notes
        cells = self._cells + self._answer_cells
        cells.update({(str(place),): 0 for place in range(layout.width)})
        self._vocabulary = Vocabulary(cells, self.options, notes, label_conventions(table, layout))
        self.labels = self._vocabulary.labels
        has_none = (layout.flags or bool(layout.by)) and () in cells
        self.multi_label = self._vocabulary.multi_label or table.multi_label or has_none
        if layout.flags or (layout.by and layout.labels[1:]):
            self.labels = list(dict.fromkeys([*map(self._vocabulary.spell, flag_names(layout.labels)), *self.labels]))
        self.models: dict[str, list[str]] = {}
        independent = self.multi_label if self.options.multi_label is None else self.options.multi_label
        for model in layout.models:
            if own := model.settle(self._vocabulary, self.labels, independent, self.notes, self.table.unit):
                self.models[model.name] = own
                if model.classes and not (self._any_right or self.multi_label or self.options.known_labels):
                    self.labels += classes_of_errors(model.classes, self.labels)
        self._count_labels()
        check_reading(detector, self.label_sets)

    @property
    def warnings(self) -> list[str]:
        return self.notes.all_warnings(self.table.unit)

    def close(self) -> None:
        self._spool.close()
        if self.file:
            self.file.close()

    def report(self) -> dict[str, Any]:
        """The account of the reading, as plain JSON."""
        return {
            "unit": self.table.unit,
            "columns": self.table.columns,
            "sheets": self.table.sheets,
            "id_column": self.layout.item if self.layout.item in self.layout.metadata else None,
            "findings": [finding._asdict() for finding in self.notes.findings],
            "problems": [problem._asdict() for problem in self.notes.problems],
            "questions": [question.as_json() for question in self.notes.questions],
            "problem_count": self.notes.problem_count,
            "duplicates": self.duplicates,
            "multi_label": self.multi_label,
            "label_counts": {label: self.label_counts[label] for label in self.labels},
            "unlabelled": self.unlabelled,
            "models": self.models,
            "embedding_size": self.embedding_size,
            "annotators": dict(self.annotators.most_common(1000)),
            "skips": self.skips,
            "shape": self._shape(),
        }

    def _shape(self) -> dict[str, Any]:
        """Describe the file's layout, so that an export can write the same columns again."""
        layout, joiner = self.layout, self._vocabulary.joiners[:1]
        scored = [model for model in layout.models if model.name in self.models and model.kind == "columns"]
        return {
            "columns": self.table.columns,
            "text": layout.text,
            "pair": layout.pair,
            "labels": [] if layout.keeps_numbers else layout.labels,
            "numbers": [layout.labels, layout.by, layout.cutoff] if layout.by else None,
            "positions": layout.width if layout.by == "position" else 0,
            "separator": self.table.separator,
            "flags": [self._vocabulary.spell(name) for name in flag_names(layout.labels)] if layout.flags else [],
            "embedding": layout.embedding[0] if len(layout.embedding) == 1 else None,
            "label_ids": self._vocabulary.ids,
            "joiner": joiner if joiner in "|;,# " else "",
            "probabilities": {model.name: model.columns for model in scored if not model.logits},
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
        metadata = [(column, self.table.position[column]) for column in layout.metadata]
        models = [model for model in layout.models if model.name in self.models]
        given: set[int] = set()
        has_own_label = not layout.annotator and (layout.labels or not layout.answers)
        answers: list[FileAnswer]
        for line, cells, text, pair in self._spool if self._spool.is_whole else self._usable_rows(Notes()):
            if not layout.annotator:
                answers = self._answers(said_on(cells, "", self.table, layout)) if layout.answers else []
            elif (key := self._item(cells, text, pair)) in given:
                continue
            else:
                given.add(key)
                answers = self._answers(self._by_item[key])
            labels = vocabulary[label_of(cells)] if has_own_label else starting_label(answers, self.multi_label)
            scores = {model.name: found for model in models if (found := model.probabilities(cells))} if models else {}
            details = {column: storable(cells[at]) for column, at in metadata if cells[at]} if metadata else {}
            embedding = self._embedding(cells) if self.embedding_size else None
            named = answers and [answer for answer in answers if answer.annotator]
            yield Record(line, text, pair, labels, details, scores, embedding, named)

    def _item(self, cells: list[Cell], text: str, pair: str) -> int:
        return hash((text, pair, "" if self._item_at is None else str(cells[self._item_at])))

    def _usable_rows(self, notes: Notes) -> Iterator[tuple[int, list[Cell], str, str]]:
        text_at = self.table.position[self.layout.text or ""]
        pair_at = self.table.position.get(self.layout.pair or "")
        mended: list[int] = []
        for line, cells in self.table.readable(notes, self.options.max_rows):
            text, pair = cells[text_at], "" if pair_at is None else cells[pair_at]
            if not isinstance(text, str) or not isinstance(pair, str):
                notes.leave_out(line, "has a list where its text should be", str(text))
            elif not text or text.isspace():
                notes.leave_out(line, "has no text", " | ".join(str(cell) for cell in cells if cell))
            elif len(text) + len(pair) > limits.TEXT_CHARACTERS:
                notes.leave_out(line, f"has a text of over {limits.TEXT_CHARACTERS:,} characters", text)
            elif text.isascii() and "\0" not in text and not pair:
                yield line, cells, text, pair
            else:
                if (stored := (storable(text), storable(pair))) != (text, pair):
                    mended.append(line)
                yield line, cells, *stored
        if mended:
            where = places(self.table.unit, mended)
            notes.warn(f"A zero byte or half a character, which no database stores, was replaced by � on {where}.")

    def _survey(self, progress: Progress | None) -> None:
        layout, notes, unit = self.layout, self.notes, self.table.unit
        repeats = _Repeats()
        no_vector: list[int] = []
        rows = revised = 0
        for rows, (line, cells, text, pair) in enumerate(self._spool.keeping(self._usable_rows(notes)), 1):
            if rows % 10_000 == 0:
                limits.check(rows, limits.ROWS, "rows", "Split it, or import a sample.")
                different = len(self._cells) + len(self._answer_cells)
                limits.check(different, limits.LABEL_COMBINATIONS, "different label cells", "Is that the right column?")
                if progress:
                    progress(rows)
            label = self._label_of(cells)
            said = said_on(cells, label, self.table, layout) if layout.annotator or layout.answers else {}
            if layout.annotator:
                gathered = self._by_item.setdefault(self._item(cells, text, pair), {})
                revised += not gathered.keys().isdisjoint(said)
                gathered |= said
                if layout.gold and (gold := raw_label(cells[self.table.position[layout.gold]])):
                    gathered[""] = gold
                if len(self._by_item) == self.count:
                    continue
            else:
                self._cells[label] += 1
                if said:
                    self._answer_cells.update(said.values())
            self.count += 1
            repeats.see(line, text, pair, label)
            for model in layout.models:
                model.survey(line, cells)
                self._any_right = self._any_right or cells[model.positions[0]] == label
            if layout.embedding and self._embedding(cells) is None:
                no_vector.append(line)
        self.complete = self.options.max_rows is None or rows + notes.problem_count < self.options.max_rows
        notes.check_problems(self.options.strict, unit, self.count)
        self.duplicates = repeats.report(notes, unit)
        if layout.annotator:
            self._answer_cells.update(cell for said in self._by_item.values() for cell in said.values())
            warn_of_people(notes, revised, (name for said in self._by_item.values() for name in said))
            notes.found("Items", f"{self.count:,}", f"{counted(rows, 'row')} of answers are gathered by their text")
        for mark in NO_LABEL_MARKS:
            self._answer_cells.pop(mark, None)
        if no_vector:
            self.embedding_size = 0
            notes.warn(
                f"The embeddings were not used: they are missing or differ in length on {places(unit, no_vector)}."
            )

    def _answers(self, said: Said) -> list[FileAnswer]:
        vocabulary = self._vocabulary
        return [FileAnswer(name, None if cell in NO_LABEL_MARKS else vocabulary[cell]) for name, cell in said.items()]

    def _embedding(self, cells: list[Cell]) -> list[float] | None:
        columns = self.layout.embedding
        own = [cells[self.table.position[column]] for column in columns]
        vector = to_vector(own if len(own) > 1 else own[0])
        self.embedding_size = self.embedding_size or len(vector)
        return vector if vector and len(vector) == self.embedding_size and not math.isnan(sum(vector)) else None

    def _count_labels(self) -> None:
        layout = self.layout
        self.label_counts, self.annotators = Counter[str](), Counter[str]()
        self.label_sets = Counter[tuple[str, ...]]()
        self.skips = 0
        weighted: Iterator[tuple[list[str] | None, int, list[FileAnswer]]]
        if layout.annotator or layout.answers:
            weighted = ((record.labels, 1, record.answers) for record in self.records())
        else:
            weighted = ((self._vocabulary[cell], count, []) for cell, count in self._cells.items())
        for labels, count, answers in weighted:
            if labels is not None:
                self.label_sets[tuple(sorted(labels))] += count
            self.label_counts.update(dict.fromkeys(labels or (), count))
            self.annotators.update(answer.annotator for answer in answers if answer.labels is not None)
            self.skips += sum(answer.labels is None for answer in answers)
        self.unlabelled = self.count - self.label_sets.total()
        self.several_labels = sum(count for labels, count in self.label_sets.items() if len(labels) > 1)
        if self.annotators and not layout.gold and (layout.annotator or not layout.labels):
            self.notes.found("Starting label", "what most people answered", "every answer is kept as well")
        if 0 < self.unlabelled < self.count:
            rows = counted(self.unlabelled, "row") + " (unanswered, or tied)" * bool(self.annotators)
            self.notes.warn(f"There is no label on {rows}. Such rows are kept, ready to be labelled.")


class _Repeats:
    """Counts the texts that come again. It keeps only hashes, so that a million rows take tens of megabytes."""

    def __init__(self) -> None:
        self._first_label: dict[int, RawLabel] = {}
        self._labels: dict[RawLabel, RawLabel] = {}
        self._lines: list[int] = []
        self._conflicts = 0

    def see(self, line: int, text: str, pair: str, label: RawLabel) -> None:
        key = hash((text, pair))
        if key in self._first_label:
            self._lines.append(line)
            self._conflicts += self._first_label[key] != label
        else:
            self._first_label[key] = self._labels.setdefault(label, label)

    def report(self, notes: Notes, unit: str) -> int:
        if self._lines:
            differing = f", {self._conflicts:,} with another label" if self._conflicts else ""
            rows = counted(len(self._lines), "row")
            notes.warn(f"An earlier text comes again on {rows}{differing}: {places(unit, self._lines)}. All are kept.")
        return len(self._lines)


def read_file(
    path: Path | str,
    options: Options | None = None,
    name: str = "",
    progress: Progress | None = None,
    earlier: Mapping[str, Any] | None = None,
) -> Reading:
    """Surveys a file or folder. `name` is the file's own name, where `path` is a temporary copy.

    `earlier` is the report on the rows that this file's are to follow.
    """
    source = OpenedFile(Path(path), options or Options(), name)
    try:
        if header := missed_header(source.table, source.options, earlier or {}):
            source.close()
            source = OpenedFile(Path(path), replace(options or Options(), header_line=header), name)
        used = like_earlier(source.table, source.options, earlier or {})
        reading = Reading(source.table, used, source.notes, progress)
        reading.file = source
        credit_earlier(source.notes, source.options, used)
        return reading
    except BaseException:
        source.close()
        raise
