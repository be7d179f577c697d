"""What the editor shows while a test is being written. It loads no model."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from seal_platform.errors import BadInput
from suites.methods.generation import MAX_GROUPS, MadeCase, Setting, generate, lists_for
from suites.methods.recipes import Pattern, Recipe, check_size
from suites.methods.sampling import list_name
from suites.methods.template import Slot, TemplateError, slots
from suites.methods.word_lists import WordList
from suites.models.suites import Suite
from suites.queries.behaviour.drafts import Draft, setting_for

PREVIEW_CASES = 12


@dataclass
class CasePreview:
    """With a `problem`, the test cannot be saved yet; any `cases` then show only its filled templates."""

    cases: list[MadeCase] = field(default_factory=list)
    possible: int = 0
    skipped: int = 0
    in_training: int = 0
    problem: str = ""
    # The template with the problem, the characters at fault, and the word list that it lacks, if that is all.
    mistake: dict[str, Any] | None = None
    # The lists that the templates name, the slots that could vary, and those that could form groups.
    lists: list[dict[str, Any]] = field(default_factory=list)
    slots: list[str] = field(default_factory=list)
    groupings: list[str] = field(default_factory=list)


def preview(suite: Suite, draft: Draft) -> CasePreview:
    shown = CasePreview()
    recipe = replace(draft.recipe, size=min(draft.recipe.size, PREVIEW_CASES))
    try:
        check_size(recipe)
        setting = setting_for(suite, draft)
    except BadInput as problem:
        return CasePreview(problem=str(problem))
    shown.in_training = setting.in_training
    _describe_slots(shown, recipe, setting)
    try:
        made = generate(recipe, setting)
        shown.cases, shown.possible, shown.skipped = made.cases, made.possible, made.skipped
    except TemplateError as mistake:
        shown.problem = mistake.problem
        shown.mistake = {name: getattr(mistake, name) for name in ("template", "start", "end", "missing")}
    except BadInput as problem:
        shown.problem = str(problem)
        with suppress(BadInput):
            made = generate(_texts_only(recipe, setting), setting)
            shown.cases, shown.possible = [replace(case, expect=()) for case in made.cases], made.possible
    return shown


def _texts_only(recipe: Recipe, setting: Setting) -> Recipe:
    patterns = [Pattern(pattern.parts) for pattern in recipe.patterns if all(map(str.strip, pattern.parts))]
    anything = setting.labels[:1] or ["?"]
    return Recipe(patterns=patterns, expect=anything, words=recipe.words, size=recipe.size, seed=recipe.seed)


def _describe_slots(shown: CasePreview, recipe: Recipe, setting: Setting) -> None:
    """As far as the templates and lists can be read: one mistake must not hide the other lists."""
    lists = dict(setting.lists)
    for name, text in recipe.words.items():
        with suppress(BadInput):
            lists = lists_for(Recipe(words={name: text}), lists)
    found: list[Slot] = []
    for template in (text for pattern in recipe.patterns for text in (*pattern.parts, *pattern.changed)):
        with suppress(TemplateError):
            found += [slot for slot in slots(template) if not slot.choices]
    named = {slot.name: list_name(slot, lists) for slot in found}
    for name in dict.fromkeys(named.values()):
        words = lists.get(name, WordList(name, ()))
        shared = setting.lists[name].name if name in setting.lists else ""
        shown.lists.append({"name": name, "shared": shared, "count": len(words.entries), "forms": words.linked_forms})
    shown.slots = list(named)
    endings = {name: _groupings(lists[name]) for name in set(named.values()) & lists.keys()}
    shown.groupings = [slot_name + ending for slot_name, name in named.items() for ending in endings.get(name, ())]


def _groupings(words: WordList) -> list[str]:
    """What follows a slot's name for each form that makes a few groups. Of forms that make the same ones, the first."""
    ways: dict[tuple[int, ...], str] = {}
    for column, ending in enumerate(["", *(f".{form}" for form in words.linked_forms)]):
        numbers: dict[str, int] = {}
        partition = tuple(numbers.setdefault(entry[column], len(numbers)) for entry in words.entries)
        if 2 <= len(numbers) <= MAX_GROUPS:
            ways.setdefault(partition, ending)
    return list(ways.values())[:MAX_GROUPS]
