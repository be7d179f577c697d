"""How an exported suite's snippets run the baseline's own model."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from analysis.chosen_model import ChosenModel
from seal_runner.adapters.kinds import KINDS, site_kinds
from seal_runner.adapters.zero_shot import ZERO_SHOT
from seal_runner.textio import json_document

LABEL_MAP, PROMPT = "label_map.json", "prompt.txt"
FROM_A_FILE = "--predictions predictions.jsonl"
_HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*(/[\w.-]+)?(@[\w.-]+)?", re.ASCII)


@dataclass(frozen=True)
class ModelFlags:
    """The runner's flags, quoted for a shell, and the texts of the files that they name."""

    flags: str = FROM_A_FILE
    files: dict[str, str] = field(default_factory=dict)
    is_remote: bool = False


def model_flags(folder: str, chosen: ChosenModel | None, label_map: Mapping[str, str | None] | None) -> ModelFlags:
    """A model that CI cannot reach by a name or an address is given as a file of predictions."""
    files = {LABEL_MAP: json_document(dict(sorted(label_map.items())))} if label_map else {}
    mapped = f" --label-map {folder}/{LABEL_MAP}" if label_map else ""
    flags = _flags(folder, chosen) if chosen else ""
    # A workflow would read these as its own syntax, inside quotes too.
    if not (chosen and flags) or "${{" in flags or not flags.isprintable():
        return ModelFlags(FROM_A_FILE + mapped, files)
    return ModelFlags(flags + mapped, files | ({PROMPT: chosen.prompt} if chosen.prompt else {}), chosen.is_remote)


def _flags(folder: str, chosen: ChosenModel) -> str:
    if not (chosen.is_remote or (chosen.kind in site_kinds() and _HUB_NAME.fullmatch(chosen.name))):
        return ""
    given = [
        (KINDS[chosen.kind].flag, chosen.name),
        ("--chat-model", chosen.options.get("chat_model")),
        ("--prompt", chosen.prompt and f"{folder}/{PROMPT}"),
        ("--url-format", chosen.options.get("url_format")),
        ("--hypothesis", chosen.options.get("hypothesis")),
    ]
    if chosen.kind == ZERO_SHOT:
        given += [("--describe", f"{label}={text}") for label, text in chosen.labels if text]
        given += [("--describe", pair) for pair in chosen.options.get("describe", ())]
    return shlex.join(part for flag, value in given if value for part in (flag, value))
