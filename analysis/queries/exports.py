"""Which rows are in which slices, for a dataset's export."""

from collections import defaultdict

from analysis.models.slices import Slice
from analysis.queries.analyses import finished_analyses
from analysis.queries.slices import slices_of
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.errors import BadInput
from seal_platform.projects.access import find


def slices_by_row(version: DatasetVersion, slice_id: int | None) -> dict[int, list[str]]:
    """Slice names by row number: one slice's, or those of the version's latest analysis."""
    if slice_id is not None:
        slices = [find(Slice.objects.filter(analysis__run__version=version), slice_id)]
    else:
        latest = finished_analyses(version.project).filter(run__version=version).first()
        slices = list(slices_of(latest)) if latest else []
    if not slices:
        raise BadInput(f"{version} has no slices yet. Run a model on it, or describe a slice on the Errors tab.")
    names = defaultdict(list)
    for each in slices:
        for row in each.rows:
            names[row].append(each.name)
    return names
