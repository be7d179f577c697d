"""Holding the database and the lead's lists to the model."""

from collections import defaultdict

from annotations.models.answers import Answer
from annotations.models.tasks import Lease, Task
from seal_platform.corpus.models.items import GoldDecision
from tests.annotations.walk.gold_model import Decision
from tests.annotations.walk.work_model import Said

VERDICT_FOR = {"ambiguous": "ambiguous", "excluded": "exclude"}
_ASIDE_BY = {verdict: status for status, verdict in VERDICT_FOR.items()}


def _outcome(labels, status):
    return status or None if labels is None else frozenset(labels)


def decisions(project):
    """By item, oldest first."""
    found = defaultdict(list)
    for row in GoldDecision.objects.filter(item__project=project).order_by("pk"):
        review = row.origin.queue if "verdict" in row.details else 0
        found[row.item_id].append(Decision(row.pk, _outcome(row.labels, row.status), review))
    return found


def check_answers(project, places):
    """What was acknowledged is stored, in order, on that item and for that person, and nothing else is."""
    stored = defaultdict(list)
    for row in Answer.objects.filter(queue__project=project).order_by("revision"):
        said = Said(row.kind, _outcome(row.labels, _ASIDE_BY.get(row.verdict)), row.comment, row.flagged)
        stored[row.task_id, row.user_id].append((said, row.current))
    assert stored == {
        (place.task, person): [(row.said, row is rows[-1]) for row in rows]
        for place in places
        for person, rows in place.rows.items()
    }


def check_counters(project, places):
    leases = set(Lease.objects.filter(queue__project=project).values_list("task", "user"))
    assert leases == {(place.task, person) for place in places for person in place.holders}
    tasks = Task.objects.filter(queue__project=project).in_bulk()
    for place in places:
        task, outcomes = tasks[place.task], place.outcomes
        counted = task.state, task.wanted, task.answered, task.leased, task.flags, task.disagreement > 0
        due = place.state, place.wanted, len(outcomes), len(place.holders), place.flags, len(set(outcomes)) > 1
        assert counted == due, place


def check_gold(project, ledgers):
    stored = {item.pk: _outcome(item.gold, item.gold_status) for item in project.items.all()}
    assert stored == {item: ledger.gold.outcome for item, ledger in ledgers.items()}


def listed(read, line, show):
    tasks = [row["task"] for row in read(f"queues/{line.pk}/disputes/?show={show}")["results"]]
    return [line.places[task] for task in tasks]


def check_lists(read, line, ledgers, verdicts_on, mode, reached):
    """Every finished item has a gold label or is listed to settle, and so is one on which two reviews differ.

    The one exception is an item that everyone labelled alike and no rule has had yet, which is listed as waiting.
    """

    def is_contested(place):
        ledger, verdicts = ledgers[place.item], set(verdicts_on(place.item).values()) - {None}
        return (
            len(verdicts) > 1 and place.verdict is not None and ledger.gold.by == "verdict" and not ledger.seen_by_lead
        )

    bare = [place for place in line.finished if ledgers[place.item].gold.outcome is None]
    contested = list(filter(is_contested, line.finished))
    to_settle = listed(read, line, "disputed") if bare or contested else []
    for place in contested:
        assert place in to_settle, f"Two reviews differ on {place}, and it is not listed to settle."
    # Where an item takes one label, "none of these" is for a person to confirm.
    none_fits = [place for place in bare if set(place.outcomes) == {frozenset()} and mode != "multi"]
    waiting = [place for place in bare if place not in to_settle]
    for place in waiting:
        agreed = len(set(place.outcomes)) == 1 and line.kind == "label" and place not in none_fits
        is_untouched = not (place.ruled or place.adjudicated)
        assert agreed and is_untouched, f"{place} has no gold label and is not listed to settle."
    assert not waiting or set(waiting) == set(listed(read, line, "agreed"))
    reached["two reviews that differ"] += len(contested)
    reached["everyone said none of these"] += len(none_fits)
    reached["a finished item to settle"] += len(bare) - len(waiting)


def check_board(read, line):
    progress = read(f"queues/{line.pk}/board/")["progress"]
    assert progress["answers"] == sum(len(place.outcomes) for place in line.places.values())
    assert progress["finished"] == len(line.finished)
    assert progress["to_settle"] == len(listed(read, line, "disputed"))
