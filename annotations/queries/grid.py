"""What the grid may show one person. Nothing that it presents tells a hidden check from any other item."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.methods.screenfuls import Candidate, LabelSet, labels_by_words
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.screenfuls import Screenful
from annotations.models.tasks import Task
from annotations.queries.queues import my_progress
from annotations.queries.suggestions import likely_labels
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.queries.search import items_with
from seal_platform.projects.models import User

# How far ahead in the queue items with the same likely label are looked for.
LOOK_AHEAD = 2000
# An item that the person keeps unticking comes back under this many of its suggestions at most.
GUESSES = 2
MOST_CHOICES = 5
SCREENFULS = Screenful.objects.select_related("queue__project")


class GridWork:
    """One person's work in one queue's grid, as it stands at one moment."""

    def __init__(self, user: User, queue: Queue) -> None:
        self.user, self.queue = user, queue
        self.screenfuls = queue.screenfuls.filter(user=user)
        self.labels = {label.pk: label for label in queue.offered_labels()}
        self._by_name = {label.name: (place, label.pk) for place, label in enumerate(self.labels.values())}
        self.made_for_grid = queue.made_for_grid
        self._names_today = queue.project.naming().names

    def ids(self, names: Sequence[str] | None) -> LabelSet | None:
        """None unless the queue offers every one of them."""
        if names is None or not all(name in self._by_name for name in names):
            return None
        return tuple(pk for _, pk in sorted(self._by_name[name] for name in names))

    def today(self, ids: Sequence[int] | None) -> LabelSet | None:
        """Stored ids, after any merges. None unless the queue still offers every one of them."""
        return None if ids is None else self.ids(list({self._names_today.get(pk, "") for pk in ids}))

    def names(self, ids: Sequence[int] | None) -> list[str] | None:
        today = self.today(ids)
        return None if today is None else [self.labels[pk].name for pk in today]

    def last_confirmed(self) -> Screenful | None:
        return self.screenfuls.filter(state=Screenful.State.CONFIRMED).last()

    def unanswered(self, search: str = "", within: DatasetVersion | None = None) -> QuerySet[Task]:
        said = Answer.objects.filter(task=OuterRef("pk"), user=self.user, current=True)
        tasks = self.queue.tasks.exclude(Exists(said.exclude(kind=Answer.Kind.WITHDRAWN)))
        for word in search.split():
            tasks = tasks.filter(items_with(word, within))
        return tasks.order_by("priority", "pk")

    def candidates(self, group: int, search: str) -> list[Candidate]:
        held = Q(state=Task.State.LEASED, pk__in=self.queue.leases.filter(user=self.user).values("task"))
        # A selection's items, like hidden checks, may come from other datasets.
        within = self.queue.version if search and self.queue.selection_id is None else None
        return self._candidates(self.unanswered(search, within).filter(Q(state=Task.State.OPEN) | held, group=group))

    def checks(self, search: str, as_exceptions: bool, label: LabelSet | None) -> list[int]:
        """The hidden checks that could pass for the screenful's other items."""
        found = self._candidates(self.unanswered(search).filter(state=Task.State.CHECK))
        return [
            each.task
            for each in found
            if len(each.unticked_under) == as_exceptions and label not in each.unticked_under
        ]

    def _candidates(self, tasks: QuerySet[Task]) -> list[Candidate]:
        """Blind items are left out: any label proposed for a screenful would be a suggestion."""
        queue = self.queue
        rows = tasks.values_list("pk", "item", "given", "entry__suggested").iterator(LOOK_AHEAD)
        sighted = list(islice((row for row in rows if not queue.hides_suggestions(row[1])), LOOK_AHEAD))
        ranked, found = likely_labels(queue, [row[0] for row in sighted]), []
        for task, _, given, suggested in sighted:
            listed = [[name] for name in ranked.get(task, ())]
            likely: Sequence[list[str] | None]
            if self.made_for_grid:
                # A ranking may have learnt from one screenful, which is too little to tick an item for a new label.
                likely = [given, suggested] if given or suggested else listed[:1]
            else:
                # A hidden check has no entry, and its `given` is its known answer.
                likely = listed[:1] or [suggested if queue.show_model and not queue.check_gap else None]
            found.append(
                Candidate(
                    task=task,
                    likely=self._offered(likely),
                    less_likely=self._offered(listed[:GUESSES]),
                    unticked_under=self._unticked_under.get(task, ()),
                )
            )
        return found

    def _offered(self, answers: Iterable[list[str] | None]) -> list[LabelSet]:
        return list(dict.fromkeys(filter(None, map(self.ids, answers))))

    @cached_property
    def _unticked_under(self) -> dict[int, list[LabelSet | None]]:
        found = defaultdict(list)
        confirmed = self.screenfuls.filter(state=Screenful.State.CONFIRMED).exclude(unticked=[])
        for labels, unticked in confirmed.values_list("labels", "unticked"):
            for task in unticked:
                found[task].append(None if labels is None else tuple(labels))
        return found

    def choices(self, tasks: Sequence[int]) -> list[LabelSet]:
        """The likeliest answers for these tasks as a whole, without those that most of them were unticked under."""
        shown = self.queue.tasks.filter(pk__in=tasks)
        candidates = self._candidates(shown.order_by("priority"))
        likely = Counter(guess for each in candidates for guess in each.likely)
        less_likely = Counter(guess for each in candidates for guess in each.less_likely)
        votes = [*likely.most_common(), *less_likely.most_common()]
        texts = [" ".join(pair) for pair in shown.values_list("item__text", "item__text_pair")]
        words = {pk: f"{each.name} {each.description} {' '.join(each.examples)}" for pk, each in self.labels.items()}
        ranked = [guess for guess, _ in votes] + [(pk,) for pk in labels_by_words(texts, words)]
        refused = Counter(label for task in tasks for label in set(self._unticked_under.get(task, ())))
        return [each for each in dict.fromkeys(ranked) if 2 * refused[each] <= len(tasks)][:MOST_CHOICES]

    def presented(self, screenful: Screenful | None) -> dict[str, Any]:
        """The screenful to work on, if there is one, and where the person stands."""
        last, progress = self.last_confirmed(), my_progress(self.user, self.queue)
        return {
            "state": self.queue.state,
            "screenful": self._screenful(screenful) if screenful else None,
            "done": progress["done"],
            "left": progress["total"] - progress["done"],
            "undoable": last.pk if last else None,
        }

    def _screenful(self, screenful: Screenful) -> dict[str, Any]:
        shown = self.queue.tasks.filter(pk__in=screenful.tasks)
        items = {
            task: {
                "task": task,
                "text": text,
                "text_pair": pair,
                "given": given if self.made_for_grid else None,
                "ticked": task not in screenful.unticked,
            }
            for task, text, pair, given in shown.values_list("pk", "item__text", "item__text_pair", "given")
        }
        return {
            "id": screenful.pk,
            "search": screenful.search,
            "labels": self.names(screenful.labels),
            "choices": [self.names(each) for each in self.choices(screenful.tasks)],
            "exceptions": all(task in self._unticked_under for task in screenful.tasks),
            "items": [items[task] for task in screenful.tasks if task in items],
        }
