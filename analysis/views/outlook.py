"""What a form shows before an endpoint is run: a few rows answered, and what the rest would cost."""

from collections.abc import Callable, Sequence
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django_htmx.http import trigger_client_event

from analysis.actions.calls import cached_answers, estimate
from analysis.actions.prompts import PromptPreviewParams, start_preview
from analysis.model_form import AT_ENDPOINT, ModelChoiceForm
from analysis.queries.previews import AnsweredText, PreviewText, answered
from analysis.queries.prompts import unmentioned_labels
from analysis.queries.texts import ListedTexts, Texts
from seal_platform.errors import REFUSALS
from seal_platform.jobs.models import Job, State
from seal_platform.projects.access import Can
from seal_platform.projects.pages import PageRequest, page

PREVIEWS = Job.objects.filter(kind=PromptPreviewParams.kind)


def show_outlook(
    request: PageRequest, form: ModelChoiceForm, rows: Callable[[], tuple[Texts, Sequence[PreviewText]]]
) -> HttpResponse:
    """`rows` gives all the texts that the run would ask about, and the few to show. It is called for a valid form."""
    context: dict[str, Any] = {}
    try:
        if chosen := form.endpoint_model(request.user):
            texts, examples = rows()
            shown = ListedTexts([example.input for example in examples])
            context = {"estimate": estimate(chosen.spec, texts, chosen.answers_after), "prompted": bool(chosen.prompt)}
            context["unmentioned"] = unmentioned_labels(chosen)
            if (predictions := cached_answers(chosen.spec, shown)) is None:
                context["job"] = start_preview(request.user, request.project, chosen, shown.inputs)
                context["rows"] = [AnsweredText(example) for example in examples]
            else:
                naming, pairs = request.project.naming(), zip(examples, predictions, strict=True)
                context["rows"] = [answered(chosen, *pair, naming) for pair in pairs]
        elif form.chosen_way()[0] == AT_ENDPOINT:
            name, errors = next(iter(form.errors.items()))
            context["problem"] = f"{form[name].label}: {errors[0]}"
    except REFUSALS as refusal:
        context = {"problem": str(refusal)}
    return render(request, "analysis/runs/outlook.html", context)


def _outdated(request: PageRequest, pk: int) -> HttpResponse | None:
    """A later preview has replaced it, perhaps in another tab."""
    return render(request, "analysis/runs/preview_state.html") if request.htmx else None


@page(Can.EDIT, PREVIEWS, if_gone=_outdated)
def preview_state(request: PageRequest, job: Job) -> HttpResponse:
    response = render(request, "analysis/runs/preview_state.html", {"job": job})
    return trigger_client_event(response, "answered") if job.state == State.DONE else response


urlpatterns = [path("prompt-previews/<int:pk>/", preview_state, name="prompt-preview")]
