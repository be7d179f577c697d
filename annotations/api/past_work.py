from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.actions.past_work import gather_again
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource


class GatheringSerializer(serializers.Serializer):
    version = serializers.IntegerField(required=False, write_only=True, help_text="By default the current one.")
    queue = serializers.IntegerField(read_only=True)
    job = serializers.IntegerField(read_only=True, allow_null=True, help_text="The queue appears when it is done.")


class ImportedAnswers(Resource[Dataset]):
    model = Dataset
    rules = {"POST": Can.EDIT}

    @extend_schema(request=GatheringSerializer, responses={201: GatheringSerializer, 202: GatheringSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Gather the answers that came with a file into a queue, if that was cancelled or the queue was deleted."""
        version = version_of(self.subject, self.body(GatheringSerializer).get("version"))
        queue, job = gather_again(self.user, version)
        return Response({"queue": queue.pk, "job": job and job.pk}, status=202 if job else 201)


urlpatterns = [path("datasets/<int:pk>/gather-answers/", ImportedAnswers.as_view())]
