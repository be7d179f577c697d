import json

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from seal_analysis.pictures import EndpointPainter
from seal_platform.errors import MissingExtra
from seal_platform.extras import MODULES
from seal_platform.jobs.artifacts import save_file
from seal_platform.jobs.models import Job
from seal_platform.jobs.worker import report_alive
from seal_platform.operations.doctor import CHECKS, Caution
from seal_platform.projects.actions.site import update_site
from tests.support.site import api_for, client_for
from tests.support.stand_ins import serving


def test_health_and_readiness_need_no_account(db):
    assert [Client().get(path).json() for path in ("/healthz", "/readyz")] == [{"status": "ok"}] * 2


def test_metrics_count_jobs_workers_and_requests_without_their_secrets(admin, project):
    Job.objects.create(project=project, kind="import", lane="files", title="Waiting")
    report_alive("one")
    Client().get("/join/a-secret/")
    text = api_for(admin).get("/metrics", headers={"Accept": "text/plain"}).text
    values = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert (values["seal_jobs", "files", "queued"], values[("seal_workers",)]) == (1, 1)
    assert values["seal_request_seconds_count", "GET", "/join/<str:secret>/", "404"] >= 1
    assert "a-secret" not in text


def test_the_doctor_finds_storage_that_is_not_shared(project, capsys):
    def states():
        return {check["name"]: check["state"] for check in json.loads(capsys.readouterr().out)["checks"]}

    artifact = save_file(project, "upload", b"text")
    call_command("doctor", "--json")
    assert states().items() >= {"database": "ok", "storage": "ok", "workers": "warning"}.items()
    default_storage.delete(artifact.path)
    with pytest.raises(SystemExit, match="1"):
        call_command("doctor", "--json")
    assert states()["storage"] == "problem"


def test_an_image_endpoint_without_its_extra_is_named_by_the_doctor_and_is_not_called(admin, monkeypatch):
    with serving(lambda request: {}) as service:
        update_site(admin, images_url=service.url, images_model="painter")
        assert "is installed" in CHECKS["pictures"]()
        monkeypatch.setitem(MODULES, "image-endpoint", ["no_such_library"])
        with pytest.raises(Caution, match="“image-endpoint” extra"):
            CHECKS["pictures"]()
        with pytest.raises(MissingExtra, match="“image-endpoint” extra"):
            EndpointPainter(service.url, "painter").paint("custard")
    assert not service.requests


def test_a_lane_that_no_worker_takes_is_named(admin, project):
    report_alive("gpu", ["long"])
    jobs = [
        Job.objects.create(project=project, kind="import", lane=lane, title="Waiting") for lane in ("long", "files")
    ]
    assert [job.lacks_worker for job in jobs] == [False, True]
    health = api_for(admin).get("/api/v1/site/health/").json()
    [workers] = [check for check in health["checks"] if check["name"] == "workers"]
    assert (health["healthy"], workers["state"]) == (True, "warning")
    assert "seal worker --lane short --lane files --lane background" in workers["message"]
    assert "--lane files" in client_for(admin).get("/site/health/").text
