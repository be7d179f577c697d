"""Finished labels go to the training set or to the test set, and never to both."""

import json

import pytest
from django.core.management import call_command

from analysis.actions.rounds import start_round
from analysis.models.runs import ModelRun
from annotations.actions.queues import create_queue
from seal_platform.corpus.actions import finished
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.actions.finished import start_sending
from seal_platform.corpus.actions.roles import set_role
from seal_platform.corpus.actions.selections import select_rows
from seal_platform.corpus.queries.finished import FinishedLabels
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.lifecycle import claim
from seal_platform.jobs.models import Job
from seal_platform.jobs.runner import run_job
from seal_platform.projects.actions.projects import create_project
from tests.support.data_tab import scored_version
from tests.support.queues import work
from tests.support.roles import in_role
from tests.support.site import api_for, client_for, run_jobs
from tests.support.suites import decide

TEXTS = SOUP, RICE, TEA, BREAD = ["soup was hot", "rice was cold", "tea was weak", "bread was fresh"]


@pytest.fixture
def traffic(project):
    return in_role(project, "traffic", [NewRow(text, metadata={"shop": "north"}) for text in TEXTS])


def texts_in(project, role):
    versions = [dataset.current for dataset in project.datasets.filter(role=role)]
    return [row for each in versions for row in each.rows.order_by("position").values_list("item__text", "labels")]


def sent(user, version, role, **which):
    job = start_sending(user, FinishedLabels(version, **which), role)[1]
    run_jobs(lanes=["files"])
    job.refresh_from_db()
    return job.result


def test_agreed_answers_become_a_training_set_in_one_step(owner, project, traffic, member):
    queue, other = create_queue(owner, project, "Queue", version=traffic, answers_per_item=2), member(project)
    first, second, _ = work(owner, queue, ["positive", "negative", "negative"])
    work(other, queue, ["positive", "positive"])
    browser, address = client_for(owner), f"/datasets/{traffic.dataset_id}/finished/?queue={queue.pk}"
    assert f"/datasets/{traffic.dataset_id}/finished/" in browser.get(queue.get_absolute_url()).text
    page = " ".join(browser.get(address).text.split())
    assert "Add 1 row to a new training set" in page and "1 row waits" in page and "harder than the traffic" in page
    browser.post(address, {"to": "training"})
    run_jobs(lanes=["files"])
    assert texts_in(project, "training") == [(first.item.text, ["positive"])]
    assert list(project.items.exclude(gold_status="")) == [first.item]
    assert queue.tasks.get(pk=second.pk).ruled is False
    made = project.datasets.get(role="training").current
    assert made.rows.get().metadata == {"shop": "north"}
    assert browser.get(made.url_of("corpus:versions")).status_code == 200


def test_copies_of_either_role_and_rows_set_aside_stay_out(owner, project):
    in_role(project, "test", [("SOUP was hot!", "positive")])
    in_role(project, "training", [("Rice was cold", "negative")])
    texts = [*TEXTS, "Bread, was fresh", "plain", "unread"]
    traffic = in_role(project, "traffic", [(text, None) for text in texts])
    decide(project, dict.fromkeys(texts[:5], "positive"))
    decide(project, {TEA: "excluded", "plain": []})
    result = sent(owner, traffic, "training")
    assert result["left_out"] == {"in_test": 1, "in_training": 1, "set_aside": 1, "repeated": 1, "no_label": 1}
    assert texts_in(project, "training") == [("Rice was cold", ["negative"]), ("bread was fresh", ["positive"])]
    for role in ("training", "test"):
        with pytest.raises(Conflict, match=r"nothing to add.*3 already in a training set"):
            start_sending(owner, FinishedLabels(traffic), role)


def test_opposite_buttons_at_once_put_each_text_in_one_role(owner, project, traffic, monkeypatch):
    decide(project, {SOUP: "positive", RICE: "negative"})
    only_soup = select_rows(owner, traffic, [0]).pk
    slow = start_sending(owner, FinishedLabels(traffic), "training")[1]
    quick = start_sending(owner, FinishedLabels(traffic, selection=only_soup), "test")[1]
    fill = finished._fill

    def overtaken(*arguments):
        fill(*arguments)
        if job := claim(Job.objects.filter(pk=quick.pk)):
            run_job(job)

    monkeypatch.setattr(finished, "_fill", overtaken)
    run_job(claim(Job.objects.filter(pk=slow.pk)))
    assert texts_in(project, "test") == [("soup was hot", ["positive"])]
    assert texts_in(project, "training") == [("rice was cold", ["negative"])]


def test_a_rounds_random_share_can_go_to_test_and_the_rest_to_training(owner, project, traffic):
    start_round(owner, traffic, budget=2, random_share=1)
    run_jobs()
    drawn = set(project.selections.get().entries.values_list("item__text", flat=True))
    decide(project, dict.fromkeys([*drawn, picked := min(set(TEXTS) - drawn)], "positive"))
    browser, address = client_for(owner), f"/datasets/{traffic.dataset_id}/finished/"
    assert "Add only the 2 random rows" in browser.get(address).text
    for choice in ({"to": "test", "random": ""}, {"to": "training"}):
        browser.post(address, choice)
        run_jobs(lanes=["files"])
    assert {text for text, _ in texts_in(project, "test")} == drawn
    assert texts_in(project, "training") == [(picked, ["positive"])]


def test_pressing_twice_adds_the_rows_once_to_one_dataset(owner, project, traffic):
    decide(project, {SOUP: "positive"})
    jobs = [start_sending(owner, FinishedLabels(traffic), role)[1] for role in ("training", "training", "test")]
    run_jobs(lanes=["files"], may_fail=True)
    assert [Job.objects.get(pk=job.pk).state for job in jobs] == ["done", "failed", "failed"]
    assert sorted(project.datasets.values_list("role", "versions__number")) == [("traffic", 1), ("training", 1)]


def test_a_dataset_that_changed_its_role_meanwhile_gets_nothing(owner, project, traffic):
    training = in_role(project, "training", [("old", "negative")]).dataset
    decide(project, {SOUP: "positive"})
    job = start_sending(owner, FinishedLabels(traffic), "training")[1]
    set_role(owner, training, "test")
    run_jobs(lanes=["files"], may_fail=True)
    assert "another role" in Job.objects.get(pk=job.pk).error and training.versions.count() == 1
    with pytest.raises(BadInput, match="not a training set"):
        start_sending(owner, FinishedLabels(traffic), "training", training)


def test_pairs_with_no_label_get_a_dataset_of_their_own(owner):
    project = create_project(owner, "Tags", "multi", ["food", "staff"])
    in_role(project, "training", [("single", ["food"])])
    traffic = in_role(project, "traffic", [NewRow("soup", text_pair="hot")])
    decide(project, {"soup": []})
    made = project.datasets.get(pk=sent(owner, traffic, "training")["dataset"]).current
    assert made.has_pairs and list(made.rows.values_list("item__text_pair", "labels")) == [("hot", [])]


def test_a_test_set_keeps_its_predictions_and_its_models_results(owner, project, traffic, tmp_path):
    first = scored_version(owner, project, tmp_path)
    decide(project, {RICE: "negative"})
    assert "that run is a sample" in " ".join(sent(owner, traffic, "test")["warnings"])
    run_jobs()
    assert project.runs.first().version.number == 2 and project.runs.first().is_sampled

    plain = in_role(project, "test", [("good", "positive"), ("bad", "negative")])
    ModelRun.objects.filter(version=first).update(version=plain, source="model")
    decide(project, {TEA: "negative"})
    assert sent(owner, traffic, "test")["dataset"] == plain.dataset_id
    assert not project.runs.filter(source="baseline").exists()


def test_the_api_and_the_command(owner, project, traffic, capsys):
    api, address = api_for(owner), f"/api/v1/datasets/{traffic.dataset_id}/finished/"
    assert "No row has a finished label" in api.post(address, {"to": "test"}).json()["detail"]
    decide(project, {SOUP: "positive"})
    assert api.post(address, {"to": "traffic"}).status_code == 400
    assert api.post(address, {"to": "test"}).status_code == 202
    run_jobs(lanes=["files"])
    decide(project, {RICE: "negative"})
    assert api.get(address).json() == {"ready": 1, "left_out": {"in_test": 1}, "unsettled": 0}
    call_command("finished", traffic.dataset_id, "--to", "training", "--json")
    assert json.loads(capsys.readouterr().out)["added"] == 1
    assert texts_in(project, "training") == [("rice was cold", ["negative"])]


def test_the_training_set_to_export_is_the_one_that_took_the_labels(owner, project, traffic):
    chosen, _ = (in_role(project, "training", [(name, "positive")], name).dataset for name in ("Older", "Newer"))
    decide(project, {SOUP: "positive"})
    browser, address = client_for(owner), f"/datasets/{traffic.dataset_id}/finished/"
    browser.post(address, {"to": "training", "into": chosen.pk})
    run_jobs(lanes=["files"])
    assert "Export <bdi>Older</bdi> to train on" in browser.get(address).text
