"""What the names of a model's files say: its format, and which of them are safe and worth reading."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from seal_runner.adapters import peft_adapter
from seal_runner.errors import RunError

_SETTINGS_SUFFIXES = (".json", ".txt", ".model", ".codes", ".jinja")
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
CONFIG = "config.json"
ENCODER_PART = re.compile(
    r"modules\.json|config_sentence_transformers\.json|\d+_(Pooling|Dense)/(config\.json|model\.safetensors)"
)


def files_in(folder: Path) -> tuple[str, ...]:
    return tuple(sorted(path.name for path in folder.iterdir() if path.is_file()))


def wanted(listed: Sequence[str]) -> tuple[str, ...]:
    def is_wanted(file: str) -> bool:
        if "/" in file:
            return ENCODER_PART.fullmatch(file) is not None
        is_adapters = file == peft_adapter.WEIGHTS and is_adapter(listed)
        return file.endswith(_SETTINGS_SUFFIXES) or is_weights(file) or is_adapters

    return tuple(filter(is_wanted, listed))


def is_weights(file: str) -> bool:
    return _WEIGHTS.fullmatch(file) is not None


def is_adapter(listed: Sequence[str]) -> bool:
    return peft_adapter.SETTINGS in listed and not any(map(is_weights, listed))


def settings_file(listed: Sequence[str]) -> str:
    return peft_adapter.SETTINGS if is_adapter(listed) else CONFIG


def has_tokenizer(listed: Sequence[str]) -> bool:
    return any(file.startswith(("tokenizer", "vocab")) or file.endswith(".model") for file in listed)


def has_safetensors(listed: Sequence[str]) -> bool:
    return peft_adapter.WEIGHTS in listed if is_adapter(listed) else any(map(is_weights, listed))


def require_safetensors(name: str, listed: Sequence[str]) -> None:
    if has_safetensors(listed):
        return
    if is_setfit(listed):
        raise own_format(name, "a SetFit model")
    if any(file.endswith(".onnx") for file in listed) and not any(file.startswith("pytorch_model") for file in listed):
        raise own_format(name, "an ONNX model")
    raise RunError(
        f"“{name}” has no model.safetensors. Pickled weights can run code when they are read, so they are never "
        "loaded. If you trust the model, load it yourself, save it with save_pretrained(), and give that folder."
    )


def is_setfit(listed: Sequence[str]) -> bool:
    """A sentence encoder, with a pickled head beside it."""
    return "model_head.pkl" in listed or "config_setfit.json" in listed


def own_format(name: str, what: str) -> RunError:
    return RunError(
        f"“{name}” is {what}, which only its own library runs. Load it in a Python function and give that to "
        "seal analyze or run.pyz with --callable, or bring its predictions in a file."
    )
