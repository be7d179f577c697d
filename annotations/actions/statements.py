"""The SQL that runs for every answer.

Building these queries through the ORM took ten times as long as running them, and doubled the cost of a save.
Each is plain SQL that SQLite and PostgreSQL both take. SQLite has no row locks: its transactions lock everything.
"""

from datetime import datetime
from typing import Any

from django.db import connection, transaction

from annotations.models.answers import Answer
from annotations.models.queues import Seat
from annotations.models.tasks import Task
from seal_platform.corpus.models.items import Item
from seal_platform.errors import NotFound

COUNTERS = ("state", "wanted", "answered", "leased", "disagreement", "flags")
TASK_WITH_TEXT = """
    SELECT task.*, item.text, item.text_pair
    FROM annotations_task task JOIN corpus_item item ON item.id = task.item_id
"""


def _adapted(parameters: tuple[Any, ...]) -> list[Any]:
    return [connection.ops.adapt_datetimefield_value(p) if isinstance(p, datetime) else p for p in parameters]


def _change(sql: str, *parameters: Any) -> int:
    with connection.cursor() as cursor:
        cursor.execute(sql, _adapted(parameters))
        return cursor.rowcount


def _rows(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, _adapted(parameters))
        return cursor.fetchall()


def _locking(options: str = "") -> str:
    return f"FOR UPDATE {options}" if connection.features.has_select_for_update else ""


def _tasks(sql: str, *parameters: Any) -> list[Task]:
    tasks: list[Any] = list(Task.objects.raw(TASK_WITH_TEXT + sql, parameters))
    for task in tasks:
        task.item = Item.from_db(
            connection.alias, ["id", "text", "text_pair"], [task.item_id, task.text, task.text_pair]
        )
    return tasks


def lock_task(task: Task) -> bool:
    """Wait for the task's row and bring its counters up to date. Return whether a person has decided it."""
    sql = (
        f"SELECT decided_at IS NOT NULL, frozen, {', '.join(COUNTERS)} FROM annotations_task WHERE id = %s {_locking()}"
    )
    if not (found := _rows(sql, task.pk)):
        raise NotFound("This item has been deleted.")
    [(decided, frozen, *counters)] = found
    vars(task).update(zip(COUNTERS, counters, strict=True), frozen=bool(frozen))
    return bool(decided)


def save_counters(task: Task) -> None:
    """Store a locked task's counters, with the state that follows from them."""
    task.state = task.due_state()
    sql = f"UPDATE annotations_task SET {', '.join(f'{name} = %s' for name in COUNTERS)} WHERE id = %s"
    _change(sql, *(getattr(task, name) for name in COUNTERS), task.pk)


def answers_on(task: Task) -> list[Answer]:
    return list(Answer.objects.raw("SELECT * FROM annotations_answer WHERE task_id = %s ORDER BY revision", [task.pk]))


def lock_seat(queue: int, user: int) -> Seat | None:
    sql = f"SELECT * FROM annotations_seat WHERE queue_id = %s AND user_id = %s {_locking()}"
    return next(iter(Seat.objects.raw(sql, [queue, user])), None)


def save_seat(seat: Seat) -> None:
    sql = """
        UPDATE annotations_seat SET "cursor" = %s, rewound_at = %s, until_check = %s, last_seen = %s, tabs = %s
        WHERE id = %s
    """
    tabs = connection.ops.adapt_json_value(seat.tabs, None)
    _change(sql, seat.cursor, seat.rewound_at, seat.until_check, seat.last_seen, tabs, seat.pk)


def held_tasks(seat: Seat) -> list[Task]:
    sql = "JOIN annotations_lease lease ON lease.task_id = task.id WHERE lease.queue_id = %s AND lease.user_id = %s"
    return _tasks(f"{sql} ORDER BY lease.id", seat.queue_id, seat.user_id)


def lock_next_task(seat: Seat, state: str, group: int, start: int, wait: bool) -> Task | None:
    """The first task from priority `start` on that the person does not hold, and has not answered or skipped."""
    sql = f"""
        WHERE task.queue_id = %s AND task.state = %s AND task."group" = %s AND task.priority >= %s
        AND NOT EXISTS (SELECT 1 FROM annotations_lease WHERE task_id = task.id AND user_id = %s)
        AND NOT EXISTS (
            SELECT 1 FROM annotations_answer
            WHERE task_id = task.id AND user_id = %s AND "current" AND kind <> 'withdrawn'
        )
        ORDER BY task.priority LIMIT 1 {_locking("OF task" if wait else "OF task SKIP LOCKED")}
    """
    parameters = seat.queue_id, state, group, start, seat.user_id, seat.user_id
    if wait or not connection.features.has_select_for_update:
        return next(iter(_tasks(sql, *parameters)), None)
    # PostgreSQL keeps its lock on a row that stopped matching during the search. A caller that goes on to wait for
    # an earlier task could then deadlock, so a search that finds nothing gives its locks back.
    with transaction.atomic():
        task = next(iter(_tasks(sql, *parameters)), None)
        transaction.set_rollback(task is None)
    return task


def add_lease(task: Task, user: int, until: datetime) -> None:
    sql = "INSERT INTO annotations_lease (queue_id, task_id, user_id, expires_at) VALUES (%s, %s, %s, %s)"
    _change(sql, task.queue_id, task.pk, user, until)


def drop_lease(task: Task, user: int) -> int:
    return _change("DELETE FROM annotations_lease WHERE task_id = %s AND user_id = %s", task.pk, user)


def renew_leases(seat: Seat, ending_before: datetime, until: datetime) -> None:
    sql = "UPDATE annotations_lease SET expires_at = %s WHERE queue_id = %s AND user_id = %s AND expires_at < %s"
    _change(sql, until, seat.queue_id, seat.user_id, ending_before)


def others_expired_leases(queue: int, user: int, now: datetime) -> list[tuple[Any, ...]]:
    """(lease id, task id) of each."""
    sql = "SELECT id, task_id FROM annotations_lease WHERE queue_id = %s AND user_id <> %s AND expires_at <= %s"
    return _rows(sql, queue, user, now)


def add_offer(task: Task, user: int, blind_share: float) -> None:
    """Keep the task's ranking as it is now, if it has one."""
    sql = """
        INSERT INTO annotations_offer (task_id, user_id, labels, blind_share)
        SELECT task_id, %s, labels, %s FROM annotations_ranking WHERE task_id = %s
    """
    _change(sql, user, blind_share, task.pk)


def next_is_unranked(seat: Seat) -> bool:
    """Whether the first open task that the person has not had yet lacks a ranking."""
    sql = """
        SELECT EXISTS (SELECT 1 FROM annotations_ranking WHERE task_id = task.id) FROM annotations_task task
        WHERE queue_id = %s AND state = 'open' AND "group" = %s AND priority >= %s
        AND NOT EXISTS (SELECT 1 FROM annotations_answer WHERE task_id = task.id AND user_id = %s)
        ORDER BY priority LIMIT 1
    """
    return not all(is_ranked for (is_ranked,) in _rows(sql, seat.queue_id, seat.group, seat.cursor, seat.user_id))


def suggester_state(queue: int) -> tuple[Any, ...] | None:
    """The queue's `Suggester`, and then the id of the site's newest answer."""
    sql = """
        SELECT label_list, run, run_checked_at, last_answer, gap, count_at,
        (SELECT COALESCE(MAX(id), 0) FROM annotations_answer) FROM annotations_suggester WHERE queue_id = %s
    """
    return next(iter(_rows(sql, queue)), None)
