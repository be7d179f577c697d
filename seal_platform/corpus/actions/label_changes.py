"""Carrying a change of labels through rows, gold labels and selections."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, F, Q, QuerySet

from seal_platform.bulk import batched
from seal_platform.corpus.actions.gold import copy_gold_labels
from seal_platform.corpus.actions.selections import request_rerank
from seal_platform.corpus.models.datasets import DatasetVersion, ImportedAnswer, Row, RowArray
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.corpus.models.selections import SelectionEntry
from seal_platform.corpus.selection_details import RERANKED
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.label_columns import Changed, LabelColumn, LabelUse, Relabelling
from seal_platform.projects.models import Label, LabelChange
from seal_platform.projects.naming import Renaming

_QUOTED = re.compile("“([^“”]*)”")


@dataclass(frozen=True, kw_only=True)
class CatchUpParams(JobParams):
    """On PostgreSQL, a save that began before a change can store the old name after it."""

    kind = "labels.catch-up"
    lane = Lane.FILES


def carry(relabelling: Relabelling) -> None:
    project = relabelling.project
    rows: Changed = {}
    # An import that is under way catches up when it finishes.
    for version in DatasetVersion.objects.filter(dataset__project=project, ready=True):
        if changed := carry_into(version, relabelling):
            rows |= changed
            version.label_counts = count_labels(version.rows.all())
            version.save(update_fields=["label_counts"])
    decisions = relabelling.carry(LabelColumn(GoldDecision.objects.filter(item__project=project), "labels"))
    copy_gold_labels(project, {item for item, _, _ in _by_item(GoldDecision, decisions)})
    if (change := relabelling.change) and change.undone_at and change.kind == LabelChange.Kind.MERGE:
        _note_moves(relabelling, change, [*_by_item(Row, rows), *_by_item(GoldDecision, decisions)])
    entries = SelectionEntry.objects.filter(selection__project=project)
    relabelling.carry(LabelColumn(entries, "given", copies_item=True))
    relabelling.carry(LabelColumn(entries, "suggested"))
    relabelling.carry(LabelColumn(entries, "details", renamed_reasons))


def carry_into(version: DatasetVersion, relabelling: Relabelling) -> Changed:
    """Put what a version's file said into today's names, and return the rows whose labels changed."""
    arrays = RowArray.objects.filter(version=version)
    arrays.filter(targets=None).update(targets=F("labels"))
    relabelling.carry(LabelColumn(arrays, "targets", lambda renaming, names: list(map(renaming.name, names))))
    relabelling.carry(LabelColumn(ImportedAnswer.objects.filter(version=version), "labels"))
    return relabelling.carry(LabelColumn(Row.objects.filter(version=version), "labels"))


def _by_item(model: type[Row | GoldDecision], changed: Changed) -> Iterator[tuple[int, list[str], list[str]]]:
    for ids in batched(changed):
        for pk, item in model.objects.filter(pk__in=ids).values_list("pk", "item"):
            yield item, *changed[pk]


def _note_moves(relabelling: Relabelling, change: LabelChange, moves: list[tuple[int, list[str], list[str]]]) -> None:
    """Where another row or decision gives the item the merged label itself, a copy may be of that one, and stays."""
    relabelling.moved = {(item, frozenset(before)): after for item, before, after in moves}
    counts = Q(created_at__lt=change.made_at) | Q(labels=F("item__gold"))
    for items in batched({item for item, _, _ in moves}):
        for sources in (Row.objects.all(), GoldDecision.objects.filter(counts)):
            for item, labels in sources.filter(item__in=items).values_list("item", "labels"):
                relabelling.moved.pop((item, frozenset(labels or ())), None)


def count_labels(rows: QuerySet[Row]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for names, number in rows.values_list("labels").annotate(rows=Count("position")).order_by():
        counts.update(dict.fromkeys(names or (), number))
    return dict(counts)


def renamed_reasons(renaming: Renaming, reasons: dict[str, Any]) -> dict[str, Any]:
    """Why a label is in doubt. A sentence keeps the name of a merged label, or it would set a label against itself."""

    def requoted(quoted: re.Match[str]) -> str:
        name = renaming.name(quoted[1])
        return quoted[0] if renaming.was_merged(quoted[1]) else f"“{name}”"

    renamed = dict(reasons)
    if reasons.get("similar"):
        renamed["similar"] = [renaming.within(row, "labels") for row in reasons["similar"]]
    if reasons.get("sentences"):
        renamed["sentences"] = [_QUOTED.sub(requoted, each) for each in reasons["sentences"]]
    if reasons.get("copies"):
        renamed["copies"] = [row | {"sentence": _QUOTED.sub(requoted, row["sentence"])} for row in reasons["copies"]]
    return renamed


def follow(relabelling: Relabelling) -> None:
    if relabelling.names:
        project = relabelling.project
        relabelling.jobs.append(enqueue_once(CatchUpParams(), project, relabelling.user, "Checking the labels").pk)
        for selection in project.selections.filter(RERANKED, queues__state="open").distinct():
            request_rerank(selection)


def add_uses(label: Label, uses: list[LabelUse]) -> None:
    project, name = label.project, label.name
    rows = Row.objects.filter(version__dataset__in=project.datasets.all(), labels__has=name)
    current = rows.filter(version__dataset__current=F("version")).count()
    decisions = GoldDecision.objects.filter(item__project=project, labels__has=name).count()
    gold = project.items.exclude(gold_status="").filter(gold__has=name).count()
    uses += [
        LabelUse(current, "row"),
        LabelUse(rows.count() - current, "row of another version,rows of other versions"),
        LabelUse(gold, "gold label"),
        LabelUse(decisions - gold, "earlier decision"),
    ]
