"""The ways in which the product says no. Pages, the API, jobs and commands all show the message as it is."""

from collections.abc import Iterator
from contextlib import contextmanager

from seal_runner.errors import RunError


class Refusal(Exception):
    """A request that cannot be met. The message names the cause and says what to do."""

    status = 400


class BadInput(Refusal):
    """A file, value or option is wrong."""


class NotAllowed(Refusal):
    """The person's role does not permit this."""

    status = 403


class NotFound(Refusal):
    """It does not exist, or it belongs to a project that is not the person's."""

    status = 404


class Conflict(Refusal):
    """The request was made against a state that has since changed."""

    status = 409


class MissingExtra(Refusal):
    """An optional part of the product is not installed."""

    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(
            f"{purpose} needs the “{extra}” extra. Install it from the SEAL checkout with: pip install '.[{extra}]'"
        )


@contextmanager
def reading_from(source: str) -> Iterator[None]:
    """Where there are several inputs, make a `BadInput` in the block say that it is about `source`."""
    try:
        yield
    except BadInput as problem:
        if source in str(problem):
            raise
        raise BadInput(f"In {source}: {problem}") from None


# The runner stands alone, so it has a refusal of its own. Catch both.
REFUSALS = (Refusal, RunError)
