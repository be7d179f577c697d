"""What a sentence-transformers model does around its transformer: a prompt before, pooling and dense layers after."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from seal_runner.adapters import hub
from seal_runner.errors import RunError

# Each takes one input's states (tokens, width) and those tokens' positions (tokens, 1), counted from 1.
_POOLINGS: dict[str, Callable[[Any, Any], Any]] = {
    "cls": lambda states, _: states[0],
    "max": lambda states, _: states.amax(0),
    "mean": lambda states, _: states.mean(0),
    "mean_sqrt_len_tokens": lambda states, _: states.sum(0) / len(states) ** 0.5,
    "weightedmean": lambda states, positions: (states * positions).sum(0) / positions.sum(),
    "lasttoken": lambda states, _: states[-1],
}
# Before version 6, the library saved a flag for each.
_FLAGS = ("cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken")
_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid")
# The E5 models want this before every text in tasks other than search, and only their model cards say so.
_E5_PROMPT = "query: "
_E5_NAME = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")


@dataclass(frozen=True)
class Dense:
    weights: Path
    activation: str

    def __call__(self, vectors: Any) -> Any:
        import torch

        linear = torch.nn.functional.linear(vectors, self._tensors["linear.weight"], self._tensors.get("linear.bias"))
        return getattr(torch.nn, self.activation)()(linear)

    @cached_property
    def _tensors(self) -> dict[str, Any]:
        from safetensors.torch import load_file

        return {key: tensor.float() for key, tensor in load_file(self.weights).items()}


@dataclass(frozen=True)
class Recipe:
    prompt: str = ""
    pools_prompt: bool = True
    poolings: tuple[str, ...] = ("mean",)
    layers: tuple[Dense, ...] = ()

    def revision_of(self, files: hub.ModelFiles) -> str:
        """Vectors are cached under this."""
        if self == Recipe():
            return files.revision
        layers = [[layer.activation, hashlib.sha256(layer.weights.read_bytes()).hexdigest()] for layer in self.layers]
        return hub.variant(files.revision, [self.prompt, self.pools_prompt, self.poolings, layers])

    def vectors(self, each_input: list[Any], prompt_tokens: int) -> Any:
        """From each input's states (tokens, width), with no padding, to a tensor (inputs, d) on the CPU."""
        import torch

        pooled = []
        for states in each_input:
            start = 0 if self.pools_prompt else min(prompt_tokens, len(states) - 1)
            positions = torch.arange(start + 1, len(states) + 1, device=states.device)[:, None]
            pooled.append(torch.cat([_POOLINGS[name](states[start:], positions) for name in self.poolings]))
        vectors = torch.stack(pooled).cpu()
        for layer in self.layers:
            vectors = layer(vectors)
        return vectors


def read_recipe(files: hub.ModelFiles) -> Recipe:
    """A plain transformer gets the mean of its tokens. A step that cannot be followed is refused by name."""
    try:
        return _read(files)
    except (AttributeError, KeyError, TypeError) as error:
        raise RunError(f"“{files.name}” has damaged sentence-transformers settings. Choose another encoder.") from error


def _read(files: hub.ModelFiles) -> Recipe:
    pooling, layers = files.json("1_Pooling/config.json") or {}, []
    modules = files.json("modules.json") or []
    for module in modules:
        step = module["type"].rpartition(".")[2]
        if step == "Pooling":
            pooling = files.json(f"{module['path']}/config.json") or {}
        elif step == "Dense":
            layers.append(_dense(files, module["path"]))
        elif step not in ("Transformer", "Dropout") and (step != "Normalize" or module is not modules[-1]):
            raise _cannot_follow(files, f"a {step} step")
    flagged = [name for name, flag in zip(_POOLINGS, _FLAGS, strict=True) if pooling.get(f"pooling_mode_{flag}")]
    named = pooling.get("pooling_mode") or flagged or "mean"
    poolings = (named,) if isinstance(named, str) else tuple(named)
    if unknown := [name for name in poolings if name not in _POOLINGS]:
        raise _cannot_follow(files, f"{unknown[0]} pooling")
    prompt = _prompt(files)
    return Recipe(prompt, pooling.get("include_prompt", True) or not prompt, poolings, tuple(layers))


def _prompt(files: hub.ModelFiles) -> str:
    settings = files.json("config_sentence_transformers.json") or {}
    prompts = settings.get("prompts") or {}
    if name := settings.get("default_prompt_name"):
        return prompts[name]
    is_e5 = prompts.get("query") == _E5_PROMPT or _E5_NAME.fullmatch(Path(files.name).name)
    return _E5_PROMPT if is_e5 else ""


def _dense(files: hub.ModelFiles, folder: str) -> Dense:
    settings, weights = files.json(f"{folder}/config.json"), files.file(f"{folder}/model.safetensors")
    if settings is None or weights is None:
        raise _cannot_follow(files, "a Dense step with no safetensors weights")
    if settings.get("use_residual") or settings.get("module_input_name", "sentence_embedding") != "sentence_embedding":
        raise _cannot_follow(files, "a Dense step that is residual or works on tokens")
    activation = settings.get("activation_function", "torch.nn.Tanh")
    if not activation.startswith("torch.") or activation.rpartition(".")[2] not in _ACTIVATIONS:
        raise _cannot_follow(files, f"the activation {activation}")
    return Dense(weights, activation.rpartition(".")[2])


def _cannot_follow(files: hub.ModelFiles, step: str) -> RunError:
    return RunError(
        f"“{files.name}” has {step}, which SEAL does not run. Choose another encoder, or bring its vectors in a column."
    )
