"""Decides what each column is for: by its name where that is a usual one, otherwise by its values."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations, islice

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.label_columns import (
    BY_NAME,
    answer_columns,
    are_flags,
    guessed_labels,
    named_labels,
)
from seal_platform.corpus.readers.columns.profiles import Profile
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.predictions.columns import find_embedding, find_models, is_prediction_name
from seal_platform.corpus.readers.predictions.scores import PredictionColumns
from seal_platform.corpus.readers.records import Cell, Notes, Table, Unreadable, check_problems, listing
from seal_platform.errors import BadInput

SAMPLE_ROWS = 1000
CHOSEN = "you chose it"
UNNAMED = re.compile(r"column [12]|Unnamed: \d+(\.\d+)?|__index_level_0__")
PAIR_MARK = re.compile(r"(?<!\d)[12](?!\d)|(?<![a-z])[ab](?![a-z])")


@dataclass
class Layout:
    text: str | None = None
    pair: str | None = None
    labels: list[str] = field(default_factory=list)
    flags: bool = False  # each label column is one label, marked 0 or 1
    item: str | None = None
    annotator: str | None = None
    gold: str | None = None  # the item's own label, in a table with one row an answer
    answers: list[str] = field(default_factory=list)  # one column a person
    models: list[PredictionColumns] = field(default_factory=list)
    embedding: list[str] = field(default_factory=list)
    metadata: list[str] = field(default_factory=list)


class Detector:
    """Hands out columns one role at a time. `free` holds those that have no role yet."""

    def __init__(self, table: Table, options: Options, notes: Notes) -> None:
        self.table, self.options, self.notes = table, options, notes
        self.layout = Layout()
        sample = _sample(table, options)
        if not sample:
            for line, cells in islice(table.rows(), 3):
                if isinstance(cells, Unreadable):
                    notes.leave_out(line, cells.reason, cells.content)
            check_problems(notes, options, table.unit, kept=0)
        self.profiles = {name: Profile(row[at] for row in sample) for at, name in enumerate(table.columns)}
        self.free = dict(self.profiles)
        self.free.pop(names.OWN_EXPORT, None)
        chosen = [options.text_column, options.pair_column, options.label_column, options.item_column]
        chosen += [options.annotator_column, options.embedding_column, *options.ignore_columns]
        for columns in (options.label_columns, options.answer_columns, options.prediction_columns):
            chosen += columns or ()
        for name in filter(None, chosen):
            self.free.pop(self.column(name), None)

    def column(self, name: str) -> str:
        """The column that a person means by a name, or by a number counted from 1."""
        columns = self.table.columns
        if name in columns:
            return name
        if loose := [column for column in columns if names.fold(column) == names.fold(name) != ""]:
            return loose[0]
        if re.fullmatch("[0-9]{1,5}", name) and 1 <= int(name) <= len(columns):
            return columns[int(name) - 1]
        raise BadInput(f"There is no column “{name}”. The columns are {listing(columns, 20)}.")

    def named(self, choices: tuple[str, ...], fits: Callable[[Profile], object] = lambda _: True) -> list[str]:
        return [column for column in names.named(list(self.free), choices) if fits(self.free[column])]

    def take(self, role: str, columns: list[str], reason: str) -> list[str]:
        if columns:
            self.notes.found(role, listing(columns), reason)
        for column in columns:
            self.free.pop(column, None)
        return columns

    def take_one(self, role: str, option: str, candidates: list[str], reason: str = BY_NAME) -> str | None:
        chosen = getattr(self.options, option)
        if chosen is not None:
            candidates = [self.column(chosen)] if chosen else []
            reason = "the format says so" if self.table.roles.get(option) == chosen else CHOSEN
        return next(iter(self.take(role, candidates[:1], reason)), None)

    def find_text(self, required: bool) -> None:
        pair = self._pair() if self.options.text_column is None else []
        candidates, reason = (pair, "two columns of text belong together") if pair else self._texts(required)
        self.layout.text = self.take_one("Text", "text_column", candidates, reason)
        if required and not self.layout.text:
            raise BadInput(
                f"No column holds text: the columns are {listing(self.table.columns, 20)}. "
                "Choose the text column (--text-column), or check the separator. "
                "For people’s answers with no text, use seal agreement."
            )
        self.layout.pair = self.take_one("Second text", "pair_column", pair[1:] or self.named(("text_pair",)), reason)

    def _pair(self) -> list[str]:
        wordy = [column for column, profile in self.free.items() if profile.wordy]
        folded = {names.fold(column): column for column in reversed(self.free)}
        if "text" in folded:
            return []
        for first, second in names.PAIRS:
            if folded.get(first) in wordy and folded.get(second) in wordy:
                return [folded[first], folded[second]]
        prose = [
            column
            for column in wordy
            if self.free[column].prose or re.match("sentence|text|question", names.fold(column))
        ]
        if not self.table.has_header:
            return prose if len(prose) == 2 and not any(self.free[column].categorical for column in prose) else []
        twins = [
            [first, second]
            for first, second in combinations(prose[:20], 2)
            if PAIR_MARK.sub("", names.fold(first)) == PAIR_MARK.sub("", names.fold(second)) and "(" not in second
        ]
        return sorted(min(twins, key=lambda pair: len(pair[0]), default=[]), key=names.fold)

    def _texts(self, required: bool) -> tuple[list[str], str]:
        if self.options.text_column is not None:
            return [], CHOSEN
        if exact := self.named(("text",), lambda profile: profile.values):
            return exact, BY_NAME
        # Long lists of labels can look like sentences.
        labels = self.named(names.SURE_LABEL)
        prose = [column for column, profile in self.free.items() if profile.prose and column not in labels]
        prose.sort(key=lambda column: -self._bulk(column))
        by_name = self.named(names.TEXT, lambda profile: profile.prose or (profile.wordy and required and not prose))
        by_name += [column for column in prose if set(names.fold(column).split("_")) & set(names.TEXT_WORDS)]
        if by_name and (
            not prose or self._bulk(by_name[0]) * 3 > self._bulk(prose[0]) or names.fold(by_name[0]) in names.SURE_TEXT
        ):
            return by_name, BY_NAME
        if len(prose) > 1 and self._bulk(prose[1]) * 2 > self._bulk(prose[0]) and required:
            self.notes.warn(
                f"Which column is the text: {listing(prose)}? The longest was taken; choose another (--text-column)."
            )
        if prose and required and (passed := self.named(names.TEXT_WORDS, lambda profile: profile.wordy)):
            self.notes.warn(
                f"Which column is the text: {listing([prose[0], passed[0]])}? "
                "The longer was taken; choose another (--text-column)."
            )
        if prose or not required:
            return prose, "it holds the longest sentences"
        reserved = names.named(list(self.free), names.LABEL + names.ITEM + names.ANNOTATOR)
        wordy = [column for column, profile in self.free.items() if profile.wordy and column not in reserved]
        wordy.sort(key=lambda c: (self.free[c].codes, -len(self.free[c].distinct), -self._bulk(c)))
        if wordy:
            self.notes.warn(f"No column holds sentences, so “{wordy[0]}” was taken as the text. Is that right?")
        return wordy or self.named(names.SURE_TEXT), "it holds the most varied words"

    def _bulk(self, column: str) -> float:
        return self.profiles[column].words * len(self.profiles[column].values)

    def find_people(self, person_names: tuple[str, ...]) -> None:
        layout, options = self.layout, self.options
        layout.annotator = self.take_one("Annotator", "annotator_column", self.named(person_names, lambda p: p.values))
        if options.answer_columns is not None:
            layout.answers = self.take("Answers", [self.column(name) for name in options.answer_columns], CHOSEN)
        elif not layout.annotator and self.table.has_header:
            has_label = bool(self.named(names.LABEL) or options.label_column or options.label_columns)
            layout.answers = self.take(
                "Answers", answer_columns(self.free, has_label), "one column a person, with the same labels"
            )

    def find_labels(self) -> None:
        options = self.options
        chosen = options.label_columns if options.label_column is None else tuple(filter(None, [options.label_column]))
        if chosen is None:
            choice = named_labels(self.free, self.notes)
            if choice is None and not self.layout.answers:
                choice = guessed_labels(self.free, self.table.has_header, self.notes)
            columns, reason = choice or ([], "")
        else:
            columns = [self.column(name) for name in chosen]
            reason = "the format says so" if self.table.roles.get("label_column") in columns else CHOSEN
        self.layout.flags = are_flags({column: self.profiles[column] for column in columns})
        self.layout.labels = self.take("Label", columns, reason)

    def find_numbers(self) -> None:
        layout, options = self.layout, self.options
        forced = options.prediction_columns is not None
        candidates = (
            {c: self.profiles[c] for c in map(self.column, options.prediction_columns or ())} if forced else self.free
        )
        seen = [value for column in layout.labels + layout.answers for value in self.profiles[column].parts]
        known = (*options.known_labels, *options.former_labels, *options.label_names)
        values = {names.fold(value) for value in (*seen, *known, *layout.labels)}
        layout.models = find_models(self.table.columns, candidates, values, forced)
        for model in layout.models:
            for column in model.columns:
                self.free.pop(column, None)
        unread = [column for column, profile in self.free.items() if is_prediction_name(column) and profile.prose]
        if unread and layout.labels and not (layout.models or forced):
            self.notes.warn(
                f"“{unread[0]}” holds sentences and no labels, so it was kept as an ordinary column. "
                "If those are a model's answers, choose it as the predictions (--prediction-columns)."
            )
        if options.embedding_column is None:
            layout.embedding = self.take("Embedding", find_embedding(self.free), "it holds a vector on each row")
        elif options.embedding_column:
            layout.embedding = self.take("Embedding", [self.column(options.embedding_column)], CHOSEN)

    def drop_index(self) -> None:
        """Leave out a first column of row numbers with no name, as pandas and R write."""
        for column in filter(UNNAMED.fullmatch, self.table.columns[:2] if self.table.has_header else ()):
            if column in self.free and self.free[column].numbers_rows:
                self.take("Left out", [column], "it holds only row numbers, and has no name")


def detect_layout(table: Table, options: Options, notes: Notes) -> Layout:
    detector = Detector(table, options, notes)
    layout = detector.layout
    detector.find_text(required=True)
    detector.drop_index()
    layout.item = detector.take_one("Id", "item_column", detector.named(names.ITEM, lambda p: p.values and not p.prose))
    detector.find_people(names.ANNOTATOR)
    detector.find_labels()
    if layout.annotator and layout.labels:
        layout.gold = next(iter(detector.take("Starting label", detector.named(names.GOLD)[:1], BY_NAME)), None)
    detector.find_numbers()
    own = (names.OWN_EXPORT, names.OWN_TASK)
    kept = {*detector.free, layout.item}
    if layout.annotator and not layout.labels:
        kept.add(layout.annotator)
        layout.annotator = None
    layout.metadata = [column for column in table.columns if column in kept and column not in own]
    if layout.text in (layout.pair, *layout.labels):
        raise BadInput(f"“{layout.text}” cannot be the text and also the label or second text. Choose another column.")
    return layout


def _sample(table: Table, options: Options) -> list[list[Cell]]:
    """Take the first rows if the column names say enough, and else rows from all over: files are often sorted."""
    size = max(50, min(SAMPLE_ROWS, 100_000 // max(len(table.columns), 1)))
    rows = (cells for _, cells in islice(table.rows(), options.max_rows) if not isinstance(cells, Unreadable))
    sample = list(islice(rows, size))
    all_filled = all(any(row[at] for row in sample) for at in range(len(table.columns)))
    if all_filled and names.named(table.columns, names.SURE_LABEL):
        return sample
    step = 1
    for number, cells in enumerate(rows):
        if number % step == 0:
            sample.append(cells)
            if len(sample) == 2 * size:
                sample, step = sample[::2], step * 2
    return sample
