"""Taking an erased text out of every queue."""

from annotations.models.answers import Answer
from annotations.models.calculations import Calculation
from annotations.models.proposals import TopicGrouping
from annotations.models.queues import Queue
from annotations.models.suggestions import Ranking
from annotations.models.tasks import Task
from seal_platform.corpus.actions.selections import drop_quotations
from seal_platform.corpus.models.items import Item
from seal_platform.projects.models import User


def count_answers(item: Item) -> int:
    return Answer.objects.standing().filter(task__item=item).count()


def drop_from_other_answers(item: Item, user: User) -> None:
    """An answer in a label check records the similar rows that the person was shown."""
    answers = Answer.objects.filter(queue__in=item.project.queues.filter(kind=Queue.Kind.VERDICT))
    drop_quotations(answers, "shown", lambda row: item.is_quoted_as(row["text"]))


def lock_tasks(item: Item) -> None:
    list(item.tasks.order_by("pk").select_for_update().values_list("pk"))


def delete_tasks(item: Item, user: User) -> None:
    """With their answers, comments, discussion and proposed labels."""
    Calculation.objects.filter(queue__in=item.tasks.values("queue")).delete()
    Ranking.objects.filter(task__item=item).delete()
    TopicGrouping.objects.filter(project=item.project).delete()
    Task.objects.filter(item=item).delete()
