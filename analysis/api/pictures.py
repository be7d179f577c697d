from typing import cast

from django.http import FileResponse
from django.urls import path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.pictures import draw_picture
from analysis.models.clusters import Cluster
from analysis.models.pictures import Picture
from analysis.models.slices import Slice
from analysis.queries.pictures import Group, picture_of, picture_words
from seal_platform.jobs.artifacts import open_file
from seal_platform.jobs.models import Artifact
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource


class PictureSerializer(serializers.Serializer):
    image = serializers.URLField(allow_null=True, help_text="A PNG, once an image model has drawn one.")
    drawn_by = serializers.CharField()
    job = serializers.IntegerField(allow_null=True)
    keywords = serializers.ListField(child=serializers.CharField(), help_text="What stands in for an image.")


class GroupPicture(Resource[Group]):
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(summary="Read a group's picture", responses=PictureSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return self._describe(picture_of(self.subject) or Picture(), 200)

    @extend_schema(summary="Ask the image model for a picture", request=None, responses={202: PictureSerializer})
    def post(self, request: Request, pk: int) -> Response:
        return self._describe(draw_picture(self.user, self.subject), 202)

    def _describe(self, picture: Picture, status: int) -> Response:
        image = picture.image_id and self.request.build_absolute_uri(reverse("api:picture-image", args=[picture.pk]))
        facts = {"image": image, "drawn_by": picture.drawn_by, "job": picture.job_id}
        return Response({**facts, "keywords": picture_words(self.subject)}, status=status)


class ClusterPicture(GroupPicture):
    model = Cluster


class SlicePicture(GroupPicture):
    model = Slice


class PictureImage(Resource[Picture]):
    model = Picture.objects.filter(image__isnull=False)
    rules = {"GET": Can.VIEW}

    @extend_schema(summary="Download a picture", responses={(200, "image/png"): bytes})
    def get(self, request: Request, pk: int) -> FileResponse:
        return FileResponse(
            open_file(cast(Artifact, self.subject.image)), content_type="image/png", filename="group.png"
        )


urlpatterns = [
    path("clusters/<int:pk>/picture/", ClusterPicture.as_view(), name="cluster-picture"),
    path("slices/<int:pk>/picture/", SlicePicture.as_view(), name="slice-picture"),
    path("pictures/<int:pk>/image/", PictureImage.as_view(), name="picture-image"),
]
