"""A suite as two files of plain text: ``manifest.json`` and ``cases.jsonl``."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from seal_runner.errors import RunError
from seal_runner.suite import (
    CLASSIFICATION,
    MARGIN,
    NOISE,
    ONE_BUILD_RULES,
    SIGNIFICANT,
    Case,
    Gate,
    Limit,
    Suite,
    Test,
    parse_input,
    quote,
)
from seal_runner.textio import (
    MAX_DEPTH,
    encode,
    is_too_deep,
    json_document,
    json_line,
    json_lines,
    parse_json,
    read_text,
)
from seal_runner.validation import check_suite

FORMATS = (1, 2)
MANIFEST, CASES, BASELINE, CARD = "manifest.json", "cases.jsonl", "baseline.json", "README.md"

_REQUIRED = object()
_NUMBER = (int, float)
_TYPE_NAMES = {str: "a string", list: "a list", dict: "an object", bool: "true or false", int: "a number"}


def read_suite(folder: Path) -> Suite:
    if not (folder / MANIFEST).is_file():
        raise RunError(f"{folder} is not a suite: it has no {MANIFEST}.")
    return parse_suite(read_text(folder / MANIFEST), read_text(folder / CASES))


def parse_suite(manifest_text: str, cases_text: str) -> Suite:
    manifest = parse_json(manifest_text, MANIFEST)
    if (found := _field(manifest, "format", _NUMBER, MANIFEST)) not in FORMATS:
        raise RunError(
            f"{MANIFEST} has format {found}, and this runner reads up to format {FORMATS[-1]}. Use the suite's run.pyz."
        )
    gate = _field(manifest, "gate", (dict,), MANIFEST, {})
    band = _list_of(manifest, "neutral_band", _NUMBER, MANIFEST)
    suite = Suite(
        name=_field(manifest, "name", (str,), MANIFEST, "Suite"),
        labels=_list_of(manifest, "labels", (str,), MANIFEST),
        tests=tuple(_parse_test(raw) for raw in _field(manifest, "tests", (list,), MANIFEST)),
        cases=tuple(_parse_case(raw, where) for where, raw in json_lines(cases_text, CASES)),
        task=_field(manifest, "task", (str,), MANIFEST, CLASSIFICATION),
        gate=Gate(
            _field(gate, "rule", (str,), MANIFEST, MARGIN if "margin" in gate else Gate.rule),
            _field(gate, "margin", _NUMBER, MANIFEST, Gate.margin),
            _field(gate, "alpha", _NUMBER, MANIFEST, Gate.alpha),
            tuple(_parse_limit(raw) for raw in _field(gate, "metrics", (list,), MANIFEST, ())),
        ),
        neutral_band=band or None,
        origin=_notes(manifest, "origin", MANIFEST),
        former_labels=_field(manifest, "former_labels", (dict,), MANIFEST, {}),
    )
    check_suite(suite)
    if not suite.cases:
        raise RunError(f"{CASES} has no cases, so there is nothing to judge.")
    return suite


def render_suite(suite: Suite) -> dict[str, str]:
    """The two files by name. Defaults are left out, and equal suites give equal text."""
    manifest: dict[str, Any] = {"format": format_of(suite), "name": suite.name, "labels": suite.labels}
    if suite.former_labels:
        manifest["former_labels"] = _sorted(suite.former_labels)
    if suite.task != CLASSIFICATION:
        manifest["task"] = suite.task
    if suite.neutral_band:
        manifest["neutral_band"] = suite.neutral_band
    manifest["gate"] = {"rule": suite.gate.rule}
    if suite.gate.rule == MARGIN:
        manifest["gate"]["margin"] = suite.gate.margin
    if suite.gate.rule in (SIGNIFICANT, NOISE):
        manifest["gate"]["alpha"] = suite.gate.alpha
    if suite.gate.metrics:
        manifest["gate"]["metrics"] = [_limit_record(limit) for limit in suite.gate.metrics]
    if suite.origin:
        manifest["origin"] = suite.origin
    manifest["tests"] = [_test_record(test) for test in suite.tests]
    return {MANIFEST: json_document(manifest), CASES: "".join(json_line(_case_record(case)) for case in suite.cases)}


def format_of(suite: Suite) -> int:
    """2 only where a runner of format 1 would reach another verdict, so that such a runner refuses the suite."""
    return 1 if suite.gate.rule in ONE_BUILD_RULES and not suite.gate.metrics else 2


def render_inputs(suite: Suite) -> str:
    """The start of a predictions file, for a model that runs elsewhere."""
    return "".join(json_line({"input": one}) for one in suite.inputs())


def digest(suite: Suite) -> str:
    """SHA-256 of the content. Layout, line endings, the version number and the baseline do not change it.

    Nor do the labels' old names or the models that chose the cases, which a runner of format 1 passes over.
    """
    tests = tuple(replace(test, chosen_by="") for test in suite.tests)
    files = render_suite(replace(suite, origin={}, former_labels={}, tests=tests))
    return hashlib.sha256(encode(files[MANIFEST] + files[CASES])).hexdigest()


def _parse_test(raw: Any) -> Test:
    name = _field(raw, "name", (str,), f"{MANIFEST}, tests")
    where = f"{MANIFEST}, test {quote(name)}"
    words = ("kind", "capability", "match", "label", "direction", "description", "chosen_by")
    return Test(
        name,
        max_failure_rate=_field(raw, "max_failure_rate", _NUMBER, where, None),
        tolerance=_field(raw, "tolerance", _NUMBER, where, Test.tolerance),
        **{key: _field(raw, key, (str,), where, getattr(Test, key)) for key in words},
    )


def _parse_limit(raw: Any) -> Limit:
    where = f"{MANIFEST}, the gate's metrics"
    metric = _field(raw, "metric", (str,), where)
    # A misspelt key would otherwise leave a limit that checks less than its author believes.
    if unknown := sorted(set(raw) - {each.name for each in fields(Limit)}):
        raise RunError(f"{where}: {quote(unknown[0])} is not a key. Use metric, label, test, min and max_drop.")
    return Limit(
        metric=metric,
        label=_field(raw, "label", (str,), where, ""),
        test=_field(raw, "test", (str,), where, ""),
        min=_field(raw, "min", _NUMBER, where, None),
        max_drop=_field(raw, "max_drop", _NUMBER, where, None),
    )


def _limit_record(limit: Limit) -> dict[str, Any]:
    return {key: value for key, value in asdict(limit).items() if value not in (None, "")}


def _parse_case(raw: Any, where: str) -> Case:
    return Case(
        str(_field(raw, "id", (str, int), where)),
        _field(raw, "test", (str,), where),
        tuple([parse_input(one, where) for one in _field(raw, "inputs", (list,), where)]),
        _list_of(raw, "expect", (str,), where),
        _field(raw, "pinned", (bool,), where, False),
        _field(raw, "group", (str,), where, ""),
        _notes(raw, "source", where),
    )


def _test_record(test: Test) -> dict[str, Any]:
    return {key: value for key, value in asdict(test).items() if key == "kind" or value != getattr(Test, key, None)}


def _case_record(case: Case) -> dict[str, Any]:
    optional = {"expect": case.expect, "pinned": case.pinned, "group": case.group, "source": _sorted(case.source)}
    return {"id": case.id, "test": case.test, "inputs": case.inputs, **{k: v for k, v in optional.items() if v}}


def _sorted(value: Any) -> Any:
    """Keys in one order, since databases hand JSON back in orders of their own."""
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(one) for one in value] if isinstance(value, list) else value


def _field(record: Any, key: str, types: tuple[type, ...], where: str, default: Any = _REQUIRED) -> Any:
    if not isinstance(record, dict):
        raise RunError(f"{where}: expected a JSON object, not {quote(record)}.")
    value = record.get(key)
    if value is None:
        if default is _REQUIRED:
            raise RunError(f'{where}: "{key}" is missing.')
        return default
    if type(value) not in types:
        raise RunError(f'{where}: "{key}" must be {_TYPE_NAMES[types[0]]}, not {quote(value)}.')
    return value


def _notes(record: Any, key: str, where: str) -> dict[str, Any]:
    """An object that may hold anything, as long as it can be written out again."""
    notes = _field(record, key, (dict,), where, {})
    if is_too_deep(notes):
        raise RunError(f'{where}: "{key}" is nested more than {MAX_DEPTH} levels deep.')
    return notes


def _list_of(record: Any, key: str, types: tuple[type, ...], where: str) -> tuple[Any, ...]:
    values = _field(record, key, (list,), where, ())
    for value in values:
        if type(value) not in types:
            raise RunError(f'{where}: each of "{key}" must be {_TYPE_NAMES[types[0]]}, not {quote(value)}.')
    return tuple(values)
