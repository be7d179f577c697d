"""The labels that people mix up across a project's queues, and their agreement if two of those were one."""

from collections import Counter
from functools import cache
from typing import TYPE_CHECKING

from django.db.models import Count, F
from django.urls import reverse

from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.agreement import answer_table
from annotations.queries.queues import QUEUES
from seal_platform.corpus.events import AgreementIfMerged, TeamAnswers
from seal_platform.projects.models import Project

if TYPE_CHECKING:
    from annotations.methods.answers import AnswerTable

MOST_QUEUES = 10


def team_answers(project: Project) -> TeamAnswers:
    from annotations.methods.agreement import fitting_levels
    from annotations.methods.alpha import Alpha
    from annotations.methods.kappa import confused_labels

    order = project.label_names()
    tables = {queue: answer_table(queue) for queue in _compared_queues(project)}
    compared = {queue: table.comparable() for queue, table in tables.items()}
    differing = {
        queue: Counter({frozenset((one, other)): times for one, other, times in confused_labels(table, top=None)})
        for queue, table in compared.items()
    }

    def alpha(table: "AnswerTable") -> float | None:
        return Alpha(table.comparable(), fitting_levels(table, project.ordered)[0]).value

    @cache
    def alpha_today(queue: Queue) -> float | None:
        return alpha(tables[queue])

    def agreement_if_merged(label: str, into: str) -> AgreementIfMerged | None:
        if not tables:
            return None
        queue = max(tables, key=lambda each: (differing[each][frozenset((label, into))], len(compared[each])))
        return AgreementIfMerged(
            queue=queue.pk,
            queue_name=queue.name,
            url=reverse("annotations:agreement", args=[queue.pk]),
            alpha=alpha_today(queue),
            alpha_if_merged=alpha(tables[queue].merged(label, into, order)),
        )

    return TeamAnswers(
        queues=len(tables), differing=sum(differing.values(), Counter()), agreement_if_merged=agreement_if_merged
    )


def _compared_queues(project: Project) -> list[Queue]:
    """The newest in which two people have given labels to the same item."""
    answers = Answer.objects.standing().filter(queue__project=project).exclude(task__state=Task.State.CHECK)
    sizes = answers.values("queue").annotate(given=Count("pk"), items=Count("task", distinct=True))
    queues = QUEUES.filter(pk__in=sizes.filter(given__gt=F("items")).values("queue")).select_related("selection")
    return [queue for queue in queues if not queue.question][:MOST_QUEUES]
