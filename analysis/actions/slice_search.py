"""Searching an analysis for weak slices, and storing them without losing what people did to the earlier ones."""

import numpy as np
from django.db import transaction

from analysis.models.analyses import Analysis
from analysis.models.groups import NameSource
from analysis.models.slices import Slice, SliceSearch
from seal_analysis.frame import Frame
from seal_analysis.slices import rules
from seal_analysis.slices.findings import Discovery, Finding, make_finding, tally

MERGE = "merge"
# A new finding that shares this much with an earlier one (Jaccard) is the same slice, and keeps its address and name.
_SAME_SLICE = 0.5


def search(analysis: Analysis, frame: Frame) -> Discovery:
    from seal_analysis.slices.discovery import discover

    return discover(frame, embeddings_see_predictions=analysis.embedding.startswith(("final", "layer:")))


@transaction.atomic
def store(analysis: Analysis, frame: Frame, discovery: Discovery) -> None:
    """Slices that people made, named, merged, dismissed or sent on stay, with their figures brought up to date."""
    lock(analysis)
    embedding = f"{analysis.embedding}: {analysis.embedding_description}"
    same_space = SliceSearch.objects.filter(analysis=analysis, embedding=embedding).exists()
    total = tally(frame, np.arange(len(frame)))
    figures = {"tried": discovery.tried, "scored": total.rows, "errors": total.errors, "embedding": embedding}
    analysis.slice_search = SliceSearch.objects.update_or_create(analysis=analysis, defaults=figures)[0]

    earlier = list(analysis.slices.exclude(source=MERGE))
    for rank, finding in enumerate(discovery.findings):
        found = _same_as(finding, [each for each in earlier if each.created_by_id is None])
        if found:
            earlier.remove(found)
        save_finding(found or Slice(analysis=analysis), finding, rank)
    for rank, left in enumerate(earlier, start=len(discovery.findings)):
        if _holds_work(left):
            save_finding(left, _judged_again(left, frame, same_space), rank)
        else:
            left.delete()
    for merged in analysis.slices.filter(source=MERGE):
        save_union(merged, list(merged.parts.all()), frame.outcomes.usable, frame.outcomes.weak)


def lock(analysis: Analysis) -> None:
    """Changes to one analysis's slices take turns."""
    Analysis.objects.select_for_update().only("pk").get(pk=analysis.pk)


def tried_by_people(analysis: Analysis) -> int:
    return analysis.slices.exclude(created_by=None).exclude(source=MERGE).count()


def save_finding(target: Slice, finding: Finding, rank: int) -> None:
    is_topic = finding.named_by_keywords
    if not (target.name_source == NameSource.PERSON or (target.name_source == NameSource.MODEL and is_topic)):
        target.name, target.named_by = finding.name[:200], ""
        target.name_source = NameSource.KEYWORDS if is_topic else NameSource.RULE
    target.rule, target.source, target.rank = rules.to_json(finding.rule), finding.source, rank
    target.keywords, target.rows, target.size = finding.keywords, finding.rows.tolist(), len(finding.rows)
    target.scored, target.errors = finding.tally.rows, finding.tally.errors
    target.p_value, target.confirmed = finding.p_value, finding.confirmed
    held_out = finding.held_out
    target.held_out_rows, target.held_out_errors = (held_out.rows, held_out.errors) if held_out else (None, None)
    target.save()


def save_union(merged: Slice, parts: list[Slice], usable: np.ndarray, weak: np.ndarray) -> None:
    """The parts were picked for their errors, so a new test of their union would flatter it. It is as sure as they."""
    merged.rule = rules.to_json(rules.AnyOf(tuple(part.definition for part in parts)))
    merged.rows = list(dict.fromkeys(row for part in parts for row in part.rows))
    merged.keywords = list(dict.fromkeys(word for part in parts for word in part.keywords[:3]))[:6]
    merged.size, merged.rank = len(merged.rows), min(part.rank for part in parts)
    merged.scored, merged.errors = int(usable[merged.rows].sum()), int(weak[merged.rows].sum())
    p_values = [part.p_value for part in parts if part.p_value is not None]
    merged.p_value = max(p_values) if len(p_values) == len(parts) else None
    merged.confirmed = all(part.confirmed for part in parts)
    merged.save()


def _holds_work(left: Slice) -> bool:
    if left.created_by_id or left.dismissed or left.merged_into_id or left.name_source == NameSource.PERSON:
        return True
    # A queue or a suite links back to the slice that its rows came from.
    return left.project.selections.filter(source_url=left.get_absolute_url()).exists()


def _same_as(finding: Finding, earlier: list[Slice]) -> Slice | None:
    rows, only_errors = set(finding.rows.tolist()), isinstance(finding.rule, rules.ConfusionRule)

    def overlap(other: Slice) -> float:
        return len(rows.intersection(other.rows)) / len(rows.union(other.rows)) * (other.only_errors == only_errors)

    best = max(earlier, key=overlap, default=None)
    return best if best and overlap(best) >= _SAME_SLICE else None


def _judged_again(left: Slice, frame: Frame, same_space: bool) -> Finding:
    from seal_analysis.slices.handmade import evaluate, in_new_space

    rule = left.definition
    if not same_space and rules.uses(rule, rules.Topic):
        rule = in_new_space(frame, rule, np.array(left.rows, dtype=int))
    if left.created_by_id is None:
        return make_finding(frame, rule, left.source, None, False)
    return evaluate(frame, rule, left.source, tried_by_people(left.analysis), left.example)
