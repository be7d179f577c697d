"""Places shares from 0 to 1 in the plots of `analysis/thresholds/_axes.html`."""

from collections.abc import Iterable, Mapping

from django import template

register = template.Library()

WIDTH, HEIGHT = 400, 260


@register.simple_tag
def plot_ticks() -> list[float]:
    return [0, 0.25, 0.5, 0.75, 1]


@register.filter
def plot_x(share: float | None) -> str:
    return f"{(share or 0) * WIDTH:.1f}"


@register.filter
def plot_y(share: float | None) -> str:
    return f"{(1 - (share or 0)) * HEIGHT:.1f}"


@register.filter
def plot_line(points: Iterable[Mapping[str, float]]) -> str:
    return " ".join(f"{plot_x(point['x'])},{plot_y(point['y'])}" for point in points)
