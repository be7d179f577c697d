from django.db import models

from seal_platform.corpus.models.datasets import DatasetVersion

TABLE_PREFIX = "corpus_texts_"


class IndexPart(models.Model):
    """A run of a version's rows whose texts are indexed, in a table of their own. No backup holds either.

    A part never changes once it is ready. Where a text has to go, the whole part goes and is built again.
    """

    # It also serves the versions that were appended to this one, since they begin with the same rows.
    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="index_parts", db_index=False)
    # The rows' positions, as in a slice.
    start = models.PositiveIntegerField()
    stop = models.PositiveIntegerField()
    # How many of them are in its table so far.
    filled = models.PositiveIntegerField(default=0)
    ready = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "start"], name="one_index_part_per_start")]

    @property
    def table(self) -> str:
        return f"{TABLE_PREFIX}{self.pk}"
