from enum import StrEnum

from django.db import models
from django.urls import reverse

from analysis.models.analyses import Analysis
from analysis.models.groups import NamedGroup
from seal_analysis.slices import rules
from seal_platform.corpus.models.items import Item
from seal_platform.projects.models import Project, User
from seal_runner.intervals import wilson
from seal_runner.metrics import share_right

_ALIKE = 1.15  # two ratios within this factor of each other say the same


class SliceSource(StrEnum):
    """The ways in which a person makes a slice."""

    DESCRIPTION = "description"
    EXAMPLE = "example"
    RULE = "rule"
    MERGE = "merge"


class SliceSearch(models.Model):
    """What the latest search of an analysis covered."""

    analysis = models.OneToOneField(Analysis, models.CASCADE, related_name="slice_search")
    # Candidate rules. None are tried when there are too few rows, or no errors.
    tried = models.PositiveIntegerField()
    # The totals that each slice is set against.
    scored = models.PositiveIntegerField()
    errors = models.PositiveIntegerField()
    # The embedding in which the topic rules are written.
    embedding = models.TextField()

    @property
    def error_rate(self) -> float:
        return self.errors / max(self.scored, 1)


class Slice(NamedGroup):
    """A rule, and how the model does on the rows that it takes. A topic lists its most typical rows first.

    Where no row has a label, `errors` counts the rows that are among the tenth on which the model is least sure.
    """

    analysis = models.ForeignKey(Analysis, models.CASCADE, related_name="slices")
    rank = models.PositiveIntegerField(default=0)
    # See `seal_analysis.slices.rules`.
    rule = models.JSONField()
    # The kind of candidate that proposed it, or the `SliceSource` by which a person made it.
    source = models.CharField(max_length=12)
    # Empty for one that the search found.
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # What the person asked for, so that it can be looked up again in another embedding or version.
    description = models.CharField(max_length=200, blank=True)
    breadth = models.CharField(max_length=10, default="normal")
    example_item = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    # The example's row number. Empty if this version lacks the item.
    example = models.PositiveIntegerField(null=True)
    # Why it could not be looked up again. It then has no rows.
    problem = models.TextField(blank=True)
    # The parts of a merged slice are kept, so that it can be split again.
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="parts")

    size = models.PositiveIntegerField()
    scored = models.PositiveIntegerField()
    errors = models.PositiveIntegerField()
    # Corrected for the number of rules tried. Empty for one that the latest search did not find again.
    p_value = models.FloatField(null=True)
    confirmed = models.BooleanField()
    # For a fitted boundary: the rows that it took when it was fitted without them.
    held_out_rows = models.PositiveIntegerField(null=True)
    held_out_errors = models.PositiveIntegerField(null=True)
    # The errors that it would hold if it failed like other rows with the same labels. Empty for a rule about labels,
    # where no row has a label, and for a slice that was tested against all the other rows alike.
    predicted_errors = models.FloatField(null=True)

    class Meta:
        ordering = ["-confirmed", "rank", "pk"]

    def get_absolute_url(self) -> str:
        return reverse("analysis:slice", args=[self.pk])

    @property
    def project(self) -> Project:
        return self.analysis.project

    @property
    def definition(self) -> rules.Rule:
        return rules.from_json(self.rule)

    @property
    def kind(self) -> str:
        return self.rule["kind"]

    @property
    def only_errors(self) -> bool:
        """A confusion pair holds nothing else, so its accuracy says nothing."""
        return rules.uses(self.definition, rules.ConfusionRule)

    @property
    def weak_label(self) -> bool:
        """Its rule is a label or a group of labels, so it is listed apart from the other slices."""
        return rules.only_labels(self.definition)

    @property
    def error_rate(self) -> float | None:
        return self.errors / self.scored if self.scored else None

    @property
    def error_interval(self) -> tuple[float, float]:
        return wilson(self.errors, self.scored)

    @property
    def accuracy(self) -> float | None:
        return share_right(self.scored, self.errors) if self.analysis.labelled else None

    @property
    def accuracy_interval(self) -> tuple[float, float] | None:
        return None if self.accuracy is None else wilson(self.scored - self.errors, self.scored)

    @property
    def held_out_accuracy(self) -> float | None:
        return share_right(self.held_out_rows or 0, self.held_out_errors or 0) if self.analysis.labelled else None

    @property
    def share_of_errors(self) -> float:
        return self.errors / max(self.analysis.slice_search.errors, 1)

    @property
    def rest_error_rate(self) -> float | None:
        search = self.analysis.slice_search
        return (search.errors - self.errors) / (search.scored - self.scored) if search.scored > self.scored else None

    @property
    def times_as_often(self) -> float | None:
        """Its error rate over that of the other rows."""
        rate, rest = self.error_rate, self.rest_error_rate
        return rate / rest if rest and rate is not None and not self.only_errors else None

    @property
    def times_predicted(self) -> float | None:
        """Its errors over those that its rows' labels predict, where that is not much the same as `times_as_often`."""
        if not (self.predicted_errors and self.errors):
            return None
        times, plain = self.errors / self.predicted_errors, self.times_as_often
        return None if plain and 1 / _ALIKE < times / plain < _ALIKE else times
