from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.projects.access import Can, Open
from seal_platform.projects.actions import team
from seal_platform.projects.actions.accounts import revoke_sign_in_links
from seal_platform.projects.api.projects import ProjectSerializer
from seal_platform.projects.models import Invitation, Membership, Project, Role
from seal_platform.projects.queries.accounts import account_warning
from seal_platform.projects.queries.invitations import open_invitations
from seal_platform.projects.resources import Resource, SiteResource, pages_of
from seal_platform.web.links import absolute_url


class RoleSerializer(serializers.Serializer):
    role = serializers.ChoiceField(Role.choices)


class NewMemberSerializer(RoleSerializer):
    email = serializers.CharField(max_length=254)
    account = serializers.ChoiceField(
        ["keep", "afresh"],
        required=False,
        help_text="For an address that has an account: `afresh` shuts out whoever holds it, and gives a sign-in link.",
    )


class MemberSerializer(serializers.ModelSerializer):
    email = serializers.CharField(source="user.email")
    name = serializers.CharField(source="user.name")
    sign_in_link = serializers.URLField(
        required=False,
        help_text="Only when adding the member made or restarted their account. Never for a project token.",
    )
    warning = serializers.CharField(required=False, help_text="Only on adding an account that someone else made.")

    class Meta:
        model = Membership
        fields = ["id", "email", "name", "role", "sign_in_link", "warning"]


class NewInvitationSerializer(RoleSerializer):
    days = serializers.IntegerField(min_value=1, max_value=365, default=team.INVITATION_DAYS)


class InvitationSerializer(serializers.ModelSerializer):
    link = serializers.URLField(required=False, help_text="Only when the invitation is made.")
    queue_name = serializers.CharField(allow_null=True, help_text="The queue that a join link leads to.")

    class Meta:
        model = Invitation
        fields = ["id", "role", "queue_name", "uses", "expires_at", "link"]


class Members(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW, "POST": Can.MANAGE}

    @extend_schema(responses=pages_of(MemberSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List a project’s members."""
        return self.pages(self.project.memberships.select_related("user"), MemberSerializer)

    @extend_schema(request=NewMemberSerializer, responses={201: MemberSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add a member by email address. A new account comes with a one-time sign-in link."""
        membership, link = team.add_member(self.user, self.project, **self.body(NewMemberSerializer))
        answer = dict(MemberSerializer(membership).data)
        if link:
            answer["sign_in_link"] = absolute_url(link, request)
        if warning := account_warning(membership.user, self.user):
            answer["warning"] = warning
        return Response(answer, status=201)


class MemberDetail(Resource[Membership]):
    model = Membership
    rules = {"PATCH": Can.MANAGE, "DELETE": Can.MANAGE}

    @extend_schema(request=RoleSerializer, responses=MemberSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change a member’s role."""
        team.change_role(self.user, self.subject, self.body(RoleSerializer)["role"])
        return Response(MemberSerializer(self.subject).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Remove a member."""
        team.remove_member(self.user, self.subject)
        return Response(status=204)


class MemberSignInLinks(Resource[Membership]):
    model = Membership
    rules = {"DELETE": Can.MANAGE}

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Revoke the sign-in links that this project’s owners made for a member."""
        revoke_sign_in_links(self.user, self.subject.user, self.project)
        return Response(status=204)


class Invitations(Resource[Project]):
    model = Project
    rules = {"GET": Can.MANAGE, "POST": Can.EDIT}

    @extend_schema(responses=pages_of(InvitationSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List a project’s invitation links."""
        return self.pages(open_invitations(self.project), InvitationSerializer)

    @extend_schema(request=NewInvitationSerializer, responses={201: InvitationSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make an invitation link for a role."""
        invitation, link = team.invite(self.user, self.project, **self.body(NewInvitationSerializer))
        return Response({**InvitationSerializer(invitation).data, "link": absolute_url(link, request)}, status=201)


class InvitationDetail(Resource[Invitation]):
    model = Invitation
    rules = {"DELETE": Can.EDIT}

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Revoke an invitation link."""
        team.revoke_invitation(self.user, self.subject)
        return Response(status=204)


class Join(SiteResource):
    rules = {"POST": Open.SIGNED_IN}

    @extend_schema(request=None, responses=ProjectSerializer)
    def post(self, request: Request, secret: str) -> Response:
        """Join a project with an invitation’s secret."""
        invitation = team.open_invitation(secret)
        team.accept_invitation(self.user, invitation)
        return Response(ProjectSerializer(invitation.project).data)


urlpatterns = [
    path("projects/<int:pk>/members/", Members.as_view()),
    path("projects/<int:pk>/invitations/", Invitations.as_view()),
    path("members/<int:pk>/", MemberDetail.as_view()),
    path("members/<int:pk>/sign-in-links/", MemberSignInLinks.as_view()),
    path("invitations/<int:pk>/", InvitationDetail.as_view()),
    path("join/<str:secret>/", Join.as_view()),
]
