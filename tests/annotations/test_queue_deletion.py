"""No deletion takes people's work with it."""

import pytest
from django.test import Client

from annotations.actions.first_pass import contribute, finish_first_pass, screen
from annotations.actions.gold import add_remark, adjudicate
from annotations.actions.leases import claim
from annotations.actions.queues import join_link
from annotations.models.queues import Queue
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.projects.models import Invitation
from tests.annotations.test_queue_pages import url
from tests.support.queues import make_queue, work
from tests.support.site import api_for, client_for

FIRST_PASS_WORK = {
    "edited or added": [
        lambda person, queue: screen(person, queue.tasks.first(), True, "Reworded"),
        lambda person, queue: contribute(person, queue, ["Mine"]),
    ],
    "kept or dropped": [
        lambda person, queue: screen(person, queue.tasks.first(), True),
        lambda person, queue: screen(person, queue.tasks.first(), False),
    ],
}


def refusal(owner, queue):
    reply = api_for(owner).delete(f"/api/v1/queues/{queue.pk}/")
    assert reply.status_code == client_for(owner).post(url("queue-delete", queue)).status_code == 409
    assert Queue.objects.filter(pk=queue.pk).exists()
    return reply.json()["detail"]


@pytest.mark.parametrize(("named", "do"), [(named, do) for named, ways in FIRST_PASS_WORK.items() for do in ways])
def test_a_queue_that_holds_first_pass_work_is_not_deleted(project, owner, member, named, do):
    queue = make_queue(project, first_pass=True)
    do(member(project), queue)
    assert named in refusal(owner, queue)
    page = client_for(owner).get(url("queue-settings", queue)).text
    assert named in page
    assert url("queue-delete", queue) not in page


def test_edits_keep_a_queue_after_its_first_pass_too(project, owner):
    queue = make_queue(project, first_pass=True)
    contribute(owner, queue, ["Mine"])
    finish_first_pass(owner, queue)
    assert "Close it instead" in refusal(owner, queue)


def test_a_discussion_or_a_settled_item_keeps_a_queue_that_has_no_answers(project, owner):
    discussed, settled = make_queue(project), make_queue(project)
    add_remark(owner, discussed.tasks.first(), "Is this sarcasm?")
    adjudicate(owner, settled.tasks.first(), ["positive"], reason="Plainly")
    assert "discussed" in refusal(owner, discussed)
    assert "settled" in refusal(owner, settled)


def test_a_join_link_dies_with_its_queue_and_no_other_does(project, owner, member):
    doomed, other = make_queue(project), make_queue(project)
    dead, alive = join_link(owner, doomed), join_link(owner, other)
    claim(member(project), doomed)
    assert api_for(owner).delete(f"/api/v1/queues/{doomed.pk}/").status_code == 204
    assert [Client().get(link).status_code for link in (dead, alive)] == [404, 200]
    assert [invitation.landing for invitation in Invitation.valid()] == [other.landing]


def test_deleting_the_dataset_leaves_the_first_pass_and_the_answers(project, owner):
    queue = make_queue(project, 2, first_pass=True)
    screen(owner, queue.tasks.get(priority=0), True, "Reworded")
    delete_dataset(owner, queue.version.dataset)
    queue.refresh_from_db()
    finish_first_pass(owner, queue)
    [task] = work(owner, queue, ["positive"])
    delete_dataset(owner, queue.version.dataset)
    assert [(each.before.text, each.task.item.text) for each in task.rewordings.all()] == [("text 0", "Reworded")]
    assert queue.answers.get().labels == ["positive"]
