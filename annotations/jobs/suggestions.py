"""Ranking the labels for the items that a queue will hand out next."""

from collections import defaultdict
from collections.abc import Sequence

from annotations.actions.suggestions import RankingParams
from annotations.methods import suggestions as method
from annotations.models.queues import Queue
from annotations.models.suggestions import Ranking, Suggester
from annotations.models.tasks import Task
from annotations.queries.label_list import LabelList
from annotations.queries.suggestions import source_of
from seal_platform.bulk import insert_rows
from seal_platform.corpus.events import scores_for_suggestions
from seal_platform.corpus.models.items import GoldStatus
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.models import ACTIVE
from seal_platform.projects.models import Label
from seal_platform.projects.queries.splits import stand_ins

# How many items are ranked ahead of people. Several times what they answer between two fits.
AHEAD = 2000
LEAST_AHEAD = 500
# One label that is marked among a few reads as advice, so it waits until the model has learned something.
EXAMPLES_BEFORE_MARKING = 20


def rank(context: JobContext[RankingParams]) -> None:
    queue = Queue.objects.filter(pk=context.params.queue, show_model=True).first()
    if queue is None:
        return
    labels, tasks = list(queue.offered_labels()), _upcoming(queue)
    examples = _examples(queue, labels)
    count = method.SUGGESTED if method.has_own_keys([label.name for label in labels]) else 1
    ranked = _by_run(queue, labels, tasks, count)
    # A run leaves gaps where it was given only a sample, or answers with a label and no scores.
    gaps = [task for task in tasks if len(ranked.get(task.pk, ())) < count]
    if gaps and labels and (count > 1 or len(examples) >= EXAMPLES_BEFORE_MARKING):
        context.progress(note="Learning from the answers so far")
        texts = [_text(task.item.text, task.item.text_pair) for task in gaps]
        definitions = [" ".join([label.name, label.description, *label.examples]) for label in labels]
        learned = method.likeliest(method.learn_and_score(texts, examples, definitions), count)
        for task, columns in zip(gaps, learned, strict=True):
            ranked[task.pk] = list(dict.fromkeys([*ranked.get(task.pk, ()), *columns]))[:count]
    rows = [(queue.pk, task, [labels[column].pk for column in columns]) for task, columns in ranked.items() if columns]
    with context.commit():
        # The update also makes two fits of one queue take turns, and finds nothing if the queue has been deleted.
        if Suggester.objects.filter(queue=queue).update(examples=len(examples)):
            queue.rankings.all().delete()
            insert_rows(Ranking, ["queue", "task", "labels"], rows)
        earlier = queue.project.jobs.filter(kind=RankingParams.kind, params__queue=queue.pk, pk__lt=context.job.pk)
        earlier.exclude(state__in=ACTIVE).delete()


def _upcoming(queue: Queue) -> list[Task]:
    """Each group goes through its items in order, and those who come second are behind those who come first."""
    tasks = queue.tasks.select_related("item").only("queue", "item__text", "item__text_pair").order_by("priority")
    unfinished = tasks.filter(state__in=Task.UNFINISHED)
    fronts = list(unfinished.values_list("group", "answered").order_by().distinct())
    each = max(AHEAD // max(len(fronts), 1), LEAST_AHEAD)
    ahead = [task for group, answered in fronts for task in unfinished.filter(group=group, answered=answered)[:each]]
    return [*ahead, *tasks.filter(state=Task.State.CHECK)]


def _text(text: str, pair: str) -> str:
    return f"{text} {pair}" if pair else text


def _examples(queue: Queue, labels: Sequence[Label]) -> dict[str, list[method.Choice]]:
    """The queue's newest answers, and the project's gold labels, which stand in place of an item's answers."""
    column = {label.name: index for index, label in enumerate(labels)}
    answers = queue.answers.standing().filter(task__item__gold_status="").order_by("-pk")
    gold = queue.project.items.exclude(gold_status="").filter(gold_status=GoldStatus.LABELLED).order_by("-pk")
    examples: dict[str, list[method.Choice]] = defaultdict(list)
    for rows in (
        answers.values_list("task__item__text", "task__item__text_pair", "labels"),
        gold.values_list("text", "text_pair", "gold"),
    ):
        for text, pair, names in rows[: max(method.MOST_EXAMPLES - len(examples), 0)]:
            # A text whose label is not on offer may now belong to any that is, as after a split.
            if (choice := [column[name] for name in names or () if name in column]) or names == []:
                examples[_text(text, pair)].append(choice)
    return examples


def _by_run(queue: Queue, labels: Sequence[Label], tasks: Sequence[Task], count: int) -> dict[int, list[int]]:
    run = source_of(LabelList(queue)).run
    if run is None:
        return {}
    # A run from before a split would never suggest the parts, so each takes the score of the whole.
    wholes = stand_ins(queue.project, run.labels)
    names = [wholes.get(label.name, label.name) for label in labels]
    scores = scores_for_suggestions.ask(run.id, [task.item_id for task in tasks], names)
    ranked = zip(tasks, method.likeliest(scores, count), strict=True)
    # It cannot say which part to mark, where only one label is.
    return {task.pk: best for task, best in ranked if best and (count > 1 or names.count(names[best[0]]) == 1)}


KINDS = [JobKind(RankingParams, rank)]
