"""Several models' metrics side by side, laid out for a page."""

from collections.abc import Sequence
from dataclasses import dataclass

from seal_runner.metrics import METRICS, Counts, Estimate, Metric, label_metrics, overall_metrics

MOST_LABELS = 100


@dataclass(frozen=True)
class MetricLine:
    metric: Metric
    label: str | None
    estimates: list[Estimate | None]  # one for each model

    @property
    def shown(self) -> list[tuple[str, str]]:
        """Each model's value and interval, in words."""
        show = self.metric.show
        return [
            (show(each.value), " to ".join(map(show, each.interval))) if each else (show(None), "")
            for each in self.estimates
        ]


@dataclass(frozen=True, kw_only=True)
class MetricTable:
    titles: Sequence[str]
    overall: list[MetricLine]
    per_label: list[MetricLine]
    left_out: int  # labels


def metric_table(titles: Sequence[str], models: Sequence[Counts]) -> MetricTable:
    """The labels on which some model is weakest come first. One that no row has and no model gives is left out."""
    weakest: dict[str, float] = {}
    for counts in models:
        for label in counts.labels:
            if (f1 := METRICS["f1"].value(counts, label)) is not None:
                weakest[label] = min(f1, weakest.get(label, 1))
    labels = sorted(weakest, key=weakest.__getitem__)

    def line(metric: Metric, label: str | None = None) -> MetricLine:
        return MetricLine(metric, label, [metric.of(counts, label) for counts in models])

    return MetricTable(
        titles=titles,
        overall=[line(metric) for metric in overall_metrics().values()],
        per_label=[line(metric, label) for label in labels[:MOST_LABELS] for metric in label_metrics().values()],
        left_out=len(labels[MOST_LABELS:]),
    )
