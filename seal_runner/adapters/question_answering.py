"""A Hugging Face model that answers a question with a span of its context."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from seal_runner.adapters import hub
from seal_runner.adapters.huggingface import in_batches
from seal_runner.adapters.interface import OnProgress
from seal_runner.adapters.tokens import Input, Tokens, padded
from seal_runner.errors import RunError

# The settings with which SQuAD models are trained and scored.
WINDOW_TOKENS = 384
MAX_QUESTION_TOKENS = 64
MAX_ANSWER_TOKENS = 30
ANSWERS_KEPT = 5


class QuestionAnswerer:
    """`name` is a hub name, `name@revision` or a folder. The weights are fetched and loaded on first use."""

    def __init__(self, name: str) -> None:
        self.files = hub.locate(name)
        self.name, self.revision = self.files.name, self.files.revision
        architectures = self.files.config.get("architectures") or []
        if architectures and not any("QuestionAnswering" in kind for kind in architectures):
            raise RunError(
                f"“{name}” is a {architectures[0]}, and this suite asks questions about a context. "
                "Choose a model that was fine-tuned for extractive question answering."
            )

    def scores(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> list[dict[str, float]]:
        """The likeliest answers to each (context, question), with their probabilities.

        A long context is read in overlapping windows, so the answer may be anywhere in it.
        """
        if any(isinstance(item, str) for item in inputs):
            raise RunError("A question-answering input is a list of two strings: the context, then the question.")
        windows = [(index, *window) for index, item in enumerate(inputs) for window in self._windows(item[0], item[1])]
        answers: list[dict[str, float]] = [{} for _ in inputs]
        if windows:
            starts, ends = in_batches(self._forward, [tokens for _, tokens, _ in windows], self._loaded[1], on_progress)
            for (index, _, places), start, end in zip(windows, starts, ends):
                for text, probability in _spans(inputs[index][0], places, start, end).items():
                    answers[index][text] = max(probability, answers[index].get(text, 0.0))
        best = (sorted(found.items(), key=lambda answer: -answer[1])[:ANSWERS_KEPT] for found in answers)
        return [dict(found) or {"": 1.0} for found in best]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        tokenizer, model = hub.load(self.files, "AutoModelForQuestionAnswering")
        if not tokenizer.is_fast:
            raise RunError(f"“{self.name}” has no fast tokenizer, so its answers cannot be traced to the context.")
        return tokenizer, model

    def _windows(self, context: str, question: str) -> Iterator[tuple[Tokens, dict[int, tuple[int, int]]]]:
        """Each window's tokens, and the characters of the whole word that each of its context tokens is part of."""
        tokenizer, model = self._loaded
        encoded = tokenizer(question, context, return_attention_mask=False, verbose=False)
        sides = encoded.sequence_ids()
        inside = [i for i, side in enumerate(sides) if side == 1]
        if not inside:
            return
        cut = set([i for i, side in enumerate(sides) if side == 0][MAX_QUESTION_TOKENS:])
        before, after = [i for i in range(inside[0]) if i not in cut], list(range(inside[-1] + 1, len(sides)))
        room = max(2, min(WINDOW_TOKENS, hub.token_limit(tokenizer, model)) - len(before) - len(after))
        overlap = min(128, room // 2)
        word_ids = encoded.word_ids()
        for first in range(0, max(1, len(inside) - overlap), room - overlap):
            shown = inside[first : first + room]
            fields = {name: [values[i] for i in before + shown + after] for name, values in encoded.items()}
            places = {
                len(before) + n: tuple(encoded.word_to_chars(word_ids[i], sequence_index=1))
                for n, i in enumerate(shown)
            }
            yield Tokens(fields, False), places

    def _forward(self, batch: Sequence[Tokens]) -> tuple[Any, Any]:
        import torch

        model = self._loaded[1]
        output = model(**padded(batch, model))
        to_full_width = (0, WINDOW_TOKENS - output.start_logits.shape[1])
        pad = torch.nn.functional.pad
        return pad(output.start_logits, to_full_width), pad(output.end_logits, to_full_width)


def _spans(context: str, places: dict[int, tuple[int, int]], start_logits: Any, end_logits: Any) -> dict[str, float]:
    """One window's likeliest answers. Spans that read the same are one answer."""
    positions = list(places)
    # The first token takes part in the softmax: it is where a model points when the window holds no answer.
    start, end = (logits[[0, *positions]].softmax(0)[1:] for logits in (start_logits, end_logits))
    joint = start.outer(end).triu().tril(MAX_ANSWER_TOKENS - 1).flatten()
    found: dict[str, float] = {}
    top = joint.topk(min(4 * ANSWERS_KEPT, len(joint)))
    for probability, index in zip(top.values.tolist(), top.indices.tolist()):
        first, last = divmod(index, len(positions))
        if probability > 0:
            text = context[places[positions[first]][0] : places[positions[last]][1]].strip()
            found[text] = min(1.0, found.get(text, 0.0) + probability)
    return found
