"""Joining an earlier version's predictions and embeddings to those of the rows that are appended to it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

import numpy as np

from seal_platform.corpus.actions.arrays import ArrayFile, free_name
from seal_platform.corpus.models.datasets import DatasetVersion, RowArray
from seal_platform.corpus.readers.predictions.scores import DEFAULT_MODEL
from seal_platform.jobs.artifacts import local_path
from seal_platform.projects.label_columns import copy_originals

ROWS_AT_ONCE = 10_000
# Some rows' numbers, or None if they came with none; and how many rows those are.
Part = tuple[RowArray | None, int]


def extend_arrays(version: DatasetVersion, earlier: DatasetVersion, added: int) -> list[str]:
    """Replace the version's arrays, which cover only its `added` rows, by whole ones. Returns the warnings."""
    old, new = (list(each.arrays.select_related("artifact")) for each in (earlier, version))
    version.arrays.all().delete()
    unmatched, warnings = list(new) if added else [], []
    today = version.project.naming().today
    try:
        for array in old:
            match = next((each for each in unmatched if _continues(array, each, today)), None)
            if match:
                unmatched.remove(match)
                match.labels = _as_named_before(match.labels, array.labels, today)
            elif added:
                warnings.append(_gap(array, "new"))
            if match or not added or array.kind == RowArray.Kind.SCORES:
                _save_joined(version, [(array, earlier.row_count), (match, added)])
        for array in unmatched:
            warnings.append(_gap(array, "earlier"))
            if array.kind == RowArray.Kind.SCORES:
                _save_joined(version, [(None, earlier.row_count), (array, added)])
    finally:
        for array in new:
            array.artifact.delete()
    return warnings


def _continues(old: RowArray, new: RowArray, today: Callable[[str], str]) -> bool:
    """Whether the two can be one model's. Predicted labels need not be the same in a few rows as in many."""
    if old.kind != new.kind:
        return False
    if old.kind == RowArray.Kind.EMBEDDING:
        return _width(old) == _width(new)
    same_labels = set(old.labels) == set(_as_named_before(new.labels, old.labels, today))
    same_form = old.labels_only == new.labels_only and (old.labels_only or same_labels)
    return same_form and new.name in (old.name, old.name.rpartition(" (")[0])


def _as_named_before(labels: list[str], earlier: list[str], today: Callable[[str], str]) -> list[str]:
    """A label may have been renamed between the two files."""
    unused = {today(label): label for label in earlier if label not in labels}
    return [label if label in earlier else unused.pop(today(label), label) for label in labels]


def _gap(array: RowArray, rows: str) -> str:
    if array.kind == RowArray.Kind.EMBEDDING:
        return f"The embeddings in “{array.name}” are not used, because the {rows} rows have none of that length."
    whose = "" if array.name == DEFAULT_MODEL else f" of “{array.name}”"
    return f"The {rows} rows have no predictions{whose} in the same form as the others, so that run is a sample."


def _width(array: RowArray) -> int:
    with local_path(array.artifact) as path:
        return np.load(path, mmap_mode="r", allow_pickle=False).shape[1]


def _save_joined(version: DatasetVersion, parts: Sequence[Part]) -> None:
    arrays = [array for array, _ in parts if array]
    labels = list(dict.fromkeys(label for array in arrays for label in array.labels))
    first = arrays[0]
    with ExitStack() as files:
        file = files.enter_context(ArrayFile(len(labels) or _width(first)))
        for array, rows in parts:
            path = files.enter_context(local_path(array.artifact)) if array else None
            numbers = np.load(path, mmap_mode="r", allow_pickle=False) if path else None
            for start in range(0, rows, ROWS_AT_ONCE):
                block = np.full((min(ROWS_AT_ONCE, rows - start), file.width), np.nan, np.float32)
                if array and numbers is not None:
                    own = numbers[start : start + ROWS_AT_ONCE]
                    # A row that has a prediction gives 0 to the labels that its own file never named.
                    block[~np.isnan(own).any(axis=1)] = 0
                    block[:, [labels.index(label) for label in array.labels] or slice(None)] = own
                file.append(block.tobytes())
        # With further labels, `targets` is worked out afresh when the version is finished.
        targets = first.targets if labels == first.labels else None
        fields = {"labels": labels, "targets": targets, "labels_only": first.labels_only}
        joined = file.save(version, first.kind, free_name(version, first.name), **fields)
    if targets:
        copy_originals(version.project, RowArray, "targets", {joined.pk: first.pk})
