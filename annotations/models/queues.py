from collections.abc import Iterable

from django.db import models
from django.urls import reverse
from django.utils.functional import cached_property

from annotations.methods.verdicts import is_blind
from seal_platform.corpus.models.datasets import DatasetRole, DatasetVersion
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.origins import InQueue
from seal_platform.projects.fields import LabelSetField
from seal_platform.projects.models import Label, Project, User

YES, NO = YES_OR_NO = ("yes", "no")
# Finds the queues that have a `question`.
ASKS_QUESTION = models.Q(selection__details__has_key="question")
# A queue that is deleted becomes one that is being filled from no dataset: nobody sees it, and the sweeper removes it.
DISCARDED = models.Q(state="filling", version=None)


class Queue(models.Model):
    """Items to be answered, and the rules for who answers which."""

    class Kind(models.TextChoices):
        LABEL = "label", "Labelling"
        VERDICT = "verdict", "Label check"
        IMPORTED = "imported", "Imported answers"

    class State(models.TextChoices):
        # A job is still copying imported answers into it, and nobody sees it yet.
        FILLING = "filling"
        FIRST_PASS = "first_pass", "First pass"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    class Source(models.TextChoices):
        AUTOMATIC = "automatic", "The dataset’s newest model run, or else the answers so far"
        ANSWERS = "answers", "A linear model that learns from the answers so far"
        RUN = "run", "One run"

    project = models.ForeignKey(Project, models.CASCADE, related_name="queues")
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.LABEL)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    version = models.ForeignKey(DatasetVersion, models.SET_NULL, null=True, related_name="queues")
    selection = models.ForeignKey(Selection, models.SET_NULL, null=True, related_name="queues")
    guidelines = models.TextField(blank=True)
    # Where a label is split: that label and its parts. It offers only these, and its answers become gold at once.
    labels = LabelSetField(null=True)

    answers_per_item = models.PositiveSmallIntegerField(default=1)
    # Stop once two answers agree; and where people differ, go on asking up to `max_answers`.
    stop_early = models.BooleanField(default=False)
    max_answers = models.PositiveSmallIntegerField(null=True)
    # [{"name": ..., "share": ...}]. Tasks and seats name their group by its index, which is 0 when there are none.
    groups = models.JSONField(default=list)
    # Off: only the people who have been given a seat.
    open_to_all = models.BooleanField(default=True)
    lease_minutes = models.PositiveSmallIntegerField(default=15)
    # About this many items come between two hidden checks. 0 when the queue has none.
    check_gap = models.PositiveSmallIntegerField(default=0)
    # During the first pass, teammates may add sentences of their own.
    contributions = models.BooleanField(default=True)

    show_others = models.BooleanField(default=False)
    show_model = models.BooleanField(default=False)
    suggest_from = models.CharField(max_length=10, choices=Source, default=Source.AUTOMATIC)
    # The id of that one run. Runs belong to an app that this one may not import, and it may have been deleted.
    suggestion_run = models.BigIntegerField(null=True)
    # People may label a screenful at a time.
    grid = models.BooleanField(default=False)
    # Annotators may read and discuss everyone's answers on finished items.
    open_discussion = models.BooleanField(default=False)
    # The share of items whose suggestions are hidden; in a verdict queue, their given labels too.
    blind_share = models.FloatField(default=0)

    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("annotations:queue", args=[self.pk])

    @property
    def landing(self) -> str:
        """Where its join links lead, which is what ties them to it."""
        return reverse("annotations:queue-work", args=[self.pk])

    @property
    def source(self) -> str:
        """How its gold decisions name it."""
        return InQueue(queue=self.pk).source

    @property
    def question(self) -> str:
        """Where its selection asks one, the answers are read by the selection's maker, and never become gold."""
        return self.selection.question if self.selection else ""

    @property
    def labels_traffic(self) -> bool:
        """Whether its finished labels have yet to be given to a training or a test set."""
        return bool(self.version and self.version.dataset.role == DatasetRole.TRAFFIC and not self.question)

    @cached_property
    def is_finished(self) -> bool:
        """Whether it has items, and none of them waits for an answer. `Progress` tells the same from its counts."""
        return not self.tasks.filter(state__in=["open", "leased"]).exists() and self.tasks.filter(state="done").exists()

    @property
    def made_for_grid(self) -> bool:
        return bool(self.selection and self.selection.info.grid_queue == self.pk)

    @property
    def first_wanted(self) -> int:
        return min(2, self.answers_per_item) if self.stop_early else self.answers_per_item

    @property
    def most_wanted(self) -> int:
        return self.max_answers or self.answers_per_item

    def offered_labels(self) -> models.QuerySet[Label]:
        """What a person may choose here, in the project's order."""
        active = self.project.labels.filter(retired=False)
        return active if self.labels is None else active.filter(name__in=self.labels)

    def hides_suggestions(self, item: int) -> bool:
        return is_blind(self.pk, item, self.blind_share)

    def with_other_labels(self, chosen: Iterable[str], held: Iterable[str] | None) -> list[str]:
        """An item keeps those of the labels that it `held` which this queue does not ask about."""
        others = [] if self.labels is None else [label for label in held or () if label not in self.labels]
        return list(dict.fromkeys([*chosen, *others]))

    def admits(self, user: User) -> bool:
        return self.open_to_all or self.seats.filter(user=user).exists()

    def group_name(self, index: int) -> str:
        return self.groups[index]["name"] if self.groups else ""


class Seat(models.Model):
    """A person's place in a queue. Its row lock makes their simultaneous requests for work take turns."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="seats", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="seats")
    group = models.PositiveSmallIntegerField(default=0)
    # The site chose the group, and may choose again until the person has answered. A lead's choice stays.
    provisional = models.BooleanField(default=False)
    # The priority of the last task handed out, so that the search for the next does not pass over all earlier ones.
    cursor = models.IntegerField(default=0)
    rewound_at = models.DateTimeField(null=True)
    until_check = models.PositiveSmallIntegerField(default=1)
    last_seen = models.DateTimeField(null=True)
    # The person's open tabs, which share their leases: by each one's id, when it last asked for work, in Unix time.
    # A tab that has closed has the negative of the time when it did.
    tabs = models.JSONField(default=dict)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["queue", "user"], name="one_seat_per_person")]
