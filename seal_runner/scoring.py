"""From a model's predictions to a report. The command line and the server both go through here."""

from __future__ import annotations

from collections.abc import Mapping

from seal_runner.alignment import align
from seal_runner.baseline import Baseline
from seal_runner.builds import record_build
from seal_runner.gate import apply_gate
from seal_runner.judge import judge
from seal_runner.predictions import Prediction
from seal_runner.reports.report import Report
from seal_runner.suite import Input, Suite


def score(
    suite: Suite,
    model: str,
    predictions: Mapping[Input, Prediction],
    baseline: Baseline | None = None,
    *,
    label_map: Mapping[str, str | None] | None = None,
    thresholds: Mapping[str, float] | None = None,
    neutral_band: tuple[float, float] | None = None,
) -> Report:
    """A label with no threshold given takes the baseline's, so that the baseline's own model always equals it."""
    aligned = align(suite, predictions, label_map, neutral_band)
    inherited = baseline.thresholds if baseline else {}
    used = {**inherited, **(thresholds or {})} if suite.multi_label else {}
    notes = aligned.notes
    if taken := sorted({p for label, p in used.items() if label not in (thresholds or {})}):
        values = f"{taken[0]:g}" if len(taken) == 1 else f"{taken[0]:g} to {taken[-1]:g}"
        notes = [*notes, f"Thresholds are the baseline's ({values}). --threshold gives others."]
    outcomes = judge(suite, aligned.predictions, used)
    build = record_build(suite, model, outcomes, aligned.predictions, used)
    return Report(suite, model, outcomes, apply_gate(suite, outcomes, baseline, build), baseline, notes, used, build)
