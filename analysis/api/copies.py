from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.copies import start_search
from analysis.queries.copies import FILTERS, Copies
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of
from seal_platform.web.paging import ApiPages


class CopiesQuerySerializer(serializers.Serializer):
    version = serializers.IntegerField(default=None, help_text="The current one by default.")
    role = serializers.ChoiceField(["training", "test"], default="training", help_text="Test is only for traffic.")
    analysis = serializers.IntegerField(default=None, help_text="Whose accuracy is given; the newest by default.")
    show = serializers.ChoiceField(list(FILTERS), default="")


class CopiedRowSerializer(serializers.Serializer):
    dataset = serializers.IntegerField(source="version.dataset_id")
    version = serializers.IntegerField(source="version.number")
    row = serializers.IntegerField(source="position")
    item = serializers.IntegerField(source="item_id")
    text = serializers.CharField(source="item.text")
    text_pair = serializers.CharField(source="item.text_pair")
    labels = label_list(source="effective_labels", allow_null=True)


class CopyPairSerializer(serializers.Serializer):
    own = CopiedRowSerializer()
    other = CopiedRowSerializer()
    resemblance = serializers.FloatField(source="pair.match.resemblance")
    exact = serializers.BooleanField(source="pair.match.is_copy")
    labels_differ = serializers.BooleanField(source="pair.labels_differ")


class StartedSearchSerializer(serializers.Serializer):
    job = serializers.IntegerField(allow_null=True, help_text="Null if nothing is left to search.")


class DatasetCopies(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(parameters=[CopiesQuerySerializer], responses=pages_of(CopyPairSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List the rows that have a copy or a near-copy in another role.

        The answer also has `pending`, while the search has not finished, and a `summary` with the effect on accuracy.
        """
        query, pages = self.query(CopiesQuerySerializer), ApiPages()
        copies = Copies.of(version_of(self.subject, query["version"]), query["role"], query["analysis"])
        shown = pages.paginate_queryset(copies.pairs(query["show"]), request, self) or []
        listed = [{"pair": pair, "own": own, "other": other} for pair, own, other in copies.with_rows(shown)]
        response = pages.get_paginated_response(CopyPairSerializer(listed, many=True).data)
        response.data |= {"pending": copies.is_pending, "summary": copies.summary()}
        return response

    @extend_schema(request=None, responses={202: StartedSearchSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Start the search for copies again, if it was cancelled."""
        job = start_search(self.user, self.project)
        return Response({"job": job and job.pk}, status=202)


urlpatterns = [path("datasets/<int:pk>/copies/", DatasetCopies.as_view())]
