"""A whole version in memory, for the code that computes on it."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models import BigIntegerField, Max, QuerySet, Subquery
from django.db.models.functions import Coalesce

from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.models.items import SET_ASIDE, GoldDecision
from seal_platform.corpus.origins import FROM_VOTES, FromVotes
from seal_platform.projects.models import Project


@dataclass
class RowTable:
    """Parallel lists, indexed by row number."""

    item_ids: list[int] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    inputs: list[str | tuple[str, str]] = field(default_factory=list)
    # As the file gave them, and with gold decisions applied. None means no label.
    given: list[list[str] | None] = field(default_factory=list)
    labels: list[list[str] | None] = field(default_factory=list)
    # A GoldStatus: "", "labelled", "ambiguous" or "excluded".
    statuses: list[str] = field(default_factory=list)
    metadata: list[dict[str, Any]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.item_ids)

    @property
    def texts(self) -> list[str]:
        """One string a row; a pair is joined by a newline."""
        return [each if isinstance(each, str) else "\n".join(each) for each in self.inputs]

    @property
    def set_aside(self) -> list[bool]:
        """Whether each row is ambiguous or excluded."""
        return [status in SET_ASIDE for status in self.statuses]

    @property
    def scored_labels(self) -> list[list[str] | None]:
        """The effective labels, with None for the ambiguous and excluded rows, which leave the scores."""
        return [
            None if status in SET_ASIDE else labels for labels, status in zip(self.labels, self.statuses, strict=True)
        ]


def load_table(version: DatasetVersion, start: int = 0, stop: int | None = None) -> RowTable:
    table = RowTable()
    rows = version.rows.filter(position__gte=start, position__lt=version.row_count if stop is None else stop)
    values = rows.order_by("position").values_list(
        "item_id", "item__key", "item__text", "item__text_pair", "labels", "item__gold", "item__gold_status", "metadata"
    )
    for item_id, key, text, pair, given, gold, status, metadata in values.iterator(5000):
        table.item_ids.append(item_id)
        table.keys.append(key)
        table.inputs.append((text, pair) if pair else text)
        table.given.append(given)
        table.labels.append(given if gold is None else gold)
        table.statuses.append(status)
        table.metadata.append(metadata)
    return table


def load_scored_labels(version: DatasetVersion) -> list[list[str] | None]:
    """A table's `scored_labels`, without reading the texts."""
    rows = version.rows.filter(position__lt=version.row_count).order_by("position")
    return [
        None if status in SET_ASIDE else given if gold is None else gold
        for given, gold, status in rows.values_list("labels", "item__gold", "item__gold_status").iterator(5000)
    ]


def gold_revision(project: Project) -> int:
    """Grows with every gold decision. Keep it beside a result to tell later whether that is out of date."""
    return GoldDecision.objects.filter(item__project=project).aggregate(last=Max("pk"))["last"] or 0


def with_as_of(datasets: QuerySet[Dataset]) -> QuerySet[Dataset]:
    """Each gains `as_of`: the id of the site's latest decision. Any with a higher id came after this read."""
    latest = Subquery(GoldDecision.objects.order_by("-pk").values("pk")[:1])
    return datasets.annotate(as_of=Coalesce(latest, 0, output_field=BigIntegerField()))


def most_given_labels(version: DatasetVersion) -> dict[int, str | None]:
    """For each item that people voted on, the gold label that most of them gave, as last decided."""
    decisions = GoldDecision.objects.filter(FROM_VOTES, item__rows__version=version).order_by("pk")
    origins = ((decision.item_id, decision.origin) for decision in decisions.only("item", "source", "details"))
    today = version.project.naming().today
    return {item: each.single and today(each.single) for item, each in origins if isinstance(each, FromVotes)}
