from typing import Any

from django import forms

from analysis.queries.runs import finished_runs, model_choices
from seal_platform.web.forms import ChoiceCards
from seal_runner.adapters.interface import HUGGING_FACE
from seal_runner.arguments import parse_thresholds
from seal_runner.errors import RunError
from seal_runner.labels import parse_mapping
from seal_runner.suite import QUESTION_ANSWERING
from suites.forms.fields import set_choices
from suites.models.suites import Suite
from suites.queries.results import results_of

_WAYS = {
    "predictions": "Predictions file\nFor a model that runs elsewhere.",
    "run": "A finished run\nReuse its scores on a dataset that holds the cases.",
}


class RunForm(forms.Form):
    way = forms.ChoiceField(label="The model", widget=ChoiceCards, initial="model")
    model = forms.CharField(
        label="Model name",
        max_length=300,
        required=False,
        widget=forms.TextInput(attrs={"placeholder": "owner/model", "spellcheck": "false", "autocapitalize": "off"}),
    )
    predictions = forms.FileField(label="Predictions", required=False)
    run = forms.ChoiceField(required=False)
    as_baseline = forms.BooleanField(
        label="Make this model the baseline",
        required=False,
        help_text="It replaces the baseline’s builds, in a new version.",
    )
    add_to_baseline = forms.BooleanField(
        label="Add it to the baseline",
        required=False,
        help_text="As one more equally good build, such as a retraining with another seed.",
    )
    trial = forms.BooleanField(
        label="Only a trial",
        required=False,
        help_text="Nothing is frozen, so CI sees none of the draft’s changes. Untick it to freeze them first.",
    )
    label_map = forms.CharField(
        label="Label mapping",
        required=False,
        widget=forms.Textarea(attrs={"rows": 2, "placeholder": "LABEL_0=negative"}),
        help_text="One pair a line: the model’s label, then the suite’s. Labels with the same name need none.",
    )
    threshold = forms.FloatField(
        min_value=0,
        max_value=1,
        required=False,
        help_text="A label applies from this probability up. By default the baseline’s, here and in CI, else 0.5.",
    )
    thresholds = forms.CharField(
        required=False,
        widget=forms.Textarea(attrs={"rows": 2, "placeholder": "offensive=0.3"}),
        help_text="One a line: a label, and the probability from which it is the answer. By default the baseline’s.",
    )
    abstain_below = forms.FloatField(
        min_value=0,
        max_value=1,
        required=False,
        help_text="No answer when the likeliest label is under this probability. By default the baseline’s.",
    )

    def __init__(self, suite: Suite, data: Any = None, files: Any = None, *, as_baseline: bool = False) -> None:
        earlier = results_of(suite, trials=True).exclude(hub_model="").values_list("hub_model", flat=True).first()
        on_data = suite.project.runs.filter(source="model").values_list("model_name", flat=True).first()
        model = earlier or (on_data if suite.labels is None else "")
        builds = suite.baseline_builds.count()
        # Replacing several builds with one must be asked for.
        ticked = {"add_to_baseline" if builds > 1 else "as_baseline": as_baseline}
        super().__init__(data, files, initial={"model": model, "trial": suite.has_changes, **ticked})
        if not builds:
            del self.fields["add_to_baseline"]
        runs = finished_runs(suite.project) if suite.labels is None else []
        set_choices(self, "run", [(run.pk, f"{run.name}, on {run.version}") for run in runs])
        stored = [(way, caption) for way, caption in _WAYS.items() if way in self.fields]
        set_choices(self, "way", [*model_choices("The server scores every case."), *stored])
        self.suite, self.multi_label = suite, suite.tests.filter(match="exact").exists()
        del self.fields["abstain_below" if self.multi_label else "threshold"]
        if suite.task == QUESTION_ANSWERING:
            del self.fields["thresholds"], self.fields["abstain_below"]

    def clean_thresholds(self) -> dict[str, float]:
        lines = [line.strip() for line in self.cleaned_data["thresholds"].splitlines() if line.strip()]
        try:
            return parse_thresholds(lines, self.suite.label_names(), self.multi_label)
        except RunError as error:
            raise forms.ValidationError(str(error).replace("--threshold", "A threshold")) from error

    def clean_label_map(self) -> dict[str, str | None]:
        try:
            return parse_mapping(filter(str.strip, self.cleaned_data["label_map"].splitlines()))
        except RunError as error:
            raise forms.ValidationError(str(error)) from error

    def clean(self) -> None:
        way, _, kind = self.cleaned_data.get("way", "").partition(":")
        self.cleaned_data.update(way=way, model_kind=kind or HUGGING_FACE)
        if way and way not in self.errors and not self.cleaned_data.get(way):
            self.add_error(way, "Fill this in, or choose another way to give the model.")
