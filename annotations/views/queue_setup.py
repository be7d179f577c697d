"""Making a queue, and changing its settings."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations.actions.queues import MOST_ANSWERS, MOST_GROUPS, create_queue, update_queue
from annotations.methods.suggestions import LABEL_KEYS
from annotations.models.queues import Queue
from annotations.queries.deletion import why_it_stays
from annotations.queries.overlaps import overlaps_of_queue, overlaps_of_selection
from annotations.queries.queues import QUEUES, free_queue_name, members_who_answer, usual_settings
from seal_platform.corpus.events import runs_for_suggestions
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.queries.rows import version_named_in, version_of
from seal_platform.projects.access import Can, find
from seal_platform.projects.models import Project
from seal_platform.projects.pages import FORM, PageRequest, page
from seal_platform.web.forms import ChoiceCards, posted, refusals_shown_on


def _switch(label: str, help_text: str = "", on: bool = False) -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, initial=on, required=False)


class QueueSettingsForm(forms.Form):
    name = forms.CharField(max_length=200)
    answers_per_item = forms.IntegerField(
        min_value=1, max_value=MOST_ANSWERS, initial=2, help_text="Each from a different person. Agreement needs two."
    )
    guidelines = forms.CharField(
        required=False,
        max_length=20_000,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="Optional. Shown with each label’s description and examples.",
    )
    stop_early = _switch("Stop early where people agree", "An item is finished once its leading answer is two ahead.")
    max_answers = forms.IntegerField(
        label="Where people disagree, ask up to",
        required=False,
        min_value=1,
        max_value=MOST_ANSWERS,
        help_text="Leave it empty to ask no more than the answers per item.",
    )
    lease_minutes = forms.IntegerField(
        label="Minutes an item is held",
        min_value=1,
        max_value=1440,
        initial=15,
        help_text="After that, an unanswered item goes to someone else.",
    )
    open_to_all = _switch("Open to all members", "Otherwise, only to the people you add on the board.", on=True)
    contributions = _switch("In the first pass, teammates can add their own sentences", on=True)
    show_others = _switch(
        "Show other people’s answers while labelling", "People follow them, which inflates agreement."
    )
    show_model = _switch(
        "Suggest the likeliest labels",
        "Among many labels, five come first, on the keys 1 to 5. People tend to follow them, which flatters the model.",
    )
    source = forms.ChoiceField(label="Suggestions come from", required=False)
    unsuggested = forms.TypedChoiceField(
        label="Items that stay blind",
        coerce=float,
        required=False,
        empty_value=None,
        initial="0.1",
        help_text="These come with no suggestions, so that the board can show how far suggestions sway people.",
    )
    grid = _switch(
        "People can label a screenful at a time, in a grid", "It is faster, and the label that it proposes sways them."
    )
    open_discussion = _switch("Annotators can read and discuss everyone’s answers on finished items")

    def drop(self, *names: str) -> None:
        for name in names:
            self.fields.pop(name, None)

    def offer_suggestions(self, runs: Mapping[int, str], share: float = 0) -> None:
        """`runs` has the captions of those that can be chosen, by id. `share` is the queue's own blind share."""
        source: Any = self.fields["source"]
        source.choices = [*Queue.Source.choices[:2], *runs.items()]
        unsuggested: Any = self.fields["unsuggested"]
        unsuggested.choices = [
            (f"{each:g}", {0.0: "None", 1.0: "All"}.get(each, f"A random {100 * each:g}%"))
            for each in sorted({0, 0.05, 0.1, 0.2, 0.5, share})
        ]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        source, share = data.pop("source", ""), data.pop("unsuggested", None)
        if data.get("show_model") and source:
            data |= {"suggestion_run": int(source)} if source.isdigit() else {"suggest_from": source}
        if data.get("show_model") and share is not None:
            data["blind_share"] = share
        return data


class NewQueueForm(QueueSettingsForm):
    dataset: Any = forms.ModelChoiceField(None, empty_label=None)
    kind = forms.ChoiceField(
        label="What do people do?",
        widget=ChoiceCards,
        choices=[
            (Queue.Kind.LABEL, "Label from scratch\nThey do not see the current label."),
            (Queue.Kind.VERDICT, "Check the current label\nThey confirm or correct it, one key each."),
        ],
    )
    groups = forms.IntegerField(
        min_value=1,
        max_value=MOST_GROUPS,
        initial=1,
        help_text="Each gets its own share of the items. People are spread evenly as they join.",
    )
    shares = forms.CharField(label="The groups’ shares", required=False, help_text="Such as 60, 40. Empty means equal.")
    first_pass = _switch("Start with a first pass", "Colleagues keep, edit, drop or add sentences before labelling.")
    checks = forms.IntegerField(
        label="Hidden check items",
        min_value=0,
        max_value=1000,
        initial=0,
        help_text="Items that already have a gold label, mixed in to give each person’s accuracy.",
    )
    blind_share = forms.TypedChoiceField(
        label="Blind review",
        coerce=float,
        choices=[("0", "No items"), ("0.2", "A random 20%"), ("0.5", "A random half"), ("1", "All items")],
        help_text="Hides the current and the suggested label, to show how much they sway people.",
    )

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        count = data.get("groups") or 1
        shares = re.findall(r"[^\s,%]+", data.pop("shares", "")) or ["1"] * count
        if len(shares) != count or not all(re.fullmatch(r"[1-9][0-9]{0,8}", share) for share in shares):
            raise forms.ValidationError(
                f"Give the groups’ shares as {count} whole numbers above 0, or leave them empty."
            )
        groups = [{"name": f"Group {name}", "share": int(n)} for name, n in zip(ascii_uppercase, shares, strict=False)]
        data["groups"] = groups if count > 1 else []
        # The page hides the options of the other kind, so whatever is left in them does not count.
        is_check = data.get("kind") == Queue.Kind.VERDICT
        for name in ("first_pass", "checks", "show_others", "show_model", "grid") if is_check else ("blind_share",):
            data.pop(name, None)
        return super().clean()


def _run_captions(versions: Sequence[DatasetVersion]) -> dict[int, str]:
    return {
        run.id: f"The run {run.name}" + (f", on {version.dataset}" if len(versions) > 1 else "")
        for version in versions
        for run in runs_for_suggestions.ask(version)
    }


def _version_to_label(dataset: Dataset, named: DatasetVersion | None) -> DatasetVersion:
    """The version that the address names if it is this dataset's, or else its current one."""
    return named if named and named.dataset_id == dataset.pk else version_of(dataset)


def _describe(version: DatasetVersion) -> str:
    number = "" if version.pk == version.dataset.current_id else f"version {version.number}, "
    return f"{version.dataset} ({number}{version.row_count:,} rows) · {version.dataset.get_role_display()}"


def _without_ranking(form: QueueSettingsForm, has_suggestions: bool) -> None:
    """For a queue that has no labels to rank. It can still show the answer that its selection suggests."""
    form.drop("source", "unsuggested", *([] if has_suggestions else ["show_model"]))


def _new_queue_form(
    request: PageRequest, project: Project, selection: Selection | None, named: DatasetVersion | None
) -> NewQueueForm:
    form = NewQueueForm(posted(request), initial={"kind": Queue.Kind.LABEL})
    if selection:
        form.drop("dataset")
        form.initial["name"] = selection.name
        versions = [selection.version] if selection.version else []
        has_labels = selection.entries.filter(given__isnull=False).exists()
        if has_labels and selection.source != "filter":
            form.initial["kind"] = Queue.Kind.VERDICT
        if selection.question:
            form.drop("first_pass", "checks", "grid")
        # Someone who works alone would wait for ever for a second verdict.
        checks_alone = form.initial["kind"] == Queue.Kind.VERDICT and members_who_answer(project).count() == 1
        if selection.source == "mislabels" or checks_alone:
            form.initial["answers_per_item"] = 1
    else:
        datasets = project.datasets.exclude(current=None).select_related("current")
        chosen = named.dataset if named else datasets.first()
        field: Any = form.fields["dataset"]
        field.queryset, field.label_from_instance = datasets, lambda each: _describe(_version_to_label(each, named))
        form.initial.update(dataset=chosen, name=chosen.name if chosen else "")
        versions = [_version_to_label(each, named) for each in datasets]
        has_labels = any(version.label_counts for version in versions)
    form.initial["name"] = free_queue_name(project, form.initial["name"])
    if not (selection and selection.question):
        form.initial = {**usual_settings(project, form.initial["kind"]), **form.initial}
    if not has_labels:
        form.drop("kind", "blind_share")
    if selection and selection.question:
        _without_ranking(form, selection.entries.filter(suggested__isnull=False).exists())
    else:
        form.offer_suggestions(_run_captions(versions))
        form.initial["show_model"] = len(project.active_label_names()) > LABEL_KEYS
    return form


@page(Can.EDIT, Project, FORM)
def new_queue(request: PageRequest, project: Project) -> HttpResponse:
    selection = find(project.selections.all(), request.GET["selection"]) if "selection" in request.GET else None
    named = version_named_in(request.GET, project)
    form = _new_queue_form(request, project, selection, named)
    if form.is_valid():
        with refusals_shown_on(form):
            settings = dict(form.cleaned_data)
            version = None if selection else _version_to_label(settings.pop("dataset"), named)
            queue = create_queue(request.user, project, version=version, selection=selection, **settings)
            for overlap in overlaps_of_queue(queue):
                messages.warning(request, overlap.warning)
            return redirect(queue)
    context = {
        "form": form,
        "selection": selection,
        "version": named,
        "labels": project.active_label_names(),
        "overlaps": overlaps_of_selection(selection) if selection else [],
    }
    return render(request, "annotations/queues/new.html", context)


@page(Can.EDIT, QUEUES, FORM)
def queue_settings(request: PageRequest, queue: Queue) -> HttpResponse:
    form = QueueSettingsForm(posted(request), initial=vars(queue).copy())
    if queue.state != Queue.State.FIRST_PASS:
        form.drop("contributions")
    if queue.kind != Queue.Kind.LABEL or queue.question:
        form.drop("grid")
    if queue.kind != Queue.Kind.LABEL:
        form.drop("show_others", "show_model", "source", "unsuggested")
    elif queue.question:
        _without_ranking(form, queue.tasks.filter(entry__suggested__isnull=False).exists())
    else:
        runs = _run_captions([queue.version] if queue.version and not queue.check_gap else [])
        form.offer_suggestions(runs, queue.blind_share)
        # Once the chosen run is deleted, the answers have taken its place.
        chosen = queue.suggestion_run if queue.suggestion_run in runs else Queue.Source.ANSWERS
        form.initial["source"] = chosen if queue.suggest_from == Queue.Source.RUN else queue.suggest_from
        if queue.show_model or queue.blind_share:
            form.initial["unsuggested"] = f"{queue.blind_share:g}"
    if form.is_valid():
        with refusals_shown_on(form):
            update_queue(request.user, queue, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect(request.path)
        queue.refresh_from_db()
    context = {
        "queue": queue,
        "section": "settings",
        "form": form,
        "labels": queue.offered_labels(),
        "why_it_stays": why_it_stays(queue),
    }
    return render(request, "annotations/queues/settings.html", context)


urlpatterns = [
    path("projects/<int:pk>/queues/new/", new_queue, name="queue-new"),
    path("queues/<int:pk>/settings/", queue_settings, name="queue-settings"),
]
