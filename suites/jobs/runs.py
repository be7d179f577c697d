from functools import partial
from typing import Any, cast

from analysis.models.runs import ModelRun
from seal_platform.errors import BadInput
from seal_platform.jobs.artifacts import open_file
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.jobs.models import Artifact, Job
from seal_platform.projects.access import find
from seal_platform.projects.models import User
from seal_runner import suite as runner
from seal_runner.alignment import align
from seal_runner.gate import apply_gate
from seal_runner.judge import judge
from seal_runner.predictions import Prediction, read_predictions
from seal_runner.reports.report import Report
from seal_runner.textio import decode
from suites.actions.baselines import set_baseline
from suites.actions.results import store_result
from suites.actions.runs import ask_model
from suites.actions.versions import freeze
from suites.models.versions import SuiteVersion
from suites.queries.baselines import run_predictions
from suites.queries.versions import load_baseline, load_version


def run_suite(context: JobContext) -> dict[str, object]:
    user, params = cast(User, context.user), context.params
    version = find(SuiteVersion, params["version"])
    suite, baseline = load_version(version), load_baseline(version)
    if name := params["model"]:
        context.progress(note=f"Loading {name}")
        predictions, notes = ask_model(user, suite, name, partial(context.progress, note="Scoring the cases"))
    else:
        (name, predictions), notes = _stored_predictions(params, suite.inputs()), []
    aligned = align(suite, predictions, params["label_map"])
    thresholds = None if params["threshold"] is None else dict.fromkeys(suite.labels, params["threshold"])
    outcomes = judge(suite, aligned.predictions, thresholds)
    verdict = apply_gate(suite, outcomes, baseline.statuses if baseline else None)
    report = Report(suite, name, outcomes, verdict, baseline, aligned.notes + notes)
    context.progress(note="Storing the result")
    # The key makes a retried job find its own result again.
    key = f"job-{context.job.pk}"
    result = store_result(user, version, report, key, hub_model=params["model"], label_map=params["label_map"])
    if params["as_baseline"]:
        set_baseline(user, version.suite, result=result)
        freeze(user, version.suite, f"{result} is the baseline")
    delete_upload(context.job)
    return {"url": result.get_absolute_url(), "result": result.pk, "passed": result.passed}


def _stored_predictions(
    params: dict[str, Any], inputs: list[runner.Input]
) -> tuple[str, dict[runner.Input, Prediction]]:
    if params["upload"]:
        upload = find(Artifact, params["upload"])
        with open_file(upload) as file:
            return upload.name, read_predictions(decode(file.read(), upload.name), inputs, upload.name)
    run = find(ModelRun, params["run"])
    found = run_predictions(run, inputs)
    if missing := len(inputs) - len(found):
        raise BadInput(
            f"{run} has no prediction for {missing:,} of the suite's {len(inputs):,} inputs, because they are not in "
            "its dataset. Give the model's Hugging Face name, or a predictions file."
        )
    return str(run), found


def delete_upload(job: Job) -> None:
    Artifact.objects.filter(pk=job.params.get("upload")).delete()


KINDS = {"suite_run": JobKind(run_suite, cleanup=delete_upload)}
