"""Chooses the recipe that the editor opens with, so that its preview is never blank."""

from contextlib import suppress
from dataclasses import replace

from seal_platform.errors import BadInput
from seal_runner.suite import PAIRS, QUESTION_ANSWERING
from suites.methods.generation import Setting, generate
from suites.methods.recipes import Pattern, Recipe
from suites.methods.starter_suites import starters


def first_draft(setting: Setting, kind: str, capability: str = "") -> Recipe:
    """Return a starter test of this capability and kind if one fits the labels, and else a plain recipe of the kind.

    Only a test that expects a label comes with one. Any other would carry it unseen into the person's training data.
    """
    recipe = _example(setting, kind, capability)
    if kind == "mft" or setting.task == QUESTION_ANSWERING:
        return recipe
    return replace(recipe, expect=[], patterns=[replace(pattern, expect=()) for pattern in recipe.patterns])


def _example(setting: Setting, kind: str, capability: str) -> Recipe:
    for test in (test for starter in starters().values() if starter.task == setting.task for test in starter.tests):
        if (test.capability, test.recipe.kind) == (capability, kind):
            expect = [answer for answer in test.recipe.expect if answer in setting.labels or "{" in answer]
            recipe = replace(test.recipe, expect=expect)
            with suppress(BadInput):
                generate(recipe, setting)
                return recipe
    return _plain(setting, kind)


def _plain(setting: Setting, kind: str) -> Recipe:
    labels = {label.casefold(): label for label in setting.labels}
    parts, expect = ["{name} wrote to us from {city}."], []
    if setting.task == QUESTION_ANSWERING:
        parts, expect = ["{name1} is {adj.comparative} than {name2}.", "Who is {adj.comparative}?"], ["{name1}"]
        kind = "inv" if kind == "dir" else kind
    elif setting.task == PAIRS:
        parts = ["Does {name} work as {a:job}?", "Is {name} {a:job}?"]
    elif "negative" in labels:
        parts, expect = ["The {thing} was not {positive}."], [labels["negative"]]
    changes = {"mft": [], "inv": ["typos"], "dir": ["add_negative"]}[kind]
    return Recipe(
        kind=kind, patterns=[Pattern(parts)], expect=expect, perturbations=changes, label=labels.get("positive", "")
    )
