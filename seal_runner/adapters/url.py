"""Models behind a URL: Text Embeddings Inference's ``/predict``, or a plain JSON form."""

from __future__ import annotations

import math
import os
import urllib.parse
from collections.abc import Sequence
from typing import Any

from seal_runner.errors import RunError
from seal_runner.predictions import Prediction, pair_with_inputs
from seal_runner.suite import Input, quote
from seal_runner.textio import decode, parse_json
from seal_runner.web import HttpError, request, without_secrets

TEI, PLAIN = FORMS = ("tei", "json")
TOKEN_VARIABLE = "SEAL_MODEL_TOKEN"
_TOO_LARGE = (413, 422)


def run_url(
    url: str, inputs: Sequence[Input], *, form: str | None, multi_label: bool, batch_size: int, timeout: float
) -> dict[Input, Prediction]:
    """With no ``form``, an address that ends in ``/predict`` is taken for Text Embeddings Inference."""
    name = without_secrets(url)
    form = form or (TEI if urllib.parse.urlsplit(url).path.rstrip("/").endswith("/predict") else PLAIN)
    found: dict[Input, Prediction] = {}
    start = 0
    while batch := inputs[start : start + batch_size]:
        payload = _tei_request(batch, multi_label) if form == TEI else {"inputs": batch}
        try:
            body = request(url, payload, token=os.environ.get(TOKEN_VARIABLE, "").strip(), timeout=timeout)
        except HttpError as error:
            if error.status in _TOO_LARGE and len(batch) > 1:
                batch_size = len(batch) // 2
                continue
            raise RunError(f"{error} (The request was in the {form} form; see --url-format.)") from None
        reply = parse_json(decode(body, f"The reply of {name}"), f"The reply of {name}")
        answers = _tei_answers(reply, multi_label, name) if form == TEI else _plain_answers(reply, name)
        found.update(pair_with_inputs(answers, batch, name))
        start += len(batch)
    return found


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
