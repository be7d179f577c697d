from django.db import models

from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.selection_details import EntryDetails, SelectionDetails
from seal_platform.projects.fields import LabelSetField
from seal_platform.projects.models import Project, User

# The sources whose items are the cases of a suite, and so are in no dataset.
FROM_SUITES = ("generated", "build")
# The source whose entries each quote a near-copy from another dataset.
OF_COPIES = "copies"


class Selection(models.Model):
    """Ranked items on their way to a queue or a suite. It is how apps that cannot import each other hand over work."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="selections")
    # Empty for items that are in no file, such as generated cases.
    version = models.ForeignKey(DatasetVersion, models.SET_NULL, null=True, related_name="selections")
    name = models.CharField(max_length=200)
    # What kind of thing chose them ("filter", "cluster", "slice", "lasso", "mislabels", ...), and its page.
    source = models.CharField(max_length=30)
    source_url = models.TextField(blank=True)
    # A `SelectionDetails`. Read it as `info`.
    details = models.JSONField(default=dict)
    size = models.PositiveIntegerField(default=0)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def info(self) -> SelectionDetails:
        return SelectionDetails.from_json(self.details)

    @property
    def is_reranked(self) -> bool:
        """Whether it is ranked again as its items are decided."""
        return self.info.outlook is not None

    @property
    def question(self) -> str:
        return self.info.question or ""


class SelectionEntry(models.Model):
    selection = models.ForeignKey(Selection, models.CASCADE, related_name="entries", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="selection_entries")
    # Lowest first.
    rank = models.IntegerField()
    # The label that the item had when it was chosen, and the one that the chooser proposes.
    given = LabelSetField(null=True)
    suggested = LabelSetField(null=True)
    reason = models.TextField(blank=True)
    # An `EntryDetails`. Read it as `info`.
    details = models.JSONField(default=dict)

    class Meta:
        ordering = ["rank"]
        constraints = [models.UniqueConstraint(fields=["selection", "item"], name="one_entry_per_item")]
        indexes = [models.Index(fields=["selection", "rank"])]

    @property
    def info(self) -> EntryDetails:
        return EntryDetails.from_json(self.details)
