"""A draft's tests and cases."""

from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.errors import NotFound
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, find
from seal_platform.projects.resources import Resource, label_list, pages_of
from suites.actions.additions import Addition, add_or_start
from suites.actions.cases import drop_duplicates, pin_cases, remove_cases
from suites.actions.corrections import restore_cases, update_cases
from suites.actions.curating import OPTIONAL, RIGHT_ANSWERS, SAMPLE_ROWS, add_random_rows, add_right_answers
from suites.actions.suites import remove_test, update_test
from suites.api.fields import StartedJob
from suites.models.suites import Case, Suite, SuiteTest
from suites.queries.overview import CASE_FILTERS, filter_cases, tests_of


class SuiteTestSettingsSerializer(serializers.ModelSerializer):
    class Meta:
        model = SuiteTest
        fields = ["name", "capability", "description", "max_failure_rate"]


class SuiteTestSerializer(SuiteTestSettingsSerializer):
    case_count = serializers.IntegerField()
    pinned_count = serializers.IntegerField()
    out_of_date = serializers.IntegerField()
    in_training = serializers.IntegerField()

    class Meta(SuiteTestSettingsSerializer.Meta):
        fields = [
            "id", *SuiteTestSettingsSerializer.Meta.fields, "kind", "match", "tolerance", "label", "direction",
            "source", "chosen_by", "case_count", "pinned_count", "out_of_date", "in_training",
        ]  # fmt: skip


class SuiteSourceSerializer(serializers.Serializer):
    selection = serializers.IntegerField(required=False)
    queue = serializers.IntegerField(required=False, help_text="With neither, every reviewed item of the project.")
    name = serializers.CharField(required=False, help_text="The test's name; by default the source's.")
    include = serializers.ListField(child=serializers.ChoiceField(OPTIONAL), default=list)
    keep_duplicates = serializers.BooleanField(default=False)
    pinned = serializers.BooleanField(default=False)


class SuiteSampleSerializer(serializers.Serializer):
    size = serializers.IntegerField(min_value=1, max_value=10_000, default=RIGHT_ANSWERS)
    include_training = serializers.BooleanField(default=False, help_text="Also the rows that a training set holds.")


class SuiteRandomSampleSerializer(SuiteSampleSerializer):
    size = serializers.IntegerField(min_value=1, max_value=10_000, default=SAMPLE_ROWS)


class SuiteAdditionSerializer(serializers.Serializer):
    id = serializers.IntegerField(help_text="The test.")
    added = serializers.IntegerField()
    updated = serializers.IntegerField(help_text="Out-of-date cases of the same items that took their new label.")
    removed = serializers.IntegerField(help_text="Those that left, since their item has no label any more.")
    left_out = serializers.DictField(child=serializers.IntegerField())


class SuiteCaseSerializer(serializers.ModelSerializer):
    expect = label_list()

    class Meta:
        model = Case
        fields = ["id", "key", "test", "inputs", "expect", "pinned", "group", "source", "item", "in_training"]


class SuiteCaseFilterSerializer(serializers.Serializer):
    test = serializers.IntegerField(required=False)
    show = serializers.ChoiceField(list(CASE_FILTERS), default="")


class SuiteCaseChangeSerializer(serializers.Serializer):
    action = serializers.ChoiceField(["pin", "unpin", "remove", "restore", "drop-duplicates", "update"])
    cases = serializers.ListField(
        child=serializers.IntegerField(max_value=2**62), default=list, help_text="For pin, unpin, remove and restore."
    )


class SuiteTests(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=pages_of(SuiteTestSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List a suite’s tests."""
        return self.pages(tests_of(self.subject), SuiteTestSerializer)

    @extend_schema(request=SuiteSourceSerializer, responses={201: SuiteAdditionSerializer, 202: StartedJob})
    def post(self, request: Request, pk: int) -> Response:
        """Add the reviewed items of a selection or a queue as a test, or to the test that has its name.

        Beyond 5,000 cases it is a job, whose result has the same fields.
        """
        body = self.body(SuiteSourceSerializer)
        added = add_or_start(self.user, self.project, Addition(test_name=body.pop("name", None), suite=pk, **body))
        return Response({"job": added.pk}, 202) if isinstance(added, Job) else Response(added.to_json(), 201)


class SuiteRandomSample(Resource[Suite]):
    model = Suite
    rules = {"POST": Can.EDIT}

    @extend_schema(request=SuiteRandomSampleSerializer, responses={201: SuiteAdditionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add a random sample of the labelled rows of the baseline's dataset, reviewed or not."""
        added = add_random_rows(self.user, self.subject, **self.body(SuiteRandomSampleSerializer))
        return Response(added.to_json(), 201)


class SuiteRightAnswers(Resource[Suite]):
    model = Suite
    rules = {"POST": Can.EDIT}

    @extend_schema(request=SuiteSampleSerializer, responses={201: SuiteAdditionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add a sample of the rows that the baseline's model run gets right, reviewed or not."""
        added = add_right_answers(self.user, self.subject, **self.body(SuiteSampleSerializer))
        return Response(added.to_json(), 201)


class SuiteTestDetail(Resource[SuiteTest]):
    model = SuiteTest
    rules = {"GET": Can.VIEW, "PATCH": Can.EDIT, "DELETE": Can.EDIT}

    @extend_schema(responses=SuiteTestSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read a test."""
        return Response(SuiteTestSerializer(tests_of(self.subject.suite).get(pk=pk)).data)

    @extend_schema(request=SuiteTestSettingsSerializer, responses=SuiteTestSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Rename the test, or set its ceiling."""
        update_test(self.user, self.subject, **self.body(SuiteTestSettingsSerializer, partial=True))
        return self.get(request, pk)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Remove a test and its cases from the draft."""
        remove_test(self.user, self.subject)
        return Response(status=204)


class SuiteCases(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(parameters=[SuiteCaseFilterSerializer], responses=pages_of(SuiteCaseSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List the draft’s cases."""
        query, suite = self.query(SuiteCaseFilterSerializer), self.subject
        test = find(suite.tests.all(), query["test"]) if "test" in query else None
        return self.pages(filter_cases(suite, query["show"], test), SuiteCaseSerializer)

    @extend_schema(
        request=SuiteCaseChangeSerializer,
        responses=inline_serializer(
            "SuiteCaseCounts", {key: serializers.IntegerField() for key in ("changed", "removed")}
        ),
    )
    def post(self, request: Request, pk: int) -> Response:
        """Pin, unpin, remove or restore cases, drop duplicates, or update the cases that are out of date."""
        body, suite = self.body(SuiteCaseChangeSerializer), self.subject
        cases = suite.stored_cases.only("pk").in_bulk(body["cases"])
        if missing := set(body["cases"]) - set(cases):
            raise NotFound(f"This suite has no case {min(missing)}.")
        changed = removed = 0
        if body["action"] == "update":
            changed, removed = update_cases(self.user, suite)
        elif body["action"] == "drop-duplicates":
            removed = drop_duplicates(self.user, suite)
        elif body["action"] == "remove":
            removed = remove_cases(self.user, suite, cases.values())
        elif body["action"] == "restore":
            changed = restore_cases(self.user, suite, cases.values())
        else:
            changed = pin_cases(self.user, suite, cases.values(), body["action"] == "pin")
        return Response({"changed": changed, "removed": removed})


urlpatterns = [
    path("suites/<int:pk>/tests/", SuiteTests.as_view(), name="suite-tests"),
    path("suites/<int:pk>/sample/", SuiteRandomSample.as_view(), name="suite-sample"),
    path("suites/<int:pk>/right-answers/", SuiteRightAnswers.as_view(), name="suite-right-answers"),
    path("suites/<int:pk>/cases/", SuiteCases.as_view(), name="suite-cases"),
    path("suite-tests/<int:pk>/", SuiteTestDetail.as_view(), name="suite-test"),
]
