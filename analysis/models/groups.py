from django.db import models


class NameSource(models.TextChoices):
    KEYWORDS = "keywords"
    MODEL = "model"
    PERSON = "person"
    RULE = "rule"


class NamedGroup(models.Model):
    """Rows of an analysis that go by a name: a cluster or a slice."""

    name = models.CharField(max_length=200)
    name_source = models.CharField(max_length=12, choices=NameSource, default=NameSource.KEYWORDS)
    # The model or the person that gave the name.
    named_by = models.CharField(max_length=200, blank=True)
    keywords = models.JSONField(default=list)
    # Row numbers in the dataset's version.
    rows = models.JSONField(default=list)
    dismissed = models.BooleanField(default=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name
