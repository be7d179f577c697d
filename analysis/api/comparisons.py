from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.comparisons import select_changes
from analysis.api.examples import ChosenExamplesSerializer, ExampleSerializer
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from analysis.queries.comparisons import SHOW, ChangedRowPages, RunComparison, compare_with
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of
from seal_runner.metrics import measure, measure_intervals

_VERDICT = "`better`, `worse` or `unclear`, by McNemar's exact test at 5%."


class EarlierRunSerializer(serializers.Serializer):
    against = serializers.IntegerField(help_text="The analysis of the earlier run.")


class ChangedRowFilterSerializer(EarlierRunSerializer):
    show = serializers.ChoiceField(list(SHOW), default="broken")
    group = serializers.CharField(default="", allow_blank=True, help_text="A group's `key`.")


class RunChangeSerializer(serializers.Serializer):
    rows = serializers.IntegerField()
    changed = serializers.IntegerField()
    fixed = serializers.IntegerField()
    broken = serializers.IntegerField()
    accuracy_before = serializers.FloatField(allow_null=True)
    accuracy_after = serializers.FloatField(allow_null=True)


class ComparedGroupSerializer(serializers.Serializer):
    key = serializers.CharField()
    name = serializers.CharField()
    change = RunChangeSerializer()
    p_value = serializers.FloatField(help_text="Corrected for the number of groups.")
    verdict = serializers.CharField(help_text=_VERDICT)


class ComparedTargetSerializer(ComparedGroupSerializer):
    slice = serializers.IntegerField(source="slice.pk")
    work = serializers.ListField(child=serializers.CharField(), help_text="What the team did about it.")
    p_value = serializers.FloatField(help_text="One-sided for a gain, and corrected for the number of targets.")


class RunComparisonSerializer(serializers.Serializer):
    overall = RunChangeSerializer()
    p_value = serializers.FloatField(source="overall.p_value")
    verdict = serializers.CharField(help_text=_VERDICT)
    unmatched = serializers.IntegerField(help_text="Rows that one of the runs lacks, or has no prediction for.")
    threshold_change = serializers.CharField(help_text="How the two runs' thresholds differ. Blank if they do not.")
    targets = ComparedTargetSerializer(many=True, help_text="The slices that were worked on between the two runs.")
    elsewhere = ComparedGroupSerializer(help_text="The rows that are in no target.")
    random_rows = serializers.IntegerField(allow_null=True, help_text="Of a partly labelled batch, the rows judged.")
    groups = ComparedGroupSerializer(many=True)
    metrics = serializers.SerializerMethodField(help_text="`before` and `after`, each with every metric.")
    metric_intervals = serializers.SerializerMethodField(help_text="Their 95% intervals, in the same shape.")

    def get_metrics(self, runs: RunComparison) -> dict[str, Any]:
        return dict(zip(("before", "after"), map(measure, runs.counts), strict=True))

    def get_metric_intervals(self, runs: RunComparison) -> dict[str, Any]:
        return dict(zip(("before", "after"), map(measure_intervals, runs.counts), strict=True))


class ChangedPredictionSerializer(serializers.Serializer):
    example = ExampleSerializer()
    before = label_list(help_text="What the earlier run predicted.")


class _Compared(Resource[Analysis]):
    model = ANALYSES

    def comparison(self, wanted: dict[str, Any]) -> RunComparison:
        return compare_with(self.subject, wanted.pop("against"))


class Comparison(_Compared):
    rules = {"GET": Can.VIEW}

    @extend_schema(
        summary="What this run fixed and broke, overall and on each slice and label",
        parameters=[EarlierRunSerializer],
        responses=RunComparisonSerializer,
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(RunComparisonSerializer(self.comparison(self.query(EarlierRunSerializer))).data)


class ChangedRows(_Compared):
    rules = {"GET": Can.VIEW}

    @extend_schema(
        summary="The rows that this run fixed, broke or changed",
        parameters=[ChangedRowFilterSerializer],
        responses=pages_of(ChangedPredictionSerializer),
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        wanted = self.query(ChangedRowFilterSerializer)
        comparison = self.comparison(wanted)
        return self.pages(ChangedRowPages(comparison, comparison.rows(**wanted)), ChangedPredictionSerializer)


class ChangeSelections(_Compared):
    rules = {"POST": Can.EDIT}

    @extend_schema(
        summary="Select the rows that this run fixed, broke or changed, for a queue or a suite",
        request=ChangedRowFilterSerializer,
        responses={201: ChosenExamplesSerializer},
    )
    def post(self, request: Request, **kwargs: Any) -> Response:
        wanted = self.body(ChangedRowFilterSerializer)
        comparison = self.comparison(wanted)
        return Response(ChosenExamplesSerializer(select_changes(self.user, comparison, **wanted)).data, 201)


urlpatterns = [
    path("analyses/<int:pk>/comparison/", Comparison.as_view(), name="comparison"),
    path("analyses/<int:pk>/comparison/rows/", ChangedRows.as_view(), name="comparison-rows"),
    path("analyses/<int:pk>/comparison/selections/", ChangeSelections.as_view(), name="comparison-selections"),
]
