"""The texts that a model is to read: a version's rows, which stay in the database until needed, or a plain list."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.db.models.functions import Length

from seal_analysis.sampling import sample_rows
from seal_platform.bulk import batched
from seal_platform.corpus.models.datasets import DatasetVersion, Row
from seal_platform.corpus.models.items import item_key
from seal_runner.suite import Input


class VersionTexts:
    def __init__(self, version_id: int) -> None:
        self.version_id = version_id

    @cached_property
    def keys(self) -> list[str]:
        return list(self._rows.values_list("item__key", flat=True))

    @cached_property
    def lengths(self) -> np.ndarray:
        """In characters."""
        return np.array(self._rows.values_list(Length("item__text") + Length("item__text_pair"), flat=True))

    def at(self, rows: Sequence[int]) -> "ListedTexts":
        """In the version's order."""
        texts = self._rows.values_list("item__text", "item__text_pair")
        found = (one for batch in batched(sorted(rows)) for one in texts.filter(position__in=batch))
        return ListedTexts([(text, pair) if pair else text for text, pair in found])

    @property
    def _rows(self) -> QuerySet[Row]:
        return Row.objects.filter(version=self.version_id).order_by("position")


class ListedTexts:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs = inputs

    @classmethod
    def from_json(cls, inputs: Sequence[Any]) -> "ListedTexts":
        """Each is a text, or a list of two."""
        return cls([one if isinstance(one, str) else (one[0], one[1]) for one in inputs])

    @cached_property
    def keys(self) -> list[str]:
        return [item_key(one) if isinstance(one, str) else item_key(*one) for one in self.inputs]

    @cached_property
    def lengths(self) -> np.ndarray:
        """In characters."""
        return np.array([len("".join(one)) for one in self.inputs])

    def at(self, rows: Sequence[int]) -> "ListedTexts":
        return ListedTexts([self.inputs[row] for row in rows])


Texts = VersionTexts | ListedTexts


def sampled_texts(version: DatasetVersion, size: int | None, seed: int) -> Texts:
    rows, texts = sample_rows(version.row_count, size, seed), VersionTexts(version.pk)
    return texts if len(rows) == version.row_count else texts.at(rows)
