from typing import Any

from django import template

from suites.forms.limits import LimitForm
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.queries.limits import limits_for_classes

register = template.Library()


@register.inclusion_tag("suites/suites/limits.html", takes_context=True)
def limits_card(context: template.Context, suite: Suite, build: SuiteResult | None) -> dict[str, Any]:
    """The draft's limits beside what the last build measured, and the form that adds one."""
    form = LimitForm(suite)
    stored = suite.limits.select_related("test")
    limits = [(limit.pk, limit.as_runner_limit()) for limit in stored]
    names = suite.test_names() if any(limit.test for _, limit in limits) else {}
    return {
        "request": context["request"],
        "suite": suite,
        "has_cases": "test" in form.fields,
        "limits": [(pk, limit, build.measure(limit, names) if build else None) for pk, limit in limits],
        "proposed": [] if limits else limits_for_classes(suite),
        "form": form,
    }
