import threading
from collections import Counter

import pytest
from django.db import connection

from annotations.actions.answers import skip, submit_answer, withdraw
from annotations.actions.leases import claim, release
from annotations.actions.past_work import after_import
from annotations.actions.queues import create_queue, seat_person, set_state, update_queue
from annotations.models.tasks import Task
from annotations.queries.queues import my_progress, progress
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.selections import Pick, create_selection
from seal_platform.errors import BadInput, Conflict, NotAllowed
from tests.support.queues import expire, make_queue, work
from tests.support.site import api_for, make_version

YES, NO = ["positive"], ["negative"]


def finish(user, queue, labels=YES):
    texts = []
    while tasks := claim(user, queue):
        submit_answer(user, tasks[0], labels)
        texts.append(tasks[0].item.text)
    return texts


def test_the_fixed_routes(project, owner, member):
    version = make_version(project, [("good", "positive"), ("good", "positive")])
    lead, ana = api_for(owner), api_for(member(project))
    body = {"name": "Q", "dataset": version.dataset_id, "answers_per_item": 2}
    queue = lead.post(f"/api/v1/projects/{project.pk}/queues/", body).json()["id"]
    for client in lead, ana:
        item = client.post(f"/api/v1/queues/{queue}/next/").json()
        assert item == {"task": item["task"], "text": "good", "text_pair": ""}
        assert client.post(f"/api/v1/queues/{queue}/next/").json() == item
        for _ in range(2):
            assert client.post(f"/api/v1/tasks/{item['task']}/answers/", {"labels": NO}).status_code == 201
        assert client.post(f"/api/v1/queues/{queue}/next/").status_code == 204
    listed = lead.get(f"/api/v1/queues/{queue}/answers/").json()
    assert [(each["annotator"], each["labels"]) for each in listed["results"]] == [
        ("owner@example.com", NO),
        ("annotator1@example.com", NO),
    ]
    assert ana.get(f"/api/v1/queues/{queue}/answers/").json()["results"] == listed["results"][1:]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("items", "wanted", "hold"), [(20, 3, 3), (3, 20, 0)])
def test_twenty_clients_at_once(project, member, items, wanted, hold):
    queue = make_queue(project, items, answers_per_item=wanted)
    clients = [api_for(member(project)) for _ in range(20)]
    statuses, start = [], threading.Barrier(20)

    def label(client):
        client.raise_request_exception = False
        start.wait()
        while (offer := client.post(f"/api/v1/queues/{queue.pk}/next/")).status_code == 200:
            saved = client.post(f"/api/v1/tasks/{offer.json()['task']}/answers/", {"labels": YES, "hold": hold})
            statuses.append(saved.status_code)
            if saved.status_code != 201:
                break
        statuses.append(offer.status_code)
        connection.close()

    threads = [threading.Thread(target=label, args=[client]) for client in clients]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert Counter(statuses) == {201: items * wanted, 204: 20}
    pairs = set(queue.answers.values_list("task", "user"))
    assert list(Counter(task for task, _ in pairs).values()) == [wanted] * items
    assert set(queue.tasks.values_list("state", "answered", "leased")) == {("done", wanted, 0)}


def test_the_second_person_gets_every_item_and_the_third_none(project, member):
    queue = make_queue(project, answers_per_item=2)
    assert [len(finish(member(project), queue)) for _ in range(3)] == [4, 4, 0]


def test_an_expired_lease_goes_to_someone_else(project, member):
    queue, ana, ben = make_queue(project, 2), member(project), member(project)
    first, second = claim(ana, queue, 2)
    assert not claim(ben, queue)
    expire(queue)
    assert work(ben, queue, [NO]) == [first]
    with pytest.raises(Conflict, match="no longer held"):
        submit_answer(ana, first, YES)
    assert submit_answer(ana, second, YES).pk


def test_asking_again_renews_a_lease_and_leaving_frees_it(project, member):
    queue, ana, ben = make_queue(project, 1), member(project), member(project)
    held = claim(ana, queue)
    expire(queue)
    assert claim(ana, queue) == held
    assert not claim(ben, queue)
    release(ana, queue)
    assert claim(ben, queue) == held


def test_an_edit_supersedes_and_a_stale_one_is_refused(project, owner):
    queue = make_queue(project)
    [task] = work(owner, queue, [YES])
    edit = submit_answer(owner, task, NO, revision=1)
    assert submit_answer(owner, task, NO, revision=1) == edit
    assert submit_answer(owner, task, YES, revision=0).revision == 1  # a late retry changes nothing
    for stale in None, 0, 1, 7:
        with pytest.raises(Conflict, match=r"already answered this item \(negative\)"):
            submit_answer(owner, task, [], revision=stale)
    assert (task.answers.count(), list(task.answers.standing()), task.answered) == (2, [edit], 1)


def test_a_skip_is_not_an_answer_and_none_of_these_is(project, member):
    queue, ana, ben = make_queue(project, 1), member(project), member(project)
    skip(ana, claim(ana, queue)[0])
    assert not claim(ana, queue)
    work(ben, queue, [[]])
    assert list(queue.answers.standing().values_list("user", "labels")) == [(ben.pk, [])]


def test_undo_gives_the_item_back_to_the_same_person(project, member):
    queue, ana, ben = make_queue(project, 1), member(project), member(project)
    [task] = work(ana, queue, [YES])
    assert withdraw(ana, task) == withdraw(ana, task)
    assert (claim(ben, queue), claim(ana, queue), queue.answers.standing().count()) == ([], [task], 0)
    assert submit_answer(ana, task, YES).revision == 3


@pytest.mark.parametrize(
    ("labels", "message"), [(["joy"], "not a label"), (YES + NO, "one label"), ("positive", "list"), (None, "null")]
)
def test_a_bad_answer_is_refused_and_the_lease_kept(project, owner, labels, message):
    queue = make_queue(project)
    [task] = claim(owner, queue)
    refused = api_for(owner).post(f"/api/v1/tasks/{task.pk}/answers/", {"labels": labels})
    assert (refused.status_code, claim(owner, queue)) == (400, [task])
    assert message in refused.text


def test_groups_fill_evenly_and_keep_to_their_share(project, owner, member):
    queue = make_queue(project, 6, answers_per_item=2, groups=[{"name": "A", "share": 2}, {"name": "B", "share": 1}])
    people = [member(project) for _ in range(4)]
    first, second = [f"text {number}" for number in range(4)], ["text 4", "text 5"]
    assert [finish(person, queue) for person in people[:3]] == [first, second, first]
    with pytest.raises(NotAllowed, match="another group"):
        submit_answer(people[0], queue.tasks.get(item__text="text 5"), YES)
    seat_person(owner, queue, people[0], 1)
    assert my_progress(people[0], queue) == {"done": 4, "total": 6}
    assert finish(people[0], queue) == second


def test_a_private_queue_needs_a_seat(project, owner, member):
    queue, ana = make_queue(project, open_to_all=False), member(project)
    with pytest.raises(NotAllowed):
        claim(ana, queue)
    with pytest.raises(NotAllowed):
        submit_answer(ana, queue.tasks.first(), YES)
    assert api_for(ana).get(f"/api/v1/projects/{project.pk}/queues/").json()["results"] == []
    seat_person(owner, queue, ana)
    assert claim(ana, queue)


def test_a_pause_takes_the_answer_in_hand_and_a_closed_queue_does_not(project, owner):
    queue = make_queue(project)
    first, second = claim(owner, queue, 2)
    set_state(owner, queue, "paused")
    submit_answer(owner, first, YES)
    assert not claim(owner, queue)
    set_state(owner, queue, "closed")
    with pytest.raises(Conflict, match="closed"):
        submit_answer(owner, second, YES)


def test_it_stops_early_where_people_agree_and_asks_on_where_they_do_not(project, member):
    queue = make_queue(project, 3, answers_per_item=3, stop_early=True, max_answers=5)
    for answers in [YES, YES, YES], [YES, NO, NO], [YES, YES], [YES, NO], [NO]:
        work(member(project), queue, answers)
    assert list(queue.tasks.order_by("priority").values_list("answered", "state")) == [(n, "done") for n in (2, 4, 5)]


def test_changing_the_answers_per_item_reopens_and_closes_items(project, owner, member):
    queue = make_queue(project, 2)
    finish(owner, queue)
    update_queue(owner, queue, answers_per_item=3)
    work(member(project), queue, [NO])
    update_queue(owner, queue, answers_per_item=1)
    assert (progress(queue).finished, progress(queue).answers, progress(queue).share) == (2, 3, 1)


def test_asking_for_fewer_verdicts_gives_the_finished_items_their_gold(project, owner):
    version = make_version(project, [("text", "positive")])
    queue = create_queue(owner, project, "Q", version=version, kind="verdict", answers_per_item=2)
    work(owner, queue, [NO])
    update_queue(owner, queue, answers_per_item=1)
    assert list(queue.tasks.values_list("state", "item__gold")) == [("done", NO)]


def queue_with_checks(project, owner, items, **settings):
    for row in make_version(project, [("known 1", None), ("known 2", None)]).rows.all():
        decide(owner, row.item, "labelled", NO)
    return make_queue(project, items, checks=2, **settings)


def test_checks_that_will_not_be_served_are_not_work_left(project, owner, member):
    queue, ana = queue_with_checks(project, owner, 6), member(project)
    assert my_progress(ana, queue) == {"done": 0, "total": 8}
    finish(owner, queue)
    assert (claim(ana, queue), my_progress(ana, queue)) == ([], {"done": 0, "total": 0})


def test_someone_the_lead_adds_does_not_get_a_check_second(project, owner, member):
    queue = queue_with_checks(project, owner, 30)
    assert 5 <= seat_person(owner, queue, member(project)).until_check <= 10


def test_everyone_gets_the_hidden_checks_and_cannot_tell(project, owner, member):
    queue = queue_with_checks(project, owner, 12, answers_per_item=2)
    for _ in range(2):
        client, seen = api_for(member(project)), []
        while (offer := client.post(f"/api/v1/queues/{queue.pk}/next/")).status_code == 200:
            saved = client.post(f"/api/v1/tasks/{offer.json()['task']}/answers/", {"labels": YES})
            assert "negative" not in offer.text + saved.text
            assert set(offer.json()) == {"task", "text", "text_pair"}
            seen.append(offer.json()["text"])
        assert {"known 1", "known 2"} < set(seen)
        assert client.get(f"/api/v1/queues/{queue.pk}/answers/").json()["count"] == len(seen) == 14
    assert api_for(owner).get(f"/api/v1/queues/{queue.pk}/answers/").json()["count"] == 24


def test_asking_by_id_does_not_tell_a_check_from_another_item(project, owner, member):
    queue, ana = queue_with_checks(project, owner, 4), member(project)
    work(owner, queue, [YES])
    client = api_for(ana)
    replies = [
        client.post(f"/api/v1/tasks/{task.pk}/{route}/", {"labels": YES})
        for task in queue.tasks.all()
        for route in ("answers", "skip")
    ]
    assert {(reply.status_code, reply.json()["detail"][:31]) for reply in replies} == {
        (409, "This item was not handed to you")
    }
    [task] = claim(ana, queue)
    release(ana, queue)
    assert submit_answer(ana, task, YES).pk


@pytest.mark.parametrize("shown", [True, False])
def test_others_and_the_model_are_seen_only_if_the_queue_allows_it(project, owner, member, shown):
    item = make_version(project, [("text", "positive")]).rows.get().item_id
    selection = create_selection(owner, project, "S", "cluster", [Pick(item, YES, NO)])
    settings = {"answers_per_item": 2, "show_others": shown, "show_model": shown}
    queue, ana = create_queue(owner, project, "Q", selection=selection, **settings), member(project)
    [task] = work(owner, queue, [YES])
    hints = {"suggested": NO, "others": [YES]} if shown else {}
    offer = api_for(ana).post(f"/api/v1/queues/{queue.pk}/next/").json()
    assert offer == {"task": task.pk, "text": "text", "text_pair": "", **hints}
    assert submit_answer(ana, task, YES).shown == hints


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"answers_per_item": 0}, "from 1 to"),
        ({"answers_per_item": 3, "max_answers": 2}, "from 3 to"),
        ({"checks": 1, "show_model": True, "suggestion_run": 1}, "give them away"),
        ({"checks": 1}, "already have a gold label"),
        ({"groups": [{"name": name, "share": 1} for name in "ABCDE"]}, "too few"),
    ],
)
def test_bad_settings_leave_nothing_behind(project, options, message):
    with pytest.raises(BadInput, match=message):
        make_queue(project, **options)
    assert not project.queues.exists()


def test_saving_and_getting_the_next_has_a_query_budget(project, owner, django_assert_max_num_queries):
    queue, client = make_queue(project, 10), api_for(owner)
    held = client.post(f"/api/v1/queues/{queue.pk}/leases/", {"hold": 3}).json()["held"]
    with django_assert_max_num_queries(24):
        saved = client.post(f"/api/v1/tasks/{held[0]['task']}/answers/", {"labels": YES, "hold": 3}).json()
    assert [each["text"] for each in saved["held"]] == ["text 1", "text 2", "text 3"]


def test_imported_answers_become_a_closed_queue_once(project, owner):
    version = make_version(project, [("text", None)])
    for name, labels in ("ana", YES), ("ben", []), ("cho", None):
        version.imported_answers.create(item=version.rows.get().item, annotator=name, labels=labels)
    after_import(version, owner)
    after_import(version, owner)
    queue = project.queues.get()
    assert [(each.annotator, each.labels) for each in queue.answers.standing().order_by("pk")] == [
        ("ana", YES),
        ("ben", []),
    ]
    assert list(queue.tasks.values_list("state", "answered", "disagreement")) == [(Task.State.DONE, 2, 1)]
