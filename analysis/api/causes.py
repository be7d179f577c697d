from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.causes import explain, set_training
from analysis.actions.remedies import DESTINATIONS, select_for_cause
from analysis.actions.targets import mark_target
from analysis.api.examples import ChosenExamplesSerializer
from analysis.models.analyses import Analysis
from analysis.models.causes import TITLES
from analysis.models.slices import Slice
from analysis.queries.analyses import ANALYSES
from analysis.queries.causes import CauseState
from analysis.queries.slices import SLICES
from analysis.queries.training import training_choices
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list


class CauseSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(list(TITLES))
    evidence = serializers.CharField()
    word = serializers.CharField(help_text="The word of a `shortcut`.")
    labels = label_list(help_text="The label that a shortcut goes with, or two labels that may be one.")


class TrainingVersionSerializer(serializers.Serializer):
    dataset = serializers.IntegerField(source="dataset_id")
    version = serializers.IntegerField(source="number")


class CauseStateSerializer(serializers.Serializer):
    job = serializers.IntegerField(source="job.pk", allow_null=True, help_text="The latest search for causes.")
    current = serializers.BooleanField(source="is_current", help_text="The slices' `causes` rest on `training`.")
    training = TrainingVersionSerializer(many=True, help_text="What the model is taken to have been trained on.")
    corrected_rows = serializers.IntegerField(help_text="Training rows whose labels have changed since.")
    added_rows = serializers.IntegerField(help_text="Training rows that were added since.")


class TrainedOnSerializer(serializers.Serializer):
    training = TrainingVersionSerializer(
        many=True, allow_null=True, help_text="Null for each training set as it stood at the model's first run."
    )


class CauseWorkSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(list(TITLES), help_text="One of the slice's `causes`.")
    work = serializers.ChoiceField(
        [work.value for work in DESTINATIONS],
        help_text="Whether to select the training rows, the slice's own rows, or rows for a behavioural test.",
    )


class Causes(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW, "POST": Can.EDIT, "PUT": Can.EDIT}

    @extend_schema(summary="What the causes of an analysis's slices rest on", responses=CauseStateSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return self._state(200)

    @extend_schema(summary="Look for the causes again", request=None, responses={202: CauseStateSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        explain(self.user, self.subject)
        return self._state(202)

    @extend_schema(
        summary="Say what the model was trained on", request=TrainedOnSerializer, responses={202: CauseStateSerializer}
    )
    def put(self, request: Request, **kwargs: Any) -> Response:
        wanted = self.body(TrainedOnSerializer)["training"]
        set_training(self.user, self.subject.run, wanted and [self._version_id(**each) for each in wanted])
        return self._state(202)

    def _state(self, status: int) -> Response:
        return Response(CauseStateSerializer(CauseState(self.subject)).data, status)

    def _version_id(self, dataset_id: int, number: int) -> int:
        for each in training_choices(self.subject.version):
            if (each.dataset_id, each.number) == (dataset_id, number):
                return each.pk
        raise BadInput(f"Version {number} of dataset {dataset_id} is not one of this project's training sets.")


class CauseSelections(Resource[Slice]):
    model = SLICES
    rules = {"POST": Can.EDIT}

    @extend_schema(
        summary="Select the rows that a slice's cause points to, for a queue or a behavioural test",
        request=CauseWorkSerializer,
        responses={201: ChosenExamplesSerializer},
    )
    def post(self, request: Request, **kwargs: Any) -> Response:
        selection = select_for_cause(self.user, self.subject, **self.body(CauseWorkSerializer))
        return Response(ChosenExamplesSerializer(selection).data, 201)


class SliceTarget(Resource[Slice]):
    model = SLICES
    rules = {"PUT": Can.EDIT, "DELETE": Can.EDIT}

    @extend_schema(
        summary="Mark a slice as one that the next model should do better", request=None, responses={204: None}
    )
    def put(self, request: Request, **kwargs: Any) -> Response:
        mark_target(self.user, self.subject, True)
        return Response(status=204)

    @extend_schema(summary="Stop treating a slice as a target", responses={204: None})
    def delete(self, request: Request, **kwargs: Any) -> Response:
        mark_target(self.user, self.subject, False)
        return Response(status=204)


urlpatterns = [
    path("analyses/<int:pk>/causes/", Causes.as_view(), name="causes"),
    path("slices/<int:pk>/causes/selections/", CauseSelections.as_view(), name="cause-selections"),
    path("slices/<int:pk>/target/", SliceTarget.as_view(), name="slice-target"),
]
