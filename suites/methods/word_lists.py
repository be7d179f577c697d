"""Word lists, and the plain text in which people write them.

One entry a line, or all on one line with commas. Linked forms are joined by |, and a first line may name them:

    # word | comparative
    rich | richer

That is what is stored, and what programs send. On a page, people also put commas between words on several lines,
so a page passes its text through `for_typing` and `from_typed`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from seal_platform.errors import BadInput
from suites.methods.template import LIST_NAME

Entry = tuple[str, ...]
MAX_ENTRIES = 20_000
# Any comma but that of a number such as 1,000.
_COMMA = re.compile(r"(?<!\d),|,(?!\d{3})")
# In words. Anything longer is taken for part of a sentence.
_LONGEST_TERM = 3


@dataclass(frozen=True)
class WordList:
    """The words that can fill a slot. Each entry is a word with its linked forms, which `forms` may name.

    `spare` entries never fill a test, so that training data can be made from words which no test has seen.
    """

    name: str
    entries: tuple[Entry, ...]
    forms: tuple[str, ...] = ()
    spare: tuple[Entry, ...] = ()
    about: str = ""

    @property
    def width(self) -> int:
        """The number of forms in each entry."""
        return len(self.entries[0]) if self.entries else max(1, len(self.forms))

    @property
    def words(self) -> list[str]:
        return [entry[0] for entry in self.entries]

    @property
    def linked_forms(self) -> list[str]:
        """What may follow the dot: each form after the first, by name where it has one."""
        return list(self.forms[1:]) or [str(number) for number in range(2, self.width + 1)]

    def column(self, form: str) -> int | None:
        """Find the index of a form, given by its name or its number from 1. It is None if the list lacks that form."""
        if not form:
            return 0
        if form in self.forms:
            return self.forms.index(form)
        return int(form) - 1 if re.fullmatch("[1-9][0-9]{0,8}", form) and int(form) <= self.width else None


def read_list(name: str, text: str, about: str = "") -> WordList:
    """Parse the text of a word list, and refuse it if its entries do not all have the same number of forms."""
    if not LIST_NAME.fullmatch(name):
        raise BadInput(f"“{name}” cannot name a word list. Start with a letter, and use only letters, digits and _.")
    lines = _lines(text)
    forms: tuple[str, ...] = ()
    if _has_heading(lines):
        forms = _split(lines.pop(0)[2:])
        if len(set(forms)) < len(forms) or not all(LIST_NAME.fullmatch(form) for form in forms):
            raise BadInput(f"The first line of “{name}” must give each form its own one-word name: # word | plural")
    elif len(lines) == 1:
        lines = [word for word in lines[0].split(",") if word.strip()]
    if len(lines) > MAX_ENTRIES:
        raise BadInput(f"“{name}” has {len(lines):,} entries, and a list can hold {MAX_ENTRIES:,}.")
    entries = [_split(line) for line in lines]
    width = len(forms or (entries[0] if entries else ()))
    for entry in entries:
        if len(entry) != width or not all(entry):
            raise BadInput(
                f"In “{name}”, “{' | '.join(entry)}” needs {width} form{'s' if width > 1 else ''}, like the first line."
                " Put | between linked forms, as in: rich | richer"
            )
    return WordList(name=name, entries=_distinct(entries), forms=forms, about=about)


def write_list(entries: Iterable[Entry], forms: tuple[str, ...] = ()) -> str:
    """The text that `read_list` reads back as these entries."""
    lines = [" | ".join(entry) for entry in entries]
    if forms or (len(lines) == 1 and "," in lines[0]) or _has_heading(lines):
        lines.insert(0, _heading(lines, forms))
    return "\n".join(lines)


def from_typed(text: str) -> str:
    """The text to store for a typed one, whose commas part words on any line, but not in phrases or under a heading."""
    lines = _lines(text)
    if len(lines) < 2 or "," not in text or _has_heading(lines) or _are_phrases(lines):
        return text
    words = [word.strip() for line in lines for word in _COMMA.split(line) if word.strip()]
    return text if words == lines else write_list(map(_split, words))


def for_typing(text: str) -> str:
    """A stored text as a page shows it, under a heading if `from_typed` could otherwise part its entries."""
    lines = _lines(text)
    return text if len(lines) < 2 or "," not in text or _has_heading(lines) else f"{_heading(lines)}\n{text}"


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _has_heading(lines: list[str]) -> bool:
    # The space tells a heading from a hashtag.
    return bool(lines) and lines[0].startswith("# ")


def _heading(lines: list[str], forms: tuple[str, ...] = ()) -> str:
    width = lines[0].count("|") + 1 if lines else 1
    return "# " + " | ".join(forms or ("word", *(f"form{n}" for n in range(2, width + 1))))


def _are_phrases(lines: list[str]) -> bool:
    """Lines such as "Well, yes" and "Well, no" share a piece, which lines of separate words would not."""
    pieces = [
        (at, piece.strip())
        for line in lines
        if "," in line
        for at, piece in enumerate(_COMMA.split(line))
        if piece.strip()
    ]
    return len(set(pieces)) < len(pieces) or any(map(_is_phrase, lines))


def _is_phrase(line: str) -> bool:
    """Whether the line has a comma that belongs to its text: in a sentence, or among one entry's linked forms."""
    pieces = [piece for piece in _COMMA.split(line) if piece.strip()]
    is_long = any(len(form.split()) > _LONGEST_TERM for piece in pieces for form in _split(piece))
    is_uneven = len({piece.count("|") for piece in pieces}) > 1
    return "," in line and (line.endswith((".", "!", "?")) or is_long or is_uneven)


def _split(line: str) -> Entry:
    return tuple(form.strip() for form in line.split("|"))


def _distinct(entries: list[Entry]) -> tuple[Entry, ...]:
    """Keep the first entry of each word, or {name1} and {name2} could read the same."""
    first: dict[str, Entry] = {}
    for entry in entries:
        first.setdefault(entry[0], entry)
    return tuple(first.values())
