"""The work that a large queue leaves to jobs. The limits are lowered, so that nine answers are many."""

from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from annotations.actions import calculations, gold, past_work
from annotations.actions.answers import submit_answer
from annotations.queries.gold import preview
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.queries.tables import load_table
from seal_platform.jobs.actions import cancel_job
from tests.support.queues import disputed_queue, emotions
from tests.support.site import api_for, client_for, make_version, run_jobs


@pytest.fixture
def queue(owner, member):
    project = emotions(owner)
    return disputed_queue(project, [member(project) for _ in range(3)])


@pytest.fixture
def make_large(monkeypatch):
    monkeypatch.setattr(gold, "ITEMS_AT_ONCE", 2)
    return lambda: monkeypatch.setattr(calculations, "SMALL_QUEUE", 5)


def change_an_answer(queue):
    answer = queue.answers.get(labels=["disapproval"])
    submit_answer(answer.user, answer.task, ["approval"], revision=1)


def test_one_job_makes_the_same_report_and_it_is_kept(queue, owner, make_large):
    client, route = api_for(owner), f"/api/v1/queues/{queue.pk}/agreement/"
    page = reverse("annotations:agreement", args=[queue.pk])
    in_request = client.get(route).json()
    make_large()
    waiting = client.get(route)
    assert "Measuring agreement" in client_for(owner).get(page).text
    assert (waiting.status_code, waiting.json()) == (202, {"job": queue.project.jobs.get().pk})
    run_jobs()
    assert client.get(route).json() == in_request

    change_an_answer(queue)
    assert "1 more has come in since" in client_for(owner).get(page).text
    queue.calculations.update(finished_at=timezone.now() - timedelta(hours=1))
    assert client.get(route).status_code == 202
    run_jobs()
    assert client.get(route).json()["alpha"] > in_request["alpha"]


def test_a_cancelled_job_is_not_started_again_by_the_reload(queue, owner, make_large):
    make_large()
    client, page = client_for(owner), reverse("annotations:agreement", args=[queue.pk])
    cancel_job(owner, client.get(page).context["job"])
    assert "Cancelled" in client.get(page).text
    assert queue.project.jobs.count() == 1


def test_the_weighted_rule_applies_what_was_shown_and_passes_over_later_answers(queue, owner, make_large):
    expected = [each.labels for each in preview(queue, "weighted").outcomes]
    make_large()
    client, route = api_for(owner), f"/api/v1/queues/{queue.pk}/gold/"
    page = client_for(owner).get(reverse("annotations:gold", args=[queue.pk]), {"rule": "weighted"})
    assert "Weighing the answers" in page.text
    run_jobs()
    change_an_answer(queue)
    shown = client.get(route, {"rule": "weighted"}).json()
    assert client.post(route, {"rule": "weighted", "fingerprint": shown["fingerprint"]}).status_code == 202
    run_jobs()
    assert load_table(queue.version).labels == [*expected[:2], None]
    client.post(route, {"rule": "majority"})
    run_jobs()
    assert load_table(queue.version).labels == [["joy"], ["annoyance"], ["approval"]]


@pytest.fixture
def half_gathered(project, owner, monkeypatch):
    monkeypatch.setattr(past_work, "BATCH", 2)
    monkeypatch.setattr(past_work, "ITEMS_AT_ONCE", 2)
    version = make_version(project, [(f"text {number}", None) for number in range(5)])
    for row in version.rows.all():
        for name in "ana", "ben":
            version.imported_answers.create(item=row.item, annotator=name, labels=["positive"])
    past_work.after_import(version, owner)

    def crash(done, total):
        raise MemoryError

    with pytest.raises(MemoryError):
        past_work.fill(project.queues.get(), crash)
    return project.queues.get()


def test_imported_answers_stay_hidden_until_a_job_has_gathered_them_all(half_gathered, project, owner):
    client, review = client_for(owner), reverse("annotations:review", args=[project.pk])
    assert half_gathered.answers.count() == 4
    assert client.get(half_gathered.get_absolute_url()).status_code == 404
    assert "Gathering the 10 answers" in client.get(review).text
    run_jobs()
    assert list(half_gathered.tasks.order_by("pk").values_list("priority", "answered")) == [(n, 2) for n in range(5)]
    assert half_gathered.answers.count() == 10
    assert client.get(half_gathered.get_absolute_url()).status_code == 200


def test_cancelling_leaves_no_half_of_a_queue(half_gathered, project, owner):
    cancel_job(owner, project.jobs.get())
    assert not project.queues.exists()


def test_gathering_that_was_cancelled_can_be_run_again(half_gathered, project, owner):
    client, review = client_for(owner), reverse("annotations:review", args=[project.pk])
    api, route = api_for(owner), f"/datasets/{half_gathered.version.dataset_id}/gather-answers/"
    assert api.post(f"/api/v1{route}").status_code == 409
    for again in (lambda: client.post(route), lambda: api.post(f"/api/v1{route}")):
        cancel_job(owner, project.jobs.last())
        assert route in client.get(review).text
        assert again().status_code in (302, 202)
        assert route not in client.get(review).text
    run_jobs()
    assert project.queues.get(state="closed").answers.count() == 10


def test_a_rule_gives_way_after_each_batch_and_stops_when_it_is_cancelled(
    transactional_db, queue, owner, make_large, monkeypatch
):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite has one writer at a time.")
    make_large()
    monkeypatch.setattr("seal_platform.jobs.context.REPORT_EVERY_SECONDS", 0)
    job = gold.apply_rule_soon(owner, queue, rule="any")
    # The pause is when another request gets to write.
    monkeypatch.setattr("seal_platform.bulk.time", Mock(monotonic=float, sleep=lambda _: cancel_job(owner, job)))
    run_jobs()
    job.refresh_from_db()
    assert (job.state, queue.tasks.filter(ruled=True).count()) == ("cancelled", 2)


def test_a_rule_spares_an_item_that_is_excluded_while_it_runs_and_is_logged_from_its_first_batch(
    owner, queue, make_large
):
    make_large()
    last, logged = queue.tasks.order_by("priority").last().item, []

    def exclude_the_last(done, total):
        logged.append(queue.project.events.filter(verb="gold.ruled").count())
        if done:
            decide(owner, last, "excluded")

    gold.apply_rule(owner, queue, "any", progress=exclude_the_last)
    last.refresh_from_db()
    assert (last.gold_status, logged) == ("excluded", [0, 1])
