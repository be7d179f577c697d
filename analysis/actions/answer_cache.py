"""The site-wide cache of answers that calls paid for. Each is stored as it arrives, so a killed job loses none."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Max, Sum
from django.db.models.functions import Length

from analysis.models.endpoints import CachedAnswer
from seal_platform.bulk import batched
from seal_runner.predictions import Prediction, parse_prediction


def encode(prediction: Prediction) -> str:
    return json.dumps(prediction.as_record())


def decode(answer: str) -> Prediction:
    return parse_prediction(json.loads(answer), "The cache")


def store(space: str, key: str, prediction: Prediction) -> None:
    CachedAnswer.objects.create(space=space, key=key, answer=encode(prediction))


def read(space: str, keys: Iterable[str], after: int = 0) -> dict[str, Prediction]:
    """By item key, the latest answer of those whose id is above `after`."""
    return {key: decode(answer) for key, answer in _found(space, keys, after, "key", "answer")}


def held(space: str, keys: Iterable[str], after: int = 0) -> set[str]:
    """Those of `keys` that `read` would find."""
    return {key for (key,) in _found(space, keys, after, "key")}


def forget(space: str, keys: Iterable[str], up_to: int) -> None:
    """Remove the answers to these texts whose id is at most `up_to`."""
    for batch in batched(keys):
        CachedAnswer.objects.filter(space=space, pk__lte=up_to, key__in=batch).delete()


def latest_id() -> int:
    return CachedAnswer.objects.aggregate(latest=Max("pk"))["latest"] or 0


def size() -> int:
    """In bytes."""
    return CachedAnswer.objects.aggregate(size=Sum(Length("answer")))["size"] or 0


def clear() -> None:
    CachedAnswer.objects.all().delete()


def _found(space: str, keys: Iterable[str], after: int, *fields: str) -> Iterator[Any]:
    answers = CachedAnswer.objects.filter(space=space, pk__gt=after)
    if answers.exists():
        for batch in batched(keys):
            yield from answers.filter(key__in=batch).order_by("pk").values_list(*fields)
