"""Shapes that several of the suites' routes share."""

import math
from typing import Any

from drf_spectacular.utils import inline_serializer
from rest_framework import serializers

from seal_runner.metrics import METRICS

StartedJob = inline_serializer("SuiteJob", {"job": serializers.IntegerField()})


class ShareField(serializers.FloatField):
    """A number from 0 to 1."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=1, **options)

    def to_internal_value(self, data: Any) -> float:
        # NaN is neither below the minimum nor above the maximum.
        if math.isnan(value := super().to_internal_value(data)):
            raise serializers.ValidationError("Give a number from 0 to 1.")
        return value


class LimitSerializer(serializers.Serializer):
    metric = serializers.ChoiceField(list(METRICS))
    label = serializers.CharField(default="", allow_blank=True, help_text="For a metric of one label.")  # type: ignore[assignment]
    test = serializers.CharField(default="", allow_blank=True, help_text="A test's name; by default every mft case.")
    min = ShareField(default=None, allow_null=True, help_text="The floor.")
    max_drop = ShareField(default=None, allow_null=True, help_text="The most that it may fall from the baseline's.")
