"""A recipe and its cases in the runner's own terms, so that they are judged like any other test."""

from collections.abc import Iterable, Mapping
from typing import Any

from seal_runner.suite import Case, Input, Test
from suites.methods.generation import MadeCase
from suites.methods.perturbations import Parts
from suites.methods.recipes import Recipe


def as_input(parts: Parts) -> Input:
    """Turn the parts of an input into the runner's form: a text, or a pair of texts."""
    return parts[0] if len(parts) == 1 else (parts[0], parts[1])


def as_parts(one: Input | list[str]) -> Parts:
    """Turn the runner's form of an input into a tuple of its texts."""
    return (one,) if isinstance(one, str) else tuple(one)


def as_test(recipe: Recipe, name: str, capability: str = "", max_failure_rate: float | None = None) -> Test:
    """Describe a recipe as one of the runner's tests."""
    label, direction = (recipe.label, recipe.direction) if recipe.kind == "dir" else ("", "")
    return Test(
        name, recipe.kind, capability, max_failure_rate, tolerance=recipe.tolerance, label=label, direction=direction
    )


def as_cases(test: Test, made: Iterable[MadeCase]) -> tuple[Case, ...]:
    """Turn generated cases into the runner's cases of `test`, numbered from 0."""
    return tuple(
        Case(
            f"{test.name}-{number}",
            test.name,
            tuple(map(as_input, case.inputs)),
            case.expect if test.kind == "mft" else (),
            group=case.group,
            source=_provenance(vars(case)),
        )
        for number, case in enumerate(made)
    )


def as_made(case: Case) -> MadeCase:
    """Turn one of the runner's cases back into a generated case."""
    return MadeCase(
        inputs=tuple(map(as_parts, case.inputs)), expect=case.expect, group=case.group, **_provenance(case.source)
    )


def _provenance(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: fields[key] for key in ("words", "changed_from") if fields.get(key)}
