"""Rows per CPU second of our classifier adapter and of transformers' pipeline, on the same rows in the same run.

    python -m benchmarks.inference [--sst2 ROWS] [--yelp ROWS]

The contenders take turns on each block of rows, so that a busy machine slows all alike. No cache is involved.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from transformers import pipeline

from benchmarks.shared_data import DATA
from seal_runner.adapters.huggingface import HuggingFaceClassifier

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
Scorer = Callable[[list[str]], list[float]]


def contenders() -> dict[str, Scorer]:
    """Each gives the probability of POSITIVE."""
    ours = HuggingFaceClassifier(MODEL)
    stock = pipeline("text-classification", model=MODEL, device="cpu")

    def stock_at(batch_size: int) -> Scorer:
        return lambda texts: [
            answer["score"] if answer["label"] == "POSITIVE" else 1 - answer["score"]
            for answer in stock(texts, batch_size=batch_size, truncation=True)
        ]

    return {
        "SEAL": lambda texts: [scores["POSITIVE"] for scores in ours.scores(texts)],
        "pipeline, batch 1": stock_at(1),
        "pipeline, batch 32": stock_at(32),
    }


def compare(title: str, texts: list[str], block: int, scorers: dict[str, Scorer]) -> None:
    if not texts:
        return
    seconds = dict.fromkeys(scorers, 0.0)
    answers: dict[str, list[float]] = {name: [] for name in scorers}
    for start in range(0, len(texts), block):
        for name, scorer in scorers.items():
            started = time.process_time()
            answers[name] += scorer(texts[start : start + block])
            seconds[name] += time.process_time() - started
    print(f"{title}, {len(texts)} rows")
    ours = np.array(answers["SEAL"])
    for name, spent in seconds.items():
        theirs = np.array(answers[name])
        print(
            f"  {name:20} {len(texts) / spent:6.1f} rows/s   SEAL is {spent / seconds['SEAL']:.2f}× as fast   "
            f"{((ours > 0.5) != (theirs > 0.5)).sum()} predictions differ, by at most {abs(ours - theirs).max():.0e}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sst2", type=int, default=872)
    parser.add_argument("--yelp", type=int, default=96)
    options = parser.parse_args()
    scorers = contenders()
    for scorer in scorers.values():
        scorer(["Loading and warming up are not timed."])
    sentences = pd.read_csv(DATA / "sst2/dev.tsv", sep="\t")["sentence"]
    compare("SST-2", list(sentences[: options.sst2]), 224, scorers)
    compare("Yelp", list(pd.read_csv(DATA / "yelp/reviews.csv")["text"][: options.yelp]), 32, scorers)


if __name__ == "__main__":
    main()
