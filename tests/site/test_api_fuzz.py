"""A quick, seeded pass of schemathesis over the routes that take input. `benchmarks/api_fuzz.py` makes a long one."""

import json
import os
import re
import socket

import pytest
from django.db import transaction
from django.test import Client
from hypothesis import Phase, given, settings

from annotations.actions.grid import next_screenful
from seal_platform.corpus.actions.gold import decide
from seal_platform.projects.models import SiteSettings
from suites.actions.additions import Addition, add_items
from suites.actions.versions import freeze
from tests.support.clusters import topic_analysis
from tests.support.queues import make_queue
from tests.support.routes import all_routes
from tests.support.site import api_for

# Preparing a route takes longer than asking it, so CI takes every fourth. Its first example is always the simplest.
EXAMPLES, EVERY = (int(more) // 100, 1) if (more := os.environ.get("SEAL_FUZZ_EXAMPLES")) else (4, 4)


@pytest.mark.portable
def test_no_made_up_request_is_a_server_error(project, owner, monkeypatch):
    import schemathesis

    decide(owner, topic_analysis(project, 60).version.rows.first().item, "labelled", ["positive"])
    next_screenful(owner, make_queue(project, grid=True))
    freeze(owner, add_items(owner, project, Addition(suite_name="Suite")).suite)
    # No made-up model is ever looked for.
    SiteSettings(pk=1, allowed_models="").save()
    monkeypatch.setattr(socket.socket, "connect", None)
    schema = schemathesis.openapi.from_dict(
        Client().get("/api/v1/schema/?format=json", HTTP_ACCEPT="application/json").json()
    )
    api, statuses, faults = api_for(owner), [], []
    api.raise_request_exception = False

    def fuzz(path, method, operation):
        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(operation.as_strategy())
        def send(case):
            body = json.dumps(case.body, default=lambda _: {}) if operation.body else ""
            query = {name: value for name, value in (case.query or {}).items() if value is not None}
            with transaction.atomic():
                reply = api.generic(method, path, body, "application/json", query_params=query)
                transaction.set_rollback(True)
            statuses.append(reply.status_code)
            if reply.status_code >= 500:
                faults.append(f"{method} {path} {query} {body}")

        send()

    routes = [route for route in all_routes() if route.is_api and route.subjects is not None]
    for route in routes[::EVERY]:
        if subject := route.subjects.order_by("pk").first():
            name = re.sub(r"<\w+:(\w+)>", r"{\1}", route.pattern).replace("{pk}", "{id}")
            for method in route.rules:
                if (operation := schema[name][method]).body or operation.query:
                    fuzz(route.path(subject.pk), method, operation)
    assert not faults, "\n".join(faults)
    assert sum(status < 300 for status in statuses) > 20
