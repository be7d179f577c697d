from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse

from seal_analysis.batches import BatchAccuracy
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.jobs.models import Artifact, Job
from seal_platform.jobs.params import JobParams
from seal_platform.projects.models import Project

if TYPE_CHECKING:
    from seal_analysis.clustering import ClusterOptions

_HEADLINE = ("accuracy", "interval", "scored", "errors")


@dataclass(frozen=True, kw_only=True)
class AnalysisParams(JobParams):
    kind = "analysis.analyse"

    analysis: int
    # Blank for the default.
    embedding: str
    # Show findings from TF-IDF while a slow embedding is computed.
    first_look: bool = False


class Analysis(models.Model):
    """A model run set against the effective labels. When those change it is redone in place, with no new inference."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="analyses")
    run = models.OneToOneField("analysis.ModelRun", models.CASCADE, related_name="analysis")
    # The latest attempt to compute it. The last good results stand while that runs, and if it fails.
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # No map and no language-model names, until someone asks for them.
    quick = models.BooleanField(default=False)
    # One of the run's embedding choices (blank for its default, until the first results), and that choice in words.
    embedding = models.CharField(max_length=220, blank=True)
    embedding_description = models.TextField(blank=True)
    # The results are a first look, made with TF-IDF while the embedding that the job was asked for is computed.
    preliminary = models.BooleanField(default=False)

    # The clustering controls; empty is automatic.
    quantile = models.FloatField(null=True)
    cluster_count = models.PositiveIntegerField(null=True)
    clustering = models.BooleanField(default=True)
    d_max = models.FloatField(null=True)

    # The ids of the other runs that are evidence for suspect labels. With null, the newest few on its version are.
    evidence = models.JSONField(null=True)
    # How many rows the pretrained judge reads. With null, as many as the site's settings say.
    judge_rows = models.PositiveIntegerField(null=True)

    # What `seal_analysis.scores.summarise` gives, and for a partly labelled version what `with_batch` adds.
    scores = models.JSONField(default=dict)
    # The last gold decision that the results take in.
    gold_revision = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    # Empty until there are results to show.
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "analyses"

    def __str__(self) -> str:
        return f"{self.version} ({self.run.name})"

    def get_absolute_url(self) -> str:
        return reverse("analysis:overview", args=[self.pk])

    @property
    def version(self) -> DatasetVersion:
        return self.run.version

    @property
    def ready(self) -> bool:
        return self.finished_at is not None

    @property
    def is_computing(self) -> bool:
        return bool(self.job and self.job.is_active)

    @property
    def wanted_embedding(self) -> str:
        """What analysing again uses. A first look's TF-IDF was nobody's choice."""
        if self.preliminary:
            return AnalysisParams.of(self.job).embedding if self.job else ""
        return self.embedding

    @property
    def labelled(self) -> bool:
        """Whether its findings are about errors. Otherwise they are about the model's doubts."""
        return bool(self.scores.get("scored"))

    @property
    def accuracy(self) -> float | None:
        """On the scored rows, which slices and clusters are set against. For the whole version, see `headline`."""
        return self.scores.get("accuracy")

    @property
    def batch(self) -> BatchAccuracy | None:
        """None unless most of the labels were given to chosen rows, and other rows still have none."""
        return BatchAccuracy.from_json(self.scores["batch"]) if "batch" in self.scores else None

    @property
    def headline(self) -> dict[str, Any]:
        """The version's `accuracy` and `interval`, and the numbers of rows `scored` and of `errors` among them."""
        if batch := self.batch:
            figures = batch.accuracy, batch.interval, batch.labelled, batch.errors
            return dict(zip(_HEADLINE, figures, strict=True))
        return {name: self.scores.get(name) for name in _HEADLINE}

    @property
    def cluster_options(self) -> "ClusterOptions":
        from seal_analysis.clustering import ClusterOptions

        return ClusterOptions(self.quantile, self.cluster_count, self.clustering)


class StoredArrays(models.Model):
    """What an analysis keeps for every row, so that its pages and controls need neither the texts nor a model."""

    class Kind(models.TextChoices):
        OUTCOMES = "outcomes"
        TERMS = "terms"
        EMBEDDINGS = "embeddings"
        MAP = "map"
        BATCH = "batch"

    analysis = models.ForeignKey(Analysis, models.CASCADE, related_name="arrays")
    kind = models.CharField(max_length=10, choices=Kind)
    artifact = models.ForeignKey(Artifact, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["analysis", "kind"], name="one_array_per_kind")]


@receiver(post_delete, sender=StoredArrays)
def _delete_artifact(instance: StoredArrays, **kwargs: Any) -> None:
    # A signal, because analyses go by cascade, with their run or dataset.
    Artifact.objects.filter(pk=instance.artifact_id).delete()
