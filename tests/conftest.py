import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.shared_data import DATA
from tests.support.databases import PORTABLE, SQLITE_SUFFICES

pytest_plugins = ["tests.support.site", "tests.support.browser", "tests.support.real_chat", "tests.support.endpoints"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public datasets."""
    if not DATA.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"No test data in {DATA}; set SEAL_TEST_DATA.")
    return DATA


@pytest.fixture
def short_waits(monkeypatch):
    """Calls to a server that fails are retried almost at once."""
    monkeypatch.setattr("seal_runner.web._FIRST_WAIT", 0.001)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        uses_database = {"db", "transactional_db", "live_server"} & set(item.fixturenames)
        if uses_database or item.get_closest_marker("django_db"):
            item.add_marker("database")
            is_plain = not any(map(item.get_closest_marker, ("browser", "models")))
            if is_plain and {item.path, item.path.parent} & PORTABLE:
                item.add_marker("portable")
            if item.path in SQLITE_SUFFICES:
                item.add_marker("sqlite_suffices")
    yield
    # A long test that began last would leave the other cores idle. This comes after pytest-django's own ordering.
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


def pytest_collection_finish():
    """What has been imported stays for good, so the garbage collector need not look at it again."""
    gc.freeze()
