"""Running a suite on the server."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Unpack

from django.core.files import File
from django.urls import reverse

from analysis.actions.calls import Estimate, estimate
from analysis.actions.model_access import ModelOptions, choose_model
from analysis.actions.prompts import keep_prompt
from analysis.chosen_model import ChosenModel
from analysis.models.runs import ModelRun
from analysis.queries.texts import ListedTexts
from seal_platform.errors import BadInput, NotFound
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.artifacts import save_file
from seal_platform.jobs.models import Job
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import NOT_YOURS, Can, require
from seal_platform.projects.models import User
from seal_runner.adapters.interface import HUGGING_FACE
from seal_runner.decision import DecisionRule
from seal_runner.mapping import LabelMapping
from suites.actions.versions import require_cases
from suites.models.suites import Suite
from suites.models.versions import SuiteVersion
from suites.queries.chosen_models import asked_about, label_map_for, suite_task
from suites.queries.drafts import load_draft
from suites.queries.old_names import named_as_in
from suites.queries.versions import load_version


@dataclass(frozen=True, kw_only=True)
class SuiteRunParams(JobParams):
    kind = "suite_run"

    suite: int
    # With none, the draft is scored and then frozen.
    version: int | None = None
    # One of these three gives the predictions: a model's name, an uploaded artifact or a finished run.
    model: str = ""
    model_kind: str = HUGGING_FACE
    # All that is known of that model.
    chosen: ChosenModel | None = None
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

    @property
    def chosen_model(self) -> ChosenModel | None:
        return self.chosen or (ChosenModel(name=self.model, kind=self.model_kind) if self.model else None)


def start_run(
    user: User,
    suite: Suite,
    model: str = "",
    *,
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
    **model_options: Unpack[ModelOptions],
) -> Job:
    """Score a model by its name or its endpoint, a predictions file or a finished run.

    With no `version`, the job scores the draft and freezes it, unless the run is a `trial`. It becomes one if the
    draft has problems other than those `shown`.
    """
    require(user, suite.project, Can.EDIT)
    has_model = bool(model.strip()) or model_options.get("endpoint") is not None
    if sum(map(bool, [has_model, predictions, run])) != 1:
        raise BadInput("Give one model: a Hugging Face name, an endpoint, a predictions file, or a finished run.")
    if (run and run.project != suite.project) or (version and version.suite != suite):
        raise NotFound(NOT_YOURS)
    if as_baseline and add_to_baseline:
        raise BadInput("Either make this model the baseline, or add it to the baseline’s builds.")
    if trial and (version or as_baseline or add_to_baseline):
        raise BadInput("A trial runs the draft and freezes nothing, so it takes no version and sets no baseline.")
    chosen = choose_model(user, suite.project, suite_task(suite), model, **model_options) if has_model else None
    DecisionRule([*suite.label_names(), *suite.former_labels()], thresholds=thresholds or {}).check()
    if version is None:
        require_cases(suite)
    if chosen:
        chosen, label_map = keep_prompt(user, suite.project, chosen), label_map or label_map_for(suite, chosen)
    if version and label_map:
        label_map = named_as_in(load_version(version).labels, label_map, suite.project.naming())
    upload = save_file(suite.project, predictions.name or "predictions.jsonl", predictions) if predictions else None
    params = SuiteRunParams(
        suite=suite.pk,
        version=version.pk if version else None,
        model=str(chosen or ""),
        model_kind=chosen.kind if chosen else HUGGING_FACE,
        chosen=chosen,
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
        back_url=reverse(
            "suites:run", args=[suite.pk], query=chosen.as_query() if chosen and chosen.is_remote else None
        ),
    )
    title = f"Running {chosen or run or (upload and upload.name)} on {version or suite}"
    return enqueue(params, suite.project, user, title)


def estimate_run(user: User, suite: Suite, version: SuiteVersion | None, **options: Unpack[ModelOptions]) -> Estimate:
    """What running an endpoint on a version, or else the draft, would take."""
    content = load_version(version) if version else load_draft(suite)
    chosen = asked_about(choose_model(user, suite.project, suite_task(suite), **options), content)
    return estimate(chosen.spec, ListedTexts(content.inputs()), chosen.answers_after)
