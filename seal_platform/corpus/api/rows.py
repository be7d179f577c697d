from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.corpus.actions.datasets import delete_dataset, rename_dataset
from seal_platform.corpus.actions.selections import create_selection, picks_at, select_filtered
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.queries.rows import STATUSES, MatchingRows, RowFilter, version_of
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of


class DatasetSerializer(serializers.ModelSerializer):
    version = serializers.IntegerField(source="current.number", read_only=True, allow_null=True)
    rows = serializers.IntegerField(source="current.row_count", read_only=True, allow_null=True)
    label_counts = serializers.JSONField(source="current.label_counts", read_only=True, allow_null=True)
    warnings = serializers.JSONField(source="current.warnings", read_only=True, allow_null=True)

    class Meta:
        model = Dataset
        fields = ["id", "project", "name", "version", "rows", "label_counts", "warnings", "created_at"]
        read_only_fields = ["project"]


class RowFilterSerializer(serializers.Serializer):
    version = serializers.IntegerField(required=False, help_text="Its number; the current one by default.")
    q = serializers.CharField(required=False, allow_blank=True, help_text="A phrase in the text, in any case.")
    label = serializers.CharField(required=False, allow_blank=True)  # type: ignore[assignment]
    status = serializers.ChoiceField(list(STATUSES), required=False, allow_blank=True)
    column = serializers.CharField(
        required=False, allow_blank=True, trim_whitespace=False, help_text="A metadata column, with `value`."
    )
    value = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)


class RowSerializer(serializers.Serializer):
    row = serializers.IntegerField(source="position")
    item = serializers.IntegerField(source="item_id")
    text = serializers.CharField(source="item.text")
    text_pair = serializers.CharField(source="item.text_pair")
    labels = label_list(source="effective_labels", allow_null=True, help_text="Gold if decided, else the file's.")
    source_labels = label_list(source="labels", allow_null=True)
    gold_status = serializers.CharField(source="item.gold_status")
    metadata = serializers.JSONField()


class NewSelectionSerializer(RowFilterSerializer):
    rows = serializers.ListField(
        child=serializers.IntegerField(), required=False, help_text="Row numbers, in place of a filter."
    )
    name = serializers.CharField(required=False, max_length=200, help_text="With `rows`.")


class SelectionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Selection
        fields = ["id", "name", "source", "size"]


class DatasetDetail(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW, "PATCH": Can.EDIT, "DELETE": Can.MANAGE}

    @extend_schema(responses=DatasetSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read a dataset’s size, label counts and warnings."""
        return Response(DatasetSerializer(self.subject).data)

    @extend_schema(request=DatasetSerializer, responses=DatasetSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Rename a dataset."""
        rename_dataset(self.user, self.subject, self.body(DatasetSerializer)["name"])
        return self.get(request, pk)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a dataset."""
        delete_dataset(self.user, self.subject)
        return Response(status=204)


class Rows(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW}

    @extend_schema(parameters=[RowFilterSerializer], responses=pages_of(RowSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List or search a dataset’s rows."""
        query = self.query(RowFilterSerializer)
        version = version_of(self.subject, query.get("version"))
        return self.pages(MatchingRows(version, RowFilter.from_query(query)), RowSerializer)


class Selections(Resource[Dataset]):
    model = Dataset
    rules = {"POST": Can.EDIT}

    @extend_schema(request=NewSelectionSerializer, responses={201: SelectionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Select filtered or listed rows for a queue or a suite."""
        body = self.body(NewSelectionSerializer)
        version = version_of(self.subject, body.get("version"))
        if "rows" in body:
            name, picks = body.get("name", f"Rows of {version}"), picks_at(version, body["rows"])
            selection = create_selection(self.user, self.project, name, "rows", picks, version=version)
        else:
            selection = select_filtered(self.user, version, RowFilter.from_query(body))
        return Response(SelectionSerializer(selection).data, status=201)


urlpatterns = [
    path("datasets/<int:pk>/", DatasetDetail.as_view()),
    path("datasets/<int:pk>/rows/", Rows.as_view()),
    path("datasets/<int:pk>/selections/", Selections.as_view()),
]
