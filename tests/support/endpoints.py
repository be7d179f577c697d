"""Registered endpoints with stand-ins behind them, and a dataset to run them on."""

import pytest

from analysis.actions.endpoints import register_endpoint
from analysis.actions.runs import start_run
from analysis.models.runs import ModelRun
from tests.support.chat_stand_in import chat_server
from tests.support.site import make_version, run_jobs
from tests.support.stand_ins import serving

KEY = "sk-test-0123456789abcdef"
ROWS = [
    (f"Visit {row} was {'lovely' if row % 2 else 'dreadful'}.", "positive" if row % 2 else "negative")
    for row in range(40)
]


def by_keyword(text):
    return "positive" if "lovely" in text.lower() else "negative"


def finished(user, version, server, **options):
    run = start_run(user, version, endpoint=server.endpoint.pk, **options)
    run_jobs()
    return ModelRun.objects.get(pk=run.pk)


@pytest.fixture
def reviews(project):
    return make_version(project, ROWS)


@pytest.fixture
def chat(admin):
    """The stand-in of the endpoint "Writer", which is its `endpoint`. Set its `answer` to change what it says."""
    with chat_server(lambda prompt: server.answer(prompt)) as server:
        server.answer = by_keyword
        server.endpoint = register_endpoint(admin, name="Writer", kind="chat", url=server.url, model="tiny", key=KEY)
        yield server


@pytest.fixture
def service(admin):
    """As `chat`, for the plain JSON service "Production". Its `answer` is given each text."""
    with serving(lambda request: {"predictions": list(map(server.answer, request.body["inputs"]))}) as server:
        server.answer = by_keyword
        server.endpoint = register_endpoint(admin, name="Production", kind="url", url=f"{server.url}/classify", key=KEY)
        yield server
