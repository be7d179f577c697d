from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.corpus.actions.bulk_decisions import MOST_ROWS, OUTCOMES, Seen, decide_rows, revert_bulk
from seal_platform.corpus.api.rows import RowFilterSerializer
from seal_platform.corpus.models.bulk_decisions import BulkDecision
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import RowFilter, version_of
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource, label_list, pages_of


class NewBulkDecisionSerializer(RowFilterSerializer):
    decision = serializers.ChoiceField(
        OUTCOMES, default=OUTCOMES[0], help_text="`accept` gives each row the prediction of `run`."
    )
    labels = label_list(required=False, help_text="With `labelled`. An empty list is “none of these”.")
    rows = serializers.ListField(
        child=serializers.IntegerField(), required=False, max_length=MOST_ROWS, help_text="Row numbers."
    )
    all = serializers.BooleanField(default=False, help_text="In place of `rows`: every row that the filter leaves.")
    reason = serializers.CharField(default="", allow_blank=True, max_length=2000)
    as_of = serializers.IntegerField(
        default=None, min_value=0, help_text="From the list of rows. Refuse if one of them has been decided since."
    )
    count = serializers.IntegerField(default=None, help_text="Refuse unless there are this many rows.")


class BulkDecisionSerializer(serializers.ModelSerializer):
    created_by = serializers.CharField(source="created_by.email")
    reverted_by = serializers.CharField(source="reverted_by.email", allow_null=True)

    class Meta:
        model = BulkDecision
        fields = [
            *("id", "summary", "reason", "size", "passed_over", "created_by", "created_at"),
            *("reverted", "reverted_by", "reverted_at"),
        ]


class ReversalSerializer(serializers.Serializer):
    reverted = serializers.IntegerField(help_text="Items that were put back.")
    kept = serializers.IntegerField(help_text="Items that keep a later decision.")


class DatasetDecisions(Resource[Dataset]):
    model = Dataset
    rules = {"POST": Can.EDIT}

    @extend_schema(request=NewBulkDecisionSerializer, responses={201: BulkDecisionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Decide many rows at once: listed ones, or all that a filter leaves."""
        body = self.body(NewBulkDecisionSerializer)
        wanted = RowFilter.from_query(body)
        # A mistyped filter must not come to mean the whole dataset.
        if unknown := set(request.data) - set(NewBulkDecisionSerializer().fields):
            raise BadInput(f"“{min(unknown)}” is not a field of a bulk decision.")
        if misplaced := set(request.query_params) & set(RowFilterSerializer().fields):
            raise BadInput(f"Give “{min(misplaced)}” in the request’s body, not in its address.")
        if body["all"] and bool(wanted.column) != bool(wanted.value):
            raise BadInput("Give both “column” and “value”, or neither.")
        if blank := [name for name in ("q", "label", "status") if body.get(name) == ""]:
            raise BadInput(f"“{blank[0]}” is blank, which would match every row. Leave it out if you mean that.")
        if body["all"] == ("rows" in body) or ("rows" in body and wanted):
            raise BadInput("Give either “rows”, or “all”: true with any filter.")
        bulk = decide_rows(
            self.user,
            version_of(self.subject, body.get("version")),
            wanted,
            body["decision"],
            body.get("labels"),
            rows=body.get("rows"),
            reason=body["reason"],
            seen=Seen(as_of=body["as_of"], count=body["count"]),
        )
        return Response(BulkDecisionSerializer(bulk).data, status=201)


class BulkDecisions(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=pages_of(BulkDecisionSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List bulk decisions, newest first."""
        listed = self.project.bulk_decisions.select_related("created_by", "reverted_by")
        return self.pages(listed, BulkDecisionSerializer)


class BulkRevert(Resource[BulkDecision]):
    model = BulkDecision
    rules = {"POST": Can.EDIT}

    @extend_schema(request=None, responses=ReversalSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Revert a bulk decision. Items that were decided again since keep the later decision."""
        return Response(ReversalSerializer(revert_bulk(self.user, self.subject)).data)


urlpatterns = [
    path("datasets/<int:pk>/decisions/", DatasetDecisions.as_view()),
    path("projects/<int:pk>/bulk-decisions/", BulkDecisions.as_view()),
    path("bulk-decisions/<int:pk>/revert/", BulkRevert.as_view()),
]
