from itertools import compress
from typing import Any

from django.db import transaction
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.runs import correct_mapping, delete_run, rename_run, start_run
from analysis.actions.thresholds import change_thresholds
from analysis.api.model_options import ModelOptionsSerializer, SampleSerializer
from analysis.models.runs import ModelRun
from analysis.queries.runs import answers_of, embedding_choices, run_warnings, runs_of
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource, label_list, pages_of
from seal_platform.web.paging import ApiPages
from seal_runner.decision import AnswerKind
from seal_runner.mapping import LabelsUnclear


def _mapping_field(**options: Any) -> serializers.DictField:
    about = "From each of the model's labels to one of the project's, or to null to leave it out."
    return serializers.DictField(child=serializers.CharField(allow_null=True), help_text=about, **options)


def _thresholds_field(*, may_remove: bool = False) -> serializers.DictField:
    about = "By label, the probability from which it is the answer." + may_remove * " Null removes one; others stay."
    probability = serializers.FloatField(min_value=0, max_value=1, allow_null=may_remove)
    return serializers.DictField(child=probability, required=False, help_text=about)


def _abstain_field() -> serializers.FloatField:
    about = "The model abstains when its likeliest label is under this. With 0 or null it never does."
    return serializers.FloatField(min_value=0, max_value=1, required=False, allow_null=True, help_text=about)


class ModelRunSerializer(serializers.ModelSerializer):
    dataset = serializers.IntegerField(source="version.dataset_id")
    version = serializers.IntegerField(source="version.number")
    analysis = serializers.IntegerField(source="analysis.pk", allow_null=True)
    model_labels = label_list()
    mapping = _mapping_field()
    thresholds = _thresholds_field()
    truncated = serializers.IntegerField(help_text="Rows that were longer than the model reads.")
    inferred = serializers.IntegerField(help_text="Distinct texts that the model read; the rest were cached.")
    strays = serializers.DictField(
        source="stray_counts",
        child=serializers.IntegerField(),
        help_text="Its answers that are no label, with their rows. They are invalid until `mapping` gives them one.",
    )
    sampled = serializers.BooleanField(source="is_sampled", help_text="It covers only some of the rows.")
    unanswered = serializers.IntegerField(help_text="Rows whose calls failed. An extension asks about them again.")
    warnings = serializers.SerializerMethodField()
    endpoint = serializers.IntegerField(source="chosen.endpoint", allow_null=True)
    prompt_version = serializers.IntegerField(source="chosen.prompt_version", allow_null=True)
    sample = serializers.IntegerField(source="sample_size", allow_null=True, help_text="Null for every row.")
    seed = serializers.IntegerField(source="sample_seed")

    class Meta:
        model = ModelRun
        fields = [
            *("id", "name", "dataset", "version", "source", "model_name", "revision", "state", "job", "analysis"),
            *("model_labels", "multi_label", "mapping", "truncated", "inferred", "note", "warnings", "created_at"),
            *("model_kind", "unpredicted", "thresholds", "abstain_below", "strays", "sampled"),
            *("endpoint", "prompt_version", "sample", "seed", "unanswered"),
        ]

    def get_warnings(self, run: ModelRun) -> list[str]:
        return run_warnings(run)


class ModelRunDetailSerializer(ModelRunSerializer):
    embeddings = serializers.SerializerMethodField(help_text="The embeddings that its analysis may use.")

    class Meta(ModelRunSerializer.Meta):
        fields = [*ModelRunSerializer.Meta.fields, "embeddings"]

    def get_embeddings(self, run: ModelRun) -> list[str]:
        return [choice for choice, _ in embedding_choices(run)]


class NewModelRunSerializer(ModelOptionsSerializer, SampleSerializer):
    model = serializers.CharField(required=False, help_text="A hub name, name@revision, or (administrators) a folder.")
    predictions = serializers.CharField(required=False, help_text="The name of predictions that came with the file.")
    baseline = serializers.BooleanField(required=False, source="linear_model", help_text="Fit the linear model.")
    trained = serializers.BooleanField(required=False, help_text="Fit the linear model to the project's training sets.")
    mapping = _mapping_field(required=False)
    thresholds = _thresholds_field()
    abstain_below = _abstain_field()


class ModelRunChangeSerializer(serializers.Serializer):
    name = serializers.CharField(required=False, max_length=200)
    mapping = _mapping_field(required=False)
    thresholds = _thresholds_field(may_remove=True)
    abstain_below = _abstain_field()


class UnclearLabelsSerializer(serializers.Serializer):
    detail = serializers.CharField()
    suggested_mapping = _mapping_field(required=False)
    labels = label_list(required=False)


class RunPredictionSerializer(serializers.Serializer):
    row = serializers.IntegerField()
    scores = serializers.DictField(child=serializers.FloatField(), allow_null=True)
    answer = serializers.ChoiceField([kind.key for kind in AnswerKind])
    labels = label_list()
    truncated = serializers.BooleanField()


class ProjectRuns(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW}

    @extend_schema(summary="List a project's model runs", responses=pages_of(ModelRunSerializer))
    def get(self, request: Request, pk: int) -> Response:
        return self.pages(runs_of(self.project), ModelRunSerializer)


class DatasetRuns(Resource[Dataset]):
    model = Dataset
    rules = {"POST": Can.EDIT}

    @extend_schema(
        summary="Run a model on a dataset",
        description="With an empty body: the file's predictions if it has any, else the linear model.",
        request=NewModelRunSerializer,
        responses={202: ModelRunSerializer, 400: UnclearLabelsSerializer},
    )
    def post(self, request: Request, pk: int) -> Response:
        wanted = self.body(NewModelRunSerializer)
        try:
            run = start_run(self.user, version_of(self.subject, wanted.pop("version", None)), **wanted)
        except LabelsUnclear as question:
            suggestion = {"suggested_mapping": question.match.mapping, "labels": question.match.data_labels}
            return Response({"detail": str(question), **suggestion}, status=400)
        return Response(ModelRunSerializer(run).data, status=202)


class Run(Resource[ModelRun]):
    model = ModelRun
    rules = {"GET": Can.VIEW, "PATCH": Can.EDIT, "DELETE": Can.EDIT}

    @extend_schema(summary="Read a model run", responses=ModelRunDetailSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return Response(ModelRunDetailSerializer(self.subject).data)

    @extend_schema(
        summary="Rename a run, correct its label mapping or set its thresholds",
        request=ModelRunChangeSerializer,
        responses=ModelRunDetailSerializer,
    )
    @transaction.atomic
    def patch(self, request: Request, pk: int) -> Response:
        changes = self.body(ModelRunChangeSerializer)
        if "mapping" in changes:
            correct_mapping(self.user, self.subject, changes["mapping"])
        if changes.keys() & {"thresholds", "abstain_below"}:
            abstain_below = (changes["abstain_below"] or 0) if "abstain_below" in changes else None
            change_thresholds(
                self.user, self.subject, thresholds=changes.get("thresholds"), abstain_below=abstain_below
            )
        if "name" in changes:
            rename_run(self.user, self.subject, changes["name"])
        return Response(ModelRunDetailSerializer(self.subject).data)

    @extend_schema(summary="Delete a run and its analysis", responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        delete_run(self.user, self.subject)
        return Response(status=204)


class RunPredictions(Resource[ModelRun]):
    model = ModelRun
    rules = {"GET": Can.VIEW}

    @extend_schema(summary="List a run's probabilities, by row", responses=pages_of(RunPredictionSerializer))
    def get(self, request: Request, pk: int) -> Response:
        answers, truncated = answers_of(self.subject), set(self.subject.truncated_rows)
        paginator = ApiPages()
        rows = []
        for row in paginator.paginate_queryset(range(len(answers)), request, self) or ():
            kind = AnswerKind(answers.kinds[row])
            scores = dict(zip(answers.labels, answers.probabilities[row].tolist(), strict=True))
            rows.append(
                {
                    "row": row,
                    "scores": None if kind == AnswerKind.NO_PREDICTION else scores,
                    "answer": kind.key,
                    "labels": list(compress(answers.labels, answers.given[row])),
                    "truncated": row in truncated,
                }
            )
        return paginator.get_paginated_response(rows)


urlpatterns = [
    path("projects/<int:pk>/runs/", ProjectRuns.as_view(), name="project-runs"),
    path("datasets/<int:pk>/runs/", DatasetRuns.as_view(), name="dataset-runs"),
    path("runs/<int:pk>/", Run.as_view(), name="run"),
    path("runs/<int:pk>/predictions/", RunPredictions.as_view(), name="run-predictions"),
]
