from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.analyses import draw_map, refresh
from analysis.models.analyses import Analysis
from analysis.queries.analyses import (
    ANALYSES,
    analyses_of,
    analysis_warnings,
    has_map,
    missed_label_changes,
    reviewed_since,
)
from analysis.queries.maps import map_points
from analysis.queries.runs import embedding_choices
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource, pages_of
from seal_runner.metrics import label_metrics, overall_metrics


class LabelScoreSerializer(serializers.Serializer):
    label = serializers.CharField()  # type: ignore[assignment]
    rows = serializers.IntegerField()
    hits = serializers.IntegerField()
    missed = serializers.IntegerField()
    extra = serializers.IntegerField()

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {name: serializers.FloatField(allow_null=True) for name in label_metrics()}


class ConfusionCellSerializer(serializers.Serializer):
    expected = serializers.CharField(allow_null=True)
    got = serializers.CharField(allow_null=True)
    rows = serializers.IntegerField()


class BatchSerializer(serializers.Serializer):
    labelled = serializers.IntegerField()
    unlabelled = serializers.IntegerField()
    sampled = serializers.IntegerField(help_text="The labelled rows that speak for the batch.")
    missing = serializers.IntegerField(help_text="The rows of that sample that have no label yet.")
    trained_on = serializers.IntegerField(help_text="Rows that are left out because they are in the training set.")


class AnalysisSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    run = serializers.IntegerField(source="run_id")
    name = serializers.CharField(source="__str__")
    dataset = serializers.IntegerField(source="version.dataset_id")
    version = serializers.IntegerField(source="version.number")
    job = serializers.IntegerField(source="job_id", allow_null=True)
    ready = serializers.BooleanField()
    preliminary = serializers.BooleanField(help_text="A first look, made with TF-IDF, which the job will replace.")
    finished_at = serializers.DateTimeField(allow_null=True)
    url = serializers.CharField(source="get_absolute_url")
    rows = serializers.IntegerField(source="version.row_count")
    scored = serializers.IntegerField(source="headline.scored", allow_null=True)
    errors = serializers.IntegerField(source="headline.errors", allow_null=True)  # type: ignore[assignment]
    accuracy = serializers.FloatField(source="headline.accuracy", allow_null=True)
    interval = serializers.ListField(source="headline.interval", child=serializers.FloatField(), allow_null=True)
    batch = BatchSerializer(allow_null=True, help_text="Set if it is partly labelled. `accuracy` is then an estimate.")
    sampled = serializers.BooleanField(source="run.is_sampled", help_text="Its run covers only some of the rows.")


class AnalysisDetailSerializer(AnalysisSerializer):
    invalid = serializers.IntegerField(source="scores.invalid", default=0, help_text="Answers that were no label.")
    strays = serializers.DictField(
        source="run.unmapped_strays", child=serializers.IntegerField(), help_text="What was said in place of a label."
    )
    abstained = serializers.IntegerField(source="scores.abstained", default=0)
    no_prediction = serializers.IntegerField(source="run.unpredicted", help_text="These rows are not scored.")
    warnings = serializers.SerializerMethodField()
    labels = LabelScoreSerializer(source="scores.labels", many=True, allow_null=True)
    confusions = ConfusionCellSerializer(source="scores.confusions", many=True, allow_null=True)
    embedding = serializers.CharField()
    embedding_description = serializers.CharField()
    embedding_choices = serializers.SerializerMethodField()
    missed_label_changes = serializers.SerializerMethodField(help_text="Its results are in labels that have changed.")
    reviewed_since = serializers.SerializerMethodField(help_text="Items with newer gold labels. Above 0, refresh it.")
    has_map = serializers.SerializerMethodField()

    def get_fields(self) -> dict[str, Any]:
        figures = {name: serializers.FloatField(source=f"scores.{name}", allow_null=True) for name in overall_metrics()}
        return figures | super().get_fields()

    def get_warnings(self, analysis: Analysis) -> list[str]:
        return analysis_warnings(analysis)

    def get_embedding_choices(self, analysis: Analysis) -> dict[str, str]:
        return dict(embedding_choices(analysis.run))

    def get_missed_label_changes(self, analysis: Analysis) -> bool:
        return missed_label_changes(analysis)

    def get_reviewed_since(self, analysis: Analysis) -> int:
        return reviewed_since(analysis)

    def get_has_map(self, analysis: Analysis) -> bool:
        return has_map(analysis)


class AnalysisRefreshSerializer(serializers.Serializer):
    embedding = serializers.CharField(required=False, help_text="One of the analysis's `embedding_choices`.")


class AnalysisJobSerializer(serializers.Serializer):
    job = serializers.IntegerField()


class MapQuerySerializer(serializers.Serializer):
    points = serializers.IntegerField(required=False, min_value=1, help_text="At most this many; all by default.")


class MapSerializer(serializers.Serializer):
    labelled = serializers.BooleanField()
    shapes = serializers.ListField(child=serializers.CharField())
    clusters = serializers.ListField(child=serializers.DictField())
    row = serializers.ListField(child=serializers.IntegerField())
    x = serializers.ListField(child=serializers.FloatField())
    y = serializers.ListField(child=serializers.FloatField())
    shape = serializers.ListField(child=serializers.IntegerField(), help_text="Indices into `shapes`.")
    cluster = serializers.ListField(child=serializers.IntegerField(), help_text="Indices into `clusters`, or -1.")
    wrong = serializers.ListField(child=serializers.IntegerField())


class Analyses(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW}

    @extend_schema(summary="List a project's analyses, newest first", responses=pages_of(AnalysisSerializer))
    def get(self, request: Request, **kwargs: Any) -> Response:
        return self.pages(analyses_of(self.project), AnalysisSerializer)


class OneAnalysis(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW}

    @extend_schema(summary="Accuracy, each label's scores and the confusion matrix", responses=AnalysisDetailSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(AnalysisDetailSerializer(self.subject).data)


class Refresh(Resource[Analysis]):
    model = ANALYSES
    rules = {"POST": Can.EDIT}

    @extend_schema(
        summary="Analyse again with the current gold labels, or another embedding",
        request=AnalysisRefreshSerializer,
        responses={202: AnalysisJobSerializer},
    )
    def post(self, request: Request, **kwargs: Any) -> Response:
        return Response({"job": refresh(self.user, self.subject, **self.body(AnalysisRefreshSerializer)).pk}, 202)


class Map(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(summary="The map's points", parameters=[MapQuerySerializer], responses=MapSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(map_points(self.subject, self.query(MapQuerySerializer).get("points")))

    @extend_schema(summary="Draw the map", request=None, responses={202: AnalysisJobSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        return Response({"job": draw_map(self.user, self.subject).pk}, 202)


urlpatterns = [
    path("projects/<int:pk>/analyses/", Analyses.as_view(), name="analyses"),
    path("analyses/<int:pk>/", OneAnalysis.as_view(), name="analysis"),
    path("analyses/<int:pk>/refresh/", Refresh.as_view(), name="analysis-refresh"),
    path("analyses/<int:pk>/map/", Map.as_view(), name="analysis-map"),
]
