from django.db import transaction
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.corpus.actions.datasets import rename_dataset
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.actions.roles import set_role
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, page_address


class DatasetSerializer(serializers.ModelSerializer):
    version = serializers.IntegerField(source="current.number", read_only=True, allow_null=True)
    rows = serializers.IntegerField(source="current.row_count", read_only=True, allow_null=True)
    label_counts = serializers.JSONField(source="current.label_counts", read_only=True, allow_null=True)
    warnings = serializers.JSONField(source="current.warnings", read_only=True, allow_null=True)
    url = page_address()

    class Meta:
        model = Dataset
        fields = ["id", "project", "name", "role", "version", "rows", "label_counts", "warnings", "url", "created_at"]
        read_only_fields = ["project"]


class DatasetChangeSerializer(serializers.ModelSerializer):
    class Meta:
        model = Dataset
        fields = ["name", "role"]
        extra_kwargs = {"name": {"required": False}}

    def validate(self, changes: dict[str, str]) -> dict[str, str]:
        if not changes:
            raise serializers.ValidationError({"name": "Give a name, a role or both."})
        return changes


class DatasetDetail(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW, "PATCH": Can.EDIT, "DELETE": Can.MANAGE}

    @extend_schema(responses=DatasetSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read a dataset’s size, label counts and warnings."""
        return Response(DatasetSerializer(self.subject).data)

    @extend_schema(request=DatasetChangeSerializer, responses=DatasetSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Rename a dataset, or change its role."""
        changes = self.body(DatasetChangeSerializer)
        with transaction.atomic():
            if "name" in changes:
                rename_dataset(self.user, self.subject, changes["name"])
            if "role" in changes:
                set_role(self.user, self.subject, changes["role"])
        return self.get(request, pk)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a dataset."""
        delete_dataset(self.user, self.subject)
        return Response(status=204)


urlpatterns = [path("datasets/<int:pk>/", DatasetDetail.as_view())]
