"""A queue's agreement. Adjudication writes no answers, so it is always of the answers as people gave them."""

from collections import Counter
from typing import TYPE_CHECKING, cast

from django.core.cache import cache

from annotations.methods.verdicts import as_labels
from annotations.models.queues import YES_OR_NO, Queue
from annotations.models.tasks import Task
from seal_platform.errors import BadInput
from seal_platform.projects.models import User

# The methods load SciPy, so they are imported when they are first used.
if TYPE_CHECKING:
    from annotations.methods.agreement import AgreementReport, Headline
    from annotations.methods.answers import AnswerTable

LEVEL_NAMES = {"nominal": "nominal", "ordinal": "ordinal", "masi": "MASI", "jaccard": "Jaccard"}


def names_in(queue: Queue) -> dict[int, str]:
    """What to call each person who answered: their name, with their address if two share it."""
    people = list(User.objects.filter(pk__in=queue.answers.values("user")))
    times = Counter(map(str, people))
    return {person.pk: str(person) if times[str(person)] == 1 else f"{person} ({person.email})" for person in people}


def answer_table(queue: Queue) -> "AnswerTable":
    """Items are task ids. Skips and hidden checks are missing values."""
    from annotations.methods.answers import AnswerTable

    answers = queue.answers.standing().exclude(task__state=Task.State.CHECK)
    rows = list(answers.order_by("pk").values_list("task", "user", "imported_name", "verdict", "labels"))
    names = names_in(queue)
    return AnswerTable.of(
        (
            (task, names[user] if user else imported, as_labels(verdict, labels))
            for task, user, imported, verdict, labels in rows
        ),
        YES_OR_NO if queue.question else queue.project.label_names(),
    )


def agreement_report(queue: Queue, level: str = "") -> "AgreementReport":
    """`level` names the headline's distance; blank picks the one that suits the answers."""
    from annotations.methods.agreement import fitting_levels, report

    table = answer_table(queue)
    levels = fitting_levels(table, queue.project.ordered)
    if level and level not in levels:
        raise BadInput(f"The distance “{level}” does not suit these answers. Choose from: {', '.join(levels)}.")
    groups = queue.tasks.order_by("group").values_list("pk", "group") if queue.groups else []
    coarser = [] if queue.question else queue.project.labels.exclude(group="").values_list("name", "group")
    return report(
        table,
        sorted(levels, key=lambda each: each != level),
        teams={task: queue.group_name(group) for task, group in groups},
        label_groups=dict(coarser),
    )


def live_headline(queue: Queue, answers: int) -> "Headline":
    """With no interval, and up to a second old for each thousand answers, so that a board can keep asking."""
    from annotations.methods.agreement import fitting_levels, headline

    def compute() -> "Headline":
        table = answer_table(queue)
        return headline(table, fitting_levels(table, queue.project.ordered)[0], interval=False)

    return cast("Headline", cache.get_or_set(f"headline:{queue.pk}", compute, answers // 1000))
