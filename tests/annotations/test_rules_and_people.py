"""A rule never replaces a person's decision unasked, and says when its own labels have gone stale."""

import threading

import pytest

from annotations.actions import gold
from annotations.actions.answers import submit_answer, withdraw
from annotations.actions.queues import create_queue
from annotations.actions.verdicts import give_verdict
from seal_platform.corpus.models.items import GoldDecision
from tests.projects.test_sending_twice import at_once
from tests.support.gold import Lead, gold_of, tasks_of
from tests.support.markup import Tab
from tests.support.queues import make_queue, work

YES, NO = ["positive"], ["negative"]


@pytest.fixture
def lead(owner):
    return Lead(owner)


@pytest.fixture
def people(project, member):
    return [member(project) for _ in range(3)]


@pytest.fixture
def queue(project, people):
    """Everyone says positive, except one person on the last of three items."""
    queue = make_queue(project, 3, answers_per_item=3)
    for person, last in zip(people, [YES, YES, NO], strict=True):
        work(person, queue, [YES, YES, last])
    return queue


def other_queue(queue, **settings):
    return create_queue(queue.created_by, queue.project, "Other", version=queue.version, answers_per_item=1, **settings)


def by_hand(lead, queue):
    lead.set_by_hand(tasks_of(queue)[0], *NO)


def in_another_queue(lead, queue):
    lead.adjudicate(tasks_of(other_queue(queue))[0], *NO)


def by_a_verdict(lead, queue):
    give_verdict(queue.created_by, tasks_of(other_queue(queue, kind="verdict"))[0], "other", NO)


def brought_back_by_a_revert(lead, queue):
    by_hand(lead, queue)
    lead.set_by_hand(tasks_of(queue)[0], status="excluded")
    lead.revert(tasks_of(queue)[0])


each_decision = pytest.mark.parametrize("decide", [by_hand, in_another_queue, by_a_verdict, brought_back_by_a_revert])


@each_decision
def test_a_persons_decision_stands_unless_the_lead_chooses_otherwise(lead, queue, decide):
    decide(lead, queue)
    applied = lead.apply(queue, rule="majority")
    assert gold_of(queue) == [NO, YES, YES]
    assert (applied["settled"], applied["differing"], applied["overruled"]) == (1, 1, 0)
    assert lead.apply(queue, rule="majority", overrule=True)["overruled"] == 1
    assert gold_of(queue) == [YES, YES, YES]
    assert "1 of them in place of people’s decisions" in queue.project.events.first().summary
    lead.revert(tasks_of(queue)[0])
    lead.apply(queue, rule="any")
    assert gold_of(queue)[0] == NO


@each_decision
@pytest.mark.parametrize("overrule", [False, True])
def test_a_preview_from_before_a_decision_is_refused(lead, queue, decide, overrule):
    seen = lead.preview(queue, rule="majority", overrule=overrule)["fingerprint"]
    decide(lead, queue)
    refusal = lead.apply(queue, 409, rule="majority", overrule=overrule, fingerprint=seen)
    assert "Look at it again" in refusal["detail"]
    assert gold_of(queue) == [NO, "", ""]


def test_the_page_says_whose_labels_stay_and_replaces_them_only_when_asked(lead, owner, queue):
    address = f"/queues/{queue.pk}/gold/?rule=majority"
    opened_earlier = Tab(owner, address, "Apply this rule")
    by_hand(lead, queue)
    assert "have come in since that preview" in opened_earlier.send(follow=True).text
    assert gold_of(queue) == [NO, "", ""]
    assert "On 1 item the rule differs from what people have decided" in lead.page(address)
    Tab(owner, address, "Apply this rule").send()
    assert gold_of(queue) == [NO, YES, YES]
    assert "This replaces 1 label that people have decided" in lead.page(f"{address}&overrule=on")
    Tab(owner, f"{address}&overrule=on", "Apply this rule").send()
    assert gold_of(queue) == [YES, YES, YES]
    assert not lead.browser.get(f"/queues/{queue.pk}/gold/").context["preview"].overrule


def test_a_stricter_rule_gives_back_the_decision_that_was_overruled(lead, queue):
    lead.set_by_hand(tasks_of(queue)[2], *NO)
    lead.set_by_hand(tasks_of(queue)[1], status="ambiguous")
    lead.apply(queue, rule="majority", overrule=True)
    assert gold_of(queue) == [YES, "ambiguous", YES]
    lead.apply(queue, rule="unanimous")
    lead.apply(queue, rule="majority")
    assert gold_of(queue) == [YES, "ambiguous", NO]


def test_a_label_set_by_hand_is_refused_if_another_came_first(lead, owner, queue):
    task = tasks_of(queue)[0]
    opened_earlier = Tab(owner, task.item.get_absolute_url(), "Gold label", labels=YES)
    lead.set_by_hand(task, *NO, replaces=0)
    assert "has just decided this item" in opened_earlier.send().text
    lead.set_by_hand(task, *YES, replaces=0, expect=409)
    assert gold_of(queue)[0] == NO


@pytest.fixture
def two_leads_apply(queue, owner, member, monkeypatch):
    """Each request has checked its preview before either of them writes. Returns their statuses."""
    leads, both_ready = [Lead(owner), Lead(member(queue.project, "owner"))], threading.Barrier(2, timeout=60)
    batched = gold.batched

    def wait_before_the_first_write(outcomes, *size):
        if size:
            both_ready.wait()
        return batched(outcomes, *size)

    monkeypatch.setattr(gold, "batched", wait_before_the_first_write)

    def apply(*rules):
        bodies = [{"rule": rule, "fingerprint": leads[0].preview(queue, rule=rule)["fingerprint"]} for rule in rules]
        senders = list(zip(leads, bodies, strict=True))
        return at_once(lambda each: each[0].api.post(f"/api/v1/queues/{queue.pk}/gold/", each[1]).status_code, senders)

    return apply


@pytest.mark.django_db(transaction=True)
def test_two_leads_applying_one_rule_at_once_store_each_decision_once(queue, two_leads_apply):
    assert two_leads_apply("majority", "majority") == [200, 200]
    assert (gold_of(queue), GoldDecision.objects.count()) == ([YES, YES, YES], 3)


@pytest.mark.django_db(transaction=True)
def test_of_two_leads_applying_different_rules_at_once_one_is_refused(queue, two_leads_apply):
    statuses = two_leads_apply("majority", "any")
    assert sorted(statuses) == [200, 409]
    assert {each.details["rule"] for each in GoldDecision.objects.all()} == {["majority", "any"][statuses.index(200)]}
    assert (GoldDecision.objects.count(), queue.project.events.filter(verb="gold.ruled").count()) == (3, 1)


def test_a_long_rule_passes_over_what_changes_while_it_runs_even_when_it_overrules(lead, queue, people, monkeypatch):
    monkeypatch.setattr(gold, "ITEMS_AT_ONCE", 1)
    _, second, third = tasks_of(queue)

    def meanwhile(done, total):
        if done == 1:
            lead.set_by_hand(second, *NO)
            submit_answer(people[0], third, NO, revision=1)

    gold.apply_rule(queue.created_by, queue, "majority", progress=meanwhile, overrule=True)
    assert gold_of(queue) == [YES, NO, ""]
    assert lead.to_settle(queue) == ["text 2"]


def test_the_board_says_that_a_label_is_stale_until_the_rule_is_applied_again(lead, queue, people):
    lead.apply(queue, rule="majority")
    assert "stale" not in lead.page(queue.get_absolute_url())
    first, _, third = tasks_of(queue)
    for task in first, third:
        submit_answer(people[0], task, NO, revision=1)
    assert "2 gold labels are stale" in lead.page(queue.get_absolute_url())
    assert (lead.progress(queue)["stale"], lead.listed(queue, "stale")) == (2, ["text 0", "text 2"])
    assert "Apply the rule again" in lead.page(f"/datasets/{queue.version.dataset_id}/export/")
    lead.apply(queue, rule="majority")
    assert (gold_of(queue), lead.progress(queue)["stale"]) == ([YES, YES, NO], 0)


def test_only_a_change_that_a_rule_would_read_makes_a_label_stale(lead, queue, people):
    lead.apply(queue, rule="majority")
    commented, changed_back, undone = tasks_of(queue)
    submit_answer(people[0], commented, YES, comment="Clearly.", revision=1)
    submit_answer(people[0], changed_back, NO, revision=1)
    submit_answer(people[0], changed_back, YES, revision=2)
    withdraw(people[0], undone)
    assert lead.listed(queue, "stale") == ["text 2"]
    lead.adjudicate(undone, *NO)
    assert lead.listed(queue, "stale") == []
