"""Discussing and settling single items."""

from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.actions.gold import add_remark, adjudicate
from annotations.api.work import AnswerSerializer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.adjudication import VIEWS, require_discussion, with_answers, with_other_reviews, worst_first
from annotations.queries.queues import QUEUES, TASKS
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of


class DisputeFilterSerializer(serializers.Serializer):
    show = serializers.ChoiceField(list(VIEWS), default="disputed", help_text="`disputed` lists those to settle.")
    labels = label_list(default=list, help_text="Only items on which each of these was given.")


class OtherReviewSerializer(serializers.Serializer):
    queue = serializers.IntegerField(source="queue_id")
    status = serializers.CharField(source="verdict_status")
    labels = label_list(source="verdict_labels", allow_null=True)


class DisputeSerializer(serializers.Serializer):
    task = serializers.IntegerField(source="pk")
    text = serializers.CharField(source="item.text")
    text_pair = serializers.CharField(source="item.text_pair")
    disagreement = serializers.FloatField()
    flags = serializers.IntegerField()
    decided_at = serializers.DateTimeField(source="settled_at", allow_null=True)
    answers = AnswerSerializer(source="said", many=True)
    other_reviews = OtherReviewSerializer(source="item.other_reviews", many=True)


class RemarkSerializer(serializers.Serializer):
    text = serializers.CharField(max_length=5000)
    by = serializers.CharField(source="user", read_only=True)
    created_at = serializers.DateTimeField(read_only=True)


class AdjudicationSerializer(serializers.Serializer):
    status = serializers.ChoiceField(["labelled", "ambiguous", "excluded"], default="labelled")
    labels = label_list(required=False, help_text="An empty list is “none of these”.")
    reason = serializers.CharField(max_length=5000)
    replaces = serializers.IntegerField(required=False, help_text="The item’s latest decision as you saw it, or 0.")


class QueueDisputes(Resource[Queue]):
    model = QUEUES
    rules = {"GET": Can.MEMBER}

    @extend_schema(parameters=[DisputeFilterSerializer], responses=pages_of(DisputeSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """Items with everyone’s answers, worst first. Annotators need the queue’s open discussion."""
        tasks = worst_first(self.user, self.subject, **self.query(DisputeFilterSerializer))
        return self.pages(with_other_reviews(self.user, self.subject, with_answers(tasks)), DisputeSerializer)


class TaskRemarks(Resource[Task]):
    model = TASKS
    rules = {"GET": Can.MEMBER, "POST": Can.LABEL}

    @extend_schema(responses=pages_of(RemarkSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """Read the discussion of an item."""
        require_discussion(self.user, self.subject)
        return self.pages(self.subject.remarks.select_related("user"), RemarkSerializer)

    @extend_schema(request=RemarkSerializer, responses={201: RemarkSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add to the discussion. The answers on the item can no longer be edited after this."""
        remark = add_remark(self.user, self.subject, **self.body(RemarkSerializer))
        return Response(RemarkSerializer(remark).data, status=201)


class TaskDecision(Resource[Task]):
    model = TASKS
    rules = {"POST": Can.EDIT}

    @extend_schema(
        request=AdjudicationSerializer,
        responses={201: inline_serializer("Adjudicated", {"id": serializers.IntegerField()})},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Settle an item: its gold labels, or that it is ambiguous or excluded, and why."""
        return Response({"id": adjudicate(self.user, self.subject, **self.body(AdjudicationSerializer)).pk}, status=201)


urlpatterns = [
    path("queues/<int:pk>/disputes/", QueueDisputes.as_view(), name="queue-disputes"),
    path("tasks/<int:pk>/remarks/", TaskRemarks.as_view(), name="task-remarks"),
    path("tasks/<int:pk>/decision/", TaskDecision.as_view(), name="task-decision"),
]
