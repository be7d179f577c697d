"""A Hugging Face text classifier, at full precision."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from seal_runner.adapters import formats, hub
from seal_runner.adapters.interface import OnProgress
from seal_runner.adapters.packed import PackedBert
from seal_runner.adapters.packed_deberta import PackedDeberta
from seal_runner.adapters.tokens import Input, Tokens, mean_of_tokens, padded, tokenize
from seal_runner.errors import RunError
from seal_runner.predictions import no_and_yes_labels

# A CPU is fastest when a batch fits its caches; a GPU needs far more to be busy.
CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 16384


@dataclass(frozen=True)
class ClassifierArrays:
    """NumPy arrays with a row for each input."""

    probabilities: Any
    final_layer: Any
    truncated: Any


class HuggingFaceClassifier:
    """`name` is a hub name, `name@revision` or a folder. The weights are fetched and loaded on first use."""

    def __init__(self, name: str) -> None:
        self.files = hub.locate(name)
        self.name, self.revision = self.files.name, self.files.revision
        config = self.files.config
        names = config.get("id2label") or {index: f"LABEL_{index}" for index in range(config.get("num_labels", 2))}
        _require_classifier(name, self.files, len(names))
        self.labels = [str(names[index]) for index in sorted(names, key=int)]
        if len(set(self.labels)) < len(self.labels):
            self.labels = [f"{label} ({index})" for index, label in enumerate(self.labels)]
        self.multi_label = config.get("problem_type") == "multi_label_classification" and len(self.labels) > 1
        if len(self.labels) == 1:
            self.labels = no_and_yes_labels(self.labels[0])
        self.layer_count = int(config.get("num_hidden_layers") or config.get("n_layers") or config.get("n_layer") or 0)

    def scores(self, inputs: Sequence[Input]) -> list[dict[str, float]]:
        """The probability of each label, for each text or pair."""
        if not inputs:
            return []
        return [dict(zip(self.labels, row)) for row in self.predict(inputs).probabilities.tolist()]

    def predict(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> ClassifierArrays:
        import torch

        logits, final_layer, truncated = self.logits(inputs, on_progress)
        if logits.shape[1] == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
        probabilities = logits.sigmoid() if self.multi_label else logits.softmax(dim=1)
        return ClassifierArrays(probabilities.numpy(), final_layer.numpy(), truncated.numpy())

    def logits(
        self, inputs: Sequence[Input], on_progress: OnProgress | None = None, truncation: str = "longest_first"
    ) -> tuple[Any, Any, Any]:
        """Tensors with a row for each input: the logits, the final layer, and whether it was cut short."""
        import torch

        tokens = self.tokenize(inputs, truncation)
        forward = self._packed.classify if self._packed else self._classify_padded
        logits, final_layer = in_batches(forward, tokens, self._loaded[1], on_progress)
        return logits, final_layer, torch.tensor([item.truncated for item in tokens])

    def tokenize(self, inputs: Sequence[Input], truncation: str = "longest_first") -> list[Tokens]:
        return tokenize(self._loaded[0], inputs, self.token_limit, truncation)

    def hidden_layer(self, inputs: Sequence[Input], layer: int, on_progress: OnProgress | None = None) -> Any:
        """The mean over tokens of one layer's states. Layer 0 is the word embeddings."""
        if not 0 <= layer <= self.layer_count:
            raise RunError(f"“{self.name}” has layers 0 to {self.layer_count}, and no layer {layer}.")
        model = self._loaded[1]

        def forward(batch: Sequence[Tokens]) -> tuple[Any]:
            arguments = padded(batch, model)
            states = _hidden_states(model.base_model(**arguments, output_hidden_states=True))
            return (mean_of_tokens(states[layer], arguments["attention_mask"]),)

        return in_batches(forward, self.tokenize(inputs), model, on_progress)[0].numpy()

    @property
    def token_limit(self) -> int:
        return hub.token_limit(*self._loaded)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        return hub.load(self.files, "AutoModelForSequenceClassification")

    @cached_property
    def _packed(self) -> PackedBert | None:
        """The faster pass, if it gives this very model's own results on a probe."""
        import torch

        model = self._loaded[1]
        kind = next((kind for kind in (PackedBert, PackedDeberta) if kind.supports(model)), None)
        if kind is None:
            return None
        probe = self.tokenize(["Fine.", ("Is it the same?", "It is.")])
        with torch.inference_mode():
            try:
                packed = kind(model)
                ours = packed.classify(probe)
            except (AttributeError, TypeError):
                return None
            same = all(torch.allclose(*pair, atol=1e-4) for pair in zip(ours, self._classify_padded(probe)))
        return packed if same else None

    def _classify_padded(self, batch: Sequence[Tokens]) -> tuple[Any, Any]:
        import torch

        tokenizer, model = self._loaded
        # These models find the end of an input only when nothing follows it.
        cannot_pad = getattr(model.config, "pad_token_id", None) is None or tokenizer.padding_side == "left"
        # BART and T5 read each input's last end token, and refuse a batch whose inputs hold different numbers of them.
        end: Any = model.config.eos_token_id if getattr(model.config, "is_encoder_decoder", False) else None
        ends_differ = len({item.fields["input_ids"].count(end) for item in batch}) > 1
        if (cannot_pad or ends_differ) and len(batch) > 1:
            logits, states = zip(*(self._classify_padded([item]) for item in batch))
            return torch.cat(logits), torch.cat(states)
        arguments = padded(batch, model)
        output = model(**arguments, output_hidden_states=True)
        last = _hidden_states(output)[-1]
        if tokenizer.cls_token_id == batch[0].fields["input_ids"][0]:
            return output.logits, last[:, 0]
        # Models with no leading summary token, such as GPT-2, classify from the last one.
        return output.logits, last[torch.arange(len(batch)), [len(item) - 1 for item in batch]]


def in_batches(
    forward: Callable[[Sequence[Tokens]], tuple[Any, ...]],
    tokens: Sequence[Tokens],
    model: Any,
    on_progress: OnProgress | None = None,
) -> list[Any]:
    """Run `forward` on length-sorted batches, and give each of its outputs as one CPU tensor in the inputs' order."""
    import torch

    size = CPU_BATCH_TOKENS if model.device.type == "cpu" else GPU_BATCH_TOKENS
    results: list[Any] = []
    with torch.inference_mode():
        for batch in hub.length_sorted_batches([len(item) for item in tokens], size):
            outputs = forward([tokens[index] for index in batch])
            results = results or [torch.empty(len(tokens), output.shape[1]) for output in outputs]
            for result, output in zip(results, outputs):
                result[batch] = output.cpu()
            if on_progress:
                on_progress(len(batch))
    return results


def _hidden_states(output: Any) -> Any:
    return output.get("hidden_states") or output["decoder_hidden_states"]


def _require_classifier(name: str, files: hub.ModelFiles, outputs: int) -> None:
    config = files.config
    if formats.is_setfit(files.listed):
        raise formats.own_format(name, "a SetFit model")
    architectures = config.get("architectures") or []
    # Some classifiers were saved under a class name of their own; loading checks that their head is there.
    if architectures and not any(re.search("(?<!Token)(?<!Image)(?<!Audio)Classif", kind) for kind in architectures):
        raise RunError(
            f"“{name}” is a {architectures[0]}, not a text classifier. "
            "Choose a model that was fine-tuned for text classification."
        )
    if config.get("problem_type") == "regression":
        override = (
            " Training marks every model with one output so. If that output is the logit of a yes or no, remove "
            "“problem_type” from its config.json (for a hub model, in a downloaded copy), and give that folder."
        )
        raise RunError(
            f"“{name}” predicts a number, not a label.{override if outputs == 1 else ' Choose a classifier.'}"
        )
