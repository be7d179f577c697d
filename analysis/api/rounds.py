from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.rounds import BUDGET, close_round, delete_round, start_round
from analysis.api.model_options import StartedJobSerializer, number_field
from analysis.models.rounds import Round
from analysis.queries.rounds import ROUNDS, progress_of, rounds_of
from seal_analysis.picking import RANDOM_SHARE
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, pages_of


class NewRoundSerializer(serializers.Serializer):
    version = serializers.IntegerField(required=False, help_text="By default, the dataset's current version.")
    budget = serializers.IntegerField(default=BUDGET, help_text="How many rows to pick.")
    random_share = serializers.FloatField(default=RANDOM_SHARE, help_text="The share of them to draw at random.")
    run = number_field("The run whose doubts guide the pick. By default, the version's newest.", allow_null=True)
    linear_model = serializers.BooleanField(default=False, help_text="Fit the linear model to the training set.")
    slices = serializers.ListField(
        child=serializers.IntegerField(), default=list, max_length=100, help_text="Slices of any analysis to lean to."
    )
    only_leaning = serializers.BooleanField(default=False, help_text="Pick only rows like those of `slices`.")


class RoundProgressSerializer(serializers.Serializer):
    state = serializers.CharField(help_text="`open`, `closed` or `finished`.")
    rows = serializers.IntegerField()
    labelled = serializers.IntegerField()
    set_aside = serializers.IntegerField()
    answered = serializers.IntegerField(help_text="Answered in a queue, with no gold label yet.")
    waiting = serializers.IntegerField(help_text="Kept from later rounds until they are answered.")


class RoundSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    number = serializers.IntegerField()
    dataset = serializers.IntegerField(source="version.dataset_id")
    version = serializers.IntegerField(source="version.number")
    selection = serializers.IntegerField(source="selection_id", help_text="Make a queue from this.")
    budget = serializers.IntegerField()
    random_rows = serializers.IntegerField()
    model_name = serializers.CharField()
    slice_names = serializers.ListField(child=serializers.CharField())
    progress = serializers.SerializerMethodField()
    url = serializers.CharField(source="get_absolute_url")
    created_at = serializers.DateTimeField()

    @extend_schema_field(RoundProgressSerializer)
    def get_progress(self, picked: Round) -> dict[str, Any]:
        return RoundProgressSerializer(progress_of(picked)).data


class PickedRowSerializer(serializers.Serializer):
    row = serializers.IntegerField(help_text="The first row of the version that has this text.")
    item = serializers.IntegerField()
    text = serializers.CharField()
    text_pair = serializers.CharField()
    reason = serializers.CharField()


class RoundDetailSerializer(RoundSerializer):
    rows = serializers.SerializerMethodField(help_text="In the order in which to label them.")

    @extend_schema_field(PickedRowSerializer(many=True))
    def get_rows(self, picked: Round) -> list[dict[str, Any]]:
        entries = picked.selection.entries
        rows = picked.version.rows.filter(item__in=entries.values("item")).order_by("-position")
        first = dict(rows.values_list("item", "position"))
        return [
            {"row": first[item], "item": item, "text": text, "text_pair": pair, "reason": reason}
            for item, text, pair, reason in entries.values_list("item", "item__text", "item__text_pair", "reason")
        ]


class Rounds(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(summary="List a dataset's rounds of picking, newest first", responses=pages_of(RoundSerializer))
    def get(self, request: Request, pk: int) -> Response:
        return self.pages(rounds_of(self.subject), RoundSerializer)

    @extend_schema(request=NewRoundSerializer, responses={202: StartedJobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Pick the unlabelled rows that are most worth labelling. The job's result names the round."""
        body = self.body(NewRoundSerializer)
        version = version_of(self.subject, body.pop("version", None))
        return Response({"job": start_round(self.user, version, **body).pk}, 202)


class OneRound(Resource[Round]):
    model = ROUNDS
    rules = {"GET": Can.VIEW, "DELETE": Can.EDIT}

    @extend_schema(summary="A round, with the reason for each row", responses=RoundDetailSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return Response(RoundDetailSerializer(self.subject).data)

    @extend_schema(summary="Delete a round. Its queues and labels stay", responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        delete_round(self.user, self.subject)
        return Response(status=204)


class CloseRound(Resource[Round]):
    model = ROUNDS
    rules = {"POST": Can.EDIT}

    @extend_schema(summary="Close a round, which gives its rows back", request=None, responses=RoundSerializer)
    def post(self, request: Request, pk: int) -> Response:
        close_round(self.user, self.subject)
        return Response(RoundSerializer(self.subject).data)


urlpatterns = [
    path("datasets/<int:pk>/rounds/", Rounds.as_view(), name="rounds"),
    path("rounds/<int:pk>/", OneRound.as_view(), name="round"),
    path("rounds/<int:pk>/close/", CloseRound.as_view(), name="round-close"),
]
