"""Reads the file that gives label ids their names."""

import json
import re
from pathlib import Path, PurePosixPath

from seal_platform.corpus.readers import limits, names
from seal_platform.corpus.readers.formats.decoding import open_text
from seal_platform.corpus.readers.labels.cells import label_key, tidy
from seal_platform.corpus.readers.records import Notes
from seal_platform.errors import BadInput

NAMES_FILE = re.compile(
    r"(labels?|class(es)?|categor(y|ies)|emotions|intents|topics)(_?(names|list|map))?|mapping|id2label|names"
)
ID_FIRST = re.compile(r"(\d{1,6})(?:\s*+[,;:=]|[\t ])\s*+(.+)")
ID_LAST = re.compile(r"(.{1,200}?)\s{0,20}[\t,;:=]\s{0,20}(\d{1,6})")


def looks_like_names_file(name: PurePosixPath) -> bool:
    return bool(NAMES_FILE.fullmatch(names.fold(name.stem))) and name.suffix.lower() in (".txt", ".json")


def read_label_names(path: Path) -> tuple[str, ...]:
    try:
        with open_text(path, None, Notes()).open(None) as stream:
            return parse_label_names(stream.read(limits.MB))
    except OSError as error:
        raise BadInput(f"The label names in “{path.name}” cannot be opened: {error.strerror}.") from error


def parse_label_names(text: str) -> tuple[str, ...]:
    """Read the names of label ids from a text.

    Takes one name a line, `id name` lines, names between commas, a JSON list or map, or a model's config.json.
    """
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, dict):
        value = value["id2label"] if isinstance(value.get("id2label"), dict) else value
        lines = [f"{key}\t{name}" for key, name in value.items()]
    elif isinstance(value, list):
        lines = [str(name) for name in value]
    else:
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        lines = lines[0].split(",") if len(lines) == 1 else lines
    found = tuple(tidy(name) for name in (lines if isinstance(value, list) else _by_id(lines) or lines))
    if not all(found[1:]) or len({label_key(name) for name in found}) < len(found) or len(found) > limits.LABELS:
        raise BadInput(
            f"Label names must be distinct, not empty, and at most {limits.LABELS:,}. "
            "Give one a line, in the order of their ids."
        )
    if any(len(name) > limits.LABEL_CHARACTERS for name in found):
        raise BadInput(f"A label name is over {limits.LABEL_CHARACTERS} characters long. Give one name a line.")
    return found


def _by_id(lines: list[str]) -> list[str] | None:
    for pattern, id_group, name_group in ((ID_FIRST, 1, 2), (ID_LAST, 2, 1)):
        matches = [pattern.fullmatch(line) for line in lines]
        if len(matches) > 1 and all(matches[1:]):  # The first line may be a header.
            pairs = sorted((int(match[id_group]), match[name_group]) for match in matches if match)
            ids = [number for number, _ in pairs]
            if ids != list(range(ids[0], ids[0] + len(ids))) or ids[0] > 1:
                raise BadInput("The ids in the label names must count up from 0 or 1, with none missing.")
            # Ids that start at 1 leave id 0 with no name.
            return [""] * ids[0] + [name for _, name in pairs]
    return None
