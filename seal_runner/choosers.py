"""Which builds may be compared on which cases.

A case that was chosen because a build got it right can only get worse, and one of its errors can only get better.
So the build that chose a test's cases says nothing about how another, equally good one should do on them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from seal_runner.builds import Build
from seal_runner.judge import FAIL, PASS
from seal_runner.suite import Suite

_FEWEST_CASES = 10
_FEWEST_EXCEPTIONS = 4  # A build has none by luck, where the others average this many, 2% of the time.
_TOO_MANY_FOR_LUCK = 100


@dataclass(frozen=True)
class FairBuilds:
    """``builds`` have lost the tests that they chose. ``chosen`` has, by test, a lone chooser's statuses.

    ``compared`` has each test's cases that a build still has, and ``overall`` names those of its tests that are added
    up. Chosen tests are among them only if there is no other: a worse model often does better on another's errors.
    """

    builds: list[Build]
    chosen: dict[str, dict[str, str]]
    compared: dict[str, list[str]]
    overall: list[str]


def unbiased(suite: Suite, builds: Sequence[Build]) -> FairBuilds:
    """A chooser is the one that the manifest names, or one that passes or fails a whole test when no other does."""
    cases_by_test: dict[str, list[str]] = {test.name: [] for test in suite.tests}
    for case in suite.cases:
        cases_by_test[case.test].append(case.id)
    seen = {
        test.name: [
            {one: build.readings[one].status for one in cases_by_test[test.name] if one in build.readings}
            for build in builds
        ]
        for test in suite.tests
    }
    mft = [test for test in suite.tests if test.kind == "mft"]
    curated = {at for test in mft for at, statuses in enumerate(seen[test.name]) if _uniform(statuses) == FAIL}
    dropped: list[set[str]] = [set() for _ in builds]
    chosen, picked = {}, {test.name for test in mft if test.chosen_by}
    for test in mft:
        statuses = seen[test.name]
        named = [at for at, build in enumerate(builds) if statuses[at] and build.model == test.chosen_by != ""]
        # Retrainings often share a name, and the one that chose came first.
        for at in named[:1] or _suspects(statuses, curated):
            picked.add(test.name)
            dropped[at].update(statuses[at])
            others = {one for other, theirs in enumerate(statuses) if other != at for one in theirs}
            if alone := {one: status for one, status in statuses[at].items() if one not in others}:
                chosen[test.name] = alone
    kept = [
        replace(build, readings={one: reading for one, reading in build.readings.items() if one not in ids})
        for build, ids in zip(builds, dropped)
    ]
    known = {one for build in kept for one in build.readings}
    compared = {name: shared for name, ids in cases_by_test.items() if (shared := [one for one in ids if one in known])}
    return FairBuilds(kept, chosen, compared, [name for name in compared if name not in picked] or list(compared))


def _suspects(statuses: Sequence[Mapping[str, str]], curated: set[int]) -> list[int]:
    """``curated`` are the builds that fail some test entirely, as one does in a suite that is made of its errors."""
    present = [at for at, theirs in enumerate(statuses) if theirs]
    uniform = [at for at in present if _uniform(statuses[at])]
    if len(uniform) != 1:
        return []
    at, status = uniform[0], _uniform(statuses[uniform[0]])
    if exceptions := [sum(one != status for one in statuses[other].values()) for other in present if other != at]:
        return uniform if sum(exceptions) >= _FEWEST_EXCEPTIONS * len(exceptions) else []
    return uniform if at in curated or (status == PASS and len(statuses[at]) >= _TOO_MANY_FOR_LUCK) else []


def _uniform(statuses: Mapping[str, str]) -> str:
    """The status that every case has, if there are enough of them for that to be remarkable."""
    found = set(statuses.values())
    return found.pop() if len(found) == 1 and len(statuses) >= _FEWEST_CASES else ""
