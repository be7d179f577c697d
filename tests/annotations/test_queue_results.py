import pytest

from annotations.actions.answers import submit_answer
from annotations.actions.first_pass import contribute, finish_first_pass, screen
from annotations.actions.gold import add_remark, adjudicate, apply_rule
from annotations.actions.leases import claim
from annotations.actions.queues import create_queue, update_queue
from annotations.queries.agreement import agreement_report
from annotations.queries.board import passes_check
from annotations.queries.gold import preview
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.queries.tables import load_table
from seal_platform.errors import BadInput, Conflict, NotAllowed
from tests.support.queues import disputed_queue, emotions, make_queue, work
from tests.support.site import api_for, make_version


@pytest.fixture
def project(owner):
    return emotions(owner)


@pytest.fixture
def people(project, member):
    return [member(project) for _ in range(3)]


@pytest.fixture
def queue(project, people):
    return disputed_queue(project, people)


def gold(queue):
    return load_table(queue.version).labels


def test_a_preview_changes_nothing_and_applying_does_what_it_showed(queue, owner):
    client, url = api_for(owner), f"/api/v1/queues/{queue.pk}/gold/"
    shown = client.get(url, {"rule": "majority"}).json()
    assert shown["counts"] == {"changed": 0, "new": 2, "confirmed": 0, "unresolved": 1}
    assert gold(queue) == [None] * 3
    assert client.post(url, {"rule": "any", "fingerprint": shown["fingerprint"]}).status_code == 409
    assert client.post(url, {"rule": "majority", "fingerprint": shown["fingerprint"]}).status_code == 200
    assert gold(queue) == [["joy"], ["annoyance"], None]


def test_a_later_rule_replaces_an_earlier_one_but_never_a_persons_decision(queue, owner):
    first, second, third = queue.tasks.order_by("priority")
    decide(owner, third.item, "labelled", ["fear"])
    apply_rule(owner, queue, "any")
    assert gold(queue) == [["joy"], ["anger", "annoyance"], ["fear"]]
    assert second.item.decisions.get().details["single"] == "annoyance"
    adjudicate(owner, second, ["anger"], reason="Shouting.")
    apply_rule(owner, queue, "unanimous")
    assert gold(queue) == [["joy"], ["anger"], ["fear"]]
    assert first.item.decisions.count() == 1


def test_the_files_label_has_no_vote_and_unfinished_items_wait(project, owner):
    version = make_version(project, [("text", "fear")])
    queue = create_queue(owner, project, "Q", version=version, answers_per_item=2)
    work(owner, queue, ["joy"])
    assert (preview(queue, "any").outcomes, preview(queue, "any").waiting) == ([], 1)
    [outcome] = preview(queue, "any", unfinished=True).outcomes
    assert (outcome.labels, outcome.effect) == (["joy"], "changed")


def test_adjudication_is_worst_first_needs_a_reason_and_leaves_agreement_alone(queue, owner, people):
    client = api_for(owner)
    before = client.get(f"/api/v1/queues/{queue.pk}/agreement/").json()
    disputes = client.get(f"/api/v1/queues/{queue.pk}/disputes/").json()["results"]
    assert [(each["text"], len(each["answers"])) for each in disputes] == [("text 2", 3), ("text 1", 3)]
    url = f"/api/v1/tasks/{disputes[0]['task']}/decision/"
    assert client.post(url, {"labels": ["approval"], "reason": " "}).status_code == 400
    assert client.post(url, {"labels": ["approval"], "reason": "Sincere.", "replaces": 0}).status_code == 201
    assert client.post(url, {"status": "ambiguous", "reason": "Hm.", "replaces": 0}).status_code == 409
    task = queue.tasks.get(pk=disputes[0]["task"])
    assert (task.item.gold, task.item.decisions.get().reason) == (["approval"], "Sincere.")
    with pytest.raises(Conflict, match="stay as they stood"):
        submit_answer(people[1], task, ["approval"], revision=1)
    assert client.get(f"/api/v1/queues/{queue.pk}/agreement/").json() == before


def test_agreement_follows_edits_and_reaches_ekmans_level(queue, people):
    before = agreement_report(queue)
    assert before.headline.level == "masi"
    assert before.coarse.alpha > before.headline.alpha
    submit_answer(people[1], queue.tasks.get(priority=2), ["approval"], revision=1)
    assert agreement_report(queue).headline.alpha > before.headline.alpha


def test_annotators_reach_others_answers_only_in_an_open_discussion(queue, owner, people):
    ana, task = api_for(people[0]), queue.tasks.get(priority=2)
    routes = [f"queues/{queue.pk}/{name}" for name in ("board", "agreement", "gold", "consensus", "disputes")]
    routes.append(f"tasks/{task.pk}/remarks")
    assert [ana.get(f"/api/v1/{route}/").status_code for route in routes] == [403] * 6
    with pytest.raises(NotAllowed):
        add_remark(people[0], task, "Hello")
    update_queue(owner, queue, open_discussion=True)
    assert [ana.get(f"/api/v1/{route}/").status_code for route in routes] == [403] * 4 + [200] * 2
    assert ana.post(f"/api/v1/tasks/{task.pk}/remarks/", {"text": "Sarcasm?"}).status_code == 201
    with pytest.raises(Conflict, match="stay as they stood"):
        submit_answer(people[0], queue.tasks.get(priority=1), ["joy"], revision=1)


def test_the_board_shows_progress_and_accuracy_on_checks(project, owner, people):
    decide(owner, make_version(project, [("known", None)]).rows.get().item, "labelled", ["joy"])
    queue = make_queue(project, 4, checks=1, answers_per_item=3)
    work(people[0], queue, ["joy"] * 5)
    work(people[1], queue, ["fear"] * 5)
    board = api_for(owner).get(f"/api/v1/queues/{queue.pk}/board/").json()
    assert [(each["checks_right"], each["checks"], each["active"]) for each in board["people"]] == [
        (1, 1, True),
        (0, 1, True),
    ]
    assert (board["progress"]["answers"], board["progress"]["answers_wanted"]) == (8, 12)
    assert board["agreement"]["items"] == 4
    assert board["seconds_left"] > 0


def test_ticking_everything_fails_a_check():
    assert passes_check(["joy", "love"], ["joy"], "any")
    assert not passes_check(["joy", "love", "fear"], ["joy"], "any")
    assert not passes_check(["joy"], ["joy", "love"], "multi")


def test_the_first_pass_ends_in_a_new_version_shared_among_the_groups(project, owner, people):
    version = make_version(project, [NewRow(text, ["joy"], metadata={"id": text}) for text in "abcd"])
    groups = [{"name": name, "share": 1} for name in "AB"]
    queue = create_queue(owner, project, "Q", version=version, first_pass=True, groups=groups)
    a, b, c, _ = queue.tasks.order_by("priority")
    assert not claim(people[0], queue)
    screen(people[0], a, True, "a, reworded")
    screen(people[0], b, False)
    with pytest.raises(BadInput, match="already has"):
        screen(people[0], c, True, "d")
    assert len(contribute(people[1], queue, ["mine", "", "d", " mine "])) == 1
    with pytest.raises(NotAllowed):
        finish_first_pass(people[0], queue)
    finish_first_pass(owner, queue)

    table = load_table(queue.version)
    assert (queue.version.dataset, queue.version.number) == (version.dataset, 2)
    assert (table.inputs, table.given) == (["a, reworded", "c", "d", "mine"], [["joy"]] * 3 + [None])
    assert table.metadata == [{"id": "a"}, {"id": "c"}, {"id": "d"}, {}]
    assert [[task.item.text for task in claim(person, queue, 5)] for person in people[:2]] == [
        ["a, reworded", "c"],
        ["d", "mine"],
    ]
    with pytest.raises(Conflict, match="is over"):
        screen(people[0], c, False)
