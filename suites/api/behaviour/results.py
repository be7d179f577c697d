"""Reading behavioural results, and exporting training data for the tests that fail."""

from django.http import HttpResponseBase
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.projects.access import Can, find
from seal_platform.projects.resources import Resource
from suites.api.behaviour.serializers import FailureRateSerializer, optional_text, word_texts
from suites.methods.recipes import MAX_CASES
from suites.models.suites import Suite
from suites.queries.behaviour.drafts import behaviour_tests
from suites.queries.behaviour.results import chosen_results, compare_groups, hardest_words, judged_cases, matrix
from suites.queries.behaviour.training import DEFAULT_ROWS, TRAINING_FORMATS, candidates, training_file


class ResultChoiceSerializer(s.Serializer):
    result = s.ListField(child=s.IntegerField(), default=list, help_text="Up to four results. Default: the latest.")


class MatrixTestSerializer(s.Serializer):
    name = s.CharField()
    rates = s.ListField(child=FailureRateSerializer(allow_null=True))


class MatrixCellSerializer(s.Serializer):
    capability = s.CharField()
    kind = s.CharField()
    rates = s.ListField(child=FailureRateSerializer(allow_null=True), help_text="One for each result.")
    tests = MatrixTestSerializer(many=True)


class MatrixSerializer(s.Serializer):
    results = s.ListField(child=s.IntegerField())
    cells = MatrixCellSerializer(many=True)


class Matrix(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW}

    @extend_schema(parameters=[ResultChoiceSerializer], responses=MatrixSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Failure rates by capability and kind."""
        results = chosen_results(self.subject, self.query(ResultChoiceSerializer)["result"])
        cells = [cell for row in matrix(self.subject, results).values() for cell in row if cell.tests]
        return Response(MatrixSerializer({"results": [result.pk for result in results], "cells": cells}).data)


class BreakdownChoiceSerializer(ResultChoiceSerializer):
    test = s.CharField(help_text="The test's name.")
    by = optional_text(help_text="A slot: groups are then compared for each of its words.")


class GroupGapSerializer(s.Serializer):
    worst = s.CharField(source="worst.name")
    best = s.CharField(source="best.name")
    difference = s.FloatField()
    interval = s.ListField(child=s.FloatField())
    is_clear = s.BooleanField()


class GroupComparisonSerializer(s.Serializer):
    word = s.CharField()
    groups = FailureRateSerializer(many=True)
    gap = GroupGapSerializer(allow_null=True)


class FailingCaseSerializer(s.Serializer):
    id = s.CharField(source="case.id")
    inputs = s.JSONField(source="case.inputs")
    expect = s.ListField(source="case.expect", child=s.CharField())
    words = s.DictField(child=s.CharField())
    answers = s.JSONField(help_text="The label and its probability, for each input.")


class BreakdownSerializer(s.Serializer):
    result = s.IntegerField()
    comparisons = GroupComparisonSerializer(many=True)
    hardest_words = FailureRateSerializer(many=True)
    failing = FailingCaseSerializer(many=True)


class Breakdown(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW}

    @extend_schema(parameters=[BreakdownChoiceSerializer], responses=BreakdownSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """For each result, one test's groups, its hardest words and its failing cases."""
        query = self.query(BreakdownChoiceSerializer)
        results = chosen_results(self.subject, query["result"])
        _, cases = judged_cases(self.subject, results, query["test"])
        found = [
            {
                "result": result.pk,
                "comparisons": compare_groups(cases, column, query.get("by", "")),
                "hardest_words": hardest_words(cases, column),
                "failing": [
                    {"case": judged.case, "words": judged.words, "answers": outcome.answers}
                    for judged in cases
                    if (outcome := judged.outcomes[column]) and outcome.failed_at
                ],
            }
            for column, result in enumerate(results)
        ]
        return Response(BreakdownSerializer(found, many=True).data)


class TrainingTestSerializer(s.Serializer):
    id = s.IntegerField()
    words = word_texts(help_text="Your own training words for a list, in place of those proposed.")


class TrainingRequestSerializer(s.Serializer):
    tests = TrainingTestSerializer(many=True, required=False, help_text="Default: those that the latest result fails.")
    rows_per_test = s.IntegerField(min_value=1, max_value=MAX_CASES, default=DEFAULT_ROWS)
    format = s.ChoiceField(TRAINING_FORMATS, default=TRAINING_FORMATS[0])


class TrainingData(Resource[Suite]):
    model = Suite
    rules = {"POST": Can.VIEW}

    @extend_schema(
        request=TrainingRequestSerializer, responses={(200, "application/octet-stream"): OpenApiTypes.BINARY}
    )
    def post(self, request: Request, pk: int) -> HttpResponseBase:
        """Labelled rows made with words, or from rows, that no test of the suite uses."""
        suite, body = self.subject, self.body(TrainingRequestSerializer)
        if "tests" in body:
            tests = {find(behaviour_tests(suite), test["id"]): test.get("words", {}) for test in body["tests"]}
        else:
            latest = next(iter(chosen_results(suite, [])), None)
            tests = {each.behaviour: {} for each in candidates(suite, latest) if each.is_recommended}
        return training_file(suite, tests, body["rows_per_test"], body["format"])


urlpatterns = [
    path("suites/<int:pk>/matrix/", Matrix.as_view(), name="suite-matrix"),
    path("suites/<int:pk>/breakdown/", Breakdown.as_view(), name="suite-breakdown"),
    path("suites/<int:pk>/training-data/", TrainingData.as_view(), name="suite-training-data"),
]
