"""Models behind a URL: Text Embeddings Inference's ``/predict``, or a plain JSON form."""

from __future__ import annotations

import math
import os
import urllib.parse
from collections.abc import Sequence
from typing import Any

from seal_runner.adapters.interface import ModelInfo, ModelKind, ModelOutput, ModelSpec, OnProgress
from seal_runner.errors import RunError
from seal_runner.predictions import Prediction, in_input_order
from seal_runner.suite import Input, quote
from seal_runner.textio import decode, parse_json
from seal_runner.web import HttpError, request, without_secrets

TEI, PLAIN = FORMS = ("tei", "json")
TOKEN_VARIABLE = "SEAL_MODEL_TOKEN"
_TOO_LARGE = (413, 422)


class UrlPredictor:
    """With no ``url_format``, an address that ends in ``/predict`` is taken for Text Embeddings Inference."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self.info = ModelInfo(without_secrets(spec.name))
        is_tei = urllib.parse.urlsplit(spec.name).path.rstrip("/").endswith("/predict")
        self._form = spec.options.get("url_format") or (TEI if is_tei else PLAIN)

    def predict(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> ModelOutput:
        predictions: list[Prediction] = []
        batch_size = self._spec.batch_size or 32
        while batch := inputs[len(predictions) : len(predictions) + batch_size]:
            try:
                predictions += self._ask(batch)
            except HttpError as error:
                if error.status not in _TOO_LARGE or len(batch) == 1:
                    raise RunError(f"{error} (The request was in the {self._form} form; see --url-format.)") from None
                batch_size = len(batch) // 2
        return ModelOutput(predictions)

    def _ask(self, batch: Sequence[Input]) -> list[Prediction]:
        spec, name = self._spec, self.info.name
        payload = _tei_request(batch, spec.multi_label) if self._form == TEI else {"inputs": batch}
        body = request(spec.name, payload, token=os.environ.get(TOKEN_VARIABLE, "").strip(), timeout=spec.timeout)
        reply = parse_json(decode(body, f"The reply of {name}"), f"The reply of {name}")
        answers = _tei_answers(reply, spec.multi_label, name) if self._form == TEI else _plain_answers(reply, name)
        return in_input_order(answers, batch, name)


def _tei_request(batch: Sequence[Input], multi_label: bool) -> dict[str, Any]:
    # ["a", "b"] would be read as one pair, so every input gets its own list. The server applies softmax even to a
    # multi-label model, so those are asked for their logits.
    inputs = [[one] if isinstance(one, str) else list(one) for one in batch]
    return {"inputs": inputs, "truncate": True, "raw_scores": multi_label}


def _tei_answers(reply: Any, multi_label: bool, name: str) -> list[dict[str, Any]]:
    try:
        if not isinstance(reply, list):
            raise TypeError
        return [
            {"scores": {one["label"]: _sigmoid(one["score"]) if multi_label else one["score"] for one in entries}}
            for entries in reply
        ]
    except (TypeError, KeyError):
        raise RunError(
            f"{name} did not answer as Text Embeddings Inference does: {quote(reply)}. "
            "For the plain form, pass --url-format json."
        ) from None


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
)
