"""Asking for work and answering it. The labelling screen calls these same routes."""

from functools import cache
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.actions.answers import skip, submit_answer, withdraw
from annotations.actions.leases import MOST_HELD, claim, release, top_up
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.queues import QUEUES, TASKS
from annotations.queries.work import presented
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of


class WorkItemSerializer(serializers.Serializer):
    task = serializers.IntegerField()
    text = serializers.CharField()
    text_pair = serializers.CharField()
    suggested = label_list(required=False, help_text="Only if the queue shows the model’s suggestion.")
    others = serializers.ListField(child=label_list(), required=False, help_text="Only if the queue shows them.")


class HoldSerializer(serializers.Serializer):
    hold = serializers.IntegerField(
        min_value=0, max_value=MOST_HELD, default=0, help_text="Lease tasks until you hold this many, and list them."
    )


class HeldSerializer(serializers.Serializer):
    state = serializers.ChoiceField(Queue.State.choices)
    held = WorkItemSerializer(many=True)


class UndoSerializer(HoldSerializer):
    revision = serializers.IntegerField(
        min_value=0, allow_null=True, default=None, help_text="To edit: the revision of your answer that this replaces."
    )


class SkipSerializer(UndoSerializer):
    comment = serializers.CharField(max_length=5000, allow_blank=True, default="")
    flagged = serializers.BooleanField(default=False)


class NewAnswerSerializer(SkipSerializer):
    labels = label_list(help_text="An empty list means “none of these”.")
    seconds = serializers.IntegerField(min_value=0, max_value=86_400, allow_null=True, default=None)


class SavedAnswerSerializer(HeldSerializer):
    id = serializers.IntegerField()
    task = serializers.IntegerField()
    revision = serializers.IntegerField()


class AnswerSerializer(serializers.ModelSerializer):
    annotator = serializers.SerializerMethodField()
    labels = label_list(allow_null=True)

    class Meta:
        model = Answer
        fields = ("id", "task", "annotator", "labels", "verdict", "comment", "flagged", "revision", "created_at")

    def get_annotator(self, answer: Answer) -> str:
        return answer.user.email if answer.user else answer.imported_name


class NextTask(Resource[Queue]):
    model = QUEUES
    rules = {"POST": Can.LABEL}

    @extend_schema(request=None, responses={200: WorkItemSerializer, 204: None})
    def post(self, request: Request, pk: int) -> Response:
        """Lease your next item. You get the same one until you answer or skip it."""
        tasks = top_up(self.user, self.subject, 1)
        return Response(presented(self.user, tasks[0])) if tasks else Response(status=204)


class Leases(Resource[Queue]):
    model = QUEUES
    rules = {"POST": Can.LABEL, "DELETE": Can.LABEL}

    @extend_schema(request=HoldSerializer, responses=HeldSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Lease several items at once."""
        tasks = claim(self.user, self.subject, self.body(HoldSerializer)["hold"])
        return Response({"state": self.subject.state, "held": [presented(self.user, task) for task in tasks]})

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Give back the items that you hold."""
        release(self.user, self.subject)
        return Response(status=204)


@cache
def _validator(serializer: type[serializers.Serializer]) -> serializers.Serializer:
    """Kept, because building a serializer's fields anew is a tenth of the cost of a save."""
    return serializer()


class Answering(Resource[Task]):
    model = TASKS
    rules = {"POST": Can.LABEL}

    def save(self, action: Any, serializer: type[serializers.Serializer]) -> Response:
        body, queue = _validator(serializer).run_validation(self.request.data), self.subject.queue
        hold = body.pop("hold")
        answer = action(self.user, self.subject, **body)
        held = [presented(self.user, task) for task in top_up(self.user, queue, hold)] if hold else []
        saved = {"id": answer.pk, "task": answer.task_id, "revision": answer.revision}
        return Response({**saved, "state": queue.state, "held": held}, status=201)


class TaskAnswers(Answering):
    @extend_schema(request=NewAnswerSerializer, responses={201: SavedAnswerSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Answer an item. Sending the same answer again stores nothing new; a stale edit is a 409."""
        return self.save(submit_answer, NewAnswerSerializer)


class TaskSkip(Answering):
    @extend_schema(request=SkipSerializer, responses={201: SavedAnswerSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Leave an item to other people."""
        return self.save(skip, SkipSerializer)


class TaskUndo(Answering):
    @extend_schema(request=UndoSerializer, responses={201: SavedAnswerSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Take back your answer or skip, and hold the item again."""
        return self.save(withdraw, UndoSerializer)


class QueueAnswers(Resource[Queue]):
    model = QUEUES
    rules = {"GET": Can.MEMBER}

    @extend_schema(responses=pages_of(AnswerSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """Everyone’s standing answers, without those to hidden checks. An annotator gets all their own instead."""
        answers = self.subject.answers.standing().select_related("user").order_by("pk")
        if self.role in Can.VIEW.value:
            return self.pages(answers.exclude(task__state=Task.State.CHECK), AnswerSerializer)
        return self.pages(answers.filter(user=self.user), AnswerSerializer)


urlpatterns = [
    path("queues/<int:pk>/next/", NextTask.as_view(), name="queue-next"),
    path("queues/<int:pk>/leases/", Leases.as_view(), name="queue-leases"),
    path("queues/<int:pk>/answers/", QueueAnswers.as_view(), name="queue-answers"),
    path("tasks/<int:pk>/answers/", TaskAnswers.as_view(), name="task-answers"),
    path("tasks/<int:pk>/skip/", TaskSkip.as_view(), name="task-skip"),
    path("tasks/<int:pk>/undo/", TaskUndo.as_view(), name="task-undo"),
]
