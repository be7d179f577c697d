"""What earlier versions stored must open in this one. The files in tests/stored are never edited."""

import json
import re
import zipfile

import pytest

from annotations.models.answers import Answer
from seal_platform.corpus.models.items import Item
from seal_platform.jobs.models import ACTIVE, Job, Lane
from seal_platform.jobs.runner import drain
from seal_platform.operations.restoring import restore
from seal_platform.projects.models import User
from seal_runner.files import digest, read_suite
from suites.models.versions import SuiteVersion
from suites.queries.versions import load_version
from tests.release import observed
from tests.release.pieces import breaks
from tests.release.stored import RELEASES, STORED
from tests.release.surroundings import Api, surroundings
from tests.support.routes import all_routes
from tests.support.runner import run_suite
from tests.support.site import api_for, client_for

# Django makes these again by itself, and sign-ins, receipts for forms and workers' signs of life do not last.
# The text index is built again.
PASSING_TABLES = re.compile(
    r"auth_\w+|django_(content_type|migrations|session)|jobs_worker|projects_submission|corpus_indexpart"
)
# Figures that a release got wrong. Its first review found 9 wrong labels, and showed a second queue's labels for 2.
CORRECTED = {"release-2": {"queues/1/verdicts/": [16, 16, 9, 4]}}
each_release = pytest.mark.parametrize("release", RELEASES, ids=str)
*OLDER_SITES, NEWEST_SITE = sorted(STORED.glob("site-*.zip"))
SITES = [*(pytest.param(path, marks=pytest.mark.sqlite_suffices) for path in OLDER_SITES), NEWEST_SITE]


@pytest.mark.parametrize("backup", SITES, ids=lambda path: path.stem)
def test_a_stored_site_opens_whole(backup, transactional_db):
    manifest, _ = restore(backup)
    assert Answer.objects.count() == manifest["rows"]["annotations_answer"] > 0
    assert set(Item.objects.exclude(gold_by="")) == set(Item.objects.exclude(gold_status=""))
    assert set(Item.objects.filter(gold_by="verdict")) <= set(Item.objects.filter(tasks__verdict_status__gt=""))
    for version in SuiteVersion.objects.all():
        assert digest(load_version(version)) == version.digest
        suite = version.suite
        assert [(one.run, one.result) for one in suite.baseline_builds.all()] == (
            [(suite.baseline_run, suite.baseline_result)] if suite.baseline_run or suite.baseline_result else []
        )
    admin = User.objects.get(is_admin=True)
    clients, opened = (client_for(admin), api_for(admin)), 0
    for route in all_routes():
        if "GET" in route.rules and route.subjects is not None and (subject := route.subjects.order_by("pk").first()):
            response = clients[route.is_api].get(route.path(subject.pk))
            opened += response.status_code == 200
            assert response.status_code < 500, route.pattern
    assert opened > 50
    with zipfile.ZipFile(backup) as archive:
        assert json.loads(archive.read("manifest.json"))["files"] > 0


@pytest.mark.parametrize("folder", sorted(STORED.glob("suite-*")), ids=lambda path: path.name)
def test_a_stored_suite_still_gates(folder, tmp_path):
    assert run_suite(folder, "--predictions", folder / "predictions.jsonl").status == 0
    worse = tmp_path / "worse.jsonl"
    worse.write_text(
        "\n".join(json.dumps({"input": each, "label": "positive"}) for each in read_suite(folder).inputs())
    )
    assert run_suite(folder, "--predictions", worse).status == 1


@each_release
def test_a_release_left_every_table_filled_and_every_kind_of_test(release):
    with zipfile.ZipFile(release.site) as archive:
        rows = json.loads(archive.read("manifest.json"))["rows"]
    assert [table for table, count in rows.items() if not count] == []
    assert all(map(PASSING_TABLES.fullmatch, release.read("tables")["not in a backup"]))
    assert {test.kind for test in read_suite(release.suite).tests} == {"mft", "inv", "dir"}


@each_release
@pytest.mark.models
@pytest.mark.long
def test_a_stored_site_gives_its_figures_and_goes_on_working(release, transactional_db, tmp_path):
    restore(release.site)
    api, figures = Api(User.objects.get(is_admin=True)), release.read("figures")
    today = observed.figures(api)
    assert {route: today.get(route) for route in figures} == figures | CORRECTED.get(str(release), {})

    queued = list(Job.objects.filter(state__in=ACTIVE))
    # Restoring cancels the job of a backup.
    assert {job.kind for job in queued} == set(release.read("jobs")["job kinds"]) - {"backup"}
    assert {job.kind for job in queued if job.state == "waiting"} == {"model_run", "analysis.analyse"}
    with surroundings(release.surroundings, tmp_path, api):
        # Further maps and names would take most of the time, and one of each is stored.
        drain(Job.objects.exclude(lane=Lane.BACKGROUND, pk__gt=max(job.pk for job in queued)))
        assert not list(Job.objects.filter(state="failed").values("kind", "error"))
        assert {observed.job_record(api, job)["state"] for job in queued} == {"done"}
        assert breaks(release.read("job_results"), observed.job_results(api, queued)) == []
        again = observed.analysed_again(api, figures)
    assert again == release.read("analysed_again")
