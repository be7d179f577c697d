"""Where a queue's suggestions come from, and what they are."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from django.db import connection

from annotations.models.queues import Queue
from annotations.queries.label_list import LabelList
from seal_platform.corpus.events import SuggestingRun, runs_for_suggestions


@dataclass(frozen=True, kw_only=True)
class Source:
    """The run that suggestions come from now, or None for the model that learns from the answers."""

    run: SuggestingRun | None = None
    # What the lead should know, such as why it is not the run that they chose.
    note: str = ""


@dataclass(frozen=True)
class Offered:
    """An `Offer`, read without the ORM."""

    id: int
    labels: list[int]
    blind_share: float


def runs_for(queue: Queue) -> list[SuggestingRun]:
    return runs_for_suggestions.ask(queue.version) if queue.version else []


def source_of(labels: LabelList) -> Source:
    queue = labels.queue
    # A run may know nothing of a hidden check, which comes from anywhere in the project.
    if queue.suggest_from == Queue.Source.ANSWERS or queue.check_gap:
        return Source()
    runs = runs_for(queue)
    if queue.suggest_from == Queue.Source.AUTOMATIC:
        # The run that picked a round knows its rows, even if it has seen no others.
        guide = queue.selection.info.guide if queue.selection else None
        runs = [run for run in runs if run.is_first_choice or run.id == guide]
    elif not (runs := [run for run in runs if run.id == queue.suggestion_run]):
        return Source(note="The run that was chosen has been deleted.")
    for run in runs:
        lacking = len(labels.names.difference(run.labels))
        if 2 * lacking < len(labels.names):
            return Source(run=run, note=f"It never gives {lacking} of this queue’s labels." if lacking else "")
    return Source(note=f"The run “{runs[0].name}” gives too few of this queue’s labels." if runs else "")


def offers_to(user: int, tasks: Collection[int], only: int | None = None) -> dict[int, Offered]:
    """The person's newest offer on each of the tasks, or `only` the offer with this id."""
    if not tasks:
        return {}
    sql = f"""
        SELECT task_id, id, CAST(labels AS text), blind_share FROM annotations_offer
        WHERE user_id = %s AND task_id IN ({", ".join(["%s"] * len(tasks))}) ORDER BY id
    """
    with connection.cursor() as cursor:
        cursor.execute(sql, [user, *tasks])
        rows = cursor.fetchall()
    return {task: Offered(pk, json.loads(labels), share) for task, pk, labels, share in rows if only in (None, pk)}


def likely_labels(queue: Queue, tasks: Collection[int]) -> dict[int, list[str]]:
    """The suggestions that people may see on these tasks, likeliest first. A task with none is left out."""
    if not queue.show_model:
        return {}
    labels, wanted = LabelList(queue), set(tasks)
    found = {
        task: labels.offered_among(labels.today(ranked))
        for task, item, ranked in queue.rankings.values_list("task", "task__item", "labels")
        if task in wanted and not queue.hides_suggestions(item)
    }
    return {task: names for task, names in found.items() if names}
