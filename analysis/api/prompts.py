from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.model_access import choose_model
from analysis.actions.prompts import start_preview
from analysis.api.model_options import EndpointRunSerializer, StartedJobSerializer
from analysis.models.prompts import Prompt
from analysis.queries.previews import first_examples
from analysis.queries.prompts import dataset_task, starting_prompt
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.queries.rows import version_of
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource, pages_of


class PromptSerializer(serializers.ModelSerializer):
    class Meta:
        model = Prompt
        fields = ["number", "text", "created_at"]


class StartingPromptSerializer(serializers.Serializer):
    text = serializers.CharField()


class ProjectPrompts(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=pages_of(PromptSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List the versions of a project's prompt, newest first. Running a new text makes the next one."""
        return self.pages(self.project.prompts.all(), PromptSerializer)


class PromptPreview(Resource[Dataset]):
    model = Dataset
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=StartingPromptSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read the starting prompt, which is made from the labels and their descriptions."""
        return Response({"text": starting_prompt(dataset_task(version_of(self.subject, None)))})

    @extend_schema(request=EndpointRunSerializer, responses={202: StartedJobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Try an endpoint, and any prompt, on the sample's first five rows. The job's result has `answers`."""
        body = self.body(EndpointRunSerializer)
        version = version_of(self.subject, body.pop("version", None))
        inputs = [example.input for example in first_examples(version, body.pop("sample", None), body.pop("seed", 0))]
        chosen = choose_model(self.user, self.project, dataset_task(version), **body)
        return Response({"job": start_preview(self.user, self.project, chosen, inputs).pk}, 202)


urlpatterns = [
    path("projects/<int:pk>/prompts/", ProjectPrompts.as_view()),
    path("datasets/<int:pk>/prompt/", PromptPreview.as_view()),
]
