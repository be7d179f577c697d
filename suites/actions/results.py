"""Storing builds, whether CI pushed them or the server ran them."""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from django.db import transaction

from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.artifacts import save_file
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User
from seal_runner import suite as runner
from seal_runner.baseline import Baseline, baseline_from, baseline_record
from seal_runner.builds import Build, build_record, parse_build, record_build
from seal_runner.gate import TestResult, apply_gate
from seal_runner.judge import STATUSES, Outcome
from seal_runner.limits import LimitResult
from seal_runner.metrics import measure
from seal_runner.reports.report import Report
from seal_runner.validation import check_gate, check_limits
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.models.versions import SuiteVersion
from suites.queries.results import SAME_AS_VERSION
from suites.queries.standing import verdict_of
from suites.queries.versions import load_baseline, load_version


@transaction.atomic
def store_result(user: User, version: SuiteVersion, report: Report, key: str = "", **fields: Any) -> SuiteResult:
    """`fields` are SuiteResult's. Storing the same `key` again returns the first result."""
    require(user, version.project, Can.EDIT)
    SuiteVersion.stored.select_for_update().get(pk=version.pk)
    if key and (earlier := version.results.filter(key=key).first()):
        return earlier
    baseline = report.baseline and baseline_record(report.baseline)
    stored = {
        "gate": asdict(report.suite.gate),
        "baseline": SAME_AS_VERSION if baseline and report.baseline == load_baseline(version) else baseline,
        "build": build_record(report.as_build()),
        "outcomes": report.outcomes,
        "notes": report.notes,
        "thresholds": report.thresholds,
    }
    pinned = {case.test for case in report.suite.cases if case.pinned}
    result = SuiteResult.objects.create(
        version=version,
        key=key or uuid.uuid4().hex,
        model=report.model[:300],
        passed=report.verdict.passed,
        had_rule=report.verdict.had_rule,
        tests=[_summary(test, pinned) for test in report.verdict.tests],
        metrics=measure(report.counts),
        limits=[_limit_summary(limit) for limit in report.verdict.limits],
        outcomes=save_file(version.project, "outcomes.json", json.dumps(stored).encode()),
        created_by=user,
        **fields,
    )
    summary = f"ran {result.title} on {version}, and it {verdict_of(result)}"
    record(version.project, user, "suite.ran", summary, suite=version.suite_id, result=result.pk)
    return result


def _summary(test: TestResult, with_pins: set[str]) -> dict[str, Any]:
    kept = ("name", "kind", "capability", "max_failure_rate", "cases", "failures", "skipped", "groups", "reasons")
    had_rule = bool(test.compared) or test.max_failure_rate is not None or test.name in with_pins
    changes = {"newly_failing": len(test.newly_failing), "newly_fixed": len(test.newly_fixed)}
    return {**{name: getattr(test, name) for name in kept}, **changes, "had_rule": had_rule}


def _limit_summary(result: LimitResult) -> dict[str, Any]:
    return {"limit": asdict(result.limit), "value": result.value, "failed": bool(result.reasons)}


def push_result(
    user: User,
    suite: Suite,
    *,
    digest: str,
    model: str,
    outcomes: Mapping[str, Any],
    version: int | None = None,
    gate: Mapping[str, Any] | None = None,
    baseline: Mapping[str, Any] | None = None,
    build: Mapping[str, Any] | None = None,
    notes: Sequence[str] = (),
    thresholds: Mapping[str, float] | None = None,
    **fields: Any,
) -> SuiteResult:
    """A run from CI. The verdict is worked out again here, from the outcomes and the rule and baseline that CI used.

    With no `gate` or `baseline`, the version's own apply. `build` has the run's probabilities.
    `fields` are `key`, `commit` and `branch`.
    """
    require(user, suite.project, Can.EDIT)
    same_content = suite.versions.filter(digest=digest)
    frozen = same_content.filter(number=version or 0).first() or same_content.first()
    if frozen is None:
        raise Conflict(
            f"These cases are not a version of {suite.name}: the files were edited, or belong to another suite. "
            "Fetch a version with --pull, and make changes on the suite's page."
        )
    content = load_version(frozen)
    if gate:
        content = replace(content, gate=runner.Gate.from_record({**asdict(content.gate), **gate}))
    check_gate(content.gate)
    check_limits(content)
    held_to = load_baseline(frozen) if baseline is None else _pushed_baseline(baseline)
    checked = {case.id: _pushed_outcome(case, outcomes.get(case.id)) for case in content.cases}
    recorded = record_build(content, model, checked, thresholds=thresholds)
    if build is not None:
        recorded = _with_probabilities(recorded, parse_build(build, "The build"))
    verdict = apply_gate(content, checked, held_to, recorded)
    report = Report(content, model, checked, verdict, held_to, list(notes), recorded.thresholds, recorded)
    return store_result(user, frozen, report, pushed=True, **fields)


def _pushed_baseline(record: Mapping[str, Any]) -> Baseline | None:
    return baseline_from({"format": 1, **record}, "The baseline") if record["cases"] else None


def _with_probabilities(recorded: Build, sent: Build) -> Build:
    for case_id, reading in recorded.readings.items():
        if case_id not in sent.readings or sent.readings[case_id]._replace(scores=()) != reading:
            raise BadInput(f"“build” and “outcomes” disagree on the case {case_id}. They must come from one run.")
    readings = {case_id: sent.readings[case_id] for case_id in recorded.readings}
    return replace(recorded, readings=readings, abstain_below=sent.abstain_below)


def _pushed_outcome(case: runner.Case, raw: Any) -> Outcome:
    places = range(len(case.inputs))
    match raw:
        case None:
            raise BadInput(f"There is no outcome for the case {case.id}. A result covers every case of its version.")
        case [str(status), list(answers), list(failed_at)] if (
            status in STATUSES
            and len(answers) == len(places)
            and all(map(_is_answer, answers))
            and all(type(at) is int and at in places for at in failed_at)
        ):
            return Outcome(status, tuple(map(tuple, answers)), tuple(failed_at))
    raise BadInput(f"The outcome of the case {case.id} must be [status, [[label, probability], ...], [index, ...]].")


def _is_answer(raw: Any) -> bool:
    match raw:
        case [str(label), None | int() | float() as probability]:
            # JSON can hold half a surrogate pair, which no page can show.
            return label.encode(errors="ignore").decode() == label and -1 < (probability or 0) < 2
    return False
