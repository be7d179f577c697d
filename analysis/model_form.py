"""The fields that give a model, on every form that runs one."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from django import forms

from analysis.actions.model_access import choose_model
from analysis.chosen_model import SERVICE, ChosenModel, ModelTask
from analysis.models.endpoints import Endpoint
from analysis.queries.prompts import MAX_PROMPT_CHARACTERS, starting_prompt
from seal_platform.projects.models import Project, User
from seal_runner.adapters.chat import CHAT
from seal_runner.adapters.interface import HUGGING_FACE
from seal_runner.adapters.kinds import site_kinds
from seal_runner.adapters.zero_shot import ZERO_SHOT
from seal_runner.suite import PAIRS, QUESTION_ANSWERING

BY_NAME, AT_ENDPOINT = "model", "endpoint"
PROMPTS_OFFERED = 20
FILL_IN = "Fill this in, or choose another way to give the model."
_ENDPOINT_FIELDS = {CHAT: "chat_endpoint", SERVICE: "service_endpoint"}
_ENDPOINT_CAPTIONS = {
    CHAT: "Prompted language model\nYou write the prompt, and see it answer.",
    SERVICE: "Service\nA classifier behind an address.",
}


class ModelChoiceForm(forms.Form):
    """A subclass has a choice field named by `way_field`, and offers `model_ways()` among its choices."""

    way_field: str

    model = forms.CharField(
        required=False,
        max_length=500,
        widget=forms.TextInput({"placeholder": "owner/model", "spellcheck": "false", "autocapitalize": "off"}),
    )
    hypothesis = forms.CharField(
        required=False,
        max_length=500,
        widget=forms.TextInput({"placeholder": "This example is {}."}),
        help_text="The model is asked whether a text implies this. {} stands for a label’s description, or its name "
        "if it has none. {label} is always its name.",
    )
    chat_endpoint = forms.TypedChoiceField(label="Language model", required=False, coerce=int, empty_value=None)
    service_endpoint = forms.TypedChoiceField(label="Service", required=False, coerce=int, empty_value=None)
    prompt = forms.CharField(
        required=False, max_length=MAX_PROMPT_CHARACTERS, widget=forms.Textarea({"rows": 10, "dir": "auto"})
    )
    ignore_cache = forms.BooleanField(
        label="Ignore cached answers",
        required=False,
        help_text="For when the model behind the address has changed. Earlier runs stay as they are.",
    )

    def __init__(self, project: Project, task_name: str, *data: Any, again: Mapping[str, Any], **options: Any) -> None:
        """`again` names a model to start from, as `ChosenModel.as_query` does."""
        super().__init__(*data, **options)
        self.project = project
        self.has_labels = task_name != QUESTION_ANSWERING
        self.endpoints = [each for each in Endpoint.objects.all() if self.has_labels or each.kind == SERVICE]
        for kind, name in _ENDPOINT_FIELDS.items():
            field: Any = self.fields[name]
            field.choices = [(each.pk, each.name) for each in self.endpoints if each.kind == kind]
            field.error_messages["invalid_choice"] = "That endpoint is not registered. Choose another."
        second = " and {text_pair} for its second text" if task_name == PAIRS else ""
        self.fields[
            "prompt"
        ].help_text = f"{{text}} stands for a row’s text{second}. Each prompt that you run is kept as a version."
        self.initial = {**self.initial, **self._start_from(again)}

    def task(self) -> ModelTask:
        """It is read only where an endpoint needs it."""
        raise NotImplementedError

    def model_ways(self, caption: str) -> list[tuple[str, str]]:
        """The choices: "model" for Hugging Face, "model:KIND" for other kinds with a name, and "endpoint:KIND"."""
        captions = {ZERO_SHOT: "An NLI model reads your labels. No training."}
        kinds = {name: kind for name, kind in site_kinds().items() if self.has_labels or name != ZERO_SHOT}
        ways = [(_way(name), f"{kind.title}\n{captions.get(name, caption)}") for name, kind in kinds.items()]
        registered = {endpoint.kind for endpoint in self.endpoints}
        return ways + [(_way(kind), text) for kind, text in _ENDPOINT_CAPTIONS.items() if kind in registered]

    @cached_property
    def prompts(self) -> list[tuple[str, str]]:
        """Titles and texts to start from, the newest version first."""
        if not self.has_labels or all(endpoint.kind != CHAT for endpoint in self.endpoints):
            return []
        versions = [(str(prompt), prompt.text) for prompt in self.project.prompts.all()[:PROMPTS_OFFERED]]
        return [*versions, ("The labels and their descriptions", starting_prompt(self.task()))]

    def clean(self) -> None:
        way, kind = self.chosen_way()
        if way == BY_NAME and not self.cleaned_data.get("model") and "model" not in self.errors:
            self.add_error("model", "Give the model's name.")
        elif way == AT_ENDPOINT:
            for name in [_ENDPOINT_FIELDS[kind], *["prompt"] * (kind == CHAT)]:
                if not self.cleaned_data.get(name) and name not in self.errors:
                    self.add_error(name, FILL_IN)

    def chosen_way(self) -> tuple[str, str]:
        """The chosen way, and what follows its colon."""
        way, _, detail = self.cleaned_data.get(self.way_field, "").partition(":")
        return way, detail

    def model_options(self) -> dict[str, Any]:
        """The keywords of `choose_model`, or none if the way that was chosen is not a model."""
        (way, kind), given = self.chosen_way(), self.cleaned_data
        if way == BY_NAME:
            hypothesis = given["hypothesis"] if kind == ZERO_SHOT else ""
            return {"model": given["model"], "model_kind": kind or HUGGING_FACE, "hypothesis": hypothesis}
        if way == AT_ENDPOINT:
            prompt = given["prompt"] if kind == CHAT else ""
            return {"endpoint": given[_ENDPOINT_FIELDS[kind]], "prompt": prompt, "ignore_cache": given["ignore_cache"]}
        return {}

    def endpoint_model(self, user: User) -> ChosenModel | None:
        """The model at an endpoint that the form names as it stands, if it does."""
        if not self.is_valid() or self.chosen_way()[0] != AT_ENDPOINT:
            return None
        return choose_model(user, self.project, self.task(), **self.model_options())

    def _start_from(self, again: Mapping[str, Any]) -> dict[str, Any]:
        initial = {name: again[name] for name in ("model", "hypothesis") if again.get(name)}
        kind = again.get("model_kind") if again.get("model_kind") in site_kinds() else HUGGING_FACE
        if endpoint := next((each for each in self.endpoints if str(each.pk) == str(again.get("endpoint"))), None):
            kind, initial[_ENDPOINT_FIELDS[endpoint.kind]] = endpoint.kind, endpoint.pk
        if self.prompts:
            number = str(again.get("prompt_version", ""))
            named = self.project.prompts.filter(number=number).first() if number.isdecimal() else None
            initial["prompt"] = named.text if named else self.prompts[0][1]
        return {**initial, self.way_field: _way(str(kind))}


def _way(kind: str) -> str:
    if kind in _ENDPOINT_FIELDS:
        return f"{AT_ENDPOINT}:{kind}"
    return BY_NAME if kind == HUGGING_FACE else f"{BY_NAME}:{kind}"
