"""The task that a suite sets a model, and the model that it was last given."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet

from analysis.chosen_model import ChosenModel, ModelTask
from analysis.models.runs import ModelRun, RunSource, RunState
from analysis.queries.prompts import described_labels
from analysis.queries.runs import label_map_of
from seal_runner import suite as runner
from suites.methods.starter_suites import starters
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.queries.results import results_of


def suite_task(suite: Suite) -> ModelTask:
    descriptions = described_labels(suite.project)
    multi_label = suite.tests.filter(match="exact").exists()
    labels = _described(suite.label_names(), descriptions)
    return ModelTask(labels=labels, multi_label=multi_label, task=suite.task, former=suite.former_labels())


def asked_about(chosen: ChosenModel, content: runner.Suite) -> ChosenModel:
    """The model as CI would ask it about these cases. A frozen version may have other labels than the draft."""
    labels = _described(content.labels, dict(chosen.labels))
    task = ModelTask(labels=labels, multi_label=content.multi_label, task=content.task, former=content.former_labels)
    return chosen.asked(task)


def last_model(suite: Suite) -> ChosenModel | None:
    """The model that the suite was last run on, else the project's own."""
    if result := _run_here(suite).first():
        return result.chosen
    run = _model_runs(suite).first() if suite.labels is None else None
    return run.chosen if run else None


def likely_model(suite: Suite) -> ChosenModel | None:
    """`last_model`, else a public one that fits the suite's labels."""
    labels = {label.casefold() for label in suite.label_names()}
    fitting = (s.model for s in starters().values() if s.task == suite.task and labels <= set(s.labels))
    return last_model(suite) or next((ChosenModel(name=name) for name in fitting), None)


def label_map_for(suite: Suite, chosen: ChosenModel) -> dict[str, Any]:
    """The mapping that a person last gave for this model's labels, on this suite or else on a dataset."""
    same = Q(chosen_model__name=chosen.name, chosen_model__kind=chosen.kind)
    results = _run_here(suite).filter(same | Q(hub_model=chosen.name) if chosen.hub_model else same)
    if mapping := results.values_list("label_map", flat=True).first():
        return mapping
    runs = _model_runs(suite).filter(model_name=chosen.name, model_kind=chosen.kind)
    run, labels = runs.exclude(state=RunState.UNMAPPED).exclude(model_labels=[]).first(), suite.label_names()
    mapping = label_map_of(run, labels) if run else {}
    return mapping if set(mapping.values()) <= {None, *labels} else {}


def _run_here(suite: Suite) -> QuerySet[SuiteResult]:
    return results_of(suite, trials=True).filter(~Q(hub_model="") | Q(chosen_model__has_key="name"))


def _model_runs(suite: Suite) -> QuerySet[ModelRun]:
    return ModelRun.objects.filter(project=suite.project, source=RunSource.MODEL).order_by("-pk")


def _described(labels: Sequence[str], descriptions: dict[str, str]) -> dict[str, str]:
    return {label: descriptions.get(label, "") for label in labels}
