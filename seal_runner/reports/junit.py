"""JUnit XML, which CI servers show as a table of tests."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from seal_runner.gate import TestResult
from seal_runner.reports.report import WHOLE_SUITE, Report, printable, shorten

_CASES_PER_HEADING = 200


def render_junit(report: Report) -> str:
    """One ``testcase`` for each of the suite's tests, failing exactly when that test fails the gate.

    One more stands for the whole suite, where that is judged too.
    """
    tests, overall = report.verdict.tests, report.verdict.reasons
    has_overall = bool(overall or report.verdict.limits or (report.verdict.noise and report.verdict.noise.overall))
    failures = sum(bool(test.reasons) for test in tests) + bool(overall)
    counts = {"tests": str(len(tests) + has_overall), "failures": str(failures), "errors": "0"}
    name = printable(report.suite.name)
    root = Element("testsuites", counts, name=name)
    parent = SubElement(root, "testsuite", counts, name=name, skipped="0", time="0")
    for test in tests:
        element = SubElement(parent, "testcase", name=printable(test.name), classname=name, time="0")
        if test.reasons:
            SubElement(element, "failure", message="; ".join(test.reasons), type="gate").text = _cases(report, test)
        else:
            SubElement(element, "system-out").text = _cases(report, test)
    if has_overall:
        element = SubElement(parent, "testcase", name=WHOLE_SUITE, classname=name, time="0")
        if overall:
            SubElement(element, "failure", message=printable("; ".join(overall)), type="gate").text = report.headline
    metrics = [f"{row.title}: {row.value}" + f" ({row.bounds})" * bool(row.bounds) for row in report.metric_rows]
    SubElement(parent, "system-out").text = "\n".join(map(printable, [*metrics, *report.remarks(), report.headline]))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _cases(report: Report, test: TestResult) -> str:
    lines = [f"{test.failures:,} of {test.cases:,} failed."]
    for section in report.sections([test]):
        lines.append(f"{section.title} ({len(section.ids):,}):")
        for case in map(report.describe, section.ids[:_CASES_PER_HEADING]):
            lines.append(f"  [{case.id}] {shorten(case.text)} ({case.finding})")
    return "\n".join(lines)
