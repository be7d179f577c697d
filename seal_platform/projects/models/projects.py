from django.db import models
from django.urls import reverse

from seal_platform.deleting import NotDeleted
from seal_platform.projects.models.users import User
from seal_platform.projects.naming import Naming


class Mode(models.TextChoices):
    SINGLE = "single", "One label"
    MULTI = "multi", "All labels that apply"
    ANY = "any", "Any of several labels"


class Role(models.TextChoices):
    OWNER = "owner"
    REVIEWER = "reviewer"
    ANNOTATOR = "annotator"
    VIEWER = "viewer"


class Project(models.Model):
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.SINGLE)
    # The labels form a scale, so near misses count as partial agreement.
    ordered = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    # From then on it has no members, and waits for the sweeper.
    deleted_at = models.DateTimeField(null=True)

    objects = NotDeleted["Project"]()
    stored = models.Manager["Project"]()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("seal_overview:home", args=[self.pk])

    @property
    def project(self) -> "Project":
        """The project itself, since access control asks every object for its project."""
        return self

    def label_names(self) -> list[str]:
        """Every label in order, retired ones too: stored data may hold them."""
        return list(self.labels.values_list("name", flat=True))

    def active_label_names(self) -> list[str]:
        """The labels that a person may choose now."""
        return list(self.labels.filter(retired=False).values_list("name", flat=True))

    def naming(self) -> Naming:
        """For understanding a name that a label once had."""
        columns = ("pk", "name", "former_names", "removed", "merged_into")
        return Naming.of(Label.stored.filter(project=self).values_list(*columns))


class LabelsInUse(models.Manager["Label"]):
    def get_queryset(self) -> models.QuerySet["Label"]:
        return super().get_queryset().filter(removed=False)


class Label(models.Model):
    """Other tables hold its name, so only `actions/label_changes.py` may change that."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="labels")
    name = models.CharField(max_length=200)
    position = models.PositiveIntegerField()
    description = models.TextField(blank=True)
    examples = models.JSONField(default=list, blank=True)
    # The coarser class that it belongs to, such as Ekman's "joy" for "amusement".
    group = models.CharField(max_length=200, blank=True)
    retired = models.BooleanField(default=False)
    # The names that are still understood as this label. Once it is merged, its own is one of them.
    former_names = models.JSONField(default=list)
    # It was merged or deleted. Its row stays, so that this can be undone.
    removed = models.BooleanField(default=False)
    # Its place among all of the labels, the removed ones too, so that each comes back where it was.
    slot = models.PositiveIntegerField(null=True)
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")

    objects = LabelsInUse()
    stored = models.Manager["Label"]()

    class Meta:
        ordering = ["position", "pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"], condition=models.Q(removed=False), name="one_label_per_name"
            )
        ]


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership_per_person")]


class Removal(models.Model):
    """When someone was last taken off a project. The invitations made before then no longer admit them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    removed_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_removal_per_person")]


class Event(models.Model):
    """One line of the audit log. Site-wide events have no project."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="events")
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    verb = models.CharField(max_length=50)
    summary = models.TextField()
    data = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
