"""Unpacks gzip, bzip2, xz, zip and tar into a scratch folder, within the limits."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

from seal_platform.corpus.readers import limits
from seal_platform.corpus.readers.records import excerpt
from seal_platform.errors import BadInput

COMPRESSIONS: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
COMPRESSIONS |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 10)}
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
DAMAGE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, RuntimeError)
TOO_LARGE = f"The file unpacks to more than {limits.megabytes(limits.UNPACKED_BYTES)}. Split it, or import a sample."


class Member(NamedTuple):
    name: PurePosixPath
    path: Path

    def start(self, size: int = 512) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)


class Unpacker:
    """Unpacks archives into a temporary folder, within limits on their size.

    Unpacked files are numbered, so that no name in an archive becomes a path. They last as long as this does.
    """

    def __init__(self) -> None:
        self._scratch: TemporaryDirectory[str] | None = None
        self._files = self._bytes = 0

    def members(self, member: Member, depth: int = 0) -> list[Member]:
        if member.path.is_dir():
            paths = self._counting(path for path in member.path.rglob("*") if path.is_file())
            inner = [Member(PurePosixPath(path.relative_to(member.path).as_posix()), path) for path in paths]
            inner = [found for found in inner if not _is_clutter(found.name)]
        else:
            try:
                unpacked = self._unpack(member)
            except DAMAGE as error:
                raise BadInput(
                    f"“{member.name}” is damaged or cut off, and cannot be unpacked ({excerpt(str(error))})."
                ) from error
            if unpacked is None:
                return [member]
            # A tar.gz is one archive.
            is_wrapper = member.start().startswith(tuple(COMPRESSIONS)) and _is_tar(unpacked[0].start())
            inner, depth = unpacked, depth + (not is_wrapper)
        if depth > limits.ARCHIVE_DEPTH:
            raise BadInput(f"Archives are nested more than {limits.ARCHIVE_DEPTH} deep. Unpack the file first.")
        return [leaf for found in sorted(inner) for leaf in self.members(found, depth)]

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    __del__ = close

    def _unpack(self, member: Member) -> list[Member] | None:
        start = member.start()
        for magic, opener in COMPRESSIONS.items():
            if start.startswith(magic):
                packed = member.name.suffix.lower() in (".gz", ".gzip", ".bz2", ".xz", ".tgz")
                with opener(member.path) as stream:
                    return [self._save(member.name.with_suffix("") if packed else member.name, stream)]
        if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return self._unzip(member)
        if _is_tar(start):
            with tarfile.open(member.path, "r:") as archive:
                entries = (entry for entry in self._counting(iter(archive)) if entry.isfile())
                streams = ((PurePosixPath(entry.name), archive.extractfile(entry)) for entry in entries)
                return [self._save(name, stream) for name, stream in streams if stream and not _is_clutter(name)]
        return None

    def _unzip(self, member: Member) -> list[Member] | None:
        with zipfile.ZipFile(member.path) as archive:
            if WORKBOOK_PARTS & set(archive.namelist()):
                return None
            if "[Content_Types].xml" in archive.namelist():
                raise BadInput("This is a Word or PowerPoint file. Paste its text, or save it as plain text.")
            if sum(entry.file_size for entry in archive.infolist()) > limits.UNPACKED_BYTES:
                raise BadInput(TOO_LARGE)
            members = []
            for entry in list(self._counting(iter(archive.infolist()))):
                name = PurePosixPath(entry.filename.replace("\\", "/"))
                if entry.flag_bits & 1:
                    raise BadInput("The zip file has a password. Unpack it first, and import what is inside.")
                if not entry.is_dir() and not _is_clutter(name):
                    with archive.open(entry) as stream:
                        members.append(self._save(name, stream))
            return members

    def _counting(self, entries: Iterator[Any]) -> Iterator[Any]:
        for count, entry in enumerate(entries, self._files + 1):
            limits.check(count, limits.ARCHIVE_FILES, "files inside", "Put the texts in one CSV file.")
            yield entry

    def _save(self, name: PurePosixPath, stream: IO[bytes]) -> Member:
        self._scratch = self._scratch or TemporaryDirectory(prefix="seal-")
        self._files += 1
        path = Path(self._scratch.name) / str(self._files)
        with path.open("wb") as target:
            while block := stream.read(limits.MB):
                self._bytes += len(block)
                if self._bytes > limits.UNPACKED_BYTES:
                    raise BadInput(TOO_LARGE)
                target.write(block)
        return Member(PurePosixPath(excerpt(str(name), 1000)), path)


def _is_tar(start: bytes) -> bool:
    return start[257:262] == b"ustar" and b"\0" in start and not start.startswith((b"PK\x03", *COMPRESSIONS))


def _is_clutter(name: PurePosixPath) -> bool:
    hidden = any(part.startswith((".", "__MACOSX", "~$")) and part not in (".argilla", "..") for part in name.parts)
    return hidden or name.name.lower() in ("", "thumbs.db", "desktop.ini")
