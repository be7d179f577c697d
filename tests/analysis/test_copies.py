"""Copies and near-copies across roles."""

import random
import string

import pytest

from annotations.actions.leases import claim
from annotations.actions.queues import create_queue
from annotations.actions.verdicts import give_verdict
from annotations.queries.verdicts import shown_for
from seal_analysis.fingerprints import plain_parts
from seal_analysis.near_copies import THRESHOLD, CopyIndex, resemblance
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.actions.erasure import erase_item
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.actions.roles import set_role
from tests.support.files import write
from tests.support.holders import holders_of
from tests.support.roles import in_role
from tests.support.site import api_for, client_for, run_jobs
from tests.support.suites import decide

# The model is right on the first two and on the last.
TEST = """text,label,p_positive,p_negative
The soup was lovely and came quickly,positive,0.9,0.1
Our waiter was rude to us all evening long,negative,0.2,0.8
Nobody answered the phone,negative,0.8,0.2
A fine view,positive,0.9,0.1
"""
TRAINING = [
    ("Something else entirely", "positive"),
    ("the soup was lovely, and came quickly!", "positive"),
    ("Our waiter was rude to us all evening", "positive"),
]
SENTENCE = "2 rows have a near-copy in training. Accuracy is 100.0% on them and 50.0% without them."


def test_the_search_agrees_with_comparing_every_pair():
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=5)) for _ in range(300)]
    others = [" ".join(chance.choices(words, k=chance.randint(4, 20))) for _ in range(120)]
    texts = [" ".join(word for word in text.split() if chance.random() > 0.1) for text in others]
    plain = [tuple(plain_parts(text)) for text in others]
    best = [max(resemblance(tuple(plain_parts(text)), other) for other in plain) for text in texts]
    expected = {row: score for row, score in enumerate(best) if score >= THRESHOLD}
    assert 40 < len(expected) < 110
    found = {each.row: each.resemblance for each in CopyIndex(others).search(texts)}
    # It reports nothing wrong, and misses a pair near the threshold now and then.
    assert found.items() <= expected.items() and len(found) >= 0.97 * len(expected)


def test_short_texts_pairs_and_other_scripts():
    passage = "A long passage that both questions are about, and that makes up most of each row. " * 3
    others = ["", "👍", "ok", "这家餐厅的汤非常好喝而且上菜的速度也很快", (passage, "Who wrote it?")]
    texts = ["OK!", "👎", "no", "这家餐厅的汤非常好喝而且上菜的速度也很快啊", (passage, "When was that?"), "\ud800"]
    found = CopyIndex(others).search([*texts, (passage + "Yes", "who wrote it")])
    assert [(each.row, each.other_row, each.is_copy) for each in found] == [(0, 2, True), (3, 3, False), (6, 4, False)]
    assert CopyIndex([]).search(texts) == CopyIndex(others).search([]) == []


@pytest.fixture
def analysis(owner, project, tmp_path):
    import_path(owner, write(tmp_path, TEST), project=project)
    run_jobs(lanes=["long"])
    project.jobs.filter(lane="background").delete()
    return project.analyses.get()


def search(project):
    project.jobs.filter(state="queued").exclude(kind="analysis.find_copies").delete()
    run_jobs()


def test_the_overview_follows_the_roles(owner, project, analysis):
    def overview():
        search(project)
        return client_for(owner).get(analysis.get_absolute_url()).text

    assert "near-copy" not in overview()
    training = in_role(project, "training", TRAINING).dataset
    assert SENTENCE in overview()
    set_role(owner, training, "test")
    assert "near-copy" not in overview()
    set_role(owner, training, "training")
    assert SENTENCE in overview()
    delete_dataset(owner, training)
    assert "near-copy" not in overview()


def test_the_pairs_can_be_listed_reviewed_and_excluded(owner, project, analysis):
    in_role(project, "training", TRAINING)
    api, browser, address = api_for(owner), client_for(owner), f"/datasets/{analysis.version.dataset_id}/copies/"
    project.jobs.filter(state="queued").delete()
    assert api.get(f"/api/v1{address}").json()["pending"] and "not been compared" in browser.get(address).text
    assert api.post(f"/api/v1{address}").json()["job"]
    search(project)
    answer = api.get(f"/api/v1{address}", {"show": "differing"}).json()
    assert [(each["own"]["row"], each["other"]["row"], each["exact"]) for each in answer["results"]] == [(1, 2, False)]
    figures = {"scored": 2, "accuracy": 1, "accuracy_without": 0.5, "sentence": SENTENCE}
    assert answer["summary"] == {"rows": [0, 1], "exact": 1, "labels_differ": 1, **figures}
    assert "Labels differ</span>" in browser.get(address).text

    browser.post(f"{address}send/?show=differing")
    entry = project.selections.get().entries.get()
    assert (entry.given, entry.suggested) == (["negative"], ["positive"])
    browser.post(f"{address}exclude/", {"count": 3})
    assert not project.items.exclude(gold_status="").exists()
    browser.post(f"{address}exclude/", {"count": 2})
    assert project.items.filter(gold_status="excluded").count() == 2
    assert "Exclude them" not in " ".join(browser.get(address).text.split())

    decide(project, {TRAINING[2][0]: "negative"})
    assert api.get(f"/api/v1{address}").json()["summary"]["labels_differ"] == 0


@pytest.mark.parametrize("how", ["erased", "deleted"])
def test_a_reviewer_sees_the_near_copy_until_that_is_gone(owner, project, analysis, monkeypatch, how):
    text = "Our waiter was rude to us all evening long, Jo"
    training = in_role(project, "training", [(text, "positive")])
    search(project)
    client_for(owner).post(f"/datasets/{analysis.version.dataset_id}/copies/send/")
    queue = create_queue(owner, project, "Copies", selection=project.selections.get(), kind="verdict")
    [task] = claim(owner, queue)
    monkeypatch.setattr("annotations.queries.verdicts.is_blind", lambda queue, item, share: item != task.item_id)
    assert text in str(shown_for(task))
    give_verdict(owner, task, "other", ["positive"])
    if how == "erased":
        erase_item(owner, training.rows.get().item)
    else:
        delete_dataset(owner, training.dataset)
    assert (holders_of(text), queue.answers.count()) == (set(), 1)


def test_traffic_is_searched_in_both_roles_and_gets_no_accuracy(owner, project):
    traffic = in_role(project, "traffic", [("a fine view!", None), (TRAINING[0][0], None), ("New", None)])
    in_role(project, "test", [("A fine view", "positive")])
    in_role(project, "training", TRAINING)
    decide(project, {"a fine view!": "negative"})
    search(project)
    api, address = api_for(owner), f"/api/v1/datasets/{traffic.dataset_id}/copies/"
    found = [api.get(address, {"role": role}).json()["summary"] for role in ("training", "test")]
    assert [(each["rows"], each["labels_differ"], each["accuracy"]) for each in found] == [
        ([1], 0, None),
        ([0], 1, None),
    ]
