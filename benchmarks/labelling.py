"""The server's CPU time to make a queue, and to save an answer and get the next item, as the queue grows.

python -m benchmarks.labelling

Requests go through all of Django, with a session cookie as the labelling screen sends them, but over no socket.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import django

CYCLES = 300


def cpu_ms(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return 1000 * (time.process_time() - start), result


def measure(rows: int) -> None:
    from django.test import Client

    from annotations.actions.queues import create_queue
    from annotations.models.answers import Answer
    from seal_platform.bulk import insert_rows
    from seal_platform.corpus.actions.datasets import NewRow
    from seal_platform.projects.actions.accounts import local_admin
    from seal_platform.projects.actions.projects import create_project
    from tests.support.datasets import create_dataset

    user = local_admin()
    project = create_project(user, "Benchmark", preset="goemotions")
    version = create_dataset(user, project, "Rows", (NewRow(f"{row} {'some words ' * 55}") for row in range(rows)))
    making, queue = cpu_ms(lambda: create_queue(user, project, "Queue", version=version, answers_per_item=2))
    # The hard case: this person has already answered half of the queue, and those items still wait for someone else.
    earlier = queue.tasks.filter(priority__lt=rows // 2)
    answers = [(queue.pk, task, user.pk, ["joy"]) for task in earlier.values_list("pk", flat=True)]
    insert_rows(Answer, ["queue", "task", "user", "labels"], answers)
    earlier.update(answered=1)

    client = Client(SERVER_NAME="localhost")
    client.force_login(user)

    def post(path: str, **body: Any) -> Any:
        return client.post(f"/api/v1/{path}/", body, content_type="application/json").json()

    held = post(f"queues/{queue.pk}/leases", hold=3)["held"]
    times = []
    for _ in range(CYCLES):
        spent, reply = cpu_ms(lambda: post(f"tasks/{held[0]['task']}/answers", labels=["joy"], hold=3))
        held[:] = reply["held"]
        times.append(spent)
    client.get(f"/queues/{queue.pk}/label/")
    opening, _ = cpu_ms(lambda: client.get(f"/queues/{queue.pk}/label/"))
    print(f"{rows:>8,}{making:>14.0f}{statistics.mean(times):>17.1f}{opening:>18.0f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SEAL_HOME=home, DJANGO_SETTINGS_MODULE="seal_platform.settings", DATABASE_URL="")
        django.setup()
        from seal_platform.operations.migrating import ensure_migrated

        ensure_migrated()
        print("    rows  make a queue  answer and next  open the screen   (ms of CPU)")
        for rows in 1_000, 10_000, 100_000:
            measure(rows)


if __name__ == "__main__":
    main()
