"""Walks every page and API route as each role, an outsider and an anonymous visitor."""

import copy

import pytest
from django.core.management import call_command
from django.db import transaction
from django.test import Client
from rest_framework.test import APIClient

from seal_platform.projects.access import Can, Open
from seal_platform.projects.models import Membership, Role
from tests.projects.test_team import bearer
from tests.support.routes import all_routes, sample_project, subject_for
from tests.support.site import api_for, client_for

PUBLIC = {
    "/healthz",
    "/readyz",
    "/api/v1/schema/",
    "/join/<str:secret>/",
    "/reports/<str:secret>/",
    "/sign-in/",
    "/sign-in/inactive/",
    "/sign-in/link/<str:secret>/",
    "/sign-in/oidc/<slug:provider_id>/",
    "/sign-in/oidc/<slug:provider_id>/callback/",
    "/sign-out/",
}


def test_every_route_states_a_rule_and_few_are_public():
    routes = list(all_routes())
    assert [route.pattern for route in routes if not route.rules] == []
    assert {route.pattern for route in routes if Open.PUBLIC in route.rules.values()} == PUBLIC
    assert len({route.pattern for route in routes}) == len(routes)


def expected_refusal(rule, visitor, route):
    if visitor == "anonymous":
        return 401 if route.is_api else 302
    if isinstance(rule, Open):
        return 403 if rule is Open.ADMIN else None
    if visitor == "outsider":
        return 404
    return None if visitor in rule.value else 403


@pytest.mark.long
def test_every_route_keeps_its_rule(admin, outsider, member):
    project = sample_project(admin)
    people = {role: member(project, role) for role in Role.values}
    visitors = {name: (client_for(user), api_for(user)) for name, user in {**people, "outsider": outsider}.items()}
    visitors["anonymous"] = (Client(), APIClient())
    faults = []
    for route in all_routes():
        if route.pattern in PUBLIC:
            continue
        subject = None if route.subjects is None else subject_for(route)
        is_real = subject is None or subject.project == project
        # A made-up object may be one that the route does not serve at all, such as a picture with no image.
        is_served = is_real or route.subjects.filter(pk=subject.pk).exists()
        if not is_real:
            for role, user in people.items():
                Membership.objects.get_or_create(project=subject.project, user=user, role=role)
        for method, rule in route.rules.items():
            assert isinstance(rule, Can) == (subject is not None), route.pattern
            for visitor, clients in visitors.items():
                client, refusal = clients[route.is_api], expected_refusal(rule, visitor, route)
                if refusal is None and not (is_real and (method == "GET" or visitor == Role.OWNER)):
                    continue
                if refusal == 403 and not is_served:
                    refusal = 404
                cookies = copy.deepcopy(client.cookies)
                with transaction.atomic():
                    client.raise_request_exception = False
                    response = client.generic(method, route.path(subject.pk if subject else 0))
                    transaction.set_rollback(True)
                client.cookies = cookies
                if (response.status_code != refusal) if refusal else (response.status_code >= 500):
                    faults.append(f"{method} {route.pattern} as {visitor}: {response.status_code}")
                policy = response.headers.get("Content-Security-Policy", "")
                assert "default-src 'self'" in policy and "unsafe" not in policy
    assert not faults, "\n".join(faults)


def test_a_ci_token_can_pull_and_push_and_nothing_else(admin):
    project = sample_project(admin)
    made = api_for(admin).post(f"/api/v1/projects/{project.pk}/tokens/", {"name": "CI", "scope": "ci"})
    ci, let_in = bearer(made.json()["token"]), set()
    for route in all_routes():
        if route.pattern in PUBLIC:
            continue
        path = route.path(1 if route.subjects is None else subject_for(route).pk)
        for method in route.rules:
            response = ci.generic(method, path)
            if not route.is_api:
                assert response.url.startswith("/sign-in/"), route.pattern
            elif response.status_code != 403:
                let_in.add(f"{method} {route.pattern}")
    assert let_in == {
        "GET /api/v1/suites/<int:pk>/versions/<str:number>/export/",
        "POST /api/v1/suites/<int:pk>/results/",
    }


def test_the_openapi_schema_is_valid_and_complete(db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    served = Client().get("/api/v1/schema/", headers={"Accept": "application/json"}).json()["paths"]
    routes = [route for route in all_routes() if route.pattern.startswith("/api/") and route.pattern not in PUBLIC]
    assert sum(map(len, served.values())) == sum(len(route.rules) for route in routes)


def test_the_deployment_checks_are_clean_behind_a_proxy(seal):
    finished = seal("check", "--deploy", "--fail-level", "WARNING", SEAL_URL="https://seal.example.com")
    assert (finished.returncode, finished.stderr) == (0, "")
