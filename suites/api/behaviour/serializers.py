"""The JSON of behavioural tests. The editor's pages read the same shapes as the API."""

from typing import Any

from rest_framework import serializers as s

from analysis.api.model_options import ModelOptionsSerializer
from seal_runner.suite import KINDS
from suites.api.fields import ShareField
from suites.methods.perturbations import PERTURBATIONS
from suites.methods.recipes import MAX_CASES

MAX_TEMPLATE = 5000


def _templates(most: int, **options: Any) -> s.ListField:
    template = s.CharField(max_length=MAX_TEMPLATE, allow_blank=True, trim_whitespace=False)
    return s.ListField(child=template, max_length=most, **options)


def optional_text(max_length: int = 200, **options: Any) -> s.CharField:
    return s.CharField(max_length=max_length, required=False, allow_blank=True, **options)


def word_texts(**options: Any) -> s.DictField:
    return s.DictField(child=s.CharField(allow_blank=True, trim_whitespace=False), required=False, **options)


class PatternSerializer(s.Serializer):
    parts = _templates(2, help_text="One template; two for a pair, or for a context and its question.")
    changed = _templates(2, required=False, help_text="The same after a change, for inv and dir.")
    expect = _templates(100, required=False, help_text="In place of the recipe's, for this template.")


class RecipeSerializer(s.Serializer):
    kind = s.ChoiceField(KINDS, required=False)
    patterns = s.ListField(child=PatternSerializer(), max_length=200, required=False)
    expect = _templates(100, required=False, help_text="Accepted labels or answers. Each is a template.")
    words = word_texts(help_text="The test's own word lists: name to text.")
    perturbations = s.ListField(child=s.ChoiceField(list(PERTURBATIONS)), max_length=len(PERTURBATIONS), required=False)
    part = s.ChoiceField(["auto", "first", "second", "both"], required=False, help_text="Which text is perturbed.")
    vary = optional_text(help_text="A slot whose word changes within a case.")
    groups = optional_text(help_text="A slot or linked form that gives each case its group, such as name.gender.")
    only_label = optional_text(help_text="Use only the rows with this label.")
    include_training = s.BooleanField(required=False, help_text="Also use the rows that a training set holds.")
    label = optional_text()  # type: ignore[assignment]
    direction = s.ChoiceField(["up", "down"], required=False, allow_blank=True)
    tolerance = ShareField(required=False)
    size = s.IntegerField(min_value=1, max_value=MAX_CASES, required=False)
    seed = s.IntegerField(min_value=0, max_value=2**31, required=False)


class BehaviourDraftSerializer(s.Serializer):
    name = optional_text()
    capability = optional_text()
    max_failure_rate = ShareField(required=False, allow_null=True)
    version = s.IntegerField(required=False, allow_null=True, help_text="A dataset version whose rows are changed.")
    selection = s.IntegerField(required=False, allow_null=True, help_text="Or a selection, such as a slice's rows.")
    recipe = RecipeSerializer()


class BehaviourTestSerializer(BehaviourDraftSerializer):
    id = s.IntegerField()
    cases = s.IntegerField()
    url = s.CharField()
    revision = s.CharField()


class BehaviourChangeSerializer(BehaviourDraftSerializer):
    if_revision = optional_text(help_text="The `revision` that you read. If the test has changed since, 409.")


class PreviewModelSerializer(ModelOptionsSerializer):
    model = optional_text(300, help_text="A Hugging Face model. Its answers, or an endpoint's, come from the job.")


class PreviewRequestSerializer(BehaviourDraftSerializer, PreviewModelSerializer):
    pass


def take_model(body: dict[str, Any]) -> dict[str, Any]:
    """Remove from a request the fields that give a model, and return them if they name one."""
    given = {name: body.pop(name) for name in PreviewModelSerializer().get_fields() if name in body}
    return given if given.get("model") or given.get("endpoint") else {}


class SuggestionRequestSerializer(BehaviourDraftSerializer):
    list = s.CharField(max_length=200, help_text="The word list to suggest words for, such as mask.")
    model = optional_text(300, help_text="A masked language model.")


class MadeCaseSerializer(s.Serializer):
    inputs = s.ListField(child=s.ListField(child=s.CharField()))
    expect = s.ListField(child=s.CharField())
    group = s.CharField()
    words = s.DictField(child=s.CharField())


class TemplateMistakeSerializer(s.Serializer):
    template = s.CharField()
    start = s.IntegerField()
    end = s.IntegerField()
    missing = s.CharField()


class BehaviourPreviewSerializer(s.Serializer):
    cases = MadeCaseSerializer(many=True)
    possible = s.IntegerField(help_text="How many fillings or rows there are to draw from.")
    skipped = s.IntegerField()
    in_training = s.IntegerField(help_text="The rows that were left out because a training set holds them.")
    problem = s.CharField(help_text="Why the test cannot be saved yet, or empty.")
    mistake = TemplateMistakeSerializer(allow_null=True)
    job = s.IntegerField(allow_null=True, help_text="Its result has `outcomes`, one for each case.")


class FailureRateSerializer(s.Serializer):
    name = s.CharField()
    failures = s.IntegerField()
    cases = s.IntegerField()
    rate = s.FloatField()
    interval = s.ListField(child=s.FloatField(), help_text="Wilson, 95%.")
