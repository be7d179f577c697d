import shlex
import sys
import threading

import pytest

from tests.support.runner import TEXTS, run_suite, write_suite
from tests.support.stand_ins import serving

MODELS = """
import os, sys, time

def right(text):
    return "positive" if text in ("great", "not bad") else "negative"

def labels(texts):
    print("Loading weights...")
    return [right(text) for text in texts]

def scores(texts):
    return ({right(text): 1.0} for text in texts)

def pipeline(texts):
    return [{"label": right(text).upper(), "score": 0.9} for text in texts]

def short(texts): return labels(texts)[1:]
def one_at_a_time(text): return "positive"
def raises(texts): return 1 / 0
def exits(texts): sys.exit(0)
def dies(texts): os.kill(os.getpid(), 9)
def hangs(texts): time.sleep(60)

if __name__ == "__main__":
    import json
    for line in reversed(list(sys.stdin)):
        text = json.loads(line)["input"]
        print(json.dumps({"input": text, "label": right(text)}))
"""
COMMAND = f"{shlex.quote(sys.executable)} -S my_models.py"


@pytest.fixture
def suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_models.py").write_text(MODELS)
    return write_suite(tmp_path / "suite", tests=[{"name": "main", "max_failure_rate": 0}])


@pytest.mark.parametrize(
    "flags",
    [
        ("--callable", "my_models:labels", "--batch-size", "3"),
        ("--callable", "my_models.py:scores"),
        ("--callable", "my_models:pipeline"),
        ("--command", COMMAND),
    ],
)
def test_a_right_model_passes(suite, flags):
    done = run_suite(suite, *flags, "--json")
    assert (done.status, done.json["tests"][0]["cases"]) == (0, 4)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--callable", "my_models:short"), "gave 3 answers for 4 inputs"),
        (("--callable", "my_models:one_at_a_time"), "must take a list"),
        (("--callable", "my_models:raises"), "ZeroDivisionError"),
        (("--callable", "my_models:exits"), "gave 0 answers"),
        (("--callable", "my_models:dies"), "killed by signal 9"),
        (("--callable", "my_models:hangs", "--timeout", "0.3"), "timed out"),
        (("--callable", "absent:model"), "Cannot load"),
        (("--command", f"{COMMAND} | head -n 2"), "gave 2 answers"),
        (("--command", f"{COMMAND}; exit 1"), "exited with status 1"),
        (("--command", "echo Loading"), "not JSON"),
        (("--command", "sleep 60 | cat", "--timeout", "0.1"), "timed out"),
        (("--url", "file:///etc/hostname"), "http://"),
        ((), "Give a model"),
    ],
)
def test_a_broken_model_is_not_judged(suite, flags, message):
    done = run_suite(suite, *flags)
    assert done.status == 2
    assert message in done.err


def test_text_embeddings_inference_with_a_small_batch_limit(suite):
    def respond(request):
        assert request.body["truncate"]
        if len(request.body["inputs"]) > 2:
            return 413, {"error": "batch size 4 > maximum allowed batch size 2"}
        others = {"positive": "NEGATIVE", "negative": "POSITIVE"}
        return 200, [
            [{"label": TEXTS[text].upper(), "score": 0.8}, {"label": others[TEXTS[text]], "score": 0.2}]
            for [text] in request.body["inputs"]
        ]

    with serving(respond) as service:
        assert run_suite(suite, "--url", f"{service.url}/predict").status == 0


def test_multi_label_models_are_asked_for_logits(tmp_path):
    case = {"id": "a", "inputs": [["one", "two"]], "expect": ["negative", "positive"]}
    suite = write_suite(tmp_path, [case], [{"name": "main", "match": "exact", "max_failure_rate": 0}])

    def respond(request):
        assert (request.body["inputs"], request.body["raw_scores"]) == ([["one", "two"]], True)
        return 200, [[{"label": "positive", "score": 5.0}, {"label": "negative", "score": 0.2}]]

    with serving(respond) as service:
        assert run_suite(suite, "--url", service.url, "--url-format", "tei").status == 0


def test_the_plain_form_retries_and_keeps_secrets_out_of_the_report(suite, monkeypatch):
    monkeypatch.setenv("SEAL_MODEL_TOKEN", "hidden")
    tokens = []

    def respond(request):
        tokens.append(request.headers["authorization"])
        if len(tokens) == 1:
            return 503, "warming up", {"Retry-After": "0"}
        return 200, {"predictions": [{"label": TEXTS[text]} for text in request.body["inputs"]]}

    with serving(respond) as service:
        done = run_suite(suite, "--url", f"{service.url}/score?key=hidden")
    assert (done.status, tokens) == (0, ["Bearer hidden"] * 2)
    assert "hidden" not in done.out


@pytest.mark.parametrize(
    ("respond", "message"),
    [
        (lambda _: (500, "<html>oops</html>"), "answered 500"),
        (lambda _: (302, "", {"Location": "/elsewhere"}), "answered 302"),
        (lambda _: (200, {"predictions": ["positive"]}), "gave 1 answer for 4 inputs"),
        (lambda _: (200, [{"label": "positive", "score": 1}] * 4), "--url-format tei"),
    ],
)
def test_a_broken_server_is_not_judged(suite, short_waits, respond, message):
    with serving(respond) as service:
        done = run_suite(suite, "--url", service.url)
    assert done.status == 2
    assert message in done.err


def test_a_server_that_never_answers_is_not_judged(suite, short_waits):
    given_up = threading.Event()
    with serving(lambda _: given_up.wait(60) and {}) as service:
        done = run_suite(suite, "--url", service.url, "--timeout", "0.2")
        given_up.set()
    assert done.status == 2
    assert "timed out" in done.err
