"""Making an item's gold label follow its answers, in a queue that offers only some of the labels."""

from collections.abc import Callable

from annotations.methods.verdicts import majority
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from seal_platform.corpus.actions.gold import Ruling, lock_histories, record_decisions, restoring
from seal_platform.corpus.models.items import GoldDecision, GoldStatus
from seal_platform.corpus.origins import BySplit, InQueue, Reverted
from seal_platform.corpus.queries.history import History
from seal_platform.projects.models import Mode, User


def settle_split(task: Task, user: User) -> None:
    """It runs in an answer's transaction, with the task locked. A lead's decision since the split stands."""
    queue = task.queue
    votes = [("", labels) for labels in task.answers.standing().values_list("labels", flat=True)]
    _, chosen = (majority(votes) if len(votes) >= task.wanted else None) or ("", None)
    history = lock_histories(task.project, {task.item_id})[task.item_id]
    before = history.standing_without(_made_in(queue))
    labels = (before.labels if before else task.given) or []
    if not set(labels) & set(task.given or ()) & set(queue.labels or ()):
        return
    ruling = _withdrawal(queue, task.item_id, history, "An answer was undone or lost its majority")
    # Where an item takes one label, "none of these" takes it out of the scores, so a person confirms that.
    if chosen or (chosen is not None and task.project.mode == Mode.MULTI):
        labels = queue.with_other_labels(chosen, labels)
        is_same = ruling and history.standing and history.standing.says(GoldStatus.LABELLED, labels)
        ruling = (
            None if is_same else Ruling(task.item_id, labels=labels, reason=queue.name, origin=BySplit(queue=queue.pk))
        )
    record_decisions(user, task.project, filter(None, [ruling]))


def withdraw_split(user: User, queue: Queue) -> None:
    items = set(GoldDecision.objects.filter(source=queue.source).values_list("item", flat=True))
    histories = lock_histories(queue.project, items)
    rulings = (_withdrawal(queue, item, histories[item], "The split was undone") for item in sorted(items))
    record_decisions(user, queue.project, filter(None, rulings))


def _made_in(queue: Queue) -> Callable[[GoldDecision], bool]:
    return lambda decision: isinstance(decision.origin, InQueue) and decision.origin.queue == queue.pk


def _withdrawal(queue: Queue, item: int, history: History, reason: str) -> Ruling | None:
    """The ruling that puts the item back as it was without the queue, if the queue's decision stands."""
    is_own = _made_in(queue)
    if history.standing is None or not is_own(history.standing):
        return None
    before = history.standing_without(is_own)
    first = next(each for each in history.decisions if is_own(each) and each.pk > (before.pk if before else 0))
    return restoring(item, before, reason, Reverted(reverts=first.pk))
