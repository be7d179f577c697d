"""A suite's baseline: its builds, and what it can detect."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.projects.access import Can, find
from seal_platform.projects.resources import Resource, pages_of
from suites.actions.baselines import add_build, move_baseline, remove_build
from suites.api.suites import SuiteSerializer, described
from suites.models.baselines import BaselineBuild
from suites.models.suites import Suite
from suites.queries.results import results_of
from suites.queries.sensitivity import sensitivity_of
from suites.queries.versions import version_of


class SuiteBaselineSerializer(serializers.Serializer):
    run = serializers.IntegerField(required=False)
    result = serializers.IntegerField(required=False)


class BaselineBuildSerializer(serializers.ModelSerializer):
    class Meta:
        model = BaselineBuild
        fields = ["id", "name", "run", "result", "created_at"]


def _drop(meaning: str) -> serializers.FloatField:
    return serializers.FloatField(allow_null=True, help_text=meaning)


class SensitivitySerializer(serializers.Serializer):
    cases = serializers.IntegerField(help_text="Those that the suite is judged on as a whole.")
    builds = serializers.IntegerField()
    has_probabilities = serializers.BooleanField()
    drop = _drop("The share of those cases whose loss is detected 4 times in 5. Null for more than half.")
    with_enough_builds = _drop("The same with five builds.")
    with_twice_the_cases = _drop("The same with twice the cases.")
    claim = serializers.CharField()
    advice = serializers.CharField()


class VersionSensitivitySerializer(serializers.Serializer):
    can_detect = SensitivitySerializer(allow_null=True, help_text="Null without a baseline and the rule “noise”.")


class _OfSuite(Resource[Suite]):
    model = Suite

    def chosen_model(self) -> dict[str, Any]:
        body = self.body(SuiteBaselineSerializer)
        among = {"run": self.project.runs.all(), "result": results_of(self.subject, trials=True)}
        return {kind: find(among[kind], pk) for kind, pk in body.items()}


class SuiteBaseline(_OfSuite):
    rules = {"POST": Can.EDIT}

    @extend_schema(request=SuiteBaselineSerializer, responses=SuiteSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Start the next version's baseline afresh, with one model run or one build."""
        move_baseline(self.user, self.subject, **self.chosen_model())
        return described(self.subject)


class SuiteBaselineBuilds(_OfSuite):
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=pages_of(BaselineBuildSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List the builds of the next version's baseline, oldest first."""
        return self.pages(self.subject.baseline_builds.all(), BaselineBuildSerializer)

    @extend_schema(request=SuiteBaselineSerializer, responses={201: BaselineBuildSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Accept a model run or a build as equally good. The latest ten are kept."""
        return Response(BaselineBuildSerializer(add_build(self.user, self.subject, **self.chosen_model())).data, 201)


class BaselineBuildDetail(Resource[BaselineBuild]):
    model = BaselineBuild
    rules = {"DELETE": Can.EDIT}

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Take a build out of the next version's baseline."""
        remove_build(self.user, self.subject)
        return Response(status=204)


class VersionSensitivity(_OfSuite):
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=VersionSensitivitySerializer)
    def get(self, request: Request, pk: int, number: str) -> Response:
        """Say how small a drop a version can detect, and what to add for less."""
        found = sensitivity_of(version_of(self.subject, number))
        return Response(VersionSensitivitySerializer({"can_detect": found}).data)


urlpatterns = [
    path("suites/<int:pk>/baseline/", SuiteBaseline.as_view(), name="suite-baseline"),
    path("suites/<int:pk>/baseline/builds/", SuiteBaselineBuilds.as_view(), name="suite-baseline-builds"),
    path("baseline-builds/<int:pk>/", BaselineBuildDetail.as_view(), name="baseline-build"),
    path("suites/<int:pk>/versions/<str:number>/sensitivity/", VersionSensitivity.as_view(), name="suite-sensitivity"),
]
