"""Markdown for a pull request or a job summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from seal_runner.reports.report import COLUMNS, METRIC_COLUMNS, Report, printable, shorten

_CASES_PER_HEADING = 20  # GitHub refuses a comment of more than 65,536 characters.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]")
# A word joiner shows as nothing, and keeps "@name", "#12" and addresses from becoming mentions and links.
_LINKED = re.compile(r"@|#(?=\d)|:(?=//)|www(?=\.)")


def render_markdown(report: Report) -> str:
    blocks = [
        f"## {'✅' if report.verdict.passed else '❌'} {escape(report.title)}",
        f"**{report.headline}**",
        "\n".join(f"- **{escape(name)}**: {escape(why)}" for name, why in report.reasons),
        table(["Gate", *COLUMNS], (["❌ fails" if test.reasons else "ok", *cells] for test, cells in report.rows()), 2),
    ]
    if report.metric_rows:
        metrics = (["❌ fails" if row.failed else "ok" * bool(row.bounds), *row[:4]] for row in report.metric_rows)
        blocks.append(table(["Gate", *METRIC_COLUMNS], metrics, 2))
    for section in report.sections():
        if section.known:
            continue
        cases = map(report.describe, section.ids[:_CASES_PER_HEADING])
        rows = ([shorten(case.text, 240), shorten(case.finding, 120), case.test, case.id] for case in cases)
        blocks += [f"### {section.title} ({len(section.ids):,})", table(["Text", "Result", "Test", "Case"], rows)]
        if len(section.ids) > _CASES_PER_HEADING:
            blocks.append(f"And {len(section.ids) - _CASES_PER_HEADING:,} more, which the HTML report lists.")
    blocks.append(" ".join(map(escape, report.remarks())))
    return "\n\n".join(filter(None, blocks)) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], numbers_from: int | None = None) -> str:
    """A table of plain texts. Columns from ``numbers_from`` on are set to the right."""
    left = len(header) if numbers_from is None else numbers_from
    lines = [header, ["---"] * left + ["---:"] * (len(header) - left), *([escape(cell) for cell in r] for r in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def escape(text: str) -> str:
    """Text that Markdown shows as it was typed."""
    return _MARKUP.sub(r"\\\g<0>", _LINKED.sub("\\g<0>\u2060", printable(text)))
