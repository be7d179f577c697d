"""Which models a person may make this site download, read, run or call."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TypedDict, Unpack

from analysis.actions import answer_cache
from analysis.chosen_model import ChosenModel, ModelTask
from analysis.models.endpoints import Endpoint
from analysis.queries.prompts import prompt_wanted
from seal_platform.errors import BadInput, NotAllowed
from seal_platform.projects.access import Can, require
from seal_platform.projects.models import Project, SiteSettings, User
from seal_runner.adapters.chat import CHAT
from seal_runner.adapters.hub import checking_bases, is_folder
from seal_runner.adapters.interface import HUGGING_FACE, ModelInfo, ModelSpec
from seal_runner.adapters.kinds import load_predictor, site_kinds
from seal_runner.adapters.zero_shot import ZERO_SHOT
from seal_runner.suite import QUESTION_ANSWERING


class ModelOptions(TypedDict, total=False):
    """How a page or the API gives a model, beside its name. There is no way to give an address."""

    # For a name: a key of `site_kinds()`, and for a zero-shot model the sentence that a label is put in.
    model_kind: str
    hypothesis: str
    # From a command line: LABEL=TEXT, in place of that label's description.
    describe: list[str]
    # In place of a name: a registered endpoint's id.
    endpoint: int | None
    # For a language model: the prompt's text, or the number of a version. With neither, the starting prompt.
    prompt: str
    prompt_version: int | None
    ignore_cache: bool


def choose_model(
    user: User, project: Project, task: ModelTask, model: str = "", **options: Unpack[ModelOptions]
) -> ChosenModel:
    """The model that these name, if this person may run it. Nothing is stored, loaded or called."""
    require(user, project, Can.EDIT)
    if (endpoint := options.get("endpoint")) is None:
        chosen = _named(user, model.strip(), options)
    elif model.strip():
        raise BadInput("Give either a model's name or an endpoint.")
    else:
        chosen = _registered(endpoint, options)
    if chosen.kind in (CHAT, ZERO_SHOT):
        _check_task(task)
    if chosen.kind == CHAT:
        text, number = prompt_wanted(project, task, options.get("prompt", ""), options.get("prompt_version"))
        chosen = replace(chosen, options={**chosen.options, "prompt_text": text}, prompt_version=number)
    elif options.get("prompt") or options.get("prompt_version"):
        raise BadInput("Only a language model at an endpoint takes a prompt.")
    return chosen.asked(task)


def _named(user: User, name: str, options: ModelOptions) -> ChosenModel:
    # People paste the address of a model's page.
    name = name.removeprefix("https://huggingface.co/").rstrip("/") or name
    kind, hypothesis = options.get("model_kind") or HUGGING_FACE, options.get("hypothesis", "").strip()
    check_spec_allowed(user, ModelSpec(name=name, kind=kind))
    if hypothesis and kind != ZERO_SHOT:
        raise BadInput("Only a zero-shot model takes a hypothesis.")
    given = {"hypothesis": hypothesis, "describe": options.get("describe")}
    return ChosenModel(name=name, kind=kind, options={option: value for option, value in given.items() if value})


def _registered(pk: int, options: ModelOptions) -> ChosenModel:
    endpoint = Endpoint.objects.filter(pk=pk).first()
    if endpoint is None:
        raise BadInput("That endpoint is not registered. Choose another, or ask an administrator to register it.")
    return ChosenModel(
        name=endpoint.url,
        kind=endpoint.kind,
        options=endpoint.options,
        endpoint=endpoint.pk,
        endpoint_name=endpoint.name,
        answers_after=answer_cache.latest_id() if options.get("ignore_cache") else 0,
    )


def _check_task(task: ModelTask) -> None:
    if task.task == QUESTION_ANSWERING:
        raise BadInput("This kind of model chooses among labels, so it cannot answer questions about a passage.")
    if len(task.labels) < (1 if task.multi_label else 2):
        raise BadInput("This kind of model chooses among the project's labels. Add them in its settings first.")


def check_spec_allowed(user: User, spec: ModelSpec) -> None:
    if spec.kind not in site_kinds():
        raise BadInput(
            f"“{spec.kind}” is not a kind of model that the site runs. Choose from: {', '.join(site_kinds())}."
        )
    check_model_allowed(user, spec.name)


def describe_model(user: User, spec: ModelSpec) -> ModelInfo:
    """The model's exact name, revision and labels, if this person may run it. No weights are loaded."""
    check_spec_allowed(user, spec)
    with only_allowed_bases(user):
        return load_predictor(spec).info


def only_allowed_bases(user: User | None) -> AbstractContextManager[None]:
    """Within it, a PEFT adapter is refused unless this person may run its base model too."""

    def check(adapter: str, base: str) -> None:
        try:
            check_model_allowed(user, base)
        except NotAllowed as refusal:
            raise NotAllowed(f"“{adapter}” is a PEFT adapter, which needs its base model. {refusal}") from None

    return checking_bases(check)


def check_model_allowed(user: User | None, name: str) -> None:
    """Administrators may use any model and any folder. Others are held to the site's list of hub names."""
    if not name.strip() or len(name) > 500 or not name.isprintable():
        raise BadInput("Give a Hugging Face model name, such as “owner/model”.")
    if user and user.is_admin and user.confined_to_project is None:
        return
    if is_folder(name):
        raise NotAllowed(
            f"“{name}” is not a Hugging Face name, such as “owner/model”, and only an administrator may run a model "
            "from a folder."
        )
    if not SiteSettings.load().allows_model(name.partition("@")[0]):
        raise NotAllowed(
            f"“{name}” is not among the models that this site may download. Ask an administrator to add it."
        )
