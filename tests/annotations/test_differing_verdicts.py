"""Verdicts that differ, between two reviews of an item or between keeping and excluding it."""

import pytest

from annotations.actions.answers import withdraw
from annotations.actions.verdicts import give_verdict
from tests.annotations.test_agreement_command import run
from tests.projects.test_sending_twice import at_once
from tests.support.files import write
from tests.support.gold import Lead, gold_of, tasks_of, two_reviews
from tests.support.markup import Tab

YES, NO = ["positive"], ["negative"]


@pytest.fixture
def lead(owner):
    return Lead(owner)


@pytest.fixture
def people(project, member):
    return [member(project) for _ in range(2)]


def review(person, queue, *verdicts):
    for task, verdict in zip(tasks_of(queue), verdicts, strict=True):
        give_verdict(person, task, verdict)


@pytest.fixture
def reviews(project, people):
    """They differ on the first item, and agree on the second."""
    first, second = two_reviews(project, 2)
    review(people[0], first, "suggestion", "keep")
    review(people[1], second, "keep", "keep")
    return first, second


def test_the_first_verdict_stands_and_both_queues_list_the_dispute(lead, reviews):
    assert gold_of(reviews[0]) == [YES, NO]
    for queue in reviews:
        assert lead.to_settle(queue) == ["text 0"]
        assert lead.get(f"queues/{queue.pk}/verdicts")["disputed"] == 1
        assert "1 item is disputed or flagged" in lead.page(f"/queues/{queue.pk}/results/")


def test_each_queues_results_show_its_own_verdicts(lead, reviews):
    assert [lead.outcomes(queue) for queue in reviews] == [{"suggestion": 1, "keep": 1}, {"keep": 2}]


def test_siding_with_the_other_review_settles_both_until_it_is_reverted(lead, owner, reviews):
    here, there = (tasks_of(queue)[0] for queue in reviews)
    assert "Annotator 2</bdi>, in <bdi>Second look" in lead.page(f"/tasks/{here.pk}/")
    Tab(owner, f"/tasks/{here.pk}/", "Who is right?").send(answer=there.answers.get().pk)
    assert gold_of(reviews[0]) == [NO, NO]
    assert [lead.to_settle(queue) for queue in reviews] == [[], []]
    lead.revert(here)
    assert gold_of(reviews[0]) == [YES, NO]
    assert [lead.to_settle(queue) for queue in reviews] == [["text 0"], ["text 0"]]


def test_the_list_gives_the_other_reviews_verdicts_to_leads_only(lead, reviews, people):
    first, second = reviews
    [dispute] = lead.get(f"queues/{first.pk}/disputes")["results"]
    assert dispute["other_reviews"] == [{"queue": second.pk, "status": "labelled", "labels": NO}]
    assert "In <bdi>Second look</bdi>:" in lead.page(f"/queues/{first.pk}/adjudicate/")
    first.open_discussion = True
    first.save()
    [dispute] = Lead(people[0]).get(f"queues/{first.pk}/disputes")["results"]
    assert dispute["other_reviews"] == []


@pytest.mark.parametrize(("changed", "verdict", "agreed"), [(0, "keep", NO), (1, "suggestion", YES)])
def test_a_change_of_mind_in_either_review_ends_the_dispute(lead, reviews, people, changed, verdict, agreed):
    give_verdict(people[changed], tasks_of(reviews[changed])[0], verdict, revision=1)
    assert gold_of(reviews[0])[0] == agreed
    assert [lead.to_settle(queue) for queue in reviews] == [[], []]


def test_undoing_the_first_verdict_lets_the_second_stand_in_its_reviewers_name(lead, reviews, people):
    task = tasks_of(reviews[0])[0]
    withdraw(people[0], task)
    assert (gold_of(reviews[0])[0], task.item.decisions.first().decided_by) == (NO, people[1])
    assert lead.to_settle(reviews[1]) == []


def test_a_verdict_against_a_label_set_by_hand_is_listed_and_replaces_nothing(lead, project, people):
    queue, _ = two_reviews(project, 2)
    for task in tasks_of(queue):
        lead.set_by_hand(task, *YES)
    review(people[0], queue, "keep", "suggestion")
    assert (gold_of(queue), lead.to_settle(queue)) == ([YES, YES], ["text 0"])


@pytest.mark.django_db(transaction=True)
def test_two_reviews_at_the_same_moment_make_one_decision_and_a_dispute(lead, project, people):
    queues = two_reviews(project, 4)
    for tasks in zip(*map(tasks_of, queues), strict=True):
        at_once(lambda each: give_verdict(*each), list(zip(people, tasks, ["keep", "exclude"], strict=True)))
        assert tasks[0].item.decisions.count() == 1
    assert [len(lead.to_settle(queue)) for queue in queues] == [4, 4]


@pytest.fixture
def kept_and_excluded(project, people):
    queue, _ = two_reviews(project, 4, answers_per_item=2)
    review(people[0], queue, "keep", "keep", "suggestion", "ambiguous")
    review(people[1], queue, "exclude", "keep", "suggestion", "ambiguous")
    return queue


def test_keeping_against_excluding_is_a_disagreement(lead, kept_and_excluded):
    report = lead.get(f"queues/{kept_and_excluded.pk}/agreement")
    # Of 8 answers, 3 keep, 2 take the suggestion, 2 are ambiguous and 1 excludes, and one pair of the four differs.
    alpha = pytest.approx(1 - (2 / 8) / ((8 * 8 - 3 * 3 - 2 * 2 - 2 * 2 - 1) / (8 * 7)))
    assert (report["raw_agreement"], report["alpha"]) == (0.75, alpha)
    assert lead.get(f"queues/{kept_and_excluded.pk}/board")["agreement"]["alpha"] == alpha
    assert "(excluded)" in lead.page(f"/queues/{kept_and_excluded.pk}/agreement/")


@pytest.mark.parametrize("rule", ["unanimous", "any", "weighted"])
def test_no_rule_passes_over_the_reviewer_who_would_exclude(lead, kept_and_excluded, rule):
    lead.apply(kept_and_excluded, rule=rule, overrule=True)
    assert gold_of(kept_and_excluded) == ["", NO, YES, "ambiguous"]
    assert lead.to_settle(kept_and_excluded) == ["text 0"]


def test_the_export_names_the_verdict_and_the_command_finds_the_same_in_it(lead, kept_and_excluded, tmp_path):
    queue = kept_and_excluded
    said = [row["label"] for row in lead.exported(queue, content="answers", queue=queue.pk)]
    assert said[:2] + said[-1:] == [NO, ["(excluded)"], ["(ambiguous)"]]
    for form in "csv", "jsonl":
        content = lead.download(queue, content="answers", format=form).getvalue()
        result = run(write(tmp_path, content, f"answers.{form}"), "--json", "--rule", "any")
        assert result["alpha"] == pytest.approx(lead.get(f"queues/{queue.pk}/agreement")["alpha"])
        assert list(result["consensus"].values()) == [None, NO, YES, None]
