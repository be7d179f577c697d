from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from analysis.queries.merge_candidates import merge_candidates
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource


class AgreementIfMergedSerializer(serializers.Serializer):
    queue = serializers.IntegerField(help_text="The queue in which people differ over the two labels most.")
    queue_name = serializers.CharField()
    alpha = serializers.FloatField(allow_null=True)
    alpha_if_merged = serializers.FloatField(allow_null=True)


class MergeCandidateSerializer(serializers.Serializer):
    label = serializers.CharField(source="label.name", help_text="It has fewer rows.")  # type: ignore[assignment]
    label_id = serializers.IntegerField(source="label.pk")
    into = serializers.CharField(source="into.name")
    into_id = serializers.IntegerField(source="into.pk")
    model_errors = serializers.IntegerField(help_text="Rows on which the model takes either for the other.")
    differing_answers = serializers.IntegerField(help_text="Pairs of answers to one item that differ in this way.")
    relabelled = serializers.IntegerField(help_text="Items that a review moved from either to the other.")
    by_team = serializers.BooleanField(help_text="The team mixes them up too.")
    accuracy_if_merged = serializers.FloatField(allow_null=True)
    agreement = AgreementIfMergedSerializer(allow_null=True)


class MergeCandidatesSerializer(serializers.Serializer):
    accuracy = serializers.FloatField(allow_null=True, help_text="On today's gold labels.")
    has_team_evidence = serializers.BooleanField(help_text="People have answered the same items, or changed labels.")
    pairs = MergeCandidateSerializer(many=True)


class MergeCandidates(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW}

    @extend_schema(
        summary="Labels that get mixed up, with the accuracy and agreement if they were one",
        responses=MergeCandidatesSerializer,
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(MergeCandidatesSerializer(merge_candidates(self.subject)).data)


urlpatterns = [
    path("analyses/<int:pk>/merge-candidates/", MergeCandidates.as_view(), name="analysis-merge-candidates"),
]
