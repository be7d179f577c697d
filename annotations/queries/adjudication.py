"""The items that people differ on, and everyone's answers to them."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet

from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.queues import DISPUTED, NOT_RULED
from seal_platform.errors import BadInput, NotAllowed, NotFound
from seal_platform.projects.access import NOT_YOURS, Can, require
from seal_platform.projects.models import User

VIEWS = {
    "disputed": ("Disputed", DISPUTED & Q(decided_at=None)),
    "flagged": ("Flagged", Q(flags__gt=0)),
    "settled": ("Settled", Q(decided_at__isnull=False)),
    "all": ("All answered", Q(answered__gt=0) | Q(flags__gt=0)),
}


def discussable(user: User, queue: Queue) -> QuerySet[Task]:
    """Annotators see others' answers only where the lead has opened the discussion, and only on finished items."""
    if require(user, queue.project, Can.MEMBER) in Can.VIEW.value:
        return queue.tasks.filter(state__in=Task.IN_PLAY)
    if not queue.open_discussion or not queue.admits(user):
        raise NotAllowed("Other people’s answers stay hidden until the queue’s lead opens the discussion.")
    return queue.tasks.filter(state=Task.State.DONE)


def require_discussion(user: User, task: Task) -> None:
    if not discussable(user, task.queue).filter(pk=task.pk).exists():
        raise NotFound(NOT_YOURS)


def worst_first(user: User, queue: Queue, show: str = "disputed", labels: Iterable[str] = ()) -> QuerySet[Task]:
    """Flagged items, then those whose answers overlap least. `labels` keeps items on which each was given."""
    if show not in VIEWS:
        raise BadInput(f"“{show}” is not a list of items. Choose from: {', '.join(VIEWS)}.")
    tasks = discussable(user, queue).filter(VIEWS[show][1])
    if show == "disputed" and queue.kind == Queue.Kind.VERDICT:
        tasks = tasks.filter(NOT_RULED)
    for label in labels:
        tasks = tasks.filter(Exists(Answer.objects.standing().filter(task=OuterRef("pk"), labels__has=label)))
    return tasks.order_by("-flags", "-disagreement", "priority")


def with_answers(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Each gets `said`: everyone's latest answer or skip."""
    latest = Answer.objects.filter(current=True).exclude(kind=Answer.Kind.WITHDRAWN).select_related("user")
    return tasks.select_related("item", "entry").prefetch_related(
        Prefetch("answers", latest.order_by("pk"), to_attr="said")
    )


def tally(answers: Iterable[Answer]) -> list[tuple[str, int]]:
    return Counter(label for answer in answers for label in answer.labels or ()).most_common()
