from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.projects.access import Open, find
from seal_platform.projects.actions.accounts import reset_password, revoke_sign_in_links, update_account
from seal_platform.projects.actions.fresh_start import start_afresh_as_admin
from seal_platform.projects.actions.site import update_site
from seal_platform.projects.api.projects import EventSerializer
from seal_platform.projects.models import Event, SignInLink, SiteSettings, User
from seal_platform.projects.queries.accounts import people_of_site
from seal_platform.projects.resources import SiteResource, pages_of
from seal_platform.web.links import absolute_url


class SiteSerializer(serializers.ModelSerializer):
    class Meta:
        model = SiteSettings
        exclude = ["id"]
        extra_kwargs = {key: {"write_only": True} for key in SiteSettings.KEYS}


class SiteUserSerializer(serializers.ModelSerializer):
    made_by = serializers.EmailField(
        source="made_by.email",
        read_only=True,
        allow_null=True,
        help_text="Who added the address, or made the invitation through which it was claimed.",
    )

    class Meta:
        model = User
        fields = ["id", "email", "name", "is_admin", "is_active", "made_by"]
        read_only_fields = ["email", "name"]


class SignInLinkSerializer(serializers.Serializer):
    link = serializers.URLField()


class OpenSignInLinkSerializer(serializers.ModelSerializer):
    created_by = serializers.EmailField(source="created_by.email", allow_null=True, help_text="Null for a command.")

    class Meta:
        model = SignInLink
        fields = ["id", "created_by", "created_at", "expires_at"]


class Site(SiteResource):
    rules = {"GET": Open.ADMIN, "PATCH": Open.ADMIN}

    @extend_schema(responses=SiteSerializer)
    def get(self, request: Request) -> Response:
        """Read the site’s settings. Keys are never returned."""
        return Response(SiteSerializer(SiteSettings.load()).data)

    @extend_schema(request=SiteSerializer, responses=SiteSerializer)
    def patch(self, request: Request) -> Response:
        """Set the endpoints, helper models and allowed models."""
        return Response(SiteSerializer(update_site(self.user, **self.body(SiteSerializer, partial=True))).data)


class SiteUsers(SiteResource):
    rules = {"GET": Open.ADMIN}

    @extend_schema(responses=pages_of(SiteUserSerializer))
    def get(self, request: Request) -> Response:
        """List every account."""
        return self.pages(people_of_site(), SiteUserSerializer)


class SiteUser(SiteResource):
    rules = {"PATCH": Open.ADMIN}

    @extend_schema(request=SiteUserSerializer, responses=SiteUserSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Deactivate an account, or make it an administrator."""
        user = update_account(self.user, find(User, pk), **self.body(SiteUserSerializer, partial=True))
        return Response(SiteUserSerializer(user).data)


class SignInLinks(SiteResource):
    rules = {"GET": Open.ADMIN, "POST": Open.ADMIN, "DELETE": Open.ADMIN}

    @extend_schema(responses=pages_of(OpenSignInLinkSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List the sign-in links that can still open an account."""
        links = SignInLink.valid().filter(user=find(User, pk)).select_related("created_by")
        return self.pages(links, OpenSignInLinkSerializer)

    @extend_schema(request=None, responses={201: SignInLinkSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make a one-time link with which someone resets their password."""
        return Response({"link": absolute_url(reset_password(self.user, find(User, pk)), request)}, status=201)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Revoke all of an account’s sign-in links."""
        revoke_sign_in_links(self.user, find(User, pk))
        return Response(status=204)


class FreshStart(SiteResource):
    rules = {"POST": Open.ADMIN}

    @extend_schema(request=None, responses={201: SignInLinkSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """End an account’s password, sessions, tokens and links, and make a new sign-in link."""
        return Response({"link": absolute_url(start_afresh_as_admin(self.user, find(User, pk)), request)}, status=201)


class SiteEvents(SiteResource):
    rules = {"GET": Open.ADMIN}

    @extend_schema(responses=pages_of(EventSerializer))
    def get(self, request: Request) -> Response:
        """Read the site’s audit log."""
        return self.pages(Event.objects.filter(project=None).select_related("actor"), EventSerializer)


urlpatterns = [
    path("site/", Site.as_view()),
    path("site/users/", SiteUsers.as_view()),
    path("site/users/<int:pk>/", SiteUser.as_view()),
    path("site/users/<int:pk>/sign-in-links/", SignInLinks.as_view()),
    path("site/users/<int:pk>/fresh-start/", FreshStart.as_view()),
    path("site/events/", SiteEvents.as_view()),
]
