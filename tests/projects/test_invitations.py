"""Invitations that lead to a queue."""

import pytest
from django.test import Client

from annotations.actions.queues import create_queue
from annotations.models.queues import Queue
from seal_platform.projects.actions.team import invite
from tests.projects.test_team import NEWCOMER
from tests.support.site import api_for, client_for, make_version


@pytest.fixture
def link(project, owner):
    queue = create_queue(owner, project, "Hotel <b>reviews", version=make_version(project, [("Fine", None)]))
    invite(owner, project, "viewer")
    return api_for(owner).post(f"/api/v1/queues/{queue.pk}/join-link/").json()["url"]


def listed(owner, project):
    return api_for(owner).get(f"/api/v1/projects/{project.pk}/invitations/").json()["results"]


def test_an_invitation_names_its_queue(project, owner, link):
    assert "Hotel &lt;b&gt;reviews" in Client().get(link).text
    for page in ("team", "activity"):
        assert "Hotel &lt;b&gt;reviews" in client_for(owner).get(f"/projects/{project.pk}/{page}/").text
    Queue.objects.update(name="Renamed")
    assert [each["queue_name"] for each in listed(owner, project)] == ["Renamed", None]


def test_a_link_that_outlived_its_queue_admits_nobody(project, owner, link):
    Queue.objects.all().delete()
    refused = Client().post(link, NEWCOMER)
    assert (refused.status_code, "has been deleted" in refused.text) == (404, True)
    assert [each["role"] for each in listed(owner, project)] == ["viewer"]
