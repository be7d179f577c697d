"""Labelling a screenful at a time. The grid's page calls these same routes."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.actions import grid
from annotations.actions.grid_queues import queue_for_grid
from annotations.actions.suggestions import rank_when_due
from annotations.api.queues import MadeQueueSerializer
from annotations.api.work import LabelListSerializer, TabSerializer, Work
from annotations.models.queues import Queue
from annotations.models.screenfuls import Screenful
from annotations.queries.grid import SCREENFULS, GridWork
from annotations.queries.label_list import LabelList
from annotations.queries.queues import QUEUES
from seal_platform.corpus.models.selections import Selection
from seal_platform.projects.access import Can
from seal_platform.projects.models import User
from seal_platform.projects.resources import Resource, label_list


class ScreenfulSizeSerializer(TabSerializer):
    size = serializers.IntegerField(
        min_value=1, max_value=grid.MOST_SHOWN, default=grid.SIZE, help_text="How many items a new screenful has."
    )
    label_list = serializers.CharField(
        max_length=64, allow_blank=True, default=None, help_text="The `version` of the list that you have, or blank."
    )


class WantedScreenfulSerializer(ScreenfulSizeSerializer):
    search = serializers.CharField(max_length=200, allow_blank=True, default="", help_text="Words that each text has.")


class ConfirmationSerializer(ScreenfulSizeSerializer):
    labels = label_list(allow_null=True, default=None, help_text="The whole answer to each ticked task.")
    ticked = serializers.ListField(child=serializers.IntegerField(), max_length=grid.MOST_SHOWN + 1)


class GridItemSerializer(serializers.Serializer):
    task = serializers.IntegerField()
    text = serializers.CharField()
    text_pair = serializers.CharField()
    given = label_list(allow_null=True, help_text="The labels that it had, in a queue that was made for the grid.")
    ticked = serializers.BooleanField(help_text="Whether it starts ticked.")


class ScreenfulSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    search = serializers.CharField()
    labels = label_list(allow_null=True, help_text="The proposed answer.")
    choices = serializers.ListField(child=label_list(), help_text="The likeliest answers.")
    exceptions = serializers.BooleanField(help_text="These items were left unticked under another label.")
    items = GridItemSerializer(many=True)


class GridSerializer(serializers.Serializer):
    state = serializers.ChoiceField(Queue.State.choices)
    screenful = ScreenfulSerializer(allow_null=True)
    done = serializers.IntegerField()
    left = serializers.IntegerField(help_text="With the items that are only given one by one.")
    undoable = serializers.IntegerField(allow_null=True, help_text="The last screenful that you confirmed.")
    label_list = LabelListSerializer(required=False, help_text="Only if the version that you sent is out of date.")


class RefusedItemSerializer(serializers.Serializer):
    task = serializers.IntegerField()
    reason = serializers.CharField()


class ConfirmedSerializer(GridSerializer):
    answered = serializers.IntegerField()
    refused = RefusedItemSerializer(many=True)


class UndoneSerializer(GridSerializer):
    withdrawn = serializers.IntegerField()
    kept = serializers.IntegerField(help_text="Your answers that stay on its items.")


def _onward(user: User, queue: Queue, search: str, size: int, tab: str, label_list: str | None) -> dict[str, Any]:
    """The fields of `GridSerializer`."""
    screenful = grid.next_screenful(user, queue, search, size, tab) if queue.grid else None
    reply, labels = GridWork(user, queue).presented(screenful), LabelList(queue)
    if label_list is not None and label_list != labels.version:
        reply["label_list"] = labels.for_screen()
    rank_when_due(queue, labels)
    return reply


class SelectionGrid(Resource[Selection]):
    model = Selection
    rules = {"POST": Can.EDIT}

    @extend_schema(request=None, responses={201: MadeQueueSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make a queue for labelling these rows in the grid, or find the one that is under way."""
        return Response(MadeQueueSerializer(queue_for_grid(self.user, self.subject)).data, status=201)


class QueueScreenful(Work[Queue]):
    model = QUEUES
    rules = {"POST": Can.LABEL}

    @extend_schema(request=WantedScreenfulSerializer, responses=GridSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Lease a screenful of items, with a proposed label. You get the same one until you confirm it."""
        grid.require_grid(self.subject)
        return Response(_onward(self.user, self.subject, **self.body(WantedScreenfulSerializer)))


class ScreenfulConfirm(Work[Screenful]):
    model = SCREENFULS
    rules = {"POST": Can.LABEL}

    @extend_schema(request=ConfirmationSerializer, responses=ConfirmedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Answer the ticked items, and get the next screenful. Sending the same again stores nothing new."""
        body, screenful = self.body(ConfirmationSerializer), self.subject
        grid.confirm(self.user, screenful, body.pop("labels"), set(body.pop("ticked")))
        answered = len(screenful.tasks) - len(screenful.unticked) - len(screenful.refused)
        onward = _onward(self.user, screenful.queue, screenful.search, **body)
        return Response({"answered": answered, "refused": screenful.refused, **onward})


class ScreenfulUndo(Work[Screenful]):
    model = SCREENFULS
    rules = {"POST": Can.LABEL}

    @extend_schema(request=ScreenfulSizeSerializer, responses=UndoneSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Take back a screenful’s answers, except those changed or settled since, and get its items again."""
        body, screenful = self.body(ScreenfulSizeSerializer), self.subject
        withdrawn = grid.undo(self.user, screenful)
        ticked = set(screenful.tasks) - set(screenful.unticked)
        kept = screenful.queue.answers.standing().filter(user=self.user, task__in=ticked).count()
        onward = _onward(self.user, screenful.queue, screenful.search, **body)
        return Response({"withdrawn": withdrawn, "kept": kept, **onward})


urlpatterns = [
    path("selections/<int:pk>/grid/", SelectionGrid.as_view(), name="selection-grid"),
    path("queues/<int:pk>/screenful/", QueueScreenful.as_view(), name="queue-screenful"),
    path("screenfuls/<int:pk>/confirm/", ScreenfulConfirm.as_view(), name="screenful-confirm"),
    path("screenfuls/<int:pk>/undo/", ScreenfulUndo.as_view(), name="screenful-undo"),
]
