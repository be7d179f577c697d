"""A file's rows and a model's answers for them, held in memory, for a command that stores nothing."""

from array import array
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from seal_analysis.score_tables import ScoreTable, table_of_file, tabulate
from seal_platform.corpus.readers import Options, Record, read_file
from seal_platform.corpus.readers.predictions.joining import PredictionFile
from seal_platform.notebook import asking
from seal_platform.notebook.reading import DataFrameRows
from seal_runner.adapters import host
from seal_runner.adapters.file import KIND as PREDICTIONS
from seal_runner.adapters.interface import ModelSpec
from seal_runner.adapters.kinds import KINDS
from seal_runner.suite import Input


@dataclass(frozen=True, kw_only=True)
class FileRows:
    """The lists and arrays have an entry for each row that was kept. The records hold no scores or vectors."""

    name: str
    records: list[Record]
    inputs: list[Input]
    labels: list[str]
    multi_label: bool
    has_pairs: bool
    scores: ScoreTable | None  # of the first model whose predictions the file holds
    embeddings: np.ndarray | None
    id_column: str | None
    warnings: list[str]


def read_rows(path: Path, options: Options) -> FileRows:
    with closing(read_file(path, options)) as reading:
        model = next((model for model in reading.layout.models if model.name in reading.models), None)
        model_labels = reading.models[model.name] if model else []
        records, values, vectors = [], array("f"), array("f")
        for record in reading.records():
            if model:
                values.extend(record.scores.get(model.name) or [np.nan] * len(model_labels))
            vectors.extend(record.embedding or [0.0] * reading.embedding_size)
            records.append(replace(record, scores={}, embedding=None))
        has_pairs = bool(reading.layout.pair)
        return FileRows(
            name=path.name,
            records=records,
            inputs=[(record.text, record.text_pair) if has_pairs else record.text for record in records],
            labels=reading.labels,
            multi_label=reading.multi_label,
            has_pairs=has_pairs,
            scores=_table(model_labels, values, model.labels_only) if model else None,
            embeddings=np.reshape(vectors, (len(records), -1)) if vectors else None,
            id_column=reading.report()["id_column"],
            warnings=[f"In {path.name}: {warning}" for warning in reading.warnings],
        )


def ask_model(
    spec: ModelSpec,
    file: FileRows,
    rows: Sequence[int],
    *,
    labels: list[str],
    multi_label: bool,
    mapped: Sequence[str],
    ignore_cache: bool,
) -> tuple[str, ScoreTable, list[str]]:
    """The model's name, its scores for these `rows`, and warnings. `mapped` are answers that a person has mapped."""
    if spec.kind == PREDICTIONS.name:
        options = Options(known_labels=tuple(labels), multi_label=multi_label)
        second = PredictionFile(Path(spec.name), options, id_column=file.id_column)
        wanted = (
            (str(each.metadata.get(file.id_column or "", "")), each.text, each.text_pair) for each in file.records
        )
        found = second.join(wanted, sampled=True)[0]
        table = _table(found.labels, found.values, found.labels_only)
        return second.name, replace(table, values=table.values[rows]), second.warnings
    inputs = [file.inputs[row] for row in rows]
    mode = "multi" if multi_label else "single"
    asked = DataFrameRows(inputs=inputs, label_sets=[], metadata=[], labels=labels, mode=mode, models={}, warnings=[])
    if not KINDS[spec.kind].child_batch_size or KINDS[spec.kind].on_site:
        answered = asking.ask(spec, asked, asking.Asking(ignore_cache=ignore_cache), mapped)
        return answered.predictor.info.name, answered.scores, []
    # In a child process, so that what it prints cannot pass for the command's output.
    name, answers = host.ask(asking.completed(spec, asked), list(dict.fromkeys(inputs)))
    return name, tabulate([answers[one] for one in inputs], labels, kept=mapped, multi_label=multi_label), []


def _table(labels: list[str], values: "array[float]", labels_only: bool) -> ScoreTable:
    return table_of_file(labels, np.reshape(values, (-1, len(labels))), labels_only=labels_only)
