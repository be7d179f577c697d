"""The fields that give a model, for every route that takes one."""

from rest_framework import serializers

from analysis.queries.prompts import MAX_PROMPT_CHARACTERS
from seal_analysis.sampling import MAX_SEED
from seal_runner.adapters.kinds import site_kinds

LARGEST_NUMBER = 2**31 - 1


def number_field(about: str, *, allow_null: bool = False) -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=1, max_value=LARGEST_NUMBER, required=False, help_text=about, allow_null=allow_null
    )


class EndpointOptionsSerializer(serializers.Serializer):
    endpoint = number_field("A registered endpoint, in place of `model`.")
    prompt = serializers.CharField(
        required=False,
        max_length=MAX_PROMPT_CHARACTERS,
        help_text="For a language model: a prompt that holds `{text}`. By default, the starting prompt.",
    )
    prompt_version = number_field("The number of one of the project's prompts, in place of `prompt`.")
    ignore_cache = serializers.BooleanField(required=False, help_text="Call the endpoint again for every text.")


class EndpointChosenSerializer(EndpointOptionsSerializer):
    endpoint = serializers.IntegerField(min_value=1, max_value=LARGEST_NUMBER, help_text="A registered endpoint.")


class ModelOptionsSerializer(EndpointOptionsSerializer):
    model_kind = serializers.ChoiceField(list(site_kinds()), required=False, help_text="The kind of `model`.")
    hypothesis = serializers.CharField(
        required=False, max_length=500, help_text="For zero-shot: the sentence that each label is put in, at `{}`."
    )


class SampleSerializer(serializers.Serializer):
    sample = number_field("How many rows to ask a model about. By default, all.", allow_null=True)
    seed = serializers.IntegerField(min_value=0, max_value=MAX_SEED, required=False, help_text="Draws the sample.")
    version = serializers.IntegerField(required=False, help_text="By default, the dataset's current version.")


class EstimateSerializer(serializers.Serializer):
    rows = serializers.IntegerField()
    cached = serializers.IntegerField(help_text="Distinct texts that have an answer already, and cost nothing.")
    calls = serializers.IntegerField()
    tokens = serializers.IntegerField(help_text="An estimate. It is 0 for a service.")


class StartedJobSerializer(serializers.Serializer):
    job = serializers.IntegerField()


class EndpointRunSerializer(EndpointChosenSerializer, SampleSerializer):
    pass
