"""The rounds of picking on a dataset, how far each has got, and the rows that are left for the next."""

from dataclasses import dataclass

import numpy as np
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from analysis.models.rounds import PickParams, Round
from analysis.models.runs import ModelRun
from analysis.models.slices import Slice
from analysis.queries.analyses import finished_analyses
from analysis.queries.batches import copies_in
from analysis.queries.runs import finished_runs, is_labels_only
from analysis.queries.slices import SLICES, slices_of
from analysis.queries.training import current_training, is_behind_training
from seal_analysis.fingerprints import fingerprint
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion, Row
from seal_platform.corpus.models.items import SET_ASIDE, GoldStatus
from seal_platform.corpus.models.selections import Selection, SelectionEntry
from seal_platform.corpus.queries.roles import fingerprints_in_role
from seal_platform.corpus.queries.tables import RowTable
from seal_platform.corpus.selection_details import PARTLY_DRAWN
from seal_platform.jobs.models import Job
from seal_platform.jobs.queries import active_jobs
from seal_platform.projects.models import Project

ROUNDS = Round.objects.select_related("project", "version__dataset", "selection", "created_by")
MOST_OFFERED_SLICES = 8

_UNDECIDED = Q(item__gold_status="")
_queues = Selection.objects.filter(pk=OuterRef("selection"), queues__isnull=False)
_ALL_QUEUES_CLOSED = Exists(_queues) & ~Exists(_queues.filter(queues__state__in=["first_pass", "open", "paused"]))
_IN_CLOSED_ROUND = Q(selection__round=None) | Q(selection__round__closed_at__isnull=False) | _ALL_QUEUES_CLOSED
_ANSWERED = Q(Exists(SelectionEntry.objects.filter(pk=OuterRef("pk"), tasks__state="done", tasks__answered__gt=0)))
# People's answers on a row are not asked for again, even if its round is closed or deleted.
_HELD = _UNDECIDED & (_ANSWERED | ~_IN_CLOSED_ROUND)


@dataclass(frozen=True, kw_only=True)
class RoundProgress:
    rows: int
    labelled: int
    set_aside: int
    answered: int  # in a queue, with no gold label yet
    waiting: int  # for an answer

    @property
    def decided(self) -> int:
        return self.labelled + self.set_aside

    @property
    def with_label(self) -> int:
        return self.labelled + self.answered

    @property
    def is_answered(self) -> bool:
        """Whether nothing is left but to make gold labels of the answers."""
        return self.answered > 0 and self.decided + self.answered == self.rows

    @property
    def share(self) -> float:
        return self.decided / max(self.rows, 1)

    @property
    def state(self) -> str:
        return "finished" if self.decided == self.rows else "open" if self.waiting else "closed"


def rounds_of(dataset: Dataset) -> QuerySet[Round]:
    """On all its versions, newest first."""
    return ROUNDS.filter(version__dataset=dataset)


def progress_of(picked: Round) -> RoundProgress:
    entries = picked.selection.entries
    counts = entries.aggregate(
        rows=Count("pk"),
        labelled=Count("pk", filter=Q(item__gold_status=GoldStatus.LABELLED)),
        set_aside=Count("pk", filter=Q(item__gold_status__in=SET_ASIDE)),
    )
    answered = entries.filter(_UNDECIDED & _ANSWERED).count()
    return RoundProgress(**counts, answered=answered, waiting=entries.filter(_HELD).count() - answered)


def held_rows(version: DatasetVersion) -> QuerySet[Row]:
    """Those whose text is waiting for a label in a round, on any of the project's datasets."""
    entries = SelectionEntry.objects.filter(_HELD, selection__in=version.project.selections.filter(PARTLY_DRAWN))
    return version.rows.filter(item__in=entries.values("item"))


def unlabelled_rows(version: DatasetVersion) -> QuerySet[Row]:
    return version.rows.filter(_UNDECIDED, labels=None)


def available_rows(version: DatasetVersion) -> QuerySet[Row]:
    """What the next round may take."""
    new = unlabelled_rows(version).exclude(copies_in(current_training(version)))
    return new.exclude(pk__in=held_rows(version).values("pk"))


def in_test_sets(version: DatasetVersion, table: RowTable) -> np.ndarray:
    """A mask of the rows that another test set holds, whose labels could never be trained on."""
    tested = fingerprints_in_role(version.project, DatasetRole.TEST, besides=version.dataset)
    return np.array([bool(tested) and fingerprint(one) in tested for one in table.inputs], dtype=bool)


def unless_outgrown(run: ModelRun | None) -> ModelRun | None:
    """None for a linear model that is behind the training set, since a round can fit a new one."""
    return None if run and run.is_linear_model and is_behind_training(run) else run


def usual_run(version: DatasetVersion) -> ModelRun | None:
    """The newest, unless it has no probabilities to be unsure with and another run or a training set has."""
    runs = list(finished_runs(version.project).filter(version=version))
    with_probabilities = next((run for run in runs if not is_labels_only(run)), None)
    return with_probabilities or (runs[0] if runs and not current_training(version) else None)


def slices_in(project: Project) -> QuerySet[Slice]:
    """Those of any analysis that a round can lean to."""
    return SLICES.filter(analysis__project=project, size__gt=0)


def offered_slices(project: Project) -> list[Slice]:
    """The weakest slices in the newest analysis of a test set."""
    analyses = finished_analyses(project).filter(run__version__dataset__role=DatasetRole.TEST)
    analysis = next((each for each in analyses if each.labelled), None)
    return list(slices_of(analysis).filter(confirmed=True).defer("rows")[:MOST_OFFERED_SLICES]) if analysis else []


def picking_jobs(project: Project) -> QuerySet[Job]:
    return active_jobs(project).filter(kind=PickParams.kind)
