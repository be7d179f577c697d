"""Searching an analysis for weak slices, and storing them without losing what people did to the earlier ones."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from django.db import transaction

from analysis.actions.slice_lookups import Lookup, copy_for, inherited, look_up, made_before, made_in, request_of
from analysis.models.analyses import Analysis
from analysis.models.groups import NameSource
from analysis.models.slices import Slice, SliceSearch, SliceSource
from seal_analysis.frame import Frame
from seal_analysis.outcomes import Outcomes
from seal_analysis.slices import handmade, rules
from seal_analysis.slices.findings import Discovery, Finding, errors_predicted, make_finding, tally

RANK_OF_HANDMADE = 1000
# A new finding that shares this much with an earlier one (Jaccard) is the same slice, and keeps its address and name.
_SAME_SLICE = 0.5


@dataclass(frozen=True)
class SearchResult:
    discovery: Discovery
    # For the slices that people made, by `request_of`.
    lookups: dict[Hashable, Lookup]


def search(analysis: Analysis, frame: Frame) -> SearchResult:
    """The slow part, which may load a model. It writes nothing."""
    from seal_analysis.slices.discovery import discover

    discovery = discover(frame, embeddings_see_predictions=analysis.embedding.startswith(("final", "layer:")))
    same_space = _in_same_space(analysis)
    lookups = {request_of(copy): look_up(copy, frame) for copy in inherited(analysis)}
    for made in made_in(analysis):
        stands = same_space and not made.problem
        lookups[request_of(made)] = Lookup(rule=made.definition) if stands else look_up(made, frame)
    return SearchResult(discovery=discovery, lookups=lookups)


@transaction.atomic
def store(analysis: Analysis, frame: Frame, result: SearchResult) -> None:
    """Slices that people made, named, merged, dismissed or sent on stay, with their figures brought up to date.

    Those that people made in the dataset's earlier analyses are carried over.
    """
    lock(analysis)
    same_space, total = _in_same_space(analysis), tally(frame, np.arange(len(frame)))
    figures = {"tried": result.discovery.tried, "scored": total.rows, "errors": total.errors}
    analysis.slice_search, is_first = SliceSearch.objects.update_or_create(
        analysis=analysis, defaults=figures | {"embedding": _space_of(analysis)}
    )
    _store_found(analysis, frame, result.discovery, same_space)
    _store_handmade(analysis, frame, result.lookups)
    if is_first:
        _carry_merges(analysis, frame)
    for merged in analysis.slices.filter(source=SliceSource.MERGE, problem=""):
        save_union(merged, list(merged.parts.all()), frame.outcomes)


def _space_of(analysis: Analysis) -> str:
    return f"{analysis.embedding}: {analysis.embedding_description}"


def _in_same_space(analysis: Analysis) -> bool:
    """Whether its stored topic rules are written in the embedding that it has now."""
    return SliceSearch.objects.filter(analysis=analysis, embedding=_space_of(analysis)).exists()


def _store_found(analysis: Analysis, frame: Frame, discovery: Discovery, same_space: bool) -> None:
    earlier = list(analysis.slices.filter(created_by=None))
    for rank, finding in enumerate(discovery.findings):
        found = _same_as(finding, earlier)
        if found:
            earlier.remove(found)
        save_finding(found or Slice(analysis=analysis), finding, rank)
    for rank, left in enumerate(earlier, start=len(discovery.findings)):
        if _holds_work(left):
            save_finding(left, _judged_again(left, frame, same_space), rank)
        else:
            left.delete()


def _store_handmade(analysis: Analysis, frame: Frame, lookups: dict[Hashable, Lookup]) -> None:
    slices = [*made_in(analysis), *inherited(analysis)]
    for made in slices:
        rule, made.problem = lookups.get(request_of(made)) or look_up(made, frame)
        if rule is None:
            _save_without_rows(made)
        else:
            finding = handmade.evaluate(frame, rule, made.source, tried=len(slices), example=made.example)
            save_finding(made, finding, RANK_OF_HANDMADE)


def _carry_merges(analysis: Analysis, frame: Frame) -> None:
    """Merge again what people had merged in the latest version that has slices of theirs."""
    before = list(made_before(analysis))
    latest = [each for each in before if each.analysis.run.version_id == before[0].analysis.run.version_id]
    free = {request_of(made): made for made in made_in(analysis)}
    merges = {each.name: each for each in reversed(latest) if each.source == SliceSource.MERGE}
    for old in (each for each in merges.values() if not each.dismissed):
        merged, old_parts = copy_for(analysis, old), list(old.parts.all())
        if not old_parts or any(part.created_by_id is None for part in old_parts):
            merged.problem = "It holds slices that the search found in an earlier analysis. Merge this one’s instead."
            _save_without_rows(merged)
        elif len(requests := free.keys() & map(request_of, old_parts)) > 1:
            parts = [free.pop(request) for request in requests]
            save_union(merged, parts, frame.outcomes)
            analysis.slices.filter(pk__in=[part.pk for part in parts]).update(merged_into=merged)


def _save_without_rows(made: Slice) -> None:
    made.rows, made.keywords, made.rank = [], [], RANK_OF_HANDMADE
    made.size = made.scored = made.errors = 0
    made.p_value, made.predicted_errors, made.confirmed = None, None, False
    made.save()


def lock(analysis: Analysis) -> None:
    """Changes to one analysis's slices take turns."""
    Analysis.objects.select_for_update().only("pk").get(pk=analysis.pk)


def save_finding(target: Slice, finding: Finding, rank: int) -> None:
    is_topic = finding.named_by_keywords
    if not (target.name_source == NameSource.PERSON or (target.name_source == NameSource.MODEL and is_topic)):
        target.name, target.named_by = finding.name[:200], ""
        target.name_source = NameSource.KEYWORDS if is_topic else NameSource.RULE
    target.rule, target.source, target.rank = rules.to_json(finding.rule), finding.source, rank
    target.keywords, target.rows, target.size = finding.keywords, finding.rows.tolist(), len(finding.rows)
    target.scored, target.errors = finding.tally.rows, finding.tally.errors
    target.p_value, target.confirmed = finding.p_value, finding.confirmed
    target.predicted_errors = finding.predicted_errors
    held_out = finding.held_out
    target.held_out_rows, target.held_out_errors = (held_out.rows, held_out.errors) if held_out else (None, None)
    target.save()


def save_union(merged: Slice, parts: list[Slice], outcomes: Outcomes) -> None:
    """The parts were picked for their errors, so a new test of their union would flatter it. It is as sure as they."""
    merged.rule = rules.to_json(rules.AnyOf(tuple(part.definition for part in parts)))
    merged.rows = list(dict.fromkeys(row for part in parts for row in part.rows))
    merged.keywords = list(dict.fromkeys(word for part in parts for word in part.keywords[:3]))[:6]
    merged.size, merged.rank = len(merged.rows), min(part.rank for part in parts)
    merged.scored, merged.errors = int(outcomes.usable[merged.rows].sum()), int(outcomes.weak[merged.rows].sum())
    merged.predicted_errors = errors_predicted(outcomes, merged.definition, np.array(merged.rows, dtype=int))
    p_values = [part.p_value for part in parts if part.p_value is not None]
    merged.p_value = max(p_values) if len(p_values) == len(parts) else None
    merged.confirmed = all(part.confirmed for part in parts)
    merged.save()


def _holds_work(left: Slice) -> bool:
    if left.dismissed or left.merged_into_id or left.name_source == NameSource.PERSON or left.targets.exists():
        return True
    # A queue or a suite links back to the slice that its rows came from.
    return left.project.selections.filter(source_url=left.get_absolute_url()).exists()


def _same_as(finding: Finding, earlier: list[Slice]) -> Slice | None:
    """A weak label is the same only as itself, since a slice within it, or a group round it, can overlap it closely."""
    if finding.weak_label:
        return next(
            (other for other in earlier if rules.labels_of(other.definition) == rules.labels_of(finding.rule)), None
        )
    rows, only_errors = set(finding.rows.tolist()), isinstance(finding.rule, rules.ConfusionRule)

    def overlap(other: Slice) -> float:
        return len(rows.intersection(other.rows)) / len(rows.union(other.rows))

    alike = [other for other in earlier if other.only_errors == only_errors and not other.weak_label]
    best = max(alike, key=overlap, default=None)
    return best if best and overlap(best) >= _SAME_SLICE else None


def _judged_again(left: Slice, frame: Frame, same_space: bool) -> Finding:
    """A slice that the search did not find again has no words to look up, so its rows stand for its topic."""
    rule = left.definition
    if not same_space and rules.uses(rule, rules.Topic):
        rule = handmade.in_new_space(frame, rule, np.array(left.rows, dtype=int))
    return make_finding(frame, rule, source=left.source, p_value=None, confirmed=False)
