"""Proposing a label, and a lead's decision on it. The project's row is locked before any task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotations.actions import statements
from annotations.actions.answers import recount, submit_answer
from annotations.actions.split_gold import settle_split
from annotations.models.answers import Answer
from annotations.models.proposals import Proposal
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.proposals import label_called, label_given, name_key, pending
from seal_platform.errors import BadInput, Conflict
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import add_labels, check_label_name, in_project_order, lock_labels
from seal_platform.projects.models import Label, Mode, Project, User
from seal_platform.web.tags import count

Outcome = Proposal.Outcome


@dataclass(frozen=True, kw_only=True)
class Decided:
    outcome: str
    label: Label | None
    # The answers that now have the label, and those that stay because the team has started to settle their item.
    relabelled: int = 0
    settled: int = 0


def _with(label: Label, labels: Sequence[str]) -> list[str]:
    project = label.project
    return [label.name] if project.mode == Mode.SINGLE else in_project_order(project, [*labels, label.name])


def answer_proposing(user: User, task: Task, labels: Sequence[str], proposal: str = "", **rest: Any) -> Answer:
    """`submit_answer`, with the name of a label that the person misses. If the queue has it after all, they get it."""
    if not proposal:
        return submit_answer(user, task, labels, **rest)
    queue, name = task.queue, " ".join(proposal.split())
    require(user, queue.project, Can.LABEL)
    if queue.kind != Queue.Kind.LABEL or queue.question:
        raise BadInput("Labels are proposed in queues that label from scratch.")
    check_label_name(name)
    with transaction.atomic():
        lock_labels(queue.project)
        # The name may have become a label since a retry was first sent, which would make it another answer.
        if rest.get("action") and (stored := task.answers.filter(user=user, action=rest["action"]).first()):
            return stored
        known = label_called(queue.project, name)
        if known and known in queue.offered_labels():
            return submit_answer(user, task, _with(known, labels), **rest)
        answer = submit_answer(user, task, labels, **rest)
        named = {"name": name, "key": name_key(name)}
        Proposal.objects.get_or_create(project=queue.project, answer=answer, defaults=named)
        Proposal.objects.filter(answer=answer, outcome="").update(**named)
    return answer


def label_for(user: User, project: Project, name: str) -> tuple[Label, bool]:
    """The label of this name, and whether it had to be added. Only an owner adds one."""
    name = name.strip()
    if found := label_called(project, name):
        return _usable(found), False
    add_labels(user, project, [name])
    return project.labels.get(name=name), True


def _usable(label: Label) -> Label:
    if label.retired:
        raise BadInput(
            f"“{label.name}” is a retired label. Bring it back in the project’s settings, or choose another."
        )
    return label


@transaction.atomic
def decide(user: User, proposal: Proposal, outcome: str, name: str = "") -> Decided:
    """Decide all pending proposals of one name. `name` is that of the new label, or of the one to map them to."""
    project = proposal.project
    require(user, project, Can.EDIT)
    if outcome not in Outcome.values:
        raise BadInput(f"A proposal is {', '.join(Outcome.values[:-1])} or {Outcome.values[-1]}.")
    lock_labels(project)
    proposal.refresh_from_db()
    name = name.strip() or (proposal.name if outcome == Outcome.ACCEPTED else "")
    if proposal.outcome:
        return _decided_already(proposal, outcome, name)
    alike = pending(project).filter(key=proposal.key)
    tasks = Task.objects.select_for_update().filter(pk__in=alike.values("answer__task"))
    list(tasks.order_by("queue", "priority", "pk").values_list("pk"))
    # Read under the tasks' locks, so that no answer changes from here on.
    proposals = list(alike.select_related("answer__task__queue"))
    if not proposals:
        raise Conflict(f"Nobody proposes “{proposal.name}” any more: the answers that it came with have changed.")

    label, relabelled = None, 0
    if outcome == Outcome.ACCEPTED:
        label, is_new = label_for(user, project, name)
        outcome = outcome if is_new else Outcome.MAPPED
    elif outcome == Outcome.MAPPED:
        if (found := label_called(project, name)) is None:
            raise BadInput(f"“{name}” is not a label of this project." if name else "Choose the label to map it to.")
        label = _usable(found)
    if label:
        relabelled = sum(_relabel(user, each, label) for each in proposals)
    decision = {"outcome": outcome, "label": label, "decided_by": user, "decided_at": timezone.now()}
    project.proposals.filter(pk__in=[proposal.pk, *(each.pk for each in proposals)]).update(**decision)
    summary = f"{outcome} the proposed label “{proposal.name}”"
    if label:
        summary += f", giving {count(relabelled, 'answer')} the label {label.name}"
    record(project, user, f"proposal.{outcome}", summary, proposals=[each.pk for each in proposals])
    settled = len(proposals) - relabelled if label else 0
    return Decided(outcome=outcome, label=label, relabelled=relabelled, settled=settled)


def _decided_already(proposal: Proposal, outcome: str, name: str) -> Decided:
    """The same decision again changes nothing. Another is refused."""
    label = label_given(proposal)
    if outcome == Outcome.DECLINED:
        is_same = proposal.outcome == outcome
    else:
        is_same = label is not None and label == label_called(proposal.project, name)
    if not is_same:
        result = f" Its answers got the label “{label.name}”." if label else ""
        raise Conflict(f"{proposal.decided_by} has already {proposal.outcome} “{proposal.name}”.{result}")
    return Decided(outcome=proposal.outcome, label=label)


def _relabel(lead: User, proposal: Proposal, label: Label) -> bool:
    """Add the answer that the person would have given with this label at hand. False if the item is being settled.

    It finishes what they said at the time, so the queue may have closed since, and they may have left the team.
    """
    task = proposal.answer.task
    if statements.lock_task(task) or task.frozen:
        return False
    current = [each for each in statements.answers_on(task) if each.current]
    answer = next(each for each in current if each.user_id == proposal.answer.user_id)
    Answer.objects.filter(pk=answer.pk).update(current=False)
    # A copy, which keeps the time that it took, the comment and what was shown.
    answer.pk, answer._state.adding = None, True
    answer.labels = _with(label, answer.labels or [])
    answer.revision, answer.action, answer.restores = answer.revision + 1, f"proposal-{proposal.pk}", False
    answer.save()
    recount(task, current)
    if task.queue.labels is not None:
        settle_split(task, lead)
    return True
