"""Labels that people propose, and the topics of the answers "none of these"."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pandas as pd
import pytest
from django.db import connection
from django.utils import timezone

from annotations.actions import grid
from annotations.actions.answers import submit_answer, withdraw
from annotations.actions.gold import adjudicate, apply_rule
from annotations.actions.leases import claim
from annotations.actions.proposals import answer_proposing, decide
from annotations.actions.queues import create_queue, set_state
from annotations.methods.topics import find_topics
from annotations.models.proposals import Proposal
from annotations.models.queues import Queue
from annotations.queries.proposals import proposed_labels
from annotations.queries.queues import progress
from annotations.queries.topics import unfitted_items
from seal_analysis.encoders import TfidfEncoder
from seal_platform.errors import Conflict
from seal_platform.projects.actions.label_changes import merge_label, rename_label, split_label, undo_change
from seal_platform.projects.actions.labels import update_label
from seal_platform.projects.actions.projects import create_project
from tests.support.queues import make_queue, work
from tests.support.site import api_for, client_for, make_version, run_jobs


def propose(user, queue, name, labels=(), **more):
    [task] = claim(user, queue)
    answer_proposing(user, task, list(labels), name, **more)
    return task


def standing(task):
    return list(task.answers.standing().order_by("user").values_list("labels", flat=True))


def waiting(project):
    return [(each.name, each.items) for each in proposed_labels(project)]


def test_one_name_from_several_people_is_accepted_as_one(owner, project, member):
    queue, first, second = make_queue(project, answers_per_item=2), member(project), member(project)
    [task] = claim(first, queue)
    sent = {"labels": [], "proposal": "Mixed feelings", "action": "one", "seconds": 7, "comment": "Both"}
    url, labeller = f"/api/v1/tasks/{task.pk}/answers/", api_for(first)
    assert labeller.post(url, sent, format="json").json() == labeller.post(url, sent, format="json").json()
    propose(second, queue, "mixed_feelings")
    propose(second, queue, "spam")
    lead = api_for(owner)
    mixed, spam = lead.get(f"/api/v1/projects/{project.pk}/proposals/").json()["results"]
    assert (mixed["name"], mixed["people"], mixed["items"]) == ("Mixed feelings", [str(first), str(second)], 1)
    assert (mixed["examples"][0]["text"], spam["name"]) == ("text 0", "spam")
    for page in (queue.get_absolute_url(), f"/projects/{project.pk}/review/"):
        assert "2 new labels have been proposed" in client_for(owner).get(page).text

    # They finish what was said at the time, so neither a closed queue nor someone's leaving stands in the way.
    set_state(owner, queue, "closed")
    project.memberships.filter(user=second).delete()
    decision, accept = f"/api/v1/proposals/{mixed['id']}/decision/", {"outcome": "accepted", "name": "mixed"}
    assert api_for(member(project, "reviewer")).post(decision, accept).status_code == 403
    assert lead.post(decision, accept).json() == {"outcome": "accepted", "name": "mixed", "relabelled": 2, "settled": 0}
    assert project.label_names()[-1] == "mixed" and waiting(project) == [("spam", 1)]
    mine = task.answers.filter(user=first).order_by("revision").values_list("labels", "current", "seconds", "comment")
    assert list(mine) == [([], False, 7, "Both"), (["mixed"], True, 7, "Both")]

    assert lead.post(decision, accept).json()["relabelled"] == 0
    assert "Owner has already accepted" in lead.post(decision, {"outcome": "declined"}).json()["detail"]
    assert labeller.post(url, sent, format="json").json()["revision"] == 1
    assert standing(task) == [["mixed"]] * 2 and project.events.filter(verb="proposal.accepted").count() == 1


def test_mapping_and_declining_on_the_page(owner, project, member):
    queue, person = make_queue(project, 6, answers_per_item=2), member(project)
    work(owner, queue, ["positive"])
    agreed, settled, junk = (propose(person, queue, name) for name in ("<b>glad</b>", "<b>glad</b>", "junk"))
    adjudicate(owner, settled, status="excluded", reason="Not a review")
    client, page = client_for(member(project, "reviewer")), f"/projects/{project.pk}/proposals/"
    assert "&lt;b&gt;glad" in client.get(page).text and 'value="accepted"' not in client.get(page).text
    glad, declined = (f"/proposals/{each.id}/decide/" for each in proposed_labels(project))

    update_label(owner, project.labels.get(name="negative"), retired=True)
    for name, words in [("", "Choose the label"), ("other", "is not a label"), ("negative", "is a retired label")]:
        assert words in client.post(glad, {"outcome": "mapped", "name": name}, follow=True, HTTP_REFERER=page).text
    shown = client.post(glad, {"outcome": "mapped", "name": "positive"}, follow=True).text
    assert "1 answer has been given it. 1 answer was left" in shown
    client.post(declined, {"outcome": "declined"})
    assert (standing(agreed), standing(settled), standing(junk)) == ([["positive"]] * 2, [[]], [[]])
    agreed.refresh_from_db()
    assert (agreed.answered, agreed.disagreement, waiting(project)) == (2, 0, [])

    propose(person, queue, "<B>glad</B>")
    propose(person, queue, "Junk")
    again = [(each.same_as, each.declined_before) for each in proposed_labels(project)]
    assert again == [("positive", False), (None, True)]


def test_a_proposal_follows_its_answer(owner, project):
    queue = make_queue(project)
    changed, renamed, commented, undone = (propose(owner, queue, name) for name in ("a", "b", "c", "d"))
    submit_answer(owner, changed, ["positive"], revision=1)
    answer_proposing(owner, renamed, [], "better", revision=1)
    submit_answer(owner, commented, [], comment="Still none", revision=1)
    withdraw(owner, undone)
    submit_answer(owner, undone, [])
    answer_proposing(owner, undone, [], "an edit", revision=3)
    submit_answer(owner, undone, [], revision=4, restores=True)
    assert waiting(project) == [("c", 1), ("better", 1)]
    with pytest.raises(Conflict, match="Nobody proposes “a” any more"):
        decide(owner, Proposal.objects.get(name="a"), "accepted")
    assert decide(owner, Proposal.objects.get(name="c"), "accepted", "Positive").outcome == "mapped"
    assert standing(commented) == [["positive"]] and project.label_names() == ["negative", "positive"]


def test_a_name_that_exists_is_simply_the_answer_and_a_new_one_joins_the_other_labels(owner):
    project = create_project(owner, "Topics", "multi", ["card_fee", "refund"])
    queue = make_queue(project)
    assert standing(propose(owner, queue, " Card  Fee", ["refund"])) == [["card_fee", "refund"]]
    task = propose(owner, queue, "fraud", ["refund"])
    decide(owner, Proposal.objects.get(), "accepted")
    assert standing(task) == [["refund", "fraud"]]
    [task] = claim(owner, queue)
    for name in ("bell\a", "x" * 201):
        sent = {"labels": [], "proposal": name}
        assert api_for(owner).post(f"/api/v1/tasks/{task.pk}/answers/", sent, format="json").status_code == 400
    assert standing(task) == []


def test_proposals_outlast_renames_merges_and_splits(owner):
    project = create_project(owner, "Topics", "multi", ["fee", "refund", "other"])
    queue, label = make_queue(project, 5), lambda name: project.labels.get(name=name)
    first, second = propose(owner, queue, "fraud", ["fee"]), propose(owner, queue, "theft")
    rename_label(owner, label("fee"), "charge")
    assert standing(propose(owner, queue, "Fee")) == [["charge"]]
    fraud, theft = Proposal.objects.all()
    decide(owner, fraud, "accepted")
    assert decide(owner, theft, "accepted", "fee").outcome == "mapped"
    merged = merge_label(owner, label("fraud"), label("other")).change
    assert (standing(first), standing(second)) == ([["charge", "other"]], [["charge"]])
    assert decide(owner, fraud, "accepted").label.name == "other"
    undo_change(owner, merged)
    merge_label(owner, label("charge"), label("refund"))
    propose(owner, queue, "theft")
    assert [each.same_as for each in proposed_labels(project)] == ["refund"]

    project = create_project(owner, "Cards", "single", ["card"])
    make_version(project, [("My card was stolen", "card")])
    split_label(owner, label("card"), ["new card", "lost card"])
    task = propose(owner, project.queues.get(), "stolen card")
    decide(owner, project.proposals.get(), "accepted")
    assert project.items.get().gold == standing(task)[0] == ["stolen card"]


def test_of_two_leads_at_once_one_decides(transactional_db, owner, project, member):
    task = propose(member(project), make_queue(project), "mixed")

    def attempt(lead, *decision):
        try:
            return decide(lead, Proposal.objects.get(), *decision).label.name
        except Conflict:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as leads:
        tries = [(owner, "accepted"), (member(project, "owner"), "mapped", "positive")]
        [winner] = filter(None, leads.map(lambda each: attempt(*each), tries))
    assert standing(task) == [[winner]] and task.answers.count() == 2
    assert ("mixed" in project.label_names()) == (winner == "mixed")


def test_withheld_intents_come_back_as_topics_and_one_becomes_a_label(owner, shared_data):
    rows = pd.read_csv(shared_data / "banking77" / "test.csv")
    rows = rows[rows.category.isin(["exchange_rate", "change_pin", "terminate_account"])].groupby("category").head(15)
    intent = dict(zip(rows.text.str.strip(), rows.category, strict=True))
    project = create_project(owner, "Bank", "single", ["card_arrival", "refund"])
    version = make_version(project, [(text, None) for text in intent])
    queue = create_queue(owner, project, "Queue", version=version, grid=True)
    screenful = grid.next_screenful(owner, queue, size=44)
    grid.confirm(owner, screenful, [], screenful.tasks)
    lead, url = api_for(owner), f"/api/v1/projects/{project.pk}/topics/"
    started = lead.get(url).json()
    assert (started["waiting"], started["groups"], started["job"]) == (44, [], lead.get(url).json()["job"])
    run_jobs()
    topics = lead.get(url).json()
    intent_of = {item.pk: intent[item.text] for item in project.items.all()}
    kinds = [{intent_of[item] for item in group["items"]} for group in topics["groups"]]
    assert topics["job"] is None and set(map(tuple, kinds)) == {(each,) for each in intent.values()}
    [pins] = [group for group in topics["groups"] if "pin" in " ".join(group["keywords"])]

    client, form = client_for(owner), {"name": "change_pin", "items": " ".join(map(str, pins["items"]))}
    assert "Grouped with TF-IDF" in client.get(f"/projects/{project.pk}/proposals/").text
    opened = client.post(f"/projects/{project.pk}/topics/label/", form).url
    again = lead.post(url, {"name": "change_pin", "items": pins["items"]}, format="json").json()
    assert opened == f"/queues/{again['id']}/grid/" and project.label_names()[-1] == "change_pin"
    made = Queue.objects.get(pk=again["id"])
    screenful = grid.next_screenful(owner, made)
    assert (list(screenful.labels), made.version) == ([project.labels.get(name="change_pin").pk], version)
    grid.confirm(owner, screenful, ["change_pin"], screenful.tasks)
    after = lead.get(url).json()
    assert (len(after["groups"]), after["items"], after["job"]) == (len(kinds) - 1, 44 - len(pins["items"]), None)
    to_settle = progress(queue).to_settle
    apply_rule(owner, made)
    assert progress(queue).to_settle == to_settle - len(pins["items"])
    assert lead.post(url, {"name": "late", "items": pins["items"]}, format="json").status_code == 400

    work(owner, queue, [[]])
    assert (lead.get(url).json()["waiting"], lead.get(url).json()["job"]) == (1, None)
    project.jobs.update(finished_at=timezone.now() - timedelta(minutes=3))
    assert lead.get(url).json()["job"] > started["job"]


def test_which_items_no_label_fitted(owner, project, member):
    queue, people = make_queue(project, answers_per_item=3), [member(project) for _ in range(3)]
    tasks = work(people[0], queue, [[], [], [], []])
    work(people[1], queue, [[], "positive", [], "positive"])
    work(people[2], queue, ["positive", "positive", []])
    adjudicate(owner, tasks[2], ["negative"], reason="It is")
    narrow = create_queue(
        owner, project, "Narrow", version=make_version(project, [("x", None)], "X"), labels=["negative"]
    )
    work(owner, narrow, [[]])
    assert sorted(unfitted_items(project)) == [tasks[0].item_id, tasks[3].item_id]


@pytest.mark.parametrize(
    ("texts", "sizes"), [([], []), (["same words"] * 8, [8]), (list("?!.,;:-+"), []), (list("abcdefgh"), [])]
)
def test_odd_texts_make_no_false_topics(texts, sizes):
    assert [len(topic.members) for topic in find_topics(texts, TfidfEncoder.fit(texts))] == sizes
