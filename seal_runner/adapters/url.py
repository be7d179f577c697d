"""Models behind a URL: Text Embeddings Inference's ``/predict``, or a plain JSON form."""

from __future__ import annotations

import math
import threading
import urllib.parse
from collections.abc import Iterator, Sequence
from typing import Any

from seal_runner.adapters.interface import Cost, ModelInfo, ModelKind, ModelSpec
from seal_runner.adapters.served import Answer, ServedModel, fingerprint_of
from seal_runner.errors import RunError
from seal_runner.predictions import Prediction, in_input_order, no_and_yes_labels
from seal_runner.suite import Input, quote
from seal_runner.textio import decode, parse_json
from seal_runner.web import HttpError

TEI, PLAIN = FORMS = ("tei", "json")
# A call holds a whole batch, and a team's own server is often not safe to call twice at once.
CONCURRENCY = 1
_TOO_LARGE = (413, 422)
_NOT_ABOUT_THE_FORM = (401, 403, 429)


class UrlPredictor(ServedModel):
    """With no ``url_format``, an address that ends in ``/predict`` is taken for Text Embeddings Inference."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec, spec.name, CONCURRENCY)
        self.info = ModelInfo(self._client.name)
        is_tei = urllib.parse.urlsplit(spec.name).path.rstrip("/").endswith("/predict")
        self._form = spec.options.get("url_format") or (TEI if is_tei else PLAIN)
        self._batch_size = spec.batch_size or 32
        self.fingerprint = fingerprint_of("url", spec.name, self._form, spec.multi_label)

    def cost(self, inputs: Sequence[Input]) -> Cost:
        return Cost(math.ceil(len(set(inputs)) / self._batch_size))

    def _call(self, batch: Sequence[Input], stop: threading.Event) -> Iterator[Answer]:
        while part := batch[: self._batch_size]:
            try:
                yield from zip(part, self._ask(part, stop))
                batch = batch[len(part) :]
            except HttpError as error:
                if error.status in _TOO_LARGE and len(part) > 1:
                    self._batch_size = min(self._batch_size, len(part) // 2)
                    continue
                if error.status not in _NOT_ABOUT_THE_FORM:
                    error.args = (f"{error} (The request was in the {self._form} form; see --url-format.)",)
                raise

    def _ask(self, batch: Sequence[Input], stop: threading.Event) -> list[Prediction]:
        spec, name = self._spec, self.info.name
        payload = _tei_request(batch, spec.multi_label) if self._form == TEI else {"inputs": batch}
        body = self._client.send(payload, stop)
        reply = parse_json(decode(body, f"The reply of {name}"), f"The reply of {name}")
        answers = _tei_answers(reply, spec.multi_label, name) if self._form == TEI else _plain_answers(reply, name)
        return [self._without_keys(prediction) for prediction in in_input_order(answers, batch, name)]

    def _without_keys(self, prediction: Prediction) -> Prediction:
        """A service that wraps a language model may answer with an error that quotes its key."""
        known, redact = self._spec.labels, self._client.redact
        scores = {label if label in known else redact(label): score for label, score in prediction.scores.items()}
        return Prediction(scores, None if prediction.chosen is None else tuple(scores))


def _tei_request(batch: Sequence[Input], multi_label: bool) -> dict[str, Any]:
    # ["a", "b"] would be read as one pair, so every input gets its own list. The server applies softmax even to a
    # multi-label model, so those are asked for their logits.
    inputs = [[one] if isinstance(one, str) else list(one) for one in batch]
    return {"inputs": inputs, "truncate": True, "raw_scores": multi_label}


def _tei_answers(reply: Any, multi_label: bool, name: str) -> list[dict[str, Any]]:
    try:
        if not isinstance(reply, list):
            raise TypeError
        return [{"scores": _tei_scores(entries, multi_label)} for entries in reply]
    except (TypeError, KeyError):
        raise RunError(
            f"{name} did not answer as Text Embeddings Inference does: {quote(reply)}. "
            "For the plain form, pass --url-format json."
        ) from None


def _tei_scores(entries: Any, are_logits: bool) -> dict[str, float]:
    scores = {one["label"]: _sigmoid(one["score"]) if are_logits else one["score"] for one in entries}
    if len(scores) != 1:
        return scores
    ((label, yes),) = scores.items()
    return dict(zip(no_and_yes_labels(label), (1 - yes, yes)))


def _plain_answers(reply: Any, name: str) -> Any:
    if not isinstance(reply, dict) or "predictions" not in reply:
        raise RunError(
            f'{name} must answer {{"predictions": [...]}}, not {quote(reply)}. '
            "For Text Embeddings Inference, pass --url-format tei."
        )
    return reply["predictions"]


def _sigmoid(logit: float) -> float:
    return 0.5 * (1 + math.tanh(logit / 2))


KIND = ModelKind(
    name="url",
    title="Service",
    flag="--url",
    metavar="URL",
    help="Text Embeddings Inference or plain JSON; $SEAL_MODEL_TOKEN is its token",
    load=UrlPredictor,
    options={"--url-format": {"choices": FORMS, "help": "default: tei if the URL ends in /predict, else json"}},
    is_remote=True,
)
