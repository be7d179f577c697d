"""Recording a run in a baseline's file. Each function returns what to tell the user."""

from __future__ import annotations

from pathlib import Path

from seal_runner.baseline import MOST_BUILDS, Baseline, gather, render_baseline
from seal_runner.noise import is_better
from seal_runner.reports.report import Report
from seal_runner.suite import NOISE, ONE_BUILD_RULES, count_of
from seal_runner.textio import write_text


def add_build(report: Report, path: Path) -> tuple[Baseline, str]:
    """The run joins the builds of the baseline that it was scored with."""
    build = report.as_build()
    # Builds shed the cases that the suite no longer has.
    kept = report.baseline.within(report.cases) if report.baseline else None
    earlier = kept.builds if kept else ()
    baseline = gather([*earlier, build]) or report.as_baseline()
    write_text(path, render_baseline(baseline, multi_label=report.suite.multi_label))
    holds = count_of(len(baseline.builds), "build")
    if any(map(build.repeats, earlier)):
        return baseline, f"{path} already has a build with these very answers, so it still holds {holds}."
    said = f"Added {build.model} to {path}, which now holds {holds}."
    if len(earlier) >= MOST_BUILDS:
        said += f" The oldest, {earlier[0].model}, made room."
    if report.verdict.noise and not report.verdict.passed:
        said += " This run would have failed the gate. If it is not as good as the others, it makes the gate lax."
    if earlier and (rule := report.suite.gate.rule) in ONE_BUILD_RULES:
        said += f" The rule {rule} reads only the newest build; --rule noise reads them all."
    return baseline, said


def save_build(report: Report, path: Path) -> str:
    """The run becomes the file's only build."""
    write_text(path, render_baseline(report.as_baseline(), multi_label=report.suite.multi_label))
    return f"Saved this run as the baseline in {path}, with no other build."


def update_baseline(report: Report, path: Path) -> str:
    """A passing run joins the builds, unless it outdoes them: they would then let a later one fall back unnoticed.

    Under a rule that reads one build, it simply replaces a lone one.
    """
    baseline, rule = report.baseline, report.suite.gate.rule
    if not report.verdict.passed:
        return f"The run failed, so the baseline stays. To accept it anyway, pass --save-baseline {path}."
    if baseline is None or (len(baseline.builds) == 1 and rule in ONE_BUILD_RULES):
        return save_build(report, path)
    if rule == NOISE and is_better(report.suite, report.as_build(), baseline):
        return f"This run is clearly better than the baseline's builds. {save_build(report, path)}"
    return add_build(report, path)[1]
