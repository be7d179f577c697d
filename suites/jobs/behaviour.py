"""The editor's two questions to a model. They run in the short lane, whose process keeps the model loaded."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from analysis.actions.calls import ask_endpoint
from analysis.actions.computations import loaded_model
from analysis.actions.model_access import only_allowed_bases
from analysis.chosen_model import ChosenModel
from analysis.queries.texts import ListedTexts
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find
from seal_runner import suite as runner
from seal_runner.adapters import hub
from seal_runner.adapters.chat import CHAT
from seal_runner.adapters.kinds import load_on_site
from seal_runner.alignment import align
from seal_runner.judge import judge
from seal_runner.predictions import Prediction
from suites.actions.behaviour.tests import PreviewParams, SuggestionParams
from suites.methods.for_runner import as_cases, as_test
from suites.methods.recipes import Recipe
from suites.methods.suggestions import suggest
from suites.models.suites import Suite
from suites.queries.chosen_models import asked_about, label_map_for
from suites.queries.drafts import with_content


def answer_preview(context: JobContext[PreviewParams]) -> dict[str, Any]:
    params = context.params
    stored, chosen = find(Suite, params.suite), params.chosen or ChosenModel(name=params.model)
    test = as_test(Recipe.from_json(params.recipe), "Preview")
    cases = as_cases(test, params.cases)
    suite = with_content(stored, (test,), cases)
    context.progress(note=f"Asking {chosen}")
    # A model that is told its labels is asked as for the whole suite, so that a run can use these answers.
    with only_allowed_bases(context.user):
        answers = _answers(chosen if chosen.labels else asked_about(chosen, suite), suite.inputs(), context)
    predictions = dict(zip(suite.inputs(), answers, strict=True))
    aligned = align(suite, predictions, label_map_for(stored, chosen), prompted=chosen.kind == CHAT)
    outcomes = judge(suite, aligned.predictions)
    return {"outcomes": [outcomes[case.id]._asdict() for case in cases], "strays": aligned.strays}


def _answers(chosen: ChosenModel, inputs: list[runner.Input], context: JobContext[Any]) -> Sequence[Prediction]:
    if chosen.is_remote:
        return ask_endpoint(chosen, ListedTexts(inputs), context).predictions
    # A folder may have been trained again since it was loaded.
    revision = load_on_site(chosen.spec).info.revision if hub.is_folder(chosen.name) else ""
    # Not through the cache, which would gain a file for every pause in typing.
    return loaded_model(replace(chosen.spec, revision=revision).to_json()).predict(inputs).predictions


def suggest_words(context: JobContext[SuggestionParams]) -> dict[str, Any]:
    params = context.params
    context.progress(note=f"Asking {params.model}")
    with only_allowed_bases(context.user):
        return {"words": suggest(params.texts, params.like, params.model)}


KINDS = [JobKind(PreviewParams, answer_preview), JobKind(SuggestionParams, suggest_words)]
