"""Making queues and changing their rules."""

import random
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Greatest, Least

from annotations.actions.seats import check_gap
from annotations.actions.settling import settle
from annotations.actions.split_gold import settle_split
from annotations.actions.suggestions import rank_again, rank_when_due
from annotations.methods.suggestions import has_own_keys
from annotations.models.queues import Queue, Seat
from annotations.models.tasks import Task
from annotations.queries.label_list import LabelList
from annotations.queries.suggestions import runs_for
from seal_platform.bulk import insert_rows
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.items import ERASED_KEY, GoldStatus
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.queries.rows import EFFECTIVE_LABELS
from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.projects.access import NOT_YOURS, Can, allowed, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.team import invite
from seal_platform.projects.models import Project, Role, User

MOST_ANSWERS = 100
MOST_GROUPS = 26
CHANGEABLE = (
    "name", "guidelines", "answers_per_item", "stop_early", "max_answers", "open_to_all", "lease_minutes",
    "contributions", "show_others", "show_model", "suggest_from", "suggestion_run", "blind_share", "open_discussion",
    "grid",
)  # fmt: skip
SOURCE = ("suggest_from", "suggestion_run")

# For each item, in serving order: its entry in the selection, and its label.
Sources = dict[int, tuple[int | None, list[str] | None]]


@transaction.atomic
def create_queue(
    user: User,
    project: Project,
    name: str,
    *,
    version: DatasetVersion | None = None,
    selection: Selection | None = None,
    first_pass: bool = False,
    checks: int = 0,
    **settings: Any,
) -> Queue:
    """A queue of a whole version or of a selection. `settings` are Queue's fields; `checks` is how many to hide."""
    require(user, project, Can.EDIT)
    origin = selection or version
    if origin is None:
        raise BadInput("Choose a dataset or a selection for the queue.")
    if origin.project != project:
        raise NotFound(NOT_YOURS)
    if selection and selection.question:
        if first_pass or checks or settings.get("kind", Queue.Kind.LABEL) != Queue.Kind.LABEL:
            raise BadInput("These items get a yes or a no, so there is no first pass, hidden check or label check.")
    elif not project.active_label_names():
        raise BadInput("This project has no labels to choose from yet. Add them in its settings first.")
    queue = Queue(project=project, name=name, selection=selection, created_by=user, **settings)
    queue.version = version or (selection.version if selection else None)
    queue.state = Queue.State.FIRST_PASS if first_pass else Queue.State.OPEN
    queue.check_gap = min(checks, 1)  # the real gap follows once the items are counted
    _check_settings(queue)
    _check_source(queue, settings)
    if queue.kind == Queue.Kind.VERDICT and (first_pass or checks):
        raise BadInput("A first pass and hidden checks are for queues that label from scratch.")

    sources = _sources(origin)
    # Files are often sorted by label, and then the model would meet each label only after its items had gone by.
    if queue.show_model and not selection and has_own_keys(LabelList(queue).names):
        sources = dict(random.Random(queue.name).sample(list(sources.items()), len(sources)))
    known = _known_answers(project, checks)
    sources = {item: source for item, source in sources.items() if item not in known}
    if not sources:
        raise BadInput("No items are left to label: every one would be a hidden check. Ask for fewer checks.")
    if known:
        queue.check_gap = max(2, min(20, len(sources) // (len(queue.groups) or 1) // (len(known) + 1)))
    queue.save()
    state = Task.State.PROPOSED if first_pass else Task.State.OPEN
    groups = [0] * len(sources) if first_pass else deal(len(sources), queue.groups)
    tasks = [
        (queue.pk, item, entry, given, priority, group, state.value, queue.first_wanted)
        for priority, ((item, (entry, given)), group) in enumerate(zip(sources.items(), groups, strict=True))
    ]
    if known:
        tasks += [(queue.pk, item, None, gold, 0, 0, Task.State.CHECK.value, 1) for item, gold in known.items()]
        random.shuffle(tasks)  # or a check's id would give it away
    insert_rows(Task, ["queue", "item", "entry", "given", "priority", "group", "state", "wanted"], tasks)
    record(project, user, "queue.created", f"made the queue {queue} of {len(sources):,} items", queue=queue.pk)
    rank_when_due(queue)
    return queue


def _sources(origin: DatasetVersion | Selection) -> Sources:
    erased = Q(item__key__startswith=ERASED_KEY)
    if isinstance(origin, Selection):
        entries = origin.entries.exclude(erased).values_list("item_id", "pk", "item__gold", "given")
        return {item: (entry, given if gold is None else gold) for item, entry, gold, given in entries}
    sources: Sources = {}
    rows = origin.rows.exclude(erased).order_by("position")
    for item, labels in rows.values_list("item_id", EFFECTIVE_LABELS).iterator(5000):
        sources.setdefault(item, (None, labels))
    return sources


def _known_answers(project: Project, count: int) -> dict[int, list[str]]:
    if not count:
        return {}
    gold = project.items.exclude(gold_status="").filter(gold_status=GoldStatus.LABELLED)
    known = dict(gold.order_by("?").values_list("pk", "gold")[:count])
    if len(known) < count:
        raise BadInput(
            f"Hidden checks are items that already have a gold label, and this project has {len(known)}. "
            "Set more on the items’ pages in the Data tab, or ask for fewer checks."
        )
    return known  # type: ignore[return-value]


def deal(count: int, groups: Sequence[dict[str, Any]]) -> list[int]:
    """The group of each of `count` items: one run of items for each group, as long as its share."""
    shares = [group["share"] for group in groups] or [1]
    ends = [round(count * reached / sum(shares)) for reached in accumulate(shares)]
    dealt: list[int] = []
    for group, end in enumerate(ends):
        if end == len(dealt):
            raise BadInput(f"{count} items are too few for these groups: {groups[group]['name']} would get none.")
        dealt += [group] * (end - len(dealt))
    return dealt


def _check_settings(queue: Queue) -> None:
    queue.name = queue.name.strip()[:200]
    if not queue.name:
        raise BadInput("A queue needs a name.")
    if not 1 <= queue.answers_per_item <= MOST_ANSWERS:
        raise BadInput(f"Answers per item must be from 1 to {MOST_ANSWERS}.")
    if not queue.answers_per_item <= queue.most_wanted <= MOST_ANSWERS:
        raise BadInput(f"The most answers for a disputed item must be from {queue.answers_per_item} to {MOST_ANSWERS}.")
    if not 0 <= queue.blind_share <= 1:
        raise BadInput("The blind share must be from 0 to 1.")
    if queue.kind == Queue.Kind.VERDICT and (queue.show_model or queue.show_others):
        raise BadInput("In a label check, the blind share decides what people are shown.")
    if queue.grid and (queue.kind != Queue.Kind.LABEL or queue.question):
        raise BadInput("The grid is for queues in which people choose among the project’s labels from scratch.")
    names = {group["name"] for group in queue.groups}
    if len(names) < len(queue.groups) or len(names) > MOST_GROUPS or any(each["share"] <= 0 for each in queue.groups):
        raise BadInput(f"Give at most {MOST_GROUPS} groups, each with its own name and a share above 0.")


def _check_source(queue: Queue, given: Mapping[str, Any]) -> None:
    """Of the settings that were `given`, naming a run is enough to choose it."""
    if given.get("suggestion_run") is not None and "suggest_from" not in given:
        queue.suggest_from = Queue.Source.RUN
    if queue.suggest_from not in Queue.Source.values:
        raise BadInput(f"Suggestions come from one of: {', '.join(Queue.Source.values)}.")
    if queue.suggest_from != Queue.Source.RUN:
        queue.suggestion_run = None
    elif queue.check_gap:
        raise BadInput(
            "A run may have no suggestion for the hidden checks, which would give them away. "
            "Let the suggestions learn from the answers instead."
        )
    elif given.keys() & SOURCE and queue.suggestion_run not in [run.id for run in runs_for(queue)]:
        raise BadInput("Choose a finished run on this queue’s dataset for the suggestions.")


@transaction.atomic
def update_queue(user: User, queue: Queue, **changes: Any) -> Queue:
    """Change any of CHANGEABLE. Asking for more answers reopens finished items; asking for fewer loses none."""
    require(user, queue.project, Can.EDIT)
    before = queue.first_wanted, queue.most_wanted
    if queue.kind == Queue.Kind.VERDICT and changes.get("blind_share", queue.blind_share) != queue.blind_share:
        raise BadInput("The blind share of a label check cannot be changed once it is made.")
    for field, value in changes.items():
        if field not in CHANGEABLE:
            raise BadInput(f"“{field}” cannot be changed once a queue is made.")
        setattr(queue, field, value)
    _check_settings(queue)
    _check_source(queue, changes)
    queue.save(update_fields=[*changes, *SOURCE])
    if before != (queue.first_wanted, queue.most_wanted) and queue.kind != Queue.Kind.IMPORTED:
        _recount_places(user, queue)
    if queue.show_model and queue.state != Queue.State.FIRST_PASS:
        rank_again(queue)
    else:
        queue.rankings.all().delete()
    record(queue.project, user, "queue.changed", f"changed the settings of the queue {queue}", queue=queue.pk)
    return queue


def _recount_places(user: User, queue: Queue) -> None:
    undecided = queue.tasks.filter(decided_at=None).exclude(state=Task.State.CHECK)
    taken = F("answered") + F("leased")
    undecided.update(wanted=Greatest(taken, queue.first_wanted))
    undecided.filter(disagreement__gt=0).update(wanted=Greatest("wanted", Least(F("answered") + 1, queue.most_wanted)))
    tasks = undecided.filter(state__in=Task.IN_PLAY)
    tasks.filter(wanted__gt=taken).update(state=Task.State.OPEN)
    tasks.filter(wanted=taken, leased__gt=0).update(state=Task.State.LEASED)
    finished = tasks.filter(wanted=F("answered")).exclude(state=Task.State.DONE)
    # No further answer will come to give these their gold labels.
    for task in finished if queue.kind == Queue.Kind.VERDICT else ():
        settle(task, user)
    for task in finished if queue.labels is not None else ():
        settle_split(task, user)
    finished.update(state=Task.State.DONE)


@transaction.atomic
def set_state(user: User, queue: Queue, state: str) -> None:
    """Open, pause or close. A pause hands out nothing new but takes the answers in hand; a closed queue takes none."""
    require(user, queue.project, Can.EDIT)
    if state not in (Queue.State.OPEN, Queue.State.PAUSED, Queue.State.CLOSED):
        raise BadInput("A queue can be set to open, paused or closed.")
    if queue.kind == Queue.Kind.IMPORTED:
        raise Conflict("These answers were imported. To collect more, make a new queue from the dataset.")
    if queue.state == Queue.State.FIRST_PASS:
        raise Conflict("This queue is in its first pass. Finish that to start the labelling.")
    queue.state = state
    queue.save(update_fields=["state"])
    record(queue.project, user, "queue.changed", f"set the queue {queue} to {state}", queue=queue.pk)


@transaction.atomic
def seat_person(user: User, queue: Queue, person: User, group: int = 0) -> Seat:
    """Give a member a seat, or move them to another group. The answers that they gave stay."""
    require(user, queue.project, Can.EDIT)
    if not allowed(person, queue.project, Can.LABEL):
        raise BadInput(f"{person.email} is not an owner, reviewer or annotator of this project.")
    if not 0 <= group < (len(queue.groups) or 1):
        raise BadInput(f"This queue has no group {group}. Groups are numbered from 0.")
    first = {"group": group, "until_check": check_gap(queue)}
    moved = {"group": group, "provisional": False, "cursor": 0}
    seat, _ = queue.seats.update_or_create(user=person, defaults=moved, create_defaults=first)
    place = f"{queue.group_name(group)} of {queue}" if queue.groups else queue
    record(queue.project, user, "queue.seated", f"put {person.email} in {place}", queue=queue.pk)
    return seat


def join_link(user: User, queue: Queue) -> str:
    """The path of a new invitation that makes someone an annotator and takes them straight to their first item."""
    require(user, queue.project, Can.EDIT)
    if not queue.open_to_all:
        raise Conflict("This queue is only for the people you add. Open it to all members to use a join link.")
    return invite(user, queue.project, Role.ANNOTATOR, queue.landing)[1]
