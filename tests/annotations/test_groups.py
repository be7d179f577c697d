"""Which group a person joins."""

from itertools import permutations

import pytest

from annotations.actions.leases import claim, release
from annotations.actions.queues import seat_person
from tests.support.queues import emotions, make_queue, work

TWO_GROUPS = [{"name": name, "share": 1} for name in "AB"]


@pytest.fixture
def project(owner):
    return emotions(owner)


@pytest.fixture
def queue(project):
    return make_queue(project, 20, groups=TWO_GROUPS)


def look_in(queue, *people):
    for person in people:
        claim(person, queue)
        release(person, queue)


def groups_served(queue, people):
    return [claim(person, queue)[0].group for person in people]


def test_four_people_who_look_in_and_come_back_in_any_order_are_two_in_each_group(project, member):
    people = [member(project) for _ in range(4)]
    for order in list(permutations(people))[:6]:
        queue = make_queue(project, 20, groups=TWO_GROUPS)
        look_in(queue, *people)
        assert sorted(queue.seats.values_list("group", flat=True)) == [0, 0, 1, 1]
        assert sorted(groups_served(queue, order)) == [0, 0, 1, 1]


def test_a_removed_member_takes_no_place_in_a_group(project, queue, member):
    staying, gone = member(project), member(project)
    work(staying, queue, ["joy"])
    work(gone, queue, ["joy"])
    project.memberships.filter(user=gone).delete()
    assert groups_served(queue, [member(project)]) == [1]


def test_nobody_moves_who_has_answered_holds_an_item_or_was_placed_by_the_lead(project, queue, owner, member):
    answered, holding, placed, *others = (member(project) for _ in range(5))
    work(answered, queue, ["joy"])
    seat_person(owner, queue, others[0], 1)
    claim(holding, queue)
    look_in(queue, placed)
    for person in placed, *others:
        seat_person(owner, queue, person, 0)
    look_in(queue, answered, placed)
    assert groups_served(queue, [answered, holding, placed]) == [0, 0, 0]
