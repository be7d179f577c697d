"""Puts an export on this machine's disk."""

from collections.abc import Iterator
from pathlib import Path

from seal_platform.errors import BadInput


def write_whole(output: Path, chunks: Iterator[bytes]) -> None:
    """An export that stops halfway must not replace a good file."""
    partial = output.parent / f".{output.name}.partial"
    try:
        try:
            with partial.open("wb") as stream:
                stream.writelines(chunks)
            partial.replace(output)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"“{output}” cannot be written: {error.strerror}.") from error
