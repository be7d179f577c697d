"""Asking a language model one question: a local instruction model, or any OpenAI-compatible server."""

import json
import operator
import re
import warnings
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any, Protocol

from seal_analysis.endpoints import CHAT, ServiceError, connect, explained
from seal_runner.adapters import hub
from seal_runner.errors import RunError
from seal_runner.replies import THINKING_TOKENS, clean_reply
from seal_runner.web import Client, HttpError

ChatError = ServiceError
# Each is (role, content); the role is "system", "user" or "assistant".
Messages = Sequence[tuple[str, str]]
TIMEOUT_SECONDS = 60


class ChatModel(Protocol):
    """Anything that answers a prompt. `description` names it on a page."""

    description: str

    def complete(self, prompt: str, max_tokens: int = 32, before: Messages = ()) -> str:
        """The reply, which may be empty, to `prompt` after the messages `before`. Raises ChatError on failure."""

    def fits(self, prompt: str, tokens: int) -> bool:
        """Whether the prompt is within `tokens`, and within what the model reads."""


class EndpointChat:
    """A language model on a server that speaks OpenAI's chat protocol."""

    def __init__(self, url: str, model: str, key: str = "") -> None:
        self.description = model
        self._url, self._key = url, key
        self._is_reasoning_model = self._needs_room = False

    @cached_property
    def _client(self) -> Client:
        return connect(self._url, CHAT, self._key, TIMEOUT_SECONDS)

    def complete(self, prompt: str, max_tokens: int = 32, before: Messages = ()) -> str:
        messages = _conversation(before, prompt)
        with explained("chat endpoint"):
            try:
                choice = self._ask(messages, max_tokens)
            except HttpError as error:
                # Ollama reads only max_tokens, so that goes first. OpenAI's reasoning models refuse it by name.
                is_named = error.status == 400 and re.search("max_completion_tokens|temperature", error.body)
                if self._is_reasoning_model or not is_named:
                    raise
                self._is_reasoning_model = True
                choice = self._ask(messages, max_tokens)
            # What was cut off may be a thought with no opening tag, so it is never taken for the answer.
            if choice.get("finish_reason") == "length" and not (self._is_reasoning_model or self._needs_room):
                self._needs_room = True
                choice = self._ask(messages, max_tokens)
            return "" if choice.get("finish_reason") == "length" else clean_reply(choice["message"].get("content"))

    def fits(self, prompt: str, tokens: int) -> bool:
        # The server's tokenizer is unknown. English takes about four bytes a token, so three errs on the safe side.
        return len(prompt.encode()) <= 3 * tokens

    def _ask(self, messages: list[dict[str, str]], max_tokens: int) -> Any:
        limits = (
            {"max_completion_tokens": max_tokens + THINKING_TOKENS}
            if self._is_reasoning_model
            else {"max_tokens": max_tokens + (THINKING_TOKENS if self._needs_room else 0), "temperature": 0}
        )
        return json.loads(self._client.send({"model": self.description, "messages": messages, **limits}))["choices"][0]


class LocalChat:
    """A causal or encoder-decoder instruction model, decoded greedily. It is loaded on first use."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.description = name.rstrip("/").rsplit("/", 1)[-1]
        self._last: tuple[list[int], Any] = ([], None)

    def complete(self, prompt: str, max_tokens: int = 32, before: Messages = ()) -> str:
        import torch

        tokenizer, model = self._loaded
        ids = self._token_ids(_conversation(before, prompt))
        batch = torch.tensor([ids], device=model.device)
        options = {"max_new_tokens": max_tokens, "max_length": None, "do_sample": False, **self._resume(ids)}
        # transformers 5 renames past_key_values midway through its releases, and all of them take the old name.
        with torch.inference_mode(), warnings.catch_warnings(action="ignore", category=FutureWarning):
            output = model.generate(batch, attention_mask=torch.ones_like(batch), **options)[0]
        self._last = (ids, options.get("past_key_values"))
        reply = output if model.config.is_encoder_decoder else output[len(ids) :]
        # DeepSeek-R1's template opens the thought itself, and a reply that is cut off never closes it.
        opening = "<think>" if tokenizer.decode(ids[-4:]).rstrip().endswith("<think>") else ""
        return clean_reply(opening + tokenizer.decode(reply, skip_special_tokens=True))

    def fits(self, prompt: str, tokens: int) -> bool:
        return len(self._token_ids(_conversation((), prompt))) <= min(tokens, hub.token_limit(*self._loaded) - 32)

    def _resume(self, ids: list[int]) -> dict[str, Any]:
        """Return the options that reuse the key-value cache for the opening that this prompt shares with the last."""
        from transformers import DynamicCache

        config = self._loaded[1].config
        layers = set(getattr(config, "layer_types", None) or ()) - {"full_attention"}
        if config.is_encoder_decoder or layers or getattr(config, "sliding_window", None):
            return {}
        (last_ids, cache), self._last = self._last, ([], None)
        shared = sum(1 for _ in takewhile(bool, map(operator.eq, ids[:-1], last_ids)))
        if not shared:
            return {"past_key_values": DynamicCache()}
        if surplus := cache.get_seq_length() - shared:
            cache.crop(-surplus)
        return {"past_key_values": cache}

    def _token_ids(self, messages: list[dict[str, str]]) -> list[int]:
        tokenizer = self._loaded[0]
        if not tokenizer.chat_template:
            return tokenizer("\n\n".join(message["content"] for message in messages), verbose=False)["input_ids"]
        return tokenizer.apply_chat_template(messages, add_generation_prompt=True, enable_thinking=False)["input_ids"]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        try:
            files = hub.locate(self._name)
            is_two_part = files.config.get("is_encoder_decoder")
            return hub.load(files, "AutoModelForSeq2SeqLM" if is_two_part else "AutoModelForCausalLM")
        except RunError as error:
            raise ChatError(str(error)) from error


def _conversation(before: Messages, prompt: str) -> list[dict[str, str]]:
    return [{"role": role, "content": content} for role, content in (*before, ("user", prompt))]
