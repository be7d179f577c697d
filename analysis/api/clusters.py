from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.actions.clusters import merge_clusters, recluster, update_cluster
from analysis.models.analyses import Analysis
from analysis.models.clusters import Cluster
from analysis.queries.analyses import ANALYSES
from analysis.queries.clusters import CLUSTERS, controls
from seal_analysis.clustering import ClusterOptions
from seal_platform.projects.access import Can
from seal_platform.projects.resources import Resource, pages_of


class ClusterSerializer(serializers.ModelSerializer):
    rows = serializers.ListField(child=serializers.IntegerField())
    keywords = serializers.ListField(child=serializers.CharField())
    matching_accuracy = serializers.FloatField(allow_null=True)

    class Meta:
        model = Cluster
        fields = [
            *["id", "analysis", "name", "name_source", "named_by", "keywords", "error_type", "rows", "errors"],
            *["mean_loss", "matching_rows", "matching_accuracy", "stability", "merged", "dismissed"],
        ]


class ClusterChangeSerializer(serializers.Serializer):
    name = serializers.CharField(required=False)
    dismissed = serializers.BooleanField(required=False)


class ClusterMergeSerializer(serializers.Serializer):
    clusters = serializers.ListField(child=serializers.IntegerField(min_value=1, max_value=2**63 - 1), max_length=1000)
    name = serializers.CharField(default="", allow_blank=True)


class ClusteringSerializer(serializers.Serializer):
    quantile = serializers.FloatField(default=None, allow_null=True, help_text="Null takes in the errors.")
    count = serializers.IntegerField(default=None, allow_null=True, help_text="Null is √(n/2), split until under 25.")
    enabled = serializers.BooleanField(default=True, help_text="False gives one group for each error type.")
    keep_edits = serializers.BooleanField(default=True, write_only=True)
    lowest_quantile = serializers.FloatField(read_only=True)
    high_loss_rows = serializers.IntegerField(read_only=True)
    d_max = serializers.FloatField(read_only=True, allow_null=True)
    note = serializers.CharField(read_only=True, help_text="Why the number of clusters is not `count`, if it is not.")


class Clusters(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW}

    @extend_schema(summary="List an analysis's clusters", responses=pages_of(ClusterSerializer))
    def get(self, request: Request, **kwargs: Any) -> Response:
        return self.pages(self.subject.clusters.all(), ClusterSerializer)


class Clustering(Resource[Analysis]):
    model = ANALYSES
    rules = {"GET": Can.VIEW, "PUT": Can.EDIT}

    @extend_schema(summary="The clustering controls, and the clusters' stability", responses=ClusteringSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(ClusteringSerializer(controls(self.subject)).data)

    @extend_schema(summary="Cluster again", request=ClusteringSerializer, responses=ClusteringSerializer)
    def put(self, request: Request, **kwargs: Any) -> Response:
        wanted = self.body(ClusteringSerializer)
        keep_edits = wanted.pop("keep_edits")
        recluster(self.user, self.subject, ClusterOptions(**wanted), keep_edits)
        return self.get(request)


class Merge(Resource[Analysis]):
    model = ANALYSES
    rules = {"POST": Can.EDIT}

    @extend_schema(summary="Merge clusters", request=ClusterMergeSerializer, responses=ClusterSerializer)
    def post(self, request: Request, **kwargs: Any) -> Response:
        wanted = self.body(ClusterMergeSerializer)
        merged = merge_clusters(self.user, self.subject, wanted["clusters"], wanted["name"])
        return Response(ClusterSerializer(merged).data)


class OneCluster(Resource[Cluster]):
    model = CLUSTERS
    rules = {"GET": Can.VIEW, "PATCH": Can.EDIT}

    @extend_schema(summary="A cluster", responses=ClusterSerializer)
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(ClusterSerializer(self.subject).data)

    @extend_schema(summary="Rename or dismiss a cluster", request=ClusterChangeSerializer, responses=ClusterSerializer)
    def patch(self, request: Request, **kwargs: Any) -> Response:
        update_cluster(self.user, self.subject, **self.body(ClusterChangeSerializer, partial=True))
        return self.get(request)


urlpatterns = [
    path("analyses/<int:pk>/clusters/", Clusters.as_view(), name="clusters"),
    path("analyses/<int:pk>/clusters/merge/", Merge.as_view(), name="clusters-merge"),
    path("analyses/<int:pk>/clustering/", Clustering.as_view(), name="clustering"),
    path("clusters/<int:pk>/", OneCluster.as_view(), name="cluster"),
]
