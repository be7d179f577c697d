"""An owner erases a text, and is told what still holds it."""

from pathlib import Path

import pytest
from django.db import connection

from analysis.actions.judges import start_judging
from analysis.models.mislabels import MislabelCandidate
from annotations.actions.gold import add_remark
from annotations.actions.grid import confirm, next_screenful
from annotations.actions.queues import create_queue
from annotations.models.answers import Answer
from seal_overview.actions.report_links import share_report
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.actions.erasure import erase_item
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.models.items import Item
from suites.actions.additions import Addition, add_items
from suites.actions.versions import freeze
from tests.support.holders import holders_of
from tests.support.mislabels import noisy, noisy_analysis, review_queue, review_truthfully
from tests.support.queues import make_queue, work
from tests.support.site import api_for, client_for, make_version, run_jobs


@pytest.mark.portable
def test_an_erased_text_is_left_only_in_the_frozen_suites_that_are_named(project, owner):
    data = noisy(60)
    data.texts = [f"{text} zq{row}zq" for row, text in enumerate(data.texts)]
    analysis = noisy_analysis(project, data)
    queue = review_queue(analysis, blind_share=0)
    review_truthfully(owner, queue, data, 3)
    quoted = next(answer.shown["similar"][0]["text"] for answer in Answer.objects.all() if answer.shown.get("similar"))
    item, secret = Item.objects.get(text=quoted), quoted.split()[-1]
    decide(owner, item, "labelled", ["positive"], reason=f"About {secret}")
    later = make_version(project, [NewRow(quoted, metadata={"author": secret})])
    [task] = work(owner, create_queue(owner, project, "All", version=later), ["positive"])
    add_remark(owner, task, f"Is {secret} a name?")
    suite = add_items(owner, project, Addition(suite_name="Reviewed")).suite
    freeze(owner, suite)
    link = share_report(owner, project)[0]
    type(link).objects.update(page=f"<bdi>“{quoted}”</bdi>")
    held = {"Item", "Row", "GoldDecision", "Remark", "Answer", "SelectionEntry", "MislabelCandidate", "Case"}
    assert holders_of(secret) >= held | {"ReportLink"}

    api, route = api_for(owner), f"/api/v1/items/{item.pk}/erasure/"
    seen = api.get(route).json()
    assert (seen["rows"], seen["frozen"]) == (2, [{"suite": suite.pk, "version": 1, "name": "Reviewed, version 1"}])
    # It would write back the similar rows that it had read before.
    judge = start_judging(owner, analysis)
    assert api.post(route).json() == seen
    assert project.jobs.get(pk=judge.pk).state == "cancelled"
    run_jobs()
    assert holders_of(secret) == {"reviewed-v1.zip"}
    assert not Answer.objects.filter(task__item=item).exists() and not MislabelCandidate.objects.filter(item=item)
    assert (api.post(route).status_code, api.get(route).json()["frozen"]) == (409, seen["frozen"])

    analysis.refresh_from_db()
    assert (analysis.scores["scored"], analysis.version.rows.count()) == (59, 60)
    client = client_for(owner)
    assert "Reviewed, version 1" in client.get(item.get_absolute_url()).text
    for page in (analysis, queue, task.queue, suite, later):
        assert client.get(page.get_absolute_url(), follow=True).status_code == 200
    assert api.get(f"/api/v1/queues/{queue.pk}/verdicts/").status_code == 200


def test_the_page_erases_and_people_go_on_working(project, owner, member):
    queue, person, client = make_queue(project, grid=True), member(project), client_for(owner)
    screenful = next_screenful(person, queue)
    item = queue.tasks.get(priority=0).item
    assert "No frozen suite holds it" in client.get(f"/items/{item.pk}/erase/").text
    assert "The text is erased" in client.post(f"/items/{item.pk}/erase/", follow=True).text
    confirm(person, screenful, ["positive"], screenful.tasks)
    assert queue.answers.count() == create_queue(owner, project, "Again", version=queue.version).tasks.count() == 3
    assert make_version(project, [("text 0", None)]).rows.get().item != item


def test_the_words_do_not_stay_in_sqlites_file(transactional_db, project, owner):
    item = make_version(project, [("Jane Roe, 12 Elm Road. " * 500, None)]).rows.get().item
    erase_item(owner, item)
    assert item.text == "[erased]"
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        assert not [file for file in database.parent.glob(f"{database.name}*") if b"Elm Road" in file.read_bytes()]
