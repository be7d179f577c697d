from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.projects.access import Can, Open, find
from seal_platform.projects.actions import accounts
from seal_platform.projects.models import ApiToken, Project, User
from seal_platform.projects.queries.projects import own_tokens, project_tokens
from seal_platform.projects.resources import Resource, SiteResource, pages_of


class AccountSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "email", "name", "is_admin"]
        read_only_fields = ["email", "is_admin"]


class NewTokenSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100)
    days = serializers.IntegerField(min_value=1, max_value=3650, default=accounts.TOKEN_DAYS)
    scope = serializers.ChoiceField(
        ApiToken.Scope.choices, default=ApiToken.Scope.FULL, help_text="Only a project’s token can have the scope `ci`."
    )


class TokenSerializer(serializers.ModelSerializer):
    token = serializers.CharField(required=False, help_text="Only when the token is made.")

    class Meta:
        model = ApiToken
        fields = ["id", "name", "project", "scope", "expires_at", "last_used_at", "token"]


def _issued(token: ApiToken, secret: str) -> Response:
    return Response({**TokenSerializer(token).data, "token": secret}, status=201)


class Me(SiteResource):
    rules = {"GET": Open.SIGNED_IN, "PATCH": Open.SIGNED_IN}

    @extend_schema(responses=AccountSerializer)
    def get(self, request: Request) -> Response:
        """Read your account."""
        return Response(AccountSerializer(self.user).data)

    @extend_schema(request=AccountSerializer, responses=AccountSerializer)
    def patch(self, request: Request) -> Response:
        """Change your name."""
        accounts.update_profile(self.user, self.body(AccountSerializer, partial=True).get("name", self.user.name))
        return self.get(request)


class Tokens(SiteResource):
    rules = {"GET": Open.SIGNED_IN, "POST": Open.SIGNED_IN}

    @extend_schema(responses=pages_of(TokenSerializer))
    def get(self, request: Request) -> Response:
        """List your tokens."""
        return self.pages(own_tokens(self.user), TokenSerializer)

    @extend_schema(request=NewTokenSerializer, responses={201: TokenSerializer})
    def post(self, request: Request) -> Response:
        """Make a token that can do all that you can."""
        return _issued(*accounts.create_token(self.user, **self.body(NewTokenSerializer)))


class ProjectTokens(Resource[Project]):
    model = Project
    rules = {"GET": Can.EDIT, "POST": Can.EDIT}

    @extend_schema(responses=pages_of(TokenSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List a project’s tokens."""
        return self.pages(project_tokens(self.user, self.project), TokenSerializer)

    @extend_schema(request=NewTokenSerializer, responses={201: TokenSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make a token that reaches only this project. With the scope `ci`, it only pulls suites and pushes builds."""
        return _issued(*accounts.create_token(self.user, project=self.project, **self.body(NewTokenSerializer)))


class TokenDetail(SiteResource):
    rules = {"DELETE": Open.SIGNED_IN}

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Revoke a token."""
        accounts.revoke_token(self.user, find(ApiToken, pk))
        return Response(status=204)


urlpatterns = [
    path("me/", Me.as_view()),
    path("tokens/", Tokens.as_view()),
    path("tokens/<int:pk>/", TokenDetail.as_view()),
    path("projects/<int:pk>/tokens/", ProjectTokens.as_view()),
]
