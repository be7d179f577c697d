from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.judges import ask_judge
from analysis.models.analyses import Analysis
from analysis.queries.analyses import ANALYSES
from analysis.queries.judges import JudgeState
from analysis.queries.mislabels import finished_search
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource


class PretrainedJudgeSerializer(serializers.Serializer):
    rows = serializers.IntegerField(
        required=False, help_text="How many rows it reads in all. By default the site’s number; 0 for no judge."
    )
    name = serializers.CharField(read_only=True, allow_null=True)
    read = serializers.IntegerField(read_only=True, help_text="The rows that the ranking has taken in.")
    left = serializers.IntegerField(read_only=True)
    agreement = serializers.FloatField(read_only=True, allow_null=True, help_text="With the labels of random rows.")
    say = serializers.FloatField(read_only=True, help_text="Its share of the evidence, from 0 to 1.")
    note = serializers.CharField(read_only=True, help_text="What came of it, or why there is no judge.")
    job = serializers.IntegerField(read_only=True, allow_null=True, help_text="It reads in rounds: see `next_job`.")


class PretrainedJudge(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=PretrainedJudgeSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """How many rows the pretrained judge of labels has read, and how much say it has earned."""
        return Response(self._state())

    @extend_schema(request=PretrainedJudgeSerializer, responses={202: PretrainedJudgeSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Have it read more rows, or read again once the labels are described. It changes no label."""
        ask_judge(self.user, self.subject, **self.body(PretrainedJudgeSerializer))
        return Response(self._state(), status=202)

    def _state(self) -> dict[str, object]:
        state = JudgeState(self.subject, finished_search(self.subject))
        return {**state.summary(), "job": state.job and state.job.pk}


urlpatterns = [path("analyses/<int:pk>/mislabels/judge/", PretrainedJudge.as_view(), name="mislabel-judge")]
