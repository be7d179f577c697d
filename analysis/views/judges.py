from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.judges import ask_judge
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from analysis.queries.judges import JudgeState
from analysis.queries.mislabels import finished_search
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data


class JudgeForm(forms.Form):
    rows = forms.IntegerField(required=False)


@page(Can.VIEW, ANALYSES)
def state(request: PageRequest, analysis: Analysis) -> HttpResponse:
    """The judge's card. It offers a newer order, since reloading would move the list under someone who is reading."""
    if not request.htmx:
        return redirect("analysis:mislabels", analysis.pk)
    judge, shown = JudgeState(analysis, finished_search(analysis)), request.GET.get("shown", "")
    return render(request, "analysis/mislabels/_judge.html", {"analysis": analysis, "judge": judge, "shown": shown})


@page(Can.EDIT, ANALYSES, POST)
def ask(request: PageRequest, analysis: Analysis) -> HttpResponse:
    ask_judge(request.user, analysis, **valid_data(JudgeForm(request.POST)))
    return redirect("analysis:mislabels", analysis.pk)


urlpatterns = [
    path("analyses/<int:pk>/mislabels/judge/", state, name="mislabels-judge"),
    path("analyses/<int:pk>/mislabels/judge/ask/", ask, name="mislabels-judge-ask"),
]
