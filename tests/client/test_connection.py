"""A site that is slow, restarting, behind a proxy or not there."""

import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest

from seal_client import Client, JobFailed, SealError, SealWarning
from tests.support.services import spare_port
from tests.support.stand_ins import serving


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("urllib3.util.Retry.get_backoff_time", lambda self: 0)


@contextmanager
def losing_the_first_reply_to_a_post(site):
    """A proxy that hangs up once the site has done the work."""
    lost = []

    def relay(source, target, on_chunk):
        with suppress(OSError):
            while (chunk := source.recv(65536)) and on_chunk(chunk):
                target.sendall(chunk)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def passes(reply):
        if lost or not reply.startswith(b"HTTP/1.1 201"):
            return True
        lost.append(reply)
        return False

    def accept(listener):
        with suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.create_connection((site.hostname, site.port))
                threading.Thread(target=relay, args=(near, far, bool), daemon=True).start()
                threading.Thread(target=relay, args=(far, near, passes), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=[listener], daemon=True).start()
        yield f"http://localhost:{listener.getsockname()[1]}"
    assert lost


def test_a_post_whose_reply_was_lost_is_done_once(live_server, token):
    with losing_the_first_reply_to_a_post(urlsplit(live_server.url)) as proxy:
        client = Client(proxy, token)
        made = client.project("Reviews", create=True)
        assert client.projects() == [made]


def test_only_passing_faults_are_retried():
    replies = iter([(503, {"detail": "Busy."}, {"Retry-After": "0"}), (502, b"<h1>Bad gateway</h1>"), {"id": 1}])
    with serving(lambda request: next(replies)) as site:
        assert Client(site.url, "t").request("POST", "projects/", {"name": "a"}) == {"id": 1}
    assert len({request.headers["idempotency-key"] for request in site.requests}) == 1

    for status, tries in ((503, 3), (500, 1), (409, 1)):
        with (
            serving(lambda request, status=status: (status, {"detail": "It said no."})) as site,
            pytest.raises(SealError, match=r"^It said no\.$"),
        ):
            Client(site.url, "t", retries=2).projects()
        assert len(site.requests) == tries


@pytest.mark.parametrize(
    ("reply", "cause"),
    [((301, b"", {"Location": "https://127.0.0.1/"}), "redirects to"), (b"<h1>Sign in</h1>", "not as SEAL's API")],
)
def test_an_address_that_is_not_the_sites(reply, cause):
    with serving(lambda request: reply) as site, pytest.raises(SealError, match=cause):
        Client(site.url, "t").projects()


def test_missing_settings_are_named_and_the_token_is_not(monkeypatch):
    monkeypatch.delenv("SEAL_URL", raising=False)
    monkeypatch.delenv("SEAL_TOKEN", raising=False)
    address = f"http://127.0.0.1:{spare_port()}"
    for arguments, cause in (((), "SEAL_URL"), ((address,), "SEAL_TOKEN"), ((address, "se\ncret"), "SEAL_TOKEN")):
        with pytest.raises(SealError, match=cause):
            Client(*arguments)
    with pytest.raises(SealError, match="did not answer") as raised:
        Client(address, "secret\n").projects()
    assert "secret" not in str(raised.value)


def test_pages_are_asked_of_the_same_site():
    def page(request):
        return {"next": None if "page=2" in request.path else "http://127.0.0.1:1/", "results": [request.path[-1]]}

    with serving(page) as site:
        assert Client(f"{site.url}/seal/api/v1/", "t").request("GET", "projects/") == ["1", "2"]
    assert all(request.path.startswith("/seal/api/v1/projects/") for request in site.requests)


def job(state, **fields):
    blank = {"title": "Importing", "fraction": 0.5, "note": "", "seconds_left": None, "result": {}, "error": ""}
    return {"id": 7, "state": state, **blank, **fields}


def test_a_job_shows_its_progress(capsys):
    running = [job("running", note="Storing rows", seconds_left=65)] * 7
    replies = iter([(202, {"job": 7}), job("queued"), *running, job("done", result={"rows": 3})])
    with serving(lambda request: next(replies)) as site:
        assert Client(site.url, "t").request("POST", "uploads/1/import/")["result"] == {"rows": 3}
    shown = capsys.readouterr()
    assert all(part in shown.err for part in ("Importing  50%", "Storing rows, 01:05 left", "100%")) and not shown.out


def test_a_job_that_does_not_end_well():
    def waiting_on(state):
        return serving(lambda request: state if "jobs" in request.path else (202, {"job": 7}))

    with waiting_on(job("cancelled")) as site, pytest.raises(JobFailed, match="“Importing” was cancelled"):
        Client(site.url, "t").request("POST", "uploads/1/import/")
    with (
        waiting_on(job("queued", lacks_worker=True)) as site,
        pytest.warns(SealWarning, match="No worker"),
        pytest.raises(SealError, match=r"still queued.*job 7"),
    ):
        Client(site.url, "t", max_wait=0).request("POST", "uploads/1/import/")


def test_a_route_may_be_written_in_any_usual_way():
    pages = iter([{"next": "more", "results": []}] * 3)
    with serving(lambda request: next(pages, (404, {}))) as site:
        for route in ("rows?page=2&q=a", "/api/v1/rows/?page=2&q=a", f"{site.url}/api/v1/rows/?page=2&q=a"):
            assert Client(site.url, "t").request("GET", route)["next"] == "more"
    assert [request.path for request in site.requests] == ["/api/v1/rows/?page=2&q=a"] * 3


def test_a_list_that_is_not_complete_yet_says_so():
    page = {"next": None, "results": [], "pending": True}
    with serving(lambda request: page) as site, pytest.warns(SealWarning, match="not complete") as warned:
        Client(site.url, "t").request("GET", "datasets/1/copies/")
    assert warned[0].filename == __file__


@pytest.mark.parametrize(
    ("refusal", "sentence"),
    [
        ("Say so (--label-at end, --read-as).", 'Say so (label_at="end", format=…).'),
        (
            "Give one (--cutoff 0.5), or add them (--add-labels).",
            "Give one (cutoff=0.5), or add them (add_labels=True).",
        ),
        ("Run it zero-shot (--zero-shot NAME).", 'Run it zero-shot (model_kind="zero_shot").'),
        ("Give a mapping (on the command line: --map 'a (b)=c'), or not.", "Give a mapping (mapping=…), or not."),
        ({str(row): ["Bad."] for row in range(500)}, "0: Bad. 1: Bad. 2: Bad. 3: Bad. 4: Bad. There are 495 more."),
    ],
)
def test_refusals_speak_of_keywords_and_stay_short(refusal, sentence):
    with serving(lambda request: (400, {"detail": refusal})) as site, pytest.raises(SealError) as raised:
        Client(site.url, "t").projects()
    assert str(raised.value) == sentence


def test_a_job_of_unknown_length_shows_no_percentage_and_a_worker_that_stops_is_told_of(capsys):
    waiting = [job("queued", fraction=None, lacks_worker=True)] * 7
    replies = iter([(202, {"job": 7}), job("running", fraction=None), *waiting, job("done")])
    with serving(lambda request: next(replies)) as site, pytest.warns(SealWarning, match="No worker") as warned:
        Client(site.url, "t").request("POST", "uploads/1/import/")
    shown = capsys.readouterr().err
    assert len(warned) == 1 and "queued" in shown and " 0%" not in shown
