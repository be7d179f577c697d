"""Finding and loading Hugging Face models without running anything that came with them.

Only JSON, vocabularies and safetensors weights are fetched: never Python files, and never pickled weights.
"""

from __future__ import annotations

import hashlib
import importlib.util
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seal_runner.adapters import formats, peft_adapter
from seal_runner.adapters.conversions import find_conversion, known_conversion
from seal_runner.adapters.device import working_device
from seal_runner.errors import RunError

HUB_TIMEOUT_SECONDS = 5
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?(@\w[\w./+-]{0,99})?", re.ASCII)
BaseCheck = Callable[[str, str], None]
"""Given the names of an adapter and of its base model, it raises if that base may not be fetched."""
_BASE_CHECK: ContextVar[BaseCheck | None] = ContextVar("base_check", default=None)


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
    # Its files' names, whether or not they are ever fetched.
    listed: tuple[str, ...] = ()
    # For a PEFT adapter, the model that it is laid over.
    base: ModelFiles | None = None

    def file(self, name: str) -> Path | None:
        """One of its files, fetched if need be."""
        path = self.folder / name
        if name in self.to_fetch and not path.is_file():
            return _fetch(self.name, self.revision, name)
        return path if path.is_file() and not Path(name).is_absolute() and ".." not in name else None

    def fetch(self) -> None:
        """Download what is missing. Weights come last, so that a folder that has them is complete."""
        for name in sorted(self.to_fetch, key=formats.is_weights):
            self.file(name)

    def json(self, name: str) -> Any:
        """None if it has no such file."""
        try:
            return json.loads(path.read_bytes()) if (path := self.file(name)) else None
        except ValueError as error:
            raise RunError(f"The {name} of “{self.name}” is damaged: {error}") from error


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
            "in its checkout), or: pip install torch 'transformers[sentencepiece]'"
        )
    files = _find(name)
    return _with_base(files, may_read_folders=is_folder(name)) if formats.is_adapter(files.listed) else files


@contextmanager
def checking_bases(check: BaseCheck) -> Iterator[None]:
    """Only an adapter's own files name its base, so whoever limits downloads is asked while it is located."""
    before = _BASE_CHECK.set(check)
    try:
        yield
    finally:
        _BASE_CHECK.reset(before)


def _find(name: str) -> ModelFiles:
    return _locate_folder(name) if is_folder(name) else _locate_on_hub(name)


def _with_base(adapter: ModelFiles, may_read_folders: bool) -> ModelFiles:
    name = peft_adapter.base_name(adapter.name, adapter.config)
    # Whoever may name only hub models must not reach this machine's folders through one.
    if is_folder(name) and not may_read_folders:
        raise RunError(f"“{adapter.name}” is a PEFT adapter for “{name}”, which is not on the hub. Choose another.")
    if check := _BASE_CHECK.get():
        check(adapter.name, name)
    try:
        base = _find(name)
    except RunError as error:
        raise type(error)(f"“{adapter.name}” is a PEFT adapter. Its base model is needed too: {error}") from error
    if formats.is_adapter(base.listed):
        raise RunError(f"The base model of “{adapter.name}” is itself an adapter. Merge them, and give that folder.")
    for file in sorted(adapter.to_fetch, key=lambda file: file == peft_adapter.WEIGHTS):
        adapter.file(file)
    config = peft_adapter.adapted_config(adapter.json(formats.CONFIG) or base.config, adapter.config, adapter.folder)
    return replace(adapter, revision=variant(adapter.revision, base.revision), config=config, to_fetch=(), base=base)


def _locate_folder(name: str) -> ModelFiles:
    try:
        folder = Path(name).expanduser()
        listed = formats.files_in(folder) if name.strip() else ()
    except (OSError, RuntimeError, ValueError):
        listed = ()
    if formats.settings_file(listed) not in listed:
        raise RunError(
            f"“{name}” is neither a Hugging Face name, such as “owner/model”, nor a folder with a config.json. "
            "Check the spelling, or save the model there with save_pretrained()."
        )
    formats.require_safetensors(name, listed)
    # The contents are the revision, so that a model trained again into the same folder is not served from a cache.
    digest = hashlib.sha256()
    for file in formats.wanted(listed):
        digest.update(file.encode())
        with (folder / file).open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    return _model_files(str(folder.resolve()), digest.hexdigest()[:40], folder, listed)


def _locate_on_hub(name: str) -> ModelFiles:
    repository, _, revision = name.partition("+")[0].partition("@")
    downloaded = _downloaded(repository, revision or "main")
    if downloaded and downloaded.revision == revision:
        return downloaded
    try:
        commit, listed = _look_up(repository, revision or "main")
    except RunError:
        if downloaded := downloaded or (None if revision else _downloaded_conversion(repository)):
            return downloaded
        raise
    if downloaded and downloaded.revision == commit:
        # transformers itself leaves out the files that only sentence-transformers reads.
        return replace(downloaded, listed=listed, to_fetch=tuple(filter(formats.ENCODER_PART.fullmatch, listed)))
    settings = formats.settings_file(listed)
    if settings not in listed:
        raise RunError(f"“{name}” has no config.json, so it is not a transformers model. Choose another.")
    # Asked for by the name given, the library notes what that stands for, and can then resolve it with no network.
    folder = _fetch(repository, revision or "main", settings).parent
    if not revision and not formats.has_safetensors(listed) and (converted := find_conversion(repository, commit)):
        commit, listed = _look_up(repository, converted)
    formats.require_safetensors(name, listed)
    if folder.name != commit:
        folder = _fetch(repository, commit, settings).parent
    return replace(_model_files(repository, commit, folder, listed), to_fetch=formats.wanted(listed))


def _look_up(repository: str, revision: str) -> tuple[str, tuple[str, ...]]:
    """The commit, and its files."""
    from huggingface_hub import HfApi

    try:
        # One short request decides whether there is a network; the download functions would retry for minutes.
        info = HfApi().model_info(repository, revision=revision, timeout=HUB_TIMEOUT_SECONDS)
    except Exception as error:
        raise _hub_refusal(repository if revision == "main" else f"{repository}@{revision}", error) from error
    return info.sha, tuple(file.rfilename for file in info.siblings or ())


def _snapshot(repository: str, revision: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = (
        try_to_load_from_cache(repository, file, revision=revision) for file in (formats.CONFIG, peft_adapter.SETTINGS)
    )
    return next((Path(path).parent for path in found if isinstance(path, str)), None)


def _downloaded(repository: str, revision: str) -> ModelFiles | None:
    if not (folder := _snapshot(repository, revision)):
        return None
    listed = formats.files_in(folder)
    index = folder / "model.safetensors.index.json"
    weights = json.loads(index.read_bytes())["weight_map"].values() if index.is_file() else ["model.safetensors"]
    is_whole = formats.has_tokenizer(listed) and set(weights) <= set(listed)
    if not (peft_adapter.WEIGHTS in listed if formats.is_adapter(listed) else is_whole):
        return None
    return _model_files(repository, folder.name, folder, listed)


def _downloaded_conversion(repository: str) -> ModelFiles | None:
    main = _snapshot(repository, "main")
    converted = known_conversion(repository, main.name) if main else None
    return _downloaded(repository, converted) if converted else None


def _model_files(name: str, revision: str, folder: Path, listed: tuple[str, ...]) -> ModelFiles:
    files = ModelFiles(name, revision, folder, {}, listed=listed)
    config = files.json(formats.settings_file(listed))
    if not isinstance(config, dict):
        raise RunError(f"The {formats.settings_file(listed)} of “{name}” is damaged: it is not a JSON object.")
    return replace(files, config=config)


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


def _fetch(repository: str, revision: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:
        raise _hub_refusal(repository, error) from error


def load(files: ModelFiles, auto_class: str) -> tuple[Any, Any]:
    """The tokenizer, and the model as transformers' `auto_class`: in float32, on a GPU when there is one."""
    whole = files.base or files
    whole.fetch()
    import torch
    import transformers

    safely = {"trust_remote_code": False, "local_files_only": True}
    # An adapter brings a head of its own, which need not be the size of its base's.
    labels = files.config.get("id2label")
    head = {"num_labels": len(labels), "ignore_mismatched_sizes": True} if files.base and labels else {}
    try:
        with _quiet():
            folder = (files if formats.has_tokenizer(files.listed) else whole).folder
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely)
            model, report = getattr(transformers, auto_class).from_pretrained(
                whole.folder,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
                **safely,
                **head,
            )
            # transformers fills absent weights with random numbers, which would give confident nonsense.
            unfilled = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
            unfilled -= set(peft_adapter.weight_shapes(files.folder) if files.base else ())
            absent = sorted(key for key in unfilled if not key.startswith("pooler."))
            if files.base and not absent:
                model = peft_adapter.merged(model, files.folder)
    except Exception as error:
        if "auto_map" in files.config:
            raise RunError(
                f"“{files.name}” needs code of its own, and remote code is never run. Run it yourself, and bring its "
                "predictions in a file."
            ) from error
        raise RunError(f"“{files.name}” could not be loaded: {_reason(error, whole)}") from error
    if absent:
        raise RunError(f"“{files.name}” was not trained for this task: it has no {absent[0]}. Choose another model.")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise RunError(f"“{files.name}” has no tokenizer files. Save the tokenizer beside it with save_pretrained().")
    return tokenizer, model.to(working_device()).eval()


def _reason(error: Exception, files: ModelFiles) -> str:
    # transformers takes a SentencePiece file that it lacks the libraries to read for one of tiktoken's.
    if "tiktoken" in str(error) and not any("tiktoken" in file for file in files.listed):
        return "its tokenizer needs sentencepiece and protobuf. Run: pip install 'transformers[sentencepiece]'"
    return str(error).strip().partition("\n")[0]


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
