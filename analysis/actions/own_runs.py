"""Running a model that the person at this machine's command line gives: any address, function or program."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from django.db import transaction

from analysis.actions import answer_cache
from analysis.actions.calls import Estimate, Progress, Replies, ask_directly, estimate
from analysis.actions.mapping import raise_if_unmapped
from analysis.actions.prompts import keep_prompt
from analysis.actions.run_answers import add_answers, rows_to_ask
from analysis.actions.runs import start_run
from analysis.actions.samples import sample_size
from analysis.actions.thresholds import check_thresholds
from analysis.chosen_model import ChosenModel
from analysis.job_params import AnalysisOptions
from analysis.models.runs import ModelRun, RunSource
from analysis.queries.prompts import dataset_task, prompt_wanted
from analysis.queries.runs import checked_embedding
from analysis.queries.texts import ListedTexts, VersionTexts
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.projects.access import Can, require, require_admin
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User
from seal_runner.adapters.chat import CHAT
from seal_runner.adapters.host import ask
from seal_runner.adapters.interface import ModelSpec
from seal_runner.adapters.kinds import load_predictor, site_kinds
from seal_runner.mapping import LabelMapping
from seal_runner.prompts import check_prompt
from seal_runner.redaction import without_secrets


def run_own_model(
    user: User,
    version: DatasetVersion,
    spec: ModelSpec,
    *,
    sample: int | None = None,
    seed: int = 0,
    ignore_cache: bool = False,
    on_cost: Callable[[Estimate], None] | None = None,
    on_progress: Progress | None = None,
    mapping: LabelMapping | None = None,
    adopt_labels: bool = False,
    thresholds: Mapping[str, float] | None = None,
    abstain_below: float | None = None,
    analysis_options: AnalysisOptions | None = None,
) -> ModelRun:
    """As `start_run`, for any kind of model. Only a command may call it. Run the project's jobs afterwards.

    A kind that the site does not run is asked here, in this process, so that no worker is handed a key or code.
    `on_cost` hears what the calls will take before the first is made.
    """
    require_admin(user)
    require(user, version.project, Can.EDIT)
    if spec.kind in site_kinds():
        return start_run(
            user,
            version,
            model=spec.name,
            model_kind=spec.kind,
            hypothesis=spec.options.get("hypothesis") or "",
            describe=spec.options.get("describe") or [],
            sample=sample,
            seed=seed,
            mapping=mapping,
            adopt_labels=adopt_labels,
            thresholds=thresholds,
            abstain_below=abstain_below,
            analysis_options=analysis_options,
        )
    chosen = _as_chosen(version, spec, ignore_cache)
    given = chosen.spec
    spec = replace(spec, labels=given.labels, multi_label=given.multi_label, task=given.task, options=given.options)
    run = ModelRun(
        project=version.project,
        version=version,
        created_by=user,
        source=RunSource.MODEL,
        model_kind=spec.kind,
        multi_label=spec.multi_label,
        sample_size=sample_size(version, sample, seed),
        sample_seed=seed,
        mapping=dict(mapping or {}),
        thresholds=dict(thresholds or {}),
        abstain_below=abstain_below or None,
    )
    options = analysis_options or {}
    checked_embedding(run, options.get("embedding") or "")
    rows = rows_to_ask(run, run.sample_size)
    texts = VersionTexts(version.pk).at(rows)
    if chosen.is_remote:
        if on_cost:
            on_cost(estimate(spec, texts, chosen.answers_after))
        name, replies = load_predictor(spec).info.name, ask_directly(spec, texts, chosen.answers_after, on_progress)
    else:
        name, replies = _predict(spec, texts)
        # A command's text may hold a key.
        chosen = replace(chosen, name=name)
    run.name, run.model_name = name[:200], chosen.name[:500]
    with transaction.atomic():
        run.chosen_model, run.inferred = keep_prompt(user, run.project, chosen).to_json(), replies.asked
        run.save()
        record(run.project, user, "run.started", f"ran {run.name} on {run.version}", run=run.pk)
        add_answers(run, rows, replies, options, adopt_labels=adopt_labels)
        raise_if_unmapped(run)
        check_thresholds(run)
    return run


def _as_chosen(version: DatasetVersion, spec: ModelSpec, ignore_cache: bool) -> ChosenModel:
    task = dataset_task(version)
    task = replace(task, labels=spec.labels or task.labels)
    chosen = ChosenModel(name=spec.name, kind=spec.kind, options=dict(spec.options)).asked(task)
    if chosen.kind == CHAT:
        if "prompt_text" in spec.options:  # An empty file must not pass for the starting prompt.
            check_prompt(chosen.prompt)
        text, number = prompt_wanted(version.project, task, chosen.prompt, None)
        chosen = replace(chosen, options={**chosen.options, "prompt_text": text}, prompt_version=number)
    if not chosen.is_remote:
        return chosen
    after = answer_cache.latest_id() if ignore_cache else 0
    return replace(chosen, name=without_secrets(spec.name), answers_after=after)


def _predict(spec: ModelSpec, texts: ListedTexts) -> tuple[str, Replies]:
    """As the runner asks it: in a child process, so that what it prints, or its exit, cannot pass for the command's."""
    name, found = ask(spec, list(dict.fromkeys(texts.inputs)))
    return name, Replies([found[one] for one in texts.inputs], len(found))
