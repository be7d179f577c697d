"""No text, request or page takes work out of all proportion to its size."""

import http.client
import json
import random
import socket
import sqlite3
import threading

import numpy as np
import pytest
from django.db import OperationalError, connection
from django.urls import reverse

from analysis.models.runs import ModelRun
from annotations.actions.queues import create_queue
from annotations.queries.work import recent_answers
from seal_analysis.cell_numbers import parse_number
from seal_analysis.fingerprints import fingerprint
from seal_analysis.naming import tidy
from seal_analysis.pictures import picture_prompt
from seal_platform import celery, server
from seal_platform.corpus.models.items import Item
from seal_platform.jobs import broker
from seal_platform.jobs.artifacts import save_array
from seal_platform.jobs.models import Job
from seal_platform.large_bodies import ANONYMOUS_BYTES
from seal_platform.operations.doctor import CHECKS
from seal_platform.projects.actions.accounts import create_token
from seal_platform.projects.actions.projects import create_project, delete_project
from seal_platform.redaction import without_emails
from seal_platform.web.tags import code_spans
from seal_runner.redaction import redact
from seal_runner.replies import read_label, read_labels
from seal_runner.web import reason_in
from suites.actions.suites import create_suite
from suites.methods.highlights import changed_words
from suites.methods.perturbations import perturb
from suites.methods.sampling import list_name
from suites.methods.template import Slot
from tests.support.caps import capped
from tests.support.queues import work
from tests.support.site import api_for, client_for, make_version


def changed_by(name):
    return lambda text: perturb(name, (text, text.upper()), random.Random(0))


@pytest.mark.parametrize(
    ("read", "start", "repeated", "end"),
    [
        (without_emails, "", "a", ""),
        (lambda text: redact(text, ["key"]), "", "a", ""),
        (lambda text: read_label(text, ["yes"]), "```", " ", "x"),
        (lambda text: read_labels(text, ["yes"]), "", ". ", "x"),
        (lambda text: picture_prompt(text, []), "", "<sd_cpp_extra_args>", ""),
        (lambda text: list_name(Slot(text, 0, 0), {}), "w", "1", "x"),
        (lambda text: changed_words(text, [text.upper()]), "", " ".join(map("a{0} {0}".format, range(150))), ""),
        (lambda text: perturb("contractions", (text,), random.Random(0)), "", "isn't it ", ""),
        (changed_by("numbers"), "", "1", "x"),
        (changed_by("names"), "", "Sarah, ", ""),
        (changed_by("places"), "", "St. ", "X"),
        (changed_by("punctuation"), "", "a@", "."),
        (changed_by("typos"), "", "a@", ""),
        (changed_by("negation"), ".", " ", ""),
        (parse_number, "", "1,", "x"),
        (fingerprint, "", "_", "x"),
        (tidy, "", "* ", "x"),
        (reason_in, "", "<script", ""),
        (code_spans, "`", "a", ""),
    ],
)
def test_the_longest_text_of_the_worst_kind_is_read_in_one_pass(read, start, repeated, end):
    with capped():
        assert read(start + repeated * (200_000 // len(repeated)) + end) is not None


def test_addresses_are_hidden_however_they_are_joined():
    assert without_emails("ana@example.com,ben@example.org and (cy@example.net)") == "…… and (…)"


@pytest.mark.parametrize("body", ["[" * 100_000, '{"name":' + "[" * 500 + "]" * 500 + "}"], ids=["open", "closed"])
@pytest.mark.portable
def test_deeply_nested_json_is_refused(project, owner, body):
    refused = api_for(owner).post("/api/v1/projects/", body, content_type="application/json")
    assert (refused.status_code, refused.json()["detail"]) == (400, "The JSON is nested more than 100 levels deep.")
    preview = reverse("suites:behaviour-preview", args=[create_suite(owner, project, "Suite").pk])
    assert client_for(owner).post(preview, body, content_type="application/json").status_code == 400


@pytest.mark.portable
def test_a_run_with_a_thousand_labels_has_a_small_page_that_still_corrects_its_mapping(owner):
    labels = [f"label {n}" for n in range(1000)]
    project = create_project(owner, "Wide", "single", labels)
    version = make_version(project, [("a text", labels[0])])
    scores = save_array(project, "scores", np.eye(1, 1000, dtype=np.float32))
    mapping = dict(zip(labels, labels, strict=True))
    fields = {"source": "file", "state": "done", "model_labels": labels, "mapping": mapping, "created_by": owner}
    run = ModelRun.objects.create(project=project, version=version, name="Run", scores=scores, **fields)
    client = client_for(owner)
    page = client.get(run.get_absolute_url()).text
    assert len(page) < 1_000_000 and 'name="typed:label 999"' in page
    client.post(reverse("analysis:run-labels", args=[run.pk]), {"typed:label 1": "label 2", "typed:label 3": ""})
    run.refresh_from_db()
    assert run.mapping == mapping | {"label 1": "label 2", "label 3": None}


@pytest.mark.portable
def test_a_first_pass_lists_the_start_of_long_texts_and_gives_the_whole_when_asked(project, owner, member):
    texts = [f"{n} {'long ' * 30_000}end" for n in range(10)]
    version = make_version(project, [(text, None) for text in texts])
    queue = create_queue(owner, project, "Queue", version=version, first_pass=True)
    client, whole = client_for(member(project)), f"/tasks/{queue.tasks.get(priority=0).pk}/sentence/"
    page = client.get(f"/queues/{queue.pk}/first-pass/").text
    assert len(page) < len(texts[0]) and whole in page
    assert f"{texts[0]}</textarea>" in client.get(whole).text
    queue.project.queues.update(state="open")
    assert client.get(whole).status_code == 409


@pytest.mark.portable
def test_the_labelling_page_holds_only_the_latest_of_long_texts(project, owner):
    version = make_version(project, [(f"{n} {'long ' * 30_000}end", None) for n in range(6)])
    queue = create_queue(owner, project, "Queue", version=version)
    tasks = work(owner, queue, ["positive"] * 6)
    assert [item["task"] for item in recent_answers(owner, queue)] == [task.pk for task in tasks[-3:]]


@pytest.fixture
def port(transactional_db, monkeypatch):
    monkeypatch.setattr(server, "exit_on_sigterm", lambda: None)
    monkeypatch.setattr(server, "remember_address", lambda address: None)
    with server.listening("127.0.0.1", 0) as listening:
        stopping = threading.Event()

        def serve():
            while not stopping.is_set():
                listening.asyncore.loop(timeout=0.02, map=listening._map, count=1)

        thread = threading.Thread(target=serve)
        thread.start()
        yield int(listening.effective_port)
        stopping.set()
        thread.join()
        listening.task_dispatcher.shutdown()
        listening.asyncore.close_all(listening._map)


@pytest.mark.portable
def test_a_large_upload_is_read_only_from_someone_who_is_signed_in(port, owner):
    def first_reply(header):
        head = f"POST /api/v1/projects/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: {3 * 2**30}\r\n"
        with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
            client.sendall(f"{head}Expect: 100-continue\r\n{header}\r\n\r\n".encode())
            return int(client.recv(100).split()[1])

    session = client_for(owner).cookies["seal_session"].value
    strangers = ["Accept: */*", "Authorization: Bearer made-up", "Cookie: seal_session=madeupmadeup"]
    members = [f"Authorization: Bearer {create_token(owner, 'test')[1]}", f"Cookie: seal_session={session}"]
    assert list(map(first_reply, strangers + members)) == [401, 401, 401, 100, 100]

    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        head = b"POST /api/v1/projects/ HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
        client.sendall(head + b"FFFFFFF\r\n" + bytes(ANONYMOUS_BYTES))
        reply = http.client.HTTPResponse(client)
        reply.begin()
        assert (reply.status, "valid token" in json.load(reply)["detail"]) == (401, True)


def test_a_broker_that_never_answers_holds_up_no_page(settings, monkeypatch, caplog):
    monkeypatch.setattr(celery, "SEND_SECONDS", 0.1)
    monkeypatch.setattr(broker, "_failed_at", float("-inf"))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.CELERY_BROKER_URL = f"redis://127.0.0.1:{silent.getsockname()[1]}/0"
        jobs = [Job(pk=pk, lane="long") for pk in (1, 2)]
        sending = threading.Thread(target=lambda: list(map(broker._send, jobs)), daemon=True)
        sending.start()
        sending.join(60)
        assert not sending.is_alive()
    assert caplog.text.count("will be announced when the broker is back") == 1


def test_the_doctor_names_an_sqlite_that_is_too_old_and_the_tests_run_at_the_stock_limit(db, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("This is about SQLite.")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(RuntimeError, match=r"needs 3\.35 or later"):
        CHECKS["database"]()
    with pytest.raises(OperationalError, match="too many SQL variables"):
        Job.objects.filter(pk__in=range(32_767)).count()


def test_a_project_with_more_rows_than_sqlite_has_variables_is_deleted(project, owner):
    if connection.vendor != "sqlite":
        pytest.skip("This is about SQLite.")
    make_version(project, [(f"Text {number}", "positive") for number in range(33_000)])
    delete_project(owner, project, wait=True)
    assert not Item.objects.exists()
