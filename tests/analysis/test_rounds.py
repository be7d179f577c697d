"""Picking rounds of rows to label, on the site."""

import pytest
from django.urls import reverse

from analysis.actions.rounds import close_round, delete_round, start_round
from analysis.actions.runs import delete_run
from analysis.actions.slices import from_rule
from analysis.models.rounds import Round
from analysis.queries.rounds import available_rows, progress_of
from annotations.actions.first_pass import finish_first_pass, screen
from annotations.actions.queues import create_queue, set_state
from seal_analysis.picking.reasons import AT_RANDOM
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.actions.roles import set_role
from seal_platform.errors import BadInput, Conflict
from seal_platform.projects.actions.projects import create_project
from tests.support.batches import Traffic
from tests.support.clusters import TOPICS
from tests.support.files import write
from tests.support.queues import work
from tests.support.site import api_for, client_for, make_version, run_jobs


@pytest.fixture
def traffic(project):
    traffic = Traffic(project)
    traffic.analysis = traffic.run()
    return traffic


def reasons_of(picked):
    return list(picked.selection.entries.values_list("reason", flat=True))


def test_a_round_goes_from_the_page_to_a_queue_that_hides_its_random_rows(traffic, owner, member):
    client, page = client_for(owner), traffic.version.url_of("analysis:pick")
    assert "200 unlabelled rows are left" in client.get(page).text
    client.post(page, {"budget": 20, "random_percent": 25, "model": traffic.analysis.run_id})
    run_jobs()
    picked = Round.objects.get()
    reasons, rows = reasons_of(picked), traffic.rows_of(picked)
    assert (len(rows), reasons.count(AT_RANDOM), all(reasons)) == (20, 5, True)
    chosen = [row for row, reason in zip(rows, reasons, strict=True) if reason != AT_RANDOM]
    assert traffic.sure[chosen].mean() < traffic.sure.mean() - 0.1
    assert AT_RANDOM in client.get(picked.get_absolute_url()).text
    assert "0 of 20 rows done" in client.get(page).text

    send = reverse("analysis:round-send", args=[picked.pk])
    assert client.post(send, {"to": "queue"}).url.endswith(f"?selection={picked.selection_id}")
    assert "/grid/" in client.post(send, {"to": "grid"}).url
    assert not picked.selection.entries.filter(suggested=None).exists()
    annotator = member(traffic.project)
    queue = create_queue(owner, traffic.project, "Round", selection=picked.selection, show_model=True)
    shown = api_for(annotator).post(f"/api/v1/queues/{queue.pk}/next/", {"count": 10}, format="json")
    assert shown.status_code == 200 and traffic.texts[rows[0]] in shown.text
    assert not any(reason in shown.text for reason in reasons) and "random" not in shown.text


def test_a_later_round_takes_only_what_is_free(traffic, owner):
    traffic.train_on(range(10))
    traffic.label(range(10, 20))
    traffic.label(range(20, 25), "ambiguous")
    first, second = traffic.pick(budget=60), traffic.pick(budget=500, random_share=0.5)
    assert sorted(traffic.rows_of(first) + traffic.rows_of(second)) == list(range(25, 200))
    assert (first.number, second.number) == (1, 2)
    with pytest.raises(Conflict, match="in earlier rounds"):
        traffic.pick()

    queue = create_queue(owner, traffic.project, "First", selection=first.selection)
    work(owner, queue, ["positive"] * 5)
    traffic.label(traffic.rows_of(first)[-2:])
    assert (progress_of(first).state, progress_of(first).answered, progress_of(first).labelled) == ("open", 5, 2)
    set_state(owner, queue, "closed")
    assert (available_rows(traffic.version).count(), progress_of(first).state) == (53, "closed")
    set_state(owner, queue, "open")
    assert not available_rows(traffic.version).exists()
    for _ in range(2):
        close_round(owner, first)
    assert sorted(traffic.rows_of(traffic.pick(random_share=1))) == sorted(traffic.rows_of(first)[5:-2])
    delete_round(owner, second)
    assert available_rows(traffic.version).count() == 115


def test_a_round_leans_to_a_slice_of_another_dataset(traffic, owner):
    rows = [(f"The {TOPICS[row % 4]} was poor, said guest {row}", "negative") for row in range(40)]
    test_set = Traffic(traffic.project, 40, in_file=40, name="Test")
    # Its own texts are the traffic's, and no pick is spent on those of a test set.
    set_role(owner, test_set.version.dataset, "traffic")
    test_set.version = make_version(traffic.project, rows, "Test set")
    pizza = from_rule(owner, test_set.run(), {"kind": "phrase", "phrases": ["pizza"]})
    page = traffic.version.url_of("analysis:pick", slice=pizza.pk)
    form = client_for(owner).get(page).context["form"]
    assert (form.initial["slices"], form.initial["only_leaning"]) == ([pizza.pk], True)
    picked = traffic.pick(budget=10, random_share=0, slices=[pizza.pk], only_leaning=True)
    assert sum("pizza" in traffic.texts[row] for row in traffic.rows_of(picked)) >= 9
    assert picked.slice_names == [pizza.name]
    assert [target.work for target in pizza.targets.all()] == ["pick"]

    job = start_round(owner, traffic.version, slices=[pizza.pk])
    delete_run(owner, pizza.analysis.run)
    run_jobs(may_fail=True)
    job.refresh_from_db()
    assert "Choose the slices again" in job.error
    assert client_for(owner).get(picked.get_absolute_url()).status_code == 200


def test_without_a_run_the_training_set_guides_the_pick(project, owner):
    traffic = Traffic(project, 60)
    with pytest.raises(BadInput, match="Run a model"):
        traffic.pick()
    assert "Picking needs a model" in client_for(owner).get(traffic.version.url_of("analysis:pick")).text
    assert reasons_of(traffic.pick(budget=3, random_share=1)) == [AT_RANDOM] * 3
    traffic.train_on(range(30))
    picked = traffic.pick(budget=10)
    assert (picked.model_name, picked.selection.size) == ("Linear model", 10)
    assert min(traffic.rows_of(picked)) >= 30


def test_rounds_follow_an_appended_version(traffic, owner, tmp_path):
    first = traffic.pick(budget=150)
    path = write(tmp_path, "text\n" + "".join(f"A new text {row}\n" for row in range(20)))
    traffic.version = import_path(owner, path, dataset=traffic.version.dataset, append=True)
    second = traffic.pick(budget=500, random_share=1)
    assert (second.number, second.selection.size) == (2, 70)
    assert not second.selection.entries.filter(item__in=first.selection.entries.values("item")).exists()
    assert "version 1" in client_for(owner).get(traffic.version.url_of("analysis:pick")).text


def test_pairs_with_several_labels_and_repeated_texts(owner):
    project = create_project(owner, "Pairs", "multi", ["food", "price"])
    labelled = [
        NewRow(f"meal {row}", [["food"], ["food", "price"], []][row % 3], f"note {row % 3}") for row in range(18)
    ]
    set_role(owner, make_version(project, labelled).dataset, "training")
    version = make_version(project, [NewRow(f"dish {row % 8}", None, f"note {row % 2}") for row in range(24)])
    start_round(owner, version, budget=20, random_share=0.2)
    run_jobs()
    assert 4 < Round.objects.get().selection.size <= 8


def test_the_api_picks_lists_closes_and_deletes(traffic, owner):
    api, rounds = api_for(owner), f"/api/v1/datasets/{traffic.version.dataset_id}/rounds/"
    refused = [{"budget": 0}, {"random_share": 1.5}, {"only_leaning": True}, {"linear_model": True}, {"run": 999}]
    assert [api.post(rounds, body, format="json").status_code for body in refused] == [400, 400, 400, 400, 404]
    job = api.post(rounds, {"budget": 10}, format="json").json()["job"]
    assert "being picked" in api.post(rounds, {}, format="json").json()["detail"]
    run_jobs()
    address = f"/api/v1/rounds/{api.get(f'/api/v1/jobs/{job}/').json()['result']['round']}/"
    rows = api.get(address).json()["rows"]
    assert [traffic.texts[each["row"]] for each in rows] == [each["text"] for each in rows]
    traffic.label([rows[0]["row"]])
    [listed] = api.get(rounds).json()["results"]
    assert (listed["random_rows"], listed["progress"]["labelled"], listed["progress"]["waiting"]) == (1, 1, 9)
    assert api.post(f"{address}close/").json()["progress"]["state"] == "closed"
    assert [api.delete(address).status_code for _ in range(2)] == [204, 404]


def test_a_round_does_not_lead_to_a_queue_that_has_nothing_left(project, owner):
    picked = Traffic(project, 12).pick(budget=2, random_share=1)
    queue = create_queue(owner, project, "Round", selection=picked.selection, first_pass=True)
    screen(owner, queue.tasks.first(), keep=False)
    finish_first_pass(owner, queue)
    assert "Continue labelling" in client_for(owner).get(picked.get_absolute_url()).text
    work(owner, queue, ["positive"])
    page = client_for(owner).get(picked.get_absolute_url()).text
    assert "Continue labelling" not in page and "Send to review" in page
