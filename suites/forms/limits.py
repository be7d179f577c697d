from typing import Any

from django import forms

from seal_platform.errors import BadInput
from seal_runner.metrics import METRICS
from seal_runner.suite import QUESTION_ANSWERING, Limit
from suites.forms.fields import PercentField, set_choices
from suites.models.suites import Suite


class MetricSelect(forms.Select):
    """Marks the metrics that take a label, so that the stylesheet can show that field for them alone."""

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["attrs"]["data-per-label"] = METRICS[value].per_label
        return option


class LimitForm(forms.Form):
    metric = forms.ChoiceField(widget=MetricSelect)
    label = forms.ChoiceField(required=False)
    test = forms.ChoiceField(label="Over", required=False)
    min = PercentField(label="At least, in percent", required=False)
    max_drop = PercentField(label="May drop by, in points", required=False)

    def __init__(self, suite: Suite, data: Any = None) -> None:
        super().__init__(data, auto_id="limit-%s")
        offered = ["accuracy"] if suite.task == QUESTION_ANSWERING else METRICS
        titles = {name: METRICS[name].title + " of a label" * METRICS[name].per_label for name in offered}
        set_choices(self, "metric", list(titles.items()))
        set_choices(self, "label", [(label, label) for label in suite.label_names()])
        tests = suite.tests.filter(kind="mft").values_list("name", flat=True)
        set_choices(self, "test", [("", "All cases that expect a label"), *((name, name) for name in tests)])

    def clean(self) -> None:
        # The page hides the label for a metric that has none, but the browser still sends it.
        if (metric := self.cleaned_data.get("metric")) and not METRICS[metric].per_label:
            self.cleaned_data["label"] = ""

    def limit(self) -> Limit:
        limit = Limit(**self.cleaned_data)
        if limit.min is None and limit.max_drop is None:
            raise BadInput("Give a floor, an allowed drop, or both.")
        # F1 is shown as 0.85, and typed so it would make a floor that no model can miss.
        if limit.min and limit.min < 0.01:
            typed = limit.min * 100
            raise BadInput(f"A floor is typed in percent. For a floor of {typed:g}, type {typed * 100:g}.")
        return limit


class LimitRemovalForm(forms.Form):
    remove = forms.IntegerField(min_value=1, max_value=2**62)
