"""Shows whatever the table of metrics holds, so that no template has to name a metric."""

from collections.abc import Mapping
from typing import Any

from django import template

from seal_runner import metrics

register = template.Library()
register.simple_tag(metrics.overall_metrics)
register.simple_tag(metrics.label_metrics)


@register.filter
def metric(figures: Mapping[str, Any], name: str) -> str:
    """The metric of that name among `figures`, as people write it."""
    return metrics.METRICS[name].show(figures.get(name))
