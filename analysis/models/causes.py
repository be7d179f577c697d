from dataclasses import dataclass, field

from django.db import models

from analysis.models.analyses import Analysis
from analysis.models.slices import Slice
from seal_platform.records import StoredRecord

TITLES = {
    "few_examples": "Too few training rows",
    "training_labels": "Doubtful training labels",
    "shortcut": "A shortcut word",
    "test_labels": "Doubtful labels here",
    "disagreement": "The team disagrees",
    "truncation": "Texts cut short",
}


@dataclass(frozen=True, kw_only=True)
class StoredCause(StoredRecord):
    """A `seal_analysis.causes.Cause`. A change of labels analyses again, which replaces it."""

    kind: str
    evidence: str
    rows: list[int] = field(default_factory=list)
    # Each is a version's id and a position in it.
    training_rows: list[list[int]] = field(default_factory=list)
    word: str = ""
    labels: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return TITLES[self.kind]


class CauseSearch(models.Model):
    """What an analysis's causes were worked out from. It goes when the analysis has new results."""

    analysis = models.OneToOneField(Analysis, models.CASCADE, related_name="cause_search")
    # The ids of the training versions, and how many of their rows had a label.
    training = models.JSONField(default=list)
    training_rows = models.PositiveIntegerField(default=0)
    # Each error's nearest training rows, as the arrays of an .npz file.
    neighbours = models.BinaryField(default=b"")


class SliceCauses(models.Model):
    """Why a slice is weak. A slice without one has not been explained yet."""

    search = models.ForeignKey(CauseSearch, models.CASCADE, related_name="+")
    slice = models.OneToOneField(Slice, models.CASCADE, related_name="explanation")
    # `StoredCause`s, likeliest first. Empty if nothing explains the slice.
    stored = models.JSONField(default=list)

    @property
    def causes(self) -> list[StoredCause]:
        return [StoredCause.from_json(each) for each in self.stored]
