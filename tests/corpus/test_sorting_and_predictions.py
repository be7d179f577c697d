"""The Data tab's predictions, orders, and filters for wrong and disputed rows."""

import json
import re
from html import unescape

import pytest
from django.core.management import call_command

from analysis.actions.runs import correct_mapping, delete_run
from analysis.models.runs import ModelRun
from annotations.actions.queues import create_queue
from seal_platform.corpus.actions.gold import decide, revert
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.models.selections import Selection
from seal_platform.projects.actions.label_changes import rename_label
from seal_platform.projects.actions.projects import create_project
from tests.support.data_tab import listed, numbers, scored_version
from tests.support.files import write
from tests.support.queues import work
from tests.support.site import api_for, client_for, make_version, run_jobs


@pytest.fixture
def version(owner, project, tmp_path):
    return scored_version(owner, project, tmp_path)


@pytest.fixture
def run(version):
    return version.runs.get()


def test_each_order_is_the_same_both_ways_with_blanks_last(version, run, owner):
    orders = {
        "confidence": [2, 5, 4, 1, 0, 6, 3],
        "-confidence": [6, 0, 1, 4, 5, 2, 3],
        "prediction": [2, 4, 6, 0, 1, 5, 3],
        "-prediction": [0, 1, 5, 2, 4, 6, 3],
        "label": [1, 2, 3, 0, 4, 6, 5],
        "text": [3, 1, 4, 0, 2, 6, 5],
        "-row": [6, 5, 4, 3, 2, 1, 0],
    }
    assert {sort: numbers(owner, version, run=run.pk, sort=sort) for sort in orders} == orders
    assert numbers(owner, version, run=run.pk, sort="-confidence", wrong=True, q="SOUP") == [6, 1]


def test_wrong_follows_todays_labels_mapping_and_thresholds(version, run, owner):
    def wrong():
        found = numbers(owner, version, run=run.pk, wrong=True)
        assert found == [row["row"] for row in listed(owner, version, run=run.pk) if row["wrong"]]
        return found

    assert wrong() == [1, 4, 6]
    item = {row.position: row.item for row in version.rows.all()}
    decide(owner, item[1], "labelled", ["positive"])
    decide(owner, item[4], "ambiguous")
    decide(owner, item[5], "labelled", ["negative"])
    decide(owner, item[6], "labelled", ["negative", "positive"])
    assert wrong() == [5]
    ModelRun.objects.filter(pk=run.pk).update(abstain_below=0.62)
    assert wrong() == [2, 5]
    correct_mapping(owner, run, {"positive": "negative", "negative": "positive"})
    assert wrong() == [0, 1, 2]


@pytest.mark.parametrize(
    ("mode", "content", "rule", "kinds"),
    [
        (
            "single",
            "prediction\na,x,x\nb,y,x\nc,y,I cannot say\nd,x,\ne,y,y\nf,x,x\n",
            {},
            {"invalid", "no_prediction"},
        ),
        (
            "single",
            "p_x,p_y\na,x,.9,.1\nb,y,.7,.3\nc,y,.52,.48\nd,x,.2,.8\n",
            {"thresholds": {"y": 0.25}, "abstain_below": 0.6},
            {"abstained"},
        ),
        ("multi", "p_x,p_y\na,x|y,.9,.4\nb,[],.1,.2\nc,y,.6,.8\nd,x,.2,.1\n", {"thresholds": {"y": 0.3}}, set()),
    ],
)
def test_predictions_are_those_of_the_errors_tab(owner, tmp_path, mode, content, rule, kinds):
    project = create_project(owner, "Letters", mode, ["x", "y"])
    version = import_path(owner, write(tmp_path, f"text,label,{content}"), project=project)
    version.runs.update(**rule)
    run_jobs()
    run = version.runs.get()
    rows = listed(owner, version, run=run.pk)
    examples = api_for(owner).get(f"/api/v1/analyses/{run.analysis.pk}/examples/", {"show": "all"}).json()["results"]
    assert {row["prediction"]["answer"] for row in rows} == {"labels", *kinds}
    assert {row["row"]: (*row["prediction"].values(), row["wrong"]) for row in rows if row["text"] != "d" or rule} == {
        each["row"]: (each["answer"], each["predicted"], each["probability"], each["wrong"]) for each in examples
    }
    assert len(numbers(owner, version, run=run.pk, wrong=True)) == run.analysis.scores["errors"] > 0


def test_a_row_is_disputed_from_the_first_difference_until_it_is_settled(project, owner, member):
    version = make_version(project, [(f"text {number}", None) for number in range(4)])
    queue = create_queue(owner, project, "Three each", version=version, answers_per_item=3)
    first, second, third = (member(project) for _ in range(3))
    tasks = work(first, queue, ["positive"] * 4)
    at = [version.rows.get(item=task.item_id).position for task in tasks]
    work(second, queue, ["negative", "positive", "negative"])
    work(third, queue, ["negative", "positive"])
    assert numbers(owner, version, disputed=True) == sorted([at[0], at[2]])
    settled = [decide(owner, tasks[place].item, "labelled", ["negative"]) for place in (0, 2)]
    assert numbers(owner, version, disputed=True) == []
    assert numbers(owner, version, status="unlabelled") == sorted([at[1], at[3]])
    revert(owner, settled[0])
    assert numbers(owner, version, disputed=True, status="unlabelled") == [at[0]]
    exported = api_for(owner).get(f"/api/v1/datasets/{version.dataset_id}/export/", {"disputed": 1, "format": "jsonl"})
    assert json.loads(exported.getvalue())["text"] == f"text {at[0]}"


def test_the_filter_carries_into_selections_and_exports(version, run, owner, capfd):
    client = client_for(owner)
    page = client.get(version.get_absolute_url() + "&wrong=1&label=positive&sort=-confidence").text
    client.post(unescape(re.search(r'action="([^"]*/send/[^"]*)"', page)[1]), {"to": "suite"})
    assert [entry.item.text for entry in Selection.objects.first().entries.all()] == ["Warm soup", "Fine"]
    download = client.get(unescape(re.search(r'href="([^"]*/export/[^"]*)"', page)[1]) + "&format=jsonl&content=rows")
    assert [json.loads(line)["text"] for line in download.getvalue().splitlines()] == ["Fine", "Warm soup"]
    call_command("export", version.dataset_id, "--format", "jsonl", "--wrong", "--run", run.pk)
    assert len(capfd.readouterr().out.splitlines()) == 3
    client.post(f"/datasets/{version.dataset_id}/send/?label=positive", {"to": "queue", "row": ["3:0", "1:0"]})
    assert [entry.item.text for entry in Selection.objects.first().entries.all()] == ["Bland", "cold soup"]


def test_a_run_that_is_missing_or_gone_is_named(version, run, owner, project):
    api, other = api_for(owner), make_version(project, [("Elsewhere", "positive")], "Other")
    for of, query, status, words in [
        (version, {"wrong": True}, 400, "need a run"),
        (version, {"sort": "colour"}, 400, "not a valid choice"),
        (other, {"run": run.pk}, 404, "no finished run"),
    ]:
        answer = api.get(f"/api/v1/datasets/{of.dataset_id}/rows/", query)
        assert (answer.status_code, words in answer.text) == (status, True)
    address = f"{version.get_absolute_url()}&run={run.pk}&wrong=1&sort=confidence&q=soup"
    delete_run(owner, run)
    page = client_for(owner).get(address, follow=True)
    assert "no predictions are shown" in page.text
    assert page.context["page"].paginator.count == 2


def test_a_link_with_an_old_label_name_shows_its_filter(version, owner, project):
    rename_label(owner, project.labels.get(name="negative"), "unhappy")
    shown = client_for(owner).get(version.url_of("corpus:dataset", label="negative"))
    assert (shown.context["page"].paginator.count, '<option value="unhappy" selected>' in shown.text) == (3, True)
