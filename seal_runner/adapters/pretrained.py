"""Choose the Hugging Face adapter that fits a suite's task."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from seal_runner.suite import QUESTION_ANSWERING, count_of


def load_pretrained(name: str, task: str) -> Any:
    """A model with ``revision`` and ``scores(inputs)``."""
    if task == QUESTION_ANSWERING:
        return import_module("seal_runner.adapters.question_answering").QuestionAnswerer(name)
    return import_module("seal_runner.adapters.huggingface").HuggingFaceClassifier(name)


def truncation_notes(cut: int) -> list[str]:
    """What to tell the reader when ``cut`` inputs were too long."""
    return [f"Longer than the model reads, so it saw only the beginning: {count_of(cut, 'input')}."] if cut else []
