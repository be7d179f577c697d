"""Floors and allowed drops on a suite's metrics."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource
from seal_runner.suite import Limit
from suites.actions.limits import set_limits
from suites.api.fields import LimitSerializer
from suites.models.suites import Suite
from suites.queries.limits import limits_of, limits_to_offer


class SuiteLimitsSerializer(serializers.Serializer):
    metrics = LimitSerializer(many=True, max_length=1000)  # type: ignore[call-arg]
    proposed = LimitSerializer(many=True, read_only=True, help_text="If the classes are unbalanced and none is set.")


class SuiteLimits(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW, "PUT": Can.EDIT}

    @extend_schema(responses=SuiteLimitsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read the draft’s floors and allowed drops on metrics, and any that are proposed."""
        limits = limits_of(self.subject)
        proposed = limits_to_offer(self.subject, limits)
        return Response(SuiteLimitsSerializer({"metrics": limits, "proposed": proposed}).data)

    @extend_schema(request=SuiteLimitsSerializer, responses=SuiteLimitsSerializer)
    def put(self, request: Request, pk: int) -> Response:
        """Replace the draft’s floors and allowed drops on metrics."""
        limits = [Limit(**limit) for limit in self.body(SuiteLimitsSerializer)["metrics"]]
        set_limits(self.user, self.subject, limits, keep_others=False)
        return self.get(request, pk)


urlpatterns = [path("suites/<int:pk>/metrics/", SuiteLimits.as_view(), name="suite-metrics")]
