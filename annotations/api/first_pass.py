"""Keeping, editing, dropping and adding sentences before the labelling starts."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.actions.first_pass import contribute, finish_first_pass, require_first_pass, screen
from annotations.api.queues import QueueSerializer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.first_pass import sentences
from annotations.queries.queues import QUEUES, TASKS
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, pages_of


class SentenceSerializer(serializers.Serializer):
    task = serializers.IntegerField(source="pk")
    item = serializers.IntegerField(source="item_id", help_text="An edit makes it another item.")
    text = serializers.CharField(source="item.text")
    text_pair = serializers.CharField(source="item.text_pair")
    state = serializers.CharField(help_text="proposed, kept or dropped")


class ContributionSerializer(serializers.Serializer):
    texts = serializers.ListField(child=serializers.CharField(allow_blank=True, max_length=100_000))


class ScreeningSerializer(serializers.Serializer):
    keep = serializers.BooleanField()
    text = serializers.CharField(required=False, allow_blank=True, max_length=100_000)
    text_pair = serializers.CharField(required=False, allow_blank=True, max_length=100_000)
    replaces = serializers.IntegerField(required=False, help_text="The `item` that you saw. A stale edit is a 409.")


class QueueSentences(Resource[Queue]):
    model = QUEUES
    rules = {"GET": Can.LABEL, "POST": Can.LABEL}

    @extend_schema(responses=pages_of(SentenceSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """The sentences of a queue that is in its first pass."""
        require_first_pass(self.user, self.subject)
        return self.pages(sentences(self.subject), SentenceSerializer)

    @extend_schema(request=ContributionSerializer, responses={201: SentenceSerializer(many=True)})
    def post(self, request: Request, pk: int) -> Response:
        """Add sentences of your own. The answer lists those that were new."""
        tasks = contribute(self.user, self.subject, **self.body(ContributionSerializer))
        return Response(SentenceSerializer(tasks, many=True).data, status=201)


class TaskScreening(Resource[Task]):
    model = TASKS
    rules = {"POST": Can.LABEL}

    @extend_schema(request=ScreeningSerializer, responses=SentenceSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Keep, edit or drop a sentence."""
        return Response(SentenceSerializer(screen(self.user, self.subject, **self.body(ScreeningSerializer))).data)


class QueueStart(Resource[Queue]):
    model = QUEUES
    rules = {"POST": Can.EDIT}

    @extend_schema(request=None, responses=QueueSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Finish the first pass and open the queue."""
        finish_first_pass(self.user, self.subject)
        return Response(QueueSerializer(self.subject).data)


urlpatterns = [
    path("queues/<int:pk>/sentences/", QueueSentences.as_view(), name="queue-sentences"),
    path("queues/<int:pk>/start/", QueueStart.as_view(), name="queue-start"),
    path("tasks/<int:pk>/screening/", TaskScreening.as_view(), name="task-screening"),
]
