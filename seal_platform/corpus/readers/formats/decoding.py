"""Finds a file's encoding: a byte-order mark, then strict UTF-8, then a statistical guess."""

import codecs
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from seal_platform.corpus.readers.limits import MB
from seal_platform.corpus.readers.records import Notes
from seal_platform.errors import BadInput

MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
HEAD_CHARACTERS = 256 * 1024
CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1e]")
# UTF-8 that was once opened as Windows-1252 and saved again.
GARBLED = re.compile("Ã[©¨¤¶¼±³¡§]|â€[™œ“”˜¦]")
# As copied from a chat or a Markdown page.
FENCED = re.compile(r"```\w* *([\r\n].*[\r\n])```\s*", re.DOTALL)
WESTERN_PUNCTUATION = set("‘’“”–—…•€£°«»¡¿©®™´·§\xa0")
WESTERN_LETTERS = set("àáâãäåæçèéêëìíîïñòóôõöøùúûüÿßœ")
# In other code pages these bytes are letters, so they count as Western only where a letter would not stand.
WESTERN_SIGNS = re.compile(r"(?<![^\W\d])[½¼¾±×÷¢¥³](?![^\W\d])|(?<=[\dmnN])[²ºª](?!\w)|‘(?=(?:[tsmd]|ll|re|ve)\b)")


def _as_windows_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("seal-windows", _as_windows_bytes)


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    content: str | None = None  # in place of the file's own

    def open(self, newline: str | None = "") -> TextIO:
        errors = "seal-windows" if self.encoding.startswith("utf-8") else "replace"
        if self.content is not None:
            return io.StringIO(self.content, newline)
        return self.path.open(encoding=self.encoding, errors=errors, newline=newline)

    def head(self) -> str:
        with self.open() as stream:
            return stream.read(HEAD_CHARACTERS)


def open_text(path: Path, encoding: str | None, notes: Notes) -> TextFile:
    encoding, reason = (_chosen(encoding), "you chose it") if encoding else _detect(path, notes)
    file = TextFile(path, encoding)
    try:
        line = _first_undecodable_line(path, encoding)
        head = file.head()
    except UnicodeError as error:
        raise BadInput(f"The file cannot be read as {encoding}: {error}. Choose another encoding.") from error
    suspect = CONTROL.findall(head) if line or not encoding.startswith("utf-8") else re.findall("\0", head)
    if len(suspect) > max(2, len(head) // 50):
        raise BadInput("The file holds binary data, not text. Save it as CSV, JSON Lines, xlsx or Parquet.")
    name = encoding.upper().removesuffix("-SIG")
    notes.found("Encoding", name, reason)
    if line:
        repair = "read as Windows-1252" if encoding.startswith("utf-8") else "replaced by �"
        notes.warn(f"Some bytes are not {name}, first on line {line:,}. They were {repair}.")
    if garbled := GARBLED.search(head):
        notes.warn(
            f"The file holds “{garbled[0]}”, a sign that it was once saved in the wrong encoding. It is kept as it is."
        )
    if fenced := FENCED.fullmatch(head):
        notes.warn("The ``` lines round the data were left out.")
        return TextFile(path, encoding, fenced[1])
    return file


def _chosen(encoding: str) -> str:
    try:
        "".encode(encoding)  # Refuses codecs such as zlib, which are not for text.
        name = codecs.lookup(encoding).name
    except (LookupError, ValueError) as error:
        raise BadInput(f"“{encoding}” is not an encoding. Try utf-8, utf-16, cp1252 or shift_jis.") from error
    return "utf-8-sig" if name == "utf-8" else name


def _detect(path: Path, notes: Notes) -> tuple[str, str]:
    with path.open("rb") as stream:
        head = stream.read(4096)
    for mark, encoding in MARKS:
        if head.startswith(mark):
            return encoding, "the file starts with its byte-order mark"
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 + 4 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be", "every other byte is zero"
    if not _first_undecodable_line(path, "utf-8"):
        return "utf-8", "every byte is valid in it"
    sample = _lines_beyond_ascii(path)
    attempt = sample.decode("utf-8", "replace")
    broken = attempt.count("�")
    if sum(character > "\x7f" for character in attempt) - broken >= broken:
        return "utf-8", "most of the file is valid in it"
    encoding = _guess(sample)
    notes.warn(f"The file is not UTF-8 and was read as {encoding}. If letters look wrong, choose another encoding.")
    return encoding, "it is not UTF-8, and this fits its letters best"


def _guess(sample: bytes) -> str:
    # A few accents in Western text are too little evidence for statistics, which then pick exotic code pages.
    western = WESTERN_SIGNS.sub("", sample.decode("cp1252", "replace"))
    unusual = {character.lower() for character in western if character > "\x7f"}
    if unusual <= WESTERN_LETTERS | WESTERN_PUNCTUATION and not re.search(r"[À-ÿ]{4}|[a-z][“‘][a-z]", western):
        return "cp1252"
    import chardet

    guess = chardet.detect(sample)["encoding"] or "cp1252"
    try:
        name = codecs.lookup(guess).name
    except LookupError:
        return "cp1252"
    return "cp1252" if name in ("iso8859-1", "ascii") or name.startswith("utf") else name


def _lines_beyond_ascii(path: Path) -> bytes:
    """A sample that includes the first bytes that are not UTF-8, however late they come."""
    sample = bytearray()
    with path.open("rb") as stream:
        while len(sample) < 64 * 1024 and (line := stream.readline(64 * 1024)):
            if not line.isascii():
                sample += line
    return bytes(sample)


def _first_undecodable_line(path: Path, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    with path.open("rb") as stream:
        try:
            while block := stream.read(MB):
                decoder.decode(block)
                line += block.count(b"\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line + error.object[: error.start].count(b"\n")
    return None
