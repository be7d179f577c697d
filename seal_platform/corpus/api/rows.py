from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.corpus.actions.selections import select_filtered, select_rows
from seal_platform.corpus.api.imports import AppendSerializer, StartedImportSerializer, append_in_one_step
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.queries.matching import MatchingRows
from seal_platform.corpus.queries.rows import ORDERS, STATUSES, RowFilter, version_of
from seal_platform.corpus.queries.tables import with_as_of
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of
from seal_runner.decision import AnswerKind


class RowFilterSerializer(serializers.Serializer):
    version = serializers.IntegerField(required=False, help_text="Its number; the current one by default.")
    q = serializers.CharField(required=False, allow_blank=True, help_text="A phrase in the text, in any case.")
    label = serializers.CharField(required=False, allow_blank=True)  # type: ignore[assignment]
    status = serializers.ChoiceField(list(STATUSES), required=False, allow_blank=True)
    column = serializers.CharField(
        required=False, allow_blank=True, trim_whitespace=False, help_text="A metadata column, with `value`."
    )
    value = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    disputed = serializers.BooleanField(required=False, help_text="People’s answers differ, or wait to be settled.")
    run = serializers.IntegerField(required=False, min_value=1, help_text="A finished run on this version.")
    wrong = serializers.BooleanField(required=False, help_text="The `run` is wrong, by today’s labels.")


class SortedRowsSerializer(RowFilterSerializer):
    sort = serializers.ChoiceField(ORDERS, required=False, allow_blank=True, help_text="A `-` reverses the order.")


class RowPredictionSerializer(serializers.Serializer):
    answer = serializers.ChoiceField([kind.key for kind in AnswerKind], source="kind.key")
    labels = label_list()
    confidence = serializers.FloatField(allow_null=True, help_text="The probability of the likeliest of `labels`.")


class RowSerializer(serializers.Serializer):
    row = serializers.IntegerField(source="row.position")
    item = serializers.IntegerField(source="row.item_id")
    text = serializers.CharField(source="row.item.text")
    text_pair = serializers.CharField(source="row.item.text_pair")
    labels = label_list(source="row.effective_labels", allow_null=True, help_text="Gold if decided, else the file's.")
    source_labels = label_list(source="row.labels", allow_null=True)
    gold_status = serializers.CharField(source="row.item.gold_status")
    metadata = serializers.JSONField(source="row.metadata")
    latest_decision = serializers.IntegerField(help_text="What a new decision on its item `replaces`.")
    prediction = RowPredictionSerializer(source="answer", allow_null=True, help_text="Null with no `run`.")
    wrong = serializers.BooleanField(allow_null=True, help_text="Null with no `run`.")


class NewSelectionSerializer(SortedRowsSerializer):
    rows = serializers.ListField(
        child=serializers.IntegerField(), required=False, help_text="Row numbers, in place of a filter."
    )
    name = serializers.CharField(required=False, max_length=200, help_text="With `rows`.")


class SelectionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Selection
        fields = ["id", "name", "source", "size"]


class Rows(Resource[Dataset]):
    model = with_as_of(Dataset.objects.all())
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(parameters=[SortedRowsSerializer], responses=pages_of(RowSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List, search or sort a dataset’s rows. The answer also has `as_of`, which a bulk decision can be given."""
        query = self.query(SortedRowsSerializer)
        version = version_of(self.subject, query.get("version"))
        response = self.pages(MatchingRows(version, RowFilter.from_query(query)), RowSerializer)
        response.data["as_of"] = self.subject.as_of  # type: ignore[attr-defined]
        return response

    @extend_schema(request=AppendSerializer, responses={202: StartedImportSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Append a file or JSON rows, which makes a new version. Texts that the dataset has are left out."""
        return append_in_one_step(self)


class Selections(Resource[Dataset]):
    model = Dataset
    rules = {"POST": Can.EDIT}

    @extend_schema(request=NewSelectionSerializer, responses={201: SelectionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Select filtered or listed rows for a queue or a suite."""
        body = self.body(NewSelectionSerializer)
        version = version_of(self.subject, body.get("version"))
        if "rows" in body:
            selection = select_rows(self.user, version, body["rows"], body.get("name", ""))
        else:
            selection = select_filtered(self.user, version, RowFilter.from_query(body))
        return Response(SelectionSerializer(selection).data, status=201)


urlpatterns = [
    path("datasets/<int:pk>/rows/", Rows.as_view()),
    path("datasets/<int:pk>/selections/", Selections.as_view()),
]
