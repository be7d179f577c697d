"""The slices that a later model was meant to do better."""

from django.db.models import Q

from analysis.models.analyses import Analysis
from analysis.models.slices import Slice
from analysis.models.targets import Target


def targets_between(earlier: Analysis, later: Analysis) -> dict[Slice, list[str]]:
    """Each slice that was worked on between the two runs, with what was done.

    Work that began after the later run cannot have improved it, and might have been chosen for its result.
    """
    datasets = [earlier.version.dataset_id, later.version.dataset_id]
    on_these_rows = Q(slice__analysis__run__version__dataset__in=datasets)
    targets = Target.objects.filter(
        on_these_rows, created_at__range=(earlier.run.created_at, later.run.created_at), slice__dismissed=False
    )
    found: dict[Slice, list[str]] = {}
    for target in targets.select_related("slice__analysis__run__version"):
        found.setdefault(target.slice, []).append(target.get_work_display())
    return found
