from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.jobs.actions import cancel_job
from seal_platform.jobs.models import Job, State
from seal_platform.jobs.queries import PROJECT_JOBS, jobs_of, next_job
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource, pages_of


class JobSerializer(serializers.ModelSerializer):
    state = serializers.ChoiceField([each for each in State.values if each != State.WAITING], source="shown_state")
    seconds_left = serializers.FloatField(allow_null=True)

    class Meta:
        model = Job
        fields = ["id", "kind", "title", "state", "fraction", "note", "seconds_left", "result", "error", "created_at"]


class JobDetailSerializer(JobSerializer):
    lacks_worker = serializers.BooleanField()
    next_job = serializers.SerializerMethodField(help_text="The job that carries on from this one, once it is done.")

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "lacks_worker", "next_job"]

    def get_next_job(self, job: Job) -> int | None:
        following = next_job(job)
        return following.pk if following else None


class Jobs(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=pages_of(JobSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List a project’s jobs."""
        return self.pages(jobs_of(self.project), JobSerializer)


class JobDetail(Resource[Job]):
    model = PROJECT_JOBS
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=JobDetailSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read a job’s state, progress and result. `next_job` leads from an import to its run and analysis."""
        return Response(JobDetailSerializer(self.subject).data)


class JobCancel(Resource[Job]):
    model = PROJECT_JOBS
    rules = {"POST": Can.EDIT}

    @extend_schema(request=None, responses=JobDetailSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Cancel a job."""
        cancel_job(self.user, self.subject)
        return Response(JobDetailSerializer(self.subject).data)


urlpatterns = [
    path("projects/<int:pk>/jobs/", Jobs.as_view()),
    path("jobs/<int:pk>/", JobDetail.as_view(), name="job"),
    path("jobs/<int:pk>/cancel/", JobCancel.as_view()),
]
