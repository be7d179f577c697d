"""The one list of the kinds of model. Flags, forms and jobs are all made from it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seal_runner.adapters import chat, command, file, function, pretrained, url, zero_shot
from seal_runner.adapters.interface import ModelKind, ModelSpec, Predictor
from seal_runner.errors import RunError
from seal_runner.suite import quote
from seal_runner.textio import read_text

KINDS = {
    kind.name: kind
    for kind in (file.KIND, pretrained.KIND, zero_shot.KIND, function.KIND, command.KIND, url.KIND, chat.KIND)
}


def load_predictor(spec: ModelSpec) -> Predictor:
    if spec.kind not in KINDS:
        raise RunError(f"{quote(spec.kind)} is not a kind of model. Choose from: {', '.join(KINDS)}.")
    return KINDS[spec.kind].load(spec)


def load_on_site(spec: ModelSpec) -> Predictor:
    """For a worker, which must not run a user's code whatever a job or a stored run names."""
    if spec.kind not in site_kinds():
        raise RunError(f"The site never runs a model of the kind {quote(spec.kind)}. Run it with seal analyze.")
    return load_predictor(spec)


def site_kinds() -> dict[str, ModelKind]:
    return {name: kind for name, kind in KINDS.items() if kind.on_site}


def spec_from_flags(flags: Mapping[str, Any], kinds: Mapping[str, ModelKind] = KINDS) -> ModelSpec | None:
    """The model that parsed flags name, if they name one. Its name may be blank."""
    for kind in kinds.values():
        if (name := flags.get(_destination(kind.flag))) is not None:
            own = {_destination(flag): flags.get(_destination(flag)) for flag in kind.options}
            for flag, key in kind.files.items():
                if (path := own.pop(_destination(flag))) is not None:
                    own[key] = read_text(Path(path))
            return ModelSpec(name=name, kind=kind.name, options=own, concurrency=flags.get("concurrency"))
    return None


def _destination(flag: str) -> str:
    """The name under which argparse keeps a flag's value."""
    return flag.lstrip("-").replace("-", "_")
