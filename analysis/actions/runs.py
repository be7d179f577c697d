"""Starting, correcting and removing model runs. Whatever can be refused is refused before anything is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from analysis.actions.analyses import start_analysis
from analysis.actions.mapping import last_mapping, settle_mapping
from analysis.actions.model_access import ModelOptions, choose_model, describe_model
from analysis.actions.prompts import keep_prompt
from analysis.actions.samples import sample_size
from analysis.actions.thresholds import check_thresholds
from analysis.chosen_model import SERVICE, ChosenModel
from analysis.events import answers_changed
from analysis.job_params import AnalysisOptions, ModelRunParams
from analysis.models.analyses import Analysis
from analysis.models.drift import DriftCheck
from analysis.models.pictures import Picture
from analysis.models.rounds import PickParams
from analysis.models.runs import ModelRun, RunSource, RunState
from analysis.queries.prompts import dataset_task
from analysis.queries.runs import checked_embedding, predictions_title, run_again_url
from analysis.queries.training import current_training, earlier_run_of_model
from seal_analysis.linear_model import TOO_FEW_LABELS
from seal_analysis.score_tables import ScoreTable, table_of_file
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion, RowArray
from seal_platform.deleting import persistently
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.artifacts import load_array
from seal_platform.jobs.lifecycle import cancel_all
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.actions.labels import check_label_name
from seal_platform.projects.models import Mode, Project, User
from seal_runner import nli
from seal_runner.adapters.kinds import load_predictor
from seal_runner.mapping import LabelMapping, LabelsUnclear, by_todays_names, respelled

NO_TRAINING_SET = (
    "The linear model needs a training set other than these rows, with texts of the same kind and at least two "
    "different labels. Import one, or give a dataset that role."
)


class NeedsZeroShot(LabelsUnclear):
    """An NLI model was run as a classifier of single texts."""


def start_run(
    user: User,
    version: DatasetVersion,
    *,
    model: str = "",
    sample: int | None = None,
    seed: int = 0,
    predictions: str = "",
    linear_model: bool = False,
    trained: bool = False,
    training: DatasetVersion | None = None,
    mapping: LabelMapping | None = None,
    adopt_labels: bool = False,
    thresholds: Mapping[str, float] | None = None,
    abstain_below: float | None = None,
    analysis_options: AnalysisOptions | None = None,
    **model_options: Unpack[ModelOptions],
) -> ModelRun:
    """Run `model` or an endpoint, or use the file's `predictions` of that name, or the `linear_model`; then analyse.

    With none of these: the file's first predictions if it has any, else the linear model. That is cross-validated,
    unless it is `trained` on the project's training sets, or on `training` alone. `mapping` corrects or completes
    the matching of labels. `adopt_labels` lets the project gain the labels that only the model has.
    A model is asked about `sample` rows, which `seed` draws, or else about all.
    """
    require(user, version.project, Can.EDIT)
    if not version.ready:
        raise Conflict("This dataset is still being imported. Wait for it to finish.")
    has_model = bool(model) or model_options.get("endpoint") is not None
    if sum(map(bool, (has_model, predictions, linear_model or trained))) > 1:
        raise BadInput("Choose one of a model, the file's predictions and the linear model.")
    if not has_model and (sample is not None or model_options.get("prompt") or model_options.get("prompt_version")):
        raise BadInput("A sample or a prompt is for a model. Give its name or its endpoint too.")
    run = ModelRun(project=version.project, version=version, created_by=user)
    in_file = version.arrays.filter(kind=RowArray.Kind.SCORES)
    unused: Sequence[str] = ()
    if has_model:
        run.sample_size, run.sample_seed = sample_size(version, sample, seed), seed
        _describe_model(run, user, choose_model(user, run.project, dataset_task(version), model, **model_options))
    elif predictions or (in_file.exists() and not (linear_model or trained)):
        array = (in_file.filter(name=predictions) if predictions else in_file).first()
        if array is None:
            raise BadInput(f"The file has no predictions named “{predictions}”.")
        unused = _describe_predictions(run, array).unused
    else:
        _describe_linear_model(run, trained, training)
    options = analysis_options or {}
    checked_embedding(run, options.get("embedding") or "")
    with transaction.atomic():
        _adopt_mode(run)
        if run.chosen.prompt:
            _name_after(run, keep_prompt(user, run.project, run.chosen))
        run.mapping = _first_mapping(run, mapping or {}, adopt_labels or run.source == RunSource.FILE, unused)
        run.thresholds = by_todays_names(thresholds or {}, run.project.naming().former)
        run.abstain_below = abstain_below or None
        check_thresholds(run)
        if earlier := earlier_run_of_model(run):
            run.first_run_at, run.trained_on = earlier.model_date, earlier.trained_on
        _launch(user, run, options)
    return run


def after_import(version: DatasetVersion, user: User) -> None:
    """Analyse each set of the file's predictions that has no run yet. With none, fit the linear model."""
    arrays = _arrays_without_a_run(version)
    if version.appended_to:
        # Their runs were deleted, and more rows are no reason to bring them back.
        arrays = arrays.exclude(name__in=_arrays_without_a_run(version.appended_to).values("name"))
    run_arrays(version, user, list(arrays))
    if version.runs.exists() or _awaits_its_model(version):
        return
    if (trained := can_train_linear_model(version)) or can_fit_linear_model(version):
        start_run(user, version, linear_model=True, trained=trained)


def _arrays_without_a_run(version: DatasetVersion) -> QuerySet[RowArray]:
    with_a_run = version.runs.filter(source=RunSource.FILE).values("model_name")
    return version.arrays.filter(kind=RowArray.Kind.SCORES).exclude(name__in=with_a_run)


def run_arrays(version: DatasetVersion, user: User, arrays: Sequence[RowArray]) -> None:
    """Give each set of predictions a run, which waits for a mapping if its labels are unclear."""
    for array in arrays:
        try:
            _run_predictions(user, version, array)
        except (BadInput, LabelsUnclear) as question:
            run = ModelRun(project=version.project, version=version, created_by=user, state=RunState.UNMAPPED)
            _describe_predictions(run, array)
            run.mapping = question.match.mapping if isinstance(question, LabelsUnclear) else dict.fromkeys(array.labels)
            run.save()


def after_new_version(version: DatasetVersion, user: User) -> None:
    """One that a later version has overtaken is left alone, since the newest analysis speaks for the project."""
    if version.dataset.current_id == version.pk:
        after_import(version, user)


def _awaits_its_model(version: DatasetVersion) -> bool:
    """A test set that gains finished labels keeps a real model's results on top, until someone runs that again."""
    if not version.ends_with_finished_labels or version.dataset.role != DatasetRole.TEST:
        return False
    return ModelRun.objects.filter(version__dataset=version.dataset_id, source=RunSource.MODEL).exists()


def _run_predictions(user: User, version: DatasetVersion, array: RowArray) -> None:
    """After an append these are the same model's predictions, so they keep what was settled for its earlier run."""
    settled = ModelRun.objects.filter(source=RunSource.FILE, model_name=array.name).exclude(state=RunState.UNMAPPED)
    earlier = settled.filter(version=version.appended_to).first() if version.appended_to else None
    if earlier is None:
        start_run(user, version, predictions=array.name)
        return
    run = start_run(
        user,
        version,
        predictions=array.name,
        mapping={label: target for label, target in earlier.mapping.items() if label in array.labels},
        thresholds=earlier.thresholds,
        abstain_below=earlier.abstain_below,
    )
    run.name = earlier.name
    run.save(update_fields=["name"])


def can_fit_linear_model(version: DatasetVersion) -> bool:
    """It needs rows whose labels differ, or there is nothing to learn."""
    rows = version.rows.annotate(effective=Coalesce("item__gold", "labels")).filter(effective__isnull=False)
    return len(rows.values_list("effective").order_by().distinct()[:2]) == 2


def can_train_linear_model(version: DatasetVersion) -> bool:
    """Whether the project has a training set from which it can learn to predict this version."""
    return version.dataset.role != DatasetRole.TRAINING and any(map(can_fit_linear_model, current_training(version)))


@transaction.atomic
def correct_mapping(user: User, run: ModelRun, mapping: LabelMapping) -> None:
    """The stored scores are read under the new mapping and analysed again. The model does not run."""
    require(user, run.project, Can.EDIT)
    run.refresh_from_db(from_queryset=ModelRun.objects.select_for_update())
    if run.state == RunState.RUNNING:
        raise Conflict("This run has not finished. Correct its labels when it has; the model will not run again.")
    run.mapping = settle_mapping(run, {**run.mapping, **respelled(mapping, run.model_labels)})
    record(run.project, user, "run.mapped", f"matched the labels of {run.name}", run=run.pk, mapping=run.mapping)
    if run.scores_id is None:
        _launch(user, run, {})
    else:
        run.state = RunState.DONE
        run.save(update_fields=["mapping", "state"])
        start_analysis(run, user)
        answers_changed.send(run)


@transaction.atomic
def rename_run(user: User, run: ModelRun, name: str) -> None:
    require(user, run.project, Can.EDIT)
    if not name.strip():
        raise BadInput("A run needs a name.")
    record(run.project, user, "run.renamed", f"renamed the run {run.name} to {name.strip()}", run=run.pk)
    run.name = name.strip()[:200]
    run.save(update_fields=["name"])


def delete_run(user: User, run: ModelRun) -> None:
    """Its jobs stop, and its analysis goes with it. Queues, gold labels and suites stay."""
    require(user, run.project, Can.EDIT)
    runs = ModelRun.objects.filter(pk=run.pk)
    _stop_jobs(run.project, runs)

    def delete() -> None:
        record(run.project, user, "run.deleted", f"deleted the run {run.name}")
        # Locked first, so that a job cannot add to what is being collected.
        list(Analysis.objects.filter(run=run.pk).select_for_update().values_list("pk"))
        runs.delete()

    persistently(delete)


def before_dataset_deleted(dataset: Dataset) -> None:
    _stop_jobs(dataset.project, ModelRun.objects.filter(version__dataset=dataset))
    versions = list(dataset.versions.values_list("pk", flat=True))
    cancel_all(dataset.project.jobs.filter(kind=PickParams.kind, params__version__in=versions))


def _stop_jobs(project: Project, runs: QuerySet[ModelRun]) -> None:
    """A run's own job comes first, since it starts the analysis as it ends."""
    cancel_all(project.jobs.filter(pk__in=runs.values("job")))
    analyses = list(Analysis.objects.filter(run__in=runs).values_list("pk", flat=True))
    cancel_all(project.jobs.filter(params__analysis__in=analyses))
    cancel_all(project.jobs.filter(pk__in=DriftCheck.objects.filter(analysis__in=analyses).values("job")))
    cancel_all(project.jobs.filter(pk__in=Picture.objects.filter(analysis__in=analyses).values("job")))


def _launch(user: User, run: ModelRun, analysis_options: AnalysisOptions) -> None:
    run.state = RunState.RUNNING
    run.save()
    title = (
        f"Reading the predictions in {run.version}"
        if run.source == RunSource.FILE
        else f"Running {run.name} on {run.version}"
    )
    # The Errors tab offers to run a model while the first linear model is fitted, and then becomes its analysis.
    is_first = run.source == RunSource.LINEAR and not run.project.analyses.exists()
    params = ModelRunParams(
        run=run.pk,
        analysis_options=analysis_options,
        back_url=run_again_url(run),
        watch_url=run.version.url_of("analysis:dataset-errors") if is_first else None,
    )
    run.job = enqueue(params, run.project, user, title)
    run.save(update_fields=["job"])
    record(run.project, user, "run.started", f"ran {run.name} on {run.version}", run=run.pk)


def _describe_model(run: ModelRun, user: User, chosen: ChosenModel) -> None:
    info = load_predictor(chosen.spec).info if chosen.is_remote else describe_model(user, chosen.spec)
    for label in info.labels:
        check_label_name(label)
    if not chosen.is_remote:
        chosen, run.revision, run.layer_count = replace(chosen, name=info.name), info.revision, info.layer_count
    run.source, run.model_kind, run.model_name = RunSource.MODEL, chosen.kind, chosen.name
    run.model_labels, run.multi_label = list(info.labels), info.multi_label or (chosen.is_remote and chosen.multi_label)
    _name_after(run, chosen)


def _first_mapping(run: ModelRun, given: LabelMapping, adopt_labels: bool, unused: Sequence[str]) -> LabelMapping:
    if run.model_kind == SERVICE:
        # Its labels show only in its answers.
        return dict(given)
    try:
        return settle_mapping(run, {**last_mapping(run), **given}, adopt_labels, unused=unused)
    except LabelsUnclear as unclear:
        if run.source == RunSource.MODEL and not given and nli.wants_zero_shot(run.model_labels, run.version.has_pairs):
            raise NeedsZeroShot(unclear.match, unclear.unknown, nli.ADVICE) from None
        raise


def _name_after(run: ModelRun, chosen: ChosenModel) -> None:
    run.chosen_model = chosen.to_json()
    run.name = (str(chosen) if chosen.is_remote else str(chosen).rsplit("/", 1)[-1])[:200]


def _describe_predictions(run: ModelRun, array: RowArray) -> ScoreTable:
    run.source, run.name, run.model_name = RunSource.FILE, predictions_title(array), array.name
    run.model_labels, run.multi_label = array.labels, run.project.mode == Mode.MULTI
    if array.labels_only:
        run.note = "The file gives predicted labels and no probabilities, so every error has the same loss."
    table = table_of_file(array.labels, load_array(array.artifact), labels_only=array.labels_only)
    run.strays, run.unpredicted = list(table.strays(list(run.project.naming().ids)).items()), table.unpredicted
    return table


def _describe_linear_model(run: ModelRun, trained: bool, training: DatasetVersion | None) -> None:
    if trained and not can_train_linear_model(run.version):
        raise BadInput(NO_TRAINING_SET)
    if not trained and not can_fit_linear_model(run.version):
        raise BadInput(TOO_FEW_LABELS)
    run.source, run.name = RunSource.LINEAR, "Linear model"
    if trained:
        versions = [training] if training else current_training(run.version)
        run.trained_on = [version.pk for version in versions]
        run.name = f"Linear model from {', '.join(map(str, versions))}"[:200]
    run.model_labels, run.multi_label = run.project.label_names(), run.project.mode == Mode.MULTI


def _adopt_mode(run: ModelRun) -> None:
    """A project that takes a multi-label model's labels takes its mode too. With no labels, no answer depends on it."""
    project = run.project
    if run.multi_label and project.mode == Mode.SINGLE and not project.label_names():
        project.mode = Mode.MULTI
        project.save(update_fields=["mode"])
        record(project, run.created_by, "project.changed", f"allowed several labels a row, as {run.name} gives them")
