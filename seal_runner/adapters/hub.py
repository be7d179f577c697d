"""Finding and loading Hugging Face models without running anything that came with them.

Only JSON, vocabularies and safetensors weights are fetched: never Python files, and never pickled weights.
"""

from __future__ import annotations

import hashlib
import importlib.util
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seal_runner.errors import RunError

HUB_TIMEOUT_SECONDS = 5
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?(@\w[\w./+-]{0,99})?", re.ASCII)
_SETTINGS_SUFFIXES = (".json", ".txt", ".model", ".codes", ".jinja")
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
_POOLING = "1_Pooling/config.json"


class Unavailable(RunError):
    """The model may be fine, but this machine lacks the libraries or the network to get it."""


@dataclass(frozen=True)
class ModelFiles:
    """One exact version of a model. `folder` holds its settings, and its weights unless some are still `to_fetch`."""

    name: str
    revision: str
    folder: Path
    config: dict[str, Any]
    to_fetch: tuple[str, ...] = ()


def pinned(name: str, revision: str) -> str:
    """A name that `locate` resolves to this same version later. A folder can only be checked afterwards."""
    return name if not revision or is_folder(name) else f"{name}@{revision.partition('+')[0]}"


def variant(revision: str, settings: Any) -> str:
    """The revision of a model whose results also depend on `settings`, which is anything that JSON can hold."""
    digest = hashlib.sha256(json.dumps([revision, settings]).encode()).hexdigest()
    return f"{revision.partition('+')[0]}+{digest[:12]}"


def is_folder(name: str) -> bool:
    """Whether loading this name would read a folder of this machine and not the hub."""
    return not _HUB_NAME.fullmatch(name) or Path(name).is_dir()


def missing_libraries() -> list[str]:
    return [module for module in ("torch", "transformers") if importlib.util.find_spec(module) is None]


def locate(name: str) -> ModelFiles:
    """Resolve a hub name, `name@revision` or a folder. Reads the model's settings, and no weights are loaded."""
    if missing := missing_libraries():
        raise Unavailable(
            f"Running “{name}” needs {' and '.join(missing)}. Install SEAL's “models” extra (pip install '.[models]' "
            "in its checkout), or: pip install torch transformers"
        )
    return _locate_folder(name) if is_folder(name) else _locate_on_hub(name)


def _locate_folder(name: str) -> ModelFiles:
    try:
        folder = Path(name).expanduser()
        has_config = bool(name.strip()) and (folder / "config.json").is_file()
    except (OSError, RuntimeError):
        has_config = False
    if not has_config:
        raise RunError(
            f"“{name}” is neither a Hugging Face name, such as “owner/model”, nor a folder with a config.json. "
            "Check the spelling, or save the model there with save_pretrained()."
        )
    files = sorted(path for path in folder.iterdir() if path.is_file() and _is_wanted(path.name))
    _require_safetensors(name, [path.name for path in files])
    # The contents are the revision, so that a model trained again into the same folder is not served from a cache.
    digest = hashlib.sha256()
    for path in files:
        digest.update(path.name.encode())
        with path.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    return ModelFiles(str(folder.resolve()), digest.hexdigest()[:40], folder, _read_config(name, folder))


def _locate_on_hub(name: str) -> ModelFiles:
    from huggingface_hub import HfApi

    repository, _, revision = name.partition("+")[0].partition("@")
    downloaded = _downloaded(repository, revision or "main")
    if downloaded and downloaded.revision == revision:
        return downloaded
    try:
        # One short request decides whether there is a network; the download functions would retry for minutes.
        info = HfApi().model_info(repository, revision=revision or "main", timeout=HUB_TIMEOUT_SECONDS)
    except Exception as error:
        if downloaded:
            return downloaded
        raise _hub_refusal(name, error) from error
    if downloaded and downloaded.revision == info.sha:
        return downloaded
    if not revision and not any(_is_weights(file.rfilename) for file in info.siblings or ()):
        info = _converted_copy(repository) or info
    wanted = tuple(file.rfilename for file in info.siblings or () if _is_wanted(file.rfilename))
    if "config.json" not in wanted:
        raise RunError(f"“{name}” has no config.json, so it is not a transformers model. Choose another.")
    _require_safetensors(name, wanted)
    folder = _fetch(repository, info.sha, "config.json").parent
    if not revision:
        # Recorded as the hub's own client does, so that the bare name resolves with no network.
        references = folder.parents[1] / "refs"
        references.mkdir(exist_ok=True)
        (references / "main").write_text(info.sha)
    return ModelFiles(repository, info.sha, folder, _read_config(name, folder), wanted)


def _downloaded(repository: str, revision: str) -> ModelFiles | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(repository, "config.json", revision=revision)
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    index = folder / "model.safetensors.index.json"
    weights = json.loads(index.read_bytes())["weight_map"].values() if index.is_file() else ["model.safetensors"]
    has_tokenizer = any(
        path.name.startswith(("tokenizer", "vocab")) or path.suffix == ".model" for path in folder.iterdir()
    )
    if not (has_tokenizer and all((folder / file).is_file() for file in weights)):
        return None
    return ModelFiles(repository, folder.name, folder, _read_config(repository, folder))


def _converted_copy(repository: str) -> Any:
    """Older models have only pickled weights, but the hub's own bot has often proposed a safetensors copy."""
    from huggingface_hub import HfApi

    api = HfApi()
    try:
        for proposal in api.get_repo_discussions(repository, author="SFconvertbot", discussion_type="pull_request"):
            if proposal.author == "SFconvertbot":
                return api.model_info(repository, revision=proposal.git_reference, timeout=HUB_TIMEOUT_SECONDS)
    except Exception:
        return None
    return None


def _hub_refusal(name: str, error: Exception) -> RunError:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (400, 401, 403, 404) or isinstance(error, ValueError):
        return RunError(
            f"Hugging Face has no model “{name}” that this machine may read. Check the spelling (“owner/model”). "
            "For a private or gated model, set HF_TOKEN."
        )
    return Unavailable(
        f"“{name}” is not downloaded, and Hugging Face could not be reached. Check the network, "
        "or give a folder that holds the model."
    )


def _is_wanted(file: str) -> bool:
    return file == _POOLING or ("/" not in file and (file.endswith(_SETTINGS_SUFFIXES) or _is_weights(file)))


def _is_weights(file: str) -> bool:
    return _WEIGHTS.fullmatch(file) is not None


def _require_safetensors(name: str, files: Sequence[str]) -> None:
    if not any(map(_is_weights, files)):
        raise RunError(
            f"“{name}” has no model.safetensors. Pickled weights can run code when they are read, so they are never "
            "loaded. If you trust the model, load it yourself, save it with save_pretrained(), and give that folder."
        )


def _fetch(repository: str, revision: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:
        raise _hub_refusal(repository, error) from error


def _read_config(name: str, folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (ValueError, TypeError) as error:
        raise RunError(f"The config.json of “{name}” is damaged: {error}") from error


def load(files: ModelFiles, auto_class: str) -> tuple[Any, Any]:
    """The tokenizer, and the model as transformers' `auto_class`: in float32, on a GPU when there is one."""
    # Weights come last, so that a folder that has them is complete.
    for file in sorted(files.to_fetch, key=_is_weights):
        _fetch(files.name, files.revision, file)
    import torch
    import transformers

    safely = {"trust_remote_code": False, "local_files_only": True}
    try:
        with _quiet():
            tokenizer = transformers.AutoTokenizer.from_pretrained(files.folder, **safely)
            model, report = getattr(transformers, auto_class).from_pretrained(
                files.folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **safely
            )
    except Exception as error:
        if "auto_map" in files.config:
            raise RunError(
                f"“{files.name}” needs code of its own, and remote code is never run. Run it yourself, and bring its "
                "predictions in a file."
            ) from error
        raise RunError(f"“{files.name}” could not be loaded: {str(error).splitlines()[0]}") from error
    # transformers fills absent weights with random numbers, which would give confident nonsense.
    absent = sorted(key for key in report["missing_keys"] if not key.startswith("pooler."))
    if absent:
        raise RunError(f"“{files.name}” was not trained for this task: it has no {absent[0]}. Choose another model.")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise RunError(f"“{files.name}” has no tokenizer files. Save the tokenizer beside it with save_pretrained().")
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    return tokenizer, model.to(device).eval()


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def token_limit(tokenizer: Any, model: Any) -> int:
    """The most tokens that the model reads. A tokenizer saved without a limit reports an enormous one."""
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    # RoBERTa and its kin number positions from after the padding token.
    padding_index = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None)
    if positions > 0 and padding_index is not None:
        positions -= padding_index + 1
    return min((limit for limit in (tokenizer.model_max_length, positions) if 0 < limit < 10**6), default=512)


def length_sorted_batches(lengths: Sequence[int], tokens_per_batch: int = 1024) -> list[list[int]]:
    """Indices, shortest first, in batches that hold at most `tokens_per_batch` tokens when padded (or one input)."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batches and (len(batches[-1]) + 1) * lengths[index] <= tokens_per_batch:
            batches[-1].append(index)
        else:
            batches.append([index])
    return batches
