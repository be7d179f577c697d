"""Asking a language model one question: a local instruction model, or any OpenAI-compatible server."""

import re
from functools import cached_property
from typing import Any, Protocol

from analysis.methods.endpoints import ServiceError, connect, explained
from seal_runner.adapters import hub
from seal_runner.errors import RunError

ChatError = ServiceError
TIMEOUT_SECONDS = 60
# A reasoning model spends tokens on thought before its answer, and they count against the same limit.
THINKING_TOKENS = 2000


class ChatModel(Protocol):
    description: str

    def complete(self, prompt: str, max_tokens: int = 32) -> str:
        """The reply, which may be empty. Raises ChatError when the model cannot be asked."""

    def fits(self, prompt: str, tokens: int) -> bool:
        """Whether the prompt is within `tokens`, and within what the model reads."""


class EndpointChat:
    def __init__(self, url: str, model: str, key: str = "") -> None:
        self.description = model
        self._client = connect(url, key, TIMEOUT_SECONDS)
        self._is_reasoning_model = False

    def complete(self, prompt: str, max_tokens: int = 32) -> str:
        import openai

        with explained("chat endpoint"):
            try:
                choice = self._ask(prompt, max_tokens)
            except openai.BadRequestError as error:
                # Ollama reads only max_tokens, so that goes first. OpenAI's reasoning models refuse it by name.
                if self._is_reasoning_model or not re.search("max_completion_tokens|temperature", str(error)):
                    raise
                self._is_reasoning_model = True
                choice = self._ask(prompt, max_tokens)
            if not _without_thoughts(choice.message.content) and choice.finish_reason == "length":
                choice = self._ask(prompt, max_tokens + THINKING_TOKENS)
            return _without_thoughts(choice.message.content)

    def fits(self, prompt: str, tokens: int) -> bool:
        # The server's tokenizer is unknown. English takes about four bytes a token, so three errs on the safe side.
        return len(prompt.encode()) <= 3 * tokens

    def _ask(self, prompt: str, max_tokens: int) -> Any:
        limits = (
            {"max_completion_tokens": max_tokens + THINKING_TOKENS}
            if self._is_reasoning_model
            else {"max_tokens": max_tokens, "temperature": 0}
        )
        messages = [{"role": "user", "content": prompt}]
        return self._client.chat.completions.create(model=self.description, messages=messages, **limits).choices[0]


class LocalChat:
    """A causal or encoder-decoder instruction model, decoded greedily. It is loaded on first use."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.description = name.rstrip("/").rsplit("/", 1)[-1]

    def complete(self, prompt: str, max_tokens: int = 32) -> str:
        import torch

        tokenizer, model = self._loaded
        ids = torch.tensor([self._token_ids(prompt)], device=model.device)
        with torch.inference_mode():
            output = model.generate(
                ids, attention_mask=torch.ones_like(ids), max_new_tokens=max_tokens, max_length=None, do_sample=False
            )[0]
        reply = output if model.config.is_encoder_decoder else output[ids.shape[1] :]
        return _without_thoughts(tokenizer.decode(reply, skip_special_tokens=True))

    def fits(self, prompt: str, tokens: int) -> bool:
        return len(self._token_ids(prompt)) <= min(tokens, hub.token_limit(*self._loaded) - 32)

    def _token_ids(self, prompt: str) -> list[int]:
        tokenizer = self._loaded[0]
        if not tokenizer.chat_template:
            return tokenizer(prompt, verbose=False)["input_ids"]
        messages = [{"role": "user", "content": prompt}]
        return tokenizer.apply_chat_template(messages, add_generation_prompt=True, enable_thinking=False)["input_ids"]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        try:
            files = hub.locate(self._name)
            is_two_part = files.config.get("is_encoder_decoder")
            return hub.load(files, "AutoModelForSeq2SeqLM" if is_two_part else "AutoModelForCausalLM")
        except RunError as error:
            raise ChatError(str(error)) from error


def _without_thoughts(reply: str | None) -> str:
    return re.sub(r"<think>.*?(</think>|$)", "", reply or "", flags=re.DOTALL).strip()
