"""What a lead watches while people work."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Avg, Count, Max, Q
from django.utils import timezone

from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.agreement import live_headline
from annotations.queries.queues import Progress, members_who_answer, progress, progress_by
from annotations.queries.sway import Suggestions, suggestions_of
from seal_platform.projects.models import Mode, User
from seal_platform.projects.queries.splits import wholes_of_parts

ACTIVE = timedelta(minutes=3)
PACE_WINDOW = timedelta(minutes=10)
LONGEST_LOOK = 300  # seconds; beyond this the person was away


@dataclass
class Contributor:
    user: int | None
    name: str
    group: int = 0
    active: bool = False
    last_seen: datetime | None = None
    answered: int = 0
    in_bulk: int = 0
    skipped: int = 0
    seconds_per_item: float | None = None
    checks: int = 0
    checks_right: int = 0

    @property
    def check_accuracy(self) -> float | None:
        return self.checks_right / self.checks if self.checks else None


@dataclass(frozen=True)
class Board:
    progress: Progress
    groups: list[dict[str, Any]]
    people: list[Contributor]
    active: int
    answers_per_minute: float | None
    seconds_left: float | None
    agreement: Any  # a Headline
    team_size: int
    suggestions: Suggestions | None


def board(queue: Queue) -> Board:
    whole, people, pace = progress(queue), _people(queue), _pace(queue)
    by_group = progress_by("group", queue.tasks.all()) if queue.groups else {}
    groups = [
        {"name": group["name"], "progress": by_group[index], "people": sum(each.group == index for each in people)}
        for index, group in enumerate(queue.groups)
    ]
    left = whole.answers_wanted - whole.answers
    seconds_left = 60 * left / pace if pace and left > 0 else None
    active = sum(person.active for person in people)
    agreement = live_headline(queue, whole.answers)
    team_size, suggestions = members_who_answer(queue.project).count(), suggestions_of(queue, whole.answers)
    return Board(whole, groups, people, active, pace, seconds_left, agreement, team_size, suggestions)


def passes_check(labels: Sequence[str], known: Sequence[str], mode: str) -> bool:
    """With several acceptable labels, at least half of the ticks must be among them: ticking everything fails."""
    if mode == Mode.MULTI or not labels:
        return set(labels) == set(known)
    return 2 * len(set(labels) & set(known)) >= len(labels)


def _as_known(label: str, known: Sequence[str], wholes: dict[str, list[str]]) -> str:
    """A check keeps a label that has been split since, and then any of its parts is right."""
    return label if label in known else next((whole for whole in wholes.get(label, ()) if whole in known), label)


def _people(queue: Queue) -> list[Contributor]:
    people: dict[int | str, Contributor] = {
        seat.user_id: Contributor(seat.user_id, str(seat.user), seat.group, last_seen=seat.last_seen)
        for seat in queue.seats.select_related("user")
    }
    is_answer = Q(kind=Answer.Kind.ANSWER)
    work = queue.answers.filter(current=True).values_list("user", "imported_name")
    for user, imported, answered, in_bulk, skipped, seconds, last in work.annotate(
        answered=Count("pk", filter=is_answer),
        in_bulk=Count("pk", filter=is_answer & Q(bulk=True)),
        skipped=Count("pk", filter=Q(kind=Answer.Kind.SKIP)),
        pace=Avg("seconds", filter=is_answer & Q(seconds__lte=LONGEST_LOOK)),
        last=Max("created_at"),
    ):
        key = user or imported
        person = people.get(key) or people.setdefault(
            key, Contributor(user, imported or str(User.objects.get(pk=user)))
        )
        person.answered, person.skipped, person.seconds_per_item = answered, skipped, seconds
        person.in_bulk = in_bulk
        person.last_seen = max(last, person.last_seen or last) if user else None
    results: dict[int | None, list[bool]] = defaultdict(list)
    checks = Answer.objects.standing().filter(task__queue=queue, task__state=Task.State.CHECK)
    answered_checks = list(checks.values_list("user", "labels", "task__given"))
    wholes = wholes_of_parts(queue.project) if answered_checks else {}
    for user, labels, known in answered_checks:
        said = [_as_known(label, known or [], wholes) for label in labels or ()]
        results[user].append(passes_check(said, known or [], queue.project.mode))
    for person in people.values():
        person.checks, person.checks_right = len(results[person.user]), sum(results[person.user])
        person.active = person.last_seen is not None and timezone.now() - person.last_seen < ACTIVE
    return sorted(people.values(), key=lambda person: (person.group, person.name.casefold()))


def _pace(queue: Queue) -> float | None:
    """Answers a minute, over the last ten minutes or since the first of them."""
    now = timezone.now()
    recent = queue.answers.standing().filter(user__isnull=False, created_at__gt=now - PACE_WINDOW)
    first = recent.order_by("pk").values_list("created_at", flat=True).first()
    return None if first is None else recent.count() / max(1, (now - first).total_seconds() / 60)
