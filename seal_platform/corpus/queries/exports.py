"""A version's rows, gold labels, raw answers or slices, as a stream of bytes in any format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, compress
from typing import Any, NamedTuple

from seal_platform.bulk import batched
from seal_platform.corpus.events import AnswerReader, MissingGold, answers_for_export, missing_gold_for_export
from seal_platform.corpus.models.datasets import DatasetVersion, RowArray
from seal_platform.corpus.models.items import GoldStatus
from seal_platform.corpus.queries.export_scope import Scope, Wanted
from seal_platform.corpus.queries.rows import EFFECTIVE_LABELS
from seal_platform.corpus.queries.training_rows import TrainingRows, training_rows
from seal_platform.corpus.readers.formats.tools import OWN_ANSWER_DETAILS
from seal_platform.corpus.readers.names import OWN_EXPORT, OWN_REVIEW
from seal_platform.corpus.readers.predictions.scores import DEFAULT_MODEL
from seal_platform.corpus.readers.records import SKIPPED
from seal_platform.corpus.writers.corrected import like_the_file, with_todays_labels
from seal_platform.corpus.writers.formats import FORMATS, Fields, Sheet
from seal_platform.errors import BadInput
from seal_platform.jobs.artifacts import local_path
from seal_platform.projects.models import Mode
from seal_runner.mapping import map_scores

CONTENTS = {
    "training": ("Ready to train on", "Your own columns with the corrections, and none of any suite’s cases."),
    "rows": ("All rows", "In SEAL’s columns, with the reviewed label or else the file’s."),
    "corrected": ("The corrected file", "Your own columns and order, with the reviewed labels put in."),
    "gold": ("Gold labels", "Only the rows whose label people have confirmed or corrected."),
    "answers": ("Raw answers", "One row for each person’s answer or skip."),
    "slices": ("Slices", "The rows in slices, with the slices’ names and which of them are confirmed."),
}

LABEL_CONTENTS = ("training", "rows", "corrected", "gold")

RESERVED = (OWN_EXPORT, "text", "text_pair", "label")
SLICE_COLUMNS = ("slices", "confirmed_slices")
STORED = (
    "position",
    "item_id",
    "item__key",
    "item__text",
    "item__text_pair",
    "labels",
    "item__gold",
    "item__gold_status",
    "metadata",
)
BATCH = 2000


class Export(NamedTuple):
    name: str
    content_type: str
    chunks: Iterator[bytes]
    # What people have answered that its labels do not hold yet.
    missing: list[MissingGold]
    # For the content "training".
    training: TrainingRows | None


def export(version: DatasetVersion, wanted: Wanted) -> Export:
    """The caller has checked `Can.VIEW`. Whatever can be refused is refused here, before the first byte is sent."""
    for kind, choice, choices in (("content", wanted.content, CONTENTS), ("format", wanted.format, FORMATS)):
        if choice not in choices:
            raise BadInput(f"“{choice}” is not a {kind} to export. Choose from: {', '.join(choices)}.")
    form = FORMATS[wanted.format]
    missing = missing_gold_for_export.ask(version, wanted.queue) if wanted.content in LABEL_CONTENTS else []
    scope = Scope(version, wanted)
    training = training_rows(scope) if wanted.content == "training" else None
    chunks = form.write(_training_sheet(scope, training) if training else _sheet(scope))
    stem = version.dataset.name + (f" v{version.number}" if version.number > 1 else "")
    stem += "" if wanted.content == "rows" else f" {wanted.content}"
    name = "".join(character if character.isalnum() or character in " -_" else "_" for character in stem)
    begun = chain([next(chunks, b"")], chunks)
    return Export(name.strip()[:100] + form.suffix, form.content_type, begun, missing, training)


def has_no_labels(version: DatasetVersion, wanted: Wanted) -> bool:
    """Of an export that is asked for its labels. A dataset's rows are worth having without any."""
    if wanted.content not in LABEL_CONTENTS:
        return False
    rows = Scope(version, wanted).rows
    if wanted.content == "gold":
        return not rows.filter(item__gold_status=GoldStatus.LABELLED).exists()
    return wanted.queue is not None and not rows.exclude(item__gold_status="", labels=None).exists()


def _training_sheet(scope: Scope, training: TrainingRows) -> Sheet:
    """With no predictions and no earlier labels, which a model must not be given."""
    version, project = scope.version, scope.version.project
    if not training.positions:
        raise BadInput(f"{version} has no row to train on. {training.left_out}".strip())
    scope.positions = training.positions
    columns = [column for column in RESERVED if column != "text_pair" or version.has_pairs]
    renamed = _apart(version.metadata_columns, list(RESERVED))
    rows = (
        row | {"label": [training.one_label[at]]} if at in training.one_label else row
        for batch in _batches(scope, columns, renamed, [])
        for at, _, row in batch
    )
    sheet = Sheet([*columns, *renamed.values()], rows, project.label_names(), project.mode != Mode.SINGLE)
    shape = version.reading.get("shape")
    if scope.wanted.format == "label-studio" or not shape:
        return sheet
    most = 1 if project.mode == Mode.SINGLE else max(map(len, _labels_in(scope)))
    return like_the_file(sheet, with_todays_labels(shape, project.naming().former), renamed, most)


def _labels_in(scope: Scope) -> list[list[str]]:
    return [labels or [] for labels in scope.rows.order_by().values_list(EFFECTIVE_LABELS, flat=True).distinct()]


def _sheet(scope: Scope) -> Sheet:
    version, wanted, project = scope.version, scope.wanted, scope.version.project
    if wanted.content == "gold":
        scope.rows = scope.rows.filter(item__gold_status=GoldStatus.LABELLED)
    is_answers = wanted.content == "answers"
    reviewed = project.items.exclude(gold_status="")
    columns = [column for column in RESERVED if column != "text_pair" or version.has_pairs]
    if is_answers:
        columns += ["annotator", *OWN_ANSWER_DETAILS]
    elif reviewed.filter(rows__version=version).exists():
        columns += OWN_REVIEW
    columns += SLICE_COLUMNS * (wanted.content == "slices")
    naming, stored = project.naming(), [] if is_answers else list(version.arrays.select_related("artifact"))
    as_in_file = []
    for array in stored:
        targets = list(map(naming.today, array.targets or array.labels))
        as_in_file += [array] * (targets == array.labels)
        # Only for this export. Merged labels then have one name on several of the array's columns.
        array.labels = targets
    arrays = [(array, _array_columns(array)) for array in stored]
    computed = [column for _, own in arrays for column in own]
    renamed = _apart(version.metadata_columns, [*RESERVED, *columns, *computed])

    batches = _batches(scope, columns, renamed, arrays)
    found: Iterator[Fields]
    if is_answers:
        found = _answer_rows(batches, answers_for_export.ask(version, wanted.queue))
    elif wanted.content == "slices":
        slices = _slice_fields(scope)
        found = (row | slices[at] for batch in batches for at, _, row in batch if at in slices)
    else:
        found = (row for batch in batches for _, _, row in batch)
    several = (
        is_answers
        or project.mode != Mode.SINGLE
        or version.unlabelled_count + sum(version.label_counts.values()) != version.row_count
    )
    gold_sizes = {len(gold) for gold in reviewed.values_list("gold", flat=True).distinct() if gold is not None}
    most_gold = max(gold_sizes, default=0)
    sheet = Sheet(
        [*columns, *renamed.values(), *computed],
        found,
        project.label_names(),
        # Only a list tells "none of these" from no label.
        several or bool(gold_sizes - {1}),
        frozenset(column for array, own in arrays for column in own if _is_probabilities(array)),
        ("annotator", *OWN_ANSWER_DETAILS) if is_answers else (),
    )
    # Label Studio has one layout, and rows that came from no file have no shape.
    shape = version.reading.get("shape")
    if wanted.content != "corrected" or wanted.format == "label-studio" or not shape:
        return sheet
    for array, own in arrays:
        if _is_probabilities(array) and array in as_in_file:
            renamed = renamed | dict(zip(shape["probabilities"].get(array.name, ()), own, strict=False))
    return like_the_file(sheet, with_todays_labels(shape, naming.former), renamed, most_gold)


def _slice_fields(scope: Scope) -> dict[int, Fields]:
    """The `SLICE_COLUMNS` of each row that is in a slice, by row number."""
    found = scope.slices_or_latest()
    if not (found and found.slices):
        raise BadInput(f"{scope.version} has no slices yet. Run a model on it, or describe a slice on the Errors tab.")
    fields: dict[int, Fields] = defaultdict(lambda: {column: [] for column in SLICE_COLUMNS})
    for each in found.slices:
        for row in each.rows:
            fields[row]["slices"].append(each.name)
            if each.confirmed:
                fields[row]["confirmed_slices"].append(each.name)
    return fields


def _apart(metadata: Sequence[str], taken: list[str]) -> dict[str, str]:
    """A name in the export for each metadata column, even one that is called `label`."""
    renamed = {}
    for column in metadata:
        name = column
        while name in taken or (name != column and name in metadata):
            name += " (data)"
        renamed[column] = name
    return renamed


def _is_probabilities(array: RowArray) -> bool:
    return array.kind == RowArray.Kind.SCORES and not array.labels_only


def _array_columns(array: RowArray) -> list[str]:
    if array.kind == RowArray.Kind.EMBEDDING:
        return ["embedding"]
    if array.labels_only:
        return ["prediction" if array.name == DEFAULT_MODEL else f"prediction: {array.name}"]
    return [
        f"p_{label}" if array.name == DEFAULT_MODEL else f"{array.name}.p_{label}"
        for label in dict.fromkeys(array.labels)
    ]


def _batches(
    scope: Scope,
    columns: list[str],
    renamed: dict[str, str],
    arrays: list[tuple[RowArray, list[str]]],
) -> Iterator[list[tuple[int, int, Fields]]]:
    """Row number, item id and fields. Each batch is its own query, so a slow download holds no transaction open."""
    version, with_gold = scope.version, "gold_status" in columns
    multi_label = version.project.mode == Mode.MULTI
    with ExitStack() as files:
        opened = [(array, own, _mapped(files, array)) for array, own in arrays]
        for start in range(0, version.row_count, BATCH):
            stored = scope.rows.filter(position__gte=start, position__lt=start + BATCH).values_list(*STORED)
            batch = []
            for position, item_id, key, text, pair, given, gold, status, metadata in stored:
                if scope.positions is not None and position not in scope.positions:
                    continue
                row = {OWN_EXPORT: key, "text": text}
                if version.has_pairs:
                    row["text_pair"] = pair
                row["label"] = given if gold is None else gold
                if with_gold:
                    row |= {"original_label": given, "gold_status": status}
                row |= {name: metadata[column] for column, name in renamed.items() if column in metadata}
                batch.append((position, item_id, row))
            for array, own, numbers in opened if batch else ():
                lines = numbers[[at for at, _, _ in batch]]
                if _is_probabilities(array) and len(own) < len(array.labels):
                    lines = _merged(lines, array.labels, multi_label)
                for (_, _, row), values in zip(batch, _shortest(lines), strict=True):
                    row |= _array_fields(array, own, values)
            yield batch


def _mapped(files: ExitStack, array: RowArray) -> Any:
    import numpy as np

    return np.load(files.enter_context(local_path(array.artifact)), mmap_mode="r", allow_pickle=False)


def _merged(scores: Any, labels: list[str], multi_label: bool) -> Any:
    """One column for each label, as a run reads them."""
    import numpy as np

    mapping = {str(place): label for place, label in enumerate(labels)}
    columns = map_scores(dict(zip(mapping, scores.T, strict=True)), mapping, multi_label=multi_label, ops=np)
    return np.minimum(np.column_stack(list(columns.values())), 1)


def _shortest(numbers: Any) -> list[list[float]]:
    """0.1 in float32 is written as 0.1, and not as 0.10000000149."""
    return numbers.astype(str).astype(float).tolist()


def _array_fields(array: RowArray, columns: list[str], values: list[float]) -> Fields:
    if values[0] != values[0]:  # NaN: the file had no prediction for this row
        return {}
    if _is_probabilities(array):
        return dict(zip(columns, values, strict=True))
    if array.labels_only:
        return {columns[0]: list(dict.fromkeys(compress(array.labels, values)))}
    return {columns[0]: values}


def _answer_rows(batches: Iterator[list[tuple[int, int, Fields]]], answers_of: AnswerReader) -> Iterator[Fields]:
    done: set[int] = set()
    for batch in batched(chain.from_iterable(batches)):
        answers = answers_of([item_id for _, item_id, _ in batch])
        for _, item_id, row in batch:
            if item_id in answers and item_id not in done:
                done.add(item_id)
                for answer in answers[item_id]:
                    yield row | answer | {"label": [SKIPPED] if answer["label"] is None else answer["label"]}
