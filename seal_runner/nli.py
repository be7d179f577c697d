"""Knowing a natural language inference (NLI) model by its labels."""

from __future__ import annotations

from collections.abc import Iterable

ADVICE = (
    "This is an NLI model: it judges whether one text follows from another, and has no labels for single texts. "
    "Run it zero-shot (--zero-shot NAME), which asks it about each of your labels."
)


def entailment_index(model_labels: Iterable[str]) -> int | None:
    return next((index for index, label in enumerate(model_labels) if label.lower().startswith("entail")), None)


def wants_zero_shot(model_labels: Iterable[str], has_pairs: bool) -> bool:
    """For labels that do not match the data's. On pairs, "entailment" may well stand for one of them."""
    return not has_pairs and entailment_index(model_labels) is not None
