from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, find
from seal_platform.projects.actions.label_changes import merge_label, split_label, undo_change
from seal_platform.projects.label_columns import Relabelling
from seal_platform.projects.models import Label, LabelChange, Project
from seal_platform.projects.queries import label_changes as queries
from seal_platform.projects.resources import Resource, label_list, pages_of

JOB_HELP = "Rows, answers and suites have changed already. When this job is done, so have the analyses."


class LabelChangeSerializer(serializers.ModelSerializer):
    summary = serializers.CharField(source="__str__")
    new_names = label_list(help_text="Its new name, the label that took it in, or its parts.")
    queue = serializers.IntegerField(allow_null=True, help_text="Where people say which label each row has.")
    made_by = serializers.EmailField(source="made_by.email")

    class Meta:
        model = LabelChange
        fields = ["id", "kind", "label", "name", "new_names", "summary", "queue", "made_by", "made_at", "undone_at"]


class NewLabelChangeSerializer(LabelChangeSerializer):
    job = serializers.IntegerField(required=False, help_text=JOB_HELP)

    class Meta(LabelChangeSerializer.Meta):
        fields = [*LabelChangeSerializer.Meta.fields, "job"]


class LabelMergeSerializer(serializers.Serializer):
    into = serializers.IntegerField(help_text="The id of the label that takes it in.")


class LabelSplitSerializer(serializers.Serializer):
    names = label_list(help_text="Its parts: new labels, other labels, or itself.")


class WantedLabelChangeSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(LabelChange.Kind.choices)
    name = serializers.CharField(default="", help_text="For a rename.")
    into = serializers.IntegerField(required=False, help_text="For a merge.")
    names = label_list(default=list, help_text="For a split. Repeat it for each part.")


class LabelUseSerializer(serializers.Serializer):
    what = serializers.CharField(help_text="Such as “row”, “answer” or “run”.")
    count = serializers.IntegerField()


class LabelChangePreviewSerializer(serializers.Serializer):
    uses = LabelUseSerializer(many=True)
    notes = serializers.ListField(child=serializers.CharField())


def last_job(done: Relabelling) -> dict[str, int]:
    return {"job": done.jobs[-1]} if done.jobs else {}


def answer_for(done: Relabelling) -> Response:
    return Response({**LabelChangeSerializer(done.change).data, **last_job(done)})


class _LabelRoute(Resource[Label]):
    # With those that are merged already, so that a request can be sent again.
    model = Label.stored.select_related("project")

    def other(self, pk: Any) -> Label:
        return find(Label.stored.filter(project=self.project), pk)


class LabelChangePreview(_LabelRoute):
    rules = {"GET": Can.MANAGE}

    @extend_schema(parameters=[WantedLabelChangeSerializer], responses=LabelChangePreviewSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """See what renaming, merging, splitting or deleting a label would touch, or why it would be refused."""
        label, wanted = self.subject, self.query(WantedLabelChangeSerializer)
        if wanted["kind"] == LabelChange.Kind.MERGE and "into" not in wanted:
            raise BadInput("A merge needs “into”, the id of the label that takes this one in.")
        preview = {
            "rename": lambda: queries.preview_rename(label, wanted["name"]),
            "merge": lambda: queries.preview_merge(label, self.other(wanted["into"])),
            "split": lambda: queries.preview_split(label, wanted["names"]),
            "delete": lambda: queries.preview_deletion(label),
        }[wanted["kind"]]()
        return Response(LabelChangePreviewSerializer(preview).data)


class LabelMerge(_LabelRoute):
    rules = {"POST": Can.MANAGE}

    @extend_schema(request=LabelMergeSerializer, responses=NewLabelChangeSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Merge a label into another. Its name goes on being understood."""
        return answer_for(merge_label(self.user, self.subject, self.other(self.body(LabelMergeSerializer)["into"])))


class LabelSplit(_LabelRoute):
    rules = {"POST": Can.MANAGE}

    @extend_schema(request=LabelSplitSerializer, responses=NewLabelChangeSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Split a label, and send its rows to a queue that offers only its parts."""
        return answer_for(split_label(self.user, self.subject, **self.body(LabelSplitSerializer)))


class LabelChanges(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=pages_of(LabelChangeSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List the renames, merges, splits and deletions of a project’s labels."""
        return self.pages(queries.changes_of(self.project), LabelChangeSerializer)


class LabelChangeUndo(Resource[LabelChange]):
    model = LabelChange
    rules = {"POST": Can.MANAGE}

    @extend_schema(request=None, responses=NewLabelChangeSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Undo a change to a label."""
        return answer_for(undo_change(self.user, self.subject))


urlpatterns = [
    path("labels/<int:pk>/preview/", LabelChangePreview.as_view()),
    path("labels/<int:pk>/merge/", LabelMerge.as_view()),
    path("labels/<int:pk>/split/", LabelSplit.as_view()),
    path("projects/<int:pk>/label-changes/", LabelChanges.as_view()),
    path("label-changes/<int:pk>/undo/", LabelChangeUndo.as_view()),
]
