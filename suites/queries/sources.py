"""Where reviewed items come from, and what is known about how each got its label."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from analysis.models.runs import ModelRun
from analysis.queries.runs import answers_of
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from seal_analysis.outcomes import judge_answers
from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion, Row
from seal_platform.corpus.models.items import GoldDecision, GoldStatus
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.queries.tables import load_table
from seal_platform.projects.access import find
from seal_platform.projects.models import Project
from seal_platform.redaction import without_emails
from suites.models.suites import Suite

RANDOM_SAMPLE = "Random sample"


@dataclass(frozen=True)
class CaseSource:
    """Items that become one test. `members` has an `item`, and its source label in the field that `given` names."""

    name: str
    # Such as "Slice “not bad”", and that thing's page.
    description: str
    url: str
    members: QuerySet[Any]
    given: str = "given"
    # Which analysis and dataset version it came from, where known: they suggest the baseline.
    analysis: int | None = None
    version: int | None = None
    selection: Selection | None = None
    # Whether the items were drawn at random, and otherwise the run whose answers picked them, if no analysis says so.
    random: bool = False
    picked_by: ModelRun | None = None

    def chooser(self) -> ModelRun | None:
        """The run whose answers decided which items these are, if any."""
        by_hand = self.selection is not None and self.selection.source == "rows"
        analysed = None if by_hand or not self.analysis else ModelRun.objects.filter(analysis=self.analysis).first()
        return self.picked_by or analysed

    def status_counts(self) -> Counter[str]:
        counted = self.members.order_by().values_list("item__gold_status").annotate(n=Count("item", distinct=True))
        return Counter({status or "unreviewed": number for status, number in counted})

    def reviewed_in_training(self) -> int:
        """How many of its items with a gold label a training set holds, so that a suite would leave them out."""
        trained_on = Exists(_training_rows(OuterRef("item")))
        return self.members.filter(trained_on, item__gold_status=GoldStatus.LABELLED).aggregate(
            n=Count("item", distinct=True)
        )["n"]

    def size(self, include: Sequence[str]) -> int:
        """How many items have a gold label or one of these statuses."""
        counts = self.status_counts()
        return sum(counts[status] for status in {"labelled", *include})


def _training_rows(item: OuterRef) -> QuerySet[Row]:
    return Row.objects.filter(
        item=item, version__dataset__role=DatasetRole.TRAINING, version__dataset__current=F("version")
    )


def count_reviewed(project: Project) -> int:
    """The items with a gold label that could go into a suite."""
    return project.items.filter(~Exists(_training_rows(OuterRef("pk"))), gold_status=GoldStatus.LABELLED).count()


def of_selection(selection: Selection) -> CaseSource:
    name = without_emails(selection.name)
    return CaseSource(
        name,
        _describe(selection),
        selection.source_url,
        selection.entries.all(),
        analysis=selection.info.analysis,
        version=selection.version_id,
        selection=selection,
    )


def of_queue(queue: Queue) -> CaseSource:
    name, selection = without_emails(queue.name), queue.selection
    description = f"Queue “{name}”"
    if selection:
        description = _describe(selection) + ("" if selection.name == queue.name else f", in the queue “{name}”")
    analysis = selection.info.analysis if selection else None
    tasks = queue.tasks.filter(state__in=Task.IN_PLAY).order_by("priority", "pk")
    return CaseSource(
        name,
        description,
        queue.get_absolute_url(),
        tasks,
        analysis=analysis,
        version=queue.version_id,
        selection=selection,
    )


def of_reviewed(project: Project) -> CaseSource:
    """Every row of the project that has a gold decision, wherever that was made."""
    rows = Row.objects.filter(item__project=project).exclude(item__gold_status="").order_by("item_id", "-version_id")
    return CaseSource("Reviewed items", "All reviewed items", "", rows, given="labels")


def of_right_answers(run: ModelRun, size: int) -> CaseSource:
    """A seeded sample of the rows that the run gets right. A suite of nothing but errors could never get worse."""
    outcomes = judge_answers(answers_of(run), load_table(run.version).scored_labels, run.project.mode)
    right = (outcomes.scored & ~outcomes.wrong).nonzero()[0].tolist()
    rows = run.version.rows.filter(position__in=random.Random(0).sample(right, min(size, len(right))))
    description = f"A sample of the rows that {run} gets right"
    return CaseSource(
        "Right today", description, run.get_absolute_url(), rows.order_by("position"), given="labels", picked_by=run
    )


def of_random_rows(version: DatasetVersion, size: int, taken: Collection[int] = ()) -> CaseSource:
    """A seeded sample of the labelled rows whose items are not `taken`, drawn without looking at any model."""
    usable = [labels is not None for labels in load_table(version).scored_labels]
    items = version.rows.order_by("position").values_list("position", "item")
    positions = [position for position, item_id in items if usable[position] and item_id not in taken]
    drawn = random.Random(0).sample(positions, min(size, len(positions)))
    rows = version.rows.filter(position__in=drawn).order_by("position")
    description = f"A random sample of {version}"
    return CaseSource(RANDOM_SAMPLE, description, version.get_absolute_url(), rows, given="labels", random=True)


def reviewed_sources(project: Project) -> dict[str, CaseSource]:
    """By key: each queue that has items with gold labels, smallest first, then the reviewed items that are in none.

    In that order, an item that two queues share goes to the more specific test.
    """
    tasks = Task.objects.filter(queue__project=project, state__in=Task.IN_PLAY)
    tasks = tasks.exclude(queue__state=Queue.State.FILLING)
    sizes = tasks.values("queue").annotate(size=Count("pk"), settled=Count("pk", Q(item__gold_status="labelled")))
    order = list(sizes.filter(settled__gt=0).order_by("size", "queue").values_list("queue", flat=True))
    queues = project.queues.select_related("selection").in_bulk(order)
    sources = {f"queue-{pk}": of_queue(queues[pk]) for pk in order}
    everything = of_reviewed(project)
    rest = everything.members.exclude(item__in=tasks.filter(queue__in=order).values("item"))
    if not sources:
        sources["rest"] = everything
    elif rest.exists():
        sources["rest"] = CaseSource("Other reviewed items", "Decided outside any queue", "", rest, everything.given)
    return sources


def sources_on_offer(project: Project, selection: object = None, queue: object = None) -> dict[str, CaseSource]:
    """By key: the selection or the queue with that id, else all of the project's reviewed sources."""
    if selection is not None:
        return {"selection": of_selection(find(project.selections.all(), selection))}
    if queue is not None:
        return {"queue": of_queue(find(project.queues.all(), queue))}
    return reviewed_sources(project)


def home_suite(source: CaseSource) -> Suite | None:
    """The suite whose own cases these items are: a build's failures, or the texts of a human check."""
    selection = source.selection
    if selection is None or selection.source not in ("build", "generated"):
        return None
    suites = selection.project.suites
    if selection.source == "generated":
        return suites.filter(tests__edit_url=selection.source_url).first()
    entry = selection.entries.first()
    return suites.filter(versions__results=(entry and entry.info.result) or 0).first()


def provenance(item_ids: Sequence[int]) -> dict[int, dict[str, Any]]:
    """For up to a batch of items, the votes and the standing decision. Nobody is named, and no free text is copied."""
    # By person, so that someone who met an item in two queues has one vote, their latest.
    answers = Answer.objects.standing().filter(task__item__in=item_ids).exclude(task__state=Task.State.CHECK)
    answers = answers.exclude(queue__state=Queue.State.FILLING)
    votes: dict[int, dict[object, tuple[str, ...]]] = defaultdict(dict)
    for item_id, user_id, name, labels in answers.order_by("pk").values_list(
        "task__item", "user", "imported_name", "labels"
    ):
        if labels is not None:
            votes[item_id][user_id or name] = tuple(sorted(labels))
    found: dict[int, dict[str, Any]] = {item_id: {"item": item_id, "decision": "unreviewed"} for item_id in item_ids}
    for item_id, given in votes.items():
        counted = sorted(Counter(given.values()).items(), key=lambda vote: (-vote[1], vote[0]))
        found[item_id]["votes"] = [{"labels": list(labels), "count": count} for labels, count in counted]
    decisions = GoldDecision.objects.filter(item__in=item_ids).order_by("pk")
    for item_id, status, place, moment in decisions.values_list("item", "status", "source", "created_at"):
        found[item_id].update(decision=status or "unreviewed", decided_in=place, decided_on=moment.date().isoformat())
    return found


def _describe(selection: Selection) -> str:
    return f"{selection.source.replace('_', ' ').capitalize()} “{without_emails(selection.name)}”"
