"""The command line: read the suite, ask the model, apply the gate, write the reports."""

from __future__ import annotations

import argparse
import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO, cast

from seal_runner.adapters.chat import CHAT
from seal_runner.adapters.host import ask
from seal_runner.adapters.interface import ModelSpec, RemotePredictor
from seal_runner.adapters.kinds import KINDS, load_predictor, spec_from_flags
from seal_runner.alignment import DEFAULT_BAND
from seal_runner.arguments import build_parser, parse_label_map, parse_thresholds
from seal_runner.baseline import Baseline, parse_baseline
from seal_runner.decision import DecisionRule
from seal_runner.errors import RunError
from seal_runner.files import BASELINE, digest, read_suite, render_inputs
from seal_runner.predictions import Prediction
from seal_runner.prompts import labels_as_prompted
from seal_runner.recording import add_build, save_build, update_baseline
from seal_runner.remote import Server
from seal_runner.reports.data import render_json
from seal_runner.reports.junit import render_junit
from seal_runner.reports.markdown import render_markdown
from seal_runner.reports.page import render_html
from seal_runner.reports.report import Report, printable
from seal_runner.reports.terminal import render_terminal
from seal_runner.resuming import CACHE_FOLDER, AnswerCache, PaidRun
from seal_runner.scoring import score
from seal_runner.suite import MARGIN, NOISE, SIGNIFICANT, Gate, Input, Suite, count_of
from seal_runner.textio import encode, json_line, read_text, write_text
from seal_runner.validation import check_band, check_gate

PASSED, FAILED, NOT_JUDGED = 0, 1, 2


def main(argv: Sequence[str] | None = None, home: Path | None = None) -> int:
    """``home`` is the folder that holds ``run.pyz``, which is the suite unless another is named."""
    options = build_parser(home or Path()).parse_args(argv)
    return run(options.folder, options)


def run(folder: Path, options: argparse.Namespace) -> int:
    """Do what the flags ask, and return the exit status."""
    # A run builds millions of small objects with no cycles, and the collector would scan them over and over.
    gc.disable()
    # A cancelled build unwinds as Ctrl+C does, which stops the model's process too.
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run(folder, options)
    except RunError as error:
        message = str(error)
    except KeyboardInterrupt:
        message = "Interrupted."
    except Exception as error:  # Python's own status would be 1, which means "the model is worse".
        traceback.print_exc()
        message = f"The runner failed: {error!r}"
    finally:
        gc.enable()
        signal.signal(signal.SIGTERM, on_terminate)
    _write(sys.stderr, "Error: " + "".join(printable(line) + "\n" for line in message.split("\n")))
    if options.json:
        _write(sys.stdout, json_line({"passed": False, "tests": [], "error": message}))
    return NOT_JUDGED


def _run(folder: Path, options: argparse.Namespace) -> int:
    spec = spec_from_flags(vars(options))
    has_model = spec is not None
    # An unset variable in CI makes --model "", which must not pass as a run that only pulls.
    if (spec and not spec.name) or not (has_model or options.write_inputs or options.pull):
        *flags, last = (kind.flag for kind in KINDS.values())
        raise RunError(f"Give a model, with one of {', '.join(flags)} or {last}.")
    _check_recording(options, has_model)
    _check_calls(spec, options)
    if options.pull:
        Server(options.suite_id or read_suite(folder).origin.get("suite")).pull(options.pull, folder)
    suite = read_suite(folder)
    if options.pull:
        _say(f"Pulled version {suite.origin.get('version')} into {folder}.")
    if options.write_inputs:
        write_text(options.write_inputs, render_inputs(suite))
        written = count_of(len(suite.inputs()), "input")
        _say(f'Wrote {written}. Add "scores" or "label" to each, then pass --predictions.')
    if spec is None:
        if options.json:
            _write(sys.stdout, json_line({"version": suite.origin.get("version"), "inputs": len(suite.inputs())}))
        return PASSED

    spec = _complete(spec, suite, options)
    if options.estimate:
        return _estimate(_paid_run(spec, suite, folder, options), options)
    report = _score(spec, replace(suite, gate=_gate(suite.gate, options)), folder, options)
    if options.add_baseline:
        return _add(report, folder, options)
    _write_files(report, folder, options)
    if options.push:
        _push(report, suite, options)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    _write(
        sys.stdout, render_json(report) if options.json else render_terminal(report, colour=colour, limit=options.show)
    )
    return PASSED if report.verdict.passed else FAILED


def _check_recording(options: argparse.Namespace, has_model: bool) -> None:
    if not options.add_baseline:
        return
    if not has_model:
        raise RunError("--add-baseline records a model's run, so give a model, as with --predictions FILE.")
    for flag in ("no_baseline", "update_baseline", "save_baseline", "junit", "markdown", "html"):
        if getattr(options, flag):
            raise RunError(f"--add-baseline records a build and judges nothing. Leave out --{flag.replace('_', '-')}.")


def _check_calls(spec: ModelSpec | None, options: argparse.Namespace) -> None:
    if options.estimate and not (spec and KINDS[spec.kind].is_remote):
        raise RunError("--estimate counts the calls to a server, so give --chat or --url.")
    if (options.prompt or options.chat_model) and not (spec and spec.kind == CHAT):
        raise RunError("--prompt and --chat-model are for a prompted model. Give its address with --chat URL.")


def _add(report: Report, folder: Path, options: argparse.Namespace) -> int:
    baseline, message = add_build(report, options.baseline or folder / BASELINE)
    if options.push:
        _push(report, read_suite(folder), options)
    record = {"passed": True, "tests": [], "summary": message, "baseline_builds": len(baseline.builds)}
    _write(sys.stdout, json_line(record) if options.json else printable(message) + "\n")
    return PASSED


def _score(spec: ModelSpec, suite: Suite, folder: Path, options: argparse.Namespace) -> Report:
    # Everything that can be refused is read before the model, which may take an hour.
    label_map, thresholds = parse_label_map(options.label_map), _thresholds(suite, options)
    band = None if options.neutral_band is None else tuple(options.neutral_band) or DEFAULT_BAND
    if band:
        check_band(band)
    baseline = _baseline(folder, options)
    model, predictions, notes = _predict(spec, suite, folder, options)
    report = score(
        suite,
        options.name or model,
        predictions,
        baseline,
        label_map=label_map,
        thresholds=thresholds,
        abstain_below=options.abstain_below,
        neutral_band=band,
        prompted=spec.kind == CHAT,
    )
    return replace(report, notes=[*report.notes, *notes])


def _thresholds(suite: Suite, options: argparse.Namespace) -> dict[str, float]:
    values = options.threshold
    if not suite.multi_label and (bare := [value for value in values if "=" not in value]):
        # One command often serves several suites, so this is no error.
        parse_thresholds(bare, suite.labels, multi_label=True)
        _say(f"Warning: --threshold {bare[0]} is for exact matches, and this suite has none. Give LABEL={bare[0]}.")
        values = [value for value in values if value not in bare]
    thresholds = parse_thresholds(values, suite.labels, suite.multi_label, suite.former_labels)
    DecisionRule(suite.labels, suite.multi_label, thresholds, options.abstain_below or None).check()
    return thresholds


def _gate(gate: Gate, options: argparse.Namespace) -> Gate:
    if options.margin is not None:
        gate = replace(gate, rule=MARGIN, margin=options.margin)
    if options.alpha is not None:
        gate = replace(gate, rule=NOISE if gate.rule == NOISE else SIGNIFICANT, alpha=options.alpha)
    check_gate(gate)
    return replace(gate, rule=options.rule or gate.rule)


def _baseline(folder: Path, options: argparse.Namespace) -> Baseline | None:
    path = options.baseline or folder / BASELINE
    may_be_new = options.add_baseline or not options.baseline
    if options.no_baseline or (may_be_new and not path.exists()):
        return None
    return parse_baseline(read_text(path), str(path))


def _complete(spec: ModelSpec, suite: Suite, options: argparse.Namespace) -> ModelSpec:
    prompt = spec.options.get("prompt_text") or ""
    return replace(
        spec,
        task=suite.task,
        labels=labels_as_prompted(prompt, dict.fromkeys(suite.labels, ""), suite.former_labels),
        multi_label=options.multi_label or suite.multi_label,
        batch_size=options.batch_size,
        timeout=options.timeout,
    )


def _predict(
    spec: ModelSpec, suite: Suite, folder: Path, options: argparse.Namespace
) -> tuple[str, dict[Input, Prediction], list[str]]:
    """A name for the model that is safe to publish, its predictions, and notes for the report."""
    if not KINDS[spec.kind].is_remote:
        return (*ask(spec, suite.inputs()), [])
    paid = _paid_run(spec, suite, folder, options)
    _say(paid.describe())
    # --name would otherwise hide which prompt was asked.
    asked = [f"Asked: {paid.model}."] if options.name and spec.kind == CHAT else []
    return paid.model, paid.finish(_say), asked + paid.notes()


def _paid_run(spec: ModelSpec, suite: Suite, folder: Path, options: argparse.Namespace) -> PaidRun:
    predictor = cast(RemotePredictor, load_predictor(spec))
    # A service with no revision may be another model by the next build, and kept answers would then pass a worse one.
    place = options.cache or (folder / CACHE_FOLDER if predictor.info.revision else None)
    cache = AnswerCache(place, predictor.fingerprint, afresh=options.no_cache) if place else None
    return PaidRun(predictor, suite.inputs(), cache)


def _estimate(paid: PaidRun, options: argparse.Namespace) -> int:
    record = {"calls": paid.cost.calls, "tokens": paid.cost.tokens, "cached": paid.cached}
    _write(sys.stdout, json_line(record) if options.json else paid.describe() + "\n")
    return PASSED


def _write_files(report: Report, folder: Path, options: argparse.Namespace) -> None:
    for path, render in [
        (options.junit, render_junit),
        (options.markdown, render_markdown),
        (options.html, render_html),
    ]:
        if path:
            write_text(path, render(report))
    if options.save_baseline:
        _say(save_build(report, options.save_baseline))
    if options.update_baseline:
        _say(update_baseline(report, options.baseline or folder / BASELINE))


def _push(report: Report, suite: Suite, options: argparse.Namespace) -> None:
    """The gate alone decides the exit status: a server that is down, or a fork with no token, blocks nobody."""
    try:
        server = Server(options.suite_id or suite.origin.get("suite"))
        _say(f"Pushed the result: {server.push(report, digest(suite), options.commit, options.branch)}")
    except RunError as error:
        _say(f"Warning: the result was not pushed. {error}")


def _say(message: str) -> None:
    _write(sys.stderr, printable(message) + "\n")


def _write(stream: TextIO, text: str) -> None:
    """UTF-8 whatever the locale says."""
    stream.flush()
    stream.buffer.write(encode(text))
    stream.flush()
