from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.jobs.api.jobs import JobSerializer
from seal_platform.operations.backups import back_up_site, saved_backups
from seal_platform.operations.doctor import examine, is_healthy
from seal_platform.operations.site_jobs import SITE_JOBS, cancel_site_job, start_backup, start_sweep
from seal_platform.projects.access import Open, find
from seal_platform.projects.resources import SiteResource, pages_of


class HealthCheckSerializer(serializers.Serializer):
    name = serializers.CharField()
    state = serializers.CharField(help_text="ok, warning or problem.")
    message = serializers.CharField()


class HealthSerializer(serializers.Serializer):
    healthy = serializers.BooleanField()
    checks = HealthCheckSerializer(many=True)


class BackupSerializer(serializers.Serializer):
    file = serializers.CharField(help_text="Its path on the web server.")
    size = serializers.IntegerField(help_text="In bytes.")
    created_at = serializers.DateTimeField()


class BackupRequestSerializer(serializers.Serializer):
    background = serializers.BooleanField(
        default=False, help_text="Answer with a job, and let a worker write the file."
    )


class Health(SiteResource):
    rules = {"GET": Open.ADMIN}

    @extend_schema(responses=HealthSerializer)
    def get(self, request: Request) -> Response:
        """Check the database, storage, broker and workers, as `seal doctor` does."""
        findings = examine()
        return Response(HealthSerializer({"healthy": is_healthy(findings), "checks": findings}).data)


class Backups(SiteResource):
    rules = {"GET": Open.ADMIN, "POST": Open.ADMIN}

    @extend_schema(responses=pages_of(BackupSerializer))
    def get(self, request: Request) -> Response:
        """List the backups in the web server’s backup folder, newest first."""
        return self.pages(saved_backups(), BackupSerializer)

    @extend_schema(request=BackupRequestSerializer, responses={201: BackupSerializer, 202: JobSerializer})
    def post(self, request: Request) -> Response:
        """Back up the whole site to that folder. It answers when the file is written, or at once with a job."""
        if self.body(BackupRequestSerializer)["background"]:
            return Response(JobSerializer(start_backup(self.user)).data, status=202)
        return Response(BackupSerializer(back_up_site(self.user)).data, status=201)


class Sweeps(SiteResource):
    rules = {"POST": Open.ADMIN}

    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request) -> Response:
        """Start the sweeper now, as workers do every hour."""
        return Response(JobSerializer(start_sweep(self.user)).data, status=202)


class SiteJob(SiteResource):
    rules = {"GET": Open.ADMIN}

    @extend_schema(responses=JobSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read the state and the result of a backup or a sweep."""
        return Response(JobSerializer(find(SITE_JOBS, pk)).data)


class SiteJobCancel(SiteResource):
    rules = {"POST": Open.ADMIN}

    @extend_schema(request=None, responses=JobSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Cancel a backup or a sweep."""
        job = find(SITE_JOBS, pk)
        cancel_site_job(self.user, job)
        return Response(JobSerializer(job).data)


urlpatterns = [
    path("site/health/", Health.as_view()),
    path("site/backups/", Backups.as_view()),
    path("site/sweeps/", Sweeps.as_view()),
    path("site/jobs/<int:pk>/", SiteJob.as_view()),
    path("site/jobs/<int:pk>/cancel/", SiteJobCancel.as_view()),
]
