"""Keeping a queue in the order of its selection."""

from dataclasses import dataclass

from seal_platform.corpus.models.selections import Selection
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Lane
from seal_platform.jobs.params import JobParams


@dataclass(frozen=True, kw_only=True)
class ReorderParams(JobParams):
    kind = "annotations.reorder"
    lane = Lane.SHORT

    selection: int


def start_reordering(selection: Selection) -> None:
    enqueue_once(ReorderParams(selection=selection.pk), selection.project, None, f"Reordering {selection}")
