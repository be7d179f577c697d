"""The editor's two questions to a model. They run in the short lane, whose process keeps the model loaded."""

from typing import Any

from analysis.actions.computations import loaded_model
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find
from seal_runner import suite as runner
from seal_runner.adapters import hub
from seal_runner.adapters.interface import ModelSpec
from seal_runner.alignment import align
from seal_runner.judge import judge
from suites.actions.behaviour.tests import PreviewParams, SuggestionParams
from suites.methods.for_runner import as_cases, as_test
from suites.methods.recipes import Recipe
from suites.methods.suggestions import suggest
from suites.models.suites import Suite
from suites.queries.behaviour.drafts import label_map_for


def answer_preview(context: JobContext[PreviewParams]) -> dict[str, Any]:
    params = context.params
    stored, name = find(Suite, params.suite), params.model
    test = as_test(Recipe.from_json(params.recipe), "Preview")
    cases = as_cases(test, params.cases)
    band = tuple(stored.neutral_band) if stored.neutral_band else None
    suite = runner.Suite("", tuple(stored.label_names()), (test,), cases, stored.task, neutral_band=band)
    context.progress(note=f"Asking {name}")
    # A folder may have been trained again since it was loaded.
    spec = ModelSpec(name=name, task=suite.task, revision=hub.locate(name).revision if hub.is_folder(name) else "")
    # Not through the cache, which would gain a file for every pause in typing.
    output = loaded_model(spec.to_json()).predict(suite.inputs())
    predictions = dict(zip(suite.inputs(), output.predictions, strict=True))
    outcomes = judge(suite, align(suite, predictions, label_map_for(stored, name)).predictions)
    return {"outcomes": [outcomes[case.id]._asdict() for case in cases]}


def suggest_words(context: JobContext[SuggestionParams]) -> dict[str, Any]:
    params = context.params
    context.progress(note=f"Asking {params.model}")
    return {"words": suggest(params.texts, params.like, params.model)}


KINDS = [JobKind(PreviewParams, answer_preview), JobKind(SuggestionParams, suggest_words)]
