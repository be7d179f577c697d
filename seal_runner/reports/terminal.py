"""The report that a person reads in a terminal or a CI log."""

from __future__ import annotations

from seal_runner.reports.report import COLUMNS, METRIC_COLUMNS, Report, printable, shorten

_RED, _GREEN, _DIM, _BOLD = "31", "32", "2", "1"


def render_terminal(report: Report, *, colour: bool = False, limit: int = 25) -> str:
    """``limit`` is the most cases shown under one heading. The verdict comes last, where a CI log ends."""

    def paint(text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

    rows = [(test, [shorten(printable(cells[0]), 54), *cells[1:]]) for test, cells in report.rows()]
    shown = len(COLUMNS) if any(test.compared for test, _ in rows) else COLUMNS.index("Baseline")
    widths = [max(len(COLUMNS[column]), *(len(cells[column]) for _, cells in rows)) for column in range(shown)]

    def line(cells: list[str]) -> str:
        return "  ".join([cells[0].ljust(widths[0]), *(cell.rjust(w) for cell, w in zip(cells[1:], widths[1:]))])

    lines = [paint(printable(report.title), _BOLD), "", paint(f"      {line(list(COLUMNS))}", _DIM)]
    for test, cells in rows:
        lines.append(f"{paint('FAIL', _RED) if test.reasons else paint('ok  ', _GREEN)}  {line(cells)}")
        for group, (cases, failures) in test.groups.items():
            counts = [f"{cases:,}", f"{failures:,}", f"{failures / cases:.1%}"]
            lines.append(paint(f"      {line([f'  {printable(group)}', *counts])}", _DIM))
    if metrics := [(row, shorten(printable(row.title), 54)) for row in report.metric_rows]:
        width = max(len(title) for _, title in metrics)
        lines += ["", paint(f"      {METRIC_COLUMNS[0]:{width}}  {'  '.join(METRIC_COLUMNS[1:])}", _DIM)]
        for row, title in metrics:
            mark = paint("FAIL", _RED) if row.failed else paint("ok  ", _GREEN) if row.bounds else "    "
            lines.append(f"{mark}  {title:{width}}  {row.value:>10}  {row.baseline:>8}  {row.bounds}".rstrip())
    for section in report.sections():
        if section.known:
            continue
        lines += ["", paint(f"{section.title} ({len(section.ids):,})", _BOLD)]
        for case in map(report.describe, section.ids[:limit]):
            lines += [f"  [{case.id}] {shorten(case.text)}", paint(f"      {case.test}: {case.finding}", _DIM)]
        if len(section.ids) > limit:
            lines.append(f"  and {len(section.ids) - limit:,} more (--show N lists more; --json and --html list all)")
    lines += ["", *(printable(remark) for remark in report.remarks()), ""]
    lines += [paint(printable(f"{name}: {reason}"), _RED) for name, reason in report.reasons]
    lines.append(paint(report.headline, f"{_BOLD};{_GREEN if report.verdict.passed else _RED}"))
    return "\n".join(lines) + "\n"
