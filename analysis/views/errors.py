"""The Errors tab: its overview, the confusion matrix, and bringing an analysis up to date."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRefresh, retarget

from analysis.actions.analyses import refresh
from analysis.models.analyses import Analysis
from analysis.models.runs import RunSource, RunState
from analysis.queries import mislabels, slices
from analysis.queries.analyses import ANALYSES, analyses_of, failed_run_job, has_map, leading, stage_of
from analysis.queries.clusters import worst_texts
from analysis.queries.confusions import confusion_matrix
from analysis.queries.copies import copies_of
from analysis.queries.examples import ExampleFilter, filter_examples, tokens_of
from analysis.queries.frames import load_outcomes
from analysis.queries.maps import thumbnail
from analysis.queries.merge_candidates import has_labels_to_spare, merge_candidates
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.queries.rows import datasets_of, version_named_in, version_of
from seal_platform.jobs.queries import active_jobs
from seal_platform.projects.access import Can, find
from seal_platform.projects.models import Project
from seal_platform.projects.pages import POST, PageRequest, page


@page(Can.VIEW, Project)
def errors_tab(request: PageRequest, project: Project) -> HttpResponse:
    """The project's newest results. Finished jobs keep addresses that name a dataset here."""
    if version := version_named_in(request.GET, project):
        return _errors_of(request, version)
    if newest := leading(analyses_of(project)):
        return redirect(newest)
    if run := project.runs.first():
        return _errors_of(request, run.version)
    if dataset := datasets_of(project).first():
        return _errors_of(request, version_of(dataset))
    return render(request, "analysis/errors/empty.html", {"jobs": active_jobs(project)})


@page(Can.VIEW, Dataset)
def dataset_errors(request: PageRequest, dataset: Dataset) -> HttpResponse:
    return _errors_of(request, version_of(dataset, request.GET.get("version")), request.GET.get("run"))


def _errors_of(request: PageRequest, version: DatasetVersion, run_id: str | None = None) -> HttpResponse:
    """The results of that run or of the version's newest, or else what they are waiting for."""
    runs = version.runs.filter(pk=find(version.runs.all(), run_id).pk) if run_id else version.runs.all()
    # Read before the results, or a job that ended between the two would leave neither to show.
    jobs = list(active_jobs(request.project).filter(pk__in=runs.values("job")))
    newest, analyses = runs.first(), ANALYSES.filter(run__version=version)
    unmapped = newest if newest and newest.state == RunState.UNMAPPED else None
    if not unmapped and (analysis := analyses.filter(run__in=runs).order_by("-run_id").first()):
        return redirect(analysis)
    context = {
        "version": version,
        "run": newest,
        "jobs": [] if unmapped else jobs,
        "failed": failed_run_job(version),
        "unmapped": unmapped,
        "earlier": analyses.first(),
        "awaits_linear_model": not runs.exclude(source=RunSource.LINEAR).exists(),
    }
    return render(request, "analysis/errors/empty.html", context)


@page(Can.VIEW, ANALYSES)
def overview(request: PageRequest, analysis: Analysis) -> HttpResponse:
    if not analysis.ready:
        known = {"analysis": analysis, "matrix": analysis.labelled and confusion_matrix(analysis)}
        return render(request, "analysis/errors/pending.html", known)
    clusters = analysis.clusters.filter(dismissed=False)
    largest = list(clusters[:6])
    scored_labels = [score for score in analysis.scores["labels"] if score["rows"]]
    context = {
        "analysis": analysis,
        "section": "overview",
        "weakest": min(scored_labels, key=lambda score: (score["f1"], -score["rows"]), default=None),
        "slices": slices.headline(analysis),
        "explained": _share_explained(analysis),
        "copies": copies_of(analysis),
        "mislabels": mislabels.headline(analysis),
        "matrix": confusion_matrix(analysis),
        "clusters": list(zip(largest, worst_texts(analysis, largest), strict=True)),
        "cluster_count": clusters.count(),
        "thumbnail": has_map(analysis) and thumbnail(analysis),
        "tokens": tokens_of(analysis, filter_examples(analysis, ExampleFilter()), top=12),
    }
    return render(request, "analysis/errors/overview.html", context)


def _share_explained(analysis: Analysis) -> float:
    """The share of all errors that lie in some confirmed slice."""
    confirmed = slices.slices_of(analysis).filter(confirmed=True).values_list("rows", flat=True)
    wrong = load_outcomes(analysis).wrong
    return int(wrong[list({row for rows in confirmed for row in rows})].sum()) / max(int(wrong.sum()), 1)


@page(Can.VIEW, ANALYSES)
def confusions(request: PageRequest, analysis: Analysis) -> HttpResponse:
    if not (analysis.ready and analysis.labelled):
        return redirect(analysis)
    scores = [score for score in analysis.scores["labels"] if score["f1"] is not None]
    context = {
        "analysis": analysis,
        "section": "confusions",
        "matrix": confusion_matrix(analysis),
        "label_scores": sorted(scores, key=lambda score: (score["f1"], -score["rows"])),
        "offers_merges": analysis.scores["errors"] and has_labels_to_spare(request.project),
    }
    return render(request, "analysis/errors/confusions.html", context)


@page(Can.VIEW, ANALYSES)
def merges(request: PageRequest, analysis: Analysis) -> HttpResponse:
    """A part of Confusions that loads after it, since it reads the run's scores and the team's answers."""
    context = {"analysis": analysis, "candidates": merge_candidates(analysis)}
    return render(request, "analysis/errors/_merge_candidates.html", context)


@page(Can.VIEW, ANALYSES)
def progress(request: PageRequest, analysis: Analysis) -> HttpResponse:
    if analysis.is_computing and request.GET.get("seen") == stage_of(analysis):
        return render(request, "jobs/progress.html", {"job": analysis.job, "poll_url": request.get_full_path()})
    if _outlasts_new_results(request.htmx.current_url_abs_path or "", analysis):
        return HttpResponseClientRefresh()
    return retarget(render(request, "analysis/errors/_replaced.html", {"analysis": analysis}), "#analysis-progress")


@page(Can.EDIT, ANALYSES, POST)
def refresh_analysis(request: PageRequest, analysis: Analysis) -> HttpResponse:
    refresh(request.user, analysis, request.POST.get("embedding", ""))
    back = request.POST.get("next", "")
    return redirect(back if _outlasts_new_results(back, analysis) else analysis)


def _outlasts_new_results(address: str, analysis: Analysis) -> bool:
    """The analysis's own pages do; a cluster's or a slice's may not."""
    return address.startswith(analysis.get_absolute_url()) and url_has_allowed_host_and_scheme(address, None)


urlpatterns = [
    path("projects/<int:pk>/errors/", errors_tab, name="errors"),
    path("datasets/<int:pk>/errors/", dataset_errors, name="dataset-errors"),
    path("analyses/<int:pk>/", overview, name="overview"),
    path("analyses/<int:pk>/confusions/", confusions, name="confusions"),
    path("analyses/<int:pk>/confusions/merges/", merges, name="merge-candidates"),
    path("analyses/<int:pk>/progress/", progress, name="progress"),
    path("analyses/<int:pk>/refresh/", refresh_analysis, name="refresh"),
]
