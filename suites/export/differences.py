"""What changed between two states of a suite."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from seal_runner.baseline import Baseline
from seal_runner.decision import threshold_change
from seal_runner.judge import FAIL
from seal_runner.suite import Case, Suite

_LABELS_LISTED = 10


@dataclass
class Differences:
    """`changed` pairs a case's old and new forms. `settings` describes every other change, one sentence each."""

    added: list[Case] = field(default_factory=list)
    removed: list[Case] = field(default_factory=list)
    changed: list[tuple[Case, Case]] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed or self.settings)

    def as_record(self) -> dict[str, Any]:
        return {
            "added": [vars(case) for case in self.added],
            "removed": [vars(case) for case in self.removed],
            "changed": [{"before": vars(before), "after": vars(after)} for before, after in self.changed],
            "settings": self.settings,
        }


def differences(
    old: Suite, new: Suite, old_baseline: Baseline | None = None, new_baseline: Baseline | None = None
) -> Differences:
    found = Differences(settings=[*_suite_changes(old, new), *_test_changes(old, new)])
    by_id = {case.id: case for case in old.cases}
    new_ids = {case.id for case in new.cases}
    # A relabelled case has a new id, so the rest are matched by their text.
    by_text = defaultdict(list)
    for case in old.cases:
        if case.id not in new_ids:
            by_text[case.inputs, case.group].append(case)
    for case in new.cases:
        before = by_id.pop(case.id, None)
        if before is None and (alike := by_text[case.inputs, case.group]):
            # Several tests can hold one text.
            alike.remove(before := next((one for one in alike if one.test == case.test), alike[0]))
            del by_id[before.id]
        if before is None:
            found.added.append(case)
        elif replace(before, test=case.test) != case:  # Renaming a test changes none of its cases.
            found.changed.append((before, case))
    found.removed = list(by_id.values())

    def today(label: str) -> str:
        return new.former_labels.get(label, label)

    # A renamed label changes hundreds of cases, which would bury the few that were corrected.
    found.changed.sort(key=lambda pair: pair[0].expect != tuple(map(today, pair[0].expect)) == pair[1].expect)
    shared = new_ids.intersection(case.id for case in old.cases)
    if _within(old_baseline, shared) != _within(new_baseline, shared):
        found.settings.append(f"Baseline: {_describe(old_baseline)} → {_describe(new_baseline)}")
    if old_baseline and new_baseline and (change := threshold_change(old_baseline, new_baseline, today)):
        found.settings.append(f"Thresholds: {change}")
    return found


def _suite_changes(old: Suite, new: Suite) -> Iterator[str]:
    for title, before, after in [
        ("Name", old.name, new.name),
        ("Labels", *_differing_labels(old, new)),
        ("Neutral band", old.neutral_band, new.neutral_band),
        ("The build fails when", old.gate.describe(), new.gate.describe()),
        ("Limits on metrics", *("; ".join(limit.describe() for limit in one.gate.metrics) for one in (old, new))),
    ]:
        if before != after:
            yield f"{title}: {_show(before)} → {_show(after)}"


def _differing_labels(old: Suite, new: Suite) -> Iterator[str]:
    """Of a long list, only those that came or went."""
    shared = set(old.labels) & set(new.labels)
    is_long = len(shared) > _LABELS_LISTED and set(old.labels) != set(new.labels)
    for labels in (old.labels, new.labels):
        yield ", ".join(label for label in labels if not (is_long and label in shared))


def _test_changes(old: Suite, new: Suite) -> Iterator[str]:
    before, after = ({test.name: asdict(test) for test in suite.tests} for suite in (old, new))
    # A test's cases keep their ids when it is renamed.
    old_tests = {case.id: case.test for case in old.cases}
    links = {(case.test, old_tests[case.id]) for case in new.cases if case.id in old_tests}
    was = {name: earlier for name, earlier in sorted(links) if not {(name, name), (earlier, earlier)} & links}
    was = {name: name for name in after if name in before and name not in was.values()} | was
    yield from (f"Test removed: {name}" for name in before if name not in was.values())
    for name, test in after.items():
        if name not in was:
            yield f"Test added: {name}"
            continue
        if was[name] != name:
            yield f"Test renamed: {was[name]} → {name}"
        for key, value in test.items():
            if key != "name" and (earlier := before[was[name]][key]) != value:
                yield f"{name}, {key.replace('_', ' ')}: {_show(earlier)} → {_show(value)}"


def _within(baseline: Baseline | None, ids: set[str]) -> list[object]:
    """A baseline that only gained or lost cases along with the suite has not moved."""
    return [
        (
            build.model,
            build.thresholds,
            build.abstain_below,
            {one: build.readings[one].status for one in ids if one in build.readings},
        )
        for build in (baseline.builds if baseline else ())
    ]


def _describe(baseline: Baseline | None) -> str:
    if baseline is None:
        return "none"
    failures = sum(status == FAIL for status in baseline.statuses.values())
    return f"{baseline.title} (fails {failures:,} of {len(baseline.statuses):,})"


def _show(value: object) -> str:
    return "none" if value in (None, "") else str(value)
