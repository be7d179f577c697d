"""One item, with the history of its gold label."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.corpus.actions.gold import decide, revert
from seal_platform.corpus.models.items import GoldDecision, GoldStatus, Item
from seal_platform.projects.access import Can
from seal_platform.projects.models import Mode
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.web.forms import posted, refusals_shown_on


class GoldForm(forms.Form):
    labels = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    reason = forms.CharField(label="Why (optional)", required=False, max_length=2000)

    def __init__(self, request: PageRequest, current: list[str] | None) -> None:
        super().__init__(posted(request), initial={"labels": current})
        labels = self.fields["labels"]
        labels.choices = [(name, name) for name in request.project.active_label_names()]  # type: ignore[attr-defined]
        labels.label = "All that apply" if request.project.mode == Mode.MULTI else "Each label that is a right answer"


@page(Can.VIEW, Item, FORM)
def item_page(request: PageRequest, item: Item) -> HttpResponse:
    rows = list(item.rows.filter(version__ready=True).select_related("version__dataset").order_by("-pk")[:20])
    form = GoldForm(request, rows[0].effective_labels if rows else item.gold)
    if form.is_valid():
        with refusals_shown_on(form):
            decide(request.user, item, request.POST.get("status", GoldStatus.LABELLED), **form.cleaned_data)
            messages.success(request, "Saved as the gold label.")
            return redirect(item)
    context = {"item": item, "rows": rows, "form": form, "decisions": item.decisions.select_related("decided_by")}
    return render(request, "corpus/rows/item.html", context)


@page(Can.EDIT, GoldDecision, POST)
def revert_decision(request: PageRequest, decision: GoldDecision) -> HttpResponse:
    revert(request.user, decision)
    return redirect(decision.item)


urlpatterns = [
    path("items/<int:pk>/", item_page, name="item"),
    path("decisions/<int:pk>/revert/", revert_decision, name="revert"),
]
