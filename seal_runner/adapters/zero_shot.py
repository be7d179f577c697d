"""Zero-shot classification (Yin et al., 2019): an NLI model is asked whether a text entails each label.

The arithmetic is that of transformers' zero-shot pipeline.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from seal_runner.adapters import hub
from seal_runner.adapters.huggingface import HuggingFaceClassifier
from seal_runner.adapters.interface import ModelInfo, ModelKind, ModelOutput, ModelSpec, OnProgress
from seal_runner.errors import RunError
from seal_runner.nli import entailment_index
from seal_runner.predictions import Prediction
from seal_runner.suite import QUESTION_ANSWERING, Input, quote

ZERO_SHOT = "zero_shot"
DEFAULT_HYPOTHESIS = "This example is {}."
_SLOT = re.compile(r"\{(label)?\}")
# Each text is paired with every label, so a large file's pairs are made a few at a time.
_PAIRS_AT_ONCE = 256


class NliModel(HuggingFaceClassifier):
    """A classifier of pairs that says whether the second text follows from the first."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        entailment = entailment_index(self.labels)
        if entailment is None:
            raise RunError(
                f"“{self.name}” is not an NLI model: none of its labels, {quote(self.labels, 200)}, is “entailment”. "
                "Choose one such as facebook/bart-large-mnli, or run this one as an ordinary classifier."
            )
        self.entailment, self.contradiction = entailment, -1 if entailment == 0 else 0

    def log_odds(self, pairs: Sequence[Input]) -> Any:
        """Of entailment against contradiction, as a tensor with one for each pair."""
        logits = self.logits(pairs, truncation="only_first")[0]
        return logits[:, self.entailment] - logits[:, self.contradiction]


class ZeroShotPredictor:
    def __init__(self, spec: ModelSpec) -> None:
        if spec.task == QUESTION_ANSWERING:
            raise RunError("A zero-shot model chooses among labels, and cannot answer questions. Use --model.")
        labels = with_descriptions(spec.labels, spec.options.get("describe") or ())
        self._hypotheses = hypotheses(labels, spec.options.get("hypothesis") or "")
        self._model = model = NliModel(hub.pinned(spec.name, spec.revision))
        self._independent = spec.multi_label or len(spec.labels) == 1
        self.info = ModelInfo(
            name=model.name,
            revision=hub.variant(model.revision, [list(self._hypotheses.items()), self._independent]),
            labels=list(spec.labels),
            multi_label=spec.multi_label,
        )

    def predict(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> ModelOutput:
        self._check_lengths()
        predictions: list[Prediction] = []
        truncated: list[bool] = []
        step = max(1, _PAIRS_AT_ONCE // len(self._hypotheses))
        for start in range(0, len(inputs), step):
            premises = [one if isinstance(one, str) else " ".join(one) for one in inputs[start : start + step]]
            pairs = [(premise, hypothesis) for premise in premises for hypothesis in self._hypotheses.values()]
            logits, _, cut = self._model.logits(pairs, truncation="only_first")
            shape = (len(premises), len(self._hypotheses))
            rows = self._probabilities(logits.unflatten(0, shape)).tolist()
            predictions += [Prediction(dict(zip(self._hypotheses, row))) for row in rows]
            truncated += cut.unflatten(0, shape).any(dim=1).tolist()
            if on_progress:
                on_progress(len(premises))
        return ModelOutput(predictions, truncated)

    def _probabilities(self, logits: Any) -> Any:
        """From (texts, labels, the model's classes) to (texts, labels)."""
        entailed = logits[..., self._model.entailment]
        if not self._independent:
            return entailed.softmax(dim=1)
        return (entailed - logits[..., self._model.contradiction]).sigmoid()

    def _check_lengths(self) -> None:
        """Only the text is ever cut short, so each hypothesis must leave room for some of it."""
        for label, hypothesis in self._hypotheses.items():
            if self._model.tokenize([("a", hypothesis)])[0].truncated:
                raise RunError(
                    f"What is said of the label {quote(label)} is longer than the {self._model.token_limit} tokens "
                    f"that “{self.info.name}” reads. Shorten its description."
                )


def hypotheses(labels: Mapping[str, str], template: str = "") -> dict[str, str]:
    """The sentence that stands for each label. In `template`, `{}` is its description or else its name."""
    if not labels:
        raise RunError("A zero-shot model chooses among the data's labels, and there are none. Add the labels first.")
    if template and not _SLOT.search(template):
        raise RunError(f"The hypothesis needs {{}} where the label goes, as in “{DEFAULT_HYPOTHESIS}”")
    described = {label: " ".join(description.split()) for label, description in labels.items()}
    if not template and not are_readable(described):
        raise RunError(
            f"A zero-shot model reads the labels' names, and {quote(list(labels), 200)} tell it nothing. "
            "Describe the labels (--describe LABEL=TEXT), or give a hypothesis such as “The rating is {} stars.”"
        )
    return {label: _hypothesis(label, description, template) for label, description in described.items()}


def are_readable(labels: Mapping[str, str]) -> bool:
    """Whether their names or descriptions hold any words. Ids tell a model nothing."""
    return any(about.strip() or _has_words(label) for label, about in labels.items())


def with_descriptions(known: Mapping[str, str], pairs: Sequence[str]) -> dict[str, str]:
    """The labels and their descriptions, after the LABEL=TEXT `pairs` of --describe."""
    labels = dict(known)
    for pair in pairs:
        # A label may hold the sign too, and so may its description.
        label = max((name for name in labels if pair.startswith(f"{name}=")), key=len, default=None)
        if label is None:
            raise RunError(f"--describe takes LABEL=TEXT for one of {quote(list(labels), 200)}, not {quote(pair)}.")
        labels[label] = pair.removeprefix(f"{label}=")
    return labels


def _hypothesis(label: str, description: str, template: str) -> str:
    if not template and description.endswith((".", "!", "?", "。")):
        return description
    return _SLOT.sub(lambda slot: label if slot[1] else description or label, template or DEFAULT_HYPOTHESIS)


def _has_words(label: str) -> bool:
    return any(character.isalpha() for character in label.removeprefix("LABEL_"))


KIND = ModelKind(
    name=ZERO_SHOT,
    title="Zero-shot model",
    flag="--zero-shot",
    metavar="NAME",
    help="a Hugging Face NLI model, asked about each label; needs transformers and torch",
    load=ZeroShotPredictor,
    options={
        "--hypothesis": {"metavar": "SENTENCE", "help": f"for --zero-shot (default: {DEFAULT_HYPOTHESIS})"},
        "--describe": {"action": "append", "metavar": "LABEL=TEXT", "help": "read in place of the label's name"},
    },
    # Few, since each is read once for every label, and --timeout is for one batch.
    child_batch_size=16,
    on_site=True,
)
