"""Real texts with a weak group planted in them: rows are wrong more often inside it than outside."""

import argparse
import csv
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from benchmarks.shared_data import DATA
from seal_analysis.encoder_choice import ENCODER, TABLE, TFIDF, encoder_by_choice
from seal_analysis.encoders import DEFAULT_ENCODER, SentenceEncoder, choose_encoder, tokens_to_read
from seal_analysis.frame import Frame
from seal_analysis.outcomes import compute_outcomes

CACHE = Path(os.environ.get("SEAL_BENCHMARK_CACHE") or user_cache_path("seal-benchmarks"))
INSIDE, OUTSIDE = 0.35, 0.08
ODDS_RATIO = INSIDE / (1 - INSIDE) / (OUTSIDE / (1 - OUTSIDE))
UNEVEN_RATES = (0.04, 0.16)
Group = Callable[[pd.DataFrame], pd.Series]


def phrase(words: str) -> Group:
    return lambda table: table.text.str.lower().str.contains(rf"\b{words}\b")


def category(pattern: str) -> Group:
    return lambda table: table.category.str.lower().str.contains(pattern)


def labelled(label: str, group: Group) -> Group:
    return lambda table: group(table) & (table.label == label)


STANDARD: dict[str, dict[str, Group]] = {
    "yelp": {name: category(name) for name in ("health", "beauty", "hotels", "shopping")}
    | {f"“{word}”": phrase(word) for word in ("pizza", "parking")},
    "banking77": {name: category(name) for name in ("exchange", "pin", "verify", "refund")},
    "goemotions": {f"“{word}”": phrase(word) for word in ("thanks", "never")},
}
# These were kept aside while the method was chosen.
FURTHER: dict[str, dict[str, Group]] = {
    "yelp": {
        "“customer service”": phrase("customer service"),
        "negative and “good”": lambda table: phrase("good")(table) & (table.label == "negative"),
        "longest 5%": lambda table: table.text.str.len() >= table.text.str.len().quantile(0.95),
    },
    "banking77": {name: category(name) for name in ("declined", "pending", "charge")},
    "goemotions": {
        "gratitude": category(r"\b15\b"),
        "amusement": category(r"\b1\b"),
        "questions": lambda table: table.text.str.contains("?", regex=False),
    },
    "news": {
        "sports": category("sports"),
        "“prime minister”": phrase("prime minister"),
        "iraq": phrase("(?:iraq|iraqi|baghdad|fallujah?)"),
    },
}
# Each lies inside one label, as the rows that a shortcut misleads do.
WITHIN: dict[str, dict[str, Group]] = {
    "yelp": {
        "health, negative": labelled("negative", category("health")),
        "“but”, positive": labelled("positive", phrase("but")),
    },
    "goemotions": {
        "“great”, admiration": labelled("0", phrase("great")),
        "“what”, curiosity": labelled("7", phrase("what")),
    },
    "news": {
        "“oil”, business": labelled("Business", phrase("oil")),
        "space, science": labelled("Sci/Tech", phrase("(?:space|nasa|spacecraft|orbit|mars|astronauts?)")),
    },
}


def read_table(name: str) -> pd.DataFrame:
    """Columns text and label, and the category that a method never sees as such."""

    def read(path: str, **options: object) -> pd.DataFrame:
        return pd.read_csv(DATA / path, dtype=str, keep_default_na=False, **options)

    if name == "yelp":
        return read("yelp/reviews.csv")
    if name == "banking77":
        return read("banking77/test.csv").assign(label=lambda table: table.category)
    if name == "goemotions":
        table = read("goemotions/test.tsv", sep="\t", names=["text", "category", "id"], quoting=csv.QUOTE_NONE)
        return table.assign(label=table.category.str.split(",").str[0])
    return read("noisy_news/news.csv").assign(category=read("noisy_news/truth.csv").label)


def cached_embeddings(texts: list[str], tfidf: bool) -> np.ndarray:
    if tfidf:
        return choose_encoder(texts, None).encode(texts)
    path = CACHE / f"{hashlib.sha256(repr((DEFAULT_ENCODER, texts)).encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        most_tokens = tokens_to_read(np.array([len(text) for text in texts]))
        np.save(path, SentenceEncoder().encode(texts, most_tokens=most_tokens))
    return np.load(path)


def embeddings_by(choice: str | None, texts: list[str]) -> np.ndarray:
    """With no `choice`, the embedding that the product takes for these texts."""
    encoder = encoder_by_choice(texts, choice)
    is_kept = isinstance(encoder, SentenceEncoder) and encoder.info.name == DEFAULT_ENCODER
    return cached_embeddings(texts, tfidf=False) if is_kept else encoder.encode(texts)


def add_embedding_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--embedding", choices=[ENCODER, TABLE, TFIDF], help="by default, as the product chooses")


@dataclass
class Corpus:
    """Texts and labels, ready to be given the predictions of an imaginary model."""

    blank: Frame  # every prediction right

    @classmethod
    def of(cls, texts: list[str], labels: list[str], embeddings: np.ndarray) -> "Corpus":
        names, truth = np.unique(labels, return_inverse=True)
        probabilities = np.eye(len(names))[truth]
        outcomes = compute_outcomes(probabilities, [[label] for label in labels], names.tolist())
        return cls(Frame(texts, probabilities, outcomes, embeddings))

    def plant(self, group: np.ndarray, rng: np.random.Generator, *, uneven: bool = False) -> Frame:
        """With `uneven`, half of the labels fail at each of `UNEVEN_RATES`, and the group multiplies their odds."""
        outcomes = self.blank.outcomes
        rates = np.full(len(outcomes), OUTSIDE)
        if uneven:
            rates = rng.permutation(np.resize(UNEVEN_RATES, len(outcomes.labels)))[outcomes.expected]
        odds = rates / (1 - rates) * np.where(group, ODDS_RATIO, 1)
        return self.with_errors(rng.random(len(outcomes)) < odds / (1 + odds), rng)

    def with_errors(self, wrong: np.ndarray, rng: np.random.Generator) -> Frame:
        """A wrong row gets any other label. Confidence is drawn alike for right and wrong rows."""
        names, truth = self.blank.outcomes.labels, self.blank.outcomes.expected
        rows = len(truth)
        predicted = (truth + wrong * rng.integers(1, len(names), rows)) % len(names)
        confidence = rng.uniform(0.55, 0.99, rows)[:, None]
        probabilities = np.where(
            np.eye(len(names), dtype=bool)[predicted], confidence, (1 - confidence) / (len(names) - 1)
        )
        outcomes = compute_outcomes(probabilities, [[names[label]] for label in truth], names)
        frame = replace(self.blank, probabilities=probabilities, outcomes=outcomes)
        frame.terms = self.blank.terms
        return frame
