"""How long a rename, a merge and their undoing hold their transaction, in a new site of its own.

python -m benchmarks.label_changes [ROWS]

A third of the rows have the label that changes. A tenth of all rows have an answer and a gold label.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable

import django

LABELS = ["card", "cash", "fees"]


def measure(rows: int) -> None:
    from annotations.actions.queues import create_queue
    from annotations.models.answers import Answer
    from seal_platform.bulk import insert_rows
    from seal_platform.corpus.actions.datasets import NewRow
    from seal_platform.corpus.actions.gold import Ruling, record_decisions
    from seal_platform.operations.migrating import ensure_migrated
    from seal_platform.projects.actions.accounts import local_admin
    from seal_platform.projects.actions.label_changes import merge_label, rename_label, undo_change
    from seal_platform.projects.actions.projects import create_project
    from seal_platform.projects.label_columns import Relabelling
    from tests.support.datasets import create_dataset

    ensure_migrated()
    user = local_admin()
    project = create_project(user, "Bank", "single", LABELS)
    version = create_dataset(user, project, "Rows", (NewRow(f"Row {row}", [LABELS[row % 3]]) for row in range(rows)))
    queue = create_queue(user, project, "Queue", version=version)
    answered = list(queue.tasks.order_by("priority")[: rows // 10])
    insert_rows(Answer, ["queue", "task", "user", "labels"], ((queue.pk, t.pk, user.pk, t.given) for t in answered))
    record_decisions(user, project, [Ruling(task.item_id, labels=task.given) for task in answered])
    card, cash, _ = project.labels.all()

    def timed(title: str, change: Callable[[], Relabelling]) -> Relabelling:
        start, cpu = time.perf_counter(), time.process_time()
        done = change()
        print(f"{title:<16}{time.perf_counter() - start:6.1f} s{time.process_time() - cpu:6.1f} s of CPU")
        return done

    timed("Rename", lambda: rename_label(user, card, "cards"))
    if merge := timed("Merge", lambda: merge_label(user, card, cash)).change:
        timed("Undo the merge", lambda: undo_change(user, merge))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SEAL_HOME=home, DJANGO_SETTINGS_MODULE="seal_platform.settings")
        django.setup()
        measure(int(sys.argv[1]) if sys.argv[1:] else 100_000)
