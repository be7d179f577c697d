import pytest

from annotations.actions.gold import apply_rule
from seal_platform.corpus.actions.gold import decide
from tests.support.queues import add_predictions, disputed_queue, emotions
from tests.support.site import api_for, make_version


def scores(owner, version, **query):
    return api_for(owner).get(f"/api/v1/datasets/{version.dataset_id}/scoreboard/", query).json()


def test_models_are_scored_against_the_most_given_label_and_any_accepted_one(owner, member):
    project = emotions(owner)
    queue = disputed_queue(project, [member(project) for _ in range(3)])
    add_predictions(queue.version, "loose", ["joy", "anger", "neutral"])
    add_predictions(queue.version, "poor", ["fear", "annoyance", "fear"])
    assert scores(owner, queue.version)["models"] == []
    apply_rule(owner, queue, "any")
    board = scores(owner, queue.version)
    assert [(each["name"], each["single"]["right"], each["any"]["right"]) for each in board["models"]] == [
        ("loose", 1, 3),
        ("poor", 1, 1),
    ]
    assert [board["guessing"][way]["chance"] for way in ("single", "any")] == pytest.approx([1 / 28, 2 / 28])
    assert board["models"][0]["any"]["low"] == pytest.approx(0.4385, abs=1e-4)


def test_approval_is_not_disapproval_and_set_aside_rows_leave(owner):
    version = make_version(emotions(owner), [("a", "approval"), ("b", "joy"), ("c", "joy"), ("d", "joy")])
    a, b, c, _ = (row.item for row in version.rows.order_by("position"))
    decide(owner, a, "labelled", ["approval", "joy"])
    decide(owner, b, "labelled", ["joy", "love"])
    decide(owner, c, "ambiguous")
    add_predictions(version, "model", ["disapproval", "love", "joy", "joy"])
    [model] = scores(owner, version)["models"]
    assert (model["single"]["accuracy"], model["any"]["accuracy"]) == (0, 0.5)
    assert scores(owner, version, rows="all")["rows"] == 3
