"""The Data tab on 100,000 rows with Banking77's 77 labels and a linear model's probabilities.

python -m benchmarks.data_tab [--postgres]

Each row is a question of the test set with a number after it, and has that question's prediction. Requests go through
all of Django, but over no socket. Times are CPU seconds of this process, and of PostgreSQL's where it is used.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import django
import numpy as np
import pandas as pd
import psutil
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.shared_data import DATA
from tests.support.services import Postgres

ROWS = 100_000


def cpu_seconds() -> float:
    from django.db import connection

    if connection.vendor != "postgresql":
        return time.process_time()
    connection.ensure_connection()
    return time.process_time() + sum(psutil.Process(connection.connection.info.backend_pid).cpu_times()[:2])


def timed(title: str, work: Callable[[], Any]) -> Any:
    start = cpu_seconds()
    result = work()
    print(f"{title:<50}{cpu_seconds() - start:>7.2f} s", flush=True)
    assert getattr(result, "status_code", 200) < 400, result.content
    return result


def prepare(user: Any) -> Any:
    """A finished run, and a queue in which two people answered every row and differ on a tenth."""
    from analysis.models.runs import ModelRun, RunSource, RunState
    from annotations.actions.queues import create_queue
    from seal_platform.corpus.actions.datasets import NewRow
    from seal_platform.jobs.artifacts import save_array
    from seal_platform.projects.actions.projects import create_project
    from tests.support.datasets import create_dataset

    train, test = (pd.read_csv(DATA / "banking77" / f"{part}.csv") for part in ("train", "test"))
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(train.text, train.category)
    labels, drawn = list(model.classes_), np.random.default_rng(0).integers(len(test), size=ROWS)
    project = create_project(user, "Banking", "single", labels)
    rows = [NewRow(f"{row.text} {number}", [row.category]) for number, row in enumerate(test.iloc[drawn].itertuples())]
    version = create_dataset(user, project, "Questions", rows)
    queue = create_queue(user, project, "Queue", version=version, answers_per_item=2)
    queue.tasks.update(state="done", answered=2)
    queue.tasks.filter(priority__lt=ROWS // 10).update(disagreement=1)
    return ModelRun.objects.create(
        project=project,
        version=version,
        name="Linear",
        source=RunSource.LINEAR,
        state=RunState.DONE,
        model_labels=labels,
        mapping={label: label for label in labels},
        scores=save_array(project, "scores", model.predict_proba(test.text).astype(np.float32)[drawn]),
        created_by=user,
    )


def measure(folder: Path) -> None:
    from django.db import connection
    from django.test import Client

    from seal_platform.corpus.actions.bulk_decisions import MOST_ROWS
    from seal_platform.corpus.actions.imports import import_path
    from seal_platform.projects.actions.accounts import local_admin

    user, client = local_admin(), Client(SERVER_NAME="localhost")
    run = prepare(user)
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")  # as its autovacuum does within a minute
    client.force_login(user)
    dataset = run.version.dataset
    page = partial(client.get, dataset.get_absolute_url())
    page()
    timed("A page with predictions, the first time", partial(page, {"run": run.pk}))
    for query in "", "sort=confidence", "sort=label", "sort=text", "wrong=1", "disputed=1", "wrong=1&q=card&sort=text":
        timed(f"A page: {query}", partial(page, QUERY_STRING=f"run={run.pk}&{query}"))

    def post(path: str, **body: Any) -> Any:
        return client.post(f"/api/v1/{path}/", body, content_type="application/json")

    for size, again in (1000, ""), (MOST_ROWS, ""), (MOST_ROWS, ", on rows with a history"):
        body = {"rows": list(range(size)), "run": run.pk, "decision": "accept"}
        made = timed(f"Accept {size:,} predictions{again}", partial(post, f"datasets/{dataset.pk}/decisions", **body))
        timed("Revert that", partial(post, f"bulk-decisions/{made.json()['id']}/revert"))
    more = folder / "more.csv"
    pd.read_csv(DATA / "banking77" / "train.csv").sample(1000, random_state=0).to_csv(more, index=False)
    timed("Append 1,000 rows", partial(import_path, user, more, dataset=dataset, append=True, run_hooks=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    with tempfile.TemporaryDirectory() as home, ExitStack() as services:
        database = services.enter_context(Postgres()).url if parser.parse_args().postgres else ""
        os.environ.update(SEAL_HOME=home, DJANGO_SETTINGS_MODULE="seal_platform.settings", DATABASE_URL=database)
        django.setup()
        from seal_platform.operations.migrating import ensure_migrated

        ensure_migrated()
        measure(Path(home))


if __name__ == "__main__":
    main()
