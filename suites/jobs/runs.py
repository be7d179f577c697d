from collections.abc import Callable
from contextlib import suppress
from typing import cast

from analysis.models.runs import ModelRun
from seal_platform.errors import BadInput
from seal_platform.jobs.artifacts import open_file
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.models import Artifact
from seal_platform.projects.access import find
from seal_platform.projects.models import User
from seal_runner import suite as runner
from seal_runner.adapters.chat import CHAT
from seal_runner.baseline import Baseline
from seal_runner.decision import DecisionRule
from seal_runner.predictions import Prediction, read_predictions
from seal_runner.reports.report import Report
from seal_runner.scoring import score
from seal_runner.textio import decode
from suites.actions.baselines import RepeatedBuild, add_build, set_baseline
from suites.actions.inference import ask_model
from suites.actions.results import store_result
from suites.actions.runs import SuiteRunParams
from suites.actions.training import OverlapParams
from suites.actions.versions import NotShown, freeze, prepare_freeze
from suites.models.suites import Suite
from suites.models.versions import SuiteVersion
from suites.queries.baselines import BaselineModel, baseline_for, run_predictions, run_rule
from suites.queries.drafts import load_draft
from suites.queries.problems import problems_of
from suites.queries.versions import load_baseline, load_version, threshold_warnings


def run_suite(context: JobContext[SuiteRunParams]) -> dict[str, object]:
    user, params = cast(User, context.user), context.params
    given = find(SuiteVersion, params.version) if params.version else None
    suite = given.suite if given else find(Suite, params.suite)
    latest = suite.versions.first()
    if given:
        report, as_baseline = _score(context, load_version(given), load_baseline(given)), params.as_baseline
    else:
        store_version, report, as_baseline = _run_draft(context, user, suite)
    # All or nothing: a cancelled run must not leave a version whose baseline is its own failures.
    with context.interim():
        version = given or store_version()
        # The key makes a retried job find its own result again.
        key = f"job-{context.job.pk}"
        chosen = params.chosen_model
        ran = {"hub_model": chosen.hub_model, "chosen_model": chosen.to_json()} if chosen else {}
        result = store_result(user, version, report, key, label_map=params.label_map, **ran)
        if as_baseline:
            set_baseline(user, version.suite, result=result)
    url, note = result.get_absolute_url(), f"{result} is the baseline"
    told: dict[str, object] = {}
    notices = []
    if params.add_to_baseline:
        note = f"Added {result} to the baseline"
        try:
            add_build(user, version.suite, result=result)
        except RepeatedBuild as repeat:
            note, told, notices = "", {"message": str(repeat)}, [str(repeat)]
    if as_baseline or params.add_to_baseline:
        try:
            notices += threshold_warnings(latest, freeze(user, version.suite, note, shown=params.shown))
        except NotShown:
            url = version.suite.freeze_url(note)
    delete_upload(params)
    warnings = problems_of(version.suite).warnings if as_baseline or not given else []
    return {"url": url, "result": result.pk, "passed": result.passed, "warnings": warnings, "notices": notices, **told}


def _run_draft(
    context: JobContext[SuiteRunParams], user: User, suite: Suite
) -> tuple[Callable[[], SuiteVersion], Report, bool]:
    """Score first and freeze after, so that a failed run leaves no version, and a new baseline needs only one."""
    params = context.params
    while True:
        draft = load_draft(suite)
        model = baseline_for(suite, draft)
        report = _score(context, draft, model.baseline)
        # People go on writing tests while a model runs.
        if Suite.objects.filter(pk=suite.pk, edits=suite.edits).exists():
            break
        suite = find(Suite, suite.pk)
    # A run on a dataset stays the baseline, since it also covers the rows that are added later.
    chosen = params.chosen_model
    is_own_model = chosen is not None and chosen.is_same_model(model.chosen) and suite.baseline_run_id is None
    is_alone = not params.add_to_baseline and suite.baseline_builds.count() == 1
    as_baseline = params.as_baseline or (is_own_model and is_alone and _only_adds_cases(report))
    if not params.trial:
        new = BaselineModel(report.as_baseline(), chosen, params.label_map) if as_baseline else model
        note = f"{report.model} is the baseline" if as_baseline else ""
        context.progress(note="Freezing the suite")
        with suppress(NotShown):
            return prepare_freeze(user, suite, draft, new, note, shown=params.shown), report, as_baseline
    return prepare_freeze(user, suite, draft, model, trial=True), report, params.as_baseline


def _only_adds_cases(report: Report) -> bool:
    """Whether the run equals the baseline and covers more. The baseline's own model then extends it."""
    tests = report.verdict.tests
    differs = any(test.newly_failing or test.newly_fixed for test in tests)
    return not differs and sum(test.compared for test in tests) < len(report.suite.cases)


def _score(context: JobContext[SuiteRunParams], suite: runner.Suite, baseline: Baseline | None) -> Report:
    params = context.params
    if chosen := params.chosen_model:
        name = str(chosen)
        context.progress(note=f"{'Asking' if chosen.is_remote else 'Loading'} {name}")
        predictions, notes = ask_model(cast(User, context.user), suite, chosen, context)
    else:
        (name, predictions), notes = _stored_predictions(params, suite), []
    own = run_rule(find(ModelRun, params.run), suite) if params.run else DecisionRule(suite.labels)
    for_all = (
        dict.fromkeys(suite.labels, params.threshold) if suite.multi_label and params.threshold is not None else {}
    )
    is_prompted = (find(ModelRun, params.run) if params.run else params).model_kind == CHAT
    report = score(
        suite,
        name,
        predictions,
        baseline,
        label_map=params.label_map,
        prompted=is_prompted,
        thresholds={**own.thresholds, **for_all, **params.thresholds},
        abstain_below=own.abstain_below if params.abstain_below is None else params.abstain_below,
        # A run that replaces the baseline brings its own rule, even where that is to have no threshold.
        inherit_thresholds=suite.multi_label or not (params.run and params.as_baseline),
    )
    report.notes += notes
    return report


def _stored_predictions(params: SuiteRunParams, suite: runner.Suite) -> tuple[str, dict[runner.Input, Prediction]]:
    inputs = suite.inputs()
    if params.upload:
        upload = find(Artifact, params.upload)
        with open_file(upload) as file:
            return upload.name, read_predictions(decode(file.read(), upload.name), inputs, upload.name)
    run = find(ModelRun, params.run)
    found = run_predictions(run, suite)
    if missing := len(inputs) - len(found):
        raise BadInput(
            f"{run} has no prediction for {missing:,} of the suite's {len(inputs):,} inputs, because they are not in "
            "its dataset or its sample, or its file left them blank. Run the model itself, or give a predictions file."
        )
    return str(run), found


def delete_upload(params: SuiteRunParams | OverlapParams) -> None:
    if params.upload:
        Artifact.objects.filter(pk=params.upload).delete()


KINDS = [JobKind(SuiteRunParams, run_suite, cleanup=delete_upload)]
