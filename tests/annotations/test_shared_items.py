"""The warning for items that are sent to a second queue."""

import pytest

from annotations.actions.queues import create_queue, set_state
from annotations.actions.verdicts import give_verdict
from seal_platform.corpus.actions.selections import create_selection, picks_at
from tests.annotations.test_queue_pages import FORM, url
from tests.support.site import api_for, client_for, make_version

WARNING = "2 of these items are also in the queue “First look”."


@pytest.fixture
def suspects(project, owner):
    version = make_version(project, [(text, "positive") for text in "abcdef"])
    return lambda *rows: create_selection(owner, project, "Suspects", "mislabels", picks_at(version, rows))


@pytest.fixture
def first(project, owner, suspects):
    return create_queue(owner, project, "First look", selection=suspects(0, 1, 2), kind="verdict")


def warnings_for(owner, selection):
    body = {"name": "Again", "selection": selection.pk, "kind": "verdict"}
    return api_for(owner).post(f"/api/v1/projects/{selection.project_id}/queues/", body).json()["warnings"]


def test_the_page_warns_before_and_after_the_same_suspects_go_to_a_second_queue(project, owner, suspects, first):
    lead, address = client_for(owner), f"{url('queue-new', project)}?selection={suspects(1, 2, 3).pk}"
    before = lead.get(address).text
    assert WARNING in before
    assert f'href="{first.get_absolute_url()}"' in before
    assert WARNING in lead.post(address, FORM | {"kind": "verdict"}, follow=True).text


def test_the_api_warns_of_shared_items_only(owner, suspects, first):
    assert warnings_for(owner, suspects(4, 5)) == []
    [warning] = warnings_for(owner, suspects(1, 2, 3))
    assert warning.startswith(WARNING)


def test_a_closed_queue_counts_only_for_what_was_answered_in_it(owner, suspects, first):
    give_verdict(owner, first.tasks.get(priority=0), "keep")
    set_state(owner, first, "closed")
    [warning] = warnings_for(owner, suspects(0, 1, 2))
    assert warning.startswith("1 of these items is also in")
