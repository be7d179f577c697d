from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse

from analysis.chosen_model import ChosenModel
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.jobs.models import Artifact, Job
from seal_platform.projects.fields import LabelSetField
from seal_platform.projects.models import Project, User
from seal_runner.adapters.chat import CHAT
from seal_runner.adapters.interface import HUGGING_FACE, ModelSpec
from seal_runner.adapters.kinds import KINDS
from seal_runner.adapters.zero_shot import ZERO_SHOT


class RunSource(models.TextChoices):
    MODEL = "model", "Hugging Face model"
    FILE = "file", "Predictions in the file"
    LINEAR = "baseline", "Cross-validated linear model"


class RunState(models.TextChoices):
    # A file's predictions whose labels a person has yet to match.
    UNMAPPED = "unmapped"
    RUNNING = "running"
    DONE = "done"


class ModelRun(models.Model):
    """One model's scores for the rows of a version. A run that fails or is cancelled is removed."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="runs")
    name = models.CharField(max_length=200)
    source = models.CharField(max_length=10, choices=RunSource)
    # For a model that the site ran: a key of `seal_runner.adapters.kinds.KINDS`.
    model_kind = models.CharField(max_length=30, default=HUGGING_FACE)
    # A hub name, a folder, or the name of the file's predictions.
    model_name = models.CharField(max_length=500, blank=True)
    revision = models.CharField(max_length=64, blank=True)
    layer_count = models.PositiveSmallIntegerField(default=0)
    # A `ChosenModel`: its endpoint, prompt and labels, where a name does not say it all.
    chosen_model = models.JSONField(default=dict)
    # How many rows the model is asked about, or None for all, and the seed that draws them.
    sample_size = models.PositiveIntegerField(null=True)
    sample_seed = models.PositiveIntegerField(default=0)
    # The answers that calls paid for, by row, as they were given.
    answers = models.ForeignKey(Artifact, models.SET_NULL, null=True, related_name="+")
    # The ids of the versions that its model was trained on. With null, see `training_versions`.
    trained_on = models.JSONField(null=True)
    # When the same model was first run, if that was before this run.
    first_run_at = models.DateTimeField(null=True)
    state = models.CharField(max_length=10, choices=RunState, default=RunState.RUNNING)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    # Scores are kept under the model's own labels, so that correcting the mapping needs no inference.
    model_labels = LabelSetField(default=list)
    multi_label = models.BooleanField(default=False)
    scores = models.ForeignKey(Artifact, models.SET_NULL, null=True, related_name="+")
    # From each of the model's labels to one of the project's, or to None to leave it out.
    mapping = models.JSONField(default=dict)
    # Those of its labels that are only stray answers, as [answer, rows], commonest first.
    strays = models.JSONField(default=list)
    # A model that the site asked gave labels with no probabilities. For a file, its RowArray says so.
    labels_only = models.BooleanField(default=False)
    # The decision rule's settings, by the project's labels.
    thresholds = models.JSONField(default=dict)
    abstain_below = models.FloatField(null=True)

    # The rows that were longer than the model reads.
    truncated_rows = models.JSONField(default=list)
    # Rows that are outside its sample, or that its file left blank.
    unpredicted = models.PositiveIntegerField(default=0)
    # Distinct texts that went through the model; the others were in the cache.
    inferred = models.PositiveIntegerField(default=0)
    note = models.TextField(blank=True)
    # The exact sentence encoder that its rows were last embedded with; blank if TF-IDF stood in.
    encoder = models.CharField(max_length=600, blank=True)

    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("analysis:run", args=[self.pk])

    @property
    def chosen(self) -> ChosenModel:
        return ChosenModel.from_json(self.chosen_model or {"name": self.model_name, "kind": self.model_kind})

    @property
    def spec(self) -> ModelSpec:
        """The exact model that the site ran."""
        return replace(self.chosen.spec, revision=self.revision)

    @property
    def source_title(self) -> str:
        if self.is_linear_model and self.trained_on:
            return "Linear model, fitted to the training set"
        return KINDS[self.model_kind].title if self.source == RunSource.MODEL else self.get_source_display()

    @property
    def is_linear_model(self) -> bool:
        return self.source == RunSource.LINEAR

    @property
    def is_cross_validated(self) -> bool:
        """Whether it is a linear model that learnt from its own version's labels, and not from a training set."""
        return self.is_linear_model and not self.trained_on

    @property
    def learnt_elsewhere(self) -> bool:
        """Whether it is known to have seen no training set. One that is told its task in words is taken not to have."""
        if self.trained_on is None:
            return self.source == RunSource.MODEL and self.model_kind in (CHAT, ZERO_SHOT)
        return not (self.trained_on or self.is_linear_model)

    @property
    def model_date(self) -> datetime:
        """Its model cannot have learnt from anything that came after this."""
        return self.first_run_at or self.created_at

    @property
    def is_done(self) -> bool:
        return self.state == RunState.DONE

    @property
    def stray_counts(self) -> dict[str, int]:
        return dict(self.strays)

    @property
    def unmapped_strays(self) -> dict[str, int]:
        """The stray answers that count as invalid."""
        return {answer: rows for answer, rows in self.strays if self.mapping.get(answer) is None}

    @property
    def classes(self) -> list[str]:
        """Its labels, without the stray answers."""
        strays = self.stray_counts
        return [label for label in self.model_labels if label not in strays]

    @property
    def is_sampled(self) -> bool:
        return self.unpredicted > 0

    @property
    def predicted_rows(self) -> int:
        return self.version.row_count - self.unpredicted

    @property
    def rows_asked(self) -> int:
        return self.sample_size or self.version.row_count

    @property
    def unanswered(self) -> int:
        """The rows that an endpoint was asked about, and never answered."""
        return self.rows_asked - self.predicted_rows if self.answers_id else 0

    @property
    def coverage(self) -> str:
        """What stands beside a sampled run's figures. Blank for a run on every row."""
        return f"sample of {self.predicted_rows:,} of {self.version.row_count:,} rows" if self.is_sampled else ""

    @property
    def truncated(self) -> int:
        return len(self.truncated_rows)


class CacheShard(models.Model):
    """Outputs of one model revision for some texts. It is site-wide, and holds hashes of the texts, not the texts."""

    space = models.CharField(max_length=100, db_index=True)
    # Sixteen bytes for each row of the artifact's arrays.
    keys = models.BinaryField()
    artifact = models.ForeignKey(Artifact, models.CASCADE, related_name="+")


class FittedTfidf(models.Model):
    """A version's TF-IDF encoder or word table, kept so that new text can be placed among its rows."""

    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="+")
    # For a word table, the revision of the encoder that it was made from.
    revision = models.CharField(max_length=100, blank=True, default="")
    artifact = models.ForeignKey(Artifact, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "revision"], name="one_fitted_encoder")]


@receiver(post_delete, sender=ModelRun)
@receiver(post_delete, sender=FittedTfidf)
def _delete_artifact(instance: ModelRun | FittedTfidf, **kwargs: Any) -> None:
    # A signal, because these also go by cascade with their dataset.
    ids = [instance.scores_id, instance.answers_id] if isinstance(instance, ModelRun) else [instance.artifact_id]
    Artifact.objects.filter(pk__in=[pk for pk in ids if pk]).delete()
