import json
import re

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from annotations.actions.answers import withdraw
from annotations.actions.leases import claim
from annotations.actions.queues import create_queue, update_queue
from annotations.actions.verdicts import give_verdict
from annotations.methods.verdicts import is_blind, majority, sway
from annotations.queries.adjudication import worst_first
from annotations.queries.queues import progress
from annotations.queries.verdict_results import results_of
from annotations.queries.verdicts import shown_for
from seal_platform.corpus.actions.gold import decide, revert
from seal_platform.corpus.actions.selections import Pick, create_selection
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.corpus.queries.corrections import Corrections
from seal_platform.corpus.queries.rows import RowFilter, filter_rows
from seal_platform.corpus.queries.tables import load_table
from seal_platform.corpus.selection_details import EntryDetails
from seal_platform.jobs.models import Job
from seal_platform.projects.actions.projects import create_project
from tests.support.mislabels import noisy, noisy_analysis, review_queue, review_truthfully
from tests.support.site import api_for, client_for, make_version, run_jobs


def suspects(owner, size=1, **settings):
    """A queue of rows labelled sad, each with the suggestion happy."""
    project = create_project(owner, "Moods", "single", ["sad", "happy", "cross"])
    version = make_version(project, [(f"Text {row}", "sad") for row in range(size)])
    items = load_table(version).item_ids
    similar = [{"item": item, "text": f"Text {row}", "labels": ["sad"]} for row, item in enumerate(items)]
    picks = [Pick(item, ["sad"], ["happy"], "It sounds happy.", EntryDetails(similar=similar)) for item in items]
    selection = create_selection(owner, project, "Suspects", "test", picks, version=version)
    return create_queue(owner, project, "Check", selection=selection, kind="verdict", **settings)


def gold(task):
    task.item.refresh_from_db()
    return task.item.gold_status, task.item.gold


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ({"verdict": "keep"}, ("labelled", ["sad"])),
        ({"verdict": "suggestion"}, ("labelled", ["happy"])),
        ({"verdict": "other", "labels": ["cross"]}, ("labelled", ["cross"])),
        ({"verdict": "both"}, ("labelled", ["sad", "happy"])),
        ({"verdict": "ambiguous"}, ("ambiguous", None)),
        ({"verdict": "exclude"}, ("excluded", None)),
    ],
)
def test_each_verdict_becomes_gold_once_and_can_be_undone(owner, member, body, outcome):
    queue = suspects(owner)
    api, task = api_for(member(queue.project)), queue.tasks.get()
    shown = api.post(f"/api/v1/queues/{queue.pk}/next/").json()
    assert (shown["given"], shown["suggested"]) == (["sad"], ["happy"])
    for _ in range(2):
        assert api.post(f"/api/v1/tasks/{task.pk}/verdict/", body, format="json").status_code == 201
    assert (gold(task), GoldDecision.objects.count()) == (outcome, 1)
    assert queue.answers.get().shown["suggested"] == ["happy"]
    assert api.post(f"/api/v1/tasks/{task.pk}/undo/").status_code == 201
    assert gold(task) == ("", None)


@pytest.mark.parametrize(
    "body",
    [
        {"verdict": "maybe"},
        {"verdict": "other"},
        {"verdict": "other", "labels": []},
        {"verdict": "other", "labels": ["bored"]},
        {"verdict": "keep", "labels": ["cross"]},
    ],
)
def test_a_bad_verdict_stores_nothing(owner, body):
    queue = suspects(owner)
    assert api_for(owner).post(f"/api/v1/tasks/{queue.tasks.get().pk}/verdict/", body, format="json").status_code == 400
    assert not queue.answers.exists()


def test_bare_labels_count_as_a_verdict(owner):
    task = suspects(owner).tasks.get()
    for _ in range(2):
        api_for(owner).post(f"/api/v1/tasks/{task.pk}/answers/", {"labels": ["happy"]}, format="json")
    assert (task.answers.get().verdict, gold(task)) == ("suggestion", ("labelled", ["happy"]))


def test_several_reviewers_settle_an_item_only_by_a_majority(owner, member):
    queue = suspects(owner, answers_per_item=2)
    other, task = member(queue.project), queue.tasks.get()
    give_verdict(owner, task, "suggestion", comment="It ends well.")
    assert gold(task) == ("", None)
    give_verdict(other, task, "keep")
    assert (gold(task), results_of(queue).disputed) == (("", None), 1)
    give_verdict(other, task, "other", ["happy"], revision=1)
    decision = GoldDecision.objects.get()
    assert decision.reason == "Took the suggestion (2 of 2 reviewers). It ends well."
    assert decision.details["reviewers"] == [str(owner), str(other)]
    give_verdict(other, task, "exclude", revision=2)
    assert gold(task) == ("", None)


def test_undo_restores_the_decision_from_before_the_review_and_spares_a_later_one(owner):
    task = suspects(owner).tasks.get()
    decide(owner, task.item, "labelled", ["cross"])
    give_verdict(owner, task, "suggestion")
    give_verdict(owner, task, "ambiguous", revision=1)
    withdraw(owner, task)
    assert gold(task) == ("labelled", ["cross"])
    give_verdict(owner, task, "keep")
    decide(owner, task.item, "excluded")
    withdraw(owner, task)
    assert gold(task) == ("excluded", None)


@pytest.mark.parametrize("first_undone", [0, 1])
def test_undoing_in_two_reviews_of_one_item_leaves_no_verdict_behind(owner, first_undone):
    queue = suspects(owner)
    second = create_queue(owner, queue.project, "Again", selection=queue.selection, kind="verdict")
    tasks, labels = [queue.tasks.get(), second.tasks.get()], [["happy"], ["cross"]]
    for task, chosen in zip(tasks, labels, strict=True):
        give_verdict(owner, task, "other", chosen)
    withdraw(owner, tasks[first_undone])
    assert gold(tasks[0]) == ("labelled", labels[1 - first_undone])
    withdraw(owner, tasks[1 - first_undone])
    assert gold(tasks[0]) == ("", None)


def test_a_comment_added_later_does_not_overrule_a_revert(owner):
    task = suspects(owner).tasks.get()
    give_verdict(owner, task, "suggestion")
    revert(owner, GoldDecision.objects.get())
    give_verdict(owner, task, "suggestion", comment="Sure.", revision=1)
    assert gold(task) == ("", None)


def test_no_route_tells_an_annotator_a_blind_items_labels(owner, member):
    queue = suspects(owner, blind_share=1)
    person, task = member(queue.project), queue.tasks.get()
    api, address = api_for(person), f"/api/v1/tasks/{task.pk}/verdict/"
    replies = [
        api.post(f"/api/v1/queues/{queue.pk}/next/"),
        api.post(f"/api/v1/queues/{queue.pk}/leases/", {"hold": 3}),
        api.post(address, {"verdict": "suggestion"}),
        api.post(address, {"verdict": "other", "labels": ["cross"]}, format="json"),
        api.get(f"/api/v1/queues/{queue.pk}/answers/"),
        api.get(f"/api/v1/queues/{queue.pk}/verdicts/"),
        api.get(f"/api/v1/queues/{queue.pk}/verdicts/log/"),
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 400, 201, 200, 403, 403]
    assert not [reply for reply in replies if "sad" in reply.text or "happy" in reply.text]
    api.post(address, {"verdict": "other", "labels": ["sad"], "revision": 1}, format="json")
    assert api.get(f"/api/v1/queues/{queue.pk}/answers/").json()["results"][0]["verdict"] == "other"
    [remembered] = client_for(person).get(f"/queues/{queue.pk}/review/").context["config"]["history"]
    assert "happy" not in json.dumps(remembered) and "given" not in remembered


def test_the_evidence_on_a_copy_does_not_give_away_a_blind_items_label(project):
    data = noisy(120, share=0)
    for row in range(0, 60, 2):
        data.texts[row + 1], data.embeddings[row + 1] = data.texts[row].upper(), data.embeddings[row]
    queue = review_queue(noisy_analysis(project, data), audit=0, blind_share=0.5)
    items = load_table(queue.version).item_ids
    told = [sentence for task in queue.tasks.all() for sentence in shown_for(task).get("reasons", [])]
    copies = [items[int(sentence.split()[1])] for sentence in told if sentence.startswith("Row ")]
    assert copies and not any(is_blind(queue.pk, item, 0.5) for item in copies)


def test_results_show_how_far_the_suggestion_moved_the_verdicts(owner, django_assert_max_num_queries):
    queue = suspects(owner, size=60, blind_share=0.5)
    tasks = list(queue.tasks.select_related("item", "entry"))
    hidden = {task.item.text for task in tasks if is_blind(queue.pk, task.item_id, 0.5)}
    for task in tasks:
        answer = give_verdict(owner, task, "other", ["sad" if task.item.text in hidden else "happy"])
        assert not hidden & {row["text"] for row in answer.shown.get("similar", [])}
    results = api_for(owner).get(f"/api/v1/queues/{queue.pk}/verdicts/").json()
    assert (results["sway"]["difference"], results["sway"]["blind"]["kept"]) == (1, 1)
    assert results["sway"]["low"] > 0.7
    assert results["found"] == 60 - len(hidden)
    client = client_for(owner)
    with django_assert_max_num_queries(20):
        page = client.get(f"/queues/{queue.pk}/results/?show=changes")
    assert page.context["page"].paginator.count == results["found"]


def test_the_log_names_who_and_why_and_a_revert_joins_it(owner, member):
    queue = suspects(owner)
    person, task = member(queue.project), queue.tasks.get()
    give_verdict(person, task, "suggestion", comment="Sarcasm")
    decision = {"decision": task.item.decisions.get().pk}
    assert client_for(person).post(f"/queues/{queue.pk}/results/revert/", decision).status_code == 403
    client_for(owner).post(f"/queues/{queue.pk}/results/revert/", decision)
    undone, made = api_for(owner).get(f"/api/v1/queues/{queue.pk}/verdicts/log/").json()["results"]
    assert (made["decided_by"], made["given"], made["labels"]) == (person.email, ["sad"], ["happy"])
    assert "Sarcasm" in made["reason"] and made["replaced"]
    assert (undone["decided_by"], undone["before"], undone["status"]) == (owner.email, ["happy"], "")
    assert (gold(task), results_of(queue).settled) == (("", None), 0)


def test_verdicts_reorder_the_queue_in_the_background(project, owner):
    data = noisy(200, share=0.25)
    queue = review_queue(noisy_analysis(project, data), audit=0)

    def negatives_in_front():
        waiting = [task.given for task in queue.tasks.filter(state="open").order_by("priority")]
        return waiting[: len(waiting) // 2].count(["negative"])

    # These reviewers fault every negative label, and no positive one.
    for _ in range(20):
        [task] = claim(owner, queue)
        give_verdict(owner, task, "suggestion" if task.given == ["negative"] else "keep")
    assert Job.objects.filter(kind="analysis.rerank", state="queued").count() == 1
    before = negatives_in_front()
    run_jobs()
    assert negatives_in_front() >= before + 5


def test_reordering_keeps_items_that_wait_for_a_second_verdict_in_front(project, owner, member):
    queue = review_queue(noisy_analysis(project, noisy(200, share=0.25)), audit=0, answers_per_item=2)

    def review(person):
        [task] = claim(person, queue)
        give_verdict(person, task, "suggestion" if task.given == ["negative"] else "keep")
        run_jobs()
        return task.pk

    first, colleague = {review(owner) for _ in range(12)}, member(project)
    assert {review(colleague) for _ in range(12)} == first


def test_the_review_says_when_to_stop(project, owner):
    data = noisy(200, share=0.25)
    queue = review_queue(noisy_analysis(project, data), audit=0)
    address = f"/api/v1/queues/{queue.pk}/verdicts/"
    review_truthfully(owner, queue, data, 10)
    early = api_for(owner).get(address).json()
    assert early["hit_rate"] == 1 and not early["outlook"]["worth_stopping"]
    assert early["outlook"]["errors_left"] > 8
    review_truthfully(owner, queue, data, 40)
    late = api_for(owner).get(address).json()
    assert late["found"] == data.wrong.sum()
    assert late["outlook"]["worth_stopping"] and late["outlook"]["errors_left"] < 3
    assert "Worth stopping" in client_for(owner).get(f"/queues/{queue.pk}/results/").text


def test_items_that_reviewers_disagree_on_are_not_counted_as_still_to_come(project, owner, member):
    queue = review_queue(noisy_analysis(project, noisy(80)), size=6, audit=0, answers_per_item=2)
    other = member(project)
    for task in queue.tasks.all():
        give_verdict(owner, task, "suggestion")
        give_verdict(other, task, "keep")
    run_jobs()
    outlook = api_for(owner).get(f"/api/v1/queues/{queue.pk}/verdicts/").json()["outlook"]
    assert (outlook["errors_left"], outlook["hit_rate_ahead"]) == (0, None)


VOTES = st.sampled_from([("keep", ["a"]), ("other", ["a", "b"]), ("both", ["b", "a"]), ("exclude", None)])


@given(st.lists(VOTES, max_size=7))
def test_a_majority_is_more_than_half_whatever_the_order_of_labels(votes):
    sizes = [len(labels or ()) for _, labels in votes]
    winner = majority(votes)
    expected = next((size for size in sizes if 2 * sizes.count(size) > len(votes)), None)
    assert (winner and len(winner[1] or ())) == expected


def test_the_blind_share_is_honoured_and_sway_has_its_interval():
    assert sum(is_blind(1, item, 0.2) for item in range(5000)) == pytest.approx(1000, abs=90)
    # Agresti and Caffo's interval for 56 of 70 against 48 of 80.
    result = sway([["suggestion"]] * 56 + [["keep"]] * 14, [["suggestion"]] * 48 + [["keep"]] * 32)
    assert (result.difference, result.low, result.high) == pytest.approx((0.2, 0.0525, 0.3358), abs=1e-4)
    assert sway([["keep"]] * 9, [["keep"]] * 50).difference is None


@pytest.mark.parametrize(
    ("verdict", "caption", "outcome"),
    [("suggestion", "Change to", ("labelled", ["happy"])), ("exclude", "Exclude", ("excluded", None))],
)
def test_a_lead_settles_a_dispute_by_taking_a_side(owner, member, verdict, caption, outcome):
    queue = suspects(owner, answers_per_item=2)
    task, first, second = queue.tasks.get(), member(queue.project), member(queue.project)
    give_verdict(first, task, "keep")
    side = give_verdict(second, task, verdict)
    address, lead = reverse("annotations:task", args=[task.pk]), client_for(owner)
    page = lead.get(address)
    assert "Who is right?" in page.text and caption in page.text
    assert verdict == "exclude" or not page.context["chosen"]

    assert "Look at the item again" in lead.post(address, {"answer": 0, "replaces": 0}).text
    assert client_for(first).post(address, {"answer": side.pk, "replaces": 0}).status_code == 403
    assert gold(task) == ("", None)
    lead.post(address, {"answer": side.pk, "replaces": 0})
    assert gold(task) == outcome
    assert GoldDecision.objects.get().reason == f"Sided with {second}"


def test_a_decision_from_outside_the_queue_ranks_it_again(project, owner):
    item = review_queue(noisy_analysis(project, noisy(80)), audit=0).tasks.first().item
    decision = decide(owner, item, "excluded")
    assert Job.objects.filter(kind="analysis.rerank", state="queued").count() == 1
    run_jobs()
    revert(owner, decision)
    assert Job.objects.filter(kind="analysis.rerank", state="queued").count() == 1


def test_the_board_leads_someone_who_reviews_alone_to_the_corrected_file(owner):
    queue, lead = suspects(owner, size=3, answers_per_item=2), client_for(owner)
    for task, verdict in zip(claim(owner, queue, 3), ["keep", "suggestion", "exclude"], strict=True):
        give_verdict(owner, task, verdict)
    assert "waits for 2 people, and the team has 1" in lead.get(queue.get_absolute_url()).text

    update_queue(owner, queue, answers_per_item=1)
    [export] = re.findall(r'id="live-file"\s+href="([^"]+)', lead.get(queue.get_absolute_url()).text)
    page = lead.get(export)
    assert page.context["corrections"] == Corrections(confirmed=1, changed=1, set_aside=1)
    assert re.search(r'value="corrected"[^>]* checked', page.text)
    assert filter_rows(queue.version, RowFilter(status="usable")).count() == 2


def test_a_majority_that_is_reverted_is_to_be_settled_again(owner, member):
    queue = suspects(owner, answers_per_item=3)
    for verdict in ("keep", "keep", "suggestion"):
        give_verdict(member(queue.project), queue.tasks.get(), verdict)
    assert (worst_first(owner, queue).count(), progress(queue).to_settle) == (0, 0)
    revert(owner, GoldDecision.objects.get())
    assert (worst_first(owner, queue).count(), progress(queue).to_settle) == (1, 1)
