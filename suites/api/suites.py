"""Suites, their baseline, and the checks on their cases."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.projects.access import Can, find
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource, label_list, page_address, pages_of
from seal_runner.suite import CLASSIFICATION, RULES, TASKS, Gate
from suites.actions.suites import create_suite, delete_suite, update_suite
from suites.actions.training import start_overlap_check
from suites.api.fields import StartedJob
from suites.models.suites import Suite
from suites.queries.corrections import corrections, corrections_in
from suites.queries.overview import suites_of, with_out_of_date


def _band() -> serializers.ListField:
    return serializers.ListField(child=serializers.FloatField(), required=False, allow_null=True)


class NewSuiteSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField(default="", allow_blank=True)
    task = serializers.ChoiceField(TASKS, default=CLASSIFICATION)
    labels = label_list(required=False, help_text="By default the project's.")
    neutral_band = _band()
    gate_rule = serializers.ChoiceField(RULES, default=Gate.rule, help_text="The pages make suites with “noise”.")


class SuiteSettingsSerializer(serializers.ModelSerializer):
    neutral_band = _band()

    class Meta:
        model = Suite
        fields = ["name", "description", "neutral_band", "gate_rule", "gate_margin", "gate_alpha"]


class SuiteSerializer(SuiteSettingsSerializer):
    labels = label_list(allow_null=True, help_text="Null where the suite follows the project's labels.")
    case_count = serializers.IntegerField()
    out_of_date = serializers.IntegerField(help_text="Cases whose gold label, or label in their file, has changed.")
    has_changes = serializers.BooleanField(help_text="The draft was edited after the last freeze.")
    latest_version = serializers.IntegerField(allow_null=True)
    url = page_address()

    class Meta(SuiteSettingsSerializer.Meta):
        fields = [
            "id", *SuiteSettingsSerializer.Meta.fields, "task", "labels", "baseline_run", "baseline_result",
            "case_count", "out_of_date", "has_changes", "latest_version", "url", "created_at",
        ]  # fmt: skip


class SuiteTrainingSerializer(serializers.Serializer):
    file = serializers.FileField(required=False)
    dataset = serializers.IntegerField(required=False)
    text_column = serializers.CharField(default="", allow_blank=True)


def described(suite: Suite, status: int = 200) -> Response:
    described = with_out_of_date(suites_of(suite.project), corrections_in(suite)).get(pk=suite.pk)
    return Response(SuiteSerializer(described).data, status)


class ProjectSuites(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=pages_of(SuiteSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List a project’s suites."""
        return self.pages(with_out_of_date(suites_of(self.project), corrections(self.project)), SuiteSerializer)

    @extend_schema(request=NewSuiteSerializer, responses={201: SuiteSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make an empty suite."""
        return described(create_suite(self.user, self.project, **self.body(NewSuiteSerializer)), 201)


class SuiteDetail(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW, "PATCH": Can.EDIT, "DELETE": Can.MANAGE}

    @extend_schema(responses=SuiteSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read a suite and its gate."""
        return described(self.subject)

    @extend_schema(request=SuiteSettingsSerializer, responses=SuiteSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change a suite’s settings or its gate."""
        return described(update_suite(self.user, self.subject, **self.body(SuiteSettingsSerializer, partial=True)))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a suite."""
        delete_suite(self.user, self.subject)
        return Response(status=204)


class SuiteTraining(Resource[Suite]):
    model = Suite
    rules = {"POST": Can.EDIT}

    @extend_schema(request=SuiteTrainingSerializer, responses={202: StartedJob})
    def post(self, request: Request, pk: int) -> Response:
        """Mark the cases whose text is in a training file or dataset."""
        body = self.body(SuiteTrainingSerializer)
        if "dataset" in body:
            body["dataset"] = find(self.project.datasets.all(), body["dataset"])
        return Response({"job": start_overlap_check(self.user, self.subject, **body).pk}, 202)


urlpatterns = [
    path("projects/<int:pk>/suites/", ProjectSuites.as_view(), name="suites"),
    path("suites/<int:pk>/", SuiteDetail.as_view(), name="suite"),
    path("suites/<int:pk>/training/", SuiteTraining.as_view(), name="suite-training"),
]
