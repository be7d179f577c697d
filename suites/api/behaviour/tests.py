"""Writing behavioural tests: previews, suggestions, saving, starters, proposals and the human check."""

from typing import Any

from django.db.models import Count, Q
from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from seal_platform.corpus.models.selections import Selection
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource
from suites.actions.behaviour.checks import apply_check, send_for_check
from suites.actions.behaviour.tests import add_starter, ask_for_answers, ask_for_words, save_behaviour_test
from suites.api.behaviour.serializers import (
    BehaviourChangeSerializer,
    BehaviourDraftSerializer,
    BehaviourPreviewSerializer,
    BehaviourTestSerializer,
    PreviewRequestSerializer,
    RecipeSerializer,
    SuggestionRequestSerializer,
    take_model,
)
from suites.methods.starter_suites import starters
from suites.models.behaviour import BehaviourTest
from suites.models.suites import Suite
from suites.queries.behaviour.checks import findings
from suites.queries.behaviour.drafts import Draft, behaviour_tests, proposals_for
from suites.queries.behaviour.preview import preview


def _test_json(behaviour: BehaviourTest, cases: int | None = None) -> dict[str, Any]:
    count = behaviour.test.cases.count() if cases is None else cases
    draft, url = Draft.of(behaviour), behaviour.get_absolute_url()
    return {"id": behaviour.pk, "cases": count, "url": url, "revision": draft.revision, **draft.to_json()}


class BehaviourTests(Resource[Suite]):
    model = Suite
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=BehaviourTestSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """List a suite’s behavioural tests."""
        tests = behaviour_tests(self.subject).annotate(size=Count("test__cases", filter=Q(test__cases__removed="")))
        return Response([_test_json(behaviour, behaviour.size) for behaviour in tests])

    @extend_schema(request=BehaviourDraftSerializer, responses={201: BehaviourTestSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Generate a test's cases and add it to the suite."""
        draft = Draft.from_json(self.subject, self.body(BehaviourDraftSerializer))
        return Response(_test_json(save_behaviour_test(self.user, self.subject, draft)), status=201)


class OneBehaviourTest(Resource[BehaviourTest]):
    model = BehaviourTest
    rules = {"GET": Can.VIEW, "PUT": Can.EDIT}

    @extend_schema(responses=BehaviourTestSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Read a behavioural test’s recipe."""
        return Response(_test_json(self.subject))

    @extend_schema(request=BehaviourChangeSerializer, responses=BehaviourTestSerializer)
    def put(self, request: Request, pk: int) -> Response:
        """Replace the recipe and generate the cases again. Its id is also the id of the suite's test."""
        suite, body = self.subject.test.suite, self.body(BehaviourChangeSerializer)
        revision = body.pop("if_revision", "")
        saved = save_behaviour_test(self.user, suite, Draft.from_json(suite, body), self.subject, if_revision=revision)
        return Response(_test_json(saved))


class BehaviourPreview(Resource[Suite]):
    model = Suite
    rules = {"POST": Can.EDIT}

    @extend_schema(request=PreviewRequestSerializer, responses=BehaviourPreviewSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """A draft's first cases, or its mistake. No test is stored."""
        body = self.body(PreviewRequestSerializer)
        model = take_model(body)
        draft = Draft.from_json(self.subject, body)
        shown = preview(self.subject, draft)
        is_asked = model and not shown.problem
        job = ask_for_answers(self.user, self.subject, draft, shown.cases, **model) if is_asked else None
        return Response(BehaviourPreviewSerializer({**vars(shown), "job": job and job.pk}).data)


class WordSuggestions(Resource[Suite]):
    model = Suite
    rules = {"POST": Can.EDIT}

    @extend_schema(
        request=SuggestionRequestSerializer,
        responses={202: inline_serializer("SuggestionJob", {"job": s.IntegerField()})},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Ask a masked language model for words. The job's result has `words`, the best first."""
        body = self.body(SuggestionRequestSerializer)
        name, model = body.pop("list"), body.pop("model", "")
        job = ask_for_words(self.user, self.subject, Draft.from_json(self.subject, body), name, model)
        return Response({"job": job.pk}, status=202)


class CheckCountsSerializer(s.Serializer):
    confirmed = s.IntegerField()
    waiting = s.IntegerField()
    unsound = s.IntegerField()
    relabelled = s.IntegerField()


class HumanCheck(Resource[BehaviourTest]):
    model = BehaviourTest
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=CheckCountsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """What people have decided about the test's cases."""
        return Response(findings(self.subject).counts)

    @extend_schema(request=None, responses={201: inline_serializer("CheckSelection", {"selection": s.IntegerField()})})
    def post(self, request: Request, pk: int) -> Response:
        """Make a selection of the unchecked texts, from which to make a queue."""
        return Response({"selection": send_for_check(self.user, self.subject).pk}, status=201)


class ApplyHumanCheck(Resource[BehaviourTest]):
    model = BehaviourTest
    rules = {"POST": Can.EDIT}

    @extend_schema(request=None, responses=CheckCountsSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Relabel or remove the cases that people disagreed with."""
        return Response(apply_check(self.user, self.subject).counts)


class StarterTestSerializer(s.Serializer):
    name = s.CharField()
    capability = s.CharField()
    recipe = RecipeSerializer()


class StarterSerializer(s.Serializer):
    key = s.CharField()
    name = s.CharField()
    about = s.CharField()
    task = s.CharField()
    labels = s.ListField(child=s.CharField())
    model = s.CharField()
    tests = StarterTestSerializer(many=True)


class StarterChoiceSerializer(s.Serializer):
    key = s.CharField(max_length=100)


class Starters(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(responses=StarterSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """List the starter suites."""
        return Response(StarterSerializer(starters().values(), many=True).data)

    @extend_schema(
        request=StarterChoiceSerializer, responses={201: inline_serializer("StartedSuite", {"id": s.IntegerField()})}
    )
    def post(self, request: Request, pk: int) -> Response:
        """Make a suite from a starter."""
        suite = add_starter(self.user, self.project, self.body(StarterChoiceSerializer)["key"])
        return Response({"id": suite.pk}, status=201)


class ProposalSerializer(StarterTestSerializer):
    reason = s.CharField()


class Proposals(Resource[Selection]):
    model = Selection
    rules = {"GET": Can.VIEW}

    @extend_schema(responses=ProposalSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """Drafts of tests for these rows. Save one with no patterns together with `selection`."""
        return Response(ProposalSerializer(proposals_for(self.subject)[0], many=True).data)


urlpatterns = [
    path("suites/<int:pk>/behaviour-tests/", BehaviourTests.as_view(), name="behaviour-tests"),
    path("suites/<int:pk>/behaviour-preview/", BehaviourPreview.as_view(), name="behaviour-preview"),
    path("suites/<int:pk>/word-suggestions/", WordSuggestions.as_view(), name="word-suggestions"),
    path("behaviour-tests/<int:pk>/", OneBehaviourTest.as_view(), name="behaviour-test"),
    path("behaviour-tests/<int:pk>/check/", HumanCheck.as_view(), name="behaviour-check"),
    path("behaviour-tests/<int:pk>/check/apply/", ApplyHumanCheck.as_view(), name="behaviour-check-apply"),
    path("projects/<int:pk>/starter-suites/", Starters.as_view(), name="starter-suites"),
    path("selections/<int:pk>/test-proposals/", Proposals.as_view(), name="test-proposals"),
]
