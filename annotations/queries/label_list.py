"""The labels that a queue offers, as its screen has them. Every save reads them, to notice a change."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from hashlib import sha256
from typing import Any

from django.db import connection
from django.db.models import TextField
from django.db.models.functions import Cast

from annotations.methods.suggestions import has_own_keys
from annotations.models.queues import YES_OR_NO, Queue
from seal_platform.projects.models import Label
from seal_platform.projects.naming import Naming


@cache
def _statement() -> str:
    """Built once, for the reason that `actions/statements.py` gives. Its one parameter is the project's id."""
    columns = ("pk", "name", "retired", "description", "group", Cast("examples", TextField()))
    return Label.objects.filter(project=0).values_list(*columns).query.sql_with_params()[0]


class LabelList:
    """`Queue.offered_labels()`, read when first needed. Make a new one for each request."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue

    @cached_property
    def _all(self) -> list[tuple[Any, ...]]:
        with connection.cursor() as cursor:
            cursor.execute(_statement(), [self.queue.project_id])
            return cursor.fetchall()

    @cached_property
    def _offered(self) -> list[tuple[Any, ...]]:
        if self.queue.question:
            return [(-number, name, False, "", "", "[]") for number, name in enumerate(YES_OR_NO, 1)]
        only = self.queue.labels
        return [row for row in self._all if not row[2] and (only is None or row[1] in only)]

    @cached_property
    def _name_by_id(self) -> dict[int, str]:
        return {row[0]: row[1] for row in self._all}

    @cached_property
    def _naming(self) -> Naming:
        return self.queue.project.naming()

    @cached_property
    def names(self) -> set[str]:
        return {row[1] for row in self._offered}

    @cached_property
    def version(self) -> str:
        return sha256(repr((self.queue.show_model, self._offered)).encode()).hexdigest()[:16]

    def for_screen(self) -> dict[str, Any]:
        labels, formerly = [], defaultdict(list)
        for old, name in self._naming.former.items():
            formerly[name].append(old)
        for pk, name, _, description, group, examples in self._offered:
            more = {"description": description, "group": group, "examples": json.loads(examples)}
            more["formerly"] = formerly[name]
            labels.append({"id": pk, "name": name, **{key: value for key, value in more.items() if value}})
        suggestion_keys = self.queue.show_model and has_own_keys(self.names)
        return {"version": self.version, "labels": labels, "suggestion_keys": suggestion_keys}

    def today(self, ids: Iterable[int]) -> list[str]:
        """What the labels of a `Ranking` or an `Offer` are called now, whether or not they are still offered."""
        names = (self._name_by_id.get(pk) or self._naming.names.get(pk) for pk in ids)
        return list(dict.fromkeys(filter(None, names)))

    def in_order(self, names: Iterable[str]) -> list[str] | None:
        """A shortcut to `in_project_order`, which costs a twentieth of a save. None unless all are today's names."""
        chosen = set(names)
        known = [name for name in self._name_by_id.values() if name in chosen]
        return known if len(known) == len(chosen) else None

    def offered_among(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.names]
