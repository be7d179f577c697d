"""A damaged suite is read or refused, and soon."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_runner.errors import RunError
from seal_runner.files import digest, parse_suite, render_suite
from tests.support.caps import capped, fuzzing

MANIFEST = {
    "format": 2,
    "name": "Reviews",
    "labels": ["bad", "so-so", "good"],
    "former_labels": {"poor": "bad"},
    "task": "classification",
    "neutral_band": [0.3, 0.7],
    "origin": {"version": 1},
    "gate": {
        "rule": "noise",
        "alpha": 0.05,
        "margin": 0,
        "metrics": [{"metric": "recall", "label": "bad", "min": 0.5}],
    },
    "tests": [{"name": "a", "max_failure_rate": 0.1}, {"name": "b", "kind": "dir", "label": "bad", "direction": "up"}],
}
CASES = [
    {"id": "1", "test": "a", "inputs": ["x"], "expect": ["good"], "pinned": True, "group": "g", "source": {"k": 1}},
    {"id": 2, "test": "b", "inputs": [["x", "y"], ["y", "x"]]},
]
ODD_VALUES = [
    *("null", "true", "0", "-1", "1e999", "NaN", "9" * 400, "9" * 5000, '""', '"a"', '"\\ud800"', '"\\u0000"'),
    *("[]", "{}", "[[]]", "[null]", '["a","a"]', '{"a":[]}', f'"{"x" * 200_000}"'),
    *("[" * depth + "]" * depth for depth in (400, 800, 100_000)),
    *('{"a":' * depth + "1" + "}" * depth for depth in (400, 800)),
]


def places_in(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(*path, key), *places_in(value[key], (*path, key))]]


def files_with(place, odd):
    value = both = json.loads(json.dumps([MANIFEST, *CASES]))
    for key in place[:-1]:
        value = value[key]
    value[place[-1]] = "ODD"
    manifest, *cases = (json.dumps(each).replace('"ODD"', odd) for each in both)
    return manifest, "\n".join(cases)


def read_or_refuse(manifest, cases):
    with suppress(RunError):
        suite = parse_suite(manifest, cases)
        assert digest(parse_suite(*render_suite(suite).values())) == digest(suite)


def test_any_value_in_any_place_is_read_or_refused():
    assert parse_suite(*files_with((0, "name"), '"Whole"')).name == "Whole"
    with capped(seconds=20):
        for place in places_in([MANIFEST, *CASES]):
            for odd in ODD_VALUES:
                read_or_refuse(*files_with(place, odd))


@fuzzing
@given(st.integers(0, 1), st.integers(0, 450), st.integers(0, 30), st.text('{}[]",:\\\n 0-ea\ufeff\u2028', max_size=4))
def test_damaged_text_is_read_or_refused(which, start, length, inserted):
    files = list(files_with((0, "name"), '"Reviews"'))
    files[which] = files[which][:start] + inserted + files[which][start + length :]
    with capped():
        read_or_refuse(*files)


@pytest.mark.parametrize("part", ["former_labels", "tests", "metrics"])
def test_a_very_wide_manifest_is_read(part):
    labels = [f"label {n}" for n in range(30_000)]
    wide = {
        "former_labels": {"former_labels": {f"old {label}": labels[-1] for label in labels}},
        "tests": {"tests": [{"name": name, "kind": "dir", "label": labels[-1], "direction": "up"} for name in labels]},
        "metrics": {"gate": {"metrics": [{"metric": "recall", "label": labels[-1], "min": 0}] * len(labels)}},
    }
    manifest = {"format": 2, "labels": labels, "tests": [{"name": labels[0]}], **wide[part]}
    case = {"id": 1, "test": labels[0], "inputs": ["x"], "expect": labels[:1]}
    with capped():
        assert len(parse_suite(json.dumps(manifest), json.dumps(case)).labels) == 30_000
