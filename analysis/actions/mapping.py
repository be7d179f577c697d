"""Settling which of the project's labels each of a run's labels stands for, or asking a person."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from analysis.models.runs import ModelRun, RunSource, RunState
from analysis.queries.runs import earlier_runs_with
from seal_platform.errors import BadInput
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import ensure_labels
from seal_platform.projects.models import Mode
from seal_runner.labels import match_labels
from seal_runner.mapping import LabelMapping, LabelsUnclear, map_answers, respelled, with_old_names
from seal_runner.strays import OTHER_ANSWERS, PLACEHOLDERS


def settle_mapping(
    run: ModelRun, given: LabelMapping, adopt_labels: bool = False, *, unused: Collection[str] = ()
) -> dict[str, str | None]:
    """Every model label's target, with any new labels added to the project. Raises LabelsUnclear if in doubt.

    `adopt_labels` lets the project gain the model's further classes, but never a stray answer.
    """
    known, former = run.project.label_names(), run.project.naming().former
    given = with_old_names(respelled(given, run.model_labels), run.model_labels, known, former)
    _check_names(given, run.model_labels, known)
    try:
        mapping = map_answers(
            run.model_labels, known, given, strays=run.stray_counts, unused=unused, may_add=adopt_labels
        )
    except LabelsUnclear as unclear:
        raise _question(run, unclear, given) from None
    targets = [target for target in mapping.values() if target is not None]
    if len(set(targets)) < min(len(run.classes), 1 if run.project.mode == Mode.MULTI else 2):
        raise BadInput("With this mapping the model would give every row the same answer. Match more of its labels.")
    if not targets:
        raise BadInput("None of the model's answers is a label. Add the labels to the project, or map its answers.")
    if added := ensure_labels(run.project, targets):
        record(run.project, run.created_by, "labels.added", f"added the labels {', '.join(added)}", labels=added)
    return mapping


def last_mapping(run: ModelRun) -> LabelMapping:
    """How this same model's labels were last matched. A file's predictions could be any model's, so they have none."""
    earlier = earlier_runs_with(run.project, run.classes) if run.source == RunSource.MODEL else []
    same = (each for each in earlier if (each.source, each.model_name) == (run.source, run.model_name))
    return _applying_to(run, next((each.mapping for each in same), {}))


def raise_if_unmapped(run: ModelRun) -> None:
    """Put the question of a run that waits for its mapping, for a caller that has no page to put it on."""
    if run.state == RunState.UNMAPPED:
        match = match_labels(run.classes, run.project.label_names())
        raise _question(
            run, LabelsUnclear(match, [label for label, ours in match.mapping.items() if ours != label]), {}
        )


def _applying_to(run: ModelRun, mapping: LabelMapping) -> dict[str, str | None]:
    """Another run's mapping, without the stray answers that only that run gave."""
    return {label: target for label, target in mapping.items() if label in run.model_labels and label != OTHER_ANSWERS}


def _question(run: ModelRun, unclear: LabelsUnclear, given: LabelMapping) -> LabelsUnclear:
    """Suggests what was last chosen for these labels, and says how to answer."""
    match = unclear.match
    if earlier := earlier_runs_with(run.project, run.classes):
        suggestion = {**match.mapping, **_applying_to(run, earlier[0].mapping), **given}
        match = replace(match, mapping=suggestion)
    in_doubt = [
        label for label in unclear.match.mapping if label in unclear.unknown or (match.guessed and label not in given)
    ]
    pairs = [shlex.quote(f"{label}={match.mapping[label] or 'LABEL'}") for label in in_doubt]
    flags = " ".join(f"--map {pair}" for pair in pairs[:6]) + (" …" if len(pairs) > 6 else "")
    message = (
        f"{unclear.match.explain()} Say which is which with a mapping (on the command line: {flags}), "
        "or choose a model that was trained for these labels."
    )
    return LabelsUnclear(match, unclear.unknown, message)


def _check_names(mapping: LabelMapping, model_labels: Sequence[str], known: Sequence[str]) -> None:
    """A target may be new to the project only under the model's own name for it, so that a typo adds no label."""
    for label, target in mapping.items():
        if label not in model_labels:
            raise BadInput(f"The model has no label “{label}”. Its labels are: {', '.join(model_labels[:30])}.")
        if (known and target not in (None, label, *known)) or target in PLACEHOLDERS:
            raise BadInput(f"“{target}” is not a label of the data. Its labels are: {', '.join(known[:30])}.")
