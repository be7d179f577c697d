"""Carrying a change of labels through queues: their answers, and how each task stands after that."""

from collections import Counter, defaultdict
from typing import Any

from django.db import connection
from django.db.models import Q

from annotations.actions import statements
from annotations.actions.answers import as_compared
from annotations.actions.settling import settle
from annotations.actions.split_gold import settle_split
from annotations.methods.stopping import disagreement, is_clear
from annotations.methods.verdicts import as_labels
from annotations.models.answers import Answer
from annotations.models.queues import ASKS_QUESTION, DISCARDED, Queue
from annotations.models.tasks import Task
from seal_platform.bulk import batched
from seal_platform.corpus.models.items import GoldBy, GoldDecision
from seal_platform.corpus.origins import ByRule
from seal_platform.corpus.queries.history import histories_of
from seal_platform.projects.label_columns import LabelColumn, LabelUse, Relabelling
from seal_platform.projects.models import Label, LabelChange, Project
from seal_platform.projects.naming import Renaming

_TASKS_AT_ONCE = 500


def _queues(project: Project) -> list[int]:
    """The answers to a question are "yes" and "no", whatever the project's labels are called."""
    return list(project.queues.exclude(ASKS_QUESTION).exclude(DISCARDED).values_list("pk", flat=True))


def lock_tasks(relabelling: Relabelling) -> None:
    """A save locks its task, and then its answers and its item. In another order, the two could deadlock."""
    if not connection.features.has_select_for_update:
        return
    project = relabelling.project
    wanted: set[int] = set()
    tasks = Task.objects.filter(queue__project=project)
    for column, task in [
        (LabelColumn(tasks, "given"), "pk"),
        (LabelColumn(Answer.objects.filter(queue__project=project), "labels"), "task"),
        (LabelColumn(GoldDecision.objects.filter(item__project=project), "labels"), "item__tasks"),
    ]:
        for rows in relabelling.touched(column):
            wanted.update(filter(None, rows.values_list(task, flat=True)))
    for ids in batched(sorted(wanted)):
        list(Task.objects.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True).values_list("pk"))


def carry(relabelling: Relabelling) -> None:
    queues = _queues(relabelling.project)
    tasks, answers = Task.objects.filter(queue__in=queues), Answer.objects.filter(queue__in=queues)
    relabelling.carry(LabelColumn(Queue.objects.filter(pk__in=queues), "labels"))
    relabelling.carry(LabelColumn(tasks, "given", copies_item=True))
    relabelling.carry(LabelColumn(tasks, "verdict_labels"))
    relabelling.carry(LabelColumn(answers, "shown", _renamed_hints))
    changed = relabelling.carry(LabelColumn(answers, "labels"))
    if not relabelling.only_renames:
        touched = {
            task for ids in batched(changed) for task in answers.filter(pk__in=ids).values_list("task", flat=True)
        }
        for ids in batched(sorted(touched), _TASKS_AT_ONCE):
            _look_again(ids, relabelling)


def _renamed_hints(renaming: Renaming, shown: dict[str, Any]) -> dict[str, Any]:
    renamed = renaming.within(shown, "given", "suggested", "likely", "proposed")
    if shown.get("others"):
        renamed["others"] = [renaming.as_set(each) for each in shown["others"]]
    if shown.get("similar"):
        renamed["similar"] = [renaming.within(row, "labels") for row in shown["similar"]]
    return renamed


def _look_again(task_ids: list[int], relabelling: Relabelling) -> None:
    """Answers that differed may now agree, or the other way round."""
    locked = Task.objects.filter(pk__in=task_ids).order_by("pk").select_for_update(of=["self"], no_key=True)
    tasks = list(locked.select_related("item").prefetch_related("queue__project"))
    said = defaultdict(list)
    for answer in Answer.objects.standing().filter(task__in=task_ids).only("task", "kind", "verdict", "labels"):
        said[answer.task_id].append(answer)
    histories = histories_of(task.item_id for task in tasks if task.item.gold_by == GoldBy.RULE)
    for task in tasks:
        answers, queue = said[task.pk], task.queue
        before = task.disagreement
        _count_again(task, as_compared(answers))
        if queue.kind == Queue.Kind.VERDICT and task.decided_at is None:
            settle(task, relabelling.user)
        elif queue.labels is not None and task.disagreement != before and _is_still_split(task, relabelling):
            settle_split(task, relabelling.user)
        ruled = _stays_ruled(task, answers, histories[task.item_id].standing, relabelling)
        if ruled != task.ruled:
            Task.objects.filter(pk=task.pk).update(ruled=ruled)


def _is_still_split(task: Task, relabelling: Relabelling) -> bool:
    """The queue of a split that is undone gives no more gold labels, though its answers now agree."""
    change = relabelling.change
    is_undone_now = change is not None and change.kind == LabelChange.Kind.SPLIT and relabelling.is_undoing
    return task.decided_at is None and task.queue.state != Queue.State.CLOSED and not is_undone_now


def _count_again(task: Task, given: list[frozenset[str]]) -> None:
    queue, before = task.queue, (task.disagreement, task.wanted)
    task.disagreement = disagreement(given)
    if task.state in Task.IN_PLAY and task.decided_at is None and queue.most_wanted > queue.first_wanted:
        is_disputed = queue.first_wanted <= task.answered < queue.most_wanted and not is_clear(given)
        task.wanted = max(queue.first_wanted, task.answered + max(task.leased, is_disputed))
    if before != (task.disagreement, task.wanted):
        statements.save_counters(task)


def _stays_ruled(task: Task, answers: list[Answer], standing: GoldDecision | None, relabelling: Relabelling) -> bool:
    """False where the queue's rule would now see other votes than it did, and so must be applied again."""
    if not (standing and isinstance(standing.origin, ByRule) and standing.origin.queue == task.queue_id):
        return task.ruled and bool(task.item.gold_status or task.disagreement)
    if all(set(answer.labels or ()) == set(standing.labels or ()) for answer in answers):
        return True
    then = standing.origin.votes
    now = Counter(label for answer in answers for label in as_labels(answer.verdict, answer.labels))
    return len(then) == len(now) and {relabelling.after.today(label): votes for label, votes in then.items()} == now


def add_uses(label: Label, uses: list[LabelUse]) -> None:
    name, queues = label.name, Queue.objects.filter(pk__in=_queues(label.project))
    answers = Answer.objects.filter(queue__in=queues, labels__has=name)
    tasks = Task.objects.filter(Q(given__has=name) | Q(entry__suggested__has=name), queue__in=queues)
    holding = Q(pk__in=answers.values("queue")) | Q(pk__in=tasks.values("queue")) | Q(labels__has=name)
    uses += [LabelUse(answers.count(), "answer"), LabelUse(queues.filter(holding).count(), "queue")]
