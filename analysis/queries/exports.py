"""Which rows are in which slices, for a dataset's export."""

from django.db.models import QuerySet
from django.urls import reverse

from analysis.queries.analyses import ANALYSES
from analysis.queries.slices import SLICES, slices_of
from seal_platform.corpus.events import ExportedSlice, ExportedSlices
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.projects.access import find


def exported_slices(
    versions: QuerySet[DatasetVersion], analysis_id: int | None, slice_id: int | None
) -> ExportedSlices | None:
    """One slice, or all those of one analysis. With neither id, those of the versions' latest analysis, if any."""
    analyses = ANALYSES.filter(run__version__in=versions).exclude(finished_at=None)
    if analysis_id is not None:
        analyses = analyses.filter(pk=find(analyses, analysis_id).pk)
    if slice_id is not None:
        chosen = find(SLICES.filter(analysis__in=analyses), slice_id)
        analysis, slices, url = chosen.analysis, [chosen], chosen.get_absolute_url()
    elif latest := analyses.first():
        analysis, slices, url = latest, list(slices_of(latest)), reverse("analysis:slices", args=[latest.pk])
    else:
        return None
    return ExportedSlices(
        version=analysis.version,
        run_name=analysis.run.name,
        url=url,
        slices=[ExportedSlice(name=each.name, confirmed=each.confirmed, rows=each.rows) for each in slices],
    )
