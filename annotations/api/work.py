"""Asking for work and answering it. The labelling screen calls these same routes."""

from functools import cache
from typing import Any, TypeVar

from django.db import models
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import APIException
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.actions.answers import skip, withdraw
from annotations.actions.leases import MOST_HELD, release, top_up
from annotations.actions.proposals import answer_proposing
from annotations.actions.suggestions import rank_when_due
from annotations.models.answers import Answer
from annotations.models.queues import Queue
from annotations.models.tasks import Task
from annotations.queries.label_list import LabelList
from annotations.queries.queues import QUEUES, TASKS, my_progress
from annotations.queries.work import actions_saved, own_work, presented, recent_answers, waiting_for_others
from seal_platform.errors import Refusal
from seal_platform.projects.access import Can
from seal_platform.projects.resources import AsFirstGiven, Resource, label_list, pages_of

M = TypeVar("M", bound=models.Model)

PERSON_HEADER = "Seal-Person"
MOST_FOLLOWED = 100


class WorkItemSerializer(serializers.Serializer):
    task = serializers.IntegerField()
    text = serializers.CharField()
    text_pair = serializers.CharField()
    suggested = label_list(required=False, help_text="Only if the queue shows the model’s suggestion.")
    likely = label_list(required=False, help_text="If the queue suggests labels: up to five, the likeliest first.")
    blind = serializers.BooleanField(required=False, help_text="Its suggestions are kept from you.")
    offer = serializers.IntegerField(required=False, help_text="Send it with your answer, to say what you saw.")
    others = serializers.ListField(child=label_list(), required=False, help_text="Only if the queue shows them.")


class TabSerializer(serializers.Serializer):
    tab = serializers.CharField(
        max_length=64, default="", help_text="Your id for this client, if you have several open on the queue."
    )


class HoldSerializer(TabSerializer):
    hold = serializers.IntegerField(
        min_value=0, max_value=MOST_HELD, default=0, help_text="Lease tasks until you hold this many, and list them."
    )
    label_list = serializers.CharField(
        max_length=64, allow_blank=True, default=None, help_text="The `version` of the list that you have, or blank."
    )


class OfferedLabelSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    description = serializers.CharField(required=False)
    group = serializers.CharField(required=False)
    examples = serializers.ListField(child=serializers.CharField(), required=False)
    formerly = label_list(required=False, help_text="Its old names, and those of labels that were merged into it.")


class LabelListSerializer(serializers.Serializer):
    version = serializers.CharField()
    labels = OfferedLabelSerializer(many=True)
    suggestion_keys = serializers.BooleanField(help_text="Whether the screen gives suggestions the keys 1 to 5.")


class LeasesSerializer(HoldSerializer):
    history = serializers.BooleanField(default=False, help_text="Also list your latest answers.")
    history_of = serializers.IntegerField(
        min_value=0,
        default=None,
        help_text="How many of your saved actions the history that you have takes in. It is not sent if that is all.",
    )


class HeldSerializer(serializers.Serializer):
    state = serializers.ChoiceField(Queue.State.choices)
    held = WorkItemSerializer(many=True)
    waiting = serializers.IntegerField(
        help_text="When you asked for items and got none: how many would come to you if others gave them up."
    )
    label_list = LabelListSerializer(required=False, help_text="Only if the version that you sent is out of date.")


class HeldWithHistorySerializer(HeldSerializer):
    history = serializers.ListField(child=serializers.DictField(), required=False, help_text="If you asked for it.")
    done = serializers.IntegerField(required=False, help_text="With `history`: how many you answered or skipped.")


class UndoSerializer(HoldSerializer):
    revision = serializers.IntegerField(
        min_value=0, allow_null=True, default=None, help_text="To edit: the revision of your answer that this replaces."
    )
    action = serializers.CharField(
        max_length=64, default="", help_text="Your id for this request. However late a retry comes, it changes nothing."
    )
    follows = serializers.ListField(
        child=serializers.CharField(max_length=64),
        max_length=MOST_FOLLOWED,
        default=list,
        help_text="To edit without waiting for a `revision`: your earlier actions on the item, which this replaces.",
    )


class SkipSerializer(UndoSerializer):
    comment = serializers.CharField(max_length=5000, allow_blank=True, default="")
    flagged = serializers.BooleanField(default=False)
    restores = serializers.BooleanField(default=False, help_text="This undoes an edit, by repeating what stood before.")


class NewAnswerSerializer(SkipSerializer):
    labels = label_list(help_text="An empty list means “none of these”.")
    proposal = serializers.CharField(
        max_length=200, allow_blank=True, default="", help_text="A label that you miss, for a lead to accept or map."
    )
    seconds = serializers.IntegerField(min_value=0, max_value=86_400, allow_null=True, default=None)
    offer = serializers.IntegerField(
        min_value=0,
        default=None,
        help_text="The item’s `offer`, or 0 if it had none. By default the newest.",
    )


class SavedAnswerSerializer(HeldSerializer):
    id = serializers.IntegerField()
    task = serializers.IntegerField()
    revision = serializers.IntegerField()


class AnswerSerializer(AsFirstGiven):
    annotator = serializers.SerializerMethodField()
    labels = label_list(allow_null=True)

    class Meta(AsFirstGiven.Meta):
        model = Answer
        fields = (
            "id", "task", "annotator", "labels", "original_labels", "verdict", "comment", "flagged", "bulk", "revision",
            "created_at",
        )  # fmt: skip

    def get_annotator(self, answer: Answer) -> str:
        return answer.user.email if answer.user else answer.imported_name


class SomeoneElse(APIException):
    status_code = 412


class Work(Resource[M]):
    """A route whose caller may say whom the request is for. A browser's session can change hands under an open tab."""

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        # Before the project is looked up, because whoever is signed in may not be a member of it.
        if request.headers.get(PERSON_HEADER, str(self.user.pk)) != str(self.user.pk):
            detail = f"This request is for someone else, and {self.user.email} is signed in. Nothing was changed."
            raise SomeoneElse({"detail": detail, "signed_in": str(self.user)})

    def offer(
        self, queue: Queue, hold: int, tab: str = "", label_list: str | None = None, *, check_run: bool = False
    ) -> dict[str, Any]:
        """The fields of `HeldSerializer`."""
        labels = LabelList(queue)
        held = presented(self.user, top_up(self.user, queue, hold, tab=tab), labels)
        waiting = waiting_for_others(self.user, queue) if hold and not held else 0
        reply = {"state": queue.state, "held": held, "waiting": waiting}
        if label_list is not None and label_list != labels.version:
            reply["label_list"] = labels.for_screen()
        rank_when_due(queue, labels, check_run=check_run)
        return reply


class NextTask(Work[Queue]):
    model = QUEUES
    rules = {"POST": Can.LABEL}

    @extend_schema(request=None, responses={200: WorkItemSerializer, 204: None})
    def post(self, request: Request, pk: int) -> Response:
        """Lease your next item. You get the same one until you answer or skip it."""
        held = self.offer(self.subject, 1)["held"]
        return Response(held[0]) if held else Response(status=204)


class Leases(Work[Queue]):
    model = QUEUES
    rules = {"POST": Can.LABEL, "DELETE": Can.LABEL}

    @extend_schema(request=LeasesSerializer, responses=HeldWithHistorySerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Lease several items at once."""
        body, queue = self.body(LeasesSerializer), self.subject
        reply = self.offer(queue, body["hold"], body["tab"], body["label_list"], check_run=True)
        if body["history"]:
            reply["done"] = my_progress(self.user, queue)["done"]
            if "label_list" in reply or body["history_of"] != actions_saved(self.user, queue):
                reply["history"] = recent_answers(self.user, queue)
        return Response(reply)

    @extend_schema(parameters=[TabSerializer], responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Give back the items that you hold. With `tab`, that tab gets no more, and another open tab keeps them."""
        release(self.user, self.subject, self.query(TabSerializer)["tab"])
        return Response(status=204)


@cache
def _validator(serializer: type[serializers.Serializer]) -> serializers.Serializer:
    """Kept, because building a serializer's fields anew is a tenth of the cost of a save."""
    return serializer()


class Answering(Work[Task]):
    model = TASKS
    rules = {"POST": Can.LABEL}

    def save(self, action: Any, serializer: type[serializers.Serializer]) -> Response:
        body, queue = _validator(serializer).run_validation(self.request.data), self.subject.queue
        hold, tab, has = body.pop("hold"), body.pop("tab"), body.pop("label_list")
        try:
            answer = action(self.user, self.subject, **body)
        except Refusal as refusal:
            if not body["action"]:
                raise
            # A sender that runs ahead of the server has to learn where things stand.
            return Response({"detail": str(refusal), "stored": own_work(self.user, self.subject)}, refusal.status)
        saved = {"id": answer.pk, "task": answer.task_id, "revision": answer.revision}
        offer = self.offer(queue, hold, tab, has) if hold else {"state": queue.state, "held": [], "waiting": 0}
        return Response({**saved, **offer}, status=201)


class TaskAnswers(Answering):
    @extend_schema(request=NewAnswerSerializer, responses={201: SavedAnswerSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Answer an item. Sending the same answer again stores nothing new; a stale edit is a 409."""
        return self.save(answer_proposing, NewAnswerSerializer)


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
