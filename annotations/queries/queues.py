"""Queues and how far along they are."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.standing import AGREED, RULED, SETTLED, STALE, TO_SETTLE
from seal_platform.names import numbered
from seal_platform.projects.access import Can, allowed
from seal_platform.projects.models import Membership, Project, User

QUEUES = Queue.objects.exclude(state=Queue.State.FILLING).select_related("project")
TASKS = Task.objects.exclude(queue__state=Queue.State.FILLING).select_related("queue__project")


@dataclass(frozen=True)
class Progress:
    items: int = 0
    finished: int = 0
    answers: int = 0
    answers_wanted: int = 0
    to_settle: int = 0
    settled: int = 0
    ruled: int = 0
    agreed: int = 0
    stale: int = 0

    @property
    def share(self) -> float:
        return self.answers / self.answers_wanted if self.answers_wanted else float(self.is_finished)

    @property
    def is_finished(self) -> bool:
        return 0 < self.items == self.finished

    @property
    def awaits_a_rule(self) -> bool:
        """Whether every item has its answers, and no rule has been applied to them."""
        return self.finished == self.items and not self.ruled and self.settled < self.items


def queues_for(user: User, project: Project) -> QuerySet[Queue]:
    """An annotator sees only the queues that they can work in."""
    if allowed(user, project, Can.VIEW):
        return project.queues.exclude(state=Queue.State.FILLING)
    theirs = Q(open_to_all=True) | Q(pk__in=user.seats.values("queue"))
    return project.queues.filter(theirs).exclude(kind=Queue.Kind.IMPORTED)


def names_by_landing(project: Project) -> dict[str, str]:
    return {queue.landing: queue.name for queue in project.queues.only("name", "project")}


def free_queue_name(project: Project, name: str) -> str:
    return numbered(name[:190], set(project.queues.values_list("name", flat=True)))


def usual_settings(project: Project, kind: str) -> dict[str, Any]:
    """What a new queue takes over from the last of its kind, so that nobody types it twice."""
    queues = QUEUES.filter(project=project, kind=kind, labels=None).select_related("selection")
    alike = [each for each in queues[:20] if not each.question]
    # A grid's queue asks for one answer without anyone having chosen that.
    set_up = next((each for each in alike if not each.made_for_grid), None)
    answers = {"answers_per_item": set_up.answers_per_item} if set_up else {}
    return {"guidelines": alike[0].guidelines, **answers} if alike else {}


def members_who_answer(project: Project) -> QuerySet[Membership]:
    return project.memberships.filter(role__in=Can.LABEL.value, user__is_active=True)


def progress_by(field: str, tasks: QuerySet[Task]) -> dict[int, Progress]:
    """For each "queue" or each "group" among the tasks. Hidden checks and dropped sentences are left out."""
    undecided = Q(decided_at=None)
    sums = tasks.exclude(state__in=[Task.State.CHECK, Task.State.DROPPED]).values_list(field).order_by()
    rows = sums.annotate(
        items=Count("pk"),
        finished=Count("pk", filter=Q(state=Task.State.DONE)),
        given=Sum("answered"),
        asked=Sum("wanted", filter=undecided, default=0) + Sum("answered", filter=~undecided, default=0),
        to_settle=Count("pk", filter=TO_SETTLE),
        settled=Count("pk", filter=SETTLED),
        by_rule=Count("pk", filter=RULED),
        agreed=Count("pk", filter=AGREED),
        stale=Count("pk", filter=STALE),
    )
    return defaultdict(Progress, {key: Progress(*counts) for key, *counts in rows})


def progress(queue: Queue) -> Progress:
    return progress_by("queue", queue.tasks.all())[queue.pk]


def my_progress(user: User, queue: Queue) -> dict[str, int]:
    """How many items the person has answered or skipped, and the most that they could reach."""
    return my_progress_in([queue], user)[queue.pk]


def my_progress_in(queues: Iterable[Queue], user: User) -> dict[int, dict[str, int]]:
    queues = list(queues)
    group_of = dict(user.seats.filter(queue__in=queues).values_list("queue", "group"))
    unfinished = [*Task.UNFINISHED, Task.State.CHECK]

    def could_take(queue: int, state: str, group: int) -> bool:
        return state == Task.State.CHECK or (state in unfinished and group == group_of.get(queue, 0))

    done: Counter[int] = Counter()
    # By queue, and by whether they are hidden checks.
    left: Counter[tuple[int, bool]] = Counter()
    tasks = Task.objects.filter(queue__in=queues, state__in=unfinished)
    for queue, state, group, count in tasks.values_list("queue", "state", "group").annotate(Count("pk")):
        left[queue, state == Task.State.CHECK] += count * could_take(queue, state, group)
    mine = user.answers.filter(queue__in=queues, current=True).exclude(kind=Answer.Kind.WITHDRAWN)
    for queue, state, group, count in mine.values_list("queue", "task__state", "task__group").annotate(Count("pk")):
        done[queue] += count
        left[queue, state == Task.State.CHECK] -= count * could_take(queue, state, group)

    def reachable(queue: int) -> int:
        # Checks come between other items, so once those run out, the remaining checks are never served.
        return left[queue, False] + left[queue, True] if left[queue, False] else 0

    return {queue.pk: {"done": done[queue.pk], "total": done[queue.pk] + reachable(queue.pk)} for queue in queues}
