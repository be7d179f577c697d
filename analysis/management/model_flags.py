"""The flags with which a command is given a model. They are the runner's."""

from argparse import ArgumentParser
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seal_platform.errors import BadInput
from seal_runner.adapters.interface import ModelSpec
from seal_runner.adapters.kinds import KINDS, spec_from_flags
from seal_runner.arguments import add_asking_arguments, add_call_arguments


def add_model_arguments(parser: ArgumentParser, title: str) -> None:
    group = parser.add_argument_group(title)
    one_of, add = group.add_mutually_exclusive_group(), group.add_argument
    for kind in KINDS.values():
        one_of.add_argument(kind.flag, metavar=kind.metavar, help=kind.help)
    for kind in KINDS.values():
        for flag, keywords in kind.options.items():
            add(flag, **keywords)
    add_asking_arguments(add)
    add_call_arguments(add)


def model_from(options: Mapping[str, Any]) -> ModelSpec | None:
    spec = spec_from_flags(options)
    # Scripts pass --model "" to mean no model. With any other flag, it is a variable that was left unset.
    if options["model"] == "":
        spec = None
    if spec and not spec.name.strip():
        raise BadInput(f"{KINDS[spec.kind].flag} is empty. Give its {KINDS[spec.kind].metavar}, or leave it out.")
    for kind in KINDS.values():
        given = [flag for flag in kind.options if options.get(flag.lstrip("-").replace("-", "_"))]
        if given and not (spec and spec.kind == kind.name):
            raise BadInput(f"{given[0]} goes with {kind.flag} {kind.metavar}.")
    return spec and replace(spec, batch_size=options["batch_size"], timeout=options["timeout"])
