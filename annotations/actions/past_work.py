"""Answers that came in a file become a closed queue, so that agreement, consensus and adjudication work on them."""

from collections import defaultdict

from django.db import transaction

from annotations.methods.stopping import disagreement
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from seal_platform.bulk import insert_rows
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import ensure_labels
from seal_platform.projects.models import User


def after_import(version: DatasetVersion, user: User) -> None:
    by_item: dict[int, dict[str, list[str] | None]] = defaultdict(dict)
    imported = version.imported_answers.order_by("pk").values_list("item_id", "annotator", "labels")
    for item, annotator, labels in imported.iterator(5000):
        if labels is not None or annotator not in by_item[item]:
            by_item[item][annotator] = labels
    # A job that is run again after a crash comes here twice.
    if by_item and not version.queues.filter(kind=Queue.Kind.IMPORTED).exists():
        _store(user, version, by_item)


@transaction.atomic
def _store(user: User, version: DatasetVersion, by_item: dict[int, dict[str, list[str] | None]]) -> None:
    project = version.project
    given = {item: [frozenset(each) for each in said.values() if each is not None] for item, said in by_item.items()}
    ensure_labels(project, sorted({label for answers in given.values() for labels in answers for label in labels}))
    queue = Queue.objects.create(
        project=project,
        name=f"Answers in {version}"[:200],
        kind=Queue.Kind.IMPORTED,
        state=Queue.State.CLOSED,
        version=version,
        created_by=user,
    )
    insert_rows(
        Task,
        ["queue", "item", "priority", "state", "wanted", "answered", "disagreement"],
        (
            (queue.pk, item, priority, Task.State.DONE.value, len(answers), len(answers), disagreement(answers))
            for priority, (item, answers) in enumerate(given.items())
        ),
    )
    task_of = dict(queue.tasks.values_list("item_id", "pk"))
    insert_rows(
        Answer,
        ["queue", "task", "imported_name", "kind", "labels"],
        (
            (queue.pk, task_of[item], name, (Answer.Kind.SKIP if labels is None else Answer.Kind.ANSWER).value, labels)
            for item, said in by_item.items()
            for name, labels in said.items()
        ),
    )
    record(project, user, "queue.created", f"imported the answers in {version}", queue=queue.pk)
