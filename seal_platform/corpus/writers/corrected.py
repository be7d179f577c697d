"""Gives exported rows the columns, order and way of writing labels of the file that they came from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from seal_platform.corpus.readers.names import OWN_EXPORT
from seal_platform.corpus.writers.formats import Fields, Sheet


def with_todays_labels(shape: Mapping[str, Any], former: Mapping[str, str]) -> dict[str, Any]:
    """A renamed label keeps its id in the file. Its 0/1 column gives way to one with its new name."""
    ids: dict[str, str] = {}
    for label in sorted(shape["label_ids"], key=former.__contains__):
        ids.setdefault(former.get(label, label), shape["label_ids"][label])
    flags = [former.get(label, label) for label in shape["flags"]]
    kept = {
        column: label for column, label in zip(shape["labels"], shape["flags"], strict=False) if label not in former
    }
    # With no 0/1 column left, it would no longer be written as such a file.
    columns = kept or dict(zip(flags, flags, strict=True))
    return {**shape, "label_ids": ids, **({"labels": list(columns), "flags": list(columns.values())} if flags else {})}


def like_the_file(sheet: Sheet, shape: Mapping[str, Any], renamed: Mapping[str, str], most_labels: int) -> Sheet:
    """`shape` is the reading's. `renamed` gives the sheet's name for each of the file's other columns.

    What the file did not have comes after its own columns.
    """
    own = {shape["text"]: "text", shape["pair"]: "text_pair", **renamed}
    label_columns = _label_columns(shape, sheet.labels, most_labels)
    if len(label_columns) == 1:
        own[next(iter(label_columns))] = "label"
    sources = {column: own[column] for column in shape["columns"] if own.get(column) in sheet.columns}
    order = [column for column in shape["columns"] if column in sources or column in label_columns]
    order += [column for column in label_columns if column not in order]
    spread = label_columns if len(label_columns) > 1 else {}
    for column in [*sheet.columns[1:], OWN_EXPORT]:
        if column not in sources.values() and not (column == "label" and spread):
            name = column
            while name in order:
                name += " (SEAL)"
            sources[name] = column
            order.append(name)
    ids: Mapping[str, str] = shape["label_ids"]

    # Labels that the file lacked take the next places in its lists of 0s and 1s.
    places = [str(place) for place in range(shape.get("positions", 0))]
    places += [name for label in sheet.labels if places and (name := ids.get(label, label)) not in places]

    def reshaped(row: Fields) -> Fields:
        labels = row["label"]
        for column in ("label", "original_label") if ids else ():
            if row.get(column):
                row[column] = [ids.get(label, label) for label in row[column]]
        for column in ("label", "original_label") if places else ():
            if row.get(column) is not None:
                row[column] = str([int(place in row[column]) for place in places])
        cells = {name: row[column] for name, column in sources.items() if column in row}
        if labels is not None and shape["flags"]:
            cells |= {column: str(int(label in labels)) for column, label in spread.items()}
        elif labels is not None:
            cells |= dict(zip(spread, row["label"], strict=False))
        return {name: cells[name] for name in order if name in cells}

    return replace(
        sheet,
        columns=order,
        rows=map(reshaped, sheet.rows),
        labels=[ids.get(label, label) for label in sheet.labels],
        label_columns=tuple(name for name, column in sources.items() if column in sheet.label_columns and not places),
        separator=shape.get("separator", ","),
        joiner=shape["joiner"] or sheet.joiner,
        number_columns=frozenset(name for name, column in sources.items() if column in sheet.number_columns),
    )


def _label_columns(shape: Mapping[str, Any], labels: Sequence[str], most_labels: int) -> dict[str, str]:
    """The file's label columns, and more where corrections need them. A 0/1 column comes with its label."""
    if flags := shape["flags"]:
        new = [label for label in labels if label not in flags]
        named = {f"{label} (label)" if label in shape["columns"] else label: label for label in new}
        return dict(zip(shape["labels"], flags, strict=True)) | named
    columns = list(shape["labels"])
    if len(columns) > 1:
        columns += [f"label{number}" for number in range(len(columns) + 1, most_labels + 1)]
    return dict.fromkeys(columns, "")
