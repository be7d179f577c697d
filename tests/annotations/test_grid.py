"""Labelling a screenful at a time."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from annotations.actions import grid
from annotations.actions.answers import submit_answer
from annotations.actions.gold import add_remark, apply_rule
from annotations.actions.grid_queues import queue_for_grid
from annotations.actions.leases import claim
from annotations.actions.queues import create_queue, seat_person, set_state, update_queue
from annotations.actions.suggestions import rank_again
from annotations.models.queues import Queue
from annotations.queries.board import board
from annotations.queries.sway import suggestions_of
from seal_platform.corpus.actions.gold import Ruling, record_decisions
from seal_platform.corpus.actions.selections import Pick, create_selection, select_rows
from seal_platform.corpus.origins import ByHand
from seal_platform.errors import BadInput
from seal_platform.projects.actions.label_changes import merge_label, rename_label, split_label
from seal_platform.projects.actions.labels import update_label
from seal_platform.projects.actions.projects import create_project
from tests.support.queues import expire, make_queue, work
from tests.support.site import api_for, client_for, make_version, run_jobs


class Tab:
    """A grid that one person has open. `now` is the server's last reply."""

    def __init__(self, user, queue, **wanted):
        self.api, self.queue, self.size = api_for(user), queue, {"size": wanted.get("size", grid.SIZE)}
        self.load(**wanted)

    def post(self, path, body, status):
        response = self.api.post(f"/api/v1/{path}/", body, format="json")
        assert response.status_code == status, response.json()
        if status == 200:
            self.now = response.json()
            self.screenful = self.now["screenful"]
            self.tasks = [item["task"] for item in (self.screenful or {}).get("items", [])]
        return response.json()

    def load(self, status=200, **wanted):
        return self.post(f"queues/{self.queue.pk}/screenful", self.size | wanted, status)

    def confirm(self, labels, ticked=None, of=None, status=200):
        body = {"labels": labels, "ticked": self.tasks if ticked is None else ticked, **self.size}
        return self.post(f"screenfuls/{of or self.screenful['id']}/confirm", body, status)

    def undo(self, of=None, status=200):
        return self.post(f"screenfuls/{of or self.now['undoable']}/undo", self.size, status)

    def texts(self, ticked=True):
        return [item["text"] for item in self.screenful["items"] if item["ticked"] == ticked]


def said(queue):
    return dict(queue.answers.standing().values_list("task", "labels"))


def assert_counters_hold(queue):
    for task in queue.tasks.all():
        assert (task.answered, task.leased) == (task.answers.standing().count(), task.leases.count())
        assert task.state == task.due_state()


def test_a_search_goes_to_the_grid_in_one_click_and_ends_as_gold(owner):
    project = create_project(owner, "Bank", "single", ["card_arrival", "exchange_rate", "refund"])
    texts = [f"I want a refund, case {number}" for number in range(5)]
    version = make_version(project, [(text, None) for text in [*texts, "Where is my card?"]])
    send, client = f"/datasets/{version.dataset_id}/send/?q=refund", client_for(owner)
    assert 'value="grid"' in client.get(version.get_absolute_url()).text
    opened = client.post(send, {"to": "grid"}, follow=True)
    queue = Queue.objects.get()
    assert opened.redirect_chain == [(f"/queues/{queue.pk}/grid/", 302)]
    assert client.post(send, {"to": "grid"}).url == f"/queues/{queue.pk}/grid/"

    tab = Tab(owner, queue)
    assert (tab.screenful["labels"], tab.texts()) == (["refund"], texts)
    exception, *rest = tab.tasks
    assert tab.confirm(["refund"], rest)["answered"] == 4
    assert (tab.tasks, tab.screenful["exceptions"], tab.screenful["labels"]) == ([exception], True, None)
    assert ["refund"] not in tab.screenful["choices"] and tab.texts() == []
    work(owner, queue, ["card_arrival"])
    assert (tab.load()["screenful"], tab.now["left"]) == (None, 0)

    apply_rule(owner, queue, "majority")
    assert list(project.items.order_by("pk").values_list("gold", flat=True))[:5] == [
        ["card_arrival"],
        *[["refund"]] * 4,
    ]
    listed = tab.api.get(f"/api/v1/queues/{queue.pk}/answers/").json()["results"]
    assert [each["bulk"] for each in listed] == [True] * 4 + [False]
    export = tab.api.get(f"/api/v1/datasets/{version.dataset_id}/export/?content=answers&format=csv")
    rows = csv.DictReader(io.StringIO(b"".join(export.streaming_content).decode("utf-8-sig")))
    assert [row["bulk"] for row in rows] == ["", *["yes"] * 4]
    assert "in bulk" in client.get(f"/tasks/{rest[0]}/").text


def test_a_selection_is_gathered_by_likely_label_and_a_changed_label_carries_on(owner):
    project = create_project(owner, "Letters", "single", ["a", "b", "c"])
    version = make_version(project, [(f"text {number}", None) for number in range(7)])
    items = version.rows.order_by("position").values_list("item", flat=True)
    picks = [Pick(item, suggested=[label]) for item, label in zip(items, "abbbbba", strict=True)]
    selection = create_selection(owner, project, "Cluster", "cluster", picks)
    made = api_for(owner).post(f"/api/v1/selections/{selection.pk}/grid/").json()
    tab = Tab(owner, Queue.objects.get(pk=made["id"]), size=3)
    assert (tab.screenful["labels"], tab.texts()) == (["b"], ["text 1", "text 2", "text 3"])
    tab.confirm(["c"])
    assert (tab.screenful["labels"], tab.texts(), tab.texts(False)) == (["a"], ["text 0", "text 6"], ["text 4"])
    tab.undo()
    tab.confirm(["c"], tab.tasks[:1])
    tab.load(search="TEXT 5")
    assert (tab.screenful["labels"], tab.texts()) == (["b"], ["text 5"])

    again = create_selection(owner, project, "Again", "cluster", picks[1:6])
    tab = Tab(owner, queue_for_grid(owner, again), size=3)
    tab.confirm(["c"])
    assert (tab.screenful["labels"], tab.screenful["choices"]) == (["c"], [["b"]])


def test_only_the_queue_made_for_the_grid_shows_labels_and_only_to_those_added(owner, project, member):
    version, person = make_version(project, [("Good", "positive"), ("Bad", "negative")]), member(project)
    selection = select_rows(owner, version, [0, 1])
    ordinary = create_queue(owner, project, "Unaided", selection=selection, grid=True)
    queue = queue_for_grid(owner, selection)
    assert [item["given"] for item in Tab(owner, queue).screenful["items"]] == [["positive"], ["negative"]]
    unaided = Tab(person, ordinary).screenful
    assert (unaided["labels"], [item["given"] for item in unaided["items"]]) == (None, [None, None])
    assert api_for(person).post(f"/api/v1/queues/{queue.pk}/screenful/").status_code == 403
    assert queue.name not in client_for(person).get(f"/projects/{project.pk}/review/").text
    reviewer = member(project, "reviewer")
    assert queue_for_grid(reviewer, select_rows(reviewer, version, [0, 1])) == queue and queue.admits(reviewer)


def test_rows_sent_again_lead_to_their_queue_until_it_has_given_gold(owner, project):
    version = make_version(project, [(f"text {number}", None) for number in range(3)])

    def send(*rows):
        return queue_for_grid(owner, select_rows(owner, version, rows))

    tab = Tab(owner, queue := send(0, 1, 2), size=1)
    tab.confirm(["positive"])
    assert send(1, 2) == queue != send(2)
    tab.confirm(["positive"])
    tab.confirm(["positive"])
    assert send(0, 1, 2) == queue
    apply_rule(owner, queue)
    assert len(Tab(owner, send(0, 1, 2)).tasks) == 3


def test_a_guess_does_not_tick_a_labelled_item_under_another_label(owner):
    project = create_project(owner, "Letters", "multi", ["a", "b", "c"])
    version = make_version(project, [("one", ["a", "b"]), ("two", ["a", "c"]), ("three", None)])
    queue = queue_for_grid(owner, select_rows(owner, version, [0, 1, 2]))
    queue.rankings.all().delete()
    for task in queue.tasks.all():
        queue.rankings.create(task=task, labels=[project.labels.get(name="a").pk])
    tab = Tab(owner, queue)
    assert (tab.screenful["labels"], tab.texts()) == (["a", "b"], ["one"])
    assert tab.screenful["choices"][:3] == [["a", "b"], ["a", "c"], ["a"]]


def test_an_ordinary_queue_needs_its_leads_leave_and_never_shows_the_files_labels(owner, project, member):
    version = make_version(project, [(f"text {number}", "positive") for number in range(3)])
    queue, person = create_queue(owner, project, "Queue", version=version), member(project)
    assert api_for(person).post(f"/api/v1/queues/{queue.pk}/screenful/").status_code == 403
    assert client_for(person).get(f"/queues/{queue.pk}/grid/").url == queue.landing
    api_for(owner).patch(f"/api/v1/queues/{queue.pk}/", {"grid": True})
    tab = Tab(person, queue)
    assert (tab.screenful["labels"], tab.screenful["choices"], len(tab.tasks)) == (None, [], 3)
    assert f"/queues/{queue.pk}/grid/" in client_for(person).get(queue.landing).text
    update_queue(owner, queue, grid=False)
    tab.confirm(["positive"], status=403)
    with pytest.raises(BadInput, match="The grid is for"):
        create_queue(owner, project, "Check", version=version, kind="verdict", grid=True)


def test_sending_twice_two_tabs_and_undo(owner, project, member):
    queue, person = make_queue(project, 8, grid=True), member(project)
    tab, other = Tab(person, queue, size=4), Tab(person, queue, size=4)
    first, shown = tab.screenful["id"], tab.tasks
    assert other.screenful == tab.screenful
    reply = tab.confirm(["positive"], shown[:3])
    assert other.confirm(["positive"], shown[:3]) == reply and queue.answers.count() == 3
    assert "already confirmed" in other.confirm(["negative"], shown, of=first, status=409)["detail"]

    edited, discussed = (queue.tasks.get(pk=task) for task in shown[:2])
    submit_answer(person, edited, ["negative"], revision=1)
    add_remark(owner, discussed, "Is it?")
    assert (tab.undo()["withdrawn"], tab.now["kept"]) == (1, 2)
    assert said(queue) == {shown[0]: ["negative"], shown[1]: ["positive"]}
    assert [(item["task"], item["ticked"]) for item in tab.screenful["items"]] == [(shown[2], True), (shown[3], False)]
    assert other.undo(of=first)["withdrawn"] == 0 and other.screenful == tab.screenful
    other.confirm(["positive"], shown[:3], of=first, status=409)
    tab.undo(of=tab.screenful["id"], status=409)
    tab.confirm(["negative"])
    assert said(queue)[shown[2]] == said(queue)[shown[3]] == ["negative"]
    assert_counters_hold(queue)


def test_two_people_share_out_the_items_and_a_late_screenful_says_what_was_taken(project, member):
    queue, slow, quick = make_queue(project, 6, grid=True), member(project), member(project)
    late, tab = Tab(slow, queue, size=4), Tab(quick, queue, size=4)
    assert len(tab.tasks) == 2 and not set(tab.tasks) & set(late.tasks)
    tab.confirm(["positive"], of=late.screenful["id"], ticked=[], status=403)
    assert tab.confirm(["positive"])["screenful"] is None
    expire(queue)
    tab.load()
    taken, own, *rest = late.tasks
    tab.confirm(["positive"], [taken])
    submit_answer(slow, queue.tasks.get(pk=own), ["positive"])
    reply = late.confirm(["negative"])
    assert (reply["answered"], [each["task"] for each in reply["refused"]]) == (2, [taken, own])
    assert [said(queue)[task] for task in (taken, own, *rest)] == [["positive"]] * 2 + [["negative"]] * 2
    assert_counters_hold(queue)


def test_bulk_answers_count_in_agreement_and_leave_the_time_per_item_alone(project, member):
    queue, fast, careful = make_queue(project, 4, grid=True, answers_per_item=2), member(project), member(project)
    submit_answer(fast, claim(fast, queue)[0], ["negative"], seconds=8)
    Tab(fast, queue).confirm(["positive"])
    work(careful, queue, ["negative", "positive", "positive", "negative"])
    figures = board(queue)
    assert (figures.agreement.raw_agreement, figures.progress.to_settle) == (0.75, 1)
    assert [(each.answered, each.in_bulk, each.seconds_per_item) for each in figures.people] == [
        (4, 3, 8),
        (4, 0, None),
    ]


def test_groups_and_the_blind_share_are_kept(owner, project, member):
    groups = [{"name": "A", "share": 1}, {"name": "B", "share": 1}]
    queue = make_queue(project, 40, grid=True, groups=groups, show_model=True, blind_share=0.5)
    seat_person(owner, queue, person := member(project), 1)
    tab = Tab(person, queue)
    ours = queue.tasks.filter(group=1)
    blind = {task.pk for task in ours if queue.hides_suggestions(task.item_id)}
    assert blind and set(tab.tasks) == {task.pk for task in ours} - blind
    assert (tab.confirm(["positive"])["screenful"], tab.now["left"]) == (None, len(blind))
    assert claim(person, queue)[0].pk in blind


def test_suggestions_gather_a_queues_items_and_bulk_answers_count_in_the_sway(owner, project):
    texts = [f"{word} meal {number}" for number in range(20) for word in ("lovely", "awful")]
    version = make_version(project, [(text, None) for text in texts])
    queue = create_queue(owner, project, "Queue", version=version, grid=True, show_model=True)
    work(owner, queue, ["positive", "negative"] * 12)
    rank_again(queue)
    run_jobs()
    tab = Tab(owner, queue)
    assert (tab.screenful["labels"], tab.texts(), tab.texts(False)) == (["positive"], texts[24::2], [])
    tab.confirm(["positive"], tab.tasks[1:])
    assert (tab.screenful["labels"], tab.texts()) == (["negative"], texts[25::2])
    tab.confirm(["negative"])
    assert (tab.screenful["labels"], tab.texts(False)) == (None, [texts[24]])
    assert queue.answers.filter(bulk=True, offer__user=owner).count() == 15
    assert suggestions_of(queue, 0).first.shown.items == 15


def test_hidden_checks_are_mixed_in_and_catch_someone_who_confirms_everything(owner, project, member):
    known = make_version(project, [(f"known {number}", None) for number in range(4)], "Known")
    rulings = [
        Ruling(row.item_id, "labelled", ["negative"], reason="Known", origin=ByHand()) for row in known.rows.all()
    ]
    record_decisions(owner, project, rulings)
    queue = make_queue(project, 20, grid=True, checks=4)
    tab, checks = (
        Tab(member(project), queue, size=20),
        set(queue.tasks.filter(state="check").values_list("pk", flat=True)),
    )
    assert len(tab.tasks) == 20 and checks <= set(tab.tasks)
    assert (tab.screenful["labels"], tab.screenful["choices"], tab.texts(False)) == (None, [], [])
    tab.confirm(["positive"])
    assert [(each.checks, each.checks_right) for each in board(queue).people] == [(4, 0)]
    assert len(tab.tasks) == 4
    assert_counters_hold(queue)


def test_several_labels_offered_labels_and_bad_requests(owner):
    project = create_project(owner, "Letters", "multi", ["a", "b", "c"])
    queue = make_queue(project, 6, grid=True, labels=["a", "b"])
    tab = Tab(owner, queue, size=2)
    for labels, ticked, words in [
        (["c"], None, "does not offer “c”"),
        (["z"], None, "not a label"),
        (None, None, "Choose a label"),
        (["a"], [0], "not on this screenful"),
    ]:
        assert words in tab.confirm(labels, ticked, status=400)["detail"]
    tab.confirm(["b", "a"])
    assert tab.screenful["labels"] == ["a", "b"]
    update_label(owner, project.labels.get(name="b"), retired=True)
    assert tab.load()["screenful"]["labels"] is None
    set_state(owner, queue, "paused")
    assert (tab.confirm([])["screenful"], tab.now["state"]) == (None, "paused")
    assert sorted(said(queue).values()) == [[], [], ["a", "b"], ["a", "b"]]
    set_state(owner, queue, "closed")
    tab.undo(status=409)


def test_a_screenful_outlasts_a_rename_and_gives_gold_in_a_splits_queue(owner, project):
    tab = Tab(owner, make_queue(project, 2, grid=True), label_list="")
    version = tab.now["label_list"]["version"]
    rename_label(owner, project.labels.get(name="positive"), "good")
    assert tab.load(label_list=version)["label_list"]["labels"][1]["name"] == "good"
    tab.confirm(["positive"])
    assert list(said(tab.queue).values()) == [["good"]] * 2

    rows = make_version(project, [("Rude", "negative"), ("Cold", "negative")], "Labelled").rows
    split_label(owner, project.labels.get(name="negative"), ["service", "food"])
    tab = Tab(owner, update_queue(owner, project.queues.get(labels__isnull=False), grid=True))
    tab.confirm(["service"], tab.tasks[:1])
    assert [row.item.gold for row in rows.order_by("position")] == [["service"], None]
    tab.undo()
    assert [row.item.gold for row in rows.all()] == [None, None]
    assert "Make gold labels" not in client_for(owner).get(f"/queues/{tab.queue.pk}/grid/").text


def test_a_screenfuls_label_follows_a_merge(owner):
    project = create_project(owner, "Moods", "single", ["negative", "neutral", "positive"])
    tab = Tab(owner, make_queue(project, 4, grid=True), size=2)
    first, shown = tab.screenful["id"], tab.tasks
    tab.confirm(["positive"])
    merge_label(owner, project.labels.get(name="positive"), project.labels.get(name="negative"))
    assert tab.confirm(["positive"], shown, of=first)["screenful"]["labels"] == ["negative"]
    assert (tab.undo()["screenful"]["labels"], tab.tasks) == (["negative"], shown)


def test_the_search_ignores_case_in_every_alphabet(owner, project):
    version = make_version(project, [("Überweisung fehlt", None), ("Карта", None)])
    queue = create_queue(owner, project, "Queue", version=version, grid=True)
    assert Tab(owner, queue, search="FEHLT über").texts() == ["Überweisung fehlt"]
    assert Tab(owner, queue, search="карта").texts() == ["Карта"]


def test_people_and_their_tabs_racing_give_each_item_exactly_its_answers(transactional_db, project, member):
    queue = make_queue(project, 30, grid=True, answers_per_item=2)
    people = [member(project) for _ in range(3)]

    def label_everything(user):
        try:
            while screenful := grid.next_screenful(user, queue, size=4):
                grid.confirm(user, screenful, ["positive"], screenful.tasks)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as tabs:
        list(tabs.map(label_everything, people * 2))
    # Someone may have stopped while the last places were held by others.
    for person in people:
        label_everything(person)
    assert set(queue.tasks.values_list("answered", flat=True)) == {2} and queue.answers.count() == 60
    assert_counters_hold(queue)
