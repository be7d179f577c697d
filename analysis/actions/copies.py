"""Keeping the searches for copies up to date, and acting on the rows that they find."""

from collections.abc import Callable
from contextlib import suppress

from django.db import IntegrityError, transaction

from analysis.models.copies import CopySearch, CopySearchParams
from analysis.queries.copies import Copies, wanted_searches
from seal_analysis.near_copies import CopyIndex
from seal_platform.corpus.actions.bulk_decisions import Seen, decide_rows
from seal_platform.corpus.actions.selections import Pick, create_selection
from seal_platform.corpus.models.bulk_decisions import BulkDecision
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.models.items import GoldStatus
from seal_platform.corpus.models.selections import OF_COPIES, Selection
from seal_platform.corpus.queries.rows import RowFilter
from seal_platform.corpus.queries.tables import load_table
from seal_platform.corpus.selection_details import EntryDetails, SimilarRow
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import Project, User


def start_search(user: User, project: Project) -> Job | None:
    require(user, project, Can.EDIT)
    return keep_searches_current(project, user)


def keep_searches_current(project: Project, user: User) -> Job | None:
    """None if nothing is left to search."""
    if not wanted_searches(project) - _stored(project).keys():
        return None
    return enqueue_once(CopySearchParams(), project, user, "Looking for copies across datasets")


def after_change(changed: Dataset | DatasetVersion, user: User) -> None:
    keep_searches_current(changed.project, user)


def _stored(project: Project) -> dict[tuple[int, int], int]:
    searches = CopySearch.objects.filter(version__dataset__project=project)
    return {(version, other): pk for pk, version, other in searches.values_list("pk", "version", "other")}


def search_copies(
    project: Project, progress: Callable[[int, int], None] | None = None, only: DatasetVersion | None = None
) -> None:
    """Make the searches that are wanted and missing, and drop those that nothing reads. Safe to repeat."""
    stored, wanted = _stored(project), wanted_searches(project)
    CopySearch.objects.filter(pk__in=[pk for pair, pk in stored.items() if pair not in wanted]).delete()
    missing = [pair for pair in wanted - stored.keys() if only is None or pair[0] == only.pk]
    for other in DatasetVersion.objects.filter(pk__in=[other for _, other in missing]):
        index = CopyIndex(load_table(other).inputs, progress)
        for version in DatasetVersion.objects.filter(pk__in=[own for own, each in missing if each == other.pk]):
            found = index.search(load_table(version).inputs, on_progress=progress)
            pairs = [each._replace(resemblance=round(each.resemblance, 3)) for each in found]
            # Another worker came first, or a dataset has been deleted.
            with suppress(IntegrityError), transaction.atomic():
                CopySearch.objects.create(version=version, other=other, pairs=pairs)


def select_copies(user: User, copies: Copies, show: str = "") -> Selection:
    """The reviewer is shown each row's near-copy, and its label."""
    picks = []
    for pair, row, other in copies.with_rows([each for each in copies.pairs(show) if not each.is_set_aside]):
        labels = other.effective_labels
        labelled = f", labelled {', '.join(f'“{label}”' for label in labels)}" if labels else ""
        quoted = SimilarRow(row=other.position, item=other.item_id, text=other.item.text[:300], labels=labels or [])
        details = EntryDetails(sentences=[f"{pair.other} has a near-copy{labelled}."], similar=[quoted])
        picks.append(Pick(row.item_id, row.effective_labels, labels, f"A near-copy is in {pair.other}", details))
    version = copies.version
    name = f"Near-copies in {version}"
    return create_selection(user, version.project, name, OF_COPIES, picks, version=version, source_url=copies.url)


def exclude_copies(user: User, copies: Copies, show: str = "", seen: Seen | None = None) -> BulkDecision:
    rows = [pair.match.row for pair in copies.pairs(show) if not pair.is_set_aside]
    reason = f"It has a near-copy in a {copies.role} set"
    return decide_rows(user, copies.version, RowFilter(), GoldStatus.EXCLUDED, rows=rows, reason=reason, seen=seen)
