"""Choosing a rule, seeing what it would do, and applying it."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path

from annotations.actions.calculations import StillCalculating, kept_preview
from annotations.actions.gold import apply_rule_soon
from annotations.models.queues import Queue
from annotations.queries.finished import labels_were_sent
from annotations.queries.gold import EFFECTS, RULES, default_rule
from annotations.queries.queues import QUEUES
from seal_platform.corpus.models.items import GoldDecision, Item
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can
from seal_platform.projects.pages import FORM, PageRequest, page
from seal_platform.web.forms import ChoiceCards, valid_data
from seal_platform.web.paging import page_of
from seal_platform.web.tags import count

EXPLANATIONS = {
    "weighted": "People who tend to be right count for more.",
    "majority": "Labels that more than half gave.",
    "any": "Every label that someone gave is acceptable.",
    "at_least": "Labels that several people gave.",
    "unanimous": "Only items where all answers are the same.",
}


class RuleForm(forms.Form):
    rule = forms.ChoiceField(
        widget=ChoiceCards, choices=[(rule, f"{title}\n{EXPLANATIONS[rule]}") for rule, title in RULES.items()]
    )
    k = forms.IntegerField(min_value=1, max_value=100)
    unfinished = forms.BooleanField(required=False)
    overrule = forms.BooleanField(required=False)


def _rule_form(queue: Queue, given: QueryDict) -> RuleForm:
    applied = queue.project.events.filter(verb="gold.ruled", data__queue=queue.pk).first()
    defaults: dict[str, Any] = applied.data if applied else {"rule": default_rule(queue), "k": 2}
    return RuleForm(defaults | {name: value for name, value in given.dict().items() if value})


@page(Can.VIEW, QUEUES, FORM)
def gold(request: PageRequest, queue: Queue) -> HttpResponse:
    form = _rule_form(queue, request.POST or request.GET)
    if request.method == "POST":
        seen = request.POST.get("fingerprint", "")
        applied = apply_rule_soon(request.user, queue, fingerprint=seen, **valid_data(form))
        if isinstance(applied, Job):
            return redirect(applied)
        messages.success(request, f"{count(applied.decided, 'item')} got gold labels by the rule “{applied.title}”.")
        return redirect(request.get_full_path())
    has_gold = GoldDecision.objects.filter(source=queue.source).exists()
    frame = {
        "queue": queue,
        "section": "gold",
        "form": form,
        "has_gold": has_gold,
        "were_sent": partial(labels_were_sent, queue),
    }
    try:
        result = kept_preview(request.user, queue, **valid_data(form))
    except StillCalculating as wait:
        return render(request, "annotations/gold/preview.html", frame | {"job": wait.job})
    effect = request.GET.get("effect", "")
    outcomes = [each for each in result.outcomes if effect in ("", each.effect)]
    shown = page_of(request, sorted(outcomes, key=lambda each: EFFECTS.index(each.effect)), 25)
    items = Item.objects.in_bulk([outcome.item for outcome in shown])
    context = {
        **frame,
        "preview": result,
        "counts": result.counts,
        "effect": effect,
        "page": shown,
        "rows": [(outcome, items[outcome.item]) for outcome in shown],
    }
    return render(request, "annotations/gold/preview.html", context)


urlpatterns = [path("queues/<int:pk>/gold/", gold, name="gold")]
