"""Matches a file of predictions to a dataset's rows, by id or by text and never by position."""

import math
from array import array
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.layout import Detector
from seal_platform.corpus.readers.formats.bundles import OpenedFile
from seal_platform.corpus.readers.formats.grids import guard
from seal_platform.corpus.readers.labels.vocabulary import CellConventions, Vocabulary
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.predictions.labels import confidence_column
from seal_platform.corpus.readers.predictions.scores import DEFAULT_MODEL, PredictionColumns
from seal_platform.corpus.readers.records import Cell, counted, excerpt, listing
from seal_platform.errors import BadInput

_SAMPLE_ADVICE = " If the model ran on only some of the rows, say that the file is a sample (--sampled)."


@dataclass
class JoinedScores:
    name: str
    labels: list[str]
    labels_only: bool
    values: "array[float]"  # row after row, one number a label

    def without_unused(self, answers: Collection[str]) -> "JoinedScores":
        """Drop those of the model's `answers` that were given only to rows that are not here."""
        width = len(self.labels)
        used = [any(value > 0 for value in self.values[at::width]) for at in range(width)]
        kept = [at for at, label in enumerate(self.labels) if label not in answers or used[at]]
        if len(kept) in (0, width):
            return self
        values = array("f", (self.values[start + at] for start in range(0, len(self.values), width) for at in kept))
        return replace(self, labels=[self.labels[at] for at in kept], values=values)


class PredictionFile:
    """A file of predictions, ready to be joined to a dataset's rows.

    `options.known_labels` are the dataset's labels. `id_column` is the dataset's column of ids, if it has one.
    """

    def __init__(self, path: Path, options: Options, name: str = "", id_column: str | None = None) -> None:
        self._source = OpenedFile(path, options, name)
        self._table, self._options, self._notes = self._source.table, self._source.options, self._source.notes
        self.name = excerpt(name or path.name, 150)
        self._columns = listing(self._table.columns, 20)
        self._detect(id_column)
        self._survey()

    @property
    def warnings(self) -> list[str]:
        return [f"{self.name}: {warning}" for warning in self._notes.all_warnings(self._table.unit)]

    def _detect(self, id_column: str | None) -> None:
        detector = Detector(self._table, self._options, self._notes)
        layout = detector.layout
        ids = detector.named((names.fold(id_column), *names.ITEM)) if id_column else []
        self._id = detector.take_one("Id", "item_column", ids)
        detector.find_text(required=False)
        if not (layout.text or self._id) and (texts := detector.named(names.TEXT)):
            layout.text = texts[0]
        self._texts = [column for column in (layout.text, layout.pair) if column]
        if not self._texts and not (self._id and id_column):
            lacking = f"the texts, or the ids of the dataset's column “{id_column}”" if id_column else "the texts"
            rule = "Predictions are matched by id or text, never by position"
            raise BadInput(f"{rule}, so “{self.name}” must hold {lacking}. Its columns are {self._columns}.")
        detector.find_numbers()
        self._models = layout.models
        if not self._models and (label := detector.named(names.LABEL, lambda profile: profile.values)):
            # In a file of predictions, the label is the predicted one.
            used = [label[0], *confidence_column(detector.free, names.CONFIDENCE)]
            self._models = [PredictionColumns(DEFAULT_MODEL, "label", used, [self._table.position[c] for c in used])]

    def _survey(self) -> None:
        self._count = 0
        for line, cells in self._table.readable(self._notes):
            self._count += 1
            for model in self._models:
                model.survey(line, cells)
        self._notes.check_problems(self._options.strict, self._table.unit, self._count)
        vocabulary = Vocabulary(Counter(), self._options, self._notes, CellConventions())
        given = list(self._options.known_labels), bool(self._options.multi_label), self._notes, self._table.unit
        self._settled = [(model, own) for model in self._models if (own := model.settle(vocabulary, *given))]
        if not self._settled:
            advice = "Name the columns p_<label>, logit_<label> or prediction"
            raise BadInput(f"“{self.name}” holds no predictions. {advice}. Its columns are {self._columns}.")

    def join(self, rows: Iterable[tuple[str, str, str]], sampled: bool = False) -> list[JoinedScores]:
        """Scores for each (id, text, second text), in that order. Unless `sampled`, every row needs its prediction."""
        by_id, by_text, text_keys = self._index()
        found: list[int | None] = []
        missing: list[str] = []
        for number, (row_id, text, pair) in enumerate(rows):
            if (key := _text_key([text, pair])) not in by_text:
                # A script that read an exported CSV has the apostrophe that the export put before a risky text.
                key = _text_key([guard(text), guard(pair)])
            place = by_id.get(row_id.strip())
            # An id is trusted only while the texts agree: another export may use the same ids.
            if place is None or (text_keys and text_keys[place] != key):
                place = by_text.get(key)
            if place is None:
                missing.append(f"row {number} (“{excerpt(text, 50)}”)" if len(missing) < 3 else "")
            found.append(place)
        if missing and (not sampled or len(missing) == len(found)):
            is_most = 2 * len(missing) > len(found)
            advice = "Were they made for another file?" if is_most else "Add those, and try again."
            advice += _SAMPLE_ADVICE * (len(missing) < len(found))
            which = f"{len(missing):,} of the {counted(len(found), 'row')}: {', '.join(missing[:3])}"
            raise BadInput(f"“{self.name}” has no prediction for {which}{' and more' * (len(missing) > 3)}. {advice}")
        if unused := self._count - len(set(found) - {None}):
            spare = counted(unused, "prediction")
            self._notes.warn(f"Not used: {spare} for texts that are repeated or not in the dataset.")
        return [self._scores(model, labels, found, sampled) for model, labels in self._settled]

    def _index(self) -> tuple[dict[str, int], dict[int, int], list[int]]:
        text_at, id_at = [self._table.position[c] for c in self._texts], self._table.position.get(self._id or "")
        by_id: dict[str, int] = {}
        by_text: dict[int, int] = {}
        text_keys: list[int] = []
        for place, (line, cells) in enumerate(self._table.readable()):
            if text_at:
                texts = [cells[position] for position in text_at]
                text_keys.append(_text_key(texts[0] if isinstance(texts[0], list) else texts))
                by_text.setdefault(text_keys[-1], place)
            row_id = "" if id_at is None else str(cells[id_at]).strip()
            if row_id and by_id.setdefault(row_id, place) != place and not text_at:
                where = f"in “{self.name}”, again on {self._table.unit} {line}"
                raise BadInput(f"The id “{excerpt(row_id, 50)}” comes twice {where}. Keep one.")
        return by_id, by_text, text_keys

    def _scores(self, model: PredictionColumns, labels: list[str], at: list[int | None], sampled: bool) -> JoinedScores:
        width, in_file, values = len(labels), array("f"), array("f")
        for _, cells in self._table.readable():
            in_file.extend(model.probabilities(cells) or [math.nan] * width)
        for number, place in enumerate(at):
            values.extend([math.nan] * width if place is None else in_file[place * width : (place + 1) * width])
            if math.isnan(values[-width]) and not sampled:
                cause = f"the prediction for row {number} is empty or not a number ({listing(model.columns, 4)})"
                raise BadInput(f"In “{self.name}”, {cause}.{_SAMPLE_ADVICE}")
        if all(map(math.isnan, values[::width])):
            raise BadInput(f"In “{self.name}”, {listing(model.columns, 4)} is empty on every row of the dataset.")
        name = self.name.partition(".")[0] or self.name if model.name == DEFAULT_MODEL else model.name
        answers = set(labels) - set(self._options.known_labels) if model.kind == "label" else set()
        return JoinedScores(name, labels, model.labels_only, values).without_unused(answers)


def _text_key(texts: list[Cell] | list[str]) -> int:
    """Hash texts for matching, ignoring white space, which scripts often trim or change on the way."""
    return hash(tuple(" ".join(str(text).split()) for text in texts if text))
