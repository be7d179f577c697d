"""Asking a model about a suite's inputs. It loads the model, so call it inside a job."""

from dataclasses import replace
from typing import Any

from analysis.actions.calls import ask_endpoint
from analysis.actions.computations import Computation
from analysis.actions.inference import compute
from analysis.actions.model_access import describe_model
from analysis.chosen_model import ChosenModel
from analysis.queries.texts import ListedTexts
from seal_platform.jobs.context import JobContext
from seal_platform.projects.models import User
from seal_runner.adapters.interface import truncation_notes
from seal_runner.predictions import Prediction
from seal_runner.suite import Input, Suite
from suites.queries.chosen_models import asked_about


def ask_model(
    user: User, suite: Suite, chosen: ChosenModel, context: JobContext[Any]
) -> tuple[dict[Input, Prediction], list[str]]:
    """Return the model's predictions under its own labels, and notes for the report. See `compute` for shards."""
    chosen, inputs = asked_about(chosen, suite), suite.inputs()
    if chosen.is_remote:
        return dict(zip(inputs, ask_endpoint(chosen, ListedTexts(inputs), context).predictions, strict=True)), []
    spec = chosen.spec
    info = describe_model(user, spec)
    exact = replace(spec, name=info.name, revision=info.revision)
    computed = compute(Computation.of(exact), ListedTexts(inputs), context)
    predictions = dict(zip(inputs, computed.predictions(info.labels), strict=True))
    return predictions, truncation_notes(int(computed.read("truncated").sum()))
