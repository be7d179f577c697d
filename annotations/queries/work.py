"""What a person who labels may see. Nothing here tells a hidden check from any other item."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from django.db.models import Exists, OuterRef

from annotations.methods.verdicts import is_blind
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.label_list import LabelList
from annotations.queries.suggestions import Offered, offers_to
from annotations.queries.verdicts import shown_for
from seal_platform.projects.models import User

HISTORY = 50
# Of very long texts the history holds fewer, so that the page stays small.
HISTORY_CHARACTERS = 500_000
EDITABLE = ("kind", "labels", "verdict", "comment", "flagged")


def hints(user: User, task: Task, offer: Offered | None, labels: LabelList) -> dict[str, Any]:
    """The suggestions and other people's answers that come with an item, each only if the queue shows it."""
    if task.queue.kind == Queue.Kind.VERDICT:
        return shown_for(task)
    shown = _suggestions(task, offer, labels) if offer or task.queue.show_model else {}
    if task.queue.show_others:
        others = task.answers.standing().exclude(user=user).filter(labels__isnull=False).order_by("pk")
        # A check collects more answers than other items can, which would give it away.
        shown["others"] = list(others.values_list("labels", flat=True)[: task.queue.first_wanted - 1])
    return shown


def _suggestions(task: Task, offer: Offered | None, labels: LabelList) -> dict[str, Any]:
    queue = task.queue
    if is_blind(queue.pk, task.item_id, offer.blind_share if offer else queue.blind_share):
        return {"blind": True}
    shown: dict[str, Any] = {}
    if offer:
        shown["likely"] = labels.today(offer.labels)
    # A hidden check has no entry, so with checks about, no item may show its entry's suggestion.
    if not queue.check_gap and task.entry and task.entry.suggested is not None:
        shown["suggested"] = task.entry.suggested
    return shown


def _still_offered(shown: dict[str, Any], labels: LabelList) -> dict[str, Any]:
    """Without the suggestions that can no longer be chosen."""
    if labels.queue.kind == Queue.Kind.VERDICT:
        return shown
    shown = dict(shown)
    if "likely" in shown:
        shown["likely"] = labels.offered_among(shown["likely"])
    if "suggested" in shown and not labels.names.issuperset(shown["suggested"]):
        del shown["suggested"]
    return shown


def presented(user: User, tasks: Sequence[Task], labels: LabelList) -> list[dict[str, Any]]:
    """The tasks of one queue, as the person gets them."""
    offers = offers_to(user.pk, [task.pk for task in tasks]) if labels.queue.show_model else {}
    return [
        {
            "task": task.pk,
            "text": task.item.text,
            "text_pair": task.item.text_pair,
            **_still_offered(hints(user, task, offers.get(task.pk), labels), labels),
            **({"offer": offers[task.pk].id} if task.pk in offers else {}),
        }
        for task in tasks
    ]


def waiting_for_others(user: User, queue: Queue) -> int:
    """How many items would come to the person if the people who hold them gave them up."""
    answered = queue.answers.filter(user=user, current=True).exclude(kind=Answer.Kind.WITHDRAWN)
    held = queue.tasks.filter(state=Task.State.LEASED, group__in=queue.seats.filter(user=user).values("group"))
    return held.exclude(leases__user=user).exclude(Exists(answered.filter(task=OuterRef("pk")))).count()


def own_work(user: User, task: Task) -> dict[str, Any]:
    """What the person has stored on the task."""
    return _work(task.answers.filter(user=user).order_by("revision"))


def _work(answers: Iterable[Answer]) -> dict[str, Any]:
    """`steps` is the answer that stands, after those that Undo would bring back. Their `order` spans all items."""
    steps: list[dict[str, Any]] = []
    revision = None
    for answer in answers:
        revision = answer.revision
        if answer.kind == Answer.Kind.WITHDRAWN:
            steps = []
            continue
        step = {field: getattr(answer, field) for field in EDITABLE}
        step |= {"seconds": None if answer.seconds is None else round(answer.seconds), "action": answer.action}
        if answer.restores and len(steps) > 1:
            steps[-2:] = [{**step, "order": steps[-2]["order"]}]
        else:
            steps.append({**step, "order": answer.pk})
    return {"revision": revision, "steps": steps}


def actions_saved(user: User, queue: Queue) -> int:
    """Answers, skips and undos are only ever added, so their count shows whether a history is out of date."""
    return queue.answers.filter(user=user).count()


def recent_answers(user: User, queue: Queue) -> list[dict[str, Any]]:
    """The items that the person answered or skipped last, in the order that they came, for going back to edit."""
    mine = queue.answers.filter(user=user)
    standing = mine.filter(current=True).exclude(kind=Answer.Kind.WITHDRAWN)
    latest = list(standing.select_related("task__item", "task__entry").order_by("-pk")[:HISTORY])
    sizes = accumulate(len(answer.task.item.text) + len(answer.task.item.text_pair) for answer in latest)
    latest = latest[: max(1, sum(size <= HISTORY_CHARACTERS for size in sizes))]
    for answer in latest:
        answer.task.queue = queue
    earlier = defaultdict(list)
    if edited := {answer.task_id: answer.revision for answer in latest if answer.revision > 1}:
        for answer in mine.filter(task__in=edited).order_by("revision"):
            if answer.revision < edited[answer.task_id]:
                earlier[answer.task_id].append(answer)
    labels = LabelList(queue)
    # A skip keeps no record of what was shown, so its item is presented anew.
    skipped = presented(user, [answer.task for answer in latest if answer.kind == Answer.Kind.SKIP], labels)
    anew = {item["task"]: item for item in skipped}
    items = [
        {
            "task": answer.task_id,
            "text": answer.task.item.text,
            "text_pair": answer.task.item.text_pair,
            **anew.get(answer.task_id, _still_offered(answer.shown, labels)),
            **({"offer": answer.offer_id} if answer.offer_id else {}),
            **{field: getattr(answer, field) for field in EDITABLE},
            **_work([*earlier[answer.task_id], answer]),
        }
        for answer in latest
    ]
    return sorted(items, key=lambda item: item["steps"][0]["order"])
