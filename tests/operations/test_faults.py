"""Real processes, really killed."""

import os
import shutil
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests
from django.db import connection

from tests.support.live_site import Api, LiveSite, job_processes
from tests.support.processes import CHECKOUT
from tests.support.services import wait_until

# As a `sitecustomize`: each attempt at a job gets further than the last, and then waits to be killed.
NEVER_FINISHING = """
import sys, threading

if "seal_platform.jobs.child" in sys.orig_argv:
    import django

    django.setup()
    from seal_platform.jobs import context

    def progress(self, done=0, total=0, note="", report=context.JobContext.progress):
        report(self, done, total, note)
        if total and done / total >= min(0.4 * self.job.attempt, 1):
            threading.Event().wait()

    context.JobContext.progress, context.REPORT_EVERY_SECONDS = progress, 0
"""


def write_rows(path, count, padding=""):
    lines = (
        f"review number {n} was {('bad', 'good')[n % 2]}{padding},{('negative', 'positive')[n % 2]}"
        for n in range(count)
    )
    path.write_text("\n".join(["text,label", *lines]))
    return path


def open_queue(api, tmp_path, rows=400):
    project = api.new_project()
    upload = api.upload(project, write_rows(tmp_path / "rows.csv", rows))
    assert api.wait(upload["job"])["state"] == "done"
    body = {"name": "All", "dataset": upload["id"], "answers_per_item": 1}
    return project, api("POST", f"projects/{project}/queues/", body)["id"]


def answer_next(api, queue):
    """The task, once its answer is acknowledged; otherwise the response that refused."""
    response = api.send("POST", f"queues/{queue}/next/")
    if response.status_code == 200:
        task = response.json()["task"]
        response = api.send("POST", f"tasks/{task}/answers/", {"labels": ["positive"]})
        if response.status_code == 201:
            return task
    return response


def stored_tasks(api, queue):
    return [answer["task"] for answer in api.all(f"queues/{queue}/answers/")]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_killing_the_server_loses_no_acknowledged_answer(migrated_home, tmp_path):
    with LiveSite(migrated_home) as site:
        server, api = site.serve("web"), site.admin()
        site.start("worker", "--lane", "files")
        _, queue = open_queue(api, tmp_path)
        acknowledged = []

        def label():
            with suppress(requests.RequestException):
                while isinstance(task := answer_next(api, queue), int):
                    acknowledged.append(task)

        labelling = threading.Thread(target=label)
        labelling.start()
        wait_until(lambda: len(acknowledged) >= 20, "some answers")
        server.kill()
        server.wait()
        labelling.join()

        site.serve("web")
        stored = stored_tasks(api, queue)
        assert stored[: len(acknowledged)] == acknowledged
        assert len(set(stored)) == len(stored) <= len(acknowledged) + 1


def test_an_import_survives_its_process_and_then_its_worker_being_killed(migrated_home, tmp_path):
    with LiveSite(migrated_home, SEAL_JOB_TIMEOUT="6") as site:
        site.serve("web")
        api = site.admin()
        project = api.new_project()
        upload = api.upload(project, write_rows(tmp_path / "rows.csv", 60_000))
        assert api("GET", f"jobs/{upload['job']}/")["lacks_worker"]

        def stored_more_than(fraction):
            job = api("GET", f"jobs/{upload['job']}/")
            assert job["state"] in ("queued", "running"), "The import ended before it could be interrupted."
            return (job["fraction"] or 0) > fraction and job["fraction"]

        # Left alone, it stores the rows in about a second, which a busy machine can miss.
        (hooks := tmp_path / "hooks").mkdir()
        (hooks / "sitecustomize.py").write_text(NEVER_FINISHING)
        worker = site.start("worker", "--lane", "files", PYTHONPATH=f"{CHECKOUT}{os.pathsep}{hooks}")
        reached = wait_until(lambda: stored_more_than(0), "the first rows")
        [first] = job_processes(worker, "files")
        first.kill()
        [second] = wait_until(lambda: [each for each in job_processes(worker, "files") if each != first], "a retry")
        wait_until(lambda: stored_more_than(reached), "more rows")
        worker.kill()
        wait_until(lambda: has_ended(second), "the orphan to stop")

        site.start("worker", "--lane", "files")
        assert api.wait(upload["job"])["state"] == "done"
        assert [dataset["rows"] for dataset in api.all(f"projects/{project}/datasets/")] == [60_000]
        verbs = [event["verb"] for event in api.all(f"projects/{project}/events/")]
        assert verbs.count("dataset.imported") == 1


def test_a_job_that_runs_out_of_memory_fails_with_the_reason_and_the_site_goes_on(migrated_home, tmp_path):
    with LiveSite(migrated_home, SEAL_JOB_MEMORY_MB="450", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1") as site:
        site.serve()
        api = site.admin()
        # The baseline's table of 1,500 labels by 60,000 rows cannot fit.
        project = api.new_project(labels=[])
        lines = (f"text {n} about {n % 1500},topic{n % 1500}" for n in range(60_000))
        (tmp_path / "wide.csv").write_text("\n".join(["text,label", *lines]))
        job = api.wait(api.upload(project, tmp_path / "wide.csv")["job"])
        while job["next_job"]:
            job = api.wait(job["next_job"])
        assert job["state"] == "failed"
        assert "memory" in job["error"]
        _, queue = open_queue(api, tmp_path, rows=10)
        assert [answer_next(api, queue)] == stored_tasks(api, queue)


def test_a_full_disk_refuses_clearly_and_loses_nothing(migrated_home, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("A small disk of the test's own needs Linux user namespaces.")
    home = migrated_home
    with LiveSite(home) as site:
        token = site.run("token", "lead@example.com")
        seed = home.rename(tmp_path / "seed")
        home.mkdir()
        on_small_disk = 'mount -t tmpfs -o size=16m disk "$SEAL_HOME" && cp -r "$0"/. "$SEAL_HOME" && exec "$@"'
        server = site.serve(before=[*private, "sh", "-c", on_small_disk, seed])
        api = Api(site.address, token)
        project, queue = open_queue(api, tmp_path)
        api.cancel_jobs(project)

        filler = Path(f"/proc/{server.pid}/root{home}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(16 * 2**20))
        acknowledged = []
        while isinstance(outcome := answer_next(api, queue), int):
            acknowledged.append(outcome)
        assert outcome.status_code == 503
        assert "disk is full" in outcome.json()["detail"]
        upload = api.send("POST", f"projects/{project}/datasets/", files={"file": ("more.csv", "text\nhello there")})
        assert (upload.status_code, upload.json()) == (503, outcome.json())

        filler.unlink()
        acknowledged.append(answer_next(api, queue))
        assert stored_tasks(api, queue) == acknowledged
        assert len(api.all(f"projects/{project}/datasets/")) == 1


def test_a_commit_waits_for_the_disk(db):
    """What stands between an acknowledged answer and a power cut."""
    question, safe = ("PRAGMA synchronous", 2) if connection.vendor == "sqlite" else ("SHOW synchronous_commit", "on")
    with connection.cursor() as cursor:
        cursor.execute(question)
        assert cursor.fetchone() == (safe,)


def test_postgresql_does_not_compile_queries(db):
    if connection.vendor != "postgresql":
        pytest.skip("Only PostgreSQL has a compiler to turn off.")
    with connection.cursor() as cursor:
        cursor.execute("SHOW jit")
        assert cursor.fetchone() == ("off",)
