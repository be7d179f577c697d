"""What people do with slices: make their own, rename, dismiss, merge, split and send them on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.urls import reverse

from analysis.actions.causes import start_explaining
from analysis.actions.groups import change_group, give_name, tidy
from analysis.actions.label_changes import renamed_rule
from analysis.actions.sending import select_rows
from analysis.actions.slice_lookups import made_in, rule_for
from analysis.actions.slice_search import RANK_OF_HANDMADE, lock, save_finding, save_union
from analysis.models.analyses import Analysis
from analysis.models.groups import NameSource
from analysis.models.slices import Slice, SliceSource
from analysis.queries.examples import check_rows
from analysis.queries.frames import load_frame, load_outcomes
from analysis.queries.slices import rows_of
from seal_analysis.frame import Frame
from seal_analysis.keywords import tokenize
from seal_analysis.slices import columns, handmade, rules
from seal_platform.corpus.models.selections import Selection
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User


@dataclass(frozen=True, kw_only=True)
class DescriptionParams(JobParams):
    kind = "analysis.describe_slice"
    lane = Lane.SHORT

    analysis: int
    description: str
    breadth: str = "normal"


def describe(user: User, analysis: Analysis, description: str, breadth: str = "normal") -> Job:
    """A job, because the description has to be embedded and the web server loads no model."""
    _require_settled(user, analysis)
    description = tidy(description, "slice", "description")
    if not tokenize(description):
        raise BadInput("Describe the rows in words, such as “better than expected”.")
    title = f"Finding the rows about “{description}”"
    back_url = reverse("analysis:slices", args=[analysis.pk])
    params = DescriptionParams(analysis=analysis.pk, description=description, breadth=breadth, back_url=back_url)
    return enqueue_once(params, analysis.project, user, title)


def from_example(user: User, analysis: Analysis, row: int, breadth: str = "normal") -> Slice:
    _require_settled(user, analysis)
    check_rows(load_outcomes(analysis), [row])
    item = analysis.version.rows.get(position=row).item
    asked = Slice(analysis=analysis, source=SliceSource.EXAMPLE, example=row, example_item=item, breadth=breadth)
    return _add(user, asked, load_frame(analysis))


def from_description(user: User, analysis: Analysis, description: str, breadth: str) -> Slice:
    """The work of the job that `describe` starts."""
    _require_settled(user, analysis)
    asked = Slice(analysis=analysis, source=SliceSource.DESCRIPTION, description=description, breadth=breadth)
    give_name(asked, description, user)
    return _add(user, asked, load_frame(analysis))


def from_rule(user: User, analysis: Analysis, spec: Mapping[str, Any]) -> Slice:
    _require_settled(user, analysis)
    frame = load_frame(analysis)
    rule = handmade.checked(frame, renamed_rule(analysis.project.naming().renaming(), dict(spec)))
    if isinstance(rule, rules.Metadata):
        rule = _with_cells_as_written(rule, frame)
    return _add(user, Slice(analysis=analysis, source=SliceSource.RULE, rule=rules.to_json(rule)), frame)


def _with_cells_as_written(rule: rules.Metadata, frame: Frame) -> rules.Metadata:
    """Nobody can see a space at the end of a cell, so a value that no cell has stands for those that look like it."""
    cells = dict.fromkeys(columns.metadata_values(frame, rule.column))
    values = []
    for value in rule.values:
        alike = [] if value in cells else [cell for cell in cells if cell.strip() == value.strip()]
        values += alike or [value]
    return rules.Metadata(column=rule.column, values=tuple(values))


def _add(user: User, made: Slice, frame: Frame) -> Slice:
    """Asking for the same rule again gives the slice that is already there."""
    analysis, rule = made.analysis, rule_for(made, frame)
    finding = handmade.evaluate(frame, rule, made.source, tried=made_in(analysis).count() + 1, example=made.example)
    with transaction.atomic():
        lock(analysis)
        if not Analysis.objects.filter(pk=analysis.pk, embedding=analysis.embedding).exists():
            raise Conflict("The embedding was changed while the slice was being made. Make it again.")
        if same := next((each for each in analysis.slices.filter(problem="") if each.definition == rule), None):
            return same
        made.created_by = user
        save_finding(made, finding, RANK_OF_HANDMADE)
        start_explaining(user, analysis)
        record(analysis.project, user, "slice.created", f"made the slice “{made.name}”", slice=made.pk)
    return made


@transaction.atomic
def update_slice(user: User, target: Slice, name: str | None = None, dismissed: bool | None = None) -> None:
    """Rename it, dismiss it or bring it back."""
    require(user, target.project, Can.EDIT)
    [current] = _current(target.analysis, [target.pk])
    change_group(user, current, name, dismissed)
    target.refresh_from_db()


@transaction.atomic
def merge_slices(user: User, analysis: Analysis, ids: Sequence[int], name: str = "") -> Slice:
    require(user, analysis.project, Can.EDIT)
    if len(set(ids)) < 2:
        raise BadInput("Choose at least two slices to merge.")
    chosen = _current(analysis, ids)
    if taken := next((each for each in chosen if each.merged_into_id), None):
        raise Conflict(f"“{taken.name}” is already part of a merged slice. Reload the list.")
    if lost := next((each for each in chosen if each.problem), None):
        raise BadInput(f"“{lost.name}” has no rows in this analysis, so it cannot be merged.")
    if len({each.only_errors for each in chosen}) > 1:
        raise BadInput("A confusion pair holds only errors, so it can be merged only with other confusion pairs.")
    parts = [part for each in chosen for part in (each.parts.all() if each.source == SliceSource.MERGE else [each])]
    merged = Slice(analysis=analysis, source=SliceSource.MERGE, created_by=user, name_source=NameSource.RULE)
    merged.name = " + ".join(each.name for each in chosen)[:200]
    if name.strip():
        give_name(merged, name, user)
    save_union(merged, parts, load_outcomes(analysis))
    analysis.slices.filter(pk__in=[part.pk for part in parts]).update(merged_into=merged)
    analysis.slices.filter(pk__in=ids, source=SliceSource.MERGE).delete()
    start_explaining(user, analysis)
    record(analysis.project, user, "slices.merged", f"merged {len(chosen)} slices as “{merged.name}”", slice=merged.pk)
    return merged


@transaction.atomic
def split_slice(user: User, merged: Slice) -> list[Slice]:
    """Undo a merge, and return its parts."""
    require(user, merged.project, Can.EDIT)
    [current] = _current(merged.analysis, [merged.pk])
    if current.source != SliceSource.MERGE:
        raise BadInput("Only a merged slice can be split.")
    ids = list(current.parts.values_list("pk", flat=True))
    current.delete()
    record(merged.project, user, "slice.split", f"split the slice “{merged.name}”")
    return list(merged.analysis.slices.filter(pk__in=ids))


def select_slice(user: User, target: Slice, show: str = "all") -> Selection:
    """Its rows, worst first, ready to go to a queue, a suite or a behavioural test."""
    rows = rows_of(target, show).tolist()
    return select_rows(user, target.analysis, rows, target.name, "slice", target.get_absolute_url())


def _require_settled(user: User, analysis: Analysis) -> None:
    require(user, analysis.project, Can.EDIT)
    if not analysis.ready or analysis.is_computing:
        raise Conflict("The analysis is being computed. Wait for it to finish, then make the slice.")


def _current(analysis: Analysis, ids: Sequence[int]) -> list[Slice]:
    lock(analysis)
    found = list(analysis.slices.filter(pk__in=ids))
    if len(found) != len(set(ids)):
        raise Conflict("A slice is not in this analysis any more. Reload the list.")
    return found
