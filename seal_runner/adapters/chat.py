"""A language model at an OpenAI-compatible address, prompted to choose among the labels."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from typing import Any

from seal_runner.adapters.completions import Completions, Reply, completions_url
from seal_runner.adapters.interface import Cost, KeepGoing, ModelInfo, ModelKind, ModelSpec, OnFailure
from seal_runner.adapters.served import Answer, ServedModel, fingerprint_of
from seal_runner.errors import RunError
from seal_runner.logprobs import flag_probabilities, label_probabilities
from seal_runner.predictions import Prediction
from seal_runner.prompts import check_prompt, default_prompt, fill_prompt, prompt_digest, with_labels
from seal_runner.redaction import without_secrets
from seal_runner.replies import read_label, read_labels
from seal_runner.suite import PAIRS, QUESTION_ANSWERING, Input
from seal_runner.textio import encode

CHAT = "chat"
CONCURRENCY = 4
_LONGEST_STRAY = 200
# The server's tokenizer is unknown. These suit English, and the marks that a chat template puts around a message.
_BYTES_A_TOKEN, _TEMPLATE_TOKENS = 4, 20
# The JSON around one label, and what a reply may take beyond its labels before it counts as cut off.
_JSON_TOKENS, _SPARE_TOKENS = 6, 64


class ChatPredictor(ServedModel):
    """``spec.options`` holds ``chat_model`` and ``prompt_text``. With no prompt, it uses the one to start from."""

    def __init__(self, spec: ModelSpec) -> None:
        without_secrets(spec.name)  # Refuses what is no address.
        url = completions_url(spec.name)
        super().__init__(spec, url, CONCURRENCY)
        if not (model := (spec.options.get("chat_model") or "").strip()):
            raise RunError("Name the model that the server should use, as with --chat-model NAME.")
        self._labels = [] if spec.task == QUESTION_ANSWERING else list(spec.labels)
        if not self._labels and spec.task != QUESTION_ANSWERING:
            raise RunError("A prompted model chooses among labels, and there are none yet.")
        # Stripped as the site keeps it: the line break that ends a file changes a small model's answers.
        self._prompt = with_labels(_prompt_of(spec), spec.labels).strip()
        check_prompt(self._prompt, pairs=spec.task in (PAIRS, QUESTION_ANSWERING))
        sizes = [len(encode(label)) + _JSON_TOKENS for label in self._labels] or [_SPARE_TOKENS]
        longest_answer = sum(sizes) if spec.multi_label else max(sizes)
        self._completions = Completions(self._client, model, self._schema(), longest_answer + _SPARE_TOKENS)
        wording = self._prompt.replace("\r\n", "\n")
        self.fingerprint = fingerprint_of(CHAT, url, model, wording, self._labels, spec.multi_label)
        name = f"{model}, prompt {prompt_digest(self._prompt)}"
        self.info = ModelInfo(name, self.fingerprint, self._labels, spec.multi_label)

    def cost(self, inputs: Sequence[Input]) -> Cost:
        self._check(inputs)
        distinct = set(inputs)
        written = self._labels if self._spec.multi_label else self._labels[:1]
        reply = sum(_JSON_TOKENS + len(encode(label)) // _BYTES_A_TOKEN for label in written)
        size = sum(len(encode(fill_prompt(self._prompt, one, {}))) for one in distinct)
        return Cost(len(distinct), size // _BYTES_A_TOKEN + len(distinct) * (_TEMPLATE_TOKENS + reply))

    def stream(
        self, inputs: Sequence[Input], keep_going: KeepGoing | None = None, on_failure: OnFailure | None = None
    ) -> Iterator[Answer]:
        self._check(inputs)
        return super().stream(inputs, keep_going, on_failure)

    def _check(self, inputs: Sequence[Input]) -> None:
        check_prompt(self._prompt, pairs=not all(isinstance(one, str) for one in inputs))

    def _call(self, batch: Sequence[Input], stop: threading.Event) -> Iterator[Answer]:
        for one in batch:
            yield one, self._read(self._completions.ask(fill_prompt(self._prompt, one, {}), stop))

    def _read(self, reply: Reply) -> Prediction:
        labels = self._labels
        if not (reply.is_answer and labels):
            return self._bare([reply.text])
        if self._spec.multi_label:
            given = read_labels(reply.text, labels)
            scores = flag_probabilities(reply.tokens, labels) if set(given) <= set(labels) else None
        else:
            given = [read_label(reply.text, labels)]
            scores = label_probabilities(reply.tokens, given[0], labels) if given[0] in labels else None
        return Prediction(scores) if scores else self._bare(given)

    def _bare(self, given: Sequence[str]) -> Prediction:
        scores = {said if said in self._labels else self._stray(said): 1.0 for said in given}
        return Prediction(scores, tuple(scores))

    def _stray(self, said: str) -> str:
        text = " ".join(self._client.redact(said).split()) or '""'
        return text if len(text) <= _LONGEST_STRAY else text[: _LONGEST_STRAY - 1] + "…"

    def _schema(self) -> dict[str, Any] | None:
        """With several labels a row, each is asked for as true or false, which gives each its own probability."""
        if not self._labels:
            return None
        fields: dict[str, Any] = {"label": {"type": "string", "enum": self._labels}}
        if self._spec.multi_label:
            fields = {label: {"type": "boolean"} for label in self._labels}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _prompt_of(spec: ModelSpec) -> str:
    if (text := spec.options.get("prompt_text")) is not None:
        return text
    if spec.task == QUESTION_ANSWERING:
        raise RunError("Give a prompt with --prompt FILE, in which {text} is the passage and {text_pair} the question.")
    return default_prompt(spec.labels, pairs=spec.task == PAIRS, multi_label=spec.multi_label)


KIND = ModelKind(
    name=CHAT,
    title="Prompted model",
    flag="--chat",
    metavar="URL",
    help="an OpenAI-compatible base address; $SEAL_MODEL_TOKEN is its key",
    load=ChatPredictor,
    options={
        "--chat-model": {"metavar": "NAME", "help": "the model that --chat asks"},
        "--prompt": {"metavar": "FILE", "help": "holds {text}, and may hold {text_pair} and {labels}"},
    },
    files={"--prompt": "prompt_text"},
    is_remote=True,
)
