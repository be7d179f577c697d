"""Reading builds: one in full, two side by side, and many as a trend."""

import json
from dataclasses import replace
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from annotations.models.queues import Queue
from seal_platform.jobs.artifacts import open_file
from seal_runner.baseline import Baseline, baseline_from
from seal_runner.builds import Build, parse_build
from seal_runner.gate import apply_gate
from seal_runner.judge import Outcome
from seal_runner.reports.report import Report
from seal_runner.suite import SIGNIFICANT, Gate
from suites.models.baselines import BaselineBuild
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.models.versions import TRIAL, SuiteVersion
from suites.queries.old_names import in_todays_labels
from suites.queries.versions import load_baseline, load_version

# Stored in place of a build's baseline, which can be ten times its own size.
SAME_AS_VERSION = "version"


def results_of(suite: Suite, branch: str = "", *, trials: bool = False) -> QuerySet[SuiteResult]:
    """Its builds, newest first, and with `trials` also the runs on a draft that was not frozen."""
    results = SuiteResult.objects.filter(version__suite=suite).select_related("version")
    results = results if trials else results.exclude(version__number=TRIAL)
    return results.filter(branch=branch) if branch else results


def with_version_age(results: QuerySet[SuiteResult]) -> QuerySet[SuiteResult]:
    """With `on_earlier_version`: whether the suite has been frozen again since the version that a build ran on.

    Making a passing build the baseline freezes a version too, but running it against itself would tell nothing.
    """
    later = SuiteVersion.objects.filter(suite=OuterRef("version__suite"), number__gt=OuterRef("version__number"))
    other_suite = Exists(later.exclude(digest=OuterRef("version__digest")))
    is_baseline = Exists(BaselineBuild.objects.filter(result=OuterRef("pk"), result__passed=True))
    return results.annotate(on_earlier_version=other_suite | (Exists(later) & ~is_baseline))  # type: ignore[no-redef]


def review_of(result: SuiteResult) -> Queue | None:
    """The latest queue that its new failures were sent to."""
    sent = result.project.queues.filter(selection__source="build", selection__source_url=result.get_absolute_url())
    return sent.exclude(state=Queue.State.FILLING).order_by("pk").last()


def load_report(result: SuiteResult) -> Report:
    """The build as the runner reported it."""
    with open_file(result.outcomes) as file:
        stored = json.load(file)
    suite = replace(load_version(result.version), gate=Gate.from_record(stored["gate"]))
    outcomes = {
        case_id: Outcome(status, tuple(map(tuple, answers)), tuple(failed_at))
        for case_id, (status, answers, failed_at) in stored["outcomes"].items()
    }
    baseline = _stored_baseline(result, stored["baseline"])
    build = parse_build(stored["build"], str(result)) if "build" in stored else None
    verdict = apply_gate(suite, outcomes, baseline, build)
    thresholds = stored.get("thresholds", {})
    return Report(suite, result.model, outcomes, verdict, baseline, stored["notes"], thresholds, build)


def load_build(result: SuiteResult) -> Build:
    """Each case's answers and probabilities, without the work of judging them again."""
    with open_file(result.outcomes) as file:
        stored = json.load(file)
    return parse_build(stored["build"], str(result)) if "build" in stored else load_report(result).as_build()


def _stored_baseline(result: SuiteResult, stored: Any) -> Baseline | None:
    if stored == SAME_AS_VERSION:
        return load_baseline(result.version)
    if isinstance(stored, list):  # Stored when a baseline was one build's statuses.
        return Baseline.of_statuses(*stored)
    return baseline_from(stored, str(result)) if stored else None


def load_outcomes(result: SuiteResult) -> dict[str, Outcome]:
    return load_report(result).outcomes


def compare(before: SuiteResult, after: SuiteResult) -> Report:
    """`after` with `before` as its baseline, on the cases that both have. Each test gets its p-value."""
    build, report = replace(load_build(before), model=str(before)), load_report(after)
    if before.version_id != after.version_id:
        build = in_todays_labels(build, load_version(before.version), report.suite, after.project.naming())
    baseline = Baseline((build,))
    cases = tuple(case for case in report.suite.cases if case.id in baseline.statuses)
    used = {case.test for case in cases}
    suite = replace(
        report.suite,
        tests=tuple(replace(test, max_failure_rate=None) for test in report.suite.tests if test.name in used),
        cases=tuple(replace(case, pinned=False) if case.pinned else case for case in cases),
        gate=replace(report.suite.gate, rule=SIGNIFICANT, metrics=()),
    )
    return Report(suite, str(after), report.outcomes, apply_gate(suite, report.outcomes, baseline), baseline)
