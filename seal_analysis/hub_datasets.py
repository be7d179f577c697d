"""Reading a Hugging Face dataset, by its hub name or from a folder, into a JSON Lines file."""

import json
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seal_platform.errors import BadInput, MissingExtra
from seal_runner.adapters.hub import HUB_TIMEOUT_SECONDS, is_folder

# Formats that hold only data. Others unpickle, or decode images and sound.
_PLAIN_FORMATS = ("arrow", "csv", "json", "parquet", "text")
_BEST_SPLITS = ("test", "validation", "dev", "train")


@dataclass(frozen=True)
class HubSource:
    """Which rows of which Hugging Face dataset to read.

    A blank `split` is the first of test, validation and train that has labels. `rows` is the size of the sample.
    """

    name: str
    config: str = ""
    split: str = ""
    rows: int = 2000
    text_column: str = ""
    label_column: str = ""


@dataclass(frozen=True, kw_only=True)
class Download:
    """What `download` read.

    `label_column` is blank unless it was asked for or has class names. Its cells are then ids into `label_names`.
    """

    split: str
    total_rows: int
    label_column: str
    label_names: tuple[str, ...]


def download(
    source: HubSource,
    target: Path,
    find_labels: Callable[[Path], Sequence[str]],
    on_progress: Callable[[int, int], None] | None = None,
) -> Download:
    """Write a seeded random sample, in the dataset's order. The first rows would not do: many sets are sorted.

    `find_labels` gives the label columns of a file. Class names do not tell: a row's source may have them too.
    """
    try:
        import datasets
    except ImportError as error:
        raise MissingExtra("hub", "Loading a Hugging Face dataset") from error
    datasets.disable_progress_bars()
    origin = f"{Path(source.name).resolve().as_posix()}/" if is_folder(source.name) else _find_on_hub(source.name)
    try:
        builder = datasets.load_dataset_builder(source.name, source.config or None)
        _require_plain_data(source.name, builder, origin)
        splits = builder.as_streaming_dataset()
        split = _choose_split(source, splits)
        features = splits[split].features or {}
        names = {column: _class_names(feature) for column, feature in features.items() if _class_names(feature)}
        if media := [column for column, feature in features.items() if not _is_plain(feature)]:
            splits[split] = splits[split].remove_columns(media)
        expected = getattr((builder.info.splits or {}).get(split), "num_examples", 0) or 0
        rows, total = _sample(splits[split], source.rows, lambda done: on_progress and on_progress(done, expected))
    except BadInput:
        raise
    except Exception as error:
        raise BadInput(f"“{source.name}” could not be read: {' '.join(str(error).split())[:400]}") from error
    label_column = source.label_column
    _write(target, rows, names, label_column)
    if not label_column:
        label_column = next((column for column in find_labels(target) or names if column in names), "")
        _write(target, rows, names, label_column)
    return Download(split=split, total_rows=total, label_column=label_column, label_names=names.get(label_column, ()))


def _find_on_hub(name: str) -> str:
    """Check with one short request that the dataset exists, and return the prefix of its own files."""
    from huggingface_hub import HfApi

    # The loader would retry for minutes.
    try:
        HfApi().dataset_info(name, timeout=HUB_TIMEOUT_SECONDS)
    except Exception as error:
        if getattr(getattr(error, "response", None), "status_code", None) in (400, 401, 403, 404):
            raise BadInput(
                f"Hugging Face has no dataset “{name}” that this machine may read. Check the spelling; for a private "
                "or gated dataset, set HF_TOKEN. Or download it yourself and upload the file."
            ) from error
        raise BadInput("Hugging Face could not be reached. Check the network, or upload the data as a file.") from error
    return f"hf://datasets/{name}@"


def _require_plain_data(name: str, builder: Any, origin: str) -> None:
    if builder.name not in _PLAIN_FORMATS:
        raise BadInput(f"“{name}” is stored as {builder.name}. Only {', '.join(_PLAIN_FORMATS)} datasets are read.")
    # A dataset's card lists its files, and could name any address or any path of this machine.
    files = [str(file) for split in builder.config.data_files.values() for file in split]
    if not all(file.lower().startswith(origin.lower()) and "/../" not in file and "::" not in file for file in files):
        raise BadInput(f"“{name}” points to files outside itself, so it is not read. Upload the data as a file.")


def _choose_split(source: HubSource, splits: Any) -> str:
    if source.split:
        if source.split not in splits:
            raise BadInput(f"“{source.name}” has no split “{source.split}”. Choose from: {', '.join(splits)}.")
        return source.split
    ordered = [split for best in (*_BEST_SPLITS, "") for split in splits if split.startswith(best)]
    # Benchmarks such as GLUE hide their test labels as -1.
    labelled = (split for split in ordered if any(row.get("label") != -1 for row in splits[split].take(1)))
    return next(labelled, ordered[0])


def _class_names(feature: Any) -> tuple[str, ...]:
    return tuple(getattr(getattr(feature, "feature", feature), "names", None) or ())


def _write(target: Path, rows: list[Any], names: dict[str, tuple[str, ...]], label_column: str) -> None:
    """Every column's class ids become names, except the label's, which may yet be given other names."""
    classes = {column: range(len(own)) if column == label_column else own for column, own in names.items()}
    with target.open("w", encoding="utf-8") as file:
        for row in rows:
            named = {column: _cell(row[column], own) for column, own in classes.items()}
            file.write(json.dumps(row | named, default=str) + "\n")


def _is_plain(feature: Any) -> bool:
    inner = getattr(feature, "feature", feature)
    return type(inner).__name__ in ("ClassLabel", "Value") and "binary" not in inner.dtype


def _cell(ids: Any, classes: Any) -> Any:
    if isinstance(ids, list):
        return [classes[each] for each in ids if each >= 0]
    return None if ids is None or ids < 0 else classes[ids]


def _sample(rows: Iterable[Any], size: int, on_progress: Callable[[int], object]) -> tuple[list[Any], int]:
    """Draw `size` rows by reservoir sampling, so that memory holds only those. Returns them, and how many were seen."""
    draw = random.Random(0).randrange
    kept: list[tuple[int, Any]] = []
    seen = 0
    for seen, row in enumerate(rows, 1):
        if len(kept) < size:
            kept.append((seen, row))
        elif (place := draw(seen)) < size:
            kept[place] = (seen, row)
        if seen % 500 == 0:
            on_progress(seen)
    return [row for _, row in sorted(kept, key=lambda pair: pair[0])], seen
