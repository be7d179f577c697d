"""A suite's editable draft. CI only ever sees the frozen versions of it."""

from django.db import models
from django.urls import reverse

from seal_platform.corpus.models.items import GoldStatus, Item
from seal_platform.jobs.models import Artifact
from seal_platform.projects.fields import LabelSetField
from seal_platform.projects.models import Project, User
from seal_runner import suite as runner

KIND_NAMES = {"mft": "Gets it right", "inv": "Ignores a change", "dir": "Moves one way"}


class Suite(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="suites")
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    task = models.CharField(max_length=20, choices=[(task, task) for task in runner.TASKS])
    # Empty where the suite follows the project's labels.
    labels = LabelSetField(null=True)
    neutral_band = models.JSONField(null=True)
    gate_rule = models.CharField(max_length=20, choices=[(r, r) for r in runner.RULES], default=runner.Gate.rule)
    gate_margin = models.FloatField(default=runner.Gate.margin)
    gate_alpha = models.FloatField(default=runner.Gate.alpha)
    # The newest of `baseline_builds`: a run on a dataset or a result on this suite, never both.
    baseline_run = models.ForeignKey("analysis.ModelRun", models.SET_NULL, null=True, related_name="+")
    baseline_result = models.ForeignKey("suites.SuiteResult", models.SET_NULL, null=True, related_name="+")
    # Fingerprints of a training file's texts, named after that file.
    training = models.ForeignKey(Artifact, models.SET_NULL, null=True, related_name="+")
    # Every change to the draft adds one to `edits`, and freezing copies the count.
    edits = models.PositiveIntegerField(default=0)
    frozen_edits = models.PositiveIntegerField(default=0)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("suites:detail", args=[self.pk])

    def label_names(self) -> list[str]:
        return self.project.label_names() if self.labels is None else self.labels

    def former_labels(self) -> dict[str, str]:
        """The label that each old name stands for."""
        labels = self.label_names()
        return {old: name for old, name in self.project.naming().former.items() if name in labels and old not in labels}

    def test_names(self) -> dict[int, str]:
        return dict(self.tests.values_list("pk", "name"))

    def freeze_url(self, note: str = "") -> str:
        """The page that shows what is wrong with the draft, and then freezes it."""
        return reverse("suites:freeze", args=[self.pk], query={"note": note} if note else None)

    @property
    def gate(self) -> runner.Gate:
        return runner.Gate(self.gate_rule, self.gate_margin, self.gate_alpha)

    @property
    def has_baseline(self) -> bool:
        has_newest = bool(self.baseline_run_id or self.baseline_result_id)
        return has_newest or self.baseline_builds.exclude(run=None, result=None).exists()

    @property
    def has_changes(self) -> bool:
        return self.edits != self.frozen_edits

    @property
    def cases(self) -> models.QuerySet["Case"]:
        return Case.objects.filter(test__suite=self)

    @property
    def stored_cases(self) -> models.QuerySet["Case"]:
        """With those that were removed."""
        return Case.stored.filter(test__suite=self)


class SuiteTest(models.Model):
    """The stored form of the runner's Test, with where its cases came from."""

    suite = models.ForeignKey(Suite, models.CASCADE, related_name="tests")
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=3, choices=KIND_NAMES, default="mft")
    capability = models.CharField(max_length=200, blank=True)
    description = models.TextField(blank=True)
    max_failure_rate = models.FloatField(null=True)
    match = models.CharField(max_length=5, default="any")
    tolerance = models.FloatField(default=runner.Test.tolerance)
    label = models.CharField(max_length=200, blank=True)
    direction = models.CharField(max_length=4, blank=True)
    # For reviewed items: "from", the source in words, and "url", its page. "chosen_by_run" is that model's id.
    source = models.JSONField(default=dict)
    # The model whose answers decided which cases it has, by the name that its build has in a baseline.
    chosen_by = models.CharField(max_length=300, blank=True)
    # For generated tests: the page that edits the recipe.
    edit_url = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["suite", "name"], name="one_test_per_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("suites:test", args=[self.pk])

    @property
    def project(self) -> Project:
        return self.suite.project

    @property
    def is_random_sample(self) -> bool:
        return bool(self.source.get("random"))

    def as_runner_test(self) -> runner.Test:
        return runner.Test(**{name: getattr(self, name) for name in runner.Test.__dataclass_fields__})


class Removed(models.TextChoices):
    """Why a case is out of its suite. Its row stays, so that it neither comes back unasked nor is lost for good."""

    BY_HAND = "hand"
    # Until that decision is reverted.
    BY_DECISION = "decision"
    # Removed by hand, and its test's recipe does not make it at present.
    DORMANT = "dormant"


class CasesInUse(models.Manager["Case"]):
    def get_queryset(self) -> models.QuerySet["Case"]:
        return super().get_queryset().filter(removed="")


class Case(models.Model):
    test = models.ForeignKey(SuiteTest, models.CASCADE, related_name="cases", db_index=False)
    # Its id in exports. It follows from what is judged, so a relabelled case leaves the old baseline behind.
    key = models.CharField(max_length=16)
    inputs = models.JSONField()
    expect = LabelSetField(default=list)
    pinned = models.BooleanField(default=False)
    group = models.CharField(max_length=200, blank=True)
    source = models.JSONField(default=dict)
    in_training = models.BooleanField(default=False)
    # For a reviewed item, and its gold status when the case was made. Empty for generated cases.
    item = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="suite_cases")
    gold_status = models.CharField(max_length=10, choices=GoldStatus, blank=True)
    # What its recipe or file said, once a correction has replaced that. A revert goes back to it.
    given = LabelSetField(null=True)
    removed = models.CharField(max_length=10, choices=Removed, blank=True)

    objects = CasesInUse()
    stored = models.Manager["Case"]()

    class Meta:
        ordering = ["test_id", "pk"]
        constraints = [models.UniqueConstraint(fields=["test", "key"], name="one_case_per_key")]

    @property
    def project(self) -> Project:
        return self.test.suite.project

    @property
    def texts(self) -> tuple[runner.Input, ...]:
        return tuple(one if isinstance(one, str) else tuple(one) for one in self.inputs)

    @property
    def origin(self) -> tuple[str, ...]:
        """The text or pair that it was made from, before any change."""
        one = self.source.get("changed_from") or self.inputs[0]
        return (one,) if isinstance(one, str) else tuple(one)
