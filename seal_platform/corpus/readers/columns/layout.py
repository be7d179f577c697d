"""Decides what each column is for: by its name where that is a usual one, otherwise by its values."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns import label_columns
from seal_platform.corpus.readers.columns.label_columns import BY_NAME
from seal_platform.corpus.readers.columns.profiles import Profile
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.predictions.columns import find_embedding, find_models, is_prediction_name
from seal_platform.corpus.readers.predictions.scores import PredictionColumns
from seal_platform.corpus.readers.records import Notes, Table, listing
from seal_platform.errors import BadInput

CHOSEN = "you chose it"
UNNAMED = re.compile(r"column [12]|Unnamed: \d+(\.\d+)?|__index_level_0__")
PAIR_MARK = re.compile(r"(?<!\d)[12](?!\d)|(?<![a-z])[ab](?![a-z])")


@dataclass
class Layout:
    text: str | None = None
    pair: str | None = None
    labels: list[str] = field(default_factory=list)
    flags: bool = False  # each label column is one label, marked 0 or 1
    by: str = ""  # "position", "share" or "count", where numbers give the labels
    width: int = 0  # of the lists that hold those numbers
    votes: bool = False  # a list names a label once for each vote
    cutoff: float | None = None
    item: str | None = None
    annotator: str | None = None
    gold: str | None = None  # the item's own label, in a table with one row an answer
    answers: list[str] = field(default_factory=list)  # one column a person
    models: list[PredictionColumns] = field(default_factory=list)
    embedding: list[str] = field(default_factory=list)
    metadata: list[str] = field(default_factory=list)
    # Doubts, for the checks to ask about.
    text_rivals: list[str] = field(default_factory=list)
    label_rivals: list[str] = field(default_factory=list)
    lacks_sentences: bool = False

    @property
    def keeps_numbers(self) -> bool:
        """Shares and counts say more than the labels made of them, so they stay as metadata."""
        return self.by in ("share", "count") and "label" not in self.labels and not self.votes


class Detector:
    """Hands out columns one role at a time. `free` holds those that have no role yet."""

    def __init__(self, table: Table, options: Options, notes: Notes) -> None:
        self.table, self.options, self.notes = table, options, notes
        self.layout = Layout()
        has_label = names.named(table.columns, names.SURE_LABEL)
        sample = table.sample(options.max_rows, lambda first: has_label and all(map(any, zip(*first, strict=True))))
        if not sample:
            next(table.readable(notes, 3), None)
            notes.check_problems(options.strict, table.unit, kept=0)
        self.profiles = {name: Profile(row[at] for row in sample) for at, name in enumerate(table.columns)}
        self.free = dict(self.profiles)
        self.free.pop(names.OWN_EXPORT, None)
        chosen = [options.text_column, options.pair_column, options.label_column, options.item_column]
        chosen += [options.annotator_column, options.embedding_column, *options.ignore_columns]
        for columns in (options.label_columns, options.answer_columns, options.prediction_columns):
            chosen += columns or ()
        for name in filter(None, chosen):
            self.free.pop(table.column(name), None)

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
            candidates = [self.table.column(chosen)] if chosen else []
            reason = "the format says so" if self.table.roles.get(option) == chosen else CHOSEN
        return next(iter(self.take(role, candidates[:1], reason)), None)

    def find_text(self, required: bool) -> None:
        pair = self._pair() if self.options.text_column is None else []
        candidates, reason = (pair, "two columns of text belong together") if pair else self._texts(required)
        self.layout.text = self.take_one("Text", "text_column", candidates, reason)
        if required and not self.layout.text:
            cause = f"No column holds text: the columns are {listing(self.table.columns, 20)}"
            advice = "the path to the rows (--records)" if self.table.paths else "the text column (--text-column)"
            raise BadInput(f"{cause}. Choose {advice}, or check the separator. For answers alone, use seal agreement.")
        self.layout.pair = self.take_one("Second text", "pair_column", pair[1:] or self.named(("text_pair",)), reason)

    def _pair(self) -> list[str]:
        wordy = [column for column, profile in self.free.items() if profile.wordy]
        folded = {names.fold(column): column for column in reversed(self.free)}
        if "text" in folded:
            return []
        for first, second in names.PAIRS:
            if folded.get(first) in wordy and folded.get(second) in wordy:
                return [folded[first], folded[second]]
        prose = [c for c in wordy if self.free[c].prose or re.match("sentence|text|question", names.fold(c))]
        if not self.table.has_header:
            is_pair = len(prose) == 2 and self.table.position[prose[0]] + 1 == self.table.position[prose[1]]
            return prose if is_pair and not any(self.free[column].categorical for column in prose) else []
        stems = {c: PAIR_MARK.sub("", names.fold(c)) for c in prose[:20] if len(numbered_alike(c, prose)) < 3}
        twins = [
            [one, other] for one, other in combinations(stems, 2) if stems[one] == stems[other] and "(" not in other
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
        by_name += [column for column in prose if names.words(column) & set(names.TEXT_WORDS)]
        is_long = by_name and (not prose or self._bulk(by_name[0]) * 3 > self._bulk(prose[0]))
        seconds = names.named(prose, ("question", "hypothesis", "claim", "query"))
        if by_name and (is_long or names.fold(by_name[0]) in names.SURE_TEXT):
            self.layout.text_rivals = [column for column in numbered_alike(by_name[0], prose) if column != by_name[0]]
            return by_name, BY_NAME
        rivals = [column for column in prose[1:] if self._bulk(column) * 2 > self._bulk(prose[0])]
        rivals += seconds + self.named(names.TEXT_WORDS, lambda profile: profile.wordy)
        self.layout.text_rivals = [column for column in dict.fromkeys(rivals) if prose and column != prose[0]]
        if prose or not required:
            return prose, "it holds the longest sentences"
        reserved = names.named(list(self.free), names.LABEL + names.ITEM + names.ANNOTATOR)
        wordy = [column for column, profile in self.free.items() if profile.wordy and column not in reserved]
        wordy.sort(key=lambda c: (self.free[c].codes, -len(self.free[c].distinct), -self._bulk(c)))
        self.layout.lacks_sentences = bool(wordy)
        return wordy or self.named(names.SURE_TEXT), "it holds the most varied words"

    def _bulk(self, column: str) -> float:
        return self.profiles[column].words * len(self.profiles[column].values)

    def find_people(self, person_names: tuple[str, ...]) -> None:
        layout, options = self.layout, self.options
        people = [] if options.answer_columns else self.named(person_names, lambda profile: profile.values)
        layout.annotator = self.take_one("Annotator", "annotator_column", people)
        if options.answer_columns is not None:
            layout.answers = self.take("Answers", [self.table.column(name) for name in options.answer_columns], CHOSEN)
        elif not layout.annotator and self.table.has_header:
            has_label = bool(self.named(names.LABEL) or options.label_column or options.label_columns)
            people = label_columns.answer_columns(self.free, has_label)
            layout.answers = self.take("Answers", people, "one column a person, with the same labels")

    def find_labels(self) -> None:
        layout, options, chosen = self.layout, self.options, self.options.chosen_labels
        if chosen is None:
            choice = label_columns.named_labels(self.free)
            if not choice and (options.cutoff or options.labels_by in ("share", "count")):
                numbers = [
                    c
                    for c, own in self.free.items()
                    if own.numeric and label_columns.may_be_label(re.sub("count|votes", "n", c))
                ]
                choice = label_columns.share_columns(self.free) or numbers, "it holds numbers", []
            if not (choice or layout.answers):
                choice = label_columns.guessed_labels(self.free, self.table.has_header)
            columns, reason, layout.label_rivals = choice or ([], "", [])
        else:
            columns = [self.table.column(name) for name in chosen]
            reason = "the format says so" if self.table.roles.get("label_column") in columns else CHOSEN
        if spans := [c for c in columns or self.free if self.profiles[c].spans and chosen != ()]:
            self.notes.warn(f"“{spans[0]}” holds spans, which are not read: a label must be that of a whole text.")
        profiles = {column: self.profiles[column] for column in columns if column not in spans}
        lone = next(iter(profiles.values())) if len(profiles) == 1 else Profile([])
        # SEAL's own lists of labels have quotes, or are lists.
        is_hot = lone.multi_hot and (names.OWN_EXPORT not in self.table.columns or lone.values[0][1:2].isdigit())
        by = options.labels_by or ("share" if options.cutoff else "position" if is_hot else "name")
        if by != "name":
            if not profiles:
                raise BadInput(f"No column holds numbers to give labels by {by}. Choose them (--label-columns).")
            layout.by, layout.cutoff, layout.width = by, options.cutoff, max(map(len, lone.vectors), default=0)
            reason += f"; labels by {by}" + (f", from {options.cutoff:g}" if options.cutoff else "")
            layout.votes = by == "count" and bool(lone.values) and not (lone.numeric or lone.vectors)
        layout.flags = not layout.by and options.labels_by is None and label_columns.are_flags(profiles)
        layout.labels = self.take("Label", list(profiles), reason)

    def find_numbers(self) -> None:
        layout, options = self.layout, self.options
        forced = options.prediction_columns is not None
        chosen = {column: self.profiles[column] for column in map(self.table.column, options.prediction_columns or ())}
        seen = [value for column in layout.labels + layout.answers for value in self.profiles[column].parts]
        known = (*options.known_labels, *options.former_labels, *options.label_names)
        # A column's name is a label only where it is marked yes or no, as `toxic` beside `p_toxic`.
        marked = layout.labels if layout.flags or layout.by or len(set(seen)) < 3 else []
        values = {names.fold(value) for value in (*seen, *known, *marked)}
        layout.models = find_models(self.table.columns, chosen if forced else self.free, values, forced)
        for model in layout.models:
            for column in model.columns:
                self.free.pop(column, None)
        unread = [column for column, profile in self.free.items() if is_prediction_name(column) and profile.prose]
        if unread and layout.labels and not (layout.models or forced):
            cause = f"“{unread[0]}” holds sentences and no labels, so it was kept as an ordinary column"
            self.notes.warn(f"{cause}. If those are a model's answers, choose it (--prediction-columns).")
        if options.embedding_column is None:
            layout.embedding = self.take("Embedding", find_embedding(self.free), "it holds a vector on each row")
        elif options.embedding_column:
            layout.embedding = self.take("Embedding", [self.table.column(options.embedding_column)], CHOSEN)

    def drop_index(self) -> None:
        """Leave out a first column of row numbers with no name, as pandas and R write."""
        for column in filter(UNNAMED.fullmatch, self.table.columns[:2] if self.table.has_header else ()):
            if column in self.free and self.free[column].numbers_rows:
                self.take("Left out", [column], "it holds only row numbers, and has no name")


def numbered_alike(column: str, columns: list[str]) -> list[str]:
    """The columns whose names differ from this one's only by a number."""
    return [other for other in columns if re.sub(r"\d+", "", other) == re.sub(r"\d+", "", column)]


def detect_layout(detector: Detector) -> Layout:
    layout, table = detector.layout, detector.table
    detector.find_text(required=True)
    detector.drop_index()
    layout.item = detector.take_one("Id", "item_column", detector.named(names.ITEM, lambda p: p.values and not p.prose))
    detector.find_people(names.ANNOTATOR)
    detector.find_labels()
    if layout.annotator and layout.labels:
        layout.gold = next(iter(detector.take("Starting label", detector.named(names.GOLD)[:1], BY_NAME)), None)
    detector.find_numbers()
    own = (names.OWN_EXPORT, names.OWN_TASK)
    kept = {*detector.free, layout.item, *(layout.labels if layout.keeps_numbers else ())}
    if layout.annotator and not layout.labels:
        kept.add(layout.annotator)
        layout.annotator = None
    layout.metadata = [column for column in table.columns if column in kept and column not in own]
    if layout.text in (layout.pair, *layout.labels):
        raise BadInput(f"“{layout.text}” cannot be the text and also the label or second text. Choose another column.")
    return layout
