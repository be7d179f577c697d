"""Exports come back unchanged, in every format."""

import json

import numpy as np
import pytest
from django.urls import reverse

from analysis.models.slices import Slice
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.actions.selections import create_selection, picks_at
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.readers import Options, read_file
from seal_platform.corpus.writers.formats import FORMATS
from seal_platform.jobs.artifacts import load_array
from seal_platform.jobs.models import Lane
from seal_platform.projects.actions.projects import create_project
from tests.support.files import rows_of, stored_rows, write
from tests.support.site import api_for, client_for, make_version, run_jobs

ROWS = [
    {"text": "=SUM(A1)", "text_pair": "好 😀", "label": ["a|b", "c"], "id": "007", "prediction": ["c"]},
    {"text": "NA", "text_pair": "two\r\nlines", "label": [], "id": "-1", "bert_p_a|b": 0.1, "bert_p_c": 0.7},
    {
        "text": "NA",
        "text_pair": "two\r\nlines",
        "label": None,
        "prediction": ["a|b", "c"],
        "bert_p_a|b": 1e-9,
        "bert_p_c": 1,
    },
]
ANSWERS = "text,annotator,label\none,ana,a|b\none,ben,[]\ntwo,ana,(skipped)\ntwo,ben,b\n"


def download(user, version, **query):
    response = api_for(user).get(f"/api/v1/datasets/{version.dataset_id}/export/", query, HTTP_ACCEPT="text/csv")
    assert response.status_code == 200 and response.streaming, response.content
    return b"".join(response.streaming_content)


def lines(user, version, **query):
    return [json.loads(line) for line in download(user, version, format="jsonl", **query).splitlines()]


def again(owner, version, tmp_path, form, **query):
    content = download(owner, version, format=form, **query)
    return import_path(owner, write(tmp_path, content, "again" + FORMATS[form].suffix), run_hooks=False)


@pytest.mark.parametrize("form", FORMATS)
def test_rows_predictions_and_embeddings_come_back(owner, tmp_path, form):
    content = json.dumps([row | {"embedding": [0.1, -number]} for number, row in enumerate(ROWS)])
    version = import_path(owner, write(tmp_path, content, "rows.json"), run_hooks=False)
    copy = again(owner, version, tmp_path, form)
    assert stored_rows(copy) == stored_rows(version)
    assert (copy.project.mode, copy.project.label_names()) == ("multi", ["a|b", "c"])
    assert version.arrays.count() == 3
    for array in version.arrays.all():
        twin = copy.arrays.get(name=array.name, kind=array.kind, labels=array.labels, labels_only=array.labels_only)
        np.testing.assert_array_equal(load_array(twin.artifact), load_array(array.artifact))


@pytest.mark.parametrize("form", FORMATS)
def test_answers_and_skips_come_back(owner, tmp_path, form):
    version = import_path(owner, write(tmp_path, ANSWERS))
    copy = again(owner, version, tmp_path, form, content="answers")
    said = [
        list(each.imported_answers.order_by("pk").values_list("item__text", "annotator", "labels"))
        for each in (version, copy)
    ]
    assert said[0] == said[1] and len(said[0]) == 4
    assert stored_rows(copy) == stored_rows(version)


def test_gold_filters_and_selections(owner, project, django_assert_max_num_queries):
    version = make_version(project, [("good", "negative"), ("bad", "negative"), ("odd", "positive"), ("new", None)])
    decide(owner, Item.objects.get(text="good"), "labelled", ["positive"])
    decide(owner, Item.objects.get(text="odd"), "excluded")
    with django_assert_max_num_queries(18):
        rows = lines(owner, version)
    assert [(row["label"], row["original_label"], row["gold_status"]) for row in rows] == [
        ("positive", "negative", "labelled"),
        ("negative", "negative", ""),
        ("positive", "positive", "excluded"),
        (None, None, ""),
    ]
    selection = create_selection(owner, project, "Two", "filter", picks_at(version, [3, 1]))
    for query, texts in [
        ({"content": "gold"}, ["good"]),
        ({"q": "d", "label": "negative"}, ["bad"]),
        ({"selection": selection.pk}, ["bad", "new"]),
    ]:
        assert [row["text"] for row in lines(owner, version, **query)] == texts


@pytest.mark.parametrize(
    ("content", "names", "expected"),
    [
        (
            "id,Review,Quality,Prob a,Prob b,team\n01,=so good it is,a,0.1,0.9,x\n02,so bad it is,b,1,0,y\n",
            (),
            ["id,Review,Quality,Prob a,Prob b,team,original_label", "01,'=so good it is,b|a,0.1,0.9,x,a"],
        ),
        (
            'text,labels\n=so good it is,0\nbad,"0,1"\n',
            ("b", "a"),
            ["text,labels,original_label", '\'=so good it is,"0,1",0'],
        ),
        (
            "text,b,a,id\n=so good it is,0,1,7\nbad,1,1,8\n",
            (),
            ["text,b,a,id,original_label", "'=so good it is,1,1,7,a"],
        ),
        (
            "label1,label2,text\na,,=so good it is\na,b,bad\n",
            (),
            ["label1,label2,text,original_label", "b,a,'=so good it is,a"],
        ),
    ],
)
def test_the_corrected_file_keeps_its_own_shape(owner, tmp_path, content, names, expected):
    project, options = create_project(owner, "Shapes", "multi", ["b", "a"]), Options(label_names=names)
    version = import_path(owner, write(tmp_path, content), options, project, run_hooks=False)
    decide(owner, Item.objects.get(text="=so good it is"), "labelled", ["a", "b"])
    exported = download(owner, version, content="corrected")
    header, first, _ = exported.decode("utf-8-sig").splitlines()
    assert (header, first.rpartition(",")[0]) == (expected[0] + ",gold_status,seal_item", expected[1] + ",labelled")
    for form in ("csv", "jsonl", "parquet"):
        path = write(tmp_path, download(owner, version, content="corrected", format=form), "again")
        assert rows_of(read_file(path, options))[0] == ("=so good it is", ["b", "a"])


def test_slices(owner, project, tmp_path):
    rows = [
        f"the {topic} was number {n},positive,{p},{1 - p}"
        for topic, p in (("soup", 0.25), ("parking", 0.75))
        for n in range(30)
    ]
    version = import_path(
        owner, write(tmp_path, "\n".join(["text,label,p_negative,p_positive", *rows])), project=project
    )
    refused = api_for(owner).get(f"/api/v1/datasets/{version.dataset_id}/export/?content=slices")
    assert refused.status_code == 400 and "no slices yet" in refused.json()["detail"]
    run_jobs(lanes=[Lane.LONG])
    first = Slice.objects.first()
    exported = lines(owner, version, content="slices", slice=first.pk)
    assert [(row["text"].split()[1], row["slices"]) for row in exported] == [("parking", [first.name])] * 30
    assert len(lines(owner, version, content="slices")) >= 30


def test_only_those_who_may_see_labels_can_export(owner, project, member):
    version = make_version(project, [("good", "positive")], 'Über "Q1"\n/2')
    address = reverse("corpus:export", args=[version.dataset_id]) + "?format=csv"
    assert client_for(member(project, "annotator")).get(address).status_code == 403
    response = client_for(member(project, "viewer")).get(address)
    assert response["Content-Disposition"] == "attachment; filename*=utf-8''%C3%9Cber%20_Q1___2.csv"
    other = create_project(owner, "Other")
    foreign = create_selection(owner, other, "Theirs", "filter", picks_at(make_version(other, [("x", "a")]), [0]))
    assert (
        api_for(owner).get(f"/api/v1/datasets/{version.dataset_id}/export/?selection={foreign.pk}").status_code == 404
    )
