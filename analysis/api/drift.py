from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.drift import check_drift, select_topic
from analysis.api.examples import ChosenExamplesSerializer
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from analysis.queries.drift import drift_report, references_for
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource


class DriftRequestSerializer(serializers.Serializer):
    reference = serializers.IntegerField(
        default=None, allow_null=True, min_value=1, help_text="The `id` of one of `references`; the first by default."
    )


class TopicRequestSerializer(DriftRequestSerializer):
    topic = serializers.IntegerField(help_text="Its place in `topics`, from 0.")


class SharesSerializer(serializers.Serializer):
    batch_share = serializers.FloatField()
    reference_share = serializers.FloatField()
    p_value = serializers.FloatField()


class AnswerShareSerializer(SharesSerializer):
    def get_fields(self) -> dict[str, serializers.Field]:
        # As an attribute, it would hide the `label` that every serializer has.
        return {"label": serializers.CharField(allow_null=True), **super().get_fields()}


class NewTopicSerializer(SharesSerializer):
    name = serializers.CharField()
    keywords = serializers.ListField(child=serializers.CharField())
    rows = serializers.ListField(child=serializers.IntegerField())


class LabelMixSerializer(serializers.Serializer):
    drifted = serializers.BooleanField()
    p_value = serializers.FloatField()
    distance = serializers.FloatField(
        help_text="The share of answers that would have to change for the mixes to agree."
    )
    chance_distance = serializers.FloatField(help_text="The usual `distance` with no drift.")
    answers = AnswerShareSerializer(many=True)


class ConfidenceShiftSerializer(serializers.Serializer):
    drifted = serializers.BooleanField()
    p_value = serializers.FloatField()
    batch_mean = serializers.FloatField()
    reference_mean = serializers.FloatField()
    less_sure = serializers.FloatField(help_text="The chance that a batch row is less sure than a reference row.")


class DriftCheckSerializer(serializers.Serializer):
    analysis = serializers.IntegerField()
    reference = serializers.IntegerField()
    reference_name = serializers.CharField()
    job = serializers.IntegerField(allow_null=True)
    pending = serializers.BooleanField()
    problem = serializers.CharField(help_text="Why its job failed.")
    drifted = serializers.BooleanField(allow_null=True, help_text="Null until there is a result.")
    out_of_date = serializers.BooleanField(required=False)
    batch_texts = serializers.IntegerField(required=False)
    reference_texts = serializers.IntegerField(required=False)
    labels = LabelMixSerializer(allow_null=True, help_text="Null if they could not be compared; see `notes`.")
    confidence = ConfidenceShiftSerializer(allow_null=True)
    topics = NewTopicSerializer(many=True, required=False)
    topics_p_value = serializers.FloatField(required=False)
    notes = serializers.ListField(child=serializers.CharField(), required=False)


class ReferenceSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    dataset = serializers.IntegerField(source="dataset_id")
    version = serializers.IntegerField(source="number")
    name = serializers.CharField(source="__str__")


class DriftChecksSerializer(serializers.Serializer):
    references = ReferenceSerializer(many=True, help_text="What it can be compared with, the most fitting first.")
    checks = DriftCheckSerializer(many=True, help_text="One for each reference that it has been compared with.")


class DriftChecks(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(summary="How a batch differs from its references", responses=DriftChecksSerializer)
    def get(self, request: Request, pk: int) -> Response:
        checks = [drift_report(check) for check in self.subject.drift_checks.all()]
        return Response(DriftChecksSerializer({"references": references_for(self.subject), "checks": checks}).data)

    @extend_schema(
        summary="Set a batch beside a reference", request=DriftRequestSerializer, responses={202: DriftCheckSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        check = check_drift(self.user, self.subject, self.body(DriftRequestSerializer)["reference"])
        return Response(DriftCheckSerializer(drift_report(check)).data, 202)


class TopicSelections(Resource[Analysis]):
    model = ANALYSES
    rules = {"POST": Can.EDIT}

    @extend_schema(
        summary="Select a new topic's rows, for a queue or a suite",
        request=TopicRequestSerializer,
        responses={201: ChosenExamplesSerializer},
    )
    def post(self, request: Request, pk: int) -> Response:
        wanted = self.body(TopicRequestSerializer)
        selection = select_topic(self.user, self.subject, wanted["reference"], wanted["topic"])
        return Response(ChosenExamplesSerializer(selection).data, 201)


urlpatterns = [
    path("analyses/<int:pk>/drift/", DriftChecks.as_view(), name="drift"),
    path("analyses/<int:pk>/drift/selections/", TopicSelections.as_view(), name="drift-selections"),
]
