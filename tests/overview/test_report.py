import json
import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from seal_overview.actions.report_links import share_report
from seal_overview.models import ReportLink
from seal_overview.queries.report import report_of
from suites.actions.runs import start_run
from tests.support.site import api_for, client_for, run_jobs
from tests.support.slices import World, world_analysis
from tests.support.suites import KNOWN_FAILURES, decide, make_suite

HOSTILE = "</style><script>alert(1)</script>"


@pytest.fixture
def weak_on_never(project):
    world = World()
    wrong = world.wrong(world.never, inside=0.8)
    return world, wrong, world_analysis(project, world, wrong)


def test_it_gives_the_accuracy_and_the_weak_slice(project, owner, weak_on_never):
    world, wrong, _ = weak_on_never
    model = api_for(owner).get(f"/api/v1/projects/{project.pk}/report/").json()["model"]
    assert (model["rows"], model["errors"]) == (len(wrong), wrong.sum())
    assert model["accuracy"] == pytest.approx(1 - wrong.mean())
    weakest = model["weak_slices"][0]
    assert (weakest["rows"], weakest["errors"]) == (world.never.sum(), wrong[world.never].sum())
    assert "never again" in weakest["example"]["text"]
    assert weakest["example"]["labels"] != weakest["example"]["predicted"]

    page, quoted = client_for(owner), weakest["example"]["text"]
    for address in ("report/", "report/download/"):
        assert quoted in page.get(f"/projects/{project.pk}/{address}").text
        assert quoted not in page.get(f"/projects/{project.pk}/{address}?examples=no").text

    decide(project, {world.texts[0]: "ambiguous"})
    assert "latest reviews (1 of them)" in report_of(project).model.caveats[-1]


def test_it_gives_the_reviews_and_the_builds(project, owner):
    suite = make_suite(project)
    decide(project, {"Lovely staff.": "negative", "Cold and greasy.": "ambiguous"})
    assert report_of(project).suites[0].passed is None
    start_run(owner, suite, run=project.runs.get())
    run_jobs()
    report = report_of(project)
    assert (report.labels.rows, report.labels.reviewed, report.labels.corrected, report.labels.set_aside) == (
        6,
        6,
        1,
        1,
    )
    [found] = report.suites
    assert (found.builds, found.model, report.has_known_failures) == ([True], "First model", True)
    assert sum(test["cases"] * test["failure_rate"] for test in found.worst_tests) >= len(KNOWN_FAILURES)


def test_an_empty_project_has_a_report_that_says_so(project, owner):
    page = client_for(owner).get(f"/projects/{project.pk}/report/").text
    assert all(line in page for line in ("No model has been analysed", "no data yet", "No regression suite"))


def test_a_link_shows_the_report_as_it_was_until_it_is_revoked(project, owner):
    lead = api_for(owner)
    made = lead.post(f"/api/v1/projects/{project.pk}/report-links/", {"days": 7}, format="json").json()
    project.name = "Renamed"
    project.save()
    shown = Client().get(made["link"])
    assert "Reviews" in shown.text and "Renamed" not in shown.text
    assert owner.email not in shown.text and not shown.cookies
    assert shown.headers["Cache-Control"] == "no-store"
    [listed] = lead.get(f"/api/v1/projects/{project.pk}/report-links/").json()["results"]
    assert listed == {key: value for key, value in made.items() if key != "link"}

    assert lead.delete(f"/api/v1/report-links/{made['id']}/").status_code == 204
    gone = Client().get(made["link"])
    assert gone.status_code == 404 and "expired or was revoked" in gone.text


def test_a_link_expires(project, owner):
    _, address = share_report(owner, project)
    assert Client().get(address).status_code == 200
    ReportLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert Client().get(address).status_code == 404


def test_the_file_needs_nothing_else_and_runs_nothing(project, owner):
    project.name = project.description = HOSTILE
    project.save()
    file = api_for(owner).get(f"/api/v1/projects/{project.pk}/report/?format=html")
    assert re.fullmatch(r'attachment; filename="[\w-]+\.html"', file.headers["Content-Disposition"])
    assert "<script" not in file.text and file.text.count("</style>") == 1
    assert all(address.startswith("data:") for address in re.findall(r'(?:href|src)="([^"]*)', file.text))
    assert "url(" not in file.text.replace('url("data:', "")


def test_another_projects_analysis_is_not_found(weak_on_never, outsider):
    other = api_for(outsider)
    own = other.post("/api/v1/projects/", {"name": "Mine", "mode": "single", "labels": ["a"]}, format="json").json()
    assert other.get(f"/api/v1/projects/{own['id']}/report/?analysis={weak_on_never[2].pk}").status_code == 404


def test_the_command_writes_the_page_and_the_figures(project, tmp_path, capsys):
    make_suite(project)
    call_command("report", "Reviews", "--output", tmp_path / "report.html", "--json")
    assert json.loads(capsys.readouterr().out)["labels"]["reviewed"] == 6
    assert "6 of 6 rows" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_link_holds_the_analysis_on_the_screen_and_no_address(project, owner, weak_on_never):
    *_, analysis = weak_on_never
    analysis.slices.update(name="customer is “someone@example.com”")
    analysis.preliminary = True
    analysis.save()
    page = client_for(owner).get(f"/projects/{project.pk}/report/").text
    assert f"report/share/?analysis={analysis.pk}" in page
    shared = Client().get(share_report(owner, project)[1]).text
    assert "customer is “…”" in shared and "example.com" not in shared
    assert "This is a first look" in shared
