"""What passes between a screen and the server: retries, stale edits, tabs, late answers and whose request it is."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.actions.answers import submit_answer
from annotations.actions.leases import claim, release
from annotations.actions.queues import create_queue, seat_person
from annotations.models.tasks import LapsedLease
from seal_platform.errors import Conflict
from seal_platform.projects.actions.accounts import update_account
from seal_platform.projects.actions.team import change_role, remove_member
from tests.support.queues import expire, make_queue, work
from tests.support.site import api_for, client_for, make_version

YES, NO = ["positive"], ["negative"]


@pytest.fixture(params=["label", "verdict"])
def queue(request, project, owner):
    version = make_version(project, [(f"text {number}", "positive") for number in range(2)])
    return create_queue(owner, project, "Queue", version=version, kind=request.param)


@pytest.fixture
def send(queue, owner):
    """send(labels, ...) answers the first item as the owner, and send(None, ...) undoes that."""
    api, [task] = api_for(owner), claim(owner, queue)

    def post(labels, **body):
        route = "undo" if labels is None else "answers" if queue.kind == "label" else "verdict"
        return api.post(f"/api/v1/tasks/{task.pk}/{route}/", {"labels": labels, "verdict": "other", **body})

    return post


def standing(queue):
    return list(queue.answers.standing().order_by("pk").values_list("labels", flat=True))


def lease(user, queue, **body):
    return api_for(user).post(f"/api/v1/queues/{queue.pk}/leases/", {"hold": 3, **body}).json()


def test_a_retry_changes_nothing_however_late_it_comes(queue, send):
    first = send(YES, action="a").json()
    assert send(None, action="b", follows=["a"]).status_code == 201
    assert send(YES, action="a").json() == first
    assert standing(queue) == []
    send(NO, action="c", follows=["a", "b"])
    assert send(None, action="b", follows=["a"]).json()["revision"] == 2
    assert (standing(queue), queue.answers.count()) == ([NO], 3)


def test_actions_follow_each_other_with_no_revision_known(queue, send):
    send(YES), send(None)
    for labels, action, follows in (YES, "a", []), (NO, "b", ["a"]), (YES, "c", ["a", "b", "one that was refused"]):
        assert send(labels, action=action, follows=follows).status_code == 201
        assert standing(queue) == [labels]


@pytest.mark.parametrize("labels", [YES, None])
def test_an_action_made_in_ignorance_of_a_later_one_is_refused_and_told_what_stands(queue, send, labels):
    send(YES, action="a")
    send(NO, revision=1, comment="From my phone")
    refused = send(labels, action="b", follows=["a"])
    assert (refused.status_code, standing(queue)) == (409, [NO])
    assert "revision" not in refused.json()["detail"]
    stored = refused.json()["stored"]
    assert [(step["labels"], step["comment"]) for step in stored["steps"]] == [(YES, ""), (NO, "From my phone")]
    assert send(labels, action="c", revision=stored["revision"]).status_code == 201


def test_an_id_cannot_be_used_for_another_action(queue, send):
    send(YES, action="a")
    refused = send(None, action="a")
    assert (refused.status_code, standing(queue)) == (400, [YES])
    assert "id of its own" in refused.json()["detail"]


def test_a_client_that_sends_only_revisions_works_beside_one_that_sends_ids(queue, send):
    assert send(YES, action="a").json()["revision"] == 1
    edit = send(NO, revision=1).json()
    assert send(NO, revision=1).json() == edit
    stale = send(YES, revision=7)
    assert (stale.status_code, list(stale.json())) == (409, ["detail"])
    assert "send “revision”: 2" in stale.json()["detail"]
    assert send(None, revision=2).json()["revision"] == 3
    assert send(YES).json()["revision"] == 4


def test_the_history_says_what_undo_would_bring_back(queue, send, owner):
    send(YES), send(None), send(NO), send(YES, revision=3), send(YES, revision=4, flagged=True)
    work(owner, queue, [NO])
    send(YES, revision=5, restores=True)
    reply = lease(owner, queue, history=True)
    first, second = reply["history"]
    assert [(step["labels"], step["flagged"]) for step in first["steps"]] == [(NO, False), (YES, False)]
    assert (first["revision"], reply["done"]) == (6, 2)
    assert first["steps"][-1]["order"] < second["steps"][-1]["order"]


def test_a_request_for_someone_else_changes_nothing(queue, owner, member, outsider):
    ana = member(queue.project)
    [task] = claim(ana, queue)
    routes = [f"tasks/{task.pk}/{route}/" for route in ("answers", "verdict", "skip", "undo")]
    options = {"content_type": "application/json", "headers": {"Seal-Person": str(ana.pk)}}
    for signed_in in owner, outsider:
        for route in [*routes, f"queues/{queue.pk}/leases/", f"queues/{queue.pk}/next/"]:
            reply = client_for(signed_in).post(f"/api/v1/{route}", {"labels": YES, "hold": 3}, **options)
            assert (reply.status_code, reply.json()["signed_in"]) == (412, signed_in.name)
    assert (queue.answers.count(), queue.leases.get().user) == (0, ana)
    assert client_for(ana).post(f"/api/v1/{routes[0]}", {"labels": YES}, **options).status_code == 201


def test_items_are_given_back_when_the_last_tab_closes(queue, owner, member):
    ben, api = member(queue.project), api_for(owner)
    for tab in "working", "spare":
        lease(owner, queue, tab=tab)
    for _ in range(2):
        assert api.delete(f"/api/v1/queues/{queue.pk}/leases/?tab=spare").status_code == 204
        assert claim(ben, queue) == []
    api.delete(f"/api/v1/queues/{queue.pk}/leases/?tab=working")
    assert len(claim(ben, queue, 3)) == 2


def test_a_request_that_its_tabs_goodbye_has_overtaken_keeps_nothing(queue, owner):
    for tab in "working", "spare":
        lease(owner, queue, tab=tab)
    for tab in "spare", "working":
        release(owner, queue, tab)
        lease(owner, queue, tab=tab)
    assert not queue.leases.exists()
    lease(owner, queue, tab="reloaded")
    assert queue.leases.exists()


def test_a_tab_that_crashed_long_ago_keeps_nothing(queue, owner):
    lease(owner, queue, tab="working")
    seat = queue.seats.get()
    queue.seats.update(tabs={**seat.tabs, "crashed": (timezone.now() - timedelta(hours=1)).timestamp()})
    release(owner, queue, "working")
    assert not queue.leases.exists()


def test_a_late_answer_is_kept_and_so_is_that_of_whoever_had_been_handed_its_place(queue, member):
    ana, ben, cho = (member(queue.project) for _ in range(3))
    first, second = claim(ana, queue, 2)
    expire(queue)
    assert claim(ben, queue, 2) == [first, second]
    with pytest.raises(Conflict, match="taken its places"):
        submit_answer(cho, first, YES)
    submit_answer(ana, first, YES)
    assert claim(ben, queue, 2) == [second]
    submit_answer(ben, first, NO)
    submit_answer(ana, second, YES)
    LapsedLease.objects.update(honoured_until=timezone.now())
    with pytest.raises(Conflict, match="taken its places"):
        submit_answer(ben, second, NO)
    assert list(queue.tasks.order_by("priority").values_list("state", "answered", "leased")) == [
        ("done", 2, 0),
        ("done", 1, 0),
    ]


def test_a_late_answer_is_kept_after_a_move_to_another_group(project, owner, member):
    queue = make_queue(project, 2, groups=[{"name": name, "share": 1} for name in "AB"])
    ana = member(project)
    [task] = claim(ana, queue)
    release(ana, queue)
    seat_person(owner, queue, ana, 1)
    assert submit_answer(ana, task, YES).current


@pytest.mark.parametrize("how", ["removed", "made a viewer", "deactivated", "absent"])
def test_the_items_of_someone_who_is_gone_are_waited_for_and_then_offered(queue, owner, admin, member, how):
    ana = member(queue.project)
    claim(ana, queue, 2)
    assert lease(owner, queue) == {"state": "open", "held": [], "waiting": 2}
    {
        "removed": lambda: remove_member(owner, ana.memberships.get()),
        "made a viewer": lambda: change_role(owner, ana.memberships.get(), "viewer"),
        "deactivated": lambda: update_account(admin, ana, is_active=False),
        "absent": lambda: expire(queue),
    }[how]()
    assert [item["text"] for item in lease(owner, queue)["held"]] == ["text 0", "text 1"]


def test_nobody_waits_for_items_that_could_not_come_to_them(project, owner, member):
    queue = make_queue(project, 2, answers_per_item=2, groups=[{"name": name, "share": 1} for name in "AB"])
    for group in 0, 1, 1:
        claim(seat_person(owner, queue, member(project), group).user, queue)
    seat_person(owner, queue, owner, 0)
    work(owner, queue, [YES])
    assert lease(owner, queue) == {"state": "open", "held": [], "waiting": 0}
