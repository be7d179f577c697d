"""Freezing, downloading and comparing versions. A version is named by its number, or as "latest"."""

from django.http import FileResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of
from suites.actions.corrections import update_cases
from suites.actions.versions import freeze_or_start
from suites.api.cases import SuiteCaseSerializer
from suites.api.fields import StartedJob
from suites.models.suites import Suite
from suites.models.versions import SuiteVersion
from suites.queries.downloads import VERSION_FORMATS, version_download
from suites.queries.old_names import outdated_by
from suites.queries.overview import draft_changes
from suites.queries.problems import problems_of
from suites.queries.versions import changes_in, version_of


class SuiteVersionSerializer(serializers.ModelSerializer):
    out_of_date = serializers.SerializerMethodField(help_text="The project’s labels have changed since it was frozen.")
    label_changes = serializers.SerializerMethodField(help_text="A sentence for each of those changes.")

    class Meta:
        model = SuiteVersion
        fields = [
            "id", "number", "digest", "note", "test_count", "case_count", "baseline_model", "baseline_count",
            "known_failures", "day_one_reasons", "warnings", "out_of_date", "label_changes", "created_at",
        ]  # fmt: skip

    def get_out_of_date(self, version: SuiteVersion) -> bool:
        return bool(outdated_by(version))

    def get_label_changes(self, version: SuiteVersion) -> list[str]:
        return outdated_by(version)


class SuiteFreezeSerializer(serializers.Serializer):
    note = serializers.CharField(default="", allow_blank=True, max_length=300)
    update = serializers.BooleanField(default=False, help_text="Update the out-of-date cases first.")  # type: ignore[assignment]
    strict = serializers.BooleanField(default=False, help_text="Answer 409 where there would be `warnings`.")


class SuiteCorrectionSerializer(serializers.Serializer):
    case = SuiteCaseSerializer()
    expect = label_list(allow_null=True, help_text="What an update makes it expect. Null if it leaves the suite.")
    reason = serializers.CharField()


class SuiteContradictionSerializer(serializers.Serializer):
    input = serializers.ListField(child=serializers.CharField(), help_text="One text, or the two of a pair.")
    cases = SuiteCaseSerializer(many=True)


class SuiteProblemsSerializer(serializers.Serializer):
    warnings = serializers.ListField(child=serializers.CharField())
    out_of_date = SuiteCorrectionSerializer(many=True)
    contradictions = SuiteContradictionSerializer(many=True)


class SuiteFormatSerializer(serializers.Serializer):
    format = serializers.ChoiceField(VERSION_FORMATS, default="zip")


class SuiteSinceSerializer(serializers.Serializer):
    since = serializers.IntegerField(required=False, help_text="A version's number; by default the one before.")


class SuiteDifferencesSerializer(serializers.Serializer):
    added = serializers.ListField(child=serializers.DictField())
    removed = serializers.ListField(child=serializers.DictField())
    changed = serializers.ListField(child=serializers.DictField(), help_text="Each has `before` and `after`.")
    settings = serializers.ListField(child=serializers.CharField())


class SuiteVersions(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=pages_of(SuiteVersionSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List a suite’s frozen versions."""
        return self.pages(self.subject.versions.all(), SuiteVersionSerializer)

    @extend_schema(
        request=SuiteFreezeSerializer,
        responses={201: SuiteVersionSerializer, 200: SuiteVersionSerializer, 202: StartedJob},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Freeze the draft. If nothing has changed, the answer is 200 with the latest version.

        Either way, `warnings` says whether cases are out of date or contradict each other. Beyond 5,000 cases it is
        a job, whose result has the `version` number and the `warnings`.
        """
        suite, body = self.subject, self.body(SuiteFreezeSerializer)
        latest = suite.versions.first()
        if body["update"]:
            update_cases(self.user, suite)
        version = freeze_or_start(self.user, suite, body["note"], shown="" if body["strict"] else None)
        if isinstance(version, Job):
            return Response({"job": version.pk}, 202)
        if version == latest:
            return Response({**SuiteVersionSerializer(version).data, "warnings": problems_of(suite).warnings})
        return Response(SuiteVersionSerializer(version).data, 201)


class SuiteProblems(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=SuiteProblemsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """List the draft’s cases that are out of date or contradict each other."""
        return Response(SuiteProblemsSerializer(problems_of(self.subject)).data)


class SuiteExport(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW}
    ci_methods = ["GET"]

    @extend_schema(parameters=[SuiteFormatSerializer], responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, pk: int, number: str) -> FileResponse:
        """The folder for CI as a zip, or the cases as a table."""
        return version_download(version_of(self.subject, number), self.query(SuiteFormatSerializer)["format"])


class SuiteVersionChanges(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW}

    @extend_schema(parameters=[SuiteSinceSerializer], responses=SuiteDifferencesSerializer)
    def get(self, request: Request, pk: int, number: str) -> Response:
        """List what changed in a version."""
        since = self.query(SuiteSinceSerializer).get("since")
        earlier = None if since is None else version_of(self.subject, since)
        return Response(changes_in(version_of(self.subject, number), earlier).as_record())


class SuiteDraftChanges(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=SuiteDifferencesSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """What freezing now would change."""
        return Response(draft_changes(self.subject).as_record())


urlpatterns = [
    path("suites/<int:pk>/versions/", SuiteVersions.as_view(), name="suite-versions"),
    path("suites/<int:pk>/versions/<str:number>/export/", SuiteExport.as_view(), name="suite-export"),
    path("suites/<int:pk>/versions/<str:number>/diff/", SuiteVersionChanges.as_view(), name="suite-version-diff"),
    path("suites/<int:pk>/problems/", SuiteProblems.as_view(), name="suite-problems"),
    path("suites/<int:pk>/diff/", SuiteDraftChanges.as_view(), name="suite-diff"),
]
