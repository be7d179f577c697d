"""Answers that came in a file become a closed queue, so that agreement, consensus and adjudication work on them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from annotations.methods.stopping import disagreement
from annotations.models.answers import Answer
from annotations.models.queues import DISCARDED, Queue
from annotations.models.tasks import Task
from seal_platform.bulk import BATCH, batched, insert_rows, short_transaction
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.lifecycle import cancel_all
from seal_platform.jobs.models import Job, Lane, State
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import ensure_labels
from seal_platform.projects.models import Project, User

ITEMS_AT_ONCE = 400

# Each person's labels for one item; None is a skip.
Said = dict[str, list[str] | None]


@dataclass(frozen=True, kw_only=True)
class PastWorkParams(JobParams):
    kind = "annotations.past-work"
    lane = Lane.FILES

    queue: int
    version: int | None = None


@transaction.atomic
def after_import(version: DatasetVersion, user: User) -> None:
    """This runs inside the import's last transaction, so more than one batch of answers is left to a job."""
    if version.imported_answers.exists() and not version.queues.filter(kind=Queue.Kind.IMPORTED).exists():
        _begin(version, user)


@transaction.atomic
def gather_again(user: User, version: DatasetVersion) -> tuple[Queue, Job | None]:
    """For a version whose job was cancelled or failed, or whose queue of imported answers was deleted."""
    require(user, version.project, Can.EDIT)
    find(DatasetVersion.objects.filter(ready=True).select_for_update(no_key=True), version.pk)
    if not version.imported_answers.exists():
        raise BadInput(f"The file of {version} held no answers from people.")
    if queue := version.queues.filter(kind=Queue.Kind.IMPORTED).first():
        raise Conflict(f"These answers are being gathered, or have been, in the queue “{queue}”.")
    return _begin(version, user)


def _begin(version: DatasetVersion, user: User) -> tuple[Queue, Job | None]:
    count = version.imported_answers.count()
    queue = Queue.objects.create(
        project=version.project,
        name=f"Answers in {version}"[:200],
        kind=Queue.Kind.IMPORTED,
        state=Queue.State.FILLING,
        version=version,
        created_by=user,
    )
    if count <= BATCH:
        fill(queue)
        return queue, None
    review = reverse("annotations:review", args=[queue.project_id])
    params = PastWorkParams(queue=queue.pk, version=version.pk, back_url=review)
    return queue, enqueue(params, queue.project, user, f"Gathering the {count:,} answers in {version}")


def left_ungathered(project: Project) -> QuerySet[DatasetVersion]:
    """The versions whose last job of gathering was cancelled or failed."""
    jobs = project.jobs.filter(kind=PastWorkParams.kind).order_by("pk")
    states = {PastWorkParams.of(job).version: job.state for job in jobs}
    stopped = [version for version, state in states.items() if version and state in (State.CANCELLED, State.FAILED)]
    versions = DatasetVersion.objects.filter(pk__in=stopped, ready=True).select_related("dataset")
    return versions.exclude(queues__kind=Queue.Kind.IMPORTED)


def before_dataset_deleted(dataset: Dataset) -> None:
    filling = Queue.objects.filter(version__dataset=dataset, state=Queue.State.FILLING).values_list("pk", flat=True)
    cancel_all(dataset.project.jobs.filter(kind=PastWorkParams.kind, params__queue__in=list(filling)))


def fill(queue: Queue, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
    """In short transactions, so that people's saves get through. After a crash it goes on where it stopped."""
    if queue.version is None:
        raise NotFound("The dataset was deleted before its answers were read.")
    by_item: dict[int, Said] = defaultdict(dict)
    imported = queue.version.imported_answers.order_by("pk").values_list("item_id", "annotator", "labels")
    for item, annotator, labels in imported.iterator(5000):
        if labels is not None or annotator not in by_item[item]:
            by_item[item][annotator] = labels
    used = {label for said in by_item.values() for labels in said.values() for label in labels or ()}
    ensure_labels(queue.project, sorted(used))
    stored = queue.tasks.count()
    for items in batched(list(by_item)[stored:], ITEMS_AT_ONCE):
        _store(queue, stored, {item: by_item[item] for item in items})
        stored += len(items)
        progress(stored, len(by_item))
    with transaction.atomic():
        queue.state = Queue.State.CLOSED
        if not Queue.objects.filter(pk=queue.pk).exclude(DISCARDED).update(state=queue.state):
            raise NotFound("The dataset was deleted before its answers were read.")
        summary = f"imported the answers in {queue.version}"
        record(queue.project, queue.created_by, "queue.created", summary, queue=queue.pk)


def _store(queue: Queue, start: int, by_item: dict[int, Said]) -> None:
    tasks = []
    for priority, (item, said) in enumerate(by_item.items(), start):
        given = [frozenset(labels) for labels in said.values() if labels is not None]
        tasks.append((queue.pk, item, priority, Task.State.DONE.value, len(given), len(given), disagreement(given)))
    with short_transaction():
        insert_rows(Task, ["queue", "item", "priority", "state", "wanted", "answered", "disagreement"], tasks)
        answers = [
            (queue.pk, task, name, (Answer.Kind.SKIP if labels is None else Answer.Kind.ANSWER).value, labels)
            for task, item in queue.tasks.filter(item__in=by_item).order_by("pk").values_list("pk", "item")
            for name, labels in by_item[item].items()
        ]
        insert_rows(Answer, ["queue", "task", "imported_name", "kind", "labels"], answers)
