from dataclasses import dataclass

from django.db import models

from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.jobs.models import Lane
from seal_platform.jobs.params import JobParams


@dataclass(frozen=True, kw_only=True)
class CopySearchParams(JobParams):
    kind = "analysis.find_copies"
    lane = Lane.BACKGROUND


class CopySearch(models.Model):
    """The rows of a version that have a near-copy in another. Neither changes, so it is never out of date."""

    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="copy_searches", db_index=False)
    other = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="+")
    # Each is the fields of a `NearCopy`, in their order.
    pairs = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "other"], name="one_copy_search_per_pair")]
