"""A stand-in, on loopback, for a server that speaks OpenAI's chat protocol."""

import math
import threading
from contextlib import contextmanager

from tests.support.stand_ins import chat_reply, serving


@contextmanager
def chat_server(answer, rejects=(), delay=0):
    """`answer(prompt)` gives the reply's text, or anything that `serving` takes, or HANG.

    A request with one of the settings in `rejects` gets OpenAI's 400. The service's `url` is the base address, and
    `most_at_once` says how many calls were open together.
    """
    closed, lock, open_calls = threading.Event(), threading.Lock(), 0

    def respond(request):
        nonlocal open_calls
        if not request.path.partition("?")[0].endswith("/v1/chat/completions"):
            return 404, b"<html><h1>Not Found</h1></html>"
        if refused := [name for name in rejects if name in request.body]:
            message = f"Unsupported parameter: '{refused[0]}' is not supported with this model."
            return 400, {"error": {"message": message, "param": refused[0], "code": "unsupported_parameter"}}
        with lock:
            open_calls += 1
            service.most_at_once = max(service.most_at_once, open_calls)
        try:
            closed.wait(delay)
            reply = answer(prompt_of(request))
            if reply is HANG:
                closed.wait()
                return 500, {}
            return chat_reply(reply) if isinstance(reply, str) else reply
        finally:
            with lock:
                open_calls -= 1

    with serving(respond) as service:
        service.url, service.most_at_once = f"{service.url}/v1", 0
        try:
            yield service
        finally:
            closed.set()


HANG = object()


def prompt_of(request):
    return request.body["messages"][-1]["content"]


def reply_with_logprobs(*tokens):
    """Each token is its text, or `{text: probability}` with the one that was written first."""
    entries = []
    for token in tokens:
        choices = {token: 1.0} if isinstance(token, str) else token
        listed = [{"token": text, "logprob": math.log(p), "bytes": list(text.encode())} for text, p in choices.items()]
        entries.append({**listed[0], "top_logprobs": listed})
    reply = chat_reply("".join(entry["token"] for entry in entries))
    reply["choices"][0]["logprobs"] = {"content": entries}
    return reply
