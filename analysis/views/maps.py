"""The map's page. Its points come from the API, and `map.js` draws them."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from analysis.actions.analyses import draw_map
from analysis.actions.sending import select_rows
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES, has_map, map_job
from analysis.queries.examples import examples
from analysis.queries.maps import COLOURS, shape_names
from seal_platform.corpus.actions.selections import destination_url
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can
from seal_platform.projects.pages import POST, PageRequest, page

POINT_CHOICES = (200, 1000, 5000, 20_000, 50_000)
MOST_IN_LEGEND = 100
MOST_PREVIEWED = 25


@page(Can.VIEW, ANALYSES)
def map_page(request: PageRequest, analysis: Analysis) -> HttpResponse:
    if not analysis.ready:
        return redirect(analysis)
    context = {"analysis": analysis, "section": "map"}
    # Read before the map, or a job that ended between the two would leave neither to show.
    job = map_job(analysis)
    if not has_map(analysis):
        return render(request, "analysis/errors/no_map.html", {**context, "job": job})
    points = next((most for most in POINT_CHOICES if str(most) == request.GET.get("points")), None)
    drawn = {
        "points": points,
        "point_choices": [most for most in POINT_CHOICES if most < analysis.version.row_count],
        "shapes": shape_names(analysis),
        "colours": range(COLOURS),
        "clusters": analysis.clusters.filter(dismissed=False)[:MOST_IN_LEGEND],
    }
    return render(request, "analysis/errors/map.html", {**context, **drawn})


@page(Can.VIEW, ANALYSES)
def map_rows(request: PageRequest, analysis: Analysis) -> HttpResponse:
    """The row under the pointer, or the head of a selection."""
    found = examples(analysis, _row_numbers(request.GET.get("rows", ""))[:MOST_PREVIEWED])
    template = "_tip.html" if request.GET.get("tip") else "_examples.html"
    return render(request, f"analysis/errors/{template}", {"analysis": analysis, "examples": found})


@page(Can.EDIT, ANALYSES, POST)
def draw(request: PageRequest, analysis: Analysis) -> HttpResponse:
    draw_map(request.user, analysis)
    return redirect("analysis:map", analysis.pk)


@page(Can.EDIT, ANALYSES, POST)
def send_lassoed(request: PageRequest, analysis: Analysis) -> HttpResponse:
    rows = _row_numbers(request.POST.get("rows", ""))
    name = request.POST.get("name", "").strip() or "Rows from the map"
    selection = select_rows(request.user, analysis, rows, name, "lasso", reverse("analysis:map", args=[analysis.pk]))
    return redirect(destination_url(selection, request.POST.get("to", "")))


def _row_numbers(text: str) -> list[int]:
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        raise BadInput("Select some rows on the map first.") from None


urlpatterns = [
    path("analyses/<int:pk>/map/", map_page, name="map"),
    path("analyses/<int:pk>/map/rows/", map_rows, name="map-rows"),
    path("analyses/<int:pk>/map/draw/", draw, name="map-draw"),
    path("analyses/<int:pk>/map/send/", send_lassoed, name="map-send"),
]
