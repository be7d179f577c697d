"""What each person said about the items that several people answered, in any of a project's queues."""

from collections import defaultdict

from annotations.methods.verdicts import as_labels
from annotations.models.answers import Answer
from annotations.models.queues import ASKS_QUESTION
from annotations.models.tasks import Task
from seal_platform.corpus.models.datasets import DatasetVersion


def votes_on(version: DatasetVersion) -> dict[int, list[frozenset[str]]]:
    """By item. A person who answered it in several queues counts once, with their latest answer."""
    queues = version.project.queues.exclude(ASKS_QUESTION)
    answers = Answer.objects.standing().filter(queue__in=queues, task__item__in=version.rows.values("item"))
    values = answers.exclude(task__state=Task.State.CHECK).order_by("pk")
    by_person: dict[int, dict[int | str, frozenset[str]]] = defaultdict(dict)
    for item, user, name, verdict, labels in values.values_list(
        "task__item", "user", "imported_name", "verdict", "labels"
    ):
        by_person[item][user or name] = frozenset(as_labels(verdict, labels))
    return {item: list(votes.values()) for item, votes in by_person.items() if len(votes) > 1}
