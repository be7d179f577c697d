from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.corpus.actions.finished import start_sending
from seal_platform.corpus.api.imports import StartedImportSerializer
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.finished import DESTINATIONS, REASONS, FinishedLabels
from seal_platform.projects.access import Can, find
from seal_platform.projects.resources import Resource


class WhichLabelsSerializer(serializers.Serializer):
    version = serializers.IntegerField(default=None, help_text="By default the selection's, queue's or current one.")
    selection = serializers.IntegerField(default=None, help_text="Only the rows of this selection.")
    queue = serializers.IntegerField(default=None, help_text="Only the rows of this queue.")
    random = serializers.BooleanField(default=False, help_text="Only the rows that a round drew at random.")


class SendLabelsSerializer(WhichLabelsSerializer):
    to = serializers.ChoiceField([role.value for role in DESTINATIONS])
    into = serializers.IntegerField(default=None, help_text="By default the newest dataset in that role, or a new one.")


class FinishedLabelsSerializer(serializers.Serializer):
    ready = serializers.IntegerField(help_text="The rows that would be added.")
    left_out = serializers.DictField(child=serializers.IntegerField(), help_text=f"By reason: {', '.join(REASONS)}.")
    unsettled = serializers.IntegerField(help_text="The finished items that wait for a person to settle them.")


class DatasetFinishedLabels(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(parameters=[WhichLabelsSerializer], responses=FinishedLabelsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Count the finished labels that are in no training or test set yet."""
        labels = FinishedLabels.of(self.subject, **self.query(WhichLabelsSerializer))
        found = labels.sort()
        return Response(
            {"ready": len(found.positions), "left_out": found.left_out, "unsettled": labels.waiting.unsettled}
        )

    @extend_schema(request=SendLabelsSerializer, responses={202: StartedImportSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add the finished labels to the training set or to the test set."""
        body = self.body(SendLabelsSerializer)
        role, chosen = body.pop("to"), body.pop("into")
        into = None if chosen is None else find(self.project.datasets.all(), chosen)
        dataset, job = start_sending(self.user, FinishedLabels.of(self.subject, **body), role, into)
        return Response({"id": dataset.pk, "job": job.pk}, status=202)


urlpatterns = [path("datasets/<int:pk>/finished/", DatasetFinishedLabels.as_view())]
