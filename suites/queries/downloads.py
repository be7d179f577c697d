"""Versions and builds as files, the same from a page and from the API."""

import io

from django.http import FileResponse

from seal_platform.errors import BadInput
from seal_platform.jobs.artifacts import open_file
from seal_runner.reports.data import render_json
from seal_runner.reports.junit import render_junit
from seal_runner.reports.markdown import render_markdown
from seal_runner.reports.page import render_html
from seal_runner.textio import encode, json_line
from suites.export.tables import TABLES
from suites.models.results import SuiteResult
from suites.models.versions import SuiteVersion
from suites.queries.baselines import run_predictions
from suites.queries.results import load_report
from suites.queries.versions import load_version

VERSION_FORMATS = ["zip", *TABLES, "predictions"]
REPORTS = {
    "html": ("HTML page", ".html", render_html),
    "markdown": ("Markdown", ".md", render_markdown),
    "junit": ("JUnit XML", ".xml", render_junit),
    "json": ("JSON", ".json", render_json),
}


def version_download(version: SuiteVersion, form: str) -> FileResponse:
    if form == "zip":
        return FileResponse(open_file(version.archive), as_attachment=True, filename=version.archive.name)
    if form == "predictions":
        return _attachment(_baseline_predictions(version), "predictions.jsonl")
    if form not in TABLES:
        raise BadInput(f"“{form}” is not a format. Choose from: {', '.join(VERSION_FORMATS)}.")
    table = TABLES[form]
    return _attachment(table.write(load_version(version)), version.archive.name.removesuffix(".zip") + table.suffix)


def _baseline_predictions(version: SuiteVersion) -> bytes:
    """A file on which the version passes, to try the runner with before a model is wired up."""
    if not (version.has_predictions and version.baseline_run):
        raise BadInput(f"The baseline of {version} is not a model run that covers all of its cases.")
    suite = load_version(version)
    found = run_predictions(version.baseline_run, suite)
    return encode("".join(json_line({"input": one, **found[one].as_record()}) for one in suite.inputs()))


def report_download(result: SuiteResult, form: str) -> FileResponse:
    if form not in REPORTS:
        raise BadInput(f"“{form}” is not a report. Choose from: {', '.join(REPORTS)}.")
    _, suffix, render = REPORTS[form]
    return _attachment(encode(render(load_report(result))), f"build-{result.pk}{suffix}")


def _attachment(content: bytes, name: str) -> FileResponse:
    return FileResponse(io.BytesIO(content), as_attachment=True, filename=name)
