import pytest

from seal_runner.adapters import hub
from seal_runner.adapters.huggingface import HuggingFaceClassifier
from seal_runner.errors import RunError
from tests.support.hub_stand_in import MAIN, PROPOSED, Repository, files_in, local_hub
from tests.support.tiny_models import save_tiny_model

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def repositories(tiny):
    """The safetensors of `team/old` exist only in a pull request."""
    files = files_in(tiny) | {"pytorch_model.bin": b"pickle", "own.py": b"code"}
    pickled = {name: content for name, content in files.items() if name != "model.safetensors"}
    return {"team/new": Repository(files), "team/old": Repository(pickled, proposed=files)}


@pytest.fixture
def service(repositories, tmp_path):
    with local_hub(repositories, tmp_path) as service:
        yield service


@pytest.mark.parametrize(("name", "revision"), [("team/new", MAIN), ("team/old", PROPOSED)])
def test_a_hub_model_is_fetched_lazily_and_then_needs_no_hub(service, tiny, name, revision):
    def fetched():
        return {request.path.rsplit("/", 1)[1] for request in service.requests if "/resolve/" in request.path}

    classifier = HuggingFaceClassifier(name)
    assert (classifier.revision, fetched()) == (revision, {"config.json"})
    scores = classifier.scores(["good"])
    assert scores == HuggingFaceClassifier(tiny).scores(["good"])
    assert fetched() == set(files_in(tiny))

    service.down = True
    assert HuggingFaceClassifier(name).scores(["good"]) == scores


def test_an_unknown_model_and_an_unreachable_hub_each_take_one_request(service):
    with pytest.raises(RunError, match="Check the spelling"):
        hub.locate("nobody/nothing")
    service.down = True
    with pytest.raises(hub.Unavailable, match="could not be reached"):
        hub.locate("team/new")
    # The hub's client now and then makes a request of its own.
    assert sum("nobody/nothing" in each.path or "team/new" in each.path for each in service.requests) == 2


@pytest.mark.parametrize("change", [{"author": "someone"}, {"status": "closed"}, {"parent": "c" * 40}])
def test_only_the_bots_open_conversion_of_the_latest_weights_is_used(service, repositories, change):
    vars(repositories["team/old"]).update(change)
    with pytest.raises(RunError, match="Pickled weights"):
        hub.locate("team/old")


def test_a_downloaded_conversion_is_dropped_when_the_model_moves_on(service, repositories):
    HuggingFaceClassifier("team/old").scores(["good"])
    repositories["team/old"].main = "c" * 40
    with pytest.raises(RunError, match="Pickled weights"):
        hub.locate("team/old")
    service.down = True
    with pytest.raises(hub.Unavailable):
        hub.locate("team/old")


def test_main_in_the_shared_cache_stays_the_hubs_main_and_is_put_right_if_it_is_not(service, tmp_path):
    main = tmp_path / "hub/models--team--old/refs/main"
    HuggingFaceClassifier("team/old").scores(["good"])
    assert main.read_text() == MAIN
    main.write_text(PROPOSED)
    assert (hub.locate("team/old").revision, main.read_text()) == (PROPOSED, MAIN)
