from collections.abc import Sequence
from typing import Any

from django import template

from seal_platform.projects.naming import Naming
from suites.models.results import SuiteResult
from suites.models.suites import Suite, SuiteTest
from suites.queries.limits import idle_labels, limits_to_offer
from suites.queries.old_names import outdated_by

register = template.Library()


@register.inclusion_tag("suites/suites/limits.html", takes_context=True)
def limits_card(
    context: template.Context, suite: Suite, tests: Sequence[SuiteTest], build: SuiteResult | None
) -> dict[str, Any]:
    """The draft's limits beside what the last build measured, or else those that are worth proposing."""
    limits = [(limit.pk, limit.as_runner_limit()) for limit in suite.limits.select_related("test")]
    held = [limit for _, limit in limits]
    names = {test.pk: test.name for test in tests}
    naming = suite.project.naming() if build and any(limit.label for _, limit in limits) else Naming.of([])
    return {
        "request": context["request"],
        "suite": suite,
        "build": build,
        "has_cases": any(test.kind == "mft" for test in tests),
        "limits": [
            (pk, limit, build.measure(limit, names, naming.own_names(limit.label)) if build else None)
            for pk, limit in limits
        ],
        "idle": idle_labels(suite, held),
        "proposed": limits_to_offer(suite, held),
    }


register.filter(outdated_by)


@register.simple_tag(takes_context=True)
def suite_header(context: template.Context, suite: Suite) -> dict[str, Any]:
    """What the top of a suite's pages shows. The suite's own page has read both already."""
    if "latest_version" in context:
        return {"latest": context["latest_version"], "has_tests": bool(context["tests"])}
    return {"latest": suite.versions.first(), "has_tests": suite.tests.exists()}
