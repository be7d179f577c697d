"""Keeps a cell of an exported CSV from running as a spreadsheet formula, in a way that can be undone exactly."""

import re

# Apostrophes that are already there count, so that `'=x` and `=x` stay different.
RISKY = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")
PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?([eE][+-]?\d+)?")


def guard(cell: str) -> str:
    return "'" + cell if RISKY.match(cell) and not PLAIN_NUMBER.fullmatch(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and RISKY.match(cell) else cell
