from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from analysis.queries.curves import curves_of
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list


class CurveLabelSerializer(serializers.Serializer):
    label = serializers.CharField(default="", help_text="By default one that has a threshold, else the rarest.")  # type: ignore[assignment]


class ThresholdPointSerializer(serializers.Serializer):
    threshold = serializers.FloatField()
    hits = serializers.IntegerField(source="counts.hits")
    missed = serializers.IntegerField(source="counts.missed")
    extra = serializers.IntegerField(source="counts.extra")
    metrics = serializers.DictField(child=serializers.FloatField(allow_null=True), help_text="The label's.")
    accuracy = serializers.FloatField(allow_null=True)


class AbstentionPointSerializer(serializers.Serializer):
    threshold = serializers.FloatField()
    abstained = serializers.IntegerField()
    coverage = serializers.FloatField()
    accuracy = serializers.FloatField(allow_null=True, help_text="On the rows that are still answered.")


class CalibrationBinSerializer(serializers.Serializer):
    rows = serializers.IntegerField()
    probability = serializers.FloatField()
    observed = serializers.FloatField()
    interval = serializers.ListField(child=serializers.FloatField())


class CurvesSerializer(serializers.Serializer):
    label = serializers.CharField()  # type: ignore[assignment]
    labels = label_list()
    threshold = serializers.FloatField(allow_null=True)
    abstain_below = serializers.FloatField(allow_null=True)
    points = ThresholdPointSerializer(many=True)
    abstention = AbstentionPointSerializer(many=True)
    calibration = CalibrationBinSerializer(many=True)
    calibration_error = serializers.FloatField()


class AnalysisCurves(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW}

    @extend_schema(
        summary="One label's precision-recall curve and calibration, and what abstaining would give",
        description="To keep a threshold, PATCH the run.",
        parameters=[CurveLabelSerializer],
        responses=CurvesSerializer,
    )
    def get(self, request: Request, pk: int) -> Response:
        return Response(CurvesSerializer(curves_of(self.subject, self.query(CurveLabelSerializer)["label"])).data)


urlpatterns = [path("analyses/<int:pk>/curves/", AnalysisCurves.as_view(), name="curves")]
