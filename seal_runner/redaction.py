"""Keeping keys out of whatever is shown or stored, even when a server repeats them."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Iterable
from itertools import groupby

from seal_runner.errors import RunError

HIDDEN = "[hidden]"
# A key that was cut short, escaped or wrapped is still known by any piece of this length.
_PIECE = 8
_KEY_NAMES = re.compile("key|token|secret|pass|auth|sig|code", re.IGNORECASE)
# OpenAI quotes both ends of a key that it refuses, as in sk-ab****wxyz.
_MASKED = re.compile(r"(?<![\w-])[\w-]+\*{3,}[\w-]+")


def without_secrets(url: str) -> str:
    """An address fit for a report: no password and no query."""
    try:
        parts = urllib.parse.urlsplit(url)
    except ValueError as error:
        raise RunError(f"That is not a web address: {error}.") from None
    return urllib.parse.urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))


def secrets_in(url: str) -> list[str]:
    """The parts of an address that may be a key."""
    parts = urllib.parse.urlsplit(url)
    values = [value for name, value in urllib.parse.parse_qsl(parts.query) if _KEY_NAMES.search(name)]
    return [parts.password or "", *values]


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in filter(None, secrets):
        text = _MASKED.sub(HIDDEN, text)
        if len(secret) < _PIECE:
            # Local servers take any key, and one such as "x" must not be cut out of other words.
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, text)
        else:
            text = _without_pieces(text, secret)
    return text


def _without_pieces(text: str, secret: str) -> str:
    pieces = {secret[at : at + _PIECE] for at in range(len(secret) - _PIECE + 1)}
    starts = (at for at in range(len(text)) if text[at : at + _PIECE] in pieces)
    covered = {at for start in starts for at in range(start, start + _PIECE)}
    runs = groupby(range(len(text)), covered.__contains__)
    return "".join(HIDDEN if is_covered else "".join(text[at] for at in run) for is_covered, run in runs)
