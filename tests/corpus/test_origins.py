import pytest

from seal_platform.corpus.actions.gold import Ruling, decide, record_decisions
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.corpus.origins import (
    Adjudicated,
    ByHand,
    ByRule,
    ByVerdict,
    Reverted,
    RuleWithdrawn,
    VerdictWithdrawn,
)
from seal_platform.errors import Conflict, NotFound
from tests.support.site import make_version

RULE = ByRule(queue=3, rule="majority", votes={"positive": 2}, single="positive")


@pytest.fixture
def items(project):
    make_version(project, [("one", "negative"), ("two", "negative")])
    return list(project.items.order_by("pk"))


@pytest.mark.parametrize(
    ("origin", "source", "details"),
    [
        (ByHand(), "manual", {}),
        (Reverted(reverts=7), "revert", {"reverts": 7}),
        (RULE, "queue:3", {"rule": "majority", "votes": {"positive": 2}, "single": "positive"}),
        (RuleWithdrawn(queue=3, rule="any"), "queue:3", {"rule": "any"}),
        (Adjudicated(queue=3, votes={}, single=None), "queue:3", {"adjudicated": True, "votes": {}, "single": None}),
        (
            ByVerdict(queue=3, task=5, verdict="keep", reviewers=["Ana"]),
            "queue:3",
            {"task": 5, "verdict": "keep", "reviewers": ["Ana"]},
        ),
        (VerdictWithdrawn(queue=3, task=5, reverts=7), "queue:3", {"task": 5, "reverts": 7}),
    ],
)
def test_an_origin_is_stored_as_earlier_releases_stored_it_and_is_read_back(owner, items, origin, source, details):
    record_decisions(owner, items[0].project, [Ruling(items[0].pk, labels=["positive"], origin=origin)])
    stored = GoldDecision.objects.get()
    assert (stored.source, stored.details, stored.origin) == (source, details, origin)


def test_a_rule_passes_over_an_item_that_has_been_set_aside(owner, project, items):
    decide(owner, items[0], "excluded")
    decide(owner, items[1], "excluded")
    decide(owner, items[1], "labelled", ["negative"])
    rulings = [Ruling(item.pk, labels=["positive"], origin=RULE, overrules=True) for item in items]
    made = record_decisions(owner, project, rulings)
    assert [decision.item_id for decision in made] == [items[1].pk]
    gold = project.items.order_by("pk").values_list("gold_status", "gold")
    assert list(gold) == [("excluded", None), ("labelled", ["positive"])]


def test_one_ruling_against_a_decision_that_has_been_replaced_stops_them_all(owner, project, items):
    seen = decide(owner, items[1], "labelled", ["negative"])
    decide(owner, items[1], "ambiguous")
    rulings = [Ruling(items[0].pk, labels=["positive"]), Ruling(items[1].pk, labels=["positive"], replaces=seen.pk)]
    with pytest.raises(Conflict, match="has just decided this item"):
        record_decisions(owner, project, rulings)
    assert not items[0].decisions.exists()


def test_an_item_that_is_not_the_projects_is_refused(owner, project, items):
    with pytest.raises(NotFound):
        record_decisions(owner, project, [Ruling(items[1].pk + 1, labels=["positive"])])
