"""The items that people differ on, and everyone's answers to them."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import Case, Exists, OuterRef, Prefetch, Q, QuerySet, When

from annotations.methods.verdicts import ASIDE_MARKS
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.standing import AGREED, RULED, SETTLED, STALE, TO_SETTLE
from seal_platform.errors import BadInput, NotAllowed, NotFound
from seal_platform.projects.access import NOT_YOURS, Can, require
from seal_platform.projects.models import User

VIEWS = {
    "disputed": ("To settle", TO_SETTLE),
    "flagged": ("Flagged", Q(flags__gt=0)),
    "agreed": ("Waiting for a rule", AGREED),
    "stale": ("Stale", STALE),
    "ruled": ("Decided by a rule", RULED),
    "settled": ("Settled", SETTLED),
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
    verdict_of = {mark: verdict for verdict, mark in ASIDE_MARKS.items()}
    for label in labels:
        given = Q(labels__has=label) | (Q(verdict=verdict_of[label]) if label in verdict_of else Q())
        tasks = tasks.filter(Exists(Answer.objects.standing().filter(given, task=OuterRef("pk"))))
    return tasks.order_by("-flags", "-disagreement", "priority")


def with_answers(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Each gets `said`, which is everyone's latest answer or skip, and `settled_at` if a person has settled it."""
    latest = Answer.objects.filter(current=True).exclude(kind=Answer.Kind.WITHDRAWN).select_related("user")
    tasks = tasks.annotate(settled_at=Case(When(SETTLED, then="item__gold_at")))
    return tasks.select_related("item", "entry").prefetch_related(
        Prefetch("answers", latest.order_by("pk"), to_attr="said")
    )


def with_other_reviews(user: User, queue: Queue, tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Each one's item gets `other_reviews`: its tasks in other queues that came to a verdict. Annotators get none."""
    others = Task.objects.exclude(queue=queue).exclude(verdict_status="").select_related("queue").order_by("queue_id")
    may_see = require(user, queue.project, Can.MEMBER) in Can.VIEW.value
    return tasks.prefetch_related(Prefetch("item__tasks", others if may_see else others.none(), "other_reviews"))


def tally(answers: Iterable[Answer]) -> list[tuple[str, int]]:
    return Counter(label for answer in answers for label in answer.labels or ()).most_common()
