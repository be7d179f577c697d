"""The live board, agreement, and turning answers into gold by a rule."""

from dataclasses import asdict
from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.actions.calculations import StillCalculating, kept_preview, kept_report
from annotations.actions.gold import apply_rule_soon
from annotations.models.queues import Queue
from annotations.queries.agreement import LEVEL_NAMES
from annotations.queries.board import board
from annotations.queries.gold import RULES, RulePreview
from annotations.queries.queues import QUEUES
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of


class AgreementLevelSerializer(serializers.Serializer):
    level = serializers.ChoiceField(list(LEVEL_NAMES), required=False)


class RuleSerializer(serializers.Serializer):
    rule = serializers.ChoiceField(
        list(RULES), required=False, help_text="Default: any in an “any” project, else weighted."
    )
    k = serializers.IntegerField(min_value=1, max_value=100, default=2)
    unfinished = serializers.BooleanField(default=False, help_text="Include items that are short of answers.")
    overrule = serializers.BooleanField(default=False, help_text="Also replace the labels that people have decided.")


class ApplyRuleSerializer(RuleSerializer):
    fingerprint = serializers.CharField(default="", help_text="A preview’s. If the result would now differ: 409.")


class RuleOutcomeSerializer(serializers.Serializer):
    task = serializers.IntegerField()
    item = serializers.IntegerField()
    votes = serializers.DictField(child=serializers.IntegerField())
    before = label_list(allow_null=True)
    labels = label_list(allow_null=True)
    effect = serializers.CharField()


class RuleEffectSerializer(serializers.Serializer):
    rule = serializers.CharField()
    counts = serializers.DictField(child=serializers.IntegerField())
    labels_per_item = serializers.FloatField(allow_null=True)
    settled = serializers.IntegerField(help_text="Items that people have decided, and that it leaves alone.")
    differing = serializers.IntegerField(help_text="Items that people have labelled otherwise than the rule would.")
    overruled = serializers.IntegerField(help_text="How many of those it replaces: none without `overrule`.")
    waiting = serializers.IntegerField()
    fingerprint = serializers.CharField()


class QueueJobSerializer(serializers.Serializer):
    job = serializers.IntegerField(source="pk", help_text="The queue is large. After a GET, ask again when it is done.")


def _or_job(answer: Any) -> dict[int, Any]:
    return {200: answer, 202: QueueJobSerializer}


class _QueueResource(Resource[Queue]):
    model = QUEUES
    rules = {"GET": Can.VIEW}

    def preview(self) -> RulePreview:
        return kept_preview(self.user, self.subject, **self.query(RuleSerializer))

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, StillCalculating):
            return Response(QueueJobSerializer(exc.job).data, status=202)
        return super().handle_exception(exc)


class QueueBoard(_QueueResource):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """Progress, pace, agreement, each person’s activity and hidden checks, and how far suggestions sway people."""
        return Response(asdict(board(self.subject)))


class QueueAgreement(_QueueResource):
    @extend_schema(parameters=[AgreementLevelSerializer], responses=_or_job(OpenApiTypes.OBJECT))
    def get(self, request: Request, pk: int) -> Response:
        """The keys of `seal agreement --json`, without the consensus. It leaves out the last `answers_since`."""
        report, since = kept_report(self.user, self.subject, **self.query(AgreementLevelSerializer))
        return Response(report.as_json() | {"answers_since": since})


class QueueGold(_QueueResource):
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(parameters=[RuleSerializer], responses=_or_job(RuleEffectSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """What a rule would do. Nothing changes."""
        return Response(RuleEffectSerializer(self.preview()).data)

    @extend_schema(request=ApplyRuleSerializer, responses=_or_job(RuleEffectSerializer))
    def post(self, request: Request, pk: int) -> Response:
        """Apply a rule to every item that no person has decided, in this queue or elsewhere."""
        applied = apply_rule_soon(self.user, self.subject, **self.body(ApplyRuleSerializer))
        if isinstance(applied, Job):
            return Response(QueueJobSerializer(applied).data, status=202)
        return Response(RuleEffectSerializer(applied).data)


class QueueConsensus(_QueueResource):
    @extend_schema(parameters=[RuleSerializer], responses=_or_job(pages_of(RuleOutcomeSerializer)))
    def get(self, request: Request, pk: int) -> Response:
        """The labels that a rule would give each item. Nothing changes."""
        return self.pages(self.preview().outcomes, RuleOutcomeSerializer)


urlpatterns = [
    path("queues/<int:pk>/board/", QueueBoard.as_view(), name="queue-board"),
    path("queues/<int:pk>/agreement/", QueueAgreement.as_view(), name="queue-agreement"),
    path("queues/<int:pk>/gold/", QueueGold.as_view(), name="queue-gold"),
    path("queues/<int:pk>/consensus/", QueueConsensus.as_view(), name="queue-consensus"),
]
