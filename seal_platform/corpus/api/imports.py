from dataclasses import fields
from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.corpus.actions.arrays import start_adding_predictions
from seal_platform.corpus.actions.imports import Choices, start_import
from seal_platform.corpus.actions.uploads import (
    discard_upload,
    names_in,
    pasted_file,
    receive,
    remove_upload,
    rows_file,
)
from seal_platform.corpus.api.datasets import DatasetSerializer
from seal_platform.corpus.models.datasets import Dataset, DatasetRole
from seal_platform.corpus.models.uploads import Upload
from seal_platform.corpus.queries.previews import preview
from seal_platform.corpus.queries.rows import version_of
from seal_platform.corpus.readers.names import fold
from seal_platform.corpus.readers.options import FORMATS, LABELS_BY, SIDES, Options
from seal_platform.errors import BadInput, Refusal
from seal_platform.projects.access import Can, find
from seal_platform.projects.models import Mode, Project, User
from seal_platform.projects.resources import Resource, pages_of

_SAMPLED = "The file of predictions may cover only some of the rows, which makes a sampled run."


def _column(meaning: str) -> serializers.CharField:
    return serializers.CharField(
        required=False, allow_blank=True, help_text=f"{meaning} Blank means that there is none."
    )


def _columns(meaning: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(allow_blank=True), required=False, help_text=meaning)


class ImportChoicesSerializer(serializers.Serializer):
    """Whatever is left out is detected."""

    name = serializers.CharField(required=False, allow_blank=True, max_length=200)
    role = serializers.ChoiceField(
        DatasetRole.choices, required=False, help_text="A new dataset is a test set, or traffic if it has no labels."
    )
    mode = serializers.ChoiceField(Mode.values, required=False, help_text="For a project that holds no data yet.")
    add_labels = serializers.BooleanField(required=False, help_text="Import even if no label is the project's.")
    keep_duplicates = serializers.BooleanField(
        required=False, help_text="When appending: also add the rows whose text the dataset has."
    )
    strict = serializers.BooleanField(required=False, help_text="Fail if any line cannot be read.")
    text_column = _column("The text.")
    pair_column = _column("The second text of a pair.")
    label_column = _column("The label, or a list of labels.")
    item_column = _column("The item's id.")
    annotator_column = _column("Who answered, in a table with one row an answer.")
    embedding_column = _column("A vector for each row.")
    label_columns = _columns("One label in each, or one 0/1 column a label.")
    answer_columns = _columns("One column of answers for each person.")
    prediction_columns = _columns("Probabilities, logits or predicted labels.")
    ignore_columns = _columns("Columns to leave out.")
    label_names = _columns("The names of the label ids 0, 1, 2 and so on.")
    label_separator = _column("What joins several labels in a cell.")
    labels_by = serializers.ChoiceField(LABELS_BY, required=False, help_text="How the label columns give labels.")
    cutoff = serializers.FloatField(required=False, help_text="The least share or count that gives a label.")
    label_at = serializers.ChoiceField(SIDES, required=False, help_text="The side of each text that holds its label.")
    id_at = serializers.ChoiceField(SIDES, required=False, help_text="The side of each text that holds its id.")
    label_file = _column("The file inside the archive that holds the labels.")
    records = serializers.CharField(required=False, max_length=500, help_text="The path to the rows in JSON or YAML.")
    sheet = serializers.CharField(required=False, trim_whitespace=False, help_text="Or a file inside an archive.")
    format = serializers.ChoiceField(FORMATS, required=False)
    encoding = serializers.CharField(required=False, max_length=40)
    separator = serializers.CharField(required=False, trim_whitespace=False)
    quotes = serializers.BooleanField(
        required=False, allow_null=True, help_text="False if quotes are part of the text."
    )
    header_line = serializers.IntegerField(required=False, min_value=0, help_text="From 1; 0 if there is no header.")


class UploadFilesSerializer(serializers.Serializer):
    file = serializers.FileField(required=False, allow_empty_file=True)
    text = serializers.CharField(required=False, trim_whitespace=False, help_text="Pasted text, in place of a file.")
    label_names_file = serializers.FileField(required=False)


class NewUploadSerializer(UploadFilesSerializer):
    dataset = serializers.IntegerField(required=False, help_text="The dataset that this is a new version of.")
    append = serializers.BooleanField(required=False, help_text="Its rows follow the `dataset`’s, and replace none.")


class StartImportSerializer(ImportChoicesSerializer):
    predictions = serializers.FileField(required=False, help_text="A second file, joined by id or text.")
    sampled = serializers.BooleanField(required=False, help_text=_SAMPLED)


class ImportFileSerializer(UploadFilesSerializer, StartImportSerializer):
    pass


class AppendSerializer(ImportFileSerializer):
    rows = serializers.ListField(
        child=serializers.DictField(),
        required=False,
        allow_empty=False,
        help_text="In JSON, in place of a file: objects with `text`, and any of `text_pair`, `labels` and `metadata`.",
    )


class StartedImportSerializer(serializers.Serializer):
    id = serializers.IntegerField(help_text="The dataset. If the job fails, a new dataset is removed again.")
    job = serializers.IntegerField()


class StoredUploadSerializer(serializers.Serializer):
    id = serializers.IntegerField()


class PredictionsFileSerializer(serializers.Serializer):
    file = serializers.FileField()
    sampled = serializers.BooleanField(required=False, help_text=_SAMPLED)
    version = serializers.IntegerField(required=False)
    name = serializers.CharField(default="", max_length=190, help_text="The model's, if the file holds only one.")


def _choices(data: dict[str, Any]) -> Choices:
    given = {field.name: data[field.name] for field in fields(Options) if field.name in data}
    options: dict[str, Any] = {
        key: tuple(filter(None, value)) if isinstance(value, list) else value for key, value in given.items()
    }
    chosen = Options(**options)
    chosen.check()
    return Choices(
        chosen,
        data.get("name", ""),
        data.get("mode", ""),
        data.get("add_labels", False),
        data.get("sampled", False),
        keep_duplicates=data.get("keep_duplicates", False),
        role=data.get("role", ""),
    )


def _receive(user: User, project: Project, data: dict[str, Any], dataset: Dataset | None) -> Upload:
    appends = data.get("append", False)
    if appends and dataset is None:
        raise BadInput("Give the “dataset” to append the rows to.")
    if len({"file", "text", "rows"} & set(data)) != 1:
        raise BadInput(f"Send the data as the multipart field “file”, or else as “text”{' or “rows”' * appends}.")
    file = data["file"] if "file" in data else pasted_file(data["text"]) if "text" in data else rows_file(data["rows"])
    return receive(user, project, file, dataset, names_in(data.get("label_names_file")), appends)


def _started(user: User, upload: Upload, data: dict[str, Any]) -> Response:
    dataset, job = start_import(user, upload, _choices(data), data.get("predictions"))
    return Response({"id": dataset.pk, "job": job.pk}, status=202)


def import_in_one_step(route: Resource[Any], dataset: Dataset | None = None) -> Response:
    """Answers a POST that is described by `ImportFileSerializer` and `StartedImportSerializer`."""
    return _in_one_step(route, route.body(ImportFileSerializer), dataset)


def append_in_one_step(route: Resource[Dataset]) -> Response:
    """Answers a POST that is described by `AppendSerializer` and `StartedImportSerializer`."""
    data: dict[str, Any] = route.body(AppendSerializer) | {"append": True}
    if "rows" in data:
        shape = version_of(route.subject).reading.get("shape", {})
        _refuse_own_columns(data["rows"], shape)
        # A program's rows are all stored or all refused, and none of their other fields is guessed to be the label.
        data = {"strict": True, "format": "json", **data}
        labelled = any(row.get("labels", row.get("label")) is not None for row in data["rows"])
        its_columns = set(shape.get("labels", ())) - {"label", "labels"}
        if "label_columns" not in data and (labelled or all(map(its_columns.isdisjoint, data["rows"]))):
            data.setdefault("label_column", "label" if labelled else "")
    return _in_one_step(route, data, route.subject)


def _refuse_own_columns(rows: list[dict[str, Any]], shape: dict[str, Any]) -> None:
    """Metadata under the name of the dataset's text or label column would be read as the row's text or label."""
    taken = {fold(name) or name for name in [shape.get("text"), shape.get("pair"), *shape.get("labels", ())] if name}
    for name in {name for row in rows if isinstance(row.get("metadata"), dict) for name in row["metadata"]}:
        if (fold(name) or name) in taken:
            raise BadInput(f"“{name}” is the dataset’s column of texts or labels, so it cannot be metadata. Rename it.")


def _in_one_step(route: Resource[Any], data: dict[str, Any], dataset: Dataset | None) -> Response:
    upload = _receive(route.user, route.project, data, dataset)
    try:
        return _started(route.user, upload, data)
    except Refusal:
        remove_upload(upload)
        raise


class ProjectDatasets(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(summary="List datasets", responses=pages_of(DatasetSerializer))
    def get(self, request: Request, pk: int) -> Response:
        return self.pages(self.project.datasets.exclude(current=None).select_related("current"), DatasetSerializer)

    @extend_schema(summary="Import a file", request=ImportFileSerializer, responses={202: StartedImportSerializer})
    def post(self, request: Request, pk: int) -> Response:
        return import_in_one_step(self)


class Uploads(Resource[Project]):
    model = Project
    rules = {"POST": Can.EDIT}

    @extend_schema(
        summary="Keep a file, to preview before importing",
        request=NewUploadSerializer,
        responses={201: StoredUploadSerializer},
    )
    def post(self, request: Request, pk: int) -> Response:
        data = self.body(NewUploadSerializer)
        dataset = find(self.project.datasets.all(), data["dataset"]) if "dataset" in data else None
        return Response({"id": _receive(self.user, self.project, data, dataset).pk}, status=201)


class UploadDetail(Resource[Upload]):
    model = Upload
    rules = {"GET": Can.EDIT, "DELETE": Can.EDIT}

    @extend_schema(
        summary="Preview how a file would be read", parameters=[ImportChoicesSerializer], responses=OpenApiTypes.OBJECT
    )
    def get(self, request: Request, pk: int) -> Response:
        shown = preview(self.subject, _choices(self.query(ImportChoicesSerializer)))
        return Response(
            shown.reading.report()
            | {
                "row_count": shown.reading.count,
                "complete": shown.reading.complete,
                "mode": shown.fit.mode,
                "new_labels": shown.fit.new_labels,
                "warnings": shown.reading.warnings + shown.fit_warnings,
                "appended": shown.addition and shown.addition.rows,
                "rows": [shown.reading.describe(record) for record in shown.records],
            }
        )

    @extend_schema(summary="Discard a file", responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        discard_upload(self.user, self.subject)
        return Response(status=204)


class UploadImport(Resource[Upload]):
    model = Upload
    rules = {"POST": Can.EDIT}

    @extend_schema(
        summary="Import a previewed file", request=StartImportSerializer, responses={202: StartedImportSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        return _started(self.user, self.subject, self.body(StartImportSerializer))


class DatasetPredictions(Resource[Dataset]):
    model = Dataset
    rules = {"POST": Can.EDIT}
    parser_classes = [MultiPartParser]

    @extend_schema(
        summary="Add a file of predictions", request=PredictionsFileSerializer, responses={202: StartedImportSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        data = self.body(PredictionsFileSerializer)
        version = version_of(self.subject, data.get("version"))
        job = start_adding_predictions(self.user, version, data["file"], data.get("sampled", False), data["name"])
        return Response({"id": self.subject.pk, "job": job.pk}, status=202)


urlpatterns = [
    path("projects/<int:pk>/datasets/", ProjectDatasets.as_view()),
    path("projects/<int:pk>/uploads/", Uploads.as_view()),
    path("uploads/<int:pk>/", UploadDetail.as_view()),
    path("uploads/<int:pk>/import/", UploadImport.as_view()),
    path("datasets/<int:pk>/predictions/", DatasetPredictions.as_view()),
]
