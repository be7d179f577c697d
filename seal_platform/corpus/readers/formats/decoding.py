"""Turns a file's bytes into text."""

import codecs
import io
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import chardet

from seal_platform.corpus.readers.records import Notes
from seal_platform.errors import BadInput

HEAD_CHARACTERS = 256 * 1024
WESTERN = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "ascii", "cp1252"]
LATIN = ["cp1250", "cp1254", "mac_roman"]
OTHER = ["cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "euc_jis_2004", "gb18030", "cp949", "big5"]
# UTF-8 that was once opened as Windows-1252 and saved again.
GARBLED = re.compile("Ã[©¨¤¶¼±³¡§]|â€[™œ“”˜¦]")
# As copied from a chat or a Markdown page.
FENCED = re.compile(r"```\w*+ *+([\r\n].*[\r\n])```\s*+", re.DOTALL)


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    content: str | None = None  # in place of the file's own

    def open(self, newline: str | None = "") -> TextIO:
        if self.content is not None:
            return io.StringIO(self.content, newline)
        return self.path.open(encoding=self.encoding, errors="replace", newline=newline)

    def head(self) -> str:
        with self.open() as stream:
            return stream.read(HEAD_CHARACTERS)


def open_text(path: Path, chosen: str | None, notes: Notes) -> TextFile:
    encoding = chosen or _detect(path)
    try:
        "".encode(encoding)  # Refuses codecs such as zlib, which are not for text.
        name = codecs.lookup(encoding).name.replace("ascii", "utf-8").removesuffix("-sig")
        file = TextFile(path, "utf-8-sig" if name == "utf-8" else name)
        head, line = file.head(), _first_undecodable_line(file)
    except (LookupError, ValueError) as error:
        raise BadInput(f"“{encoding}” is not an encoding of this file. Try utf-8, utf-16 or cp1252.") from error
    controls = "\0" if name == "utf-8" and not line else r"[\x00-\x08\x0e-\x19\x1c-\x1e]"
    if len(re.findall(controls, head)) > max(2, len(head) // 50):
        raise BadInput("The file holds binary data, not text. Save it as CSV, JSON Lines, xlsx or Parquet.")
    notes.found("Encoding", name.upper(), "you chose it" if chosen else "it fits the file's bytes best")
    if not (chosen or name.startswith("utf")):
        notes.warn(f"The file is not UTF-8 and was read as {name}. If letters look wrong, choose another (--encoding).")
    if line:
        notes.warn(f"Some bytes are not {name.upper()}, first on line {line:,}. They were replaced by �.")
    if garbled := GARBLED.search(head):
        notes.warn(f"“{garbled[0]}” is a sign that the file was once saved in the wrong encoding. It is kept as it is.")
    if fenced := FENCED.fullmatch(head):
        notes.warn("The ``` lines round the data were left out.")
        return TextFile(path, file.encoding, fenced[1])
    return file


def _detect(path: Path) -> str:
    with path.open("rb") as stream:
        blocks = iter(lambda: stream.read(4096), b"")
        # The first accent may come late in the file, and plain English lines would outvote a few others.
        sample = head = next(blocks, b"")
        if b"\0" not in head:
            lines = (head + b"".join(islice((b for b in blocks if not b.isascii()), 16))).splitlines(keepends=True)
            sample = b"".join(line for line in lines if not line.isascii())
    # Offered every code page, chardet takes a few lone accents for Cyrillic or Polish.
    runs = list(map(len, re.findall(rb"[\x80-\xff]+", sample)))
    candidates = WESTERN + LATIN * (sum(runs) >= 12) + OTHER * (max(runs, default=0) >= 3)
    return chardet.detect(sample, include_encodings=candidates)["encoding"] or "utf-8"


def _first_undecodable_line(file: TextFile) -> int | None:
    decoder, line = codecs.getincrementaldecoder(file.encoding)(), 1
    with file.path.open("rb") as stream:
        try:
            while block := stream.read(HEAD_CHARACTERS):
                line += decoder.decode(block).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line + error.object[: error.start].count(b"\n")
    return None
