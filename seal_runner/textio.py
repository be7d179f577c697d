"""UTF-8 text and JSON on disk, whatever the locale, with errors that name the file and line."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seal_runner.errors import RunError

# Code that walks a value runs out of stack at a few hundred levels.
MAX_DEPTH = 100


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise RunError(f"Cannot read {path}: {error.strerror}.") from error


def decode(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise RunError(f"{name} is not UTF-8 text (byte {error.start:,}).") from error


def encode(text: str) -> bytes:
    # Inside a JSON string, the backslash form of a lone surrogate reads back as the same character.
    return text.encode("utf-8", "backslashreplace")


def write_text(path: Path, text: str) -> None:
    """Replace a file in one step, so that an interrupted run cannot leave half a baseline."""
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):  # Such as /dev/stdout.
            path.write_bytes(encode(text))
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        draft.write_bytes(encode(text))
        draft.replace(path)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}.") from error


def parse_json(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RunError(f"{where} is not valid JSON: {error}.") from error


def is_too_deep(value: object) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        inner = (one for each in level for one in (each.values() if isinstance(each, dict) else each))
        if not (level := [one for one in inner if isinstance(one, (dict, list))]):
            return False
    return True


def json_lines(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """Each line's place and value."""
    # str.splitlines would also split at U+2028 and U+0085, which JSON allows inside a string.
    for number, line in enumerate(text.split("\n"), 1):
        if line and not line.isspace():
            where = f"{name}, line {number}"
            yield where, parse_json(line, where)


def json_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"


def json_document(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"
