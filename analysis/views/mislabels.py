from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.mislabels import MOST_OPINIONS, ask_second_opinion, choose_evidence, select_candidates
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES, latest_job
from analysis.queries.evidence import evidence_runs, possible_evidence
from analysis.queries.judges import JudgeState
from analysis.queries.mislabel_reviews import open_reviews, review_links
from analysis.queries.mislabels import OpinionParams, candidates_of, commonest_pairs, noise_matrix, search_of
from analysis.queries.true_score import count_wrong_labels, true_score, why_not_others_audit
from seal_analysis.mislabels.true_score import MOST_AUDITED, default_audit_size
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.corpus.queries.corrections import corrections_in
from seal_platform.projects.access import Can
from seal_platform.projects.models import SiteSettings
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data
from seal_platform.web.paging import page_of

FILTERS = {"given": "", "suggested": "", "status": "open"}


class SendForm(forms.Form):
    size = forms.IntegerField(required=False, max_value=10**6)
    audit = forms.IntegerField(required=False)


class EvidenceForm(forms.Form):
    run = forms.IntegerField()


class OpinionForm(forms.Form):
    count = forms.IntegerField()


@page(Can.VIEW, ANALYSES)
def candidates(request: PageRequest, analysis: Analysis) -> HttpResponse:
    search = search_of(analysis) if analysis.ready else None
    context = {"analysis": analysis, "section": "mislabels", "search": search}
    if search:
        chosen = {name: request.GET.get(name, default) for name, default in FILTERS.items()}
        context |= {
            "chosen": chosen,
            "page": page_of(request, candidates_of(search, **chosen), 25),
            "waiting": candidates_of(search, status="open").count(),
            "has_candidates": candidates_of(search).exists(),
            "judge": JudgeState(analysis, search),
            "labels": analysis.project.label_names(),
            "pairs": commonest_pairs(search),
            "matrix": noise_matrix(search),
            "wrong_labels": count_wrong_labels(analysis),
            "corrections": corrections_in(analysis.version),
            "reviews": review_links(analysis) or open_reviews(analysis),
            "audit": {"default": default_audit_size(search.checked), "most": MOST_AUDITED},
            "chat": SiteSettings.load().chat_url and MOST_OPINIONS,
            "opinions": latest_job(analysis, OpinionParams),
            "possible_evidence": possible_evidence(analysis),
            "evidence": evidence_runs(analysis),
        }
    return render(request, "analysis/mislabels/candidates.html", context)


@page(Can.VIEW, ANALYSES)
def score(request: PageRequest, analysis: Analysis) -> HttpResponse:
    context = {"analysis": analysis, "section": "mislabels"}
    if analysis.ready and (search := search_of(analysis)):
        found = true_score(analysis)
        why_not = "" if found.estimate else why_not_others_audit(analysis)
        context |= {"score": found, "search": search, "reviews": review_links(analysis), "why_not": why_not}
    return render(request, "analysis/mislabels/true_score.html", context)


@page(Can.EDIT, ANALYSES, POST)
def send(request: PageRequest, analysis: Analysis) -> HttpResponse:
    selection = select_candidates(request.user, analysis, **valid_data(SendForm(request.POST)))
    return redirect(destination_url(selection, "queue"))


@page(Can.EDIT, ANALYSES, POST)
def evidence(request: PageRequest, analysis: Analysis) -> HttpResponse:
    runs = [valid_data(EvidenceForm({"run": run}))["run"] for run in request.POST.getlist("runs")]
    choose_evidence(request.user, analysis, runs)
    return redirect("analysis:mislabels", analysis.pk)


@page(Can.EDIT, ANALYSES, POST)
def second_opinion(request: PageRequest, analysis: Analysis) -> HttpResponse:
    ask_second_opinion(request.user, analysis, **valid_data(OpinionForm(request.POST)))
    return redirect("analysis:mislabels", analysis.pk)


urlpatterns = [
    path("analyses/<int:pk>/mislabels/", candidates, name="mislabels"),
    path("analyses/<int:pk>/mislabels/send/", send, name="mislabels-send"),
    path("analyses/<int:pk>/mislabels/evidence/", evidence, name="mislabels-evidence"),
    path("analyses/<int:pk>/mislabels/second-opinion/", second_opinion, name="mislabels-opinion"),
    path("analyses/<int:pk>/true-score/", score, name="true-score"),
]
