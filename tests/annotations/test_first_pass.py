"""What happens to a sentence that someone is typing while the first pass changes under them."""

import pytest

from annotations.actions.first_pass import finish_first_pass, screen
from annotations.actions.queues import update_queue
from tests.annotations.test_queue_pages import url
from tests.support.queues import make_queue
from tests.support.site import api_for, client_for


@pytest.fixture
def queue(project):
    return make_queue(project, 2, first_pass=True)


def texts(queue):
    return list(queue.tasks.order_by("priority").values_list("item__text", flat=True))


@pytest.mark.parametrize("role", ["annotator", "reviewer"])
def test_a_sentence_sent_after_the_first_pass_has_ended_is_given_back(project, owner, member, queue, role):
    client, address = client_for(member(project, role)), url("first-pass", queue)
    finish_first_pass(owner, queue)
    page = client.post(address, {"texts": "My <best> one\nAnd another"}, headers={"Referer": address}, follow=True)
    assert "My &lt;best&gt; one\nAnd another" in page.text
    assert "were not added" in page.text
    assert "Would these make good test sentences?" not in page.text
    assert texts(queue) == ["text 0", "text 1"]


def test_a_sentence_sent_after_contributions_were_turned_off_is_given_back(project, owner, member, queue):
    update_queue(owner, queue, contributions=False)
    page = client_for(member(project)).post(url("first-pass", queue), {"texts": "My best one"}).text
    assert "My best one" in page
    assert "The lead has turned off" in page


def test_opening_the_queue_adds_what_the_lead_had_typed(owner, queue):
    lead = client_for(owner)
    too_many = "\n".join(f"Line {number}" for number in range(501))
    assert "Line 500" in lead.post(url("queue-start", queue), {"texts": too_many}).text
    lead.post(url("queue-start", queue), {"texts": "Typed last"})
    assert texts(queue) == ["text 0", "text 1", "Typed last"]
    assert set(queue.tasks.values_list("state", flat=True)) == {"open"}


def test_an_edit_does_not_overwrite_one_that_its_author_has_not_seen(project, owner, member, queue):
    api, task = api_for(member(project)), queue.tasks.get(priority=0)
    seen = api.get(f"/api/v1/queues/{queue.pk}/sentences/").json()["results"][0]["item"]
    screen(owner, task, True, "The lead’s wording")
    address = f"/api/v1/tasks/{task.pk}/screening/"
    stale = api.post(address, {"keep": True, "text": "Mine", "replaces": seen})
    assert stale.status_code == 409
    assert "The lead’s wording" in stale.json()["detail"]
    assert texts(queue)[0] == "The lead’s wording"
    for _ in range(2):
        assert api.post(address, {"keep": True, "text": "Mine", "replaces": task.item_id}).json()["text"] == "Mine"
    assert task.rewordings.count() == 2
