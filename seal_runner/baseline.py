"""A baseline: the equally good builds that later ones are compared with, and its file."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from seal_runner.builds import Build, CaseReading, build_record, parse_build, parse_thresholds, thresholds_record
from seal_runner.errors import RunError
from seal_runner.judge import STATUSES
from seal_runner.textio import json_document, parse_json

# A runner that knows of only one build reads "cases" and passes over "builds", so both fit in format 1. It would pass
# over a single-label model's thresholds too, and reach a wrong verdict, so a baseline that has any is format 2.
FORMATS = (1, 2)
MOST_BUILDS = 10


@dataclass(frozen=True)
class Baseline:
    """One build or more, oldest first. The rule "noise" uses them all, and the other rules use ``statuses``."""

    builds: tuple[Build, ...]

    @classmethod
    def of_statuses(
        cls,
        model: str,
        statuses: Mapping[str, str],
        thresholds: Mapping[str, float] | None = None,
        abstain_below: float | None = None,
    ) -> Baseline:
        """One build, of which only passes and failures are known."""
        readings = {case_id: CaseReading(status) for case_id, status in statuses.items()}
        return cls((Build(model, readings, dict(thresholds or {}), abstain_below),))

    @property
    def model(self) -> str:
        return self.builds[-1].model

    @property
    def title(self) -> str:
        return f"{self.model}, the newest of {len(self.builds)} builds" if len(self.builds) > 1 else self.model

    @property
    def thresholds(self) -> dict[str, float]:
        """The newest build's. A run that gives none of its own takes them."""
        return self.builds[-1].thresholds

    @property
    def abstain_below(self) -> float | None:
        return self.builds[-1].abstain_below

    @cached_property
    def statuses(self) -> dict[str, str]:
        """Each case's status in the newest build that has it."""
        return {case_id: one.status for build in self.builds for case_id, one in build.readings.items()}

    def within(self, case_ids: Collection[str]) -> Baseline | None:
        """Only these cases, and only the builds that have any of them."""
        return gather(
            replace(build, readings={one: reading for one, reading in build.readings.items() if one in case_ids})
            for build in self.builds
        )

    def as_detailed_as(self, other: Baseline) -> Baseline:
        """Without answers and probabilities if ``other`` has none, so that the two can be compared."""
        if len(self.builds) > 1 or any(one.answers for build in other.builds for one in build.readings.values()):
            return self
        return Baseline.of_statuses(self.model, self.statuses, self.thresholds, self.abstain_below)


def gather(builds: Iterable[Build]) -> Baseline | None:
    """The latest builds that have any case, each model once: a repeat would make builds seem to differ less."""
    kept: list[Build] = []
    for build in builds:
        if twin := next((one for one in kept if build.repeats(one)), None):
            kept.remove(twin)
            # The first name stays, since tests name the model that chose their cases.
            richer = {one: old for one, old in twin.readings.items() if old.scores and one in build.readings}
            fresh = {one: new for one, new in build.readings.items() if new.scores or one not in richer}
            kept.append(replace(build, model=twin.model, readings={**twin.readings, **fresh}))
        elif build.readings:
            kept.append(build)
    return Baseline(tuple(kept[-MOST_BUILDS:])) if kept else None


def baseline_record(baseline: Baseline, *, multi_label: bool = False) -> dict[str, Any]:
    thresholds = thresholds_record(baseline.builds[-1])
    return {
        "format": 2 if thresholds and not multi_label else 1,
        "model": baseline.model,
        **thresholds,
        "cases": dict(sorted(baseline.statuses.items())),
        "builds": [build_record(build) for build in baseline.builds],
    }


def render_baseline(baseline: Baseline, *, multi_label: bool = False) -> str:
    """One case a line and one build after another, so that adding a build leaves the others' lines alone."""
    record = baseline_record(baseline, multi_label=multi_label)
    builds = ",\n".join(map(_render_build, record.pop("builds")))
    head = json_document(record).removesuffix("\n}\n")
    return f'{head},\n  "builds": [\n{builds}\n  ]\n}}\n'


def parse_baseline(text: str, name: str) -> Baseline:
    return baseline_from(parse_json(text, name), name)


def baseline_from(record: Any, name: str) -> Baseline:
    """The reverse of ``baseline_record``."""
    cases = record.get("cases") if isinstance(record, dict) and record.get("format") in FORMATS else None
    if not isinstance(cases, dict) or any(status not in STATUSES for status in cases.values()):
        raise RunError(f"{name} is not a baseline. Make one with --no-baseline --save-baseline FILE.")
    thresholds, abstain_below = parse_thresholds(record, name)
    if not record.get("builds"):
        return Baseline.of_statuses(str(record.get("model", "")), cases, thresholds, abstain_below)
    if not isinstance(record["builds"], list):
        raise RunError(f'{name}: "builds" must be a list.')
    builds = [parse_build(raw, f"{name}, build {number}") for number, raw in enumerate(record["builds"], 1)]
    return _as_edited(builds, cases, thresholds, abstain_below)


def _as_edited(
    builds: list[Build], statuses: dict[str, str], thresholds: dict[str, float], abstain_below: float | None
) -> Baseline:
    """People edit "cases" and "thresholds" by hand, as to accept one failure, and those then hold."""
    recorded = Baseline(tuple(builds))
    if (recorded.statuses, recorded.thresholds, recorded.abstain_below) == (statuses, thresholds, abstain_below):
        return recorded
    *earlier, newest = (
        replace(build, readings={one: reading for one, reading in build.readings.items() if one in statuses})
        for build in builds
    )
    edits = {one: CaseReading(status) for one, status in statuses.items() if recorded.statuses.get(one) != status}
    return Baseline((*earlier, Build(newest.model, {**newest.readings, **edits}, thresholds, abstain_below)))


def _render_build(record: dict[str, Any]) -> str:
    def entry(key: str, value: object) -> str:
        return json.dumps({key: value}, ensure_ascii=False)[1:-1]

    cases = ",\n".join(f"        {entry(*case)}" for case in record.pop("cases").items())
    head = "".join(f"      {entry(*setting)},\n" for setting in record.items())
    return f'    {{\n{head}      "cases": {{\n{cases}\n      }}\n    }}'
