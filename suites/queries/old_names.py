"""Suites and builds from either side of a rename or a merge, and how they are made to understand each other."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from analysis.models.runs import ModelRun
from seal_platform.projects.label_columns import originals
from seal_platform.projects.models import LabelChange
from seal_platform.projects.naming import Naming, Renaming
from seal_platform.projects.queries.label_changes import changes_since
from seal_runner import suite as runner
from seal_runner.builds import Build, CaseReading
from seal_runner.decision import DecisionRule
from seal_runner.mapping import LabelMapping, map_scores
from seal_runner.predictions import Prediction
from suites.models.versions import SuiteVersion


def renamed_recipe(renaming: Renaming, recipe: dict[str, Any]) -> dict[str, Any]:
    patterns = [renaming.within(pattern, "expect") for pattern in recipe.get("patterns", ())]
    return renaming.within(recipe, "expect", "label", "only_label") | {"patterns": patterns}


def outdated_by(version: SuiteVersion) -> list[str]:
    """A sentence for each change that its labels have missed."""
    suite = version.suite
    changes = changes_since(version.project, version.created_at).select_related("made_by", "undone_by").order_by("pk")
    # Changes can cancel out, and freezing then finds that the draft is this very version.
    if changes and suite.frozen_edits == suite.edits and version == suite.versions.first():
        return []
    return [
        f"{change.undone_by} undid the change that {change}." if change.undone_at else f"{change.made_by} {change}."
        for change in changes
        if suite.labels is None or _names_in(change) & set(suite.labels)
    ]


def _names_in(change: LabelChange) -> set[str]:
    return {change.name, *change.new_names}


def mapping_for(run: ModelRun, labels: Collection[str]) -> LabelMapping:
    """The run's mapping into a suite's labels, which may have been frozen before a rename or a merge."""
    at_first = originals(ModelRun, "mapping", [run.pk]).get(run.pk, {})
    return named_as_in(labels, run.mapping, run.project.naming(), at_first)


def named_as_in(
    labels: Collection[str], mapping: LabelMapping, naming: Naming, at_first: LabelMapping | None = None
) -> dict[str, str | None]:
    """A mapping with each target under the name that these labels have for it."""

    def target_then(label: str, target: str) -> str:
        # Where they tell two labels apart that have been merged since, the model's own answer decides.
        names = ((at_first or {}).get(label), label, target, *labels)
        return next((name for name in names if name and name in labels and naming.today(name) == target), target)

    return {label: target and target_then(label, target) for label, target in mapping.items()}


def in_todays_labels(build: Build, old: runner.Suite, draft: runner.Suite, naming: Naming) -> Build:
    """A build that was judged on `old`, as if its labels had been renamed and merged then.

    A case on which its answer cannot be told is left out, so that the same model never fails its own baseline.
    """
    # Where `draft` is itself a frozen version, the labels may have been renamed again since.
    own = {naming.today(label): label for label in draft.labels}
    renamed = {label: own.get(naming.today(label), label) for label in old.labels if label not in draft.labels}
    renamed = {label: name for label, name in renamed.items() if name != label}
    if not renamed:
        return build

    def today(label: str) -> str:
        return renamed.get(label, label)

    def by_content(suite: runner.Suite) -> dict[Any, list[str]]:
        tests, found = {test.name: test for test in suite.tests}, defaultdict(list)
        for case in suite.cases:
            test = tests[case.test]
            judged_by = test.kind, test.match, today(test.label), test.direction, test.tolerance
            found[judged_by, case.inputs, frozenset(map(today, case.expect)), case.group].append(case.id)
        return found

    thresholds = {own.get(name, name): p for name, p in naming.renaming().settings(build.thresholds).items()}
    rule = DecisionRule(draft.labels, draft.multi_label, thresholds, build.abstain_below)
    then, parts = by_content(old), defaultdict(list)
    for label in old.labels:
        parts[today(label)].append(label)
    merges = [labels for labels in parts.values() if len(labels) > 1]
    readings = {
        case: _renamed_reading(reading, renamed, rule)
        for case, reading in build.readings.items()
        if rule.multi_label or not any(_is_in_doubt(scores, merges) for scores in reading.scores)
    }
    under_new_ids = {
        case: reading
        for content, cases in by_content(draft).items()
        if (reading := next(filter(None, map(readings.get, then.get(content, ()))), None))
        for case in cases
    }
    judged = replace(build, readings=under_new_ids, thresholds=thresholds).judged_by(draft)
    # The old ids stay, for the cases whose labels have also been corrected since.
    return replace(judged, readings=readings | judged.readings)


def _is_in_doubt(scores: Mapping[str, float], merges: list[list[str]]) -> bool:
    """A build keeps only its likeliest scores. Whether those that it dropped could make a merged label its answer."""
    sums = [sum(scores.get(label, 0) for label in labels) for labels in merges]
    best, dropped = max([*scores.values(), *sums]), max(0, 1 - sum(scores.values()))
    return any(
        known < best <= known + dropped and not scores.keys() >= set(labels)
        for known, labels in zip(sums, merges, strict=True)
    )


def _renamed_reading(reading: CaseReading, renamed: Mapping[str, str], rule: DecisionRule) -> CaseReading:
    def names_of(answer: str) -> str:
        labels = answer.split(", ") if rule.multi_label and answer not in renamed else [answer]
        return ", ".join(dict.fromkeys(renamed.get(label, label) for label in labels))

    answers, scores = [names_of(answer) for answer in reading.answers], []
    for at, own in enumerate(reading.scores):
        mapping = {label: renamed.get(label, label) for label in own}
        scores.append({k: min(p, 1.0) for k, p in map_scores(own, mapping, multi_label=rule.multi_label).items()})
        # Two scores that are added up can overtake a third.
        if len(scores[at]) < len(own) and not rule.multi_label:
            answers[at] = next(iter(rule.decide(Prediction(scores[at])).labels), answers[at])
    return CaseReading(reading.status, tuple(answers), tuple(scores))
