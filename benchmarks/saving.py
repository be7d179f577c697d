"""The server's CPU time to save an answer and get the next item, among Banking77's labels, beside an older checkout.

python -m benchmarks.saving OLDER_CHECKOUT

Each checkout serves in a process of its own, and they take turns, so that a busy machine slows both alike.
Requests go through all of Django, as the labelling screen sends them, but over no socket. Fits are jobs, which run
between the saves and are not counted; asking for them is.
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TURNS, SAVES = 40, 25


def serve(rows_file: str, suggestions: bool) -> None:
    """For each line of input, save some answers and print their mean time. It uses only what both checkouts have."""
    import django

    django.setup()
    from django.test import Client

    from annotations.actions.queues import create_queue
    from seal_platform.corpus.actions.datasets import NewRow
    from seal_platform.jobs.runner import drain
    from seal_platform.operations.migrating import ensure_migrated
    from seal_platform.projects.actions.accounts import local_admin
    from seal_platform.projects.actions.projects import create_project
    from tests.support.datasets import create_dataset

    with Path(rows_file).open(encoding="utf-8", newline="") as file:
        truth = {row["text"].strip(): row["category"] for row in csv.DictReader(file)}
    ensure_migrated()
    user = local_admin()
    project = create_project(user, "Banking77", "single", sorted(set(truth.values())))
    for label in project.labels.all():
        label.description = next(f"As in: {text}" for text in truth if truth[text] == label.name)
        label.save()
    version = create_dataset(user, project, "Rows", map(NewRow, random.Random(0).sample(list(truth), len(truth))))
    settings: dict[str, Any] = {"show_model": True, "blind_share": 0.1} if suggestions else {}
    queue = create_queue(user, project, "Queue", version=version, **settings)
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)

    def post(path: str, **body: Any) -> Any:
        return client.post(f"/api/v1/{path}/", {**body, "hold": 3, "tab": "1"}, content_type="application/json").json()

    reply = post(f"queues/{queue.pk}/leases", label_list="")
    label_list = reply.get("label_list", {}).get("version", "")
    for _ in sys.stdin:
        drain(project.jobs.all())
        start = time.process_time()
        for _ in range(SAVES):
            item = reply["held"][0]
            sent = {"action": str(item["task"]), "offer": item.get("offer", 0), "label_list": label_list, "seconds": 3}
            reply = post(f"tasks/{item['task']}/answers", labels=[truth[item["text"]]], **sent)
        print(1000 * (time.process_time() - start) / SAVES, flush=True)
    assert any("likely" in item for item in reply["held"]) == suggestions


def main(older: str) -> None:
    from benchmarks.shared_data import DATA

    here = Path(__file__).resolve()
    cases = {
        "the older checkout": (Path(older).resolve(), ""),
        "this": (here.parents[1], ""),
        "with suggestions": (here.parents[1], "on"),
    }
    with tempfile.TemporaryDirectory() as homes:
        servers: dict[str, Any] = {
            name: subprocess.Popen(
                [sys.executable, "-P", here, "--serve", DATA / "banking77" / "train.csv", suggestions],
                env=os.environ
                | {"PYTHONPATH": str(checkout), "SEAL_HOME": f"{homes}/{name}", "DATABASE_URL": ""}
                | {"DJANGO_SETTINGS_MODULE": "seal_platform.settings"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for name, (checkout, suggestions) in cases.items()
        }
        spent = dict.fromkeys(servers, 0.0)
        for turn in range(TURNS + 1):
            for name, server in servers.items():
                print(file=server.stdin, flush=True)
                milliseconds = float(server.stdout.readline())
                # The first turn warms up.
                spent[name] += milliseconds / TURNS if turn else 0
        for name, server in servers.items():
            server.communicate()
            assert not server.returncode
            print(f"{name:<20}{spent[name]:>6.2f} ms of CPU{spent[name] / spent['the older checkout']:>7.2f}×")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2], bool(sys.argv[3]))
    elif len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        sys.exit(__doc__)
