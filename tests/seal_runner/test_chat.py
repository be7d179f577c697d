"""A prompted model, against a stand-in for its server."""

import json
from collections import Counter

import pytest

from seal_runner.adapters.completions import CUT_OFF, EMPTY, FILTERED, TOO_LONG
from seal_runner.adapters.interface import ModelSpec, RemotePredictor
from seal_runner.adapters.kinds import load_predictor
from seal_runner.errors import RunError
from seal_runner.files import format_of, read_suite
from tests.support.chat_stand_in import HANG, chat_server, prompt_of, reply_with_logprobs
from tests.support.runner import LABELS, TEXTS, run_suite, write_suite
from tests.support.stand_ins import chat_reply, serving

KEY = "sk-7Hq2Lw9Zr4Vn8Xc3Kd6"
pytestmark = pytest.mark.usefixtures("short_waits")


@pytest.fixture
def suite(tmp_path):
    return write_suite(tmp_path / "suite")


def chat(server, prompt="{text}", labels=LABELS, **fields):
    options = {"chat_model": "m", "prompt_text": prompt}
    return load_predictor(ModelSpec(server.url, "chat", options=options, labels=dict.fromkeys(labels, ""), **fields))


def answers(model, inputs=tuple(TEXTS)):
    return [prediction.chosen for prediction in model.predict(list(inputs)).predictions]


def run_chat(suite, server, *flags, prompt="{text}"):
    (path := suite.parent / "prompt.txt").write_text(prompt)
    return run_suite(suite, "--chat", server.url, "--chat-model", "m", "--prompt", path, *flags)


RIGHT = [(label,) for label in TEXTS.values()]


def test_the_output_is_constrained_and_tokens_give_probabilities():
    with chat_server(lambda _: reply_with_logprobs('{"label":"', {"positive": 0.8, "neg": 0.2}, '"}')) as server:
        model = chat(server, "{labels}: {text}", token=KEY)
        first, again = model.predict(["{labels}", "{labels}"]).predictions
    (request,) = server.requests
    assert isinstance(model, RemotePredictor)
    assert first == again == (pytest.approx({"negative": 0.2, "positive": 0.8}), None)
    assert (prompt_of(request), request.headers["authorization"]) == ("negative, positive: {labels}", f"Bearer {KEY}")
    assert request.body["response_format"]["json_schema"]["schema"]["properties"]["label"]["enum"] == LABELS
    assert (request.body["model"], request.body["temperature"], request.body["logprobs"]) == ("m", 0, True)


def test_several_labels_and_pairs_in_a_suite(tmp_path):
    replies = {
        "a|b": reply_with_logprobs('{"negative":', {"false": 0.7, "true": 0.3}, ',"positive":', "true", "}"),
        "c|d": "Negative, positive",
        "e|f": "[]",
    }
    expected = {"ab": ["positive"], "cd": LABELS, "ef": []}
    cases = [{"id": pair, "inputs": [list(pair)], "expect": labels} for pair, labels in expected.items()]
    suite = write_suite(tmp_path / "s", cases, [{"name": "main", "match": "exact", "max_failure_rate": 0}])
    with chat_server(replies.get) as server:
        assert "must hold {text_pair}" in run_chat(suite, server).err
        assert not server.requests
        assert run_chat(suite, server, prompt="{text}|{text_pair}").status == 0
        assert run_chat(suite, server, "--threshold", "0.2", prompt="{text}|{text_pair}").status == 1


def test_questions_are_answered_freely(tmp_path):
    case = {"id": "a", "inputs": [["Ann is tall.", "Who is tall?"]], "expect": ["Ann"], "pinned": True}
    suite = write_suite(tmp_path / "s", [case], task="question_answering", labels=[])
    with chat_server(lambda _: "Ann.") as server:
        assert run_chat(suite, server, prompt="{text} {text_pair}").status == 0
    assert "response_format" not in server.requests[0].body


@pytest.mark.parametrize(
    "rejects",
    [
        ["response_format"],
        ["logprobs"],
        ["temperature"],
        ["max_tokens"],
        ["response_format", "logprobs", "temperature", "max_tokens", "max_completion_tokens"],
    ],
)
def test_a_setting_that_the_server_rejects_is_sent_once(rejects):
    with chat_server(TEXTS.get, rejects) as server:
        assert answers(chat(server)) == RIGHT
    assert len(server.requests) == len(TEXTS) + len(rejects)
    usual = {"response_format", "logprobs", "temperature", "max_tokens"}
    assert usual & set(server.requests[-1].body) == usual - set(rejects)
    assert ("max_completion_tokens" in server.requests[-1].body) == (rejects == ["max_tokens"])


@pytest.mark.parametrize("setting", ["response_format", "logprobs", "temperature", "max_tokens"])
def test_a_server_that_rejects_a_setting_without_naming_it(setting):
    def respond(request):
        return (400, {"error": "Invalid request"}) if setting in request.body else chat_reply(TEXTS[prompt_of(request)])

    with serving(respond) as server:
        assert answers(chat(server)) == RIGHT
    assert [setting in request.body for request in server.requests[-len(TEXTS) :]] == [False] * len(TEXTS)
    if setting == "response_format":
        assert server.requests[-1].body["logprobs"]


def test_a_server_that_lists_fewer_alternatives_is_asked_for_fewer():
    def respond(request):
        if request.body["top_logprobs"] > 5:
            return 400, {"error": {"message": "top_logprobs must be less than or equal to 5"}}
        return reply_with_logprobs({"positive": 0.9, "negative": 0.1})

    with serving(respond) as server:
        assert answers(chat(server)) == [None] * len(TEXTS)
    assert len(server.requests) == len(TEXTS) + 1


def test_a_model_that_thinks_is_given_room_once_and_a_cut_reply_is_no_answer():
    def respond(request):
        text = prompt_of(request)
        if request.body["max_tokens"] < 1000 or text == "awful":
            return chat_reply("positive", "length")
        return chat_reply(f"It may be negative, or positive.</think>{TEXTS[text]}")

    with serving(respond) as server:
        assert answers(chat(server)) == [*RIGHT[:3], (CUT_OFF,)]
    assert len(server.requests) == len(TEXTS) + 1


def test_room_for_thought_that_overflows_a_small_context_is_not_blamed_on_the_text():
    def respond(request):
        if request.body.get("max_tokens", 0) > 1000:
            return 400, {"message": "This model's maximum context length is 2048 tokens. Reduce max_tokens."}
        return chat_reply("Hmm", "length") if "max_tokens" in request.body else chat_reply(TEXTS[prompt_of(request)])

    with serving(respond) as server:
        assert answers(chat(server)) == RIGHT
    assert len(server.requests) == len(TEXTS) + 2


def test_a_text_that_an_error_repeats_is_not_taken_for_the_servers_words():
    def respond(request):
        if "logprobs" in request.body:
            return 422, {"message": "logprobs is not permitted", "request": request.body}
        return chat_reply("positive")

    with serving(respond) as server:
        assert answers(chat(server), ["Our content policy on temperature and context length"]) == [("positive",)]
    assert "temperature" in server.requests[-1].body


def test_a_server_that_refuses_throttles_hangs_reasons_aloud_and_talks_nonsense(tmp_path):
    refusal = {"choices": [{"message": {"content": None, "refusal": "I can't help with that."}}]}
    habits = {
        "plain": ["Positive."],
        "throttles": [(429, {}, {"Retry-After": "0.01"}), (503, b"<html>Busy</html>"), "positive"],
        "hangs": [HANG, "positive"],
        "thinks": ["<think>Is it negative?</think>positive"],
        "reasons": ["It is hardly negative.\nAnswer: positive"],
        "errs": ["negative"],
        "refuses": [refusal],
        "babbles": ["Purple monkey dishwasher"],
        "is silent": [""],
        "rambles": [chat_reply("positive", "length")],
        "filters": [(400, {"error": {"code": "content_filter", "message": "Filtered"}})],
        "overflows": [(400, {"error": {"message": "The request exceeds the available context size"}})],
    }
    texts = [f"{habit}:{number}" for habit in habits for number in range(2)]
    suite = write_suite(tmp_path / "s", [{"id": text, "inputs": [text], "expect": ["positive"]} for text in texts])
    asked = Counter()

    def answer(text):
        asked[text] += 1
        replies = habits[text.partition(":")[0]]
        return replies[min(asked[text], len(replies)) - 1]

    with chat_server(answer) as server:
        done = run_chat(suite, server, "--json", "--timeout", "2")
        calls = len(server.requests)
        again = run_chat(suite, server)
    assert (done.status, done.json["invalid"], done.json["metrics"]["accuracy"]) == (0, 12, pytest.approx(10 / 24))
    assert len(server.requests) == calls
    for said in ("I can't help with that.", "Purple monkey dishwasher", EMPTY, CUT_OFF, FILTERED, TOO_LONG):
        assert said in done.out
    assert "12 inputs" in again.out


def test_a_model_that_never_gives_a_label_fails_and_is_not_asked_to_be_mapped(suite):
    with chat_server(lambda prompt: TEXTS.get(prompt, "Banana")) as server:
        run_chat(suite, server, "--add-baseline")
        done = run_chat(suite, server, "--json", prompt="Fruit? {text}")
    assert (done.status, done.json["invalid"]) == (1, 4)


def test_a_suite_gates_a_change_of_prompt_and_says_which_prompts(suite):
    with chat_server(lambda prompt: TEXTS.get(prompt, "positive")) as server:
        run_chat(suite, server, "--add-baseline")
        same = run_chat(suite, server, "--json")
        other = run_chat(suite, server, "--json", prompt="Be kind. {text}")
        named = run_chat(suite, server, "--name", "nightly", prompt="Be kind. {text}")
    recorded = json.loads((suite / "baseline.json").read_text())
    assert (same.status, other.status) == (0, 1)
    assert recorded["model"] == same.json["model"] != other.json["model"]
    assert recorded["model"] in named.out
    assert other.json["model"] in named.out
    assert (recorded["format"], format_of(read_suite(suite))) == (1, 1)


def test_with_no_prompt_it_starts_from_the_labels(suite):
    with chat_server(lambda _: "positive") as server:
        assert run_suite(suite, "--chat", f"{server.url}/chat/completions/", "--chat-model", "m").status == 0
    assert "negative, positive" in prompt_of(server.requests[0])


def test_the_revision_follows_whatever_changes_the_answers():
    with chat_server(TEXTS.get) as one, chat_server(TEXTS.get) as other:
        models = [chat(one), chat(other), chat(one, "{text}?"), chat(one, labels="ab"), chat(one, multi_label=True)]
        assert len({model.info.revision for model in models}) == len(models)
        assert chat(one, token=KEY, concurrency=9).info == models[0].info


@pytest.mark.parametrize(
    ("reply", "message", "calls"),
    [
        ((401, {"error": {"message": "Incorrect key"}}), "answered 401: Incorrect key. Check the key.", 1),
        ((403, {"error": {"message": "Your region is not served"}}), "answered 403: Your region is not served", 1),
        ((403, [{"error": {"message": "Billing is off"}}]), "answered 403: Billing is off", 1),
        ((404, b"<html><style>p {}</style><h1>Not here</h1></html>"), "answered 404: Not here. Check the model", 1),
        ((429, {"error": {"code": "insufficient_quota", "message": "No credit"}}), "answered 429: No credit", 1),
        ((429, {}, {"Retry-After": "86400"}), "a wait of 86,400 s", 1),
        ((400, {"error": "No such model"}), "answered 400: No such model", 6),
        ((502, b"<h1>Bad gateway</h1>"), "Bad gateway. It was asked 4 times.", 8),
        ((200, b"<html>Welcome</html>"), "usually ends in /v1", 1),
        ({"choices": []}, "OpenAI's format", 1),
        ({"error": {"message": "The provider is down"}}, "with an error: The provider is down", None),
    ],
)
def test_a_server_that_cannot_answer_is_not_asked_about_every_row(suite, reply, message, calls):
    with chat_server(lambda _: reply) as server:
        done = run_chat(suite, server)
    assert (done.status, len(server.requests)) == (2, calls or len(server.requests))
    assert message in done.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--chat", "URL"], "--chat-model NAME"),
        (["--chat", "URL", "--chat-model", "m", "--prompt", "absent.txt"], "Cannot read absent.txt"),
        (["--chat", "localhost/v1", "--chat-model", "m"], "starts with http://"),
        (["--url", "URL", "--chat-model", "m"], "--chat URL"),
        (["--predictions", "p.jsonl", "--estimate"], "give --chat or --url"),
    ],
)
def test_flags_that_do_not_fit_are_refused_before_any_call(suite, flags, message):
    with chat_server(TEXTS.get) as server:
        done = run_suite(suite, *(server.url if flag == "URL" else flag for flag in flags))
        with pytest.raises(RunError, match="there are none"):
            chat(server, labels=())
    assert (done.status, server.requests) == (2, [])
    assert message in done.err


@pytest.mark.parametrize("kind", ["--chat", "--url"])
@pytest.mark.parametrize(
    "reply",
    [
        (401, {"error": {"message": f"Incorrect key: {KEY}"}}),
        (500, f"{'x' * 285} {KEY}".encode()),
        {"error": f"{'x' * 70} {KEY}"},
        {**chat_reply(f"Your key is {KEY}"), "predictions": ["positive", "negative", "positive", f"Key {KEY}"]},
    ],
)
def test_a_key_that_the_server_repeats_is_never_shown_or_kept(suite, tmp_path, monkeypatch, caplog, kind, reply):
    monkeypatch.setenv("SEAL_MODEL_TOKEN", KEY)
    reports = [part for flag in ("html", "junit", "markdown", "save-baseline") for part in (f"--{flag}", suite / flag)]
    with serving(lambda _: reply) as server:
        model = [kind, f"{server.url}?api-key={KEY}", *(["--chat-model", "m"] if kind == "--chat" else [])]
        done = run_suite(suite, *model, "--json", "--cache", tmp_path / "kept", *reports)
    written = [path.name + path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert "[hidden]" in done.out
    assert KEY[:8] not in "".join([done.out, done.err, caplog.text, *written])


def test_the_line_break_that_ends_a_prompts_file_is_not_sent_or_paid_for(suite):
    with chat_server(lambda _: "positive") as server:
        for prompt in ("{text}\nSentiment:\n", "{text}\nSentiment:"):
            run_chat(suite, server, prompt=prompt)
    assert sorted(map(prompt_of, server.requests)) == sorted(f"{text}\nSentiment:" for text in TEXTS)


def test_half_a_character_is_not_sent_since_servers_cannot_parse_it():
    with chat_server(lambda _: "positive") as server:
        assert answers(chat(server), ["cut \ud83d", "whole 😀"]) == [("positive",)] * 2
    assert list(map(prompt_of, server.requests)) == ["cut \ufffd", "whole 😀"]


@pytest.mark.parametrize("limit", ["max_tokens", "max_completion_tokens"])
def test_thought_that_runs_past_the_limit_with_a_400_is_a_cut_reply(limit):
    message = "Could not finish the message because max_tokens or model output limit was reached."

    def respond(request):
        if limit not in request.body:
            return 400, {"error": {"message": "Unsupported parameter: 'max_tokens'"}}
        if request.body[limit] < 1000 or prompt_of(request) == "awful":
            return 400, {"error": {"message": message}}
        return chat_reply(TEXTS[prompt_of(request)])

    with serving(respond) as server:
        assert answers(chat(server)) == [*RIGHT[:3], (CUT_OFF,)]


def test_the_tokens_of_a_thought_that_the_server_set_apart_give_no_probabilities():
    thought = ('Perhaps {"negative":', "true", ',"positive":', "false", "}? No.", "<|channel|>final<|message|>")
    reply = reply_with_logprobs(*thought, '{"negative":', {"false": 0.8, "true": 0.2}, ',"positive":', "true", "}")
    reply["choices"][0]["message"]["content"] = '{"negative":false,"positive":true}'
    with chat_server(lambda _: reply) as server:
        (prediction,) = chat(server, multi_label=True).predict(["good"]).predictions
    assert prediction.scores == pytest.approx({"negative": 0.2, "positive": 1.0})
