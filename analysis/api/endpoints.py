from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.endpoints import register_endpoint, remove_endpoint, update_endpoint
from analysis.models.endpoints import Endpoint
from seal_platform.projects.access import Can, Open, find
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource, SiteResource, pages_of


class EndpointSerializer(serializers.ModelSerializer):
    has_key = serializers.BooleanField(read_only=True)

    class Meta:
        model = Endpoint
        fields = ["id", "name", "kind", "url", "model", "url_format", "key", "has_key", "concurrency", "timeout"]
        extra_kwargs = {"key": {"write_only": True}, "name": {"validators": []}}


class EndpointChoiceSerializer(serializers.ModelSerializer):
    class Meta:
        model = Endpoint
        fields = ["id", "name", "kind", "model"]


class SiteEndpoints(SiteResource):
    rules = {"GET": Open.ADMIN, "POST": Open.ADMIN}

    @extend_schema(operation_id="site_endpoints_list", responses=pages_of(EndpointSerializer))
    def get(self, request: Request) -> Response:
        """List the registered endpoints. Keys are never returned."""
        return self.pages(Endpoint.objects.all(), EndpointSerializer)

    @extend_schema(request=EndpointSerializer, responses={201: EndpointSerializer})
    def post(self, request: Request) -> Response:
        """Register a language model or a service that members may run."""
        return Response(EndpointSerializer(register_endpoint(self.user, **self.body(EndpointSerializer))).data, 201)


class SiteEndpoint(SiteResource):
    rules = {"GET": Open.ADMIN, "PATCH": Open.ADMIN, "DELETE": Open.ADMIN}

    @extend_schema(responses=EndpointSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read an endpoint."""
        return Response(EndpointSerializer(find(Endpoint, pk)).data)

    @extend_schema(request=EndpointSerializer, responses=EndpointSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change an endpoint. An empty `key` removes the stored one."""
        endpoint = update_endpoint(self.user, find(Endpoint, pk), **self.body(EndpointSerializer, partial=True))
        return Response(EndpointSerializer(endpoint).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Remove an endpoint and its key. Finished runs keep their results."""
        remove_endpoint(self.user, find(Endpoint, pk))
        return Response(status=204)


class ProjectEndpoints(Resource[Project]):
    model = Project
    rules = {"GET": Can.EDIT}

    @extend_schema(responses=pages_of(EndpointChoiceSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List the endpoints that a run can choose among."""
        return self.pages(Endpoint.objects.all(), EndpointChoiceSerializer)


urlpatterns = [
    path("site/endpoints/", SiteEndpoints.as_view()),
    path("site/endpoints/<int:pk>/", SiteEndpoint.as_view()),
    path("projects/<int:pk>/endpoints/", ProjectEndpoints.as_view()),
]
