from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.corpus.actions.erasure import erase_item
from seal_platform.corpus.actions.gold import decide, revert
from seal_platform.corpus.models.items import GoldDecision, GoldStatus, Item
from seal_platform.corpus.queries.erasure import erasure_of
from seal_platform.corpus.queries.item_uses import undeleted_items
from seal_platform.projects.access import Can
from seal_platform.projects.resources import AsFirstGiven, Resource, label_list, pages_of


class ItemSerializer(serializers.ModelSerializer):
    gold = label_list(allow_null=True)

    class Meta:
        model = Item
        fields = ["id", "text", "text_pair", "gold", "gold_status", "gold_by"]


class GoldDecisionSerializer(AsFirstGiven):
    status = serializers.ChoiceField(GoldStatus.choices, default=GoldStatus.LABELLED)
    labels = label_list(required=False, allow_null=True, help_text="An empty list is “none of these”.")
    replaces = serializers.IntegerField(
        required=False, write_only=True, help_text="The item’s latest decision as you saw it, or 0."
    )
    decided_by = serializers.CharField(source="decided_by.email", read_only=True)

    class Meta(AsFirstGiven.Meta):
        model = GoldDecision
        fields = [
            "id", "item", "status", "labels", "original_labels", "reason", "source", "decided_by", "created_at",
            "replaces",
        ]  # fmt: skip
        read_only_fields = ["item", "source"]


class FrozenCopySerializer(serializers.Serializer):
    suite = serializers.IntegerField()
    version = serializers.IntegerField(help_text="Its number, or 0 for a trial of the draft.")
    name = serializers.CharField()


class ErasureSerializer(serializers.Serializer):
    rows = serializers.IntegerField()
    answers = serializers.IntegerField()
    frozen = FrozenCopySerializer(many=True, help_text="The frozen suites that hold the text, and go on holding it.")


class ItemDetail(Resource[Item]):
    model = undeleted_items()
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=ItemSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read an item and its gold label."""
        return Response(ItemSerializer(self.subject).data)


class ItemErasure(Resource[Item]):
    model = undeleted_items()
    rules = {"GET": Can.MANAGE, "POST": Can.MANAGE}

    @extend_schema(responses=ErasureSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """See what erasing an item’s text would take with it, and which frozen suites hold it."""
        return Response(ErasureSerializer(erasure_of(self.subject)).data)

    @extend_schema(request=None, responses=ErasureSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Erase an item’s text, with its answers and decisions. This cannot be undone."""
        return Response(ErasureSerializer(erase_item(self.user, self.subject)).data)


class ItemDecisions(Resource[Item]):
    model = undeleted_items()
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=pages_of(GoldDecisionSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List the decisions about an item’s gold label."""
        return self.pages(self.subject.decisions.select_related("decided_by"), GoldDecisionSerializer)

    @extend_schema(request=GoldDecisionSerializer, responses={201: GoldDecisionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Decide an item’s gold labels, or that it is ambiguous or excluded."""
        decision = decide(self.user, self.subject, **self.body(GoldDecisionSerializer))
        return Response(GoldDecisionSerializer(decision).data, status=201)


class DecisionRevert(Resource[GoldDecision]):
    model = GoldDecision
    rules = {"POST": Can.EDIT}

    @extend_schema(request=None, responses={201: GoldDecisionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Revert a gold decision. The revert is recorded as a new decision."""
        return Response(GoldDecisionSerializer(revert(self.user, self.subject)).data, status=201)


urlpatterns = [
    path("items/<int:pk>/", ItemDetail.as_view()),
    path("items/<int:pk>/erasure/", ItemErasure.as_view()),
    path("items/<int:pk>/decisions/", ItemDecisions.as_view()),
    path("decisions/<int:pk>/revert/", DecisionRevert.as_view()),
]
