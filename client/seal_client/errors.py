"""What the client raises, and how it passes on the site's warnings."""

from __future__ import annotations

import sys
import traceback
import warnings
from collections.abc import Iterable


class SealError(Exception):
    """Its message is the site's own sentence. `status` is the HTTP status, if the site refused a request."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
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
        warnings.warn(sentence, SealWarning, stacklevel=level)
