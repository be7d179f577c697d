"""Files of distinct rows of about 600 characters, put together from the sentences of real reviews."""

import csv
import json
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.shared_data import DATA

LABELS = ["negative", "positive"]
CHARACTERS = 600


def _rows(count: int, seed: int) -> Iterator[tuple[str, str]]:
    sentences: dict[str, list[str]] = {label: [] for label in LABELS}
    with (DATA / "yelp" / "reviews.csv").open(encoding="utf-8", newline="") as file:
        for review in csv.DictReader(file):
            sentences[review["label"]] += re.split(r"(?<=[.!?])\s+", review["text"])
    choose = random.Random(seed).choice
    for number in range(count):
        label, text = choose(LABELS), ""
        while len(text) < CHARACTERS - 50:
            text += choose(sentences[label]) + " "
        yield f"{text}Visit {number}.", label


def write_csv(path: Path, count: int, seed: int = 0) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        writer.writerows(_rows(count, seed))
    return path


def choice(label: str) -> list[dict[str, Any]]:
    """An answer as Label Studio stores it."""
    return [{"from_name": "sentiment", "to_name": "text", "type": "choices", "value": {"choices": [label]}}]


def write_labelled(path: Path, count: int) -> Path:
    """Rows with one answer each, in Label Studio's JSON, which both tools import."""
    tasks = [{"data": {"text": text}, "annotations": [{"result": choice(label)}]} for text, label in _rows(count, 1)]
    path.write_text(json.dumps(tasks))
    return path
