from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.samples import estimate_extension, estimate_run, extend_sample
from analysis.api.model_options import EndpointRunSerializer, EstimateSerializer, StartedJobSerializer, number_field
from analysis.models.runs import ModelRun
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource


class ExtensionSerializer(serializers.Serializer):
    sample = number_field("How many rows the sample grows to. By default, all.", allow_null=True)


class RunEstimate(Resource[Dataset]):
    model = Dataset
    rules = {"POST": Can.EDIT}

    @extend_schema(request=EndpointRunSerializer, responses=EstimateSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Count the calls and tokens that running an endpoint would take. It makes no call."""
        body = self.body(EndpointRunSerializer)
        version = version_of(self.subject, body.pop("version", None))
        return Response(EstimateSerializer(estimate_run(self.user, version, **body)).data)


class RunExtension(Resource[ModelRun]):
    model = ModelRun
    rules = {"GET": Can.EDIT, "POST": Can.EDIT}

    @extend_schema(parameters=[ExtensionSerializer], responses=EstimateSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Count the calls and tokens that extending a run's sample would take."""
        size = self.query(ExtensionSerializer).get("sample")
        return Response(EstimateSerializer(estimate_extension(self.user, self.subject, size)).data)

    @extend_schema(request=ExtensionSerializer, responses={202: StartedJobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Extend a run's sample. Its rows keep their answers, and it is analysed again."""
        size = self.body(ExtensionSerializer).get("sample")
        return Response({"job": extend_sample(self.user, self.subject, size).pk}, 202)


urlpatterns = [
    path("datasets/<int:pk>/runs/estimate/", RunEstimate.as_view()),
    path("runs/<int:pk>/extension/", RunExtension.as_view()),
]
