"""SEAL's clusters: the paper's Table 1 with its controls, and one cluster's page."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from analysis.actions.clusters import dismiss_clusters, merge_clusters, prepare_to_recluster, recluster, update_cluster
from analysis.models.analyses import Analysis
from analysis.models.clusters import EDITED, Cluster
from analysis.queries.analyses import ANALYSES, measuring_job
from analysis.queries.clusters import CLUSTERS, controls, worst_texts
from analysis.queries.frames import load_outcomes
from analysis.queries.maps import COLOURS
from analysis.queries.names import naming_job
from analysis.views.examples import filter_in, listing
from seal_analysis.clustering import MOST_CLUSTERS, ClusterOptions, default_quantile
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page
from seal_platform.web.forms import valid_data
from seal_platform.web.paging import page_of


class ControlsForm(forms.Form):
    quantile = forms.FloatField(required=False)
    count = forms.IntegerField(required=False)
    enabled = forms.BooleanField(required=False)
    discard_edits = forms.BooleanField(required=False)


@page(Can.VIEW, ANALYSES)
def cluster_list(request: PageRequest, analysis: Analysis) -> HttpResponse:
    if not analysis.ready:
        return redirect(analysis)
    context = _table(request, analysis)
    if request.htmx.target == "clusters":
        return render(request, "analysis/errors/_clusters.html", context)
    # The useful range is near the top, so the slider reaches further down only as the quantile does.
    now = context["controls"]
    slider_from = max(now["lowest_quantile"], min(0.8, 2 * now["quantile"] - 1))
    context |= {"most_clusters": MOST_CLUSTERS, "slider_from": slider_from}
    context["is_tuned"] = analysis.cluster_options != ClusterOptions()
    return render(request, "analysis/errors/clusters.html", context)


def _table(request: PageRequest, analysis: Analysis) -> dict[str, Any]:
    dismissed = bool(request.GET.get("dismissed"))
    shown = page_of(request, analysis.clusters.filter(dismissed=dismissed), 5 * COLOURS)
    naming, measuring = naming_job(analysis), measuring_job(analysis)
    # Read after its job's state, since the table stops polling when that has ended.
    analysis.refresh_from_db(fields=["d_max"])
    return {
        "analysis": analysis,
        "section": "clusters",
        "controls": controls(analysis),
        "page": shown,
        "lines": list(zip(shown, worst_texts(analysis, list(shown)), strict=True)),
        "dismissed": dismissed,
        "dismissed_count": analysis.clusters.filter(dismissed=True).count(),
        "edited_count": analysis.clusters.filter(EDITED).count(),
        "measuring": measuring and measuring.is_active,
        "arriving": any(job and job.is_active for job in (naming, measuring)),
    }


@page(Can.EDIT, ANALYSES)
def prepare_controls(request: PageRequest, analysis: Analysis) -> HttpResponse:
    """The page asks for this once the controls are shown, so that the first move of one is as quick as the next."""
    if analysis.ready:
        prepare_to_recluster(analysis)
    return HttpResponse(status=204)


@page(Can.EDIT, ANALYSES, POST)
def cluster_again(request: PageRequest, analysis: Analysis) -> HttpResponse:
    wanted = valid_data(ControlsForm(request.POST))
    # The slider always sends a value. Left where it was, it stays automatic and follows the errors.
    quantile = None if wanted["quantile"] == default_quantile(load_outcomes(analysis)) else wanted["quantile"]
    options = ClusterOptions(quantile, wanted["count"], wanted["enabled"])
    recluster(request.user, analysis, options, keep_edits=not wanted["discard_edits"])
    if request.htmx:
        return render(request, "analysis/errors/_clusters.html", _table(request, analysis))
    return redirect("analysis:clusters", analysis.pk)


@page(Can.EDIT, ANALYSES, POST)
def change_ticked(request: PageRequest, analysis: Analysis) -> HttpResponse:
    ids = [int(value) for value in request.POST.getlist("cluster") if value.isdecimal() and len(value) < 18]
    action = request.POST.get("action")
    if action == "merge":
        merged = merge_clusters(request.user, analysis, ids)
        messages.success(request, f"Merged {len(ids)} clusters.")
        return redirect(merged)
    if action not in ("dismiss", "restore"):
        raise BadInput("Clusters can be merged, dismissed or restored.")
    dismiss_clusters(request.user, analysis, ids, action == "dismiss")
    return redirect("analysis:clusters", analysis.pk)


@page(Can.VIEW, CLUSTERS)
def cluster_page(request: PageRequest, cluster: Cluster) -> HttpResponse:
    context = listing(request, cluster.analysis, replace(filter_in(request), cluster=cluster.pk))
    context |= {"section": "clusters", "cluster": cluster}
    return render(request, "analysis/errors/cluster.html", context)


@page(Can.EDIT, CLUSTERS, POST)
def rename(request: PageRequest, cluster: Cluster) -> HttpResponse:
    update_cluster(request.user, cluster, name=request.POST.get("name", ""))
    return redirect(cluster)


urlpatterns = [
    path("analyses/<int:pk>/clusters/", cluster_list, name="clusters"),
    path("analyses/<int:pk>/clusters/prepare/", prepare_controls, name="clusters-prepare"),
    path("analyses/<int:pk>/clusters/again/", cluster_again, name="clusters-again"),
    path("analyses/<int:pk>/clusters/change/", change_ticked, name="clusters-change"),
    path("clusters/<int:pk>/", cluster_page, name="cluster"),
    path("clusters/<int:pk>/rename/", rename, name="cluster-rename"),
]
