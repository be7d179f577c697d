"""The sentence encoder's speed and fidelity, beside the same model in float32 on length-sorted batches of 32.

    python -m benchmarks.encoder [--yelp ROWS]

Topic accuracy is how often a row's nearest neighbour has the row's own category.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import torch

from benchmarks.shared_data import DATA
from seal_analysis.encoders import ENCODER_TOKENS, LARGE_FILE_TOKENS, SentenceEncoder, TfidfEncoder, unit_rows
from seal_runner.adapters import hub
from seal_runner.adapters.tokens import mean_of_tokens

Encode = Callable[[list[str]], np.ndarray]


def plain_encoder(files: hub.ModelFiles) -> Encode:
    tokenizer, model = hub.load(files, "AutoModel")

    def encode(texts: list[str]) -> np.ndarray:
        order = np.argsort([len(text) for text in texts])
        vectors = np.empty((len(texts), model.config.hidden_size), np.float32)
        for rows in np.split(order, range(32, len(order), 32)):
            batch = tokenizer(
                [texts[row] for row in rows],
                padding=True,
                truncation=True,
                max_length=ENCODER_TOKENS,
                return_tensors="pt",
            )
            with torch.inference_mode():
                vectors[rows] = mean_of_tokens(model(**batch).last_hidden_state, batch["attention_mask"])
        return unit_rows(vectors)

    return encode


def compare(title: str, table: pd.DataFrame, encoders: dict[str, Encode]) -> None:
    print(f"{title}, {len(table)} rows")
    topics, exact = table["category"].to_numpy(), None
    for name, encode in encoders.items():
        started = time.process_time()
        vectors = encode(list(table["text"]))
        speed = len(table) / (time.process_time() - started)
        exact = vectors if exact is None else exact
        likeness = f"cosine to float32 {(vectors * exact).sum(1).mean():.3f}" if vectors.shape == exact.shape else ""
        nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(axis=1)
        print(f"  {name:18} {speed:7.1f} rows/s   topic accuracy {(topics[nearest] == topics).mean():.3f}   {likeness}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yelp", type=int, default=50, help="rows of each category")
    rows = parser.parse_args().yelp
    ours = SentenceEncoder()
    encoders: dict[str, Encode] = {
        "float32": plain_encoder(ours.files),
        "SEAL": ours.encode,
        "SEAL, large file": lambda texts: ours.encode(texts, most_tokens=LARGE_FILE_TOKENS),
        "TF-IDF": lambda texts: TfidfEncoder.fit(texts).encode(texts),
    }
    for encode in encoders.values():
        encode(["Loading and warming up are not timed."])
    compare("Yelp", pd.read_csv(DATA / "yelp/reviews.csv").groupby("category").head(rows), encoders)
    del encoders["SEAL, large file"]
    compare("Banking77", pd.read_csv(DATA / "banking77/test.csv"), encoders)


if __name__ == "__main__":
    main()
