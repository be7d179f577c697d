"""A person's place in a queue: which group they join."""

import random
from collections import Counter

from django.db.models import Exists, OuterRef, Q

from annotations.models.queues import Queue, Seat
from annotations.models.tasks import Task
from seal_platform.errors import NotAllowed
from seal_platform.projects.models import User

NOT_SEATED = "This queue is only for the people who were added to it. Ask its lead to add you."


def take_a_seat(user: User, queue: Queue) -> Seat:
    if not queue.open_to_all:
        raise NotAllowed(NOT_SEATED)
    # People who arrive together take turns, or they would all join the same smallest group.
    Queue.objects.select_for_update(no_key=True).get(pk=queue.pk)
    # Someone who looked in and left without answering does not count towards their group.
    in_use = Q(last_seen=None) | Q(user__in=queue.leases.values("user"))
    has_answered = Exists(queue.answers.filter(user=OuterRef("user")))
    sizes = Counter(queue.seats.filter(in_use | has_answered).values_list("group", flat=True))
    unfinished = queue.tasks.filter(state__in=[Task.State.OPEN, Task.State.LEASED])
    with_work = [group for group in range(len(queue.groups)) if unfinished.filter(group=group).exists()]
    place = {"group": min(with_work or [0], key=sizes.__getitem__), "until_check": check_gap(queue)}
    return queue.seats.select_for_update().get_or_create(queue=queue, user=user, defaults=place)[0]


def check_gap(queue: Queue) -> int:
    """How many items come before a person's next hidden check. It varies, so that nobody can count on it."""
    return random.randint((queue.check_gap + 1) // 2, queue.check_gap)
