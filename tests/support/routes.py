"""Every route of the site, with the rule that it states."""

import re
from dataclasses import dataclass
from unittest.mock import patch

from django.db.models import QuerySet
from django.urls import URLResolver, get_resolver
from model_bakery import baker

from seal_overview.sample.building import start_sample
from seal_platform.jobs.models import Job, Lane
from seal_platform.projects.fields import LabelSetField
from tests.support.site import run_jobs

baker.generators.add(LabelSetField, lambda: ["positive"])


@dataclass(frozen=True)
class Route:
    pattern: str
    # By HTTP method. Empty if the view states none.
    rules: dict
    # The objects that its address can name.
    subjects: QuerySet | None

    @property
    def is_api(self):
        return self.pattern.startswith(("/api/", "/metrics"))

    def path(self, pk=1):
        return re.sub(r"<[^>]+>", "1", self.pattern.replace("<int:pk>", str(pk)))


def all_routes(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from all_routes(entry.url_patterns, pattern)
            continue
        view = entry.callback
        if hasattr(view, "rule"):
            rules = dict.fromkeys(getattr(view, "methods", ["GET"]), view.rule)
        else:
            view = getattr(view, "cls", None)
            rules = getattr(view, "rules", {})
        model = getattr(view, "model", None)
        yield Route(pattern, rules, model.objects.all() if isinstance(model, type) else model)


def sample_project(admin, model="no such model"):
    """The demo's project. By default its model cannot be had, so the linear model stands in."""
    job = start_sample(admin)
    with patch("seal_overview.sample.building.MODEL", model):
        run_jobs(lanes=[Lane.SHORT, Lane.LONG], may_fail=True)
    job.refresh_from_db()
    assert job.state == "done", job.error
    return job.project


def subject_for(route):
    """The sample's own object where it has one; otherwise a made-up one in a project of its own."""
    model = route.subjects.model
    return route.subjects.order_by("pk").first() or baker.make(
        model, _fill_optional=["project"] if model is Job else []
    )
