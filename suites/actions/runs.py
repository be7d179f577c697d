"""Running a suite on the server."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.core.files import File
from django.urls import reverse

from analysis.actions.model_access import check_spec_allowed
from analysis.models.runs import ModelRun
from seal_platform.errors import BadInput, NotFound
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.artifacts import save_file
from seal_platform.jobs.models import Job
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import NOT_YOURS, Can, require
from seal_platform.projects.models import User
from seal_runner.adapters.interface import HUGGING_FACE, ModelSpec
from seal_runner.decision import DecisionRule
from seal_runner.mapping import LabelMapping
from suites.actions.versions import require_cases
from suites.models.suites import Suite
from suites.models.versions import SuiteVersion
from suites.queries.behaviour.drafts import label_map_for


@dataclass(frozen=True, kw_only=True)
class SuiteRunParams(JobParams):
    kind = "suite_run"

    suite: int
    # With none, the draft is scored and then frozen.
    version: int | None = None
    # One of these three gives the predictions: a model's name, an uploaded artifact or a finished run.
    model: str = ""
    model_kind: str = HUGGING_FACE
    upload: int | None = None
    run: int | None = None
    label_map: dict[str, str | None] = field(default_factory=dict)
    # For every label of a multi-label suite, and then by label.
    threshold: float | None = None
    thresholds: dict[str, float] = field(default_factory=dict)
    abstain_below: float | None = None
    as_baseline: bool = False
    add_to_baseline: bool = False
    trial: bool = False
    # As for `freeze`.
    shown: str | None = None


def start_run(
    user: User,
    suite: Suite,
    model_name: str = "",
    *,
    model_kind: str = HUGGING_FACE,
    predictions: File | None = None,
    run: ModelRun | None = None,
    version: SuiteVersion | None = None,
    label_map: LabelMapping | None = None,
    threshold: float | None = None,
    thresholds: Mapping[str, float] | None = None,
    abstain_below: float | None = None,
    as_baseline: bool = False,
    add_to_baseline: bool = False,
    trial: bool = False,
    shown: str | None = None,
) -> Job:
    """Score a Hugging Face model, a predictions file or a finished run.

    With no `version`, the job scores the draft and freezes it, unless the run is a `trial`. It becomes one if the
    draft has problems other than those `shown`.
    """
    require(user, suite.project, Can.EDIT)
    model_name = model_name.strip()
    if sum(map(bool, [model_name, predictions, run])) != 1:
        raise BadInput("Give one model: a Hugging Face name, a predictions file, or a finished run.")
    if (run and run.project != suite.project) or (version and version.suite != suite):
        raise NotFound(NOT_YOURS)
    if as_baseline and add_to_baseline:
        raise BadInput("Either make this model the baseline, or add it to the baseline’s builds.")
    if trial and (version or as_baseline or add_to_baseline):
        raise BadInput("A trial runs the draft and freezes nothing, so it takes no version and sets no baseline.")
    if model_name:
        check_spec_allowed(user, ModelSpec(name=model_name, kind=model_kind))
        label_map = label_map or label_map_for(suite, model_name)
    DecisionRule(suite.label_names(), thresholds=thresholds or {}).check()
    if version is None:
        require_cases(suite)
    upload = save_file(suite.project, predictions.name or "predictions.jsonl", predictions) if predictions else None
    params = SuiteRunParams(
        suite=suite.pk,
        version=version.pk if version else None,
        model=model_name,
        model_kind=model_kind,
        upload=upload.pk if upload else None,
        run=run.pk if run else None,
        label_map=dict(label_map or {}),
        threshold=threshold,
        thresholds=dict(thresholds or {}),
        abstain_below=abstain_below,
        as_baseline=as_baseline,
        add_to_baseline=add_to_baseline,
        trial=trial,
        shown=shown,
        back_url=reverse("suites:run", args=[suite.pk]),
    )
    title = f"Running {model_name or run or (upload and upload.name)} on {version or suite}"
    return enqueue(params, suite.project, user, title)
