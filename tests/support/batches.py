"""Unlabelled traffic whose true labels are known, with a model that errs most where it is unsure."""

import numpy as np

from analysis.actions.analyses import refresh
from analysis.actions.rounds import start_round
from analysis.actions.runs import start_run
from analysis.models.rounds import Round
from analysis.queries.analyses import ANALYSES
from seal_platform.corpus.actions.gold import Ruling, record_decisions
from seal_platform.corpus.actions.roles import set_role
from seal_platform.jobs.artifacts import save_array
from tests.support.clusters import LABELS, TOPICS
from tests.support.site import make_version, run_jobs


class Traffic:
    """Row i is about TOPICS[i % 4]. The first `in_file` rows come with their labels."""

    def __init__(self, project, rows=200, in_file=0, name="Traffic"):
        random = np.random.default_rng(0)
        self.project, self.truth = project, random.integers(2, size=rows)
        self.sure = 0.5 + 0.5 * random.random(rows) ** 0.4
        self.wrong = random.random(rows) > self.sure
        self.texts = [f"The {TOPICS[row % 4]} was {('poor', 'fine')[self.truth[row]]} on {row}" for row in range(rows)]
        given = [LABELS[label] if row < in_file else None for row, label in enumerate(self.truth)]
        self.version = make_version(project, zip(self.texts, given, strict=True), name)
        self.user = self.version.created_by
        self.items = list(self.version.rows.order_by("position").values_list("item", flat=True))
        self.least_sure = np.argsort(self.sure)

    def run(self, name="Model", wrong=None):
        """The analysis of a new run."""
        positive = np.where(self.truth ^ (self.wrong if wrong is None else wrong), self.sure, 1 - self.sure)
        artifact = save_array(self.project, name, np.column_stack([1 - positive, positive]).astype(np.float32))
        self.version.arrays.create(kind="scores", name=name, labels=LABELS, artifact=artifact)
        run = start_run(self.user, self.version, predictions=name, analysis_options={"quick": True})
        run_jobs()
        return ANALYSES.get(run=run)

    def label(self, rows, status="labelled"):
        labels = [[LABELS[self.truth[row]]] if status == "labelled" else None for row in rows]
        rulings = [Ruling(self.items[row], status, own) for row, own in zip(rows, labels, strict=True)]
        record_decisions(self.user, self.project, rulings)

    def pick(self, **options):
        job = start_round(self.user, self.version, **options)
        run_jobs()
        job.refresh_from_db()
        return Round.objects.get(pk=job.result["round"])

    def rows_of(self, picked):
        return [self.items.index(item) for item in picked.selection.entries.values_list("item", flat=True)]

    def train_on(self, rows):
        """A training set that holds these rows."""
        version = make_version(self.project, [(self.texts[row], LABELS[self.truth[row]]) for row in rows], "Training")
        set_role(self.user, version.dataset, "training")
        return version

    def updated(self, analysis):
        refresh(self.user, analysis)
        run_jobs()
        return ANALYSES.get(pk=analysis.pk)
