"""Saving behavioural tests, and asking models about a draft."""

from dataclasses import dataclass, replace
from typing import Any, Unpack

from django.db import transaction

from analysis.actions.model_access import ModelOptions, check_model_allowed, choose_model
from analysis.chosen_model import ChosenModel
from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.models import Job, Lane, State
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.models import Project, User
from seal_runner.alignment import DEFAULT_BAND
from seal_runner.suite import Gate
from suites.actions.cases import put_test
from suites.actions.corrections import apply_corrections
from suites.actions.suites import create_suite
from suites.methods.for_runner import as_cases, as_test
from suites.methods.generation import MadeCase, generate, lists_for
from suites.methods.recipes import Recipe
from suites.methods.starter_suites import pinned_to_built_ins, starters
from suites.methods.suggestions import DEFAULT_MASKED_MODEL, blanked_texts
from suites.models.behaviour import BehaviourTest
from suites.models.suites import Suite
from suites.queries.behaviour.drafts import Draft, behaviour_tests, setting_for
from suites.queries.behaviour.word_lists import lists_of
from suites.queries.chosen_models import suite_task
from suites.queries.corrections import corrections
from suites.queries.drafts import as_runner_case
from suites.queries.old_names import renamed_recipe


@dataclass(frozen=True, kw_only=True)
class PreviewParams(JobParams):
    kind = "behaviour_answers"
    lane = Lane.SHORT

    suite: int
    model: str
    # A `Recipe`, as JSON.
    recipe: dict[str, Any]
    cases: list[MadeCase]
    # All that is known of `model`.
    chosen: ChosenModel | None = None


@dataclass(frozen=True, kw_only=True)
class SuggestionParams(JobParams):
    kind = "behaviour_suggestions"
    lane = Lane.SHORT

    suite: int
    model: str
    # Sentences with a blank where the word goes, and the words that the list has so far.
    texts: list[str]
    like: list[str]


EDITOR_JOBS = (PreviewParams.kind, SuggestionParams.kind)


def save_behaviour_test(
    user: User, suite: Suite, draft: Draft, replacing: BehaviourTest | None = None, *, if_revision: str = ""
) -> BehaviourTest:
    """Make the draft's cases and put them in the suite. What people have decided about a text still holds.

    With `if_revision`, it refuses to replace any other state of the test than that one.
    """
    require(user, suite.project, Can.EDIT)
    made = generate(draft.recipe, setting_for(suite, draft)).cases
    with transaction.atomic():
        edits = find(Suite.objects.select_for_update(), suite.pk).edits
        earlier = find(behaviour_tests(suite), replacing.pk) if replacing else None
        if earlier and if_revision and Draft.of(earlier).revision not in (if_revision, draft.revision):
            raise Conflict("Someone else has saved this test since you opened it, so yours was not saved.")
        before = _content(earlier) if earlier else None
        behaviour = _put(user, suite, draft, made, earlier)
        # A save that changes nothing leaves nothing to freeze.
        if _content(behaviour) == before:
            Suite.objects.filter(pk=suite.pk).update(edits=edits)
            suite.edits = edits
    return behaviour


def _content(behaviour: BehaviourTest) -> tuple[object, ...]:
    return behaviour.test.as_runner_test(), [as_runner_case(case, "") for case in behaviour.test.cases.all()]


def _put(
    user: User, suite: Suite, draft: Draft, made: list[MadeCase], replacing: BehaviourTest | None
) -> BehaviourTest:
    test = as_test(draft.recipe, draft.name, draft.capability.strip(), draft.max_failure_rate)
    if earlier := replacing.test if replacing else None:
        test = replace(test, description=earlier.description)
    rows = None if draft.recipe.patterns else draft.selection or draft.version
    source = {"from": f"generated from {rows or 'templates'}"}
    stored = put_test(user, suite, test, as_cases(test, made), replacing=earlier, source=source)
    behaviour = replacing or BehaviourTest(test=stored)
    behaviour.recipe = draft.recipe.to_json()
    behaviour.version, behaviour.selection = (draft.version, draft.selection) if rows else (None, None)
    behaviour.save()
    stored.edit_url = behaviour.get_absolute_url()
    stored.save(update_fields=["edit_url"])
    apply_corrections(user, suite, corrections(suite.project, stored.cases.all()))
    return behaviour


@transaction.atomic
def add_starter(user: User, project: Project, key: str, size: int | None = None, gate_rule: str = Gate.rule) -> Suite:
    """`size` is the number of cases in each test, in place of the starter's own."""
    if key not in starters():
        raise NotFound(f"There is no starter suite “{key}”. Choose from: {', '.join(starters())}.")
    starter = starters()[key]
    renaming = project.naming().renaming()
    labels = renaming.in_turn(starter.labels)
    # A project with a finer scheme of the same kind has models that give its other labels too.
    own = {label.casefold() for label in labels}
    others = [label for label in project.label_names() if label.casefold() not in own]
    if not starter.neutral_band and 2 * (len(project.label_names()) - len(others)) > len(labels):
        labels += others
    band = DEFAULT_BAND if starter.neutral_band and len(labels) == len(starter.labels) else None
    suite = create_suite(
        user,
        project,
        starter.name,
        description=starter.about,
        task=starter.task,
        labels=labels,
        neutral_band=band,
        gate_rule=gate_rule,
    )
    # The starter was written for the built-in words, whatever the project has since put under their names.
    edited = set(project.word_lists.values_list("name", flat=True))
    for test in starter.tests:
        recipe = replace(pinned_to_built_ins(test.recipe, edited), size=size or test.recipe.size)
        recipe = Recipe.from_json(renamed_recipe(renaming, recipe.to_json()))
        save_behaviour_test(user, suite, Draft(recipe, test.name, test.capability))
    return suite


def ask_for_answers(
    user: User, suite: Suite, draft: Draft, cases: list[MadeCase], model: str = "", **options: Unpack[ModelOptions]
) -> Job:
    """Have a model answer a preview's cases."""
    chosen = choose_model(user, suite.project, suite_task(suite), model, **options)
    recipe = replace(draft.recipe, patterns=(), words={}).to_json()
    params = PreviewParams(suite=suite.pk, model=str(chosen), chosen=chosen, recipe=recipe, cases=cases)
    return _replace_job(params, user, suite, f"Trying {chosen}")


def ask_for_words(user: User, suite: Suite, draft: Draft, name: str, model: str = "") -> Job:
    """Have a masked language model suggest words for the list `name`."""
    require(user, suite.project, Can.EDIT)
    model = model or DEFAULT_MASKED_MODEL
    check_model_allowed(user, model)
    if not draft.recipe.patterns:
        raise BadInput("Words can be suggested only for a template.")
    lists = lists_for(draft.recipe, lists_of(suite.project))
    texts, like = blanked_texts(draft.recipe, name, lists), lists[name].words[:50] if name in lists else []
    params = SuggestionParams(suite=suite.pk, model=model, texts=list(texts), like=list(like))
    return _replace_job(params, user, suite, f"Suggesting words for {name}")


@transaction.atomic
def _replace_job(params: PreviewParams | SuggestionParams, user: User, suite: Suite, title: str) -> Job:
    # Each keystroke outdates the last request, and its job is of no use as history.
    earlier = suite.project.jobs.filter(kind=params.kind, created_by=user, params__suite=suite.pk)
    if isinstance(params, SuggestionParams):
        # Several lists can wait for their words at once.
        earlier = earlier.filter(title=title)
    earlier.exclude(state=State.RUNNING).delete()
    return enqueue(params, suite.project, user, title)
