import json
import threading
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection

from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.artifacts import save_file
from seal_platform.operations import tables
from seal_platform.operations.backups import write_backup
from seal_platform.operations.restoring import restore
from seal_platform.projects.actions.projects import create_project, delete_project
from seal_platform.projects.models import Project
from suites.actions.suites import create_suite, delete_suite
from tests.support.routes import sample_project
from tests.support.site import api_for, client_for, make_version, run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {
            name: [json.loads(line) for line in archive.open(name)]
            if name.startswith("tables/")
            else archive.read(name)
            for name in archive.namelist()
            if name != "manifest.json"
        }


def test_a_site_moves_from_sqlite_and_back_unchanged(admin, seal, tmp_path):
    """The second site is always on SQLite, so with DATABASE_URL set this crosses databases both ways."""
    project = sample_project(admin)
    make_version(project, [NewRow("NA \u2028 😀 \\ '", [], "007", {"2024": "null", "n": None}), NewRow("No label")])
    api, session = api_for(admin), client_for(admin)
    assert write_backup(tmp_path / "first.zip")["files"] > 0
    assert seal("restore", "first.zip").returncode == 0
    assert json.loads(seal("backup", "second.zip", "--json").stdout)["missing_files"] == []

    pk, paths = project.pk, list(project.artifacts.values_list("path", flat=True))
    delete_project(admin, project)
    assert not any(map(default_storage.exists, paths))
    default_storage.save(paths[0], ContentFile(b"cut short"))
    with pytest.raises(Conflict, match="--replace"):
        restore(tmp_path / "second.zip")
    _, saved = restore(tmp_path / "second.zip", replace=True)
    assert saved.exists()

    write_backup(tmp_path / "third.zip")
    assert contents(tmp_path / "third.zip") == contents(tmp_path / "first.zip")
    assert api.get(f"/api/v1/projects/{pk}/analyses/").json()["results"]
    assert session.get("/").status_code == 302
    assert create_project(admin, "After").pk > pk


def test_a_backup_is_one_moment_and_holds_nobody_up(project, owner, tmp_path, monkeypatch):
    dump = tables.dump

    def write():
        create_project(owner, "Made meanwhile", labels=["late"])
        connection.close()

    def dump_while_someone_writes(model):
        yield from dump(model)
        if model._meta.db_table == "projects_project":
            writer = threading.Thread(target=write)
            writer.start()
            writer.join()

    monkeypatch.setattr(tables, "dump", dump_while_someone_writes)
    rows = write_backup(tmp_path / "site.zip")["rows"]
    assert Project.objects.count() == 2
    assert (rows["projects_project"], rows["projects_membership"], rows["projects_label"]) == (1, 1, 2)


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            if (content := change(name, old.read(name))) is not None:
                new.writestr(name, content)
    return target


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda name, content: content.replace(b'"format": 1', b'"format": 99'), "newer version"),
        (lambda name, content: None if name == "manifest.json" else content, "not a backup"),
        (lambda name, content: None if "projects_label" in name else content, "damaged"),
        (lambda name, content: content.splitlines()[0] if "projects_user." in name else content, "damaged"),
    ],
)
def test_a_bad_backup_is_refused_and_nothing_is_replaced(project, owner, tmp_path, change, message):
    write_backup(tmp_path / "good.zip")
    create_project(owner, "Newer work")
    with pytest.raises(BadInput, match=message):
        restore(rewritten(tmp_path / "good.zip", tmp_path / "bad.zip", change), replace=True)
    assert Project.objects.count() == 2


@pytest.mark.sqlite_suffices
def test_an_upgrade_saves_the_tables_first_and_that_backup_restores(seal, tmp_path):
    """A site that lacks one app's migrations stands for one made by an earlier version."""
    seal("token", "early@example.com")
    assert seal("migrate", "suites", "zero").returncode == 0
    assert "Upgrading the database" in seal("token", "late@example.com").stderr
    [saved] = (tmp_path / "home" / "backups").iterdir()
    assert "tables/suites_suite.jsonl" not in contents(saved)

    restore(saved)
    with connection.cursor() as cursor:
        cursor.execute("SELECT email FROM projects_user")
        assert cursor.fetchall() == [("early@example.com",)]


def test_an_administrator_backs_up_from_the_page_and_the_api_lists_it(admin, project, settings, tmp_path):
    settings.SEAL_HOME = tmp_path
    assert "Backing up the site" in client_for(admin).post("/site/health/", follow=True).text
    assert not api_for(admin).get("/api/v1/site/backups/").json()["results"]
    run_jobs()
    page = client_for(admin).get("/site/health/").text
    assert "seal restore FILE" in page and "postgres://" not in page
    [listed] = api_for(admin).get("/api/v1/site/backups/").json()["results"]
    assert listed["file"] in page
    assert project.name in str(contents(listed["file"])["tables/projects_project.jsonl"])
    assert api_for(admin).post("/api/v1/site/backups/").json()["size"] > 0
    verbs = [event["verb"] for event in api_for(admin).get("/api/v1/site/events/").json()["results"]]
    assert verbs.count("site.backed_up") == 2


def test_a_backup_job_can_be_followed_and_cancelled_and_does_not_run_again_when_it_is_restored(
    admin, owner, settings, tmp_path
):
    settings.SEAL_HOME = tmp_path
    api = api_for(admin)

    def start():
        return f"/api/v1/site/jobs/{api.post('/api/v1/site/backups/', {'background': True}).json()['id']}/"

    assert (first := start()) == start()
    assert api_for(owner).get(first).status_code == 403
    assert api.get(first.replace("site/", "")).status_code == 404
    assert api.post(f"{first}cancel/").json()["state"] == "cancelled"
    second = start()
    run_jobs()
    [saved] = (tmp_path / "backups").iterdir()
    assert api.get(second).json()["result"]["file"] == str(saved)
    restore(saved, replace=True)
    assert api.get(second).json()["state"] == "cancelled"


def test_a_restore_removes_the_files_that_it_replaces_and_reuses_no_id(project, owner, tmp_path):
    kept = save_file(project, "kept", b"kept")
    deleted_before = create_suite(owner, project, "Deleted before the backup")
    delete_suite(owner, deleted_before)
    write_backup(tmp_path / "site.zip")
    made_after, replaced = create_suite(owner, project, "Made after it"), save_file(project, "replaced", b"replaced")
    restore(tmp_path / "site.zip", replace=True)
    assert [default_storage.exists(each.path) for each in (kept, replaced)] == [True, False]
    assert create_suite(owner, project, "New").pk > made_after.pk

    with connection.cursor() as cursor:
        cursor.execute(
            *connection.ops.sequence_reset_by_name_sql(no_style(), [{"table": "suites_suite", "column": "id"}])
        )
    restore(tmp_path / "site.zip", replace=True)
    assert create_suite(owner, project, "On another site").pk > deleted_before.pk
