from typing import Any

from django.db import models
from django.urls import reverse

from seal_platform.corpus.models.items import Item
from seal_platform.deleting import NotDeleted
from seal_platform.jobs.models import Artifact
from seal_platform.projects.fields import LabelSetField
from seal_platform.projects.models import Project, User


class DatasetRole(models.TextChoices):
    TEST = "test", "Test set"
    TRAINING = "training", "Training set"
    TRAFFIC = "traffic", "Unlabelled traffic"


class Dataset(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    name = models.CharField(max_length=200)
    role = models.CharField(max_length=10, choices=DatasetRole, default=DatasetRole.TEST, db_default=DatasetRole.TEST)
    # The newest finished version. Empty while the first is being imported.
    current = models.ForeignKey("DatasetVersion", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    # From then on its versions count as unfinished, and wait for the sweeper.
    deleted_at = models.DateTimeField(null=True)

    objects = NotDeleted["Dataset"]()
    stored = models.Manager["Dataset"]()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("corpus:dataset", args=[self.pk])


class DatasetVersion(models.Model):
    """An imported file's rows, which may follow an earlier version's. They never change once it is `ready`."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    ready = models.BooleanField(default=False)
    row_count = models.PositiveIntegerField(default=0)
    has_pairs = models.BooleanField(default=False)
    # Rows per label as the file gave them, and the rows that had none.
    label_counts = models.JSONField(default=dict)
    unlabelled_count = models.PositiveIntegerField(default=0)
    # The keys of its rows' metadata, in the file's order.
    metadata_columns = models.JSONField(default=list)
    source_name = models.CharField(max_length=300, blank=True)
    # The version whose rows it begins with, if the file's rows were appended to those.
    appended_to = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # How the file was read, as the reader needs it to write the same columns again.
    reading = models.JSONField(default=dict)
    warnings = models.JSONField(default=list)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    # The last sign of life of whatever is filling it.
    touched_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return self.dataset.name if self.number == 1 else f"{self.dataset.name} (version {self.number})"

    def get_absolute_url(self) -> str:
        return self.url_of("corpus:dataset")

    @property
    def title(self) -> str:
        """Its name among today's versions: once there is a later one, the first gives its number too."""
        return str(self) if self.pk == self.dataset.current_id else f"{self.dataset.name} (version {self.number})"

    def url_of(self, view: str, **query: str | int) -> str:
        """The address of one of its dataset's pages, such as "corpus:export", for this version."""
        return reverse(view, args=[self.dataset_id], query={"version": self.number, **query})

    def as_query(self) -> dict[str, int]:
        """What names it in the address of a page that is not its dataset's. `version_named_in` reads it back."""
        return {"dataset": self.dataset_id, "version": self.number}

    @property
    def project(self) -> Project:
        return self.dataset.project

    @property
    def ends_with_finished_labels(self) -> bool:
        """Whether its newest rows were labelled here and sent to it, and came from no file."""
        return "finished_labels" in self.reading

    @property
    def appended_rows(self) -> int:
        return self.row_count - self.appended_to.row_count if self.appended_to else 0


class Row(models.Model):
    """One line of a file: an item, with the labels and metadata that the file gave it."""

    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="rows", db_index=False)
    # From 0, in file order, counting only the rows that were kept.
    position = models.PositiveIntegerField()
    item = models.ForeignKey(Item, models.CASCADE, related_name="rows")
    labels = LabelSetField(null=True)
    metadata = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "position"], name="one_row_per_position")]

    @property
    def cells(self) -> list[tuple[str, Any]]:
        """Its metadata in the file's order, which PostgreSQL's JSON does not keep."""
        return [(column, self.metadata[column]) for column in self.version.metadata_columns if column in self.metadata]

    @property
    def effective_labels(self) -> list[str] | None:
        return self.labels if self.item.gold is None else self.item.gold


class RowArray(models.Model):
    """Numbers that came with the file, one line of the array per row: a model's scores, or an embedding."""

    class Kind(models.TextChoices):
        SCORES = "scores"
        EMBEDDING = "embedding"

    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="arrays")
    kind = models.CharField(max_length=10, choices=Kind)
    # The model's name or the embedding's column.
    name = models.CharField(max_length=200)
    # For scores: what each column of the array is the probability of.
    labels = LabelSetField(default=list)
    # The same in the project's names of today, which may repeat after a merge. Empty until that has been worked out.
    targets = LabelSetField(null=True)
    # The file gave only a predicted label, stored as probabilities of 1 and 0.
    labels_only = models.BooleanField(default=False)
    artifact = models.ForeignKey(Artifact, models.CASCADE, related_name="+")

    class Meta:
        ordering = ["pk"]


class ImportedAnswer(models.Model):
    """One person's answer from work done elsewhere. No labels means that they skipped the item."""

    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="imported_answers")
    item = models.ForeignKey(Item, models.CASCADE, related_name="imported_answers")
    annotator = models.CharField(max_length=254)
    labels = LabelSetField(null=True)
