"""Candidates for new labels: those that people proposed, and the topics of the answers "none of these"."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.actions.proposals import decide
from annotations.actions.topics import current_topics, label_topic
from annotations.api.queues import QueueSerializer
from annotations.models.proposals import Proposal
from annotations.queries.proposals import PROPOSALS, proposed_labels
from annotations.queries.topics import MOST_ITEMS
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource, pages_of


class ExampleItemSerializer(serializers.Serializer):
    item = serializers.IntegerField(source="pk")
    text = serializers.CharField()
    text_pair = serializers.CharField()


class ProposedLabelSerializer(serializers.Serializer):
    id = serializers.IntegerField(help_text="A decision on it holds for all pending proposals of the name.")
    name = serializers.CharField()
    people = serializers.ListField(child=serializers.CharField())
    items = serializers.IntegerField()
    examples = ExampleItemSerializer(many=True)
    same_as = serializers.CharField(allow_null=True, help_text="A label that it may stand for.")
    declined_before = serializers.BooleanField()


class ProposalDecisionSerializer(serializers.Serializer):
    outcome = serializers.ChoiceField(Proposal.Outcome.values)
    name = serializers.CharField(
        max_length=200, allow_blank=True, default="", help_text="The label to map it to, or another name to accept."
    )


class DecidedProposalSerializer(serializers.Serializer):
    outcome = serializers.ChoiceField(Proposal.Outcome.values)
    name = serializers.CharField(source="label.name", allow_null=True)
    relabelled = serializers.IntegerField(help_text="The answers that got the label.")
    settled = serializers.IntegerField(help_text="Those that did not, because their item is being settled.")


class TopicGroupSerializer(serializers.Serializer):
    keywords = serializers.ListField(child=serializers.CharField())
    name = serializers.CharField(help_text="A name that its label could have.")
    items = serializers.ListField(child=serializers.IntegerField())
    examples = ExampleItemSerializer(many=True)


class TopicsSerializer(serializers.Serializer):
    items = serializers.IntegerField(help_text="All that were answered “none of these”, and have no label yet.")
    groups = TopicGroupSerializer(many=True)
    strays = serializers.IntegerField(help_text="Those that fit no group.")
    waiting = serializers.IntegerField(help_text="Those that have not been grouped yet.")
    encoder = serializers.CharField()
    job = serializers.IntegerField(source="job.pk", allow_null=True, help_text="Ask again when this job has ended.")


class TopicLabelSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200)
    items = serializers.ListField(child=serializers.IntegerField(), min_length=1, max_length=MOST_ITEMS)


class ProjectProposals(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=pages_of(ProposedLabelSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List the proposed labels that wait for a decision."""
        return self.pages(proposed_labels(self.project), ProposedLabelSerializer)


class ProposalDecision(Resource[Proposal]):
    model = PROPOSALS
    rules = {"POST": Can.EDIT}

    @extend_schema(request=ProposalDecisionSerializer, responses=DecidedProposalSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Accept a proposed label, which needs an owner, or map it to a label, or decline it."""
        decided = decide(self.user, self.subject, **self.body(ProposalDecisionSerializer))
        return Response(DecidedProposalSerializer(decided).data)


class ProjectTopics(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=TopicsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The items that were answered “none of these”, grouped by topic."""
        return Response(TopicsSerializer(current_topics(self.user, self.project)).data)

    @extend_schema(request=TopicLabelSerializer, responses={201: QueueSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add a label, unless the project has it, and make a queue whose grid proposes it for a group’s items."""
        queue = label_topic(self.user, self.project, **self.body(TopicLabelSerializer))
        return Response(QueueSerializer(queue).data, status=201)


urlpatterns = [
    path("projects/<int:pk>/proposals/", ProjectProposals.as_view(), name="proposals"),
    path("proposals/<int:pk>/decision/", ProposalDecision.as_view(), name="proposal-decision"),
    path("projects/<int:pk>/topics/", ProjectTopics.as_view(), name="topics"),
]
