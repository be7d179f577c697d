from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.sending import select_examples, select_rows
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from analysis.queries.examples import NOTHING, SHOW, ExampleFilter, ExamplePages, filter_examples, tokens_of
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of
from seal_runner.decision import AnswerKind


class ExampleFilterSerializer(serializers.Serializer):
    show = serializers.ChoiceField(
        list(SHOW), default="high", help_text="With a cluster, `high` is its own rows and `all` those that match it."
    )
    cluster = serializers.IntegerField(required=False)
    expected = serializers.CharField(required=False, help_text=f"A label, or `{NOTHING}`.")
    got = serializers.CharField(required=False, help_text=f"A label, or `{NOTHING}`.")
    word = serializers.CharField(required=False)


class TrainingRowSerializer(serializers.Serializer):
    dataset = serializers.IntegerField(source="version.dataset_id")
    version = serializers.IntegerField(source="version.number")
    row = serializers.IntegerField()
    item = serializers.IntegerField(source="item.pk")
    text = serializers.CharField(source="item.text")
    text_pair = serializers.CharField(source="item.text_pair")
    labels = label_list(allow_null=True, help_text="As the model saw them.")
    corrected = serializers.BooleanField(help_text="Its labels have changed since.")
    similarity = serializers.FloatField(help_text="The cosine of the two embeddings.")


class ExampleSerializer(serializers.Serializer):
    row = serializers.IntegerField()
    item = serializers.IntegerField(source="item.pk")
    text = serializers.CharField(source="item.text")
    text_pair = serializers.CharField(source="item.text_pair")
    labels = label_list(allow_null=True)
    predicted = label_list()
    answer = serializers.ChoiceField([kind.key for kind in AnswerKind], source="answer.key")
    probability = serializers.FloatField(allow_null=True)
    loss = serializers.FloatField(allow_null=True)
    wrong = serializers.BooleanField()
    truncated = serializers.BooleanField()
    cluster = serializers.IntegerField(source="cluster.pk", allow_null=True)
    nearest = TrainingRowSerializer(many=True, help_text="An error's nearest training rows.")


class WordSerializer(serializers.Serializer):
    token = serializers.CharField()
    rows = serializers.IntegerField()
    share = serializers.FloatField()
    overall_rows = serializers.IntegerField()
    overall_share = serializers.FloatField()
    ratio = serializers.FloatField()


class ExampleChoiceSerializer(ExampleFilterSerializer):
    rows = serializers.ListField(child=serializers.IntegerField(), required=False, help_text="In place of a filter.")
    name = serializers.CharField(default="", allow_blank=True, max_length=200)


class ChosenExamplesSerializer(serializers.Serializer):
    id = serializers.IntegerField(help_text="The selection, from which a queue or a suite can be made.")
    name = serializers.CharField()
    size = serializers.IntegerField()


class Examples(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW}

    @extend_schema(
        summary="Rows by falling loss", parameters=[ExampleFilterSerializer], responses=pages_of(ExampleSerializer)
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        rows = filter_examples(self.subject, ExampleFilter(**self.query(ExampleFilterSerializer)))
        return self.pages(ExamplePages(self.subject, rows), ExampleSerializer)


class Tokens(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW}

    @extend_schema(
        summary="The words that are over-represented in some rows",
        parameters=[ExampleFilterSerializer],
        responses=pages_of(WordSerializer),
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        rows = filter_examples(self.subject, ExampleFilter(**self.query(ExampleFilterSerializer)))
        return self.pages(tokens_of(self.subject, rows, top=100), WordSerializer)


class Selections(Resource[Analysis]):
    model = ANALYSES
    rules = {"POST": Can.EDIT}

    @extend_schema(
        summary="Select a cluster, filtered rows or listed rows for a queue or a suite",
        request=ExampleChoiceSerializer,
        responses={201: ChosenExamplesSerializer},
    )
    def post(self, request: Request, **kwargs: Any) -> Response:
        wanted = self.body(ExampleChoiceSerializer)
        name, rows = wanted.pop("name"), wanted.pop("rows", None)
        if rows is None:
            selection = select_examples(self.user, self.subject, ExampleFilter(**wanted), name)
        else:
            selection = select_rows(self.user, self.subject, rows, name or "Chosen rows", "lasso")
        return Response(ChosenExamplesSerializer(selection).data, 201)


urlpatterns = [
    path("analyses/<int:pk>/examples/", Examples.as_view(), name="examples"),
    path("analyses/<int:pk>/tokens/", Tokens.as_view(), name="analysis-tokens"),
    path("analyses/<int:pk>/selections/", Selections.as_view(), name="analysis-selections"),
]
