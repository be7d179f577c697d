"""OpenAI's chat protocol, and finding out how much of it a server speaks."""

from __future__ import annotations

import json
import re
import threading
import urllib.parse
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from seal_runner.errors import RunError
from seal_runner.logprobs import Token, from_reply, parse_tokens
from seal_runner.replies import THINKING_TOKENS, clean_reply
from seal_runner.web import CallError, Client, HttpError, reason_in

CUT_OFF = "The reply was cut off at the token limit."
EMPTY = "The model's reply was empty."
FILTERED = "The server's content filter stopped this text."
TOO_LONG = "The prompt with this text is longer than the model reads."

_PATH = "/chat/completions"
_MOST_ALTERNATIVES, _FEW_ALTERNATIVES = 20, 5
_BAD_REQUEST = (400, 422)
# What a server's complaint calls each setting that a request can do without.
_NAMES = {
    "response_format": r"response.format|json.schema|structured.output|grammar|guided",
    "logprobs": r"log.?prob",
    "temperature": r"temperature",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
}
# What to leave out, in turn, when the complaint names nothing.
_GUESSES = (
    {"logprobs"},
    {"response_format"},
    {"logprobs", "response_format"},
    {"logprobs", "response_format", "temperature", "max_tokens"},
    set(_NAMES),
)
_ANY_LIMIT = {"max_tokens", "max_completion_tokens"}
_MANY_ALTERNATIVES = "top_logprobs"
_OVER_A_BOUND = re.compile(r"(less|greater|more) than|at most|between|maximum|<=", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|(prompt|input) is too long|input token count|maximum model length", re.IGNORECASE
)
# OpenAI's reasoning models answer 400 when thought uses up the limit.
_OUT_OF_TOKENS = "model output limit was reached"
_FILTERED = re.compile(r"content.(filter|policy|management)|invalid_prompt", re.IGNORECASE)


class Reply(NamedTuple):
    """If ``is_answer`` is false, ``text`` says why there is none."""

    text: str
    tokens: list[Token]
    is_answer: bool = True


def completions_url(base: str) -> str:
    """A query is kept, since Azure names its version there."""
    parts = urllib.parse.urlsplit(base.strip())
    return parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()


class Completions:
    """Asks with every setting that helps, and remembers those that the server would not take."""

    def __init__(self, client: Client, model: str, schema: Mapping[str, Any] | None, answer_tokens: int) -> None:
        self._client, self._model, self._schema, self._answer_tokens = client, model, schema, answer_tokens
        self._left_out: set[str] = set() if schema else {"response_format", "logprobs"}
        self._needs_room = False

    def ask(self, message: str, stop: threading.Event) -> Reply:
        # Ollama reads only max_tokens. OpenAI's reasoning models refuse it, and count their thoughts in its successor.
        has_room = self._needs_room or "max_tokens" in self._left_out
        reply = self._ask(message, has_room, stop)
        if reply.text == CUT_OFF and not has_room and "max_tokens" not in self._left_out:
            self._needs_room = True
            return self._ask(message, True, stop)
        return reply

    def _ask(self, message: str, has_room: bool, stop: threading.Event) -> Reply:
        needed = left_out = frozenset(self._left_out)
        guesses: Iterator[set[str]] = iter(() if self._client.answered else _GUESSES)
        while True:
            payload = self._payload(message, left_out, has_room)
            try:
                body = self._client.send(payload, stop)
            except HttpError as error:
                if why_not := objection_to_text(error):
                    if why_not != TOO_LONG or not has_room or left_out >= _ANY_LIMIT:
                        return Reply(why_not, [], is_answer=False)
                    # vLLM counts the room for thought as part of the request.
                    needed, left_out = needed | _ANY_LIMIT, left_out | _ANY_LIMIT
                elif named := _settings_named(error, payload):
                    needed, left_out = needed | named, left_out | named
                elif error.status in _BAD_REQUEST and (guess := next(guesses, None)):
                    left_out = needed | guess
                else:
                    raise _explained(error) from None
            else:
                # Only a request that worked shows that those settings were the trouble.
                self._left_out |= left_out
                return self._parse(body)

    def _payload(self, message: str, left_out: frozenset[str], has_room: bool) -> dict[str, Any]:
        roomy = self._answer_tokens + THINKING_TOKENS
        settings: dict[str, Any] = {
            "temperature": 0,
            "max_tokens": roomy if has_room else self._answer_tokens,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": self._schema},
            },
            "logprobs": True,
        }
        if "max_tokens" in left_out:
            settings["max_completion_tokens"] = roomy
        settings = {name: value for name, value in settings.items() if name not in left_out}
        if "logprobs" in settings:
            settings["top_logprobs"] = _FEW_ALTERNATIVES if _MANY_ALTERNATIVES in left_out else _MOST_ALTERNATIVES
        return {"model": self._model, "messages": [{"role": "user", "content": message}], **settings}

    def _parse(self, body: bytes) -> Reply:
        text = body.decode("utf-8", "replace")
        try:
            choice = json.loads(text)["choices"][0]
            message, ending = choice["message"], choice.get("finish_reason")
            said, refusal = clean_reply(message.get("content")), message.get("refusal")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            # Gateways such as OpenRouter pass on a provider's failure with the status 200.
            if re.match(r'\s*\{\s*"error"', text):
                reason = reason_in(self._client.redact(text))
                raise CallError(f"{self._client.name} answered with an error: {reason}", transient=True) from None
            raise RunError(
                f"{self._client.name} did not answer in OpenAI's format. The base address usually ends in /v1."
            ) from None
        if ending in ("error", "abort"):
            raise CallError(f"{self._client.name} broke off its reply.", transient=True)
        why_not = {"length": CUT_OFF, "content_filter": FILTERED}.get(str(ending)) or refusal or (not said and EMPTY)
        if why_not:
            return Reply(str(why_not), [], is_answer=False)
        return Reply(said, from_reply(parse_tokens(choice.get("logprobs")), said))


def _complaint(error: HttpError) -> str:
    """The whole body, with its codes, unless that repeats the request: a text must not pass for the server's words."""
    return reason_in(error.body) if '"messages"' in error.body else error.body


def objection_to_text(error: HttpError) -> str:
    """Why the server will never answer about this text, if that is what it says."""
    if error.status in _BAD_REQUEST and _FILTERED.search(_complaint(error)):
        return FILTERED
    if error.status in _BAD_REQUEST and _OUT_OF_TOKENS in _complaint(error):
        return CUT_OFF
    is_too_long = error.status in (*_BAD_REQUEST, 500) and _TOO_LONG.search(_complaint(error))
    return TOO_LONG if is_too_long or error.status == 413 else ""


def _settings_named(error: HttpError, payload: Mapping[str, Any]) -> set[str]:
    """The settings of this request that the server complains of."""
    if error.status not in (*_BAD_REQUEST, 403, 404, 500, 501):
        return set()
    complaint = _complaint(error)
    named = {name for name, words in _NAMES.items() if name in payload and re.search(words, complaint, re.IGNORECASE)}
    if "logprobs" in named and payload["top_logprobs"] > _FEW_ALTERNATIVES and _OVER_A_BOUND.search(complaint):
        return named - {"logprobs"} | {_MANY_ALTERNATIVES}
    return named


def _explained(error: HttpError) -> HttpError:
    advice = {401: "Check the key.", 404: "Check the model's name, and the base address, which usually ends in /v1."}
    if error.status in advice:
        error.args = (f"{str(error).rstrip('.')}. {advice[error.status]}",)
    return error
