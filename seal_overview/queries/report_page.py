"""The report as one HTML file, which needs nothing from the site."""

import base64
from hashlib import sha256
from pathlib import Path

from django.contrib.staticfiles import finders
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from seal_overview.queries.report import OnePageReport


def _static_file(name: str) -> str:
    return Path(str(finders.find(name))).read_text(encoding="utf-8")


def standalone_page(report: OnePageReport) -> str:
    context = {
        "report": report,
        "style": _static_file("seal/seal.css") + _static_file("seal_overview/report.css"),
        "logo": base64.b64encode(_static_file("seal/logo.svg").encode()).decode(),
    }
    return render_to_string("seal_overview/report/standalone.html", context)


def file_name(report: OnePageReport) -> str:
    return f"{slugify(report.project, allow_unicode=True)[:80] or 'project'}-report-{report.date}.html"


def as_download(report: OnePageReport) -> HttpResponse:
    disposition = content_disposition_header(True, file_name(report)) or "attachment"
    return HttpResponse(standalone_page(report), headers={"Content-Disposition": disposition})


def as_public_page(page: str) -> HttpResponse:
    """Under a policy that allows the page's own stylesheet, and no script at all."""
    style = page.partition("<style>")[2].partition("</style>")[0]
    digest = base64.b64encode(sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store", "X-Robots-Tag": "noindex"}
    return HttpResponse(page, headers=headers)
