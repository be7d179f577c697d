"""The items that no label fitted, and the topics that they fall into."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from annotations.models.answers import Answer
from annotations.models.proposals import TopicGrouping
from annotations.models.queues import ASKS_QUESTION, Queue
from annotations.models.tasks import Task
from annotations.queries.proposals import pending
from seal_platform.corpus.models.items import GoldStatus, Item
from seal_platform.projects.models import Project

# Only this many are grouped, the latest.
MOST_ITEMS = 3000
EXAMPLES = 4


def _open_answers(project: Project) -> QuerySet[Answer]:
    """Where a queue offers only some labels, "none of these" does not say that the project lacks one."""
    queues = project.queues.filter(labels=None).exclude(kind=Queue.Kind.VERDICT).exclude(state=Queue.State.FILLING)
    answers = Answer.objects.standing().filter(queue__in=queues).exclude(task__state=Task.State.CHECK)
    has_no_label = Q(task__item__gold_status="") | Q(task__item__gold_status=GoldStatus.LABELLED, task__item__gold=[])
    return answers.filter(has_no_label).exclude(queue__in=project.queues.filter(ASKS_QUESTION))


def unfitted_items(project: Project) -> list[int]:
    """The ids, latest first, of the items with no gold label on which half the answers or more are "none of these".

    Of several queues, the one that answered an item last counts. So labelling it in another takes it off the list.
    """
    answers = _open_answers(project)
    rows = answers.filter(task__item__in=answers.filter(labels=[]).values("task__item")).order_by("-pk")
    latest_queue: dict[int, int] = {}
    lead: dict[int, int] = defaultdict(int)
    for item, queue, labels in rows.values_list("task__item", "queue", "labels"):
        if latest_queue.setdefault(item, queue) == queue:
            lead[item] += -1 if labels else 1
    return [item for item, margin in lead.items() if margin >= 0]


@dataclass(frozen=True, kw_only=True)
class TopicGroup:
    keywords: list[str]
    # A name for its label: what people proposed on its items, or else its first keywords.
    name: str
    items: list[int]
    examples: list[Item]


def topic_groups(grouping: TopicGrouping, unfitted: Collection[int]) -> list[TopicGroup]:
    """The stored groups, without the items that have found a label since."""
    left = [(each["keywords"], [item for item in each["items"] if item in unfitted]) for each in grouping.groups]
    left = sorted(((keywords, items) for keywords, items in left if len(items) > 1), key=lambda each: -len(each[1]))
    texts = Item.objects.in_bulk([item for _, items in left for item in _spread(items)])
    proposed = dict(pending(grouping.project).values_list("answer__task__item", "name"))
    return [
        TopicGroup(
            keywords=keywords,
            name=_name(keywords, Counter(proposed[item] for item in items if item in proposed)),
            items=items,
            examples=[texts[item] for item in _spread(items)],
        )
        for keywords, items in left
    ]


def _spread(items: list[int]) -> list[int]:
    """From the most typical to the less so, since the first few are often near copies."""
    return items[:: max(1, len(items) // (EXAMPLES + 1))][:EXAMPLES]


def _name(keywords: list[str], proposed: Counter[str]) -> str:
    return proposed.most_common(1)[0][0] if proposed else " ".join(keywords[: 1 if " " in "".join(keywords[:1]) else 2])
