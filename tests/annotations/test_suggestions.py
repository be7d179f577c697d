import numpy as np
import pytest
from django.urls import reverse

from analysis.actions.runs import delete_run
from annotations.actions.answers import submit_answer
from annotations.actions.leases import release
from annotations.actions.queues import create_queue, update_queue
from annotations.actions.suggestions import RankingParams
from annotations.methods.suggestions import has_own_keys, learn_and_score, likeliest
from annotations.models.queues import Queue
from annotations.queries.board import board
from annotations.queries.suggestions import likely_labels
from seal_platform.corpus.actions.gold import decide
from seal_platform.errors import BadInput
from seal_platform.projects.actions.label_changes import merge_label, rename_label, split_label, undo_change
from seal_platform.projects.actions.labels import add_labels, update_label
from seal_platform.projects.actions.projects import create_project
from tests.support.intents import LABELS, right_label, suggesting_queue
from tests.support.queues import add_predictions, make_queue
from tests.support.site import api_for, client_for, make_version, run_jobs


class Labeller:
    def __init__(self, user, queue):
        self.user, self.queue, self.api = user, queue, api_for(user)

    def lease(self, hold=1, **body):
        return self.api.post(f"/api/v1/queues/{self.queue.pk}/leases/", {"hold": hold, **body}, format="json").json()

    def next(self):
        return self.lease()["held"][0]

    def after_a_fit(self):
        """The next item, once whatever asking for work starts has run."""
        self.lease()
        release(self.user, self.queue)
        run_jobs()
        return self.next()

    def answer(self, item, labels, **body):
        reply = self.api.post(f"/api/v1/tasks/{item['task']}/answers/", {"labels": labels, **body}, format="json")
        assert reply.status_code == 201, reply.json()
        return self.queue.answers.get(pk=reply.json()["id"])

    def work(self, count):
        items = []
        for _ in range(count):
            items.append(self.api.post(f"/api/v1/queues/{self.queue.pk}/next/").json())
            self.answer(items[-1], [right_label(items[-1]["text"])])
        return items


def waiting_fits(queue):
    return queue.project.jobs.filter(kind=RankingParams.kind, state="queued").count()


def on_the_board(queue):
    return board(Queue.objects.get(pk=queue.pk)).suggestions


@pytest.mark.parametrize("mode", ["single", "multi"])
def test_a_job_learns_from_the_answers_and_the_five_likeliest_come_with_each_item(owner, mode):
    queue = suggesting_queue(owner, mode=mode)
    person = Labeller(owner, queue)
    person.work(10)
    assert waiting_fits(queue) == 0
    person.work(14)
    assert waiting_fits(queue) == 1
    run_jobs()
    for item in person.work(12):
        assert (item["likely"][0], len(set(item["likely"]))) == (right_label(item["text"]), 5)
    assert on_the_board(queue).examples == 24
    assert queue.project.jobs.filter(kind=RankingParams.kind, state="done").count() == 1


def test_answers_in_other_queues_do_not_bring_a_fit_forward(owner):
    queue = suggesting_queue(owner)
    Labeller(owner, create_queue(owner, queue.project, "Other", version=queue.version)).work(10)
    Labeller(owner, queue).work(2)
    assert waiting_fits(queue) == 0


def test_an_answer_records_what_was_on_the_screen_whatever_has_been_fitted_since(owner, member):
    queue = suggesting_queue(owner)
    slow, fast = Labeller(member(queue.project), queue), Labeller(owner, queue)
    first, second = slow.lease(2)["held"]
    fast.work(24)
    run_jobs()
    assert likely_labels(queue, [first["task"]])[first["task"]] != first["likely"]
    assert slow.next() == first
    assert slow.answer(first, ["alpha"]).shown == {"likely": first["likely"]}

    # It is handed out anew while a tab still shows the old copy.
    release(slow.user, queue)
    assert slow.next()["likely"] != second["likely"]
    update_queue(owner, queue, show_model=False)
    assert slow.answer(second, ["alpha"], offer=second["offer"]).shown == {"likely": second["likely"]}
    assert "history" not in slow.lease(history=True, history_of=2)
    earlier = slow.lease(history=True, history_of=1)["history"][1]
    assert (earlier["likely"], earlier["offer"]) == (second["likely"], second["offer"])
    assert slow.answer(second, ["bravo"], offer=0, revision=1).shown == {}
    assert slow.next().keys() == {"task", "text", "text_pair"}
    assert fast.answer(fast.next(), ["alpha"], offer=first["offer"]).shown == {}


def test_blind_items_keep_their_suggestions_on_the_server_and_the_board_measures_the_sway(owner, member):
    queue = suggesting_queue(owner, items=60, blind_share=0.5)
    person, blind, agreed = Labeller(member(queue.project), queue), [], 0
    ranked = dict(queue.rankings.values_list("task", "labels"))
    for _ in range(60):
        item = person.next()
        if item.get("blind"):
            assert item.keys() == {"task", "text", "text_pair", "blind", "offer"}
            assert person.answer(item, ["alpha"]).shown == {"blind": True}
            blind.append(item["task"])
            agreed += queue.project.labels.get(pk=ranked[item["task"]][0]).name == "alpha"
        else:
            person.answer(item, item["likely"][:1])
    assert not any("likely" in item for item in person.lease(history=True)["history"] if item["task"] in blind)
    assert likely_labels(queue, ranked).keys() == ranked.keys() - set(blind)
    assert person.api.get(f"/api/v1/queues/{queue.pk}/board/").status_code == 403

    sway = api_for(owner).get(f"/api/v1/queues/{queue.pk}/board/").json()["suggestions"]["first"]
    assert (sway["shown"]["items"], sway["shown"]["suggested"]) == (60 - len(blind), 1)
    assert (sway["blind"]["items"], sway["blind"]["suggested"]) == (len(blind), pytest.approx(agreed / len(blind)))
    assert sway["low"] < sway["difference"] == pytest.approx(1 - agreed / len(blind))
    assert "100% of the time when they saw it" in client_for(owner).get(queue.get_absolute_url()).text
    update_queue(owner, queue, blind_share=0.1)
    assert on_the_board(queue).first.shown.items == 0


def test_a_run_suggests_until_it_is_replaced_or_deleted(owner):
    queue = suggesting_queue(owner, items=12)
    person = Labeller(owner, queue)
    first = add_predictions(queue.version, "First", LABELS[::-1])
    item = person.after_a_fit()
    # The run gives one label and no scores, so the linear model adds the other four.
    assert (item["likely"][0], len(set(item["likely"])), on_the_board(queue).run) == ("lima", 5, first.pk)
    second = add_predictions(queue.version, "Retrained", LABELS[1:] + LABELS[:1])
    assert (person.after_a_fit()["likely"][0], on_the_board(queue).run) == ("bravo", second.pk)

    changed = api_for(owner).patch(f"/api/v1/queues/{queue.pk}/", {"suggestion_run": first.pk}, format="json").json()
    assert (changed["suggest_from"], person.after_a_fit()["likely"][0]) == ("run", "lima")
    delete_run(owner, first)
    assert person.after_a_fit()["likely"][0] not in ("lima", "bravo")
    assert (on_the_board(queue).run, on_the_board(queue).note) == (None, "The run that was chosen has been deleted.")
    queue.refresh_from_db()
    update_queue(owner, queue, name="Other settings can still change")
    with pytest.raises(BadInput, match="Choose a finished run"):
        update_queue(owner, queue, suggestion_run=first.pk)

    path, lead = reverse("annotations:queue-settings", args=[queue.pk]), client_for(owner)
    assert "The run Retrained" in lead.get(path).text
    form = {"name": "Q", "answers_per_item": 1, "lease_minutes": 15, "show_model": "on", "unsuggested": "0.2"}
    for source, expected in (second.pk, ("run", second.pk, 0.2)), ("answers", ("answers", None, 0.2)):
        assert lead.post(path, {**form, "source": source}).status_code == 302
        assert Queue.objects.values_list("suggest_from", "suggestion_run", "blind_share").get() == expected


def test_only_offered_labels_are_suggested_and_a_tab_learns_of_a_new_list(owner):
    queue = suggesting_queue(owner)
    person = Labeller(owner, queue)
    reply = person.lease(label_list="")
    [item], version = reply["held"], reply["label_list"]["version"]
    assert "label_list" not in person.lease(label_list=version)
    update_label(owner, queue.project.labels.get(name=item["likely"][0]), retired=True)
    add_labels(owner, queue.project, ["mud"])
    reply = person.lease(label_list=version)
    assert reply["held"][0]["likely"] == item["likely"][1:]
    assert [label["name"] for label in reply["label_list"]["labels"]] == queue.project.active_label_names()
    assert person.after_a_fit()["likely"][0] == "mud"

    narrow = create_queue(owner, queue.project, "Split", version=queue.version, labels=["mud", "kilo"])
    with pytest.raises(BadInput, match="does not offer “lima”"):
        submit_answer(owner, narrow.tasks.first(), ["lima"])


def test_suggestions_and_their_sway_follow_a_rename_a_merge_and_its_undoing(owner):
    queue = suggesting_queue(owner, items=12, blind_share=1)
    add_predictions(queue.version, "Run", ["alpha"] * 12)
    person, labels = Labeller(owner, queue), queue.project.labels
    person.after_a_fit()
    person.work(4)
    assert on_the_board(queue).first.blind.suggested == 1 / 4
    rename_label(owner, labels.get(name="alpha"), "first")
    assert on_the_board(queue).first.blind.suggested == 1 / 4
    merge = merge_label(owner, labels.get(name="first"), labels.get(name="bravo")).change
    assert on_the_board(queue).first.blind.suggested == 2 / 4
    Queue.objects.update(blind_share=0)
    assert person.next()["likely"][0] == person.after_a_fit()["likely"][0] == "bravo"
    undo_change(owner, merge)
    assert person.after_a_fit()["likely"][0] == "first"
    Queue.objects.update(blind_share=1)
    assert on_the_board(queue).first.blind.suggested == 1 / 4


def test_a_run_from_before_a_split_suggests_the_parts(owner):
    queue = suggesting_queue(owner, items=12)
    add_predictions(queue.version, "Run", ["kilo"] * 12)
    person, labels = Labeller(owner, queue), queue.project.labels
    split_label(owner, labels.get(name="kilo"), ["north", "south"])
    assert person.after_a_fit()["likely"][:2] == ["north", "south"]
    split_label(owner, labels.get(name="south"), ["south", "west"])
    rename_label(owner, labels.get(name="west"), "far")
    assert person.after_a_fit()["likely"][:3] == ["north", "south", "far"]


def test_a_run_marks_no_part_of_a_split_label_among_a_few(owner):
    queue = make_queue(create_project(owner, "Few", "single", LABELS[:4]), 2, show_model=True)
    add_predictions(queue.version, "Run", LABELS[:2])
    split_label(owner, queue.project.labels.get(name="alpha"), ["alpha", "north"])
    Labeller(owner, queue).after_a_fit()
    assert list(likely_labels(queue, queue.tasks.values_list("pk", flat=True)).values()) == [["bravo"]]


def test_a_file_that_is_sorted_by_label_is_shuffled_for_the_model_to_learn_from(owner):
    project = create_project(owner, "Sorted", "single", LABELS)
    version = make_version(project, [(f"{label} {number}", label) for label in LABELS for number in range(10)])

    def labels_met_early(**settings):
        tasks = create_queue(owner, project, "Queue", version=version, **settings).tasks.order_by("priority")
        assert tasks.count() == 120
        return len({task.given[0] for task in tasks[:30]})

    assert labels_met_early() == 3
    assert labels_met_early(show_model=True) >= 9


@pytest.mark.parametrize(("labels", "is_on"), [(36, False), (37, True)])
def test_a_new_queue_suggests_where_labels_outnumber_the_keys(owner, labels, is_on):
    project = create_project(owner, "Many", "single", [f"label {number}" for number in range(labels)])
    make_version(project, [("text", None)])
    form = client_for(owner).get(reverse("annotations:queue-new", args=[project.pk])).context["form"]
    assert form["show_model"].value() is is_on


def test_hidden_checks_are_suggested_like_any_item_and_never_from_their_own_label(owner):
    queue = suggesting_queue(owner, items=24)
    elsewhere = make_version(queue.project, [("a sky again", None), ("a sky once more", None)]).rows.all()
    for row in queue.version.rows.all()[:12]:
        decide(owner, row.item, "labelled", [right_label(row.item.text)])
    decide(owner, elsewhere[0].item, "labelled", ["lima"])
    checked = create_queue(owner, queue.project, "Checked", version=queue.version, checks=13, show_model=True)
    run_jobs()
    assert likely_labels(checked, [odd := checked.tasks.get(item=elsewhere[0].item).pk])[odd][0] == "bravo"
    person, kinds = Labeller(owner, checked), set()
    for has_ranking in [True] * 5 + [False] * 4:
        if not has_ranking:
            checked.rankings.exclude(task__state="check").delete()
        item = person.next()
        assert item.keys() == {"task", "text", "text_pair", *(["likely", "offer"] if has_ranking else [])}
        kinds.add((has_ranking, person.answer(item, ["alpha"]).task.state))
    assert kinds == {(True, "check"), (True, "done"), (False, "check"), (False, "done")}


def test_among_a_few_labels_one_is_marked_once_there_is_something_to_learn_from(project, owner):
    queue = make_queue(project, 25, show_model=True)
    person = Labeller(owner, queue)
    assert "likely" not in person.after_a_fit()
    for _ in range(21):
        person.answer(person.next(), ["positive"])
    assert person.after_a_fit()["likely"] == ["positive"]
    assert not has_own_keys([str(score) for score in range(11)])


def test_no_text_is_scored_by_its_own_answers():
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("abcdefghij"), 12)) for _ in range(200)]
    labels = random.integers(10, size=200)
    answers = {text: [[label]] for text, label in zip(texts, labels, strict=True)}
    for count in 15, 200:
        first = np.ravel(likeliest(learn_and_score(texts[:count], answers, list("0123456789")), 1))
        assert (first == labels[:count]).mean() < 0.35
    assert likeliest(learn_and_score(["", "?!"], {}, ["+", "-"]), 5)[0] == []
