"""Fixtures for people, projects, datasets, jobs and commands."""

import itertools
import shutil
import subprocess

import pytest
from django.core.cache import cache
from django.test import Client
from rest_framework.test import APIClient

from seal_analysis.batches import random_order
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.jobs.models import Job, State
from seal_platform.jobs.runner import drain
from seal_platform.projects.actions.accounts import account_for, create_token, make_admin
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import Membership
from tests.support.datasets import create_dataset
from tests.support.processes import SEAL, site_environment


@pytest.fixture(autouse=True)
def isolated_site(request, settings, tmp_path_factory, monkeypatch):
    """Each test has its own storage, and only those marked `models` load the encoder and the naming model."""
    settings.SEAL_HELPER_MODELS = bool(request.node.get_closest_marker("models"))
    # The site's own judge would read each analysis for minutes. A test of it takes the fixture `local_judge`.
    if "local_judge" not in request.fixturenames:
        monkeypatch.setattr("analysis.queries.judges.missing_libraries", lambda: ["torch"])
    storage = {**settings.STORAGES["default"], "OPTIONS": {"location": tmp_path_factory.mktemp("storage")}}
    settings.STORAGES = {**settings.STORAGES, "default": storage}
    cache.clear()
    # A project's id seeds its random rows, and depends on the tests that ran before.
    monkeypatch.setattr("analysis.queries.batches.random_order", lambda keys, seed: random_order(keys, 1))


@pytest.fixture
def owner(db):
    return account_for("owner@example.com", "Owner")[0]


@pytest.fixture
def admin(db):
    return make_admin(account_for("admin@example.com", "Admin")[0])


@pytest.fixture
def outsider(db):
    return account_for("outsider@example.com", "Outsider")[0]


@pytest.fixture
def project(owner):
    return create_project(owner, "Reviews", "single", ["negative", "positive"])


@pytest.fixture
def member(db):
    """member(project, "annotator") is a new person with that role."""
    numbers = itertools.count(1)

    def add(project, role="annotator"):
        number = next(numbers)
        user = account_for(f"{role}{number}@example.com", f"{role.title()} {number}")[0]
        Membership.objects.create(project=project, user=user, role=role)
        return user

    return add


def make_version(project, rows, name="Data"):
    """A finished dataset version from NewRows, or from (text, label or labels or None) pairs."""
    user = project.memberships.filter(role="owner").first().user
    rows = [
        row if isinstance(row, NewRow) else NewRow(row[0], [row[1]] if isinstance(row[1], str) else row[1])
        for row in rows
    ]
    return create_dataset(user, project, name, rows)


def api_for(user):
    client = APIClient()
    client.credentials(HTTP_AUTHORIZATION=f"Bearer {create_token(user, 'test')[1]}")
    return client


def client_for(user):
    client = Client()
    client.force_login(user)
    return client


def run_jobs(may_fail=False, **options):
    """Run every queued job here, with those that they start."""
    failed_before = list(Job.objects.filter(state=State.FAILED).values_list("pk", flat=True))
    drain(Job.objects.all(), **options)
    if not may_fail:
        assert not list(Job.objects.filter(state=State.FAILED).exclude(pk__in=failed_before).values("kind", "error"))


@pytest.fixture(scope="session")
def empty_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty-site")
    subprocess.run([*SEAL, "migrate", "--skip-checks"], env=site_environment(folder), capture_output=True, check=True)
    return folder


@pytest.fixture
def migrated_home(empty_site, tmp_path):
    """A SEAL_HOME whose tables are there already, which saves its first command several seconds."""
    return shutil.copytree(empty_site, tmp_path / "home")


@pytest.fixture
def seal(tmp_path):
    """seal("inspect", path) runs the real command in a process of its own. Keywords are environment variables."""

    def run(*arguments, **variables):
        environment = site_environment(tmp_path / "home", **variables)
        command = [*SEAL, *map(str, arguments)]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run
