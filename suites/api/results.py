"""Builds: pushing them, running them on the server, reading and comparing them."""

from typing import Any

from django.db import transaction
from django.http import FileResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.api.model_options import EndpointChosenSerializer, EstimateSerializer, ModelOptionsSerializer
from annotations.actions.queues import create_queue
from seal_platform.projects.access import Can, find
from seal_platform.projects.resources import Resource, pages_of
from seal_platform.web.links import absolute_url
from seal_runner.judge import STATUSES
from seal_runner.reports.data import report_record
from seal_runner.suite import RULES, Gate
from suites.actions.failures import select_new_failures
from suites.actions.results import push_result
from suites.actions.runs import estimate_run, start_run
from suites.api.fields import LimitSerializer, ShareField, StartedJob
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.queries.downloads import REPORTS, report_download
from suites.queries.results import compare, results_of
from suites.queries.versions import version_of


class SuiteResultSerializer(serializers.ModelSerializer):
    version = serializers.IntegerField(source="version.number")
    trial = serializers.BooleanField(source="version.is_trial", help_text="A run on the draft. Its `version` is 0.")
    url = serializers.SerializerMethodField()

    class Meta:
        model = SuiteResult
        fields = [
            "id",
            "url",
            "version",
            "model",
            "commit",
            "branch",
            "pushed",
            "passed",
            "trial",
            "tests",
            "metrics",
            "created_at",
        ]

    def get_url(self, result: SuiteResult) -> str:
        return absolute_url(result.get_absolute_url(), self.context["request"])


class PushedGateSerializer(serializers.Serializer):
    rule = serializers.ChoiceField(RULES)
    margin = serializers.FloatField(default=Gate.margin)
    alpha = serializers.FloatField(default=Gate.alpha)
    metrics = LimitSerializer(many=True, required=False, help_text="By default the version's.")


class PushedBuildSerializer(serializers.Serializer):
    model = serializers.CharField(allow_blank=True, trim_whitespace=False)
    thresholds = serializers.DictField(child=ShareField(), required=False)
    abstain_below = ShareField(required=False)
    cases = serializers.DictField(help_text="By case id: [status, [answer, ...], [{label: probability}, ...]].")


class PushedBaselineSerializer(serializers.Serializer):
    model = serializers.CharField(allow_blank=True)
    cases = serializers.DictField(child=serializers.ChoiceField(STATUSES))
    thresholds = serializers.DictField(child=ShareField(), required=False)
    abstain_below = ShareField(required=False)
    builds = PushedBuildSerializer(many=True, required=False)


class PushedResultSerializer(serializers.Serializer):
    key = serializers.CharField(max_length=64, default="", help_text="Sending the same key again stores nothing new.")
    digest = serializers.CharField(max_length=64)
    version = serializers.IntegerField(min_value=1, max_value=10**9, allow_null=True, default=None)
    model = serializers.CharField()
    commit = serializers.CharField(max_length=100, default="", allow_blank=True)
    branch = serializers.CharField(max_length=200, default="", allow_blank=True)
    outcomes = serializers.DictField(
        help_text="By case id: [status, [[label, probability], ...], [failed input, ...]]."
    )
    gate = PushedGateSerializer(required=False)
    baseline = PushedBaselineSerializer(required=False)
    build = PushedBuildSerializer(required=False, help_text="The same run, with its probabilities.")
    notes = serializers.ListField(child=serializers.CharField(), max_length=20, default=list)
    thresholds = serializers.DictField(child=ShareField(), required=False, help_text="By label.")


class SuiteRunSerializer(ModelOptionsSerializer):
    model = serializers.CharField(max_length=300, default="", help_text="A Hugging Face name.")
    predictions = serializers.FileField(required=False)
    run = serializers.IntegerField(required=False, help_text="A finished model run that covers every case.")
    version = serializers.IntegerField(required=False, help_text="By default the draft, which the job freezes.")
    label_map = serializers.DictField(child=serializers.CharField(allow_null=True), required=False)
    threshold = ShareField(required=False, help_text="For exact matches. By default the baseline's, else 0.5.")
    thresholds = serializers.DictField(child=ShareField(), required=False, help_text="By label. They win over that.")
    abstain_below = ShareField(required=False, help_text="By default the run's, else the baseline's. 0 is never.")
    as_baseline = serializers.BooleanField(default=False)
    add_to_baseline = serializers.BooleanField(default=False, help_text="As one more equally good build.")
    trial = serializers.BooleanField(default=False, help_text="Run the draft, and freeze nothing.")


class SuiteEstimateSerializer(EndpointChosenSerializer):
    version = serializers.IntegerField(required=False, help_text="By default the draft.")


class SuiteBranchSerializer(serializers.Serializer):
    branch = serializers.CharField(default="")


class SuiteReportSerializer(serializers.Serializer):
    format = serializers.ChoiceField(list(REPORTS), default="json")


class SuiteAgainstSerializer(serializers.Serializer):
    against = serializers.IntegerField(help_text="The earlier build.")


class SuiteFailureQueueSerializer(serializers.Serializer):
    against = serializers.IntegerField(required=False, help_text="An earlier build; by default this one's baseline.")
    name = serializers.CharField(max_length=200, required=False)
    answers_per_item = serializers.IntegerField(min_value=1, default=1)


class SuiteResults(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}
    ci_methods = ["POST"]

    @extend_schema(parameters=[SuiteBranchSerializer], responses=pages_of(SuiteResultSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """The history, newest first, with each test's counts."""
        return self.pages(results_of(self.subject, **self.query(SuiteBranchSerializer)), SuiteResultSerializer)

    @extend_schema(request=PushedResultSerializer, responses={201: SuiteResultSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Store a build. `run.pyz --push` calls this."""
        result = push_result(self.user, self.subject, **self.body(PushedResultSerializer))
        return Response(SuiteResultSerializer(result, context={"request": request}).data, 201)


class SuiteRuns(Resource[Suite]):
    model = Suite
    rules = {"POST": Can.EDIT}

    @extend_schema(request=SuiteRunSerializer, responses={202: StartedJob})
    def post(self, request: Request, pk: int) -> Response:
        """Run the suite on the server. The finished job's result names the build, and has the draft's `warnings`."""
        body = self.body(SuiteRunSerializer)
        if "run" in body:
            body["run"] = find(self.project.runs.all(), body["run"])
        if "version" in body:
            body["version"] = version_of(self.subject, body["version"])
        return Response({"job": start_run(self.user, self.subject, body.pop("model"), **body).pk}, 202)


class SuiteRunEstimate(Resource[Suite]):
    model = Suite
    rules = {"POST": Can.EDIT}

    @extend_schema(request=SuiteEstimateSerializer, responses=EstimateSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Count the calls and tokens that running an endpoint on the suite would take. It makes no call."""
        body = self.body(SuiteEstimateSerializer)
        version = version_of(self.subject, body.pop("version")) if "version" in body else None
        return Response(EstimateSerializer(estimate_run(self.user, self.subject, version, **body)).data)


class _Build(Resource[SuiteResult]):
    model = SuiteResult.objects.select_related("version__suite__project")

    def other(self, given: dict[str, Any]) -> SuiteResult:
        return find(results_of(self.subject.suite, trials=True), given["against"])


class SuiteResultDetail(_Build):
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=SuiteResultSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read a build’s verdict and each test’s counts."""
        return Response(SuiteResultSerializer(self.subject, context={"request": request}).data)


class SuiteResultReport(_Build):
    rules = {"GET": Can.VIEW}

    @extend_schema(parameters=[SuiteReportSerializer], responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, pk: int) -> FileResponse:
        """The runner's report, down to the cases."""
        return report_download(self.subject, self.query(SuiteReportSerializer)["format"])


class SuiteResultComparison(_Build):
    rules = {"GET": Can.VIEW}

    @extend_schema(parameters=[SuiteAgainstSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """The JSON report with the other build as the baseline. `passed` means that no test is significantly worse."""
        return Response(report_record(compare(self.other(self.query(SuiteAgainstSerializer)), self.subject)))


class SuiteResultQueue(_Build):
    rules = {"POST": Can.EDIT}

    @extend_schema(
        request=SuiteFailureQueueSerializer,
        responses={
            201: inline_serializer("FailureQueue", {key: serializers.IntegerField() for key in ("id", "items")})
        },
    )
    def post(self, request: Request, pk: int) -> Response:
        """Make a review queue of the build's new failures."""
        body = self.body(SuiteFailureQueueSerializer)
        with transaction.atomic():
            selection = select_new_failures(self.user, self.subject, self.other(body) if "against" in body else None)
            name, answers = body.get("name", selection.name), body["answers_per_item"]
            queue = create_queue(self.user, self.project, name, selection=selection, answers_per_item=answers)
        return Response({"id": queue.pk, "items": selection.size}, 201)


urlpatterns = [
    path("suites/<int:pk>/runs/estimate/", SuiteRunEstimate.as_view()),
    path("suites/<int:pk>/results/", SuiteResults.as_view(), name="suite-results"),
    path("suites/<int:pk>/runs/", SuiteRuns.as_view(), name="suite-runs"),
    path("suite-results/<int:pk>/", SuiteResultDetail.as_view(), name="suite-result"),
    path("suite-results/<int:pk>/report/", SuiteResultReport.as_view(), name="suite-result-report"),
    path("suite-results/<int:pk>/comparison/", SuiteResultComparison.as_view(), name="suite-result-comparison"),
    path("suite-results/<int:pk>/queue/", SuiteResultQueue.as_view(), name="suite-result-queue"),
]
