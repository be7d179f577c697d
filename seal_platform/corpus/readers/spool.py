"""Keeps the rows of a file's first pass on disk, since loading them again is several times cheaper than parsing."""

import marshal
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

T = TypeVar("T")

ROWS_AT_ONCE = 100
IN_MEMORY_BYTES = 2**20


class Spool(Generic[T]):
    def __init__(self) -> None:
        self._file = file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._release = weakref.finalize(self, _discard, file)
        self._blocks: list[tuple[int, int]] = []
        self.is_whole = False

    def keeping(self, rows: Iterable[T]) -> Iterator[T]:
        """Pass the rows on. It gives up keeping them if the disk is full, or if they hold more than plain values."""
        source = iter(rows)
        while block := list(islice(source, ROWS_AT_ONCE)):
            if self._release.alive:
                try:
                    self._blocks.append((self._file.tell(), self._file.write(marshal.dumps(block))))
                    self._file.flush()
                except (OSError, ValueError):
                    self.close()
            yield from block
        self.is_whole = self._release.alive

    def __iter__(self) -> Iterator[T]:
        for start, size in self._blocks:
            self._file.seek(start)
            yield from marshal.loads(self._file.read(size))

    @contextmanager
    def closed_on_error(self) -> Iterator[None]:
        """A job's process lives on, and would hold the disk until its garbage was next collected."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.is_whole = False
        self._release()


def _discard(file: "SpooledTemporaryFile[bytes]") -> None:
    # Closing tries once more to write what did not fit.
    with suppress(OSError):
        file.close()
