"""PEFT adapters, such as LoRA: a few weights that are laid over a base model."""

from __future__ import annotations

import importlib.util
import re
from pathlib import Path
from typing import Any

from seal_runner.errors import RunError

SETTINGS, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
_LAST_LAYER = re.compile(r"(.*\.)?(classifier|score|(classifier|classification_head)\.out_proj)\.weight")
_MERGING = (
    "merge it into its base model with merge_and_unload(), save that with save_pretrained(), and give that folder"
)


def base_name(name: str, settings: dict[str, Any]) -> str:
    """The model that the adapter was trained on, if the adapter can be run here."""
    if importlib.util.find_spec("peft") is None:
        raise RunError(f"“{name}” is a PEFT adapter, which needs the peft library: pip install peft. Or {_MERGING}.")
    if settings.get("num_virtual_tokens") or settings.get("megatron_config"):
        raise RunError(
            f"“{name}” is a PEFT adapter that cannot be merged into its base model. Run it with --callable, or bring "
            "its predictions in a file."
        )
    base, revision = settings.get("base_model_name_or_path"), settings.get("revision")
    if not base or not isinstance(base, str):
        raise RunError(
            f"“{name}” is a PEFT adapter that names no base model. Set that in its {SETTINGS}, or {_MERGING}."
        )
    return f"{base}@{revision}" if revision else base


def adapted_config(config: dict[str, Any], settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """`config` as it is with the adapter's head, whose size is written nowhere but in its weights."""
    if settings.get("task_type") != "SEQ_CLS":
        return config
    shapes = weight_shapes(folder)
    count = next((shape[0] for key, shape in shapes.items() if _LAST_LAYER.fullmatch(key)), 2)
    names = config.get("id2label") or {}
    if len(names) != count:
        names = {index: f"LABEL_{index}" for index in range(count)}
    return {**config, "architectures": None, "id2label": names}


def weight_shapes(folder: Path) -> dict[str, list[int]]:
    """By the names that the weights have in the base model."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(folder / WEIGHTS, "numpy") as weights:
            keys = weights.keys()
            return {key.removeprefix("base_model.model."): weights.get_slice(key).get_shape() for key in keys}
    except SafetensorError as error:
        raise RunError(f"The adapter's {WEIGHTS} is damaged: {error}") from error


def merged(model: Any, folder: Path) -> Any:
    """An ordinary transformers model, with the adapter's weights in it."""
    from peft import PeftModel

    return PeftModel.from_pretrained(model, str(folder), torch_device="cpu").merge_and_unload()
