from django.db import models

from analysis.models.analyses import Analysis
from seal_platform.corpus.models.items import Item
from seal_platform.projects.fields import LabelSetField


class MislabelSearch(models.Model):
    """What the latest search of an analysis for wrong labels found, as a whole."""

    analysis = models.OneToOneField(Analysis, models.CASCADE, related_name="+")
    # The rows that have a label and had not been reviewed.
    checked = models.PositiveIntegerField()
    expected_errors = models.FloatField()
    # See `seal_analysis.mislabels.ranking.Ranking`.
    disputed = models.PositiveIntegerField()
    pairs = models.JSONField(default=list)
    warnings = models.JSONField(default=list)
    in_sample = models.BooleanField(default=False)
    # [{"name", "weight"}]: each source of evidence, and its share of the say.
    judges = models.JSONField(default=list)
    # `seal_analysis.mislabels.hearing.Hearing` as a dictionary, if there is a pretrained judge, and a digest of what
    # it was asked.
    hearing = models.JSONField(null=True)
    judged_as = models.CharField(max_length=16, blank=True)
    # Every checked row's place, chance and suggestion, as the arrays of an .npz file.
    ranking = models.BinaryField()


class MislabelCandidate(models.Model):
    """A row whose label is in doubt, or one drawn at random for the audit, or both."""

    search = models.ForeignKey(MislabelSearch, models.CASCADE, related_name="candidates", db_index=False)
    row = models.PositiveIntegerField()
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    # From 0. Empty for a row that is here only for the audit.
    rank = models.PositiveIntegerField(null=True)
    # Its place in the audit's draw, if it was drawn.
    draw = models.PositiveIntegerField(null=True)
    # That the label is wrong. Verdicts move `chance`, and leave `rank` and `log_odds` as they were first worked out.
    chance = models.FloatField()
    log_odds = models.FloatField()
    given = LabelSetField()
    suggested = LabelSetField()
    # `seal_analysis.mislabels.reasons.Reasons`, as a dictionary.
    reasons = models.JSONField()
    # A language model's labels for the text. With a name but no labels, its reply was of no use.
    opinion = LabelSetField(null=True)
    opinion_by = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["rank"]
        indexes = [models.Index(fields=["search", "rank"])]

    @property
    def sentences(self) -> list[str]:
        if self.opinion is None:
            return self.reasons["sentences"]
        labels = " and ".join(f"“{label}”" for label in self.opinion)
        return [*self.reasons["sentences"], f"Asked afresh, the language model {self.opinion_by} says {labels}."]


class JudgeScore(models.Model):
    """How well a pretrained judge finds that one label fits a text. Every analysis of the project shares these."""

    keeps_its_item = False

    item = models.ForeignKey(Item, models.CASCADE, related_name="+", db_index=False)
    # A digest of the judge and the label's wording, so a label that is renamed or described is asked about afresh.
    question = models.CharField(max_length=16, db_index=True)
    score = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "question"], name="one_score_per_question")]
