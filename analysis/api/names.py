from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.names import name_all
from analysis.models.analyses import Analysis
from analysis.queries.names import naming_job, unnamed_count
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource


class NamingSerializer(serializers.Serializer):
    job = serializers.IntegerField(allow_null=True)
    arriving = serializers.BooleanField(help_text="Whether a job is still writing names.")
    unnamed = serializers.IntegerField(help_text="Groups with keyword names that no model has been asked about.")
    problem = serializers.CharField(help_text="Why the language model could not be asked.")


class NamingRequestSerializer(serializers.Serializer):
    again = serializers.BooleanField(required=False, help_text="Also the groups that a model has named before.")


class Names(Resource[Analysis]):
    model = Analysis
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(summary="See how far the naming of groups is", responses=NamingSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return self._state(200)

    @extend_schema(
        summary="Name every group that has only keywords",
        request=NamingRequestSerializer,
        responses={202: NamingSerializer},
    )
    def post(self, request: Request, pk: int) -> Response:
        name_all(self.user, self.subject, **self.body(NamingRequestSerializer))
        return self._state(202)

    def _state(self, status: int) -> Response:
        job = naming_job(self.subject)
        state = {
            "job": job and job.pk,
            "arriving": bool(job and job.is_active),
            "unnamed": unnamed_count(self.subject),
            "problem": (job.error or job.result.get("problem", "")) if job else "",
        }
        return Response(state, status=status)


urlpatterns = [path("analyses/<int:pk>/names/", Names.as_view(), name="names")]
