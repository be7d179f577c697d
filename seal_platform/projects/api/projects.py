from django.db import transaction
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.projects.access import Can, Open
from seal_platform.projects.actions.label_changes import delete_label, rename_label
from seal_platform.projects.actions.labels import add_labels, update_label
from seal_platform.projects.actions.projects import create_project, delete_project, update_project
from seal_platform.projects.api.label_changes import JOB_HELP, last_job
from seal_platform.projects.models import Event, Label, Mode, Project
from seal_platform.projects.presets import PRESETS
from seal_platform.projects.queries.projects import projects_with_role
from seal_platform.projects.resources import Resource, SiteResource, label_list, page_address, pages_of


class ProjectSerializer(serializers.ModelSerializer):
    labels: serializers.Field = serializers.SlugRelatedField(slug_field="name", many=True, read_only=True)
    url = page_address()

    class Meta:
        model = Project
        fields = ["id", "name", "description", "mode", "ordered", "labels", "url", "created_at"]


class NewProjectSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200)
    description = serializers.CharField(required=False, allow_blank=True)
    mode = serializers.ChoiceField(Mode.choices, required=False)
    labels = label_list(required=False)
    preset = serializers.ChoiceField(list(PRESETS), required=False)
    ordered = serializers.BooleanField(required=False)


class LabelSerializer(serializers.ModelSerializer):
    name = serializers.CharField(max_length=200, help_text="Another name renames it.")
    examples = serializers.ListField(child=serializers.CharField(), required=False)

    class Meta:
        model = Label
        fields = ["id", "name", "position", "description", "examples", "group", "retired"]


class ChangedLabelSerializer(LabelSerializer):
    job = serializers.IntegerField(required=False, help_text=f"After a rename. {JOB_HELP}")

    class Meta(LabelSerializer.Meta):
        fields = [*LabelSerializer.Meta.fields, "job"]


class NewLabelsSerializer(serializers.Serializer):
    labels = label_list()


class EventSerializer(serializers.ModelSerializer):
    actor = serializers.EmailField(source="actor.email", allow_null=True)

    class Meta:
        model = Event
        fields = ["id", "actor", "verb", "summary", "data", "created_at"]


class Projects(SiteResource):
    rules = {"GET": Open.SIGNED_IN, "POST": Open.SIGNED_IN}

    @extend_schema(operation_id="projects_list", responses=pages_of(ProjectSerializer))
    def get(self, request: Request) -> Response:
        """List your projects."""
        return self.pages(projects_with_role(self.user).prefetch_related("labels"), ProjectSerializer)

    @extend_schema(request=NewProjectSerializer, responses={201: ProjectSerializer})
    def post(self, request: Request) -> Response:
        """Make a project, from a `mode` and `labels` or from a `preset`."""
        project = create_project(self.user, **self.body(NewProjectSerializer))
        return Response(ProjectSerializer(project).data, status=201)


class ProjectDetail(Resource[Project]):
    model = Project
    rules = {"GET": Can.MEMBER, "PATCH": Can.MANAGE, "DELETE": Can.MANAGE}

    @extend_schema(responses=ProjectSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read a project."""
        return Response(ProjectSerializer(self.project).data)

    @extend_schema(request=ProjectSerializer, responses=ProjectSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change a project’s name, description or label mode."""
        update_project(self.user, self.project, **self.body(ProjectSerializer, partial=True))
        return self.get(request, pk)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a project and everything in it."""
        delete_project(self.user, self.project)
        return Response(status=204)


class Labels(Resource[Project]):
    model = Project
    rules = {"GET": Can.MEMBER, "POST": Can.MANAGE}

    @extend_schema(responses=LabelSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """List a project’s labels."""
        return Response(LabelSerializer(self.project.labels.all(), many=True).data)

    @extend_schema(request=NewLabelsSerializer, responses={201: LabelSerializer(many=True)})
    def post(self, request: Request, pk: int) -> Response:
        """Add labels."""
        add_labels(self.user, self.project, self.body(NewLabelsSerializer)["labels"])
        return Response(self.get(request, pk).data, status=201)


class LabelDetail(Resource[Label]):
    model = Label
    rules = {"PATCH": Can.EDIT, "DELETE": Can.MANAGE}

    @extend_schema(request=LabelSerializer, responses=ChangedLabelSerializer)
    @transaction.atomic
    def patch(self, request: Request, pk: int) -> Response:
        """Rename, describe, move, group or retire a label."""
        label, changes, job = self.subject, self.body(LabelSerializer, partial=True), {}
        if (name := changes.pop("name", label.name)) != label.name:
            job = last_job(rename_label(self.user, label, name))
        if changes:
            update_label(self.user, label, **changes)
        return Response({**LabelSerializer(label).data, **job})

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a label that nothing uses."""
        delete_label(self.user, self.subject)
        return Response(status=204)


class Events(Resource[Project]):
    model = Project
    rules = {"GET": Can.MANAGE}

    @extend_schema(responses=pages_of(EventSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """Read a project’s audit log."""
        return self.pages(self.project.events.select_related("actor"), EventSerializer)


urlpatterns = [
    path("projects/", Projects.as_view()),
    path("projects/<int:pk>/", ProjectDetail.as_view()),
    path("projects/<int:pk>/labels/", Labels.as_view()),
    path("projects/<int:pk>/events/", Events.as_view()),
    path("labels/<int:pk>/", LabelDetail.as_view()),
]
