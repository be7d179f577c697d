"""Suites that work as they are, and show what a test can do. Each is a file in starters/."""

import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from suites.methods.built_in_words import built_in_lists
from suites.methods.recipes import Pattern, Recipe
from suites.methods.sampling import list_name
from suites.methods.template import slots
from suites.methods.word_lists import write_list


@dataclass(frozen=True)
class StarterTest:
    name: str
    capability: str
    recipe: Recipe


@dataclass(frozen=True, kw_only=True)
class Starter:
    """A ready-made suite. `model` is a public model to try it on, where a small one exists."""

    key: str
    name: str
    about: str
    task: str
    labels: Sequence[str]
    tests: Sequence[StarterTest]
    model: str = ""
    neutral_band: bool = False


@cache
def starters() -> Mapping[str, Starter]:
    """Load the starter suites, by key."""
    found = {}
    for key in ("sentiment", "emotion", "duplicate_questions", "question_answering"):
        fields = tomllib.loads((Path(__file__).parent / "starters" / f"{key}.toml").read_text(encoding="utf-8"))
        shared = fields.pop("shared", {})
        tests = [_test(shared, **test) for test in fields.pop("test")]
        found[key] = Starter(key=key, tests=tests, **fields)
    return found


def _test(shared: Mapping[str, Any], name: str, capability: str, templates: Any, **recipe: Any) -> StarterTest:
    """A template is a text, a list of two, or a table of a Pattern's fields. A bare name refers to a shared list."""
    patterns = [
        Pattern(**template)
        if isinstance(template, dict)
        else Pattern([template] if isinstance(template, str) else template)
        for template in (shared[templates] if isinstance(templates, str) else templates)
    ]
    return StarterTest(name, capability, Recipe(patterns=patterns, **{"size": 60, **recipe}))


def pinned_to_built_ins(recipe: Recipe, names: Collection[str]) -> Recipe:
    """Give the recipe its own copy of each built-in list among `names` that it uses."""
    lists = built_in_lists()
    texts = (text for pattern in recipe.patterns for text in (*pattern.parts, *pattern.changed))
    used = {list_name(slot, lists) for text in texts for slot in slots(text)} & set(names) & set(lists)
    copies = {name: write_list(lists[name].entries, lists[name].forms) for name in sorted(used)}
    return replace(recipe, words={**copies, **recipe.words})
