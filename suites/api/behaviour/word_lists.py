from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource
from suites.actions.behaviour.word_lists import delete_word_list, save_word_list
from suites.api.behaviour.serializers import optional_text
from suites.queries.behaviour.word_lists import catalogue


class WordListSerializer(s.Serializer):
    name = s.CharField()
    text = s.CharField(trim_whitespace=False, help_text="One entry a line, with | between linked forms.")
    about = optional_text()
    origin = s.CharField(read_only=True, help_text="“built in”, “edited” or “project”.")
    count = s.IntegerField(read_only=True)
    linked_forms = s.ListField(child=s.CharField(), read_only=True)


class WordListNameSerializer(s.Serializer):
    name = s.CharField()


class WordLists(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW, "POST": Can.EDIT, "DELETE": Can.EDIT}

    @extend_schema(responses=WordListSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """List the built-in word lists and the project’s own."""
        return Response(WordListSerializer(catalogue(self.project), many=True).data)

    @extend_schema(request=WordListSerializer, responses={201: WordListSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make a list, or replace the one of that name."""
        name = save_word_list(self.user, self.project, **self.body(WordListSerializer)).name
        saved = next(words for words in catalogue(self.project) if words["name"] == name)
        return Response(WordListSerializer(saved).data, status=201)

    @extend_schema(parameters=[WordListNameSerializer], responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a project's list, or undo its changes to a built-in one."""
        delete_word_list(self.user, self.project, self.query(WordListNameSerializer)["name"])
        return Response(status=204)


urlpatterns = [path("projects/<int:pk>/word-lists/", WordLists.as_view(), name="word-lists")]
