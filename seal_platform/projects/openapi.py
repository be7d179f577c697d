"""What the OpenAPI schema says about an operation besides its fields: its section, its summary and who may call it."""

import inspect
from typing import Any

from drf_spectacular.openapi import AutoSchema

from seal_platform.projects.access import Can, Open

# By the package that a route's module is in, in the order of the loop.
SECTIONS = {
    "seal_platform.projects": "Projects",
    "seal_platform.corpus": "Data",
    "analysis": "Errors",
    "annotations": "Review",
    "suites": "Suites",
    "seal_overview": "Report",
    "seal_platform.jobs": "Jobs",
    "seal_platform.operations": "Operations",
}


class RouteSchema(AutoSchema):
    def get_tags(self) -> list[str]:
        return [SECTIONS[type(self.view).__module__.partition(".api")[0]]]

    def get_description(self) -> str:  # type: ignore[override]
        # The library would fall back on the base class's docstring, which is written for maintainers.
        return inspect.getdoc(getattr(self.view, self.method.lower())) or ""

    def get_extensions(self) -> dict[str, Any]:
        rule: Can | Open = self.view.rules[self.method]  # type: ignore[attr-defined]
        roles = [str(role) for role in rule.value] if isinstance(rule, Can) else [rule.value]
        return {"x-roles": roles, "x-ci-token": self.method in self.view.ci_methods}  # type: ignore[attr-defined]
