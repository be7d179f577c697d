"""Each test's failure rate, and the suite's metrics, over builds, laid out for charts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from seal_platform.projects.naming import Naming
from seal_runner.metrics import METRICS
from seal_runner.suite import Limit
from suites.models.results import SuiteResult


@dataclass(frozen=True, kw_only=True)
class Point:
    """`x` and `y` are percentages of the chart's width and height, from its top left."""

    result: SuiteResult
    value: float
    shown: str
    detail: str
    red: bool
    x: str
    y: str


@dataclass(frozen=True, kw_only=True)
class Trend:
    name: str
    points: list[Point]
    # The values at the chart's lower and upper edges, and where a ceiling or a floor lies.
    bottom: float
    top: float
    limit_y: str
    # Where the builds pass to another version of the suite, and its number.
    new_versions: list[tuple[str, int]]
    as_percent: bool = True

    @property
    def segments(self) -> list[tuple[Point, Point]]:
        return list(pairwise(self.points))

    @property
    def latest(self) -> Point:
        return self.points[-1]

    @property
    def edges(self) -> list[str]:
        """`bottom` and `top`, written as the figures are."""
        return [f"{edge:.0%}" if self.as_percent else f"{edge:.1f}" for edge in (self.bottom, self.top)]

    @property
    def summary(self) -> str:
        return f"{self.name}: {', '.join(f'{point.value:.0%}' for point in self.points)}"


def trends(results: Sequence[SuiteResult], names: Mapping[int, str]) -> list[Trend]:
    """For the newest build's tests. `results` are oldest first, and every chart gives a build the same place.

    `names` are those that the suite's tests have today, by id.
    """
    by_name = [
        {name: test for name, test in result.tests_by_name(names).items() if test["cases"]} for result in results
    ]
    found = []
    for name, newest in (by_name[-1] if results else {}).items():
        seen = {at: tests[name] for at, tests in enumerate(by_name) if name in tests}
        rates = {at: test["failures"] / test["cases"] for at, test in seen.items()}
        ceiling = newest["max_failure_rate"]
        top = next(top for top in (0.05, 0.1, 0.25, 0.5, 0.75, 1.0) if max(ceiling or 0, *rates.values()) <= top)
        points = [
            Point(
                result=results[at],
                value=rates[at],
                shown=f"{rates[at]:.1%}",
                detail=f"{test['failures']:,} of {test['cases']:,} failed",
                red=bool(test["reasons"]),
                x=_across(at, results),
                y=_down(rates[at], 0, top),
            )
            for at, test in seen.items()
        ]
        limit_y, marks = _down(ceiling, 0, top), _new_versions(results)
        found.append(Trend(name=name, points=points, bottom=0, top=top, limit_y=limit_y, new_versions=marks))
    return found


def metric_trends(
    results: Sequence[SuiteResult], limits: Sequence[Limit], names: Mapping[int, str], naming: Naming
) -> list[Trend]:
    """For the suite's `limits`, and for accuracy and macro-F1. A build that did not measure one has no point."""
    charted = {limit.title: limit for limit in (Limit("accuracy"), Limit("macro_f1"), *limits)}
    found = []
    for title, limit in charted.items():
        measured = [result.measure(limit, names, naming.own_names(limit.label)) for result in results]
        values = {at: each.value for at, each in enumerate(measured) if each.value is not None}
        if not values:
            continue
        shown = [*values.values(), *([] if limit.min is None else [limit.min])]
        bottom = min(math.floor(min(shown) * 10), 9) / 10
        top = max(math.ceil(max(shown) * 10) / 10, bottom + 0.1)
        points = [
            Point(
                result=results[at],
                value=value,
                shown=measured[at].shown,
                detail=measured[at].shown,
                red=measured[at].failed,
                x=_across(at, results),
                y=_down(value, bottom, top),
            )
            for at, value in values.items()
        ]
        limit_y, as_percent = _down(limit.min, bottom, top), METRICS[limit.metric].as_percent
        found.append(
            Trend(
                name=title,
                points=points,
                bottom=bottom,
                top=top,
                limit_y=limit_y,
                new_versions=_new_versions(results),
                as_percent=as_percent,
            )
        )
    return found


def _new_versions(results: Sequence[SuiteResult]) -> list[tuple[str, int]]:
    """Corrected or added cases move a figure as a worse model would. A new baseline alone does not."""
    return [
        (_across(at + 0.5, results), after.version.number)
        for at, (before, after) in enumerate(pairwise(results))
        if before.version.digest != after.version.digest
    ]


def _across(at: float, results: Sequence[SuiteResult]) -> str:
    return f"{(at + 0.5) / len(results):.2%}"


def _down(value: float | None, bottom: float, top: float) -> str:
    return "" if value is None else f"{(top - value) / (top - bottom):.2%}"
