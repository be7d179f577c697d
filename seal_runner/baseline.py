"""A baseline: how each case came out for the model that later ones are compared with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from seal_runner.errors import RunError
from seal_runner.files import FORMAT
from seal_runner.judge import STATUSES, Outcome
from seal_runner.textio import json_document, parse_json


class Baseline(NamedTuple):
    model: str
    statuses: dict[str, str]


def baseline_of(model: str, outcomes: Mapping[str, Outcome]) -> Baseline:
    return Baseline(model, {case_id: outcome.status for case_id, outcome in outcomes.items()})


def render_baseline(baseline: Baseline) -> str:
    """One case a line, in a fixed order, so that a moved baseline is easy to review."""
    return json_document({"format": FORMAT, "model": baseline.model, "cases": dict(sorted(baseline.statuses.items()))})


def parse_baseline(text: str, name: str) -> Baseline:
    record = parse_json(text, name)
    cases = record.get("cases") if isinstance(record, dict) and record.get("format") == FORMAT else None
    if not isinstance(cases, dict) or any(status not in STATUSES for status in cases.values()):
        raise RunError(f"{name} is not a baseline. Make one with --no-baseline --save-baseline FILE.")
    return Baseline(str(record.get("model", "")), cases)
