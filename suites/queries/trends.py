"""Each test's failure rate over builds, laid out for a chart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from suites.models.results import SuiteResult


@dataclass(frozen=True)
class Point:
    """`x` and `y` are percentages of the chart's width and height, from its top left."""

    result: SuiteResult
    failures: int
    cases: int
    red: bool
    x: str
    y: str

    @property
    def rate(self) -> float:
        return self.failures / self.cases


@dataclass(frozen=True)
class Trend:
    name: str
    points: list[Point]
    # The rate at the chart's upper edge, and where the test's ceiling lies.
    top: float
    ceiling_y: str

    @property
    def segments(self) -> list[tuple[Point, Point]]:
        return list(pairwise(self.points))

    @property
    def latest(self) -> Point:
        return self.points[-1]

    @property
    def summary(self) -> str:
        return f"{self.name}: {', '.join(f'{point.rate:.0%}' for point in self.points)}"


def trends(results: Sequence[SuiteResult], names: Mapping[int, str]) -> list[Trend]:
    """For the newest build's tests. `results` are oldest first, and every chart gives a build the same place.

    `names` are those that the suite's tests have today, by id.
    """
    by_name = [
        {name: test for name, test in result.tests_by_name(names).items() if test["cases"]} for result in results
    ]
    found = []
    for name, newest in (by_name[-1] if results else {}).items():
        seen = [(at, tests[name]) for at, tests in enumerate(by_name) if name in tests]
        ceiling = newest["max_failure_rate"]
        top = _round_up(max(ceiling or 0, *(test["failures"] / test["cases"] for _, test in seen)))
        points = [
            Point(
                results[at],
                test["failures"],
                test["cases"],
                red=bool(test["reasons"]),
                x=f"{(at + 0.5) / len(results):.2%}",
                y=f"{1 - test['failures'] / test['cases'] / top:.2%}",
            )
            for at, test in seen
        ]
        found.append(Trend(name, points, top, "" if ceiling is None else f"{1 - ceiling / top:.2%}"))
    return found


def _round_up(rate: float) -> float:
    return next(top for top in (0.05, 0.1, 0.25, 0.5, 0.75, 1.0) if rate <= top)
