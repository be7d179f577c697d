from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from rich import box
from rich.table import Table

from analysis.management.model_flags import add_model_arguments, model_from
from analysis.management.unstored import FileRows, ask_model, read_rows
from seal_analysis.answers import Answers, read_answers
from seal_analysis.encoder_choice import ENCODER, TABLE, TFIDF, encoder_by_choice
from seal_analysis.encoders import SentenceEncoder, joined, tokens_to_read
from seal_analysis.outcomes import label_matrix
from seal_analysis.picking import RANDOM_SHARE
from seal_analysis.picking.from_texts import pick_from_texts
from seal_analysis.sampling import sample_rows
from seal_analysis.score_tables import ScoreTable
from seal_platform.commands import SealCommand
from seal_platform.corpus.models.items import item_key
from seal_platform.corpus.readers import Options
from seal_platform.corpus.readers.arguments import add_reading_arguments, options_from
from seal_platform.corpus.readers.names import OWN_EXPORT
from seal_platform.corpus.readers.records import counted, excerpt
from seal_platform.corpus.writers.formats import FORMATS, Fields, Format, Sheet
from seal_platform.corpus.writers.saving import write_whole
from seal_platform.errors import BadInput, reading_from
from seal_platform.projects.models import Mode
from seal_runner.arguments import parse_label_map, parse_thresholds
from seal_runner.decision import DecisionRule
from seal_runner.labels import parse_mapping
from seal_runner.mapping import LabelsUnclear, map_answers, respelled
from seal_runner.reports.report import printable
from seal_runner.suite import Input

LINEAR_MODEL = "a linear model on the labelled rows"
NO_MODEL = (
    "Picking needs a model's predictions. Add columns named p_<label>, give a model as with --model NAME, "
    "or give --train FILE with rows of at least two different labels."
)
_FORMATS = {form.suffix: form for name, form in FORMATS.items() if name != "label-studio"}


@dataclass(frozen=True, kw_only=True)
class _Task:
    """The rows to pick from, and the labelled rows of both files."""

    file: FileRows
    training: FileRows | None
    rows: list[int]
    labelled: list[tuple[Input, list[str]]]
    labels: list[str]
    multi_label: bool


class Command(SealCommand):
    help = "Choose the rows of a file that are most worth labelling. Stores nothing."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path, metavar="FILE", help="rows that have a label are skipped, unless all have one")
        add("--budget", type=int, required=True, metavar="N", help="how many rows to pick")
        add("--train", type=Path, metavar="FILE", help="the rows that the model was trained on")
        about = f"the share of the budget that is drawn at random, from 0 to 1 (default {RANDOM_SHARE})"
        add("--random-share", type=float, default=RANDOM_SHARE, metavar="S", help=about)
        add("--seed", type=int, default=0, metavar="N", help="which random rows (default 0)")
        add("-o", "--output", type=Path, metavar="FILE", help=f"write the rows to label: {', '.join(_FORMATS)}")
        add_model_arguments(parser, "the model (by default the file's predictions, else a linear model on --train)")
        add("--sample", type=int, metavar="N", help="pick among only N random rows, so a model is asked about fewer")
        add("--no-cache", action="store_true", help="ask --chat again for the answers that are kept")
        add("--labels", default="", metavar="A,B", help="labels to choose among, beside any that the files have")
        add("--map", action="append", default=[], metavar="MODEL=DATA", help="match a model's label to the data's")
        add("--label-map", action="append", default=[], metavar="FILE", help="the same, as run.pyz takes it")
        add("--threshold", action="append", default=[], metavar="[LABEL=]P", help="LABEL is the answer from P")
        add("--mode", choices=Mode.values, default="", help="one label a row, all that apply, or any of a row's")
        add("--embedding", choices=[ENCODER, TABLE, TFIDF], help="by default the encoder, or for large files the table")
        self.add_json_flag(parser)
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        _check(options)
        form = _format_of(options)
        self.warnings: list[str] = []
        self.embedding: str | None = None
        task = self.read(options)
        model, answers = self.predict(task, options)
        labels = list(answers.labels) if answers else task.labels
        with self.err.status("Picking the rows"):
            picked = pick_from_texts(
                inputs=[task.file.inputs[row] for row in task.rows],
                probabilities=answers.centred if answers else None,
                labels=labels,
                multi_label=task.multi_label,
                training_inputs=[one for one, _ in task.labelled],
                truth=label_matrix([names for _, names in task.labelled], labels),
                embed=lambda inputs: self.embed(inputs, task, options),
                budget=options["budget"],
                random_share=options["random_share"],
                seed=options["seed"],
            )
        rows: list[Fields] = [
            {"row": task.rows[each.row], "reason": each.reason, "random": each.row in picked.at_random}
            for each in picked.rows
        ]
        if len(rows) < options["budget"]:
            left_out = "repeated texts and copies of labelled rows are left out"
            left = f"only {counted(len(rows), 'row')}" if rows else "no rows"
            self.warn([f"There {'is' if len(rows) == 1 else 'are'} {left} to pick: {left_out}."])
        if form:
            write_whole(options["output"], form.write(_sheet(task.file, rows)))
            self.err.print(f"Wrote {options['output']}", soft_wrap=True)
        if options["json"]:
            self.print_json({"rows": rows, "model": model, "embedding": self.embedding, "warnings": self.warnings})
            return
        if rows and not form:
            self.out.print(_table(task.file, rows))
        summary = (
            f"Picked {len(rows):,} of {counted(len(task.rows), 'row')}, {len(picked.at_random):,} of them at random."
        )
        sources = f" Predictions: {model}. Embedding: {self.embedding}." if self.embedding else ""
        self.out.print(printable(summary + sources), soft_wrap=True)

    def read(self, options: dict[str, Any]) -> _Task:
        mode = options["mode"]
        reading = replace(options_from(options), multi_label=mode == Mode.MULTI if mode else None)
        training = _read_training(options["train"], reading) if options["train"] else None
        file = _read_beside(options["file"], reading, training)
        files = [training, file] if training else [file]
        self.warn([warning for each in files for warning in each.warnings])
        rows = [row for row, record in enumerate(file.records) if not record.labels]
        if not rows:
            self.warn([f"Every row of {file.name} has a label, so the labels are ignored and any row may be picked."])
            rows, files = list(range(len(file.records))), files[:-1]
        elif skipped := len(file.records) - len(rows):
            self.warn([f"Skipped in {file.name}, and learnt from: {counted(skipped, 'row')} with a label."])
        multi_label = mode == Mode.MULTI if mode else (training or file).multi_label
        given = filter(None, map(str.strip, options["labels"].split(",")))
        return _Task(
            file=file,
            training=training,
            rows=[rows[at] for at in sorted(sample_rows(len(rows), options["sample"], options["seed"]))],
            labelled=[
                (one, record.labels or [])
                for each in files
                for one, record in zip(each.inputs, each.records, strict=True)
                if record.labels or (multi_label and each is training and record.labels is not None)
            ],
            labels=list(dict.fromkeys([*(label for each in files for label in each.labels), *given])),
            multi_label=multi_label,
        )

    def predict(self, task: _Task, options: dict[str, Any]) -> tuple[str | None, Answers | None]:
        """The model's name and its answers for the task's rows. The linear model gives its own later."""
        mapping = {**parse_label_map(options["label_map"]), **parse_mapping(options["map"])}
        if options["random_share"] == 1:
            return None, None
        if spec := model_from(options):
            with self.err.status("Asking the model"):
                name, scores, warnings = ask_model(
                    spec,
                    task.file,
                    task.rows,
                    labels=task.labels,
                    multi_label=task.multi_label,
                    mapped=list(mapping),
                    ignore_cache=options["no_cache"],
                )
            self.warn(warnings)
        elif task.file.scores:
            name, scores = "the file’s own", replace(task.file.scores, values=task.file.scores.values[task.rows])
        elif len({frozenset(names) for _, names in task.labelled}) < 2:
            raise BadInput(NO_MODEL)
        elif mapping or options["threshold"]:
            raise BadInput("--map and --threshold are for a model's own predictions, and there are none.")
        else:
            return LINEAR_MODEL, None
        if scores.unpredicted:
            self.warn([f"There is no prediction for {counted(scores.unpredicted, 'row')}."])
        return name, _answers(scores, task, mapping, options["threshold"])

    def embed(self, inputs: list[Input], task: _Task, options: dict[str, Any]) -> np.ndarray:
        if options["embedding_column"]:
            self.embedding = f"the column “{options['embedding_column']}”"
            return _own_vectors(inputs, [task.training, task.file] if task.training else [task.file])
        encoder = encoder_by_choice(inputs, options["embedding"] if settings.SEAL_HELPER_MODELS else TFIDF)
        self.embedding = encoder.description
        if isinstance(encoder, SentenceEncoder):
            return encoder.encode(inputs, most_tokens=tokens_to_read(np.array([len(joined(one)) for one in inputs])))
        return encoder.encode(inputs)

    def warn(self, warnings: Sequence[str]) -> None:
        self.warnings += warnings
        for warning in warnings:
            self.err.print(printable(f"Warning: {warning}"), style="yellow", soft_wrap=True)


def _check(options: dict[str, Any]) -> None:
    if options["budget"] < 1:
        raise BadInput("--budget is the number of rows to pick, so it must be 1 or more.")
    if not 0 <= options["random_share"] <= 1:
        raise BadInput("--random-share is a share from 0 to 1, such as 0.1 for a tenth of the budget.")
    sample_rows(0, options["sample"], options["seed"])


def _format_of(options: dict[str, Any]) -> Format | None:
    if (output := options["output"]) is None:
        return None
    if output.suffix.lower() not in _FORMATS:
        raise BadInput(f"The output's ending is none of {', '.join(_FORMATS)}.")
    if output.resolve() in {path.resolve() for path in (options["file"], options["train"]) if path}:
        raise BadInput(f"Writing to “{output}” would replace the rows that are read from it. Name another file.")
    return _FORMATS[output.suffix.lower()]


def _read_training(path: Path, reading: Options) -> FileRows:
    with reading_from(path.name):
        training = read_rows(path, replace(reading, prediction_columns=(), label_column=reading.label_column or None))
    if not training.labels:
        raise BadInput(f"{path.name} has no labels, so no model can have been trained on it. See --label-column.")
    return training


def _read_beside(path: Path, reading: Options, training: FileRows | None) -> FileRows:
    """With the training file's spelling of the labels. It need not have that file's label columns."""
    if training is None:
        return read_rows(path, reading)
    multi_label = training.multi_label if reading.multi_label is None else reading.multi_label
    reading = replace(reading, known_labels=tuple(training.labels), multi_label=multi_label)
    reading = replace(reading, label_file=None, label_path=None)  # It holds the training file's labels.
    try:
        file = read_rows(path, reading)
    except BadInput:
        if not (reading.label_column or reading.label_columns):
            raise
        file = read_rows(path, replace(reading, label_column="", label_columns=None, labels_by=None, cutoff=None))
    if file.has_pairs != training.has_pairs:
        pairs, single = (file, training) if file.has_pairs else (training, file)
        raise BadInput(f"{pairs.name} holds pairs of texts, and {single.name} does not. See --pair-column.")
    return file


def _answers(scores: ScoreTable, task: _Task, given: dict[str, str | None], thresholds: list[str]) -> Answers:
    strays = scores.strays(task.labels)
    try:
        named = respelled(given, scores.labels)
        mapping = map_answers(scores.labels, task.labels, named, strays=strays, unused=scores.unused, may_add=True)
    except LabelsUnclear as unclear:
        raise BadInput(f"{unclear} Say which is which with --map MODEL=DATA.") from None
    labels = list(dict.fromkeys([*task.labels, *filter(None, mapping.values())]))
    if not any(mapping.values()):
        raise BadInput("None of the model's answers is a label. Name the labels with --labels, or see --map.")
    rule = DecisionRule(labels, task.multi_label, parse_thresholds(thresholds, labels, task.multi_label))
    return read_answers(scores.values, rule, model_labels=scores.labels, mapping=mapping, strays=strays)


def _own_vectors(inputs: list[Input], files: list[FileRows]) -> np.ndarray:
    vectors = {
        one: own
        for each in files
        if each.embeddings is not None
        for one, own in zip(each.inputs, each.embeddings, strict=True)
    }
    if not vectors.keys() >= set(inputs) or len({len(own) for own in vectors.values()}) > 1:
        raise BadInput("--embedding-column must hold vectors of one length, in the training file too.")
    return np.array([vectors[one] for one in inputs])


def _sheet(file: FileRows, rows: list[Fields]) -> Sheet:
    """The picked rows with their other columns, and an empty one for the label."""
    records = [file.records[each["row"]] for each in rows]
    first = ["text", *(["text_pair"] if file.has_pairs else []), "label"]
    others = list(dict.fromkeys(name for record in records for name in record.metadata if name not in first))
    lines = [
        {
            **record.metadata,
            "text": record.text,
            **({"text_pair": record.text_pair} if file.has_pairs else {}),
            "label": None,
            "pick_row": str(each["row"]),
            "pick_reason": each["reason"],
            OWN_EXPORT: item_key(record.text, record.text_pair),
        }
        for each, record in zip(rows, records, strict=True)
    ]
    return Sheet(list(dict.fromkeys([*first, *others, "pick_row", "pick_reason", OWN_EXPORT])), lines)


def _table(file: FileRows, rows: list[Fields]) -> Table:
    table = Table("Row", "Text", "Why", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.columns[0].justify = "right"
    for column in table.columns:
        column.overflow = "fold"
    for each in rows:
        table.add_row(str(each["row"]), printable(excerpt(joined(file.inputs[each["row"]]))), printable(each["reason"]))
    return table
