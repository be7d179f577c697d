"""Taking an erased text out of every queue."""

from django.db.models import QuerySet

from annotations.models.answers import Answer
from annotations.models.calculations import Calculation
from annotations.models.proposals import TopicGrouping
from annotations.models.queues import Queue
from annotations.models.suggestions import Ranking
from annotations.models.tasks import Task
from seal_platform.corpus.actions.selections import drop_quotations
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.models.selections import Selection, SelectionEntry
from seal_platform.corpus.selection_details import QUOTING, SIMILAR_COLUMN
from seal_platform.projects.models import User


def count_answers(item: Item) -> int:
    return Answer.objects.standing().filter(task__item=item).count()


def drop_from_answers(selections: QuerySet[Selection]) -> None:
    """An answer in a label check records the similar rows that the person was shown, without their ids."""
    checked = selections.filter(queues__kind=Queue.Kind.VERDICT)
    entries = SelectionEntry.objects.filter(QUOTING, selection__in=checked).order_by()
    kept = {row["text"] for rows in entries.values_list(SIMILAR_COLUMN, flat=True).iterator(2000) for row in rows}
    drop_quotations(Answer.objects.filter(queue__selection__in=checked), "shown", lambda row: row["text"] not in kept)


def lock_tasks(item: Item) -> None:
    list(item.tasks.order_by("pk").select_for_update().values_list("pk"))


def delete_tasks(item: Item, user: User) -> None:
    """With their answers, comments, discussion and proposed labels."""
    Calculation.objects.filter(queue__in=item.tasks.values("queue")).delete()
    Ranking.objects.filter(task__item=item).delete()
    TopicGrouping.objects.filter(project=item.project).delete()
    Task.objects.filter(item=item).delete()
