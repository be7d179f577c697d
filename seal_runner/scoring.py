"""From a model's predictions to a report. The command line and the server both go through here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from seal_runner.alignment import align
from seal_runner.baseline import Baseline
from seal_runner.builds import record_build
from seal_runner.decision import DecisionRule, list_thresholds
from seal_runner.gate import apply_gate
from seal_runner.judge import judge
from seal_runner.mapping import by_todays_names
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
    abstain_below: float | None = None,
    neutral_band: tuple[float, float] | None = None,
    inherit_thresholds: bool = True,
    prompted: bool = False,
) -> Report:
    """A threshold that is not given is the baseline's, so that the baseline's own model always equals it.

    Without ``inherit_thresholds``, only the given ones apply. An ``abstain_below`` of 0 never abstains.
    ``prompted`` is as for ``align``.
    """
    aligned = align(suite, predictions, label_map, neutral_band, prompted=prompted)
    thresholds = by_todays_names(thresholds or {}, suite.former_labels)
    given = DecisionRule(suite.labels, suite.multi_label, thresholds, abstain_below or None)
    given.check()
    rule = given
    if baseline and inherit_thresholds:
        in_use = _labels_in_use(suite, aligned.predictions) if baseline.thresholds else set()
        inherited = {label: p for label, p in baseline.thresholds.items() if label in in_use}
        abstain_below = baseline.abstain_below if abstain_below is None else given.abstain_below
        rule = replace(given, thresholds={**inherited, **given.thresholds}, abstain_below=abstain_below)
    used = dict(rule.thresholds)
    outcomes = judge(suite, aligned.predictions, used, abstain_below=rule.abstain_below)
    build = record_build(suite, model, outcomes, aligned.predictions, used, rule.abstain_below)
    notes = [*aligned.notes, *_threshold_notes(rule, given, aligned.predictions)]
    verdict = apply_gate(suite, outcomes, baseline, build)
    stray_inputs = frozenset(key for key, one in aligned.predictions.items() if one.is_stray)
    return Report(suite, model, outcomes, verdict, baseline, notes, used, build, aligned.strays, stray_inputs)


def _labels_in_use(suite: Suite, predictions: Mapping[Input, Prediction]) -> set[str]:
    """Without those that no case expects and the model never scores, such as one that was split."""
    if len(suite.labels) == 2:  # The score of one gives the other's.
        return set(suite.labels)
    used = set().union(*(case.expect for case in suite.cases), *(one.scores for one in predictions.values()))
    return used.intersection(suite.labels)


def _threshold_notes(rule: DecisionRule, given: DecisionRule, predictions: Mapping[Input, Prediction]) -> list[str]:
    notes = [] if rule.multi_label else [given.describe()]
    if taken := {label: p for label, p in rule.thresholds.items() if label not in given.thresholds}:
        if rule.multi_label:
            low, high = min(taken.values()), max(taken.values())
            values = f"{low:g}" if low == high else f"{low:g} to {high:g}"
        else:
            values = list_thresholds(taken)
        which = "Other thresholds" if given.thresholds and not rule.multi_label else "Thresholds"
        notes.append(f"{which} are the baseline's ({values}). --threshold gives others.")
    if rule.abstain_below and rule.abstain_below != given.abstain_below:
        notes.append(
            f"It abstains below {rule.abstain_below:g}, as the baseline did. --abstain-below 0 turns that off."
        )
    if rule.describe() and all(one.chosen is not None for one in predictions.values()):
        notes.append("The model gave labels with no probabilities, so no threshold could change an answer.")
    return list(filter(None, notes))
