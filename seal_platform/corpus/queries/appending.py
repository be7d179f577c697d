"""How a file's rows fit after a dataset's: which of them it has already, and how the columns differ."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from seal_platform.bulk import batched
from seal_platform.corpus.models.datasets import DatasetVersion, ImportedAnswer, Row
from seal_platform.corpus.models.items import item_key
from seal_platform.corpus.readers import Reading, Record
from seal_platform.corpus.readers.names import fold
from seal_platform.corpus.readers.records import FileAnswer, counted, listing, places
from seal_platform.errors import BadInput

# An item's id, and one person's answer about it.
ItemAnswer = tuple[int, FileAnswer]


class Addition:
    """What a file adds to the `earlier` version. It keeps count while `sift` is given the records."""

    def __init__(self, earlier: DatasetVersion, reading: Reading, keep_duplicates: bool) -> None:
        if earlier.has_pairs != (reading.layout.pair is not None):
            pair, single = "a pair of texts", "one text"
            theirs, own = (pair, single) if earlier.has_pairs else (single, pair)
            raise BadInput(
                f"Each row of {earlier.dataset} holds {theirs}, and each of the file’s holds {own}. "
                "Choose the second text’s column (--pair-column), or import the file as a dataset of its own."
            )
        if reading.options.text_column is None and reading.layout.text in earlier.metadata_columns:
            raise BadInput(
                f"The file lacks the text column of {earlier.dataset}, and “{reading.layout.text}” is one of its other "
                "columns. Add the texts, or choose their column (--text-column)."
            )
        self.earlier, self.reading, self.keep_duplicates = earlier, reading, keep_duplicates
        self._names = _dataset_names(reading.layout.metadata, earlier.metadata_columns)
        self.new_columns = [name for name in self._names.values() if name not in earlier.metadata_columns]
        self.rows = self.answers = self._relabelled = self._answered_before = 0
        self.repeated_lines: list[int] = []
        self._changes = self._label_changes()
        self._today = earlier.project.naming().today

    def _label_changes(self) -> set[tuple[int, Any]]:
        return set(self.earlier.project.label_changes.values_list("pk", "undone_at"))

    def labels_have_changed(self) -> bool:
        return self._label_changes() != self._changes

    def sift(self, records: Iterable[Record]) -> tuple[list[Record], list[ItemAnswer]]:
        """The records to store, and the new answers in those that are left out because the dataset has their text."""
        kept: list[Record] = []
        loose: list[ItemAnswer] = []
        for batch in batched(records):
            keys = [item_key(record.text, record.text_pair) for record in batch]
            items = dict(self.earlier.project.items.filter(key__in=keys).values_list("key", "pk"))
            labels, answered = self._stored(list(items.values()))
            for key, record in zip(keys, batch, strict=True):
                item = items.get(key, 0)
                answers = [
                    answer
                    for answer in record.answers
                    if (item, answer.annotator, True) not in answered
                    and (answer.labels is not None or (item, answer.annotator, False) not in answered)
                ]
                self.answers += len(answers)
                self._answered_before += len(record.answers) - len(answers)
                if item in labels:
                    self.repeated_lines.append(record.line)
                    given = set(map(self._today, record.labels or ()))
                    self._relabelled += bool(given) and given != set(labels[item] or ())
                if item in labels and not self.keep_duplicates:
                    loose += [(item, answer) for answer in answers]
                else:
                    metadata = {self._names[column]: cell for column, cell in record.metadata.items()}
                    kept.append(replace(record, metadata=metadata, answers=answers))
        self.rows += len(kept)
        return kept, loose

    def _stored(self, item_ids: list[int]) -> tuple[dict[int, list[str] | None], set[tuple[int, str, bool]]]:
        """The labels of those that are in the version, and who answered (True) or skipped them in any of the files."""
        # The versions are told apart here, since SQLite would otherwise read all of one for each batch.
        rows = Row.objects.filter(item__in=item_ids).values_list("version", "item", "labels")
        labels = {item: given for version, item, given in rows if version == self.earlier.pk}
        if not self.reading.layout.annotator and not self.reading.layout.answers:
            return labels, set()
        versions = set(self.earlier.dataset.versions.filter(ready=True).values_list("pk", flat=True))
        answers = ImportedAnswer.objects.filter(item__in=item_ids).values_list("version", "item", "annotator", "labels")
        return labels, {(item, name, said is not None) for version, item, name, said in answers if version in versions}

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.answers)

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if lines := self.repeated_lines:
            differing = f", {self._relabelled:,} with another label" if self._relabelled else ""
            outcome = "They are added all the same." if self.keep_duplicates else "The dataset’s own rows stand."
            warnings.append(
                f"{'' if self.keep_duplicates else 'Left out: '}{counted(len(lines), 'row')} whose text the dataset "
                f"has already{differing} ({places(self.reading.table.unit, lines)}). {outcome}"
            )
        if self._answered_before:
            answers = counted(self._answered_before, "answer")
            warnings.append(f"Left out: {answers} by people who answered the same text in an earlier file.")
        if self.new_columns:
            warnings.append(f"New to the dataset, and empty on its earlier rows: {listing(self.new_columns, 20)}.")
        if missing := [column for column in self.earlier.metadata_columns if column not in self._names.values()]:
            warnings.append(f"Not in the file, and so empty on the new rows: {listing(missing, 20)}.")
        return warnings

    def report(self) -> dict[str, Any]:
        """The file's account, in the dataset's shape, so that a corrected export keeps the first file's columns."""
        report, before = self.reading.report(), self.earlier.reading
        own = report.pop("shape")
        report["id_column"] = before.get("id_column") or self._names.get(report["id_column"])
        if shape := before.get("shape"):
            columns = list(dict.fromkeys([*shape["columns"], *self.new_columns]))
            report["shape"] = shape | {
                "columns": columns,
                "probabilities": own["probabilities"] | shape["probabilities"],
            }
        return report


def _dataset_names(columns: list[str], known: list[str]) -> dict[str, str]:
    """Each of the file's columns by the dataset's name for it, where they differ only in case or punctuation."""
    unmatched = {fold(column): column for column in known if column not in columns and fold(column)}
    return {column: column if column in known else unmatched.pop(fold(column), column) for column in columns}
