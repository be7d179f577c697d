from dataclasses import asdict

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from seal_overview.actions.report_links import LINK_DAYS, revoke_link, share_report
from seal_overview.models import ReportLink
from seal_overview.queries.report import report_of
from seal_overview.queries.report_links import open_links
from seal_overview.queries.report_page import as_download
from seal_platform.projects.access import Can
from seal_platform.projects.models import Project
from seal_platform.projects.resources import Resource, pages_of
from seal_platform.web.links import absolute_url


class ReportChoicesSerializer(serializers.Serializer):
    analysis = serializers.IntegerField(default=None, help_text="The one to describe. Default: the home page’s.")
    with_examples = serializers.BooleanField(default=True, help_text="Quote one text for each weak slice.")


class ReportQuerySerializer(ReportChoicesSerializer):
    format = serializers.ChoiceField(["json", "html"], default="json")


class NewReportLinkSerializer(ReportChoicesSerializer):
    days = serializers.IntegerField(min_value=1, max_value=365, default=LINK_DAYS)


class ReportLinkSerializer(serializers.ModelSerializer):
    link = serializers.URLField(required=False, help_text="Only when the link is made.")

    class Meta:
        model = ReportLink
        fields = ["id", "with_examples", "created_at", "expires_at", "link"]


class ProjectReport(Resource[Project]):
    model = Project
    rules = {"GET": Can.VIEW}

    @extend_schema(parameters=[ReportQuerySerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """The project's findings, as JSON or as one HTML file."""
        choices = self.query(ReportQuerySerializer)
        as_html = choices.pop("format") == "html"
        report = report_of(self.project, **choices)
        return as_download(report) if as_html else Response(asdict(report))


class ReportLinks(Resource[Project]):
    model = Project
    rules = {"GET": Can.MANAGE, "POST": Can.MANAGE}

    @extend_schema(responses=pages_of(ReportLinkSerializer))
    def get(self, request: Request, pk: int) -> Response:
        """List the links to the report that still work."""
        return self.pages(open_links(self.project), ReportLinkSerializer)

    @extend_schema(request=NewReportLinkSerializer, responses={201: ReportLinkSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make a link that shows the report, as it stands now, to people with no account."""
        link, address = share_report(self.user, self.project, **self.body(NewReportLinkSerializer))
        return Response({**ReportLinkSerializer(link).data, "link": absolute_url(address, request)}, status=201)


class ReportLinkDetail(Resource[ReportLink]):
    model = ReportLink
    rules = {"DELETE": Can.MANAGE}

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Revoke a link to the report."""
        revoke_link(self.user, self.subject)
        return Response(status=204)


urlpatterns = [
    path("projects/<int:pk>/report/", ProjectReport.as_view()),
    path("projects/<int:pk>/report-links/", ReportLinks.as_view()),
    path("report-links/<int:pk>/", ReportLinkDetail.as_view()),
]
