"""A baseline: how each case came out for the model that later ones are compared with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from seal_runner.errors import RunError
from seal_runner.files import FORMAT
from seal_runner.judge import STATUSES, Outcome
from seal_runner.textio import json_document, parse_json


class Baseline(NamedTuple):
    """``thresholds`` are those that its exact matches were judged by. A run that gives none of its own takes them."""

    model: str
    statuses: dict[str, str]
    thresholds: dict[str, float] | None = None


def baseline_of(model: str, outcomes: Mapping[str, Outcome], thresholds: dict[str, float] | None = None) -> Baseline:
    return Baseline(model, {case_id: outcome.status for case_id, outcome in outcomes.items()}, thresholds or None)


def render_baseline(baseline: Baseline) -> str:
    """One case a line, in a fixed order, so that a moved baseline is easy to review."""
    thresholds = {"thresholds": dict(sorted(baseline.thresholds.items()))} if baseline.thresholds else {}
    cases = dict(sorted(baseline.statuses.items()))
    return json_document({"format": FORMAT, "model": baseline.model, **thresholds, "cases": cases})


def parse_baseline(text: str, name: str) -> Baseline:
    record = parse_json(text, name)
    cases = record.get("cases") if isinstance(record, dict) and record.get("format") == FORMAT else None
    if not isinstance(cases, dict) or any(status not in STATUSES for status in cases.values()):
        raise RunError(f"{name} is not a baseline. Make one with --no-baseline --save-baseline FILE.")
    thresholds = record.get("thresholds") or {}
    if not isinstance(thresholds, dict) or not all(
        type(p) in (int, float) and 0 <= p <= 1 for p in thresholds.values()
    ):
        raise RunError(f'{name}: "thresholds" must give each label a probability from 0 to 1.')
    return Baseline(str(record.get("model", "")), cases, thresholds or None)
