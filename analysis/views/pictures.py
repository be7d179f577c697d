from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from analysis.actions.pictures import draw_picture
from analysis.models.clusters import Cluster
from analysis.models.slices import Slice
from analysis.queries.pictures import Group, can_draw, picture_of, picture_words
from seal_analysis.pictures import CLOUD_HEIGHT, CLOUD_WIDTH, keyword_cloud
from seal_platform.projects.access import Can
from seal_platform.projects.pages import FORM, PageRequest, page


def _figure(request: PageRequest, group: Group) -> HttpResponse:
    """A fragment. Posting to it asks the image model, which the action allows only to those who may edit."""
    context = {
        "group": group,
        "picture": draw_picture(request.user, group) if request.method == "POST" else picture_of(group),
        "can_draw": can_draw(),
        "words": keyword_cloud(picture_words(group)),
        "view_box": f"0 0 {CLOUD_WIDTH} {CLOUD_HEIGHT}",
    }
    return render(request, "analysis/pictures/picture.html", context)


urlpatterns = [
    path("clusters/<int:pk>/picture/", page(Can.VIEW, Cluster, FORM)(_figure), name="cluster-picture"),
    path("slices/<int:pk>/picture/", page(Can.VIEW, Slice, FORM)(_figure), name="slice-picture"),
]
