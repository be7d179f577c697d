import sys
from types import SimpleNamespace

import pytest

from seal_client import Client, SealWarning
from seal_platform.projects.actions.accounts import create_token


@pytest.fixture
def token(transactional_db, owner):
    return create_token(owner, "script")[1]


@pytest.fixture
def warned(monkeypatch):
    """The client's warnings so far.

    `pytest.warns` loses some beside a worker's threads, in which scikit-learn puts the process's filters back.
    """
    sentences = []

    def warn(sentence, category, stacklevel):
        assert category is SealWarning
        assert sys._getframe(stacklevel).f_globals.get("__package__") != "seal_client", "It must point at the script."
        sentences.append(sentence)

    monkeypatch.setattr("seal_client.errors.warnings", SimpleNamespace(warn=warn))
    return sentences


@pytest.fixture
def seal_client(live_server, worker, token, warned):
    return Client(live_server.url, token, progress=False, max_wait=300)


@pytest.fixture
def reviews(seal_client):
    return seal_client.project("Reviews", create=True)


@pytest.fixture(autouse=True)
def no_linear_model(monkeypatch):
    """An import's own analysis is not what is tested here, and would take half of the time."""
    monkeypatch.setattr("analysis.actions.runs.can_fit_linear_model", lambda version: False)
