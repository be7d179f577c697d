"""What the client raises, and how it passes on the site's warnings."""

from __future__ import annotations

import re
import sys
import traceback
import warnings
from collections.abc import Iterable

# The flags whose keyword is not simply their name.
KEYWORDS = {
    "--add-labels": "add_labels=True",
    "--keep-duplicates": "keep_duplicates=True",
    "--read-as": "format=…",
    "--zero-shot NAME": 'model_kind="zero_shot"',
}


class SealError(Exception):
    """Its message is the site's own sentence. `status` is the HTTP status, if the site refused a request."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(_with_keywords(message))
        self.status = status


class NotFound(SealError):
    """It does not exist, has been deleted, or is in a project that is not yours."""


class JobFailed(SealError):
    """The site took the work on, but it failed or someone cancelled it."""


class SealWarning(UserWarning):
    """The work was done, but with something that you should know, such as a row that was left out."""


def warn(sentences: Iterable[str]) -> None:
    """Point at the caller's line, since Python shows a warning only once for each line."""
    modules = (frame.f_globals.get("__package__") for frame, _ in traceback.walk_stack(sys._getframe()))
    level = next((depth for depth, package in enumerate(modules, 1) if package != __package__), 1)
    for sentence in sentences:
        warnings.warn(_with_keywords(sentence), SealWarning, stacklevel=level)


def _with_keywords(sentence: str) -> str:
    """The site's advice names a command's flags in brackets, where a script has keywords."""
    sentence = re.sub(r"\(on the command line: --map .*\)", "(mapping=…)", sentence)
    return re.sub(
        r"\((--[a-z][\w ,.-]*)\)", lambda flags: f"({', '.join(map(_keyword, flags[1].split(', ')))})", sentence
    )


def _keyword(flag: str) -> str:
    name, _, value = flag.removeprefix("--").partition(" ")
    shown = f'"{value}"' if value.isalpha() else value or "…"
    return KEYWORDS.get(flag, f"{name.replace('-', '_')}={shown}")
