from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.actions.verdicts import give_verdict
from annotations.api.work import Answering, SavedAnswerSerializer, SkipSerializer
from annotations.methods.verdicts import CAPTIONS
from annotations.models.queues import Queue
from annotations.queries.queues import TASKS
from annotations.queries.verdict_results import log_of, results_of
from annotations.queries.verdicts import VERDICT_QUEUES, advice
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of


class NewVerdictSerializer(SkipSerializer):
    verdict = serializers.ChoiceField(list(CAPTIONS))
    labels = label_list(allow_null=True, default=None, help_text="Only with `other`. Several are all acceptable.")
    seconds = serializers.IntegerField(min_value=0, max_value=86_400, allow_null=True, default=None)


class SavedVerdictSerializer(SavedAnswerSerializer):
    advice = serializers.CharField(help_text="Whether the review still pays, in a sentence; blank if unknown.")


class VerdictCountSerializer(serializers.Serializer):
    verdict = serializers.CharField()
    items = serializers.IntegerField()


class WrongInFileSerializer(serializers.Serializer):
    count = serializers.IntegerField()
    low = serializers.IntegerField()
    high = serializers.IntegerField()
    audited = serializers.IntegerField()


class OutlookSerializer(serializers.Serializer):
    verdicts = serializers.IntegerField(help_text="The settled items that it takes in.")
    errors_left = serializers.FloatField()
    hit_rate_ahead = serializers.FloatField(allow_null=True, help_text="Expected over the next 50 candidates.")
    worth_stopping = serializers.BooleanField()
    wrong_labels = WrongInFileSerializer(
        allow_null=True, default=None, help_text="In the whole file, by the random audit, with a 95% interval."
    )


class ReviewArmSerializer(serializers.Serializer):
    items = serializers.IntegerField()
    verdicts = serializers.IntegerField()
    suggested = serializers.FloatField(allow_null=True, help_text="The share that ended at the suggestion.")
    kept = serializers.FloatField(allow_null=True)


class SwaySerializer(serializers.Serializer):
    shown = ReviewArmSerializer()
    blind = ReviewArmSerializer()
    difference = serializers.FloatField(allow_null=True)
    low = serializers.FloatField(allow_null=True)
    high = serializers.FloatField(allow_null=True)


class LabelFlowSerializer(serializers.Serializer):
    label = serializers.CharField()  # type: ignore[assignment]
    rows = serializers.IntegerField(help_text="In the file.")
    suspects = serializers.IntegerField(help_text="Settled items that had it, without the random audit.")
    precision = serializers.FloatField(allow_null=True, help_text="The share of those that lost it.")
    lost = serializers.IntegerField()
    gained = serializers.IntegerField()
    is_shrinking = serializers.BooleanField(help_text="The review is wearing this label away.")


class VerdictResultsSerializer(serializers.Serializer):
    total = serializers.IntegerField()
    settled = serializers.IntegerField()
    found = serializers.IntegerField(help_text="Labels that were changed, widened or set aside.")
    disputed = serializers.IntegerField(help_text="Finished items that are listed to settle.")
    outcomes = VerdictCountSerializer(many=True)
    hit_rate = serializers.FloatField(allow_null=True, help_text="Without the random audit.")
    recent_hit_rate = serializers.FloatField(allow_null=True)
    audit_size = serializers.IntegerField()
    audited = serializers.IntegerField()
    outlook = OutlookSerializer(allow_null=True)
    sway = SwaySerializer(allow_null=True)
    labels = LabelFlowSerializer(many=True)


class VerdictLogSerializer(serializers.ModelSerializer):
    text = serializers.CharField(source="item.text")
    given = label_list(allow_null=True, help_text="The label when the queue was made.")
    before = label_list(allow_null=True, help_text="The gold label that this replaced, if any.")
    labels = label_list(allow_null=True)
    decided_by = serializers.EmailField(source="decided_by.email")
    replaced = serializers.BooleanField()

    class Meta:
        model = GoldDecision
        fields = [
            *["id", "item", "text", "given", "before", "status", "labels", "reason", "details", "decided_by"],
            *["created_at", "replaced"],
        ]


class TaskVerdict(Answering):
    model = TASKS.select_related("queue__selection", "entry")

    @extend_schema(request=NewVerdictSerializer, responses={201: SavedVerdictSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Judge an item’s label. Sending the same verdict again stores nothing new; a stale edit is a 409."""
        saved = self.save(give_verdict, NewVerdictSerializer)
        if saved.status_code == 201:
            saved.data["advice"] = advice(self.subject.queue)
        return saved


class VerdictResults(Resource[Queue]):
    model = VERDICT_QUEUES
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=VerdictResultsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The hit rate, the errors probably left, whether to stop, and how far suggestions swayed the verdicts."""
        return Response(VerdictResultsSerializer(results_of(self.subject)).data)


class VerdictLog(Resource[Queue]):
    model = VERDICT_QUEUES
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=pages_of(VerdictLogSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """Who changed what and why, newest first. Undo one with `decisions/{id}/revert/`."""
        return self.pages(log_of(self.subject), VerdictLogSerializer)


urlpatterns = [
    path("tasks/<int:pk>/verdict/", TaskVerdict.as_view(), name="task-verdict"),
    path("queues/<int:pk>/verdicts/", VerdictResults.as_view(), name="verdict-results"),
    path("queues/<int:pk>/verdicts/log/", VerdictLog.as_view(), name="verdict-log"),
]
