"""One HTML page that needs no other file, no script and no network."""

from __future__ import annotations

import html
import pkgutil
from collections.abc import Sequence

from seal_runner.reports.report import COLUMNS, METRIC_COLUMNS, Report, Section, printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def render_html(report: Report) -> str:
    style = (pkgutil.get_data(__package__, "page.css") or b"").decode()
    reasons = "".join(f"<li><b>{_text(name)}</b>: {_text(why)}</li>" for name, why in report.reasons)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{"Passed" if report.verdict.passed else "Failed"}: {_text(report.title)}</title>
<style>{style}</style>
</head>
<body>
<main>
<h1>{_text(report.title)}</h1>
<div class="verdict {"good" if report.verdict.passed else "bad"}">
<p>{_text(report.headline)}</p>
{f"<ul>{reasons}</ul>" if reasons else ""}
</div>
<p class="quiet">{_text(" ".join(report.remarks()))}</p>
{_tests(report)}
{_metrics(report)}
{"".join(_section(report, section) for section in report.sections())}
</main>
</body>
</html>
"""


def _tests(report: Report) -> str:
    rows = []
    for test, (name, *numbers) in report.rows():
        mark = _mark(bool(test.reasons))
        bar = f'<span class="bar"><span style="width:{test.failure_rate:.1%}"></span></span>'
        groups = ", ".join(f"{group} {failures:,} of {cases:,}" for group, (cases, failures) in test.groups.items())
        about = " · ".join(filter(None, [test.kind.upper(), test.capability, groups]))
        cells = "".join(f"<td>{bar if column == 'Rate' else ''}{n}</td>" for column, n in zip(COLUMNS[1:], numbers))
        rows.append(f'<tr><th scope="row">{mark} {_text(name)} <small>{_text(about)}</small></th>{cells}</tr>\n')
    return _table("Tests", COLUMNS, rows)


def _metrics(report: Report) -> str:
    rows = []
    for row in report.metric_rows:
        mark = _mark(row.failed) if row.bounds else ""
        cells = "".join(f"<td>{_text(cell)}</td>" for cell in (row.value, row.baseline, row.bounds))
        rows.append(f'<tr><th scope="row">{mark} {_text(row.title)}</th>{cells}</tr>\n')
    return _table("Metrics", METRIC_COLUMNS, rows) if rows else ""


def _mark(failed: bool) -> str:
    return '<span class="mark bad">Fails</span>' if failed else '<span class="mark good">OK</span>'


def _table(title: str, columns: Sequence[str], rows: Sequence[str]) -> str:
    header = "".join(f'<th scope="col">{column}</th>' for column in columns)
    return (
        f'<div class="scroll" tabindex="0" role="region" aria-label="{title}">'
        f"<table><thead><tr>{header}</tr></thead>\n<tbody>{''.join(rows)}</tbody></table></div>"
    )


def _section(report: Report, section: Section) -> str:
    items = "".join(
        f"<li>{_text(case.text)}<small>{_text(case.finding)} · {_text(case.test)} · {_text(case.id)}</small></li>\n"
        for case in map(report.describe, section.ids)
    )
    opened = "" if section.known else " open"
    return f"<details{opened}><summary>{section.title} ({len(section.ids):,})</summary><ol>{items}</ol></details>\n"


def _text(text: str) -> str:
    return html.escape(printable(text))
