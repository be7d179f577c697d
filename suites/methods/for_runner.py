"""A recipe and its cases in the runner's own terms, so that they are judged like any other test."""

from collections.abc import Iterable, Mapping
from typing import Any

from seal_runner.suite import Case, Input, Test
from suites.methods.generation import MadeCase
from suites.methods.perturbations import Parts
from suites.methods.recipes import Recipe


def as_input(parts: Parts) -> Input:
    return parts[0] if len(parts) == 1 else (parts[0], parts[1])


def as_parts(one: Input | list[str]) -> Parts:
    return (one,) if isinstance(one, str) else tuple(one)


def as_test(recipe: Recipe, name: str, capability: str = "", max_failure_rate: float | None = None) -> Test:
    label, direction = (recipe.label, recipe.direction) if recipe.kind == "dir" else ("", "")
    return Test(
        name, recipe.kind, capability, max_failure_rate, tolerance=recipe.tolerance, label=label, direction=direction
    )


def as_cases(test: Test, made: Iterable[MadeCase]) -> tuple[Case, ...]:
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
    return MadeCase(tuple(map(as_parts, case.inputs)), case.expect, case.group, **_provenance(case.source))


def _provenance(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: fields[key] for key in ("words", "changed_from") if fields.get(key)}
