from collections.abc import Mapping
from typing import Any

from django import forms

from analysis.chosen_model import ModelTask
from analysis.model_form import FILL_IN, ModelChoiceForm
from seal_platform.web.forms import ChoiceCards
from seal_runner.arguments import parse_thresholds
from seal_runner.errors import RunError
from seal_runner.labels import parse_mapping
from seal_runner.suite import QUESTION_ANSWERING
from suites.forms.fields import set_choices
from suites.models.suites import Suite
from suites.queries.chosen_models import last_model, suite_task
from suites.queries.fitting_runs import run_caption, runs_for

_WAYS = {
    "predictions": "Predictions file\nFor a model that runs elsewhere.",
    "run": "A finished run\nReuse its scores on a dataset that holds the cases.",
}


class RunForm(ModelChoiceForm):
    way_field = "way"

    way = forms.ChoiceField(label="The model", widget=ChoiceCards)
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

    def __init__(self, suite: Suite, *data: Any, again: Mapping[str, Any], as_baseline: bool = False) -> None:
        if "endpoint" not in again:
            last = last_model(suite)
            again = last.as_query() if last else {}
        builds = suite.baseline_builds.count()
        # Replacing several builds with one must be asked for.
        ticked = {"add_to_baseline" if builds > 1 else "as_baseline": as_baseline}
        initial = {"trial": suite.has_changes, **ticked}
        self.suite, self.multi_label = suite, suite.tests.filter(match="exact").exists()
        super().__init__(suite.project, suite.task, *data, again=again, initial=initial)
        self.fields["model"].label = "Model name"
        if not builds:
            del self.fields["add_to_baseline"]
        runs = runs_for(suite) if suite.labels is None else []
        set_choices(self, "run", [(run.pk, run_caption(run)) for run in runs])
        stored = [(way, caption) for way, caption in _WAYS.items() if way in self.fields]
        set_choices(self, "way", [*self.model_ways("The server scores every case."), *stored])
        del self.fields["abstain_below" if self.multi_label else "threshold"]
        if suite.task == QUESTION_ANSWERING:
            del self.fields["thresholds"], self.fields["abstain_below"]

    def task(self) -> ModelTask:
        return suite_task(self.suite)

    def clean_thresholds(self) -> dict[str, float]:
        lines = [line.strip() for line in self.cleaned_data["thresholds"].splitlines() if line.strip()]
        try:
            return parse_thresholds(lines, self.suite.label_names(), self.multi_label, self.suite.former_labels())
        except RunError as error:
            raise forms.ValidationError(str(error).replace("--threshold", "A threshold")) from error

    def clean_label_map(self) -> dict[str, str | None]:
        try:
            return parse_mapping(filter(str.strip, self.cleaned_data["label_map"].splitlines()))
        except RunError as error:
            raise forms.ValidationError(str(error)) from error

    def clean(self) -> None:
        super().clean()
        way = self.chosen_way()[0]
        if way in _WAYS and way not in self.errors and not self.cleaned_data.get(way):
            self.add_error(way, FILL_IN)
