from functools import cached_property
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions import slices as actions
from analysis.api.causes import CauseSerializer
from analysis.api.examples import ChosenExamplesSerializer, ExampleSerializer
from analysis.models.analyses import Analysis
from analysis.models.slices import Slice
from analysis.queries.analyses import ANALYSES
from analysis.queries.causes import causes_of
from analysis.queries.examples import ExamplePages
from analysis.queries.slices import SHOW, SLICES, for_listing, rows_of, slices_of
from analysis.queries.targets import ModelTargets
from seal_analysis.slices import columns
from seal_analysis.slices.handmade import BREADTHS, KINDS
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, label_list, pages_of


class SliceSerializer(serializers.ModelSerializer):
    rows = serializers.ListField(child=serializers.IntegerField())
    keywords = serializers.ListField(child=serializers.CharField())
    rule_in_words = serializers.CharField(source="definition.describe")
    accuracy = serializers.FloatField(allow_null=True)
    accuracy_interval = serializers.ListField(child=serializers.FloatField(), allow_null=True, help_text="95%.")
    held_out_accuracy = serializers.FloatField(allow_null=True)
    share_of_errors = serializers.FloatField()
    weak_label = serializers.BooleanField(help_text="Its rule is a label, or a group of labels.")
    causes = serializers.SerializerMethodField(help_text="Likeliest first. Null until they have been looked for.")
    target = serializers.SerializerMethodField(help_text="Someone has worked on it.")

    class Meta:
        model = Slice
        fields = [
            *["id", "analysis", "name", "name_source", "named_by", "keywords", "rule", "rule_in_words", "source"],
            *["rows", "size", "scored", "errors", "accuracy", "accuracy_interval", "share_of_errors"],
            *["held_out_rows", "held_out_accuracy", "p_value", "confirmed", "dismissed", "merged_into"],
            *["description", "problem", "weak_label", "predicted_errors"],
            *["causes", "target"],
        ]

    def get_target(self, target: Slice) -> bool:
        if target.analysis_id not in self._targets:
            self._targets[target.analysis_id] = ModelTargets(target.analysis.run)
        return bool(self._targets[target.analysis_id].on(target))

    @cached_property
    def _targets(self) -> dict[int, ModelTargets]:
        """By analysis. A list's slices share one serializer, and so one look-up."""
        return {}

    @extend_schema_field(CauseSerializer(many=True, allow_null=True))
    def get_causes(self, target: Slice) -> Any:
        causes = causes_of(target)
        return causes and CauseSerializer(causes, many=True).data


class SliceListingSerializer(serializers.Serializer):
    all = serializers.BooleanField(
        default=False, help_text="Also dismissed slices, the parts of merged ones, and those with a `problem`."
    )


class SliceRuleSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(KINDS)
    phrases = serializers.ListField(child=serializers.CharField(max_length=200), required=False, max_length=50)
    form = serializers.ChoiceField(list(columns.FORMS), required=False)
    measure = serializers.ChoiceField([columns.LENGTH, columns.OVERLAP, columns.METADATA], required=False)
    low = serializers.FloatField(required=False, allow_null=True)
    high = serializers.FloatField(required=False, allow_null=True)
    column = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    values = serializers.ListField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False), required=False, max_length=200
    )
    labels = label_list(required=False)
    label = serializers.CharField(required=False)  # type: ignore[assignment]
    predicted = serializers.CharField(required=False)


class NewSliceSerializer(serializers.Serializer):
    description = serializers.CharField(required=False, help_text="Rows near this in meaning. Answers with a job.")
    example = serializers.IntegerField(required=False, help_text="Rows near the row with this number.")
    rule = SliceRuleSerializer(required=False)
    breadth = serializers.ChoiceField(list(BREADTHS), default="normal")


class DescribingSliceSerializer(serializers.Serializer):
    job = serializers.IntegerField(help_text="When it is done, its result holds the `slice`.")


class SliceChangeSerializer(serializers.Serializer):
    name = serializers.CharField(required=False)
    dismissed = serializers.BooleanField(required=False)


class SliceMergeSerializer(serializers.Serializer):
    slices = serializers.ListField(child=serializers.IntegerField(min_value=1, max_value=2**63 - 1), max_length=100)
    name = serializers.CharField(default="", allow_blank=True)


class SliceRowFilterSerializer(serializers.Serializer):
    show = serializers.ChoiceField(list(SHOW), default="all")


class Slices(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW, "POST": Can.EDIT}

    @extend_schema(
        summary="List an analysis's slices, most important first",
        parameters=[SliceListingSerializer],
        responses=pages_of(SliceSerializer),
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        everything = self.query(SliceListingSerializer)["all"]
        listed = for_listing(self.subject.slices.all() if everything else slices_of(self.subject))
        return self.pages(listed, SliceSerializer)

    @extend_schema(
        summary="Make a slice from a description, an example or a rule",
        request=NewSliceSerializer,
        responses={201: SliceSerializer, 202: DescribingSliceSerializer},
    )
    def post(self, request: Request, **kwargs: Any) -> Response:
        wanted = self.body(NewSliceSerializer)
        breadth = wanted.pop("breadth")
        if len(wanted) != 1:
            raise BadInput("Send exactly one of “description”, “example” and “rule”.")
        if "description" in wanted:
            return Response({"job": actions.describe(self.user, self.subject, wanted["description"], breadth).pk}, 202)
        if "example" in wanted:
            made = actions.from_example(self.user, self.subject, wanted["example"], breadth)
        else:
            made = actions.from_rule(self.user, self.subject, wanted["rule"])
        return Response(SliceSerializer(made).data, 201)


class MergeSlices(Resource[Analysis]):
    model = ANALYSES
    rules = {"POST": Can.EDIT}

    @extend_schema(summary="Merge slices", request=SliceMergeSerializer, responses={201: SliceSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        wanted = self.body(SliceMergeSerializer)
        merged = actions.merge_slices(self.user, self.subject, wanted["slices"], wanted["name"])
        return Response(SliceSerializer(merged).data, 201)


class OneSlice(Resource[Slice]):
    model = SLICES
    rules = {"GET": Can.VIEW, "PATCH": Can.EDIT}

    @extend_schema(summary="A slice", responses=SliceSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(SliceSerializer(self.subject).data)

    @extend_schema(summary="Rename or dismiss a slice", request=SliceChangeSerializer, responses=SliceSerializer)
    def patch(self, request: Request, **kwargs: Any) -> Response:
        actions.update_slice(self.user, self.subject, **self.body(SliceChangeSerializer, partial=True))
        return self.get(request)


class SplitSlice(Resource[Slice]):
    model = SLICES
    rules = {"POST": Can.EDIT}

    @extend_schema(summary="Split a merged slice into its parts", request=None, responses=SliceSerializer(many=True))
    def post(self, request: Request, **kwargs: Any) -> Response:
        return Response(SliceSerializer(actions.split_slice(self.user, self.subject), many=True).data)


class SliceRows(Resource[Slice]):
    model = SLICES
    rules = {"GET": Can.VIEW}

    @extend_schema(
        summary="A slice's rows, with their texts",
        parameters=[SliceRowFilterSerializer],
        responses=pages_of(ExampleSerializer),
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        rows = rows_of(self.subject, **self.query(SliceRowFilterSerializer))
        return self.pages(ExamplePages(self.subject.analysis, rows), ExampleSerializer)


class SliceSelections(Resource[Slice]):
    model = SLICES
    rules = {"POST": Can.EDIT}

    @extend_schema(
        summary="Select a slice's rows for a queue or a suite",
        request=SliceRowFilterSerializer,
        responses={201: ChosenExamplesSerializer},
    )
    def post(self, request: Request, **kwargs: Any) -> Response:
        selection = actions.select_slice(self.user, self.subject, **self.body(SliceRowFilterSerializer))
        return Response(ChosenExamplesSerializer(selection).data, 201)


urlpatterns = [
    path("analyses/<int:pk>/slices/", Slices.as_view(), name="slices"),
    path("analyses/<int:pk>/slices/merge/", MergeSlices.as_view(), name="slices-merge"),
    path("slices/<int:pk>/", OneSlice.as_view(), name="slice"),
    path("slices/<int:pk>/split/", SplitSlice.as_view(), name="slice-split"),
    path("slices/<int:pk>/rows/", SliceRows.as_view(), name="slice-rows"),
    path("slices/<int:pk>/selections/", SliceSelections.as_view(), name="slice-selections"),
]
