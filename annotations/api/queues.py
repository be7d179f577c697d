"""Making and running queues."""

from django.db import transaction
from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.actions import queues as actions
from annotations.actions.deletion import delete_queue
from annotations.models.queues import Queue
from annotations.queries.overlaps import overlaps_of_queue
from annotations.queries.queues import QUEUES, queues_for
from seal_platform.corpus.queries.rows import version_of
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, find
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource, page_address, pages_of
from seal_platform.web.links import absolute_url


class QueueGroupSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100)
    share = serializers.IntegerField(min_value=1, max_value=10**9, default=1, help_text="Relative to the others’.")


class QueueSerializer(serializers.ModelSerializer):
    groups = QueueGroupSerializer(many=True, read_only=True)
    dataset = serializers.IntegerField(source="version.dataset_id", read_only=True, allow_null=True)
    version = serializers.IntegerField(source="version.number", read_only=True, allow_null=True)
    url = page_address()

    class Meta:
        model = Queue
        read_only_fields = ("id", "project", "kind", "groups", "created_at")
        fields = (*read_only_fields, "dataset", "version", "url", "state", *actions.CHANGEABLE)
        extra_kwargs = {
            "lease_minutes": {"min_value": 1, "max_value": 1440},
            "suggestion_run": {"help_text": "The id of the run that suggestions come from. It implies `run`."},
        }


class MadeQueueSerializer(QueueSerializer):
    warnings = serializers.SerializerMethodField(help_text="One for each other queue that has some of the same items.")

    class Meta(QueueSerializer.Meta):
        fields = (*QueueSerializer.Meta.fields, "warnings")  # type: ignore[assignment]

    def get_warnings(self, queue: Queue) -> list[str]:
        return [overlap.warning for overlap in overlaps_of_queue(queue)]


class NewQueueSerializer(serializers.ModelSerializer):
    dataset = serializers.IntegerField(required=False, help_text="Give this or a selection.")
    version = serializers.IntegerField(required=False, help_text="The dataset's; the current one by default.")
    selection = serializers.IntegerField(required=False)
    kind = serializers.ChoiceField([Queue.Kind.LABEL.value, Queue.Kind.VERDICT.value], required=False)
    groups = QueueGroupSerializer(many=True, required=False)
    first_pass = serializers.BooleanField(default=False)
    checks = serializers.IntegerField(min_value=0, max_value=1000, default=0, help_text="How many hidden checks.")

    class Meta:
        model = Queue
        fields = (
            "dataset",
            "version",
            "selection",
            "kind",
            "groups",
            "first_pass",
            "checks",
            *actions.CHANGEABLE,
        )
        # Without these defaults, a form-encoded request that leaves them out would turn them off.
        extra_kwargs = QueueSerializer.Meta.extra_kwargs | {
            "open_to_all": {"default": True},
            "contributions": {"default": True},
        }


class SeatSerializer(serializers.Serializer):
    email = serializers.EmailField()
    group = serializers.IntegerField(default=0)


class ProjectQueues(Resource[Project]):
    model = Project
    rules = {"GET": Can.MEMBER, "POST": Can.EDIT}

    @extend_schema(responses=pages_of(QueueSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List a project’s queues."""
        return self.pages(queues_for(self.user, self.project).select_related("version"), QueueSerializer)

    @extend_schema(request=NewQueueSerializer, responses={201: MadeQueueSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make a queue that is ready to serve."""
        body = self.body(NewQueueSerializer)
        number = body.pop("version", None)
        if "dataset" in body:
            body["version"] = version_of(find(self.project.datasets.all(), body.pop("dataset")), number)
        if "selection" in body:
            body["selection"] = find(self.project.selections.all(), body["selection"])
        return Response(MadeQueueSerializer(actions.create_queue(self.user, self.project, **body)).data, status=201)


class OneQueue(Resource[Queue]):
    model = QUEUES
    rules = {"GET": Can.MEMBER, "PATCH": Can.EDIT, "DELETE": Can.EDIT}

    @extend_schema(responses=QueueSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read a queue’s settings and state."""
        return Response(QueueSerializer(find(queues_for(self.user, self.project), pk)).data)

    @extend_schema(request=QueueSerializer, responses=QueueSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change its settings, or set its state to open, paused or closed."""
        changes = self.body(QueueSerializer, partial=True)
        with transaction.atomic():
            if "state" in changes:
                actions.set_state(self.user, self.subject, changes.pop("state"))
            if changes:
                actions.update_queue(self.user, self.subject, **changes)
        return Response(QueueSerializer(self.subject).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a queue that nobody has worked in, and revoke its join links."""
        delete_queue(self.user, self.subject)
        return Response(status=204)


class QueueSeats(Resource[Queue]):
    model = QUEUES
    rules = {"POST": Can.EDIT}

    @extend_schema(request=SeatSerializer, responses={201: SeatSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add a member to the queue, or move them to another group."""
        body = self.body(SeatSerializer)
        membership = self.project.memberships.filter(user__email__iexact=body["email"]).first()
        if membership is None:
            raise BadInput(f"{body['email']} is not a member of this project. Add them to its team first.")
        actions.seat_person(self.user, self.subject, membership.user, body["group"])
        return Response(body, status=201)


class QueueJoinLink(Resource[Queue]):
    model = QUEUES
    rules = {"POST": Can.EDIT}

    @extend_schema(request=None, responses={201: inline_serializer("JoinLink", {"url": serializers.URLField()})})
    def post(self, request: Request, pk: int) -> Response:
        """A link that takes a colleague with no account to their first item."""
        return Response({"url": absolute_url(actions.join_link(self.user, self.subject), request)}, status=201)


urlpatterns = [
    path("projects/<int:pk>/queues/", ProjectQueues.as_view(), name="queues"),
    path("queues/<int:pk>/", OneQueue.as_view(), name="queue"),
    path("queues/<int:pk>/seats/", QueueSeats.as_view(), name="queue-seats"),
    path("queues/<int:pk>/join-link/", QueueJoinLink.as_view(), name="queue-join-link"),
]
