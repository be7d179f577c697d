"""How each suite stands in CI, for the pages that speak of all of them at once."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import OuterRef, Q, Subquery

from seal_platform.projects.models import Project
from seal_runner.suite import count_of
from suites.models.results import SuiteResult
from suites.models.versions import TRIAL
from suites.queries.results import with_version_age

MAIN_BRANCHES = ("main", "master", "trunk", "develop")
FAILED, PASSED, NO_RULE, NEVER_RUN = STANDINGS = ("failed", "passed", "no rule", "never run")


def standing_builds(project: Project) -> dict[int, SuiteResult]:
    """By suite id, its latest build. A pass on a side branch mends nothing while the main branch is failing."""
    own = SuiteResult.objects.filter(version__suite=OuterRef("pk")).exclude(version__number=TRIAL).values("pk")
    latest, on_main = (
        project.suites.annotate(build=Subquery(builds[:1])).values("build")
        for builds in (own, own.filter(branch__in=MAIN_BRANCHES))
    )
    found: dict[int, SuiteResult] = {}
    candidates = SuiteResult.objects.filter(Q(pk__in=latest) | Q(pk__in=on_main)).select_related("version")
    for build in with_version_age(candidates):
        newer = found.setdefault(build.version.suite_id, build)
        if newer.passed and side_branch(newer) and not build.passed:
            found[build.version.suite_id] = build
    return found


def side_branch(build: SuiteResult) -> str:
    return "" if build.branch in MAIN_BRANCHES else build.branch


def standing(build: SuiteResult | None) -> str:
    if build is None:
        return NEVER_RUN
    return FAILED if not build.passed else PASSED if build.had_rule else NO_RULE


def verdict_of(build: SuiteResult) -> str:
    """To follow "the build"."""
    return "had no rule to apply" if standing(build) == NO_RULE else standing(build)


def tally(builds: Iterable[SuiteResult | None]) -> str:
    """Such as "2 suites failing, 1 passed on retrain", from each suite's standing build."""
    words = {FAILED: "failing", PASSED: "passed", NO_RULE: "with no rule to apply", NEVER_RUN: "never run"}
    counts = Counter((standing(b), side_branch(b) if b and standing(b) == PASSED else "") for b in builds)
    phrases: list[str] = []
    for (state, branch), count in sorted(counts.items(), key=lambda each: (STANDINGS.index(each[0][0]), each[0][1])):
        number = f"{count:,}" if phrases else count_of(count, "suite")
        phrases.append(f"{number} {words[state]}{f' on {branch}' if branch else ''}")
    return ", ".join(phrases)
