from collections import Counter
from typing import Any

from django import forms
from django.db.models import Count

from seal_platform.corpus.models.datasets import DatasetRole
from seal_platform.corpus.queries.roles import datasets_in_role
from seal_platform.projects.models import Project
from seal_runner.suite import NOISE, QUESTION_ANSWERING
from suites.actions.additions import Addition
from suites.actions.curating import OPTIONAL
from suites.forms.fields import PercentField, set_choices
from suites.forms.shared import SharedForm
from suites.models.suites import SuiteTest
from suites.queries.fitting_runs import run_caption, runs_holding, suggested_run
from suites.queries.sources import CaseSource, home_suite

_INCLUDE = {
    "unreviewed": "Unreviewed rows, with the file’s labels",
    "ambiguous": "Ambiguous rows, accepting any label that a reviewer chose",
    "excluded": "Excluded rows, with the file’s labels",
    "training": "Rows that are in a training set, which a model can pass from memory",
}


class AddForm(forms.Form):
    """`sources` are on offer, by key. Where there is only one, the person names its test instead of ticking it."""

    sources = forms.MultipleChoiceField(error_messages={"required": "Tick at least one source."})
    test_name = forms.CharField(label="Name of the test", max_length=200)
    suite = forms.ChoiceField(label="Add to", required=False)
    name = forms.CharField(label="Name of the new suite", max_length=200, required=False)
    run = forms.ChoiceField(
        label="Baseline",
        required=False,
        help_text="What this model fails today are known failures, so the suite starts green.",
    )
    include = forms.MultipleChoiceField(
        label="Also include",
        choices=[(status, _INCLUDE[status]) for status in OPTIONAL],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    pinned = forms.BooleanField(label="Pin these cases, so that any failure among them fails the build", required=False)
    keep_duplicates = forms.BooleanField(label="Keep items that another test already has", required=False)

    def __init__(self, data: Any, project: Project, sources: dict[str, CaseSource], suite: str = "") -> None:
        offered = list(sources.values())
        run = suggested_run(project, offered)
        existing = project.suites.exclude(task=QUESTION_ANSWERING)
        name = f"{project.name[:180]} suite"
        self.home = home_suite(offered[0]) if len(offered) == 1 else None
        curated = existing.filter(tests__edit_url="").annotate(size=Count("tests__cases"))
        likely = self.home or curated.order_by("-size", "pk").first()
        # By source: its items by their status, and under "training" the reviewed ones that a training set holds.
        self.counts = {
            key: source.status_counts() + Counter(training=source.reviewed_in_training())
            for key, source in sources.items()
        }
        initial = {
            "sources": [key for key, counts in self.counts.items() if not 0 < counts["labelled"] == counts["training"]],
            "test_name": offered[0].name,
            "suite": suite or (likely and likely.pk),
            "name": f"{name} {project.suites.count() + 1}" if project.suites.filter(name=name).exists() else name,
            "run": run and run.pk,
        }
        super().__init__(data, initial=initial)
        set_choices(self, "sources", [(key, source.name) for key, source in sources.items()])
        set_choices(self, "suite", [("", "A new suite"), *((each.pk, each.name) for each in existing)])
        runs = runs_holding(project, [source.members for source in offered])
        set_choices(self, "run", [(each.pk, run_caption(each)) for each in runs])
        if not datasets_in_role(project, DatasetRole.TRAINING).exists():
            set_choices(self, "include", [(key, title) for key, title in _INCLUDE.items() if key != "training"])
        del self.fields["sources" if len(sources) == 1 else "test_name"]
        self.offered = list(sources)

    def addition(self, **rest: Any) -> Addition:
        data = self.cleaned_data
        return Addition(
            keys=data.get("sources", self.offered),
            test_name=data.get("test_name"),
            suite_name=data["name"],
            rule=NOISE,
            suite=int(data["suite"]) if data.get("suite") else None,
            run=int(data["run"]) if data.get("run") else None,
            **{name: data[name] for name in ("include", "pinned", "keep_duplicates")},
            **rest,
        )


class TestSettingsForm(SharedForm):
    __test__ = False  # Keeps pytest from collecting this class.

    name = forms.CharField(max_length=200)
    max_failure_rate = PercentField(
        label="Ceiling, in percent",
        required=False,
        help_text="The build fails when more than this share of the test’s cases fail. Leave it empty for none.",
    )
    capability = forms.CharField(max_length=200, required=False, help_text="Such as Negation or Robustness.")
    description = forms.CharField(required=False, widget=forms.Textarea(attrs={"rows": 2}))

    def __init__(self, data: Any, test: SuiteTest) -> None:
        super().__init__(data, initial={name: getattr(test, name) for name in self.base_fields})
