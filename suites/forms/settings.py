from typing import Any

from django import forms

from seal_platform.web.forms import ChoiceCards
from seal_runner.alignment import DEFAULT_BAND
from seal_runner.suite import ANY_NEW, MARGIN, MORE_FAILURES, NO_RULE, NOISE, SIGNIFICANT
from suites.forms.fields import PercentField, set_choices
from suites.forms.shared import SharedForm
from suites.models.suites import Suite
from suites.queries.fitting_runs import run_caption, runs_for
from suites.queries.results import results_of
from suites.queries.standing import verdict_of

RULES = [
    (NOISE, "Worse than retraining explains\nCompared with the spread of the baseline’s builds. Recommended."),
    (MORE_FAILURES, "More failures\nA test has more failures than the baseline. A fix can offset a break."),
    (ANY_NEW, "Any new failure\nOne case that used to pass now fails. The strictest."),
    (MARGIN, "Beyond a margin\nA test’s failure rate rises by more than you allow."),
    (SIGNIFICANT, "A significant drop\nMore than chance explains if cases are independent. Retraining often fails it."),
    (NO_RULE, "No comparison\nOnly the limits that you set apply."),
]
# The page hides these fields under every other rule.
_NEEDED_BY = {"gate_margin": {MARGIN}, "gate_alpha": {SIGNIFICANT, NOISE}}


class SettingsForm(SharedForm):
    name = forms.CharField(max_length=200)
    description = forms.CharField(required=False, widget=forms.Textarea(attrs={"rows": 2}))
    gate_rule = forms.ChoiceField(
        label="What fails a build",
        choices=RULES,
        widget=ChoiceCards,
        help_text="Under every rule, so does a pinned case that fails, or a test that is over its ceiling.",
    )
    gate_margin = PercentField(label="Margin, in percentage points")
    gate_alpha = PercentField(
        label="False alarms allowed, in percent of builds",
        help_text="For all of the suite’s tests together.",
    )
    neutral_band = forms.BooleanField(
        label="Give models with only two classes a neutral band",
        required=False,
        help_text="A probability between 1/3 and 2/3 then counts as the label that the model lacks.",
    )

    def __init__(self, data: Any, suite: Suite) -> None:
        super().__init__(data, initial={name: getattr(suite, name) for name in self.base_fields})
        self.band = suite.neutral_band or list(DEFAULT_BAND)
        if len(suite.label_names()) != 3:
            del self.fields["neutral_band"]

    def clean(self) -> None:
        for name, rules in _NEEDED_BY.items():
            if self.cleaned_data.get("gate_rule") not in rules:
                self.errors.pop(name, None)
        super().clean()

    def changes(self) -> dict[str, Any]:
        return {**self.cleaned_data, "neutral_band": self.band if self.cleaned_data.get("neutral_band") else None}


class TrainingForm(forms.Form):
    file = forms.FileField(label="A training file", required=False)
    dataset = forms.ChoiceField(label="Or one of this project’s datasets", required=False)
    text_column = forms.CharField(required=False, help_text="Only if it is not detected.")

    def __init__(self, suite: Suite, *data: Any) -> None:
        super().__init__(*data)
        datasets = suite.project.datasets.exclude(current=None)
        named = [(dataset.pk, f"{dataset} · {dataset.get_role_display()}") for dataset in datasets]
        set_choices(self, "dataset", [("", "None"), *named])


def baseline_choices(suite: Suite, is_alone: bool) -> list[tuple[str, str]]:
    """Builds, and then runs. Where the baseline's model `is_alone`, choosing it again could change nothing."""
    builds = [
        (f"result:{one.pk}", f"{one.title}, which {verdict_of(one)} on version {one.version.number}")
        for one in results_of(suite)[:30]
    ]
    runs = [(f"run:{run.pk}", run_caption(run)) for run in runs_for(suite)]
    current = (f"run:{suite.baseline_run_id}", f"result:{suite.baseline_result_id}")
    return [(value, caption) for value, caption in builds + runs if not (is_alone and value in current)]
