from django.http import StreamingHttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.corpus.api.imports import ImportFileSerializer, StartedImportSerializer, import_in_one_step
from seal_platform.corpus.api.rows import RowFilterSerializer
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.queries.changes import KINDS, Changes, previous_version
from seal_platform.corpus.queries.export_scope import PARTS, Wanted, version_to_export
from seal_platform.corpus.queries.exports import CONTENTS
from seal_platform.corpus.queries.rows import RowFilter, version_of
from seal_platform.corpus.views.exports import download
from seal_platform.corpus.writers.formats import FORMATS
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of


class ImportedVersionSerializer(serializers.ModelSerializer):
    appended_rows = serializers.IntegerField(help_text="How many of its rows were appended to an earlier version’s.")

    class Meta:
        model = DatasetVersion
        fields = [
            *("number", "source_name", "row_count", "appended_rows", "label_counts"),
            *("warnings", "reading", "created_at"),
        ]


class Versions(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(summary="List versions, with how each file was read", responses=pages_of(ImportedVersionSerializer))
    def get(self, request: Request, pk: int) -> Response:
        return self.pages(self.subject.versions.filter(ready=True), ImportedVersionSerializer)

    @extend_schema(
        summary="Import a new version", request=ImportFileSerializer, responses={202: StartedImportSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        return import_in_one_step(self, self.subject)


class ChangesQuerySerializer(serializers.Serializer):
    version = serializers.IntegerField(required=False, help_text="The current one by default.")
    since = serializers.IntegerField(required=False, help_text="The one before it by default.")
    kind = serializers.ChoiceField(list(KINDS), default="")


class ChangeSideSerializer(serializers.Serializer):
    row = serializers.IntegerField(source="position")
    text = serializers.CharField(source="item.text")
    text_pair = serializers.CharField(source="item.text_pair")
    labels = label_list(allow_null=True)
    metadata = serializers.JSONField()


class ChangedRowSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(list(KINDS), help_text="The first of `kinds`.")
    kinds = serializers.ListField(child=serializers.CharField(), help_text="Every way in which the row changed.")
    before = ChangeSideSerializer(allow_null=True)
    after = ChangeSideSerializer(allow_null=True)


class VersionChanges(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW}

    @extend_schema(
        summary="List what changed between versions",
        parameters=[ChangesQuerySerializer],
        responses=pages_of(ChangedRowSerializer),
    )
    def get(self, request: Request, pk: int) -> Response:
        """The answer also has `counts`, by kind of change, `unchanged`, `added_columns` and `dropped_columns`."""
        query = self.query(ChangesQuerySerializer)
        after = version_of(self.subject, query.get("version"))
        before = version_of(self.subject, query["since"]) if "since" in query else previous_version(after)
        if before is None or before == after:
            raise BadInput(f"There is no other version to compare {after} with.")
        changes = Changes(before, after, query["kind"])
        response = self.pages(changes, ChangedRowSerializer)
        response.data |= {
            "counts": changes.counts,
            "unchanged": changes.unchanged,
            "added_columns": changes.added_columns,
            "dropped_columns": changes.dropped_columns,
        }
        return response


class ExportQuerySerializer(RowFilterSerializer):
    version = serializers.IntegerField(
        required=False, help_text="By default that of the slice or analysis, or else the current one."
    )
    content = serializers.ChoiceField(list(CONTENTS), default="rows")
    format = serializers.ChoiceField(list(FORMATS), default="csv")
    selection = serializers.IntegerField(default=None, help_text="Only the rows of this selection.")
    queue = serializers.IntegerField(default=None, help_text="Only this queue's rows and answers.")
    slice = serializers.IntegerField(default=None, help_text="Only the rows of this slice.")
    analysis = serializers.IntegerField(default=None, help_text="Whose slices to export; the latest by default.")


class DatasetExport(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW}

    @extend_schema(
        summary="Export a dataset", parameters=[ExportQuerySerializer], responses={(200, "*/*"): OpenApiTypes.BINARY}
    )
    def get(self, request: Request, pk: int) -> StreamingHttpResponse:
        query = self.query(ExportQuerySerializer)
        narrowed = {key: query[key] for key in PARTS}
        wanted = Wanted(query["content"], query["format"], RowFilter.from_query(query), **narrowed)
        return download(version_to_export(self.subject, query.get("version"), wanted), wanted)


urlpatterns = [
    path("datasets/<int:pk>/versions/", Versions.as_view()),
    path("datasets/<int:pk>/changes/", VersionChanges.as_view()),
    path("datasets/<int:pk>/export/", DatasetExport.as_view()),
]
