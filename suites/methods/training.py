"""Training data for failing tests, made so that passing them afterwards cannot come from having seen them.

Templates are filled again with words that the tests do not use. Perturbations are applied to rows that they do not use.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from seal_platform.errors import BadInput
from suites.methods.built_in_words import built_in_lists
from suites.methods.generation import Setting, SourceRow, fillings_of, generate, lists_for
from suites.methods.perturbations import PERTURBATIONS, Parts
from suites.methods.recipes import Recipe
from suites.methods.template import slots
from suites.methods.word_lists import Entry, WordList, read_list

_WORD = re.compile(r"\w+|[^\w\s.,!?]")
# A choice among these, such as {is|was}, is the template's grammar and not its vocabulary.
_GRAMMAR_WORD = re.compile(
    r"\b(?:a|an|the|this|that|these|those|my|our|your|his|her|their|i|we|you|he|she|it|they|is|are|was|were|am|be"
    r"|do|does|did|have|has|had|can|could|will|would|not|never|no|yes|and|but|or|so|very|really|more|less|him)"
    r"(?:n?['’]\w+)?\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TrainingWords:
    """A list as the test uses it, and the entries that could stand in for it in training."""

    words: WordList
    fresh: tuple[Entry, ...]


class Tested:
    """The inputs that tests hold, and every word and phrase in those that were made from templates."""

    def __init__(self, from_templates: Iterable[Parts], others: Iterable[Parts] = ()) -> None:
        self.inputs = set(from_templates)
        self._text = "\n".join({_spaced(text) for parts in self.inputs for text in parts})
        self.inputs.update(others)
        self._words = set(self._text.split())

    def shows(self, phrase: str) -> bool:
        """Whether a tested input that was made from a template holds this word or phrase."""
        words = _spaced(phrase).split()
        return self._words.issuperset(words) and (len(words) == 1 or _spaced(phrase) in self._text)


def _spaced(text: str) -> str:
    return f" {' '.join(re.findall(_WORD, text.casefold()))} "


def _is_grammar(phrase: str) -> bool:
    return not re.search(r"\w", _GRAMMAR_WORD.sub("", phrase))


def why_untrainable(recipe: Recipe) -> str:
    """Say why a test gives no labelled examples, or return "" if it does."""
    if recipe.kind == "dir":
        return "A directional test says which way a probability moves, and gives no label to learn."
    if recipe.kind == "inv" and not all(PERTURBATIONS[name].keeps_meaning for name in recipe.perturbations):
        return "Its change can alter the right label."
    if not recipe.has_right_answers:
        return "It has no right label to learn. Give it one in its editor."
    return ""


def vocabularies(recipe: Recipe, setting: Setting, tested: Tested) -> list[TrainingWords]:
    """Propose, for each word list of the test, entries that hold no tested word.

    They are the list's own unused and spare entries, or those of another list that holds at least half of its words.
    """
    lists = lists_for(recipe, setting.lists)
    found = []
    for words, columns in _lists_in_text(recipe, lists):
        if "|" in words.name and all(map(_is_grammar, words.words)):
            continue
        candidates = (
            words.entries + words.spare + _related_entries(words, [*setting.lists.values(), *built_in_lists().values()])
        )
        unseen = {entry[0]: entry for entry in candidates if not _tested_words(entry, columns, tested)}
        found.append(TrainingWords(words, tuple(unseen.values())))
    return found


def training_rows(
    recipe: Recipe,
    setting: Setting,
    *,
    tested: Tested,
    size: int,
    words: Mapping[str, str] | None = None,
) -> list[SourceRow]:
    """Make up to `size` labelled rows that hold no tested word in a slot and repeat no tested input.

    `words` gives a person's own training words for a list, as text, in place of the proposed ones.
    """
    if reason := why_untrainable(recipe):
        raise BadInput(reason)
    lists = lists_for(recipe, setting.lists)
    columns = {each.name: shown for each, shown in _lists_in_text(recipe, lists)}
    for vocabulary in vocabularies(recipe, setting, tested):
        name, fresh = vocabulary.words.name, vocabulary.fresh
        if (words or {}).get(name, "").strip():
            fresh = _own_words(vocabulary.words, (words or {})[name], columns[name], tested)
        if not fresh:
            raise BadInput(f"The test uses every word of “{name}”. Give other words of the same kind to train on.")
        lists[name] = replace(vocabulary.words, entries=fresh)

    rows = setting.rows
    if not recipe.patterns:
        rows = [row for row in rows if row.parts not in tested.inputs and (row.labels or recipe.expect)]
        if not rows:
            raise BadInput(
                "The test uses every labelled row that it could. Make it smaller, to leave rows to train on."
            )
    training_recipe = replace(recipe, words={}, size=size, seed=recipe.seed + 1)
    cases = generate(training_recipe, replace(setting, lists=lists, rows=rows)).cases
    made = {
        parts: case.expect[:1] for case in cases for parts in case.inputs if case.expect and parts not in tested.inputs
    }
    if not made:
        raise BadInput("Its templates have no slots to fill with other words, so it would train on the test itself.")
    return [SourceRow(parts, labels) for parts, labels in made.items()][:size]


def _lists_in_text(recipe: Recipe, lists: Mapping[str, WordList]) -> list[tuple[WordList, set[int]]]:
    """Each list that fills a text, with the columns that show there."""
    found: dict[str, tuple[WordList, set[int]]] = {}
    for pattern in recipe.patterns:
        fillings = fillings_of(recipe, pattern, lists)
        for slot in (slot for template in (*pattern.parts, *pattern.changed) for slot in slots(template)):
            name = fillings.list_of[slot.name]
            words = replace(fillings.lists[name], name=name)
            found.setdefault(name, (words, set()))[1].add(words.column(slot.form) or 0)
    return list(found.values())


def _tested_words(entry: Entry, columns: Collection[int], tested: Tested) -> list[str]:
    shown = (entry[column] for column in columns)
    return [word for word in shown if tested.shows(word) and not _is_grammar(word)]


def _related_entries(words: WordList, others: Iterable[WordList]) -> tuple[Entry, ...]:
    """The entries of the narrowest list that holds most of these, and no word of a list with another meaning."""
    own = set(words.entries)
    candidates = []
    for other in others:
        # A list that carries labels mixes meanings: "good" and "bad" are both in it.
        if other.width >= words.width and ("label" not in other.forms or other.forms == words.forms):
            entries = tuple(entry[: words.width] for entry in other.entries + other.spare)
            if 2 * (shared := len(own.intersection(entries))) >= len(own):
                candidates.append((-shared, len(entries), entries))
    return min(candidates)[2] if candidates else ()


def _own_words(words: WordList, text: str, columns: Collection[int], tested: Tested) -> tuple[Entry, ...]:
    """Read the training words that a person typed for a list, and refuse any that a test already uses."""
    given = read_list("words", text)
    if given.width != words.width:
        raise BadInput(f"Each training word for “{words.name}” needs {words.width} forms, joined by |.")
    if repeated := [word for entry in given.entries for word in _tested_words(entry, columns, tested)]:
        raise BadInput(f"A test already uses “{repeated[0]}”. Remove it from the training words for “{words.name}”.")
    return given.entries
