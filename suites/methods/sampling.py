"""Fill templates that share their slots, drawing each filling by its number so that the product is never built."""

import math
import random
import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches

from suites.methods.articles import article
from suites.methods.template import Slot, TemplateError, parse
from suites.methods.word_lists import Entry, WordList

Filling = dict[str, Entry]
MAX_SLOTS, MAX_CHARACTERS = 100, 20_000


def shuffled(size: int, rng: random.Random) -> Iterator[int]:
    """Yield 0 to size - 1 in random order, by a Fisher-Yates shuffle that stores only the places it has touched."""
    moved: dict[int, int] = {}
    for position in range(size):
        drawn = rng.randrange(position, size)
        yield moved.get(drawn, drawn)
        moved[drawn] = moved.pop(position, position)


def list_name(slot: Slot, lists: Mapping[str, WordList]) -> str:
    """Name the word list that a slot draws from: {name2} draws from "name", unless a list is itself called "name2"."""
    return slot.name if slot.choices or slot.name in lists else re.sub(r"(?<!\d)\d+$", "", slot.name)


class Fillings:
    """Every way to fill some templates. A slot holds the same word in all of them."""

    def __init__(self, templates: Iterable[str], lists: Mapping[str, WordList]) -> None:
        self._pieces = {template: parse(template) for template in templates}
        self.lists: dict[str, WordList] = {}
        self.list_of: dict[str, str] = {}
        self._slots: dict[str, list[str]] = {}
        for template, pieces in self._pieces.items():
            for slot in pieces:
                if isinstance(slot, Slot):
                    self._bind(slot, template, lists)
        self.count = math.prod(math.perm(len(words.entries), len(self._slots[n])) for n, words in self.lists.items())

    def sample(self, rng: random.Random) -> Iterator[Filling]:
        """Yield each filling once, in random order. A longer sample starts with the shorter one."""
        for number in shuffled(self.count, rng):
            # The number is read in a mixed radix. Each digit picks one of the entries that no earlier slot took.
            filling: Filling = {}
            for name, words in self.lists.items():
                taken: list[int] = []
                for slot_name in self._slots[name]:
                    number, index = divmod(number, len(words.entries) - len(taken))
                    for earlier in sorted(taken):
                        index += index >= earlier
                    taken.append(index)
                    filling[slot_name] = words.entries[index]
            yield filling

    def swaps(self, filling: Filling, slot_name: str, entries: Iterable[Entry]) -> Iterator[Filling]:
        """Yield the filling with each of `entries` in one slot, skipping those that another slot of its list holds."""
        held = {filling[other] for other in self._slots[self.list_of[slot_name]] if other != slot_name}
        return ({**filling, slot_name: entry} for entry in entries if entry not in held)

    def render(self, template: str, filling: Filling) -> str:
        """Write out one of the templates with its slots filled."""
        text = ""
        skip_space = False
        for piece in self._pieces[template]:
            if isinstance(piece, str):
                text += piece.removeprefix(" ") if skip_space else piece
                skip_space = False
            else:
                word = self.word(piece, filling)
                # An empty choice, as in "is {very|} good", must not leave two spaces.
                skip_space = not word and (not text or text.endswith(" "))
                text += _modified(word, piece.modifier)
                if len(text) > MAX_CHARACTERS:
                    problem = f"Filled in, this template passes {MAX_CHARACTERS:,} characters here."
                    raise TemplateError(problem, template, piece.start, piece.end)
        return text.strip()

    def effort(self, template: str, text: str) -> int:
        """The work of writing out a template as this text, in characters. A slot takes as long as ten of them."""
        return len(text) + 10 * len(self._pieces[template])

    def word(self, slot: Slot, filling: Filling) -> str:
        """Return the word that fills a slot, in the form that the slot asks for."""
        return filling[slot.name][self.lists[self.list_of[slot.name]].column(slot.form) or 0]

    def words(self, templates: Iterable[str], filling: Filling) -> dict[str, str]:
        """Map each slot of these templates to the word that fills it."""
        pieces = (piece for template in templates for piece in self._pieces[template])
        return {slot.reference: self.word(slot, filling) for slot in pieces if isinstance(slot, Slot)}

    def _bind(self, slot: Slot, template: str, lists: Mapping[str, WordList]) -> None:
        """Find the slot's word list and record it, or raise a TemplateError that says how to mend the slot."""

        def mistake(problem: str, missing: str = "") -> TemplateError:
            return TemplateError(problem, template, slot.start, slot.end, missing)

        name = list_name(slot, lists)
        words = lists.get(name)
        if words is None and slot.choices:
            words = WordList(name, tuple((choice,) for choice in slot.choices))
        if words is None or not words.entries:
            if words is not None or name.startswith("mask"):
                raise mistake(f"“{name}” has no words yet. Type some, or ask for suggestions and tick them.", name)
            near = get_close_matches(name.lower(), lists, n=1, cutoff=0.7)
            advice = f"Did you mean {{{near[0]}}}? If not, give" if near else "Give"
            raise mistake(f"There is no word list called “{name}”. {advice} it some words.", name)
        if words.column(slot.form) is None:
            known = ", ".join(f"{{{slot.name}.{form}}}" for form in words.linked_forms)
            advice = f"It has {known}." if known else "Add linked forms to its words with |, as in: rich | richer"
            raise mistake(f"“{name}” has no form “{slot.form}”. {advice}")
        if slot.name not in self.list_of:
            self._slots.setdefault(name, []).append(slot.name)
        self.lists[name], self.list_of[slot.name] = words, name
        if len(self.list_of) > MAX_SLOTS:
            raise mistake(f"A template can have {MAX_SLOTS} different slots.")
        if (needed := len(self._slots[name])) > len(words.entries):
            raise mistake(f"This needs {needed} different words from “{name}”, which has {len(words.entries)}.")


def _modified(word: str, modifier: str) -> str:
    if word and modifier in ("a", "A"):
        word = f"{article(word)} {word}"
    return word[:1].upper() + word[1:] if modifier in ("A", "cap") else word
