"""The runner's flags, shared by ``run.pyz`` and ``seal suite run``."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from seal_runner.adapters.kinds import KINDS
from seal_runner.errors import RunError
from seal_runner.labels import parse_mapping
from seal_runner.suite import RULES, quote
from seal_runner.textio import parse_json, read_text

DESCRIPTION = "Score a model on a regression suite. Exit 0: passed. Exit 1: failed. Exit 2: could not be judged."


def build_parser(home: Path) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="run.pyz", description=DESCRIPTION, allow_abbrev=False)
    parser.add_argument("folder", nargs="?", type=Path, default=home, help="the suite (default: this one)")
    add_arguments(parser)
    return parser


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model = parser.add_argument_group("the model (one of)").add_mutually_exclusive_group()
    for kind in KINDS.values():
        model.add_argument(kind.flag, metavar=kind.metavar, help=kind.help)
    model.add_argument("--write-inputs", type=Path, metavar="FILE", help="only list the inputs, to score elsewhere")

    add = parser.add_argument_group("reading the model's answers").add_argument
    add("--label-map", action="append", default=[], metavar="THEIRS=OURS", help="repeatable; or a JSON file of pairs")
    add_threshold_arguments(add)
    add(
        "--neutral-band", nargs="*", type=float, metavar="P", help="LOW HIGH (1/3 2/3): where a binary model is neutral"
    )
    for kind in KINDS.values():
        for flag, keywords in kind.options.items():
            add(flag, **keywords)
    add("--multi-label", action="store_true", help="a TEI model's labels are independent (implied by exact matches)")
    add_asking_arguments(add)
    add("--name", help="what reports and the history call this model")

    add = parser.add_argument_group("calls to --chat and --url").add_argument
    add_call_arguments(add)
    add("--estimate", action="store_true", help="only count the calls and tokens that the run would take")
    add("--cache", type=Path, metavar="DIR", help="keep answers here (default for --chat: the suite's .answers)")
    add("--no-cache", action="store_true", help="ask again for the answers that are kept")

    add = parser.add_argument_group("the gate").add_argument
    add("--baseline", type=Path, metavar="FILE", help="compare with this, not the suite's baseline.json")
    add("--no-baseline", action="store_true", help="apply only pins and ceilings")
    add("--add-baseline", action="store_true", help="judge nothing; record this run as one more equally good build")
    add("--update-baseline", action="store_true", help="if the run passes, record it in the baseline")
    add("--save-baseline", type=Path, metavar="FILE", help="start a baseline afresh, with this run as its one build")
    add("--rule", choices=RULES, help="how to compare with the baseline (default: the manifest's)")
    add("--margin", type=float, metavar="SHARE", help="allow each failure rate to rise this much, as in 0.02")
    add("--alpha", type=float, metavar="P", help="the false alarms allowed, for noise and significant")

    add = parser.add_argument_group("reports").add_argument
    add("--json", action="store_true", help="print one JSON object")
    add("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    add("--markdown", type=Path, metavar="FILE", help="write Markdown for a pull request")
    add("--html", type=Path, metavar="FILE", help="write one self-contained page")
    add("--show", type=_count, default=25, metavar="N", help="cases printed under each heading (25)")

    add = parser.add_argument_group("the SEAL server, at $SEAL_URL with $SEAL_TOKEN").add_argument
    add("--pull", nargs="?", const="latest", metavar="VERSION", help="first fetch this version (latest)")
    add("--push", action="store_true", help="send the result to the suite's history")
    add("--suite-id", type=int, metavar="ID", help="default: the manifest's")
    add("--commit", metavar="SHA", help="default: from CI's variables, or git")
    add("--branch", metavar="NAME", help="default: from CI's variables, or git")


def add_threshold_arguments(add: Callable[..., object]) -> None:
    about = "LABEL is the answer from probability P; repeatable. With several labels a row, a bare P is for all"
    add("--threshold", action="append", default=[], metavar="[LABEL=]P", help=about)
    add("--abstain-below", type=float, metavar="P", help="give no answer when the likeliest label is under P")


def add_asking_arguments(add: Callable[..., object]) -> None:
    add("--batch-size", type=_count, metavar="N", help="inputs in one call (32; 256 for --model)")
    add("--timeout", type=_seconds, default=600.0, metavar="SECONDS", help="the longest wait for an answer (600)")


def add_call_arguments(add: Callable[..., object]) -> None:
    add("--concurrency", type=_count, metavar="N", help="calls open at once (4 for --chat, 1 for --url)")


def parse_label_map(values: Sequence[str]) -> dict[str, str | None]:
    mapping: dict[str, str | None] = {}
    for value in values:
        if "=" in value:
            # Several pairs may share one flag, but a lone pair's labels may hold commas.
            mapping.update(parse_mapping(value.split(",") if value.count("=") > 1 else [value]))
            continue
        if not Path(value).is_file():
            raise RunError(f"--label-map takes THEIRS=OURS or a JSON file, not {quote(value)}.")
        pairs = parse_json(read_text(Path(value)), value)
        if not isinstance(pairs, dict) or not all(ours is None or isinstance(ours, str) for ours in pairs.values()):
            raise RunError(f'{value} must be a JSON object such as {{"LABEL_0": "negative"}}.')
        mapping.update(pairs)
    return mapping


def parse_thresholds(
    values: Sequence[str], labels: Sequence[str], multi_label: bool, former: Mapping[str, str] | None = None
) -> dict[str, float]:
    """A threshold for one label wins over one for all, in whichever order they come. ``former`` are old names."""
    thresholds: dict[str, float] = {}
    for value in sorted(values, key=lambda one: "=" in one):
        label, _, number = value.rpartition("=")
        label = (former or {}).get(label, label)
        if label and label not in labels:
            raise RunError(f"--threshold names the unknown label {quote(label)}.")
        if not 0 <= _number(number) <= 1:
            raise RunError(f"--threshold takes a probability from 0 to 1, or LABEL=P, not {quote(value)}.")
        if not label and not multi_label:
            raise RunError(f"With one label a row, --threshold names its label, as in LABEL={value}.")
        thresholds.update(dict.fromkeys([label] if label else labels, float(number)))
    return thresholds


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def _seconds(text: str) -> float:
    if not 0 < _number(text) <= 1e6:
        raise argparse.ArgumentTypeError("must be a number of seconds, above 0 and up to 1,000,000")
    return float(text)
