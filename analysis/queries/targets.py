"""The slices that a later model was meant to do better."""

from django.db.models import Q, QuerySet

from analysis.models.analyses import Analysis
from analysis.models.runs import ModelRun
from analysis.models.slices import Slice
from analysis.models.targets import Target
from seal_platform.corpus.models.datasets import DatasetVersion, Row


def versions_like(version: DatasetVersion) -> QuerySet[DatasetVersion]:
    """Those of its dataset, and of others in the same role that hold its first text.

    A retrained model's predictions often come as a new file of the same rows.
    """
    holding = Row.objects.filter(item__in=version.rows.filter(position=0).values("item")).values("version")
    return DatasetVersion.objects.filter(
        Q(dataset=version.dataset_id) | Q(pk__in=holding, dataset__role=version.dataset.role)
    )


class ModelTargets:
    """The work on one model's slices, on every version of the dataset that it was scored on."""

    def __init__(self, run: ModelRun) -> None:
        same_model = Q(created_at=run.model_date) | Q(first_run_at=run.model_date)
        runs = ModelRun.objects.filter(same_model, version__dataset__versions=run.version_id)
        self._targets = list(Target.objects.filter(slice__analysis__run__in=runs).select_related("slice"))

    def on(self, group: Slice) -> list[Target]:
        """Another analysis's slice is the same one if it has the same rule."""
        return [
            each
            for each in self._targets
            if each.slice == group or (each.slice.analysis_id != group.analysis_id and each.slice.rule == group.rule)
        ]


def is_target(group: Slice) -> bool:
    return bool(ModelTargets(group.analysis.run).on(group))


def targets_between(earlier: Analysis, later: Analysis) -> dict[Slice, list[str]]:
    """Each slice that was worked on between the first runs of the two models, with what was done.

    Work that began after the later run cannot have improved it, and might have been chosen for its result.
    """
    on_these_rows = Q(slice__analysis=earlier) | Q(slice__analysis__run__version__in=versions_like(later.version))
    targets = Target.objects.filter(
        on_these_rows, created_at__range=(earlier.run.model_date, later.run.model_date), slice__dismissed=False
    )
    found: dict[Slice, list[str]] = {}
    for target in targets.select_related("slice__analysis__run__version"):
        found.setdefault(target.slice, []).append(target.get_work_display())
    return found
