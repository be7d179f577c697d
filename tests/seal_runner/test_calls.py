"""Calls that cost money: how many are open at once, waiting when asked to, and never paying twice."""

import email.utils
import subprocess
import sys
import threading
import time

import pytest

from seal_runner.adapters.interface import Cost, ModelSpec
from seal_runner.adapters.kinds import load_predictor
from seal_runner.errors import RunError
from seal_runner.web import Client
from tests.support.chat_stand_in import HANG, chat_server, prompt_of
from tests.support.processes import CHECKOUT
from tests.support.runner import run_suite, write_suite
from tests.support.services import wait_until
from tests.support.stand_ins import serving

TEXTS = [f"text {number}" for number in range(13)]
pytestmark = pytest.mark.usefixtures("short_waits")


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "prompt.txt").write_text("{text}")
    return write_suite(tmp_path, [{"id": text, "inputs": [text], "expect": ["positive"]} for text in TEXTS])


def chat_flags(suite, server):
    return ["--chat", server.url, "--chat-model", "m", "--prompt", str(suite / "prompt.txt")]


def all_positive(request):
    return {"predictions": ["positive"] * len(request.body["inputs"])}


def test_as_many_calls_are_open_as_allowed_and_no_more(suite):
    together = threading.Barrier(3, timeout=30)

    def answer(text):
        if text != TEXTS[0]:
            together.wait()
        return "positive"

    with chat_server(answer) as server:
        assert run_suite(suite, *chat_flags(suite, server), "--concurrency", "3").status == 0
    assert (server.most_at_once, len(server.requests)) == (3, len(TEXTS))


def test_a_service_is_called_several_at_once_when_asked(suite):
    together = threading.Barrier(3, timeout=30)

    def respond(request):
        if TEXTS[0] not in request.body["inputs"]:
            together.wait()
        return all_positive(request)

    with serving(respond) as service:
        done = run_suite(suite, "--url", service.url, "--concurrency", "3", "--batch-size", "4")
    assert (done.status, len(service.requests)) == (0, 4)
    assert "13 inputs takes 4 calls." in done.err


class Waits(threading.Event):
    """Stands in for the signal to stop, and records how long a request meant to wait in place of waiting."""

    def wait(self, timeout=None):
        self.seconds = timeout
        self.set()


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_back_every_call(as_date):
    when = email.utils.formatdate(time.time() + 300, usegmt=True) if as_date else "300"
    with serving(lambda _: (429, {}, {"Retry-After": when})) as service:
        client = Client(service.url, timeout=600)
        for waits in (Waits(), Waits()):
            with pytest.raises(RunError, match="stopped"):
                client.send({}, waits)
            assert 240 < waits.seconds <= 300
    assert len(service.requests) == 1


def test_a_server_that_only_ever_throttles_is_given_up(suite):
    with chat_server(lambda _: (429, {"error": "Slow down"}, {"Retry-After": "0"})) as server:
        done = run_suite(suite, *chat_flags(suite, server))
    assert (done.status, len(server.requests)) == (2, 16)
    assert "answered 429: Slow down. It was asked 8 times." in done.err


def test_a_text_that_hangs_is_named_and_costs_no_other_answer(suite):
    hanging = {TEXTS[5]}
    with chat_server(lambda text: HANG if text in hanging else "positive") as server:
        stuck = run_suite(suite, *chat_flags(suite, server), "--timeout", "1")
        hanging.clear()
        server.requests.clear()
        resumed = run_suite(suite, *chat_flags(suite, server))
    assert (stuck.status, resumed.status) == (2, 0)
    assert 'timed out after 1 s. It was asked 2 times. The input was "text 5".\n1 of 13 inputs got no' in stuck.err
    assert "Raise --timeout" in stuck.err
    assert "keeps 12 answers" in stuck.err
    assert [prompt_of(request) for request in server.requests] == [TEXTS[5]]


def test_a_killed_run_resumes_and_pays_only_for_what_was_open(suite):
    hanging = set(TEXTS[6:])
    with chat_server(lambda text: HANG if text in hanging else "positive") as server:
        flags = [*chat_flags(suite, server), "--concurrency", "2"]
        with subprocess.Popen([sys.executable, "-S", "-m", "seal_runner", suite, *flags], cwd=CHECKOUT) as process:
            try:
                wait_until(lambda: len(server.requests) == 8, "two calls that hang")
            finally:
                process.kill()
        (kept,) = (suite / ".answers").glob("*.jsonl")
        with kept.open("a") as file:
            file.write('{"input": "text 6", "lab')
        hanging.clear()
        server.requests.clear()
        resumed, third = run_suite(suite, *flags), run_suite(suite, *flags)
    assert sorted(map(prompt_of, server.requests)) == sorted(TEXTS[6:])
    assert "7 inputs takes 7 calls and about" in resumed.err
    assert "no call is needed" in third.err
    assert "Taken from an earlier run: 13 answers" in third.out
    assert (suite / ".answers" / ".gitignore").read_text() == "*\n"


def test_the_cache_can_be_ignored_and_then_holds_the_new_answers(suite):
    said = ["positive"]
    with chat_server(lambda _: said[-1]) as server:
        flags = chat_flags(suite, server)
        run_suite(suite, *flags, "--add-baseline")
        said.append("negative")
        statuses = [run_suite(suite, *flags, *more).status for more in ([], ["--no-cache"], [])]
    assert (statuses, len(server.requests)) == ([0, 1, 1], 2 * len(TEXTS))


def test_a_service_is_asked_afresh_unless_a_cache_is_named(suite):
    with serving(all_positive) as service:
        calls = []
        for flags in ([], [], ["--cache", suite / "kept"], ["--cache", suite / "kept"]):
            assert run_suite(suite, "--url", service.url, *flags).status == 0
            calls.append(len(service.requests))
    assert calls == [1, 2, 3, 3]


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(suite):
    with chat_server(lambda _: "positive") as server:
        done = run_suite(suite, *chat_flags(suite, server), "--cache", suite / "prompt.txt" / "kept")
    assert (done.status, done.err.count("cannot keep answers")) == (0, 1)


def test_an_estimate_makes_no_call(suite):
    (suite / "prompt.txt").write_text("word " * 100 + "{text}")
    with chat_server(lambda _: "positive") as server:
        done = run_suite(suite, *chat_flags(suite, server), "--estimate", "--json")
    assert (done.status, done.json["calls"], done.json["cached"], server.requests) == (0, 13, 0, [])
    assert 13 * 100 < done.json["tokens"] < 13 * 200
    assert Cost(1000, 95_432).describe() == "1,000 calls and about 95,000 tokens"


def test_a_reader_that_stops_starts_no_more_calls():
    with serving(all_positive) as service:
        stream = load_predictor(ModelSpec(service.url, "url", batch_size=1, concurrency=4)).stream(TEXTS)
        assert next(stream)[0] == TEXTS[0]
        stream.close()
    assert len(service.requests) == 1


def test_answers_that_arrived_are_handed_over_before_an_error():
    def respond(request):
        if len(request.body["inputs"]) > 4:
            return 413, {}
        return (402, {"error": "Out of credit"}) if TEXTS[6] in request.body["inputs"] else all_positive(request)

    answered = []
    with serving(respond) as service, pytest.raises(RunError, match=r"(?s)Out of credit.*7 of 13 inputs got no"):
        for one, _ in load_predictor(ModelSpec(service.url, "url")).stream(TEXTS):
            answered.append(one)
    assert answered == TEXTS[:6]


@pytest.mark.parametrize(("label", "labels"), [("LABEL_0", ["LABEL_0", "LABEL_1"]), ("spam", ["not spam", "spam"])])
@pytest.mark.parametrize(("multi_label", "score"), [(False, 0.25), (True, -1.0986123)])
def test_one_logit_from_text_embeddings_inference_is_two_labels(label, labels, multi_label, score):
    with serving(lambda _: [[{"label": label, "score": score}]]) as service:
        model = load_predictor(ModelSpec(f"{service.url}/predict", "url", multi_label=multi_label))
        (prediction,) = model.predict(["Hello"]).predictions
    assert prediction.scores == pytest.approx(dict(zip(labels, (0.75, 0.25), strict=True)))


def test_a_text_that_the_server_will_not_take_is_named_and_the_others_are_asked(suite):
    refused = TEXTS[3]
    with chat_server(lambda text: (400, {"error": "Bad input"}) if text == refused else "positive") as server:
        done = run_suite(suite, *chat_flags(suite, server), "--concurrency", "1")
        again = run_suite(suite, *chat_flags(suite, server))
    assert (done.status, again.status, refused in again.err) == (2, 2, True)
    assert f'Bad input. The input was "{refused}".\n1 of 13 inputs got no answer' in done.err
