"""Which code runs each kind of job."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Generic

from seal_platform.jobs.params import P
from seal_platform.rooms import modules_of_room

if TYPE_CHECKING:
    from seal_platform.jobs.context import JobContext


@dataclass(frozen=True)
class JobKind(Generic[P]):
    """A module in an app's `jobs` package declares these as `KINDS = [JobKind(...)]`."""

    params: type[P]
    # After a crash it is called again, so it must be safe to repeat.
    run: Callable[["JobContext[P]"], dict[str, Any] | None]
    # Removes what a failed or cancelled job left half made.
    cleanup: Callable[[P], None] | None = None


@cache
def job_kinds() -> dict[str, JobKind[Any]]:
    """Every app's kinds, by their stored names."""
    return {kind.params.kind: kind for module in modules_of_room("jobs") for kind in getattr(module, "KINDS", [])}
