"""What earlier versions stored must open in this one. The files in tests/stored are never edited."""

import json
import zipfile

import pytest

from annotations.models.answers import Answer
from seal_platform.operations.restoring import restore
from seal_platform.projects.models import User
from seal_runner.files import digest, read_suite
from suites.models.versions import SuiteVersion
from suites.queries.versions import load_version
from tests.support.processes import CHECKOUT
from tests.support.routes import all_routes
from tests.support.runner import run_suite
from tests.support.site import api_for, client_for

STORED = CHECKOUT / "tests" / "stored"


@pytest.mark.parametrize("backup", sorted(STORED.glob("site-*.zip")), ids=lambda path: path.stem)
def test_a_stored_site_opens_whole(backup, transactional_db):
    manifest, _ = restore(backup)
    assert Answer.objects.count() == manifest["rows"]["annotations_answer"] > 0
    for version in SuiteVersion.objects.all():
        assert digest(load_version(version)) == version.digest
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
