"""A forward pass for the BERT family that does no work whose result is thrown away.

A batch's tokens are laid end to end with no padding, and a classifier's last layer is computed for the first token
only, since its head reads nothing else. The weights and the arithmetic are the model's own.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

from seal_runner.adapters.tokens import Tokens

_DISTILBERT_PARTS = attrgetter(
    *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin", "sa_layer_norm"),
    *("ffn.lin1", "ffn.activation", "ffn.lin2", "output_layer_norm"),
)
_BERT_PARTS = attrgetter(
    *("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"),
    *("attention.output.LayerNorm", "intermediate.dense", "intermediate.intermediate_act_fn", "output.dense"),
    "output.LayerNorm",
)
_FAMILY = ("bert", "camembert", "distilbert", "roberta", "xlm-roberta")

Step = Callable[[Any], Any]


@dataclass
class Layer:
    query: Step
    key: Step
    value: Step
    mix: Step
    attention_norm: Step
    widen: Step
    activation: Step
    narrow: Step
    output_norm: Step

    def after_attention(self, hidden: Any, attended: Any) -> Any:
        hidden = self.attention_norm(self.mix(attended).add_(hidden))
        return self.output_norm(self.narrow(self.activation(self.widen(hidden))).add_(hidden))


class PackedBert:
    """Batches are sorted by length, so they fall into a few runs of equally long inputs: (count, length) each."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._heads = model.config.num_attention_heads
        base = model.base_model
        if model.config.model_type == "distilbert":
            self.layers = [Layer(*_DISTILBERT_PARTS(block)) for block in base.transformer.layer]
        else:
            self.layers = [Layer(*_BERT_PARTS(block)) for block in base.encoder.layer]

    @staticmethod
    def supports(model: Any) -> bool:
        # On a GPU padding costs little and many small kernels cost much.
        is_decoder = getattr(model.config, "is_decoder", False)
        return model.config.model_type in _FAMILY and model.device.type == "cpu" and not is_decoder

    def every_token(self, batch: Sequence[Tokens]) -> list[Any]:
        """The last layer's states: a (count, length, width) tensor for each run."""
        hidden, runs = self._through(self.layers, batch)
        return split_runs(hidden, runs)

    def classify(self, batch: Sequence[Tokens]) -> tuple[Any, Any]:
        """The logits, and the last layer's state at the first token."""
        import torch

        *earlier, last = self.layers
        hidden, runs = self._through(earlier, batch)
        first = torch.cat([run[:, 0] for run in split_runs(hidden, runs)])
        first = last.after_attention(first, self._attend_from_first(last, first, split_runs(hidden, runs)))
        return self._head(first), first

    def _head(self, first: Any) -> Any:
        model = self._model
        if model.config.model_type == "distilbert":
            return model.classifier(model.pre_classifier(first).relu())
        if model.config.model_type == "bert":
            return model.classifier(model.bert.pooler(first[:, None]))
        return model.classifier(first[:, None])

    def _through(self, layers: Sequence[Layer], batch: Sequence[Tokens]) -> tuple[Any, list[tuple[int, int]]]:
        import torch

        fields = ["input_ids"] if self._model.config.model_type == "distilbert" else list(batch[0].fields)
        embedded, runs = [], []
        for length, group in groupby(batch, key=len):
            run = list(group)
            ids = {field: torch.tensor([item.fields[field] for item in run]) for field in fields}
            embedded.append(self._model.base_model.embeddings(**ids).flatten(0, 1))
            runs.append((len(run), length))
        hidden = torch.cat(embedded)
        for layer in layers:
            hidden = layer.after_attention(hidden, self._attend(layer, hidden, runs))
        return hidden, runs

    def _attend(self, layer: Layer, hidden: Any, runs: list[tuple[int, int]]) -> Any:
        import torch

        attended = []
        for parts in zip(*(split_runs(step(hidden), runs) for step in (layer.query, layer.key, layer.value))):
            by_head = (part.unflatten(-1, (self._heads, -1)).transpose(1, 2) for part in parts)
            mixed = torch.nn.functional.scaled_dot_product_attention(*by_head)
            attended.append(mixed.transpose(1, 2).reshape(-1, hidden.shape[-1]))
        return torch.cat(attended)

    def _attend_from_first(self, layer: Any, first: Any, runs: list[Any]) -> Any:
        """With one query an input, it is cheaper to move the query to the tokens than to give each a key and a value.

        The keys' bias adds the same to every score, and the attention weights sum to 1, so the values' bias comes last.
        """
        import torch

        key, value = (part.weight.unflatten(0, (self._heads, -1)) for part in (layer.key, layer.value))
        queries = layer.query(first).unflatten(1, (self._heads, -1)) / key.shape[1] ** 0.5
        probes = torch.einsum("nhd,hdw->nhw", queries, key).split([len(run) for run in runs])
        gathered = torch.cat([(probe @ run.mT).softmax(dim=-1) @ run for probe, run in zip(probes, runs)])
        return torch.einsum("nhw,hdw->nhd", gathered, value).flatten(1) + layer.value.bias


def split_runs(packed: Any, runs: Sequence[tuple[int, int]]) -> list[Any]:
    pieces = packed.split([count * length for count, length in runs])
    return [piece.unflatten(0, run) for piece, run in zip(pieces, runs)]
