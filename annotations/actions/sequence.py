"""Telling a retry from an edit, and an edit from one that was made in ignorance of a later answer.

A sender says what it has seen of its own work on the item: the last `revision` that the server told it, and the
actions that it has sent since, which it `follows`. With an `action` id of its own, a retry is known for certain.
Without one, it is known by its content.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypedDict

from annotations.models.answers import Answer
from seal_platform.errors import BadInput, Conflict


class Sent(TypedDict, total=False):
    """The fields of `Step`, as keyword arguments."""

    revision: int | None
    action: str
    follows: Collection[str]
    restores: bool


@dataclass(frozen=True, kw_only=True)
class Step:
    """Where a request stands among one person's actions on one item."""

    revision: int | None = None
    action: str = ""
    follows: Collection[str] = ()
    restores: bool = False

    def knows_of(self, answer: Answer) -> bool:
        return self.revision == answer.revision or (bool(answer.action) and answer.action in self.follows)


def already_stored(answer: Answer, mine: list[Answer], step: Step) -> Answer | None:
    """The row that this request wrote when it first arrived; None for a new request. A stale one is refused.

    `mine` is all of the person's rows on the task, oldest first.
    """
    if not mine:
        if answer.kind == Answer.Kind.WITHDRAWN:
            raise Conflict("You have not answered this item, so there is nothing to undo.")
        return None
    return (_by_action if step.action else _by_content)(answer, mine, step)


def _by_action(answer: Answer, mine: list[Answer], step: Step) -> Answer | None:
    if stored := next((each for each in mine if each.action == step.action), None):
        # The labels that a verdict stands for are worked out anew for each request.
        if stored.kind != answer.kind or not (answer.verdict or _says_the_same(answer, stored)):
            raise BadInput(f"The action “{step.action}” was something else. Give each action an id of its own.")
        return stored
    last = mine[-1]
    replaces_nothing = last.kind == Answer.Kind.WITHDRAWN or (last.kind, answer.kind) == ("skip", "answer")
    if step.knows_of(last) or replaces_nothing or _says_the_same(answer, last) or _takes_anything(answer, last, step):
        return None
    raise Conflict(_stands(last))


def _by_content(answer: Answer, mine: list[Answer], step: Step) -> Answer | None:
    last, revision = mine[-1], step.revision
    if step.knows_of(last):
        return None
    for earlier in [last] if revision is None else [*mine[revision : revision + 1], last]:
        if _says_the_same(answer, earlier):
            return earlier
    if _takes_anything(answer, last, step):
        return None
    raise Conflict(
        f"{_stands(last)} To change it, reload the page and go back to it, or send “revision”: {last.revision}."
    )


def _takes_anything(answer: Answer, last: Answer, step: Step) -> bool:
    """A request that names nothing earlier may undo an answer, and may replace whatever is not one."""
    names_nothing = step.revision is None and not step.follows
    return names_nothing and (last.kind != Answer.Kind.ANSWER or answer.kind == Answer.Kind.WITHDRAWN)


def _says_the_same(answer: Answer, stored: Answer) -> bool:
    # A bare set of labels in a verdict queue has had its verdict filled in since.
    return answer.verdict in ("", stored.verdict) and _content(answer) == _content(stored)


def _content(answer: Answer) -> tuple[Any, ...]:
    return answer.kind, answer.labels, answer.comment, answer.flagged


def _stands(last: Answer) -> str:
    said = ", ".join(last.labels or []) or last.verdict or ("none" if last.labels == [] else last.kind)
    return f"You have already answered this item ({said}), perhaps in another tab, and that stands."
