"""One item, with the history of its gold label."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Case, When
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from seal_platform.corpus.actions.erasure import erase_item
from seal_platform.corpus.actions.gold import decide, revert
from seal_platform.corpus.models.items import GoldDecision, GoldStatus, Item
from seal_platform.corpus.queries.erasure import erasure_of, frozen_when_erased
from seal_platform.corpus.queries.item_uses import undeleted_items
from seal_platform.corpus.queries.rows import version_named_in
from seal_platform.projects.access import Can
from seal_platform.projects.label_columns import with_original_labels
from seal_platform.projects.models import Mode
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import posted, refusals_shown_on, valid_data

# The button of a form that decides that no label fits.
NONE_CHOICE = ("none", "None of these")


def chosen_outcome(request: PageRequest) -> dict[str, Any]:
    """The status and labels of a decision's form. Ticking nothing means "none" only where all that apply are ticked."""
    status = request.POST.get("status", GoldStatus.LABELLED)
    if status == NONE_CHOICE[0]:
        return {"status": GoldStatus.LABELLED, "labels": []}
    nothing: list[str] | None = [] if request.project.mode == Mode.MULTI else None
    return {"status": status, "labels": request.POST.getlist("labels") or nothing}


class SeenForm(forms.Form):
    replaces = forms.IntegerField(required=False)


class GoldForm(forms.Form):
    labels = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    reason = forms.CharField(label="Why (optional)", required=False, max_length=2000)

    def __init__(self, request: PageRequest, current: list[str] | None) -> None:
        super().__init__(posted(request), initial={"labels": current})
        labels = self.fields["labels"]
        labels.choices = [(name, name) for name in request.project.active_label_names()]  # type: ignore[attr-defined]
        labels.label = "All that apply" if request.project.mode == Mode.MULTI else "Each label that is a right answer"


@page(Can.VIEW, undeleted_items(), FORM)
def item_page(request: PageRequest, item: Item) -> HttpResponse:
    """It is shown as a row of the version that the address names, or else of the newest that holds it."""
    version = version_named_in(request.GET, request.project)
    held = item.rows.filter(version__ready=True).select_related("version__dataset")
    elsewhere = Case(When(version=version.pk if version else 0, then=0), default=1)
    rows = list(held.order_by(elsewhere, "-version_id", "position")[:20])
    form = GoldForm(request, rows[0].effective_labels if rows else item.gold)
    if form.is_valid():
        seen = valid_data(SeenForm(request.POST))
        with refusals_shown_on(form):
            decide(request.user, item, **form.cleaned_data | chosen_outcome(request) | seen)
            messages.success(request, "Saved as the gold label.")
            return redirect(request.get_full_path())
    decisions = list(item.decisions.select_related("decided_by"))
    context = {
        "item": item,
        "rows": with_original_labels(rows),
        "version": rows[0].version if rows else version,
        "form": form,
        "decisions": with_original_labels(decisions),
        "frozen": frozen_when_erased(item),
    }
    return render(request, "corpus/rows/item.html", context)


@page(Can.EDIT, GoldDecision, POST)
def revert_decision(request: PageRequest, decision: GoldDecision) -> HttpResponse:
    revert(request.user, decision)
    return redirect(reverse("corpus:item", args=[decision.item_id], query=request.GET))


@page(Can.MANAGE, undeleted_items(), FORM)
def erase(request: PageRequest, item: Item) -> HttpResponse:
    item_url = reverse("corpus:item", args=[item.pk], query=request.GET)
    if item.is_erased:
        return redirect(item_url)
    if request.method == "POST":
        messages.success(request, f"The text is erased. {erase_item(request.user, item).frozen_note}")
        return redirect(item_url)
    version = version_named_in(request.GET, request.project)
    context = {"item": item, "item_url": item_url, "version": version, "erasure": erasure_of(item)}
    return render(request, "corpus/rows/erase.html", context)


urlpatterns = [
    path("items/<int:pk>/", item_page, name="item"),
    path("items/<int:pk>/erase/", erase, name="erase"),
    path("decisions/<int:pk>/revert/", revert_decision, name="revert"),
]
