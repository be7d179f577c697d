import base64

import numpy as np
import pytest

from seal_analysis.chat import ChatError, EndpointChat, LocalChat
from seal_analysis.keywords import index_terms
from seal_analysis.naming import Namer, paper_prompt, tidy
from tests.support.stand_ins import chat_reply, serving
from tests.support.tiny_models import WORDS, save_tiny_model

DENTISTS = [f"The dentist at this place {deed} my tooth" for deed in ("pulled", "fixed", "drilled", "saved", "capped")]
OTHERS = [
    f"The {dish} at this place was {how}" for dish in ("pizza", "soup", "steak") for how in ("cold", "hot", "dry")
]
TEXTS, ROWS = DENTISTS + OTHERS, np.arange(5)


def named(reply, **options):
    with serving(lambda request: chat_reply(reply)) as service:
        name = Namer(EndpointChat(service.url, "m"), TEXTS, index_terms(TEXTS), **options).name(ROWS)
    return name, service.requests[0].body["messages"][-1]["content"]


def test_a_supported_name_is_taken_and_the_prompt_is_grounded():
    name, prompt = named('Sure, here it is:\n**Topic:** "dentist reviews".')
    assert (name.text, name.rejected) == ("Dentist reviews", "")
    assert "Keywords: dentist, tooth" in prompt
    assert DENTISTS[0] in prompt


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Customer reviews of products", "generic"),
        ("Place reviews", "fits the other rows"),
        ("Pizza", "do not support"),
        ("Space travel", "do not support"),
        (DENTISTS[0], "a sentence"),
        (None, "empty"),
    ],
)
def test_a_bad_name_gives_way_to_keywords(reply, reason):
    name, _ = named(reply)
    assert name.text.startswith("dentist, tooth")
    assert reason in name.rejected


def test_a_name_in_other_words_passes_only_if_it_is_near_the_group_in_meaning():
    near = np.isin(np.arange(len(TEXTS)), ROWS).astype(float)
    assert not named("Oral health", resemblance=lambda name, rows: near[rows])[0].rejected
    assert named("Oral health", resemblance=lambda name, rows: 1 - near[rows])[0].rejected


def test_keywords_that_are_near_the_group_in_meaning_come_first():
    def resemblance(phrase, rows):
        return np.isin(rows, ROWS) * (1.0 if "tooth" in phrase.lower() else 0.2)

    assert "Keywords: tooth, dentist" in named("Tooth care", resemblance=resemblance)[1]


def test_the_papers_prompt_is_cut_to_fit_and_keeps_its_cue():
    assert named("Dentists", use_paper_prompt=True, task="sentiment")[1].startswith("In this task, we'll assign")
    prompt = paper_prompt(["long review " * 900] * 24, "sentiment", lambda text: len(text) <= 12000)
    assert 10000 < len(prompt) <= 12000
    assert prompt.endswith("\n Group label:")


@pytest.mark.parametrize(
    "reply", ["topic: top up", "The topic is top up.", "“Top up”", "top up, card, fee", "# Top up\nBecause…"]
)
def test_replies_are_tidied(reply):
    assert tidy(reply) == "Top up"


def ask(*replies, key=""):
    remaining = list(replies)
    with serving(lambda request: remaining.pop(0)) as service:
        try:
            return EndpointChat(f"{service.url}/v1/", "m", key).complete("Hi", max_tokens=9), service.requests
        except ChatError as error:
            return error, service.requests


def test_the_request_suits_ollama_and_carries_no_key_from_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-server")
    reply, (request,) = ask(chat_reply("<think>hm</think> Hello"))
    assert (reply, request.path, request.body["max_tokens"]) == ("Hello", "/v1/chat/completions", 9)
    assert "authorization" not in request.headers


def test_the_address_may_hold_a_login_a_query_or_the_whole_route():
    with serving(lambda request: chat_reply("Hello")) as service:
        address = service.url.replace("//", "//me:p%40ss@")
        assert EndpointChat(f"{address}/v1/chat/completions?api-version=1", "m").complete("Hi") == "Hello"
        EndpointChat(service.url, "m", "s3cret").complete("Hi")
    assert [(request.path, request.headers["authorization"]) for request in service.requests] == [
        ("/v1/chat/completions?api-version=1", f"Basic {base64.b64encode(b'me:p@ss').decode()}"),
        ("/chat/completions", "Bearer s3cret"),
    ]
    for wrong in (service.url, "localhost/v1"):
        with pytest.raises(ChatError, match="check its address"):
            EndpointChat(wrong, "m").complete("Hi")


def test_a_reasoning_model_gets_its_own_limit():
    refusal = {"error": {"message": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}}
    reply, requests = ask((400, refusal), chat_reply("Hello"))
    assert reply == "Hello"
    assert {"max_tokens", "temperature"}.isdisjoint(requests[1].body)
    assert requests[1].body["max_completion_tokens"] > 1000


def test_a_model_that_thought_past_the_limit_is_asked_again_with_room():
    assert ask(chat_reply("", "length"), chat_reply("Hello"))[0] == "Hello"


def test_thoughts_with_no_opening_tag_and_chunks_are_read_and_a_cut_reply_is_not():
    assert ask(chat_reply("Hm, dentists.</think>Hello"))[0] == "Hello"
    assert ask(chat_reply([{"type": "thinking", "thinking": []}, {"type": "text", "text": "Hello"}]))[0] == "Hello"
    assert ask(chat_reply("Okay, so", "length"), chat_reply("Okay, so.</think>Hello"))[0] == "Hello"
    assert ask(chat_reply("Okay, so", "length"), chat_reply("Okay, so the", "length"))[0] == ""


@pytest.mark.models
@pytest.mark.parametrize("opening", ["", "<think>"])
def test_a_local_model_that_is_cut_off_in_thought_gives_no_answer(tmp_path, opening):
    from transformers import AutoTokenizer

    folder = save_tiny_model(tmp_path, "gpt2", head="ForCausalLM")
    vocabulary = {word: index for index, word in enumerate([*WORDS[:-1], "<think>"])}
    tokenizer = type(AutoTokenizer.from_pretrained(folder))(vocab=vocabulary)
    tokenizer.add_tokens(["<think>"])
    tokenizer.chat_template = "{{ messages[0].content }} " + opening
    tokenizer.save_pretrained(folder)
    assert bool(LocalChat(folder).complete("the food was good", max_tokens=3)) == (not opening)


def test_a_rate_limit_is_waited_out_but_an_empty_account_is_not():
    assert ask((429, {}, {"Retry-After": "0.01"}), chat_reply("Hello"))[0] == "Hello"
    error, requests = ask((429, {"error": {"code": "insufficient_quota", "message": "Quota exceeded"}}))
    assert (len(requests), str(error)) == (1, "The chat endpoint answered 429: Quota exceeded")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((404, b"<html>Not found</html>"), "answered 404."),
        ((429, {}, {"Retry-After": "900"}), "is busy, and asks for a wait of 900 s"),
        ((200, b"<html>Welcome</html>"), "OpenAI's format"),
        ({"choices": []}, "OpenAI's format"),
        ((401, {"error": {"message": "Bad key s3cret"}}), "refused its key"),
        ((403, {"error": {"message": "s3cret has no access to this model"}}), "403: [hidden] has no access"),
        ((403, b"<html><h1>Blocked by a firewall</h1></html>"), "403: Blocked by a firewall"),
    ],
)
def test_failures_are_explained_without_markup_or_the_key(reply, message):
    error, _ = ask(reply, key="s3cret")
    assert message in str(error)
    assert "<html>" not in str(error)
    assert "s3cret" not in str(error)
