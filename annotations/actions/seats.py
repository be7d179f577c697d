"""A person's place in a queue: which group they join."""

import random
from collections import Counter

from django.db.models import Exists, OuterRef, Q

from annotations.actions import statements
from annotations.models.queues import Queue, Seat
from annotations.models.tasks import Task
from annotations.queries.queues import members_who_answer
from seal_platform.errors import NotAllowed
from seal_platform.projects.models import User

NOT_SEATED = "This queue is only for the people who were added to it. Ask its lead to add you."


def take_a_seat(user: User, queue: Queue) -> Seat:
    """The person's seat, locked. Until their first answer, each visit puts them in the group that needs them most."""
    # The queue's lock comes before the seat's, so this is read with neither.
    may_move = queue.groups and queue.seats.filter(user=user, provisional=True).exists()
    if not may_move and (seat := statements.lock_seat(queue.pk, user.pk)):
        return seat
    # People who arrive together take turns, or they would all join the same smallest group.
    Queue.objects.select_for_update(no_key=True).get(pk=queue.pk)
    seat = statements.lock_seat(queue.pk, user.pk)
    if seat is None:
        if not queue.open_to_all:
            raise NotAllowed(NOT_SEATED)
        place = {"group": _neediest_group(user, queue), "provisional": True, "until_check": check_gap(queue)}
        return queue.seats.select_for_update().get_or_create(queue=queue, user=user, defaults=place)[0]
    if seat.provisional:
        if queue.answers.filter(user=user).exists():
            seat.provisional = False
        elif not queue.leases.filter(user=user).exists():
            seat.group, seat.cursor = _neediest_group(user, queue, seat.group), 0
        seat.save(update_fields=["provisional", "group", "cursor"])
    return seat


def _neediest_group(user: User, queue: Queue, present: int | None = None) -> int:
    """Of the groups with work left, the one with the fewest other people at work. A tie keeps the `present` one."""
    others = queue.seats.exclude(user=user).filter(user__in=members_who_answer(queue.project).values("user"))
    # Someone who looked in and left without answering may never come back, so they only break a tie.
    is_expected = Q(last_seen=None) | Q(user__in=queue.leases.values("user"))
    has_answered = Exists(queue.answers.filter(user=OuterRef("user")))
    at_work = Counter(others.filter(is_expected | has_answered).values_list("group", flat=True))
    seated = Counter(others.values_list("group", flat=True))
    unfinished = queue.tasks.filter(state__in=Task.UNFINISHED)
    with_work = [group for group in range(len(queue.groups)) if unfinished.filter(group=group).exists()]
    return min(with_work or [present or 0], key=lambda group: (at_work[group], group != present, seated[group]))


def check_gap(queue: Queue) -> int:
    """How many items come before a person's next hidden check. It varies, so that nobody can count on it."""
    return random.randint((queue.check_gap + 1) // 2, queue.check_gap)
