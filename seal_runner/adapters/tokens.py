"""Turning texts and sentence pairs into the token ids that a transformer reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Union

Input = Union[str, Sequence[str]]


@dataclass(frozen=True)
class Tokens:
    """One input: `fields` holds input_ids, and token_type_ids for models that read them."""

    fields: dict[str, list[int]]
    truncated: bool

    def __len__(self) -> int:
        return len(self.fields["input_ids"])


def tokenize(tokenizer: Any, inputs: Sequence[Input], limit: int, truncation: str = "longest_first") -> list[Tokens]:
    """Texts and pairs may be mixed. Whatever is over `limit` tokens is cut as the model's own tokenizer cuts it."""

    def encode(indices: list[int], **options: Any) -> list[dict[str, list[int]]]:
        batch = [item if isinstance(item, str) else tuple(item) for item in map(inputs.__getitem__, indices)]
        encoded = tokenizer(batch, return_attention_mask=False, verbose=False, **options) if batch else {}
        return [dict(zip(encoded.keys(), values)) for values in zip(*encoded.values())]

    tokens = [Tokens(fields, False) for fields in encode(list(range(len(inputs))))]
    too_long = [index for index, item in enumerate(tokens) if len(item) > limit]
    for index, fields in zip(too_long, encode(too_long, truncation=truncation, max_length=limit)):
        tokens[index] = Tokens(fields, True)
    return tokens


def padded(batch: Sequence[Tokens], model: Any) -> dict[str, Any]:
    """Keyword arguments for the model's own forward pass."""
    import torch

    width = max(map(len, batch))
    filler = {"input_ids": getattr(model.config, "pad_token_id", None) or 0}
    rows = {
        field: [item.fields[field] + [filler.get(field, 0)] * (width - len(item)) for item in batch]
        for field in batch[0].fields
    }
    rows["attention_mask"] = [[1] * len(item) + [0] * (width - len(item)) for item in batch]
    return {field: torch.tensor(values, device=model.device) for field, values in rows.items()}


def mean_of_tokens(hidden: Any, attention_mask: Any) -> Any:
    """(batch, tokens, width) to (batch, width), leaving out the padding."""
    mask = attention_mask.unsqueeze(-1)
    return (hidden * mask).sum(1) / mask.sum(1)
