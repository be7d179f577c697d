"""Ranking a benchmark's labels with the default pretrained judge, or as an earlier commit did."""

import hashlib
import pickle
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks.noisy_labels import Noisy
from benchmarks.planted import CACHE
from seal_analysis.frame import Frame
from seal_analysis.mislabels.pretrained import DEFAULT_JUDGE, ZeroShotJudge, read_and_rank
from seal_analysis.mislabels.ranking import Ranking
from seal_runner.adapters.tokens import Input
from seal_runner.adapters.zero_shot import are_readable

RELEASED = "1740f0c"
_AT_A_COMMIT = """
import pickle, sys
from benchmarks.noisy_labels import Noisy
fields = pickle.load(sys.stdin.buffer)
data = Noisy(**{name: value for name, value in fields.items() if name in Noisy.__dataclass_fields__})
pickle.dump(data.ranked()[1].log_odds, sys.stdout.buffer)
"""


class CachedJudge(ZeroShotJudge):
    """Keeps its scores on disk, since reading a dataset takes many minutes."""

    def read(self, inputs: Sequence[Input], asked: np.ndarray) -> np.ndarray:
        CACHE.mkdir(parents=True, exist_ok=True)
        store, scores = sqlite3.connect(CACHE / "judge.sqlite3", timeout=60), np.full(asked.shape, np.nan, np.float32)
        store.execute("CREATE TABLE IF NOT EXISTS scores (key TEXT PRIMARY KEY, score REAL)")
        kept = dict(store.execute("SELECT key, score FROM scores"))
        for row, one in enumerate(inputs):
            keys = {label: self.key(one, label) for label in np.flatnonzero(asked[row]).tolist()}
            if missing := [label for label, key in keys.items() if key not in kept]:
                found = super().read([one], np.isin(range(asked.shape[1]), missing)[None])[0]
                kept |= (new := {keys[label]: float(found[label]) for label in missing})
                with store:
                    store.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?)", new.items())
            scores[row, list(keys)] = [kept[key] for key in keys.values()]
        store.close()
        return scores

    def key(self, one: Input, label: int) -> str:
        return hashlib.sha256(repr((one, self.questions[label])).encode()).hexdigest()[:20]


def judged(data: Noisy, frame: Frame, rows: int) -> Ranking:
    """As the site does it, which does not ask about labels that are only numbers."""
    labels = dict.fromkeys(frame.outcomes.labels, "")
    if not are_readable(labels):
        return data.ranked(frame)[1]
    return read_and_rank(frame, [] if data.probabilities is None else None, CachedJudge(DEFAULT_JUDGE, labels), rows)


@contextmanager
def checkout(commit: str) -> Iterator[str]:
    """A folder that holds that commit's files."""
    files = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[1], capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=files.stdout, check=True)
        yield folder


def log_odds_at(commit: str, data: Noisy) -> np.ndarray:
    """Each row's log odds of being wrong, by that commit's own code."""
    with checkout(commit) as folder:
        command, sent = [sys.executable, "-c", _AT_A_COMMIT], pickle.dumps(asdict(data))
        return pickle.loads(subprocess.run(command, cwd=folder, input=sent, stdout=subprocess.PIPE, check=True).stdout)
