"""The packed forward pass for DeBERTa-v3 (He et al., 2021), whose attention also weighs how far apart two tokens are.

The library projects every distance anew for each batch, and scores each token against all 512 of them. Here they are
projected once, and only those that a text of this length has are scored. The arithmetic is the model's own.
"""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from seal_runner.adapters.packed import Layer, PackedBert, split_runs

_PARTS = attrgetter(
    *("attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj", "attention.output.dense"),
    *("attention.output.LayerNorm", "intermediate.dense", "intermediate.intermediate_act_fn", "output.dense"),
    "output.LayerNorm",
)


class PackedDeberta(PackedBert):
    def __init__(self, model: Any) -> None:
        self._model, self._heads = model, model.config.num_attention_heads
        self._encoder = model.base_model.encoder
        self.layers = [Layer(*_PARTS(block)) for block in self._encoder.layer]
        distances = self._encoder.get_rel_embedding()[None]
        self._span = distances.shape[1] // 2
        # For each layer, the distances as queries and as keys: (1, heads, 2 × span, head width) each.
        self._distances = {
            id(layer): (self._by_head(layer.query(distances)), self._by_head(layer.key(distances)))
            for layer in self.layers
        }
        self._buckets: Any = None

    @staticmethod
    def supports(model: Any) -> bool:
        config = model.config
        return (
            config.model_type == "deberta-v2"
            and model.device.type == "cpu"
            and bool(getattr(config, "relative_attention", False) and getattr(config, "share_att_key", False))
            and set(config.pos_att_type or ()) == {"c2p", "p2c"}
            and not getattr(config, "conv_kernel_size", 0)
        )

    def _head(self, first: Any) -> Any:
        return self._model.classifier(self._model.pooler(first[:, None]))

    def _attend(self, layer: Layer, hidden: Any, runs: list[tuple[int, int]]) -> Any:
        import torch

        parts = (split_runs(step(hidden), runs) for step in (layer.query, layer.key, layer.value))
        return torch.cat([self._mix(layer, *run) for run in zip(*parts)])

    def _attend_from_first(self, layer: Any, first: Any, runs: list[Any]) -> Any:
        import torch

        return torch.cat([self._mix(layer, layer.query(run[:, :1]), layer.key(run), layer.value(run)) for run in runs])

    def _mix(self, layer: Layer, *parts: Any) -> Any:
        """Attend from the first few tokens' queries to all the keys and values, each (count, tokens, width)."""
        query, key, value = map(self._by_head, parts)
        buckets = self._buckets_for(parts[1])[: query.shape[2]]
        low, high = int(buckets.min()), int(buckets.max()) + 1
        as_query, as_key = (each[:, :, low:high] for each in self._distances[id(layer)])
        index = (buckets - low).expand(*query.shape[:2], -1, -1)
        scores = query @ key.mT
        scores += (query @ as_key.mT).gather(3, index)
        scores += (as_query @ key.mT).gather(2, index)
        weights = scores.div_((3 * query.shape[3]) ** 0.5).softmax(dim=3)
        return (weights @ value).transpose(1, 2).flatten(2).flatten(0, 1)

    def _buckets_for(self, run: Any) -> Any:
        """For each pair of a run's tokens, the row of their distance. The longest table so far serves all lengths."""
        length = run.shape[1]
        if self._buckets is None or len(self._buckets) < length:
            self._buckets = (self._encoder.get_rel_pos(run)[0] + self._span).clamp(0, 2 * self._span - 1)
        return self._buckets[:length, :length]

    def _by_head(self, states: Any) -> Any:
        return states.unflatten(-1, (self._heads, -1)).transpose(1, 2)
