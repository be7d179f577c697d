import hashlib
from collections.abc import Iterable
from functools import cached_property

from django.db import models
from django.urls import reverse

from seal_platform.corpus.origins import ByRule, ByVerdict, Origin, read_origin
from seal_platform.projects.fields import LabelSetField
from seal_platform.projects.models import Project, User
from seal_platform.web.tags import LISTED_CHARACTERS


class GoldStatus(models.TextChoices):
    UNREVIEWED = "", "Not reviewed"
    LABELLED = "labelled"
    # These two leave scores and suites.
    AMBIGUOUS = "ambiguous"
    EXCLUDED = "excluded"


SET_ASIDE = (GoldStatus.AMBIGUOUS, GoldStatus.EXCLUDED)


class GoldBy(models.TextChoices):
    """What made a gold decision. A person makes one by hand or in adjudication."""

    NOBODY = ""
    RULE = "rule"
    VERDICT = "verdict"
    PERSON = "person"


# What an erased item says, and how its key starts. The rest of that key is random.
ERASED, ERASED_KEY = "[erased]", "0" * 16


def item_key(text: str, text_pair: str = "") -> str:
    return hashlib.sha256(f"{text}\0{text_pair}".encode()).hexdigest()[:32]


class Item(models.Model):
    """A text, or a pair. Human work hangs here, so it survives a re-import."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="items", db_index=False)
    key = models.CharField(max_length=32)
    # A copy of the latest GoldDecision. Several gold labels in a single-label project are all acceptable.
    gold = LabelSetField(null=True)
    gold_status = models.CharField(max_length=10, choices=GoldStatus, blank=True)
    # Of the decision that stands, which a revert may have brought back: what made it, in which queue (or 0), and when.
    gold_by = models.CharField(max_length=10, choices=GoldBy, blank=True)
    gold_queue = models.BigIntegerField(default=0)
    gold_at = models.DateTimeField(null=True)
    text = models.TextField()
    text_pair = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_item_per_text")]
        indexes = [
            models.Index(fields=["project", "gold_status"], condition=~models.Q(gold_status=""), name="reviewed_items")
        ]

    def get_absolute_url(self) -> str:
        return reverse("corpus:item", args=[self.pk])

    @property
    def is_erased(self) -> bool:
        return self.key.startswith(ERASED_KEY)

    @property
    def is_long(self) -> bool:
        """Whether a list shows only its start."""
        return max(len(self.text), len(self.text_pair)) > LISTED_CHARACTERS

    @property
    def input(self) -> str | tuple[str, str]:
        """As a model takes it."""
        return (self.text, self.text_pair) if self.text_pair else self.text


class GoldDecision(models.Model):
    """What people decided about an item's label. Append-only: the latest stands, and a revert is a new decision."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="decisions")
    status = models.CharField(max_length=10, choices=GoldStatus, blank=True)
    labels = LabelSetField(null=True)
    reason = models.TextField(blank=True)
    # These two hold its `origin`.
    source = models.CharField(max_length=50, db_index=True)
    details = models.JSONField(default=dict)
    decided_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    @property
    def project(self) -> Project:
        return self.item.project

    @cached_property
    def origin(self) -> Origin:
        return read_origin(self.source, self.details)

    @property
    def made_by(self) -> GoldBy:
        if isinstance(self.origin, ByRule):
            return GoldBy.RULE
        return GoldBy.VERDICT if isinstance(self.origin, ByVerdict) else GoldBy.PERSON

    def says(self, status: str, labels: Iterable[str] | None) -> bool:
        """Whether this is its outcome, whatever the order of the labels."""
        return self.status == status and set(self.labels or ()) == set(labels or ())
