"""What changed from one version of a dataset to the next."""

import json

import pytest
from django.core.management import call_command

from seal_platform.corpus.actions.imports import import_path
from tests.support.files import write
from tests.support.site import api_for, client_for

FIRST = """id,text,label,team,source
1,Nice fod,negative,a,web
2,Rude stuff,positive,a,web
3,Grate view,negative,a,web
4,Cold soup,positive,a,web
5,Warm bread,positive,a,web
"""
SECOND = """id,text,label,team,stars
1,Nice food,positive,a,5
2,Rude staff,negative,a,1
3,Great view,positive,b,5
4,Cold soup,negative,b,2
5,Warm bread,positive,a,4
"""
COUNTS = {"added": 0, "removed": 0, "relabelled": 4, "reworded": 3, "details": 2}


@pytest.fixture
def dataset(owner, project, tmp_path):
    return import_path(owner, write(tmp_path, FIRST), project=project).dataset


@pytest.fixture
def second(owner, dataset, tmp_path):
    return import_path(owner, write(tmp_path, SECOND), project=dataset.project, dataset=dataset)


def test_a_row_counts_under_every_way_in_which_it_changed(owner, second):
    api, address = api_for(owner), f"/api/v1/datasets/{second.dataset_id}/changes/"
    changes = api.get(address).json()
    assert (changes["counts"], changes["unchanged"], changes["count"]) == (COUNTS, 1, 4)
    assert (changes["added_columns"], changes["dropped_columns"]) == (["stars"], ["source"])
    relabelled = api.get(address, {"kind": "relabelled"}).json()["results"]
    assert [(each["kind"], each["kinds"]) for each in relabelled[1:]] == [
        ("reworded", ["reworded", "relabelled"]),
        ("reworded", ["reworded", "relabelled", "details"]),
        ("relabelled", ["relabelled", "details"]),
    ]


def test_the_command_names_the_columns_that_came_and_went(dataset, tmp_path, capsys):
    call_command("import", write(tmp_path, SECOND), "--dataset", dataset.pk, "--json")
    printed = json.loads(capsys.readouterr().out)
    assert (printed["changes"], printed["added_columns"], printed["dropped_columns"]) == (COUNTS, ["stars"], ["source"])
    call_command("import", write(tmp_path, FIRST), "--dataset", dataset.pk)
    assert "It adds the column “source”. It drops the column “stars”." in capsys.readouterr().out


def test_the_page_names_the_columns_and_each_way_in_which_a_row_changed(owner, second):
    page = client_for(owner).get(f"/datasets/{second.dataset_id}/versions/", {"kind": "relabelled"})
    assert "It adds the column “stars”. It drops the column “source”." in page.text
    assert [change.details for change in page.context["page"]] == [[], [], [("team", "a", "b")], [("team", "a", "b")]]
    assert page.text.count("Text changed") == 1 + COUNTS["reworded"]
