"""Holding the database and the lead's lists to the model."""

from collections import defaultdict

from annotations.models.answers import Answer
from annotations.models.tasks import Lease, Task
from seal_platform.corpus.models.items import GoldDecision
from tests.annotations.walk.gold_model import Decision
from tests.annotations.walk.work_model import ASIDE, Said

VERDICT_FOR = {"ambiguous": "ambiguous", "excluded": "exclude"}
_ASIDE_BY = {verdict: status for status, verdict in VERDICT_FOR.items()}


def _outcome(labels, status):
    return status or None if labels is None else frozenset(labels)


def decisions_after(project, last):
    """The new decisions, by item."""
    found = defaultdict(list)
    for row in GoldDecision.objects.filter(item__project=project, pk__gt=last).order_by("pk"):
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


def check_lists(read, line, ledgers, verdicts_on, reached):
    """Every finished item has a gold label or is listed to settle, and the board counts what the lists hold.

    The one exception is an item that everyone labelled alike and no rule has had yet, which is listed as waiting.
    """

    def listed(show):
        return {row["task"] for row in read(f"queues/{line.pk}/disputes/?show={show}")["results"]}

    to_settle, places = listed("disputed"), line.places.values()
    finished = [place for place in places if place.state == "done"]
    waiting = set()
    for place in finished:
        ledger = ledgers[place.item]
        if ledger.gold.outcome is None and place.task not in to_settle:
            agreed = len(set(place.outcomes)) == 1 and place.outcomes[0] not in ASIDE
            assert agreed and line.kind == "label", f"{place} has no gold label and is not listed to settle."
            assert not (place.ruled or place.adjudicated), f"{place} lost its gold label and is not listed to settle."
            waiting.add(place.task)
        elif ledger.gold.outcome is None:
            reached["a finished item to settle"] += 1
        differ = len(set(verdicts_on(place.item).values()) - {None}) > 1
        if differ and place.verdict is not None and ledger.gold.by == "verdict" and not ledger.seen_by_lead:
            assert place.task in to_settle, f"Two reviews differ on {place}, and it is not listed to settle."
            reached["two reviews that differ"] += 1
    assert not waiting or waiting == listed("agreed")
    progress = read(f"queues/{line.pk}/board/")["progress"]
    answers = sum(len(place.outcomes) for place in places)
    assert (progress["to_settle"], progress["finished"], progress["answers"]) == (
        len(to_settle),
        len(finished),
        answers,
    )
