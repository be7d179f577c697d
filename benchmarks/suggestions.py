"""How often the right label is on one of the keys 1 to 5, as one person labels Banking77 from nothing.

python -m benchmarks.suggestions [--split train] [--seeds 3] [--slips 0.1]

The person gives each item its true label through the screen's own requests, and the jobs that those start run
before the next answer. The model's settings were chosen on `train`, so `test` is the figure to report.
"""

import argparse
import os
import tempfile
import time
import warnings
from typing import Any

import django
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.shared_data import DATA

ROWS = 3080
# By how many answers had been given when the item came up.
STAGES = [(0, 100), (100, 300), (300, 1000), (1000, 1200), (1000, ROWS)]


def svm_top_five(answers: dict[str, str], texts: list[str]) -> dict[str, list[str]]:
    if len(set(answers.values())) < 3:
        return {}
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC(random_state=0))
    with warnings.catch_warnings(action="ignore"):
        scores = model.fit(list(answers), list(answers.values())).decision_function(texts)
    return dict(zip(texts, model.classes_[np.argsort(-scores)[:, :5]].tolist(), strict=True))


def replay(rows: pd.DataFrame, seed: int, slips: float) -> tuple[list[dict[str, Any]], list[float]]:
    """What became of each item that had suggestions, and each fit's CPU time."""
    from django.test import Client

    from annotations.actions.queues import create_queue
    from seal_platform.corpus.actions.datasets import NewRow
    from seal_platform.jobs.runner import drain
    from seal_platform.projects.actions.accounts import local_admin
    from seal_platform.projects.actions.projects import create_project
    from tests.support.datasets import create_dataset

    random, user, labels = np.random.default_rng(seed), local_admin(), sorted(set(rows.category))
    truth = dict(zip(rows.text, rows.category, strict=True))
    project = create_project(user, f"Banking77 {seed}", "single", labels)
    version = create_dataset(user, project, "Rows", map(NewRow, truth))
    # The name seeds the order in which the queue hands out its items.
    queue = create_queue(user, project, f"Queue {seed}", version=version, show_model=True, blind_share=0.1)
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)

    def post(path: str, **body: Any) -> Any:
        return client.post(f"/api/v1/{path}/", {**body, "hold": 3}, content_type="application/json").json()["held"]

    answers: dict[str, str] = {}
    # The SVM's five for each text: by its last fit, and by the one before the text was handed out.
    by_svm: dict[str, list[str]] = {}
    came_with: dict[str, list[str]] = {}
    outcomes, fits = [], []
    drain(project.jobs.all())
    held = post(f"queues/{queue.pk}/leases")
    while held:
        for item in held:
            came_with.setdefault(item["text"], by_svm.get(item["text"], []))
        text, likely = held[0]["text"], held[0].get("likely", [])
        if not held[0].get("blind"):
            found = {"five": likely, "first": likely[:1], "svm": came_with[text]}
            outcomes.append({"answers": len(answers), **{key: truth[text] in each for key, each in found.items()}})
        answers[text] = str(random.choice(labels)) if random.random() < slips else truth[text]
        held = post(f"tasks/{held[0]['task']}/answers", labels=[answers[text]], offer=held[0].get("offer", 0))
        if project.jobs.filter(state="queued").exists():
            start = time.process_time()
            drain(project.jobs.all())
            fits.append(time.process_time() - start)
            by_svm = svm_top_five(answers, list(truth))
    assert not project.jobs.filter(state="failed").exists()
    return outcomes, fits


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.suggestions")
    parser.add_argument("--split", choices=["test", "train"], default="test")
    parser.add_argument("--seeds", type=int, default=3, help="how many orders of the rows to replay")
    parser.add_argument("--slips", type=float, default=0, help="the share of answers that are a random label")
    options = parser.parse_args()
    table = pd.read_csv(DATA / "banking77" / f"{options.split}.csv")
    table = table.assign(text=table.text.str.strip())
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SEAL_HOME=home, DJANGO_SETTINGS_MODULE="seal_platform.settings", DATABASE_URL="")
        django.setup()
        from seal_platform.operations.migrating import ensure_migrated

        ensure_migrated()
        # In the file's order, which is by label, as someone who uploads it has them.
        samples = [table.sample(ROWS, random_state=seed).sort_index() for seed in range(options.seeds)]
        replays = [replay(rows, seed, options.slips) for seed, rows in enumerate(samples)]
    frames = [pd.DataFrame(outcomes) for outcomes, _ in replays]
    print("answers so far   items   on keys 1 to 5 (range)   on key 1   in the SVM's five")
    for low, high in STAGES:
        stages = [frame[frame.answers.between(low, high - 1)] for frame in frames]
        whole, each = pd.concat(stages), [stage.five.mean() for stage in stages]
        five = f"{whole.five.mean():.1%} ({min(each):.1%} to {max(each):.1%})"
        print(f"{low:>6} to {high:<5}{len(whole):>7}{five:>25}{whole['first'].mean():>11.1%}{whole.svm.mean():>20.1%}")
    fits = [seconds for _, times in replays for seconds in times]
    print(f"{len(fits) / len(replays):.0f} fits a replay: {np.mean(fits):.1f} s of CPU each, at most {max(fits):.1f} s")


if __name__ == "__main__":
    main()
