"""The labels that rows had at an earlier time, as when a model was trained on them."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet

from seal_platform.corpus.models.datasets import DatasetVersion, Row
from seal_platform.corpus.models.items import SET_ASIDE, GoldDecision
from seal_platform.corpus.queries.history import histories_of


def labels_then(rows: QuerySet[Row], moment: datetime) -> dict[int, list[str] | None]:
    """Each row's effective labels at `moment`, by its position. None if it had none, or was set aside."""
    values = list(rows.values_list("position", "item", "labels", "item__gold", "item__gold_status"))
    later = GoldDecision.objects.filter(item__in=rows.values("item"), created_at__gt=moment)
    gold_then = _gold_at(later.values_list("item", flat=True).distinct(), moment)
    found = {}
    for position, item, given, gold_today, status_today in values:
        gold, status = gold_then.get(item, (gold_today, status_today))
        found[position] = None if status in SET_ASIDE else given if gold is None else gold
    return found


def corrected_since(version: DatasetVersion, moment: datetime) -> int:
    """How many of its rows had other labels at `moment` than they have now."""
    later = GoldDecision.objects.filter(item__project=version.project, created_at__gt=moment)
    rows = version.rows.filter(item__in=later.values("item"))
    then, now = labels_then(rows, moment), labels_then(rows, datetime.now(moment.tzinfo))
    return sum(set(then[position] or ()) != set(now.get(position) or ()) for position in then)


def _gold_at(item_ids: Iterable[int], moment: datetime) -> dict[int, tuple[list[str] | None, str]]:
    found = {}
    for item, history in histories_of(item_ids).items():
        last = next((each for each in reversed(history.decisions) if each.created_at <= moment), None)
        found[item] = (last.labels, last.status) if last else (None, "")
    return found
