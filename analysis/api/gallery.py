from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.gallery import MOST_ROWS, load_dataset, load_set_up
from seal_analysis.gallery import GALLERY
from seal_analysis.hub_datasets import HubSource
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource


class GallerySetUpSerializer(serializers.Serializer):
    key = serializers.CharField()
    title = serializers.CharField()
    about = serializers.CharField()
    dataset = serializers.CharField(source="source.name")
    models = serializers.DictField(child=serializers.CharField())


class GalleryChoiceSerializer(serializers.Serializer):
    key = serializers.CharField()
    model = serializers.CharField(required=False, help_text="The model's short name; by default the first.")
    rows = serializers.IntegerField(required=False, min_value=1, max_value=MOST_ROWS)


class HubDatasetSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=500, help_text="A hub name, or (administrators) a folder.")
    config = serializers.CharField(required=False)
    split = serializers.CharField(required=False)
    rows = serializers.IntegerField(required=False, min_value=1, max_value=MOST_ROWS)
    text_column = serializers.CharField(required=False)
    label_column = serializers.CharField(required=False)
    model = serializers.CharField(required=False, help_text="Run this on it; otherwise the linear model.")


class HubJobSerializer(serializers.Serializer):
    project = serializers.IntegerField(help_text="A new one, if a set-up's labels do not suit the one addressed.")
    job = serializers.IntegerField()


def _accepted(job: Job) -> Response:
    return Response({"project": job.project_id, "job": job.pk}, status=202)


class Gallery(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(summary="List the gallery's set-ups", responses=GallerySetUpSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        return Response(GallerySetUpSerializer(list(GALLERY.values()), many=True).data)

    @extend_schema(summary="Load a gallery set-up", request=GalleryChoiceSerializer, responses={202: HubJobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        return _accepted(load_set_up(self.user, self.project, **self.body(GalleryChoiceSerializer)))


class HubDatasets(Resource[Project]):
    model = Project
    rules = {"POST": Can.EDIT}

    @extend_schema(summary="Load a hub dataset", request=HubDatasetSerializer, responses={202: HubJobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        wanted = self.body(HubDatasetSerializer)
        model = wanted.pop("model", "")
        return _accepted(load_dataset(self.user, self.project, HubSource(**wanted), model))


urlpatterns = [
    path("projects/<int:pk>/gallery/", Gallery.as_view(), name="gallery"),
    path("projects/<int:pk>/hub-datasets/", HubDatasets.as_view(), name="hub-datasets"),
]
