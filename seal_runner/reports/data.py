"""The report that scripts read, printed by ``--json``."""

from __future__ import annotations

import json
from typing import Any

from seal_runner.metrics import measure
from seal_runner.reports.report import Report


def render_json(report: Report) -> str:
    return json.dumps(report_record(report), ensure_ascii=False) + "\n"


def report_record(report: Report) -> dict[str, Any]:
    """``tests`` refer to cases by id, and ``details`` describes each case that they name.

    ``reasons`` and ``overall`` are those of the suite as a whole.
    """
    tests, noise = report.verdict.tests, report.verdict.noise
    return {
        "passed": report.verdict.passed,
        "summary": report.headline,
        "suite": report.suite.name,
        "version": report.suite.origin.get("version"),
        "model": report.model,
        "rule": report.suite.gate.rule,
        "had_rule": report.verdict.had_rule,
        "reasons": report.verdict.reasons,
        "baseline_builds": len(report.baseline.builds) if report.baseline else 0,
        "overall": vars(noise.overall) if noise and noise.overall else None,
        "can_detect": vars(report.sensitivity) if report.sensitivity else None,
        "metrics": measure(report.counts),
        "limits": [
            {**vars(result), **vars(result.limit), "limit": result.limit.describe(), "passed": not result.reasons}
            for result in report.verdict.limits
        ],
        "invalid": report.invalid,
        "strays": report.strays,
        "abstained": report.abstained,
        "notes": report.remarks(),
        "tests": [{**vars(test), "failure_rate": test.failure_rate, "passed": not test.reasons} for test in tests],
        "details": {one: _details(report, one) for test in tests for one in (*test.failing, *test.newly_fixed)},
    }


def _details(report: Report, case_id: str) -> dict[str, Any]:
    case = report.cases[case_id]
    return {
        "inputs": case.inputs,
        "expect": case.expect,
        **report.outcomes[case_id]._asdict(),
        "finding": report.describe(case_id).finding,
    }
