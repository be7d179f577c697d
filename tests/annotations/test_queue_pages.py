import pytest
from django.urls import reverse

from annotations.actions.leases import claim, release
from annotations.actions.queues import update_queue
from annotations.queries.loop import step
from seal_platform.corpus.actions.erasure import erase_item
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.actions.selections import create_selection, picks_at
from tests.support.markup import visible_words
from tests.support.queues import disputed_queue, emotions, make_queue, work
from tests.support.site import client_for, make_version

FORM = {"name": "Q", "answers_per_item": 2, "groups": 1, "checks": 0, "lease_minutes": 15, "blind_share": "0.2"}


@pytest.fixture
def project(owner):
    return emotions(owner)


def url(name, subject):
    return reverse(f"annotations:{name}", args=[subject.pk])


def test_every_page_works_with_and_without_answers_within_its_query_budget(
    project, owner, member, django_assert_max_num_queries
):
    queues = [disputed_queue(project, [member(project) for _ in range(3)]), make_queue(project, 30)]
    pages = ["queue", "queue-work", "agreement", "adjudicate", "gold", "queue-settings"]
    paths = [url(name, queue) for queue in queues for name in pages]
    paths += [url("task", queue.tasks.first()) for queue in queues]
    paths += [url("first-pass", make_queue(project, 30, first_pass=True)), url("review", project)]
    client = client_for(owner)
    for path in paths:
        with django_assert_max_num_queries(18):
            assert client.get(path).status_code == 200


def test_an_annotator_sees_only_their_own_work(project, owner, member, django_assert_max_num_queries):
    people = [member(project) for _ in range(3)]
    queue, client = disputed_queue(project, people), client_for(people[0])
    task = queue.tasks.get(priority=2)
    hidden = [url(name, queue) for name in ("agreement", "adjudicate", "gold")] + [url("task", task)]
    assert [client.get(path).status_code for path in hidden] == [403] * 4
    history = client.get(url("queue", queue), follow=True).context["config"]["history"]
    assert [each["labels"] for each in history] == [["joy"], ["anger", "annoyance"], ["approval"]]
    with django_assert_max_num_queries(12):
        assert "You did 3 items" in client.get(url("review", project)).text
    queue.tasks.update(given=["grief"])
    update_queue(owner, queue, open_discussion=True)
    discussion = client.get(url("task", task)).text
    assert "disapproval" in discussion
    assert "grief" not in discussion


def test_the_form_makes_groups_and_keeps_what_was_typed_when_refused(project, owner):
    version = make_version(project, [(f"text {number}", None) for number in range(10)])
    client, form = client_for(owner), FORM | {"dataset": version.dataset_id, "groups": 2, "guidelines": "Be kind"}
    for bad, message in ({"shares": "70"}, "2 whole numbers"), ({"checks": 3}, "already have a gold label"):
        refused = client.post(url("queue-new", project), form | bad).text
        assert message in refused
        assert "Be kind" in refused
    client.post(url("queue-new", project), form | {"shares": "70%, 30%"})
    assert list(project.queues.get().tasks.order_by("priority").values_list("group", flat=True)) == [0] * 7 + [1] * 3


def test_suspect_labels_become_a_label_check_in_their_ranked_order(project, owner):
    version = make_version(project, [("a", "joy"), ("b", "fear"), ("c", "joy")])
    selection = create_selection(owner, project, "Suspects", "mislabels", picks_at(version, [2, 0]), version=version)
    client, path = client_for(owner), f"{url('queue-new', project)}?selection={selection.pk}"
    assert client.get(path).context["form"].initial["kind"] == "verdict"
    client.post(path, FORM | {"kind": "verdict", "open_to_all": "on", "first_pass": "on"})
    queue = project.queues.get()
    assert (queue.blind_share, [task.item.text for task in claim(owner, queue, 3)]) == (0.2, ["c", "a"])


def test_settings_state_and_deletion(project, owner):
    client, queue, unused = client_for(owner), make_queue(project), make_queue(project)
    work(owner, queue, ["joy"])
    client.post(url("queue-settings", queue), FORM | {"name": "Renamed"})
    client.post(url("queue-state", queue), {"state": "paused"})
    assert [client.post(url("queue-delete", each)).status_code for each in (queue, unused)] == [409, 302]
    assert list(project.queues.values_list("name", "state", "answers_per_item")) == [("Renamed", "paused", 2)]


def test_someone_who_only_looked_in_takes_no_place_in_a_group(project, owner, member):
    queue = make_queue(project, groups=[{"name": name, "share": 1} for name in "AB"])
    work(member(project), queue, ["joy"])
    claim(owner, queue)
    release(owner, queue)
    assert claim(member(project), queue)[0].group == 1


def test_a_latecomer_joins_a_group_that_still_has_work(project, member):
    queue = make_queue(project, groups=[{"name": name, "share": 1} for name in "AB"])
    work(member(project), queue, ["joy", "joy"])
    work(member(project), queue, ["joy"])
    assert claim(member(project), queue)[0].item.text == "text 3"


def test_an_export_from_another_tool_gets_its_agreement(owner, shared_data):
    queue = import_path(owner, shared_data / "exports" / "label_studio" / "multi.json").queues.get()
    report = client_for(owner).get(url("agreement", queue)).context["report"]
    assert report.label_counts == {"joy": 10, "neutral": 5, "gratitude": 4, "sadness": 3, "fear": 3, "anger": 2}
    assert (len(report.per_person), report.headline.level) == (3, "masi")


def test_the_home_page_names_the_next_step(project, owner):
    actions = [step(project).action]
    queue = make_queue(project, 1)
    actions.append(step(project).action)
    work(owner, queue, ["joy"])
    actions.append(step(project).action)
    client_for(owner).post(url("gold", queue), {"rule": "majority"})
    assert [*actions, step(project).action] == ["Start a review", "Continue the review", "Turn answers into gold", ""]


@pytest.mark.parametrize(("address", "warned"), [("http://127.0.0.1:8000", True), ("https://seal.example.com", False)])
def test_a_join_link_that_no_phone_could_open_says_so(project, owner, settings, address, warned):
    settings.SEAL_URL = address
    page = client_for(owner).post(url("queue-join-link", make_queue(project, 1)), follow=True)
    assert address in page.text
    assert ("works only on this computer" in page.text) == warned


def test_a_file_with_no_labels_is_led_to_a_queue(project, owner):
    version = make_version(project, [("A first text", None), ("A second text", None)])
    lead, new_queue = client_for(owner), reverse("annotations:queue-new", args=[project.pk])
    assert lead.get(project.get_absolute_url()).context["next_step"].action_url == new_queue
    assert f"{new_queue}?dataset={version.dataset_id}" in lead.get(version.dataset.get_absolute_url()).text


def test_every_page_calls_a_queue_that_has_lost_its_items_open(project, owner):
    queue = make_queue(project, 1)
    erase_item(owner, queue.tasks.get().item)
    for address in (url("review", project), url("queue", queue), url("queue-settings", queue)):
        assert f"{queue.name} Open" in visible_words(client_for(owner).get(address)), address
