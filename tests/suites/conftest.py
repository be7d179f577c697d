import pytest

from tests.support.site import client_for
from tests.support.suites import make_suite


@pytest.fixture
def client(owner):
    return client_for(owner)


@pytest.fixture
def suite(project):
    return make_suite(project)
