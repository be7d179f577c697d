"""Training rows stay out of suites, and suites' cases stay out of the file to train on."""

import io
import json

import pytest
from django.core.management import call_command

from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.actions.roles import set_role
from seal_platform.corpus.queries.export_scope import Wanted
from seal_platform.corpus.queries.exports import export
from seal_platform.corpus.writers.formats import FORMATS
from seal_platform.errors import BadInput
from seal_platform.projects.actions.projects import create_project
from suites.actions.cases import remove_cases
from suites.actions.suites import create_suite
from suites.actions.versions import freeze
from tests.support.files import read, write
from tests.support.roles import in_role
from tests.support.site import api_for, client_for, run_jobs
from tests.support.suites import GOLD, TEXTS, decide, make_data, make_suite, select

TRAINING = """review,stars,sentiment,p_negative,p_positive
the soup was NOT good,1,negative,0.5,0.5
Not bad at all.,4,positive,0.5,0.5
Mislabelled,5,negative,0.5,0.5
Either way,3,positive,0.5,0.5
Spam,1,negative,0.5,0.5
Unlabelled,2,,0.5,0.5
@waiter thanks,5,positive,0.5,0.5
"""


@pytest.fixture
def training(owner, project, tmp_path):
    """Its first row is a copy of a frozen case that has left the draft, and its second is a case of the draft."""
    suite = make_suite(project)
    remove_cases(owner, suite, suite.cases.filter(item__text=TEXTS[1]))
    freeze(owner, suite)
    suite.stored_cases.update(removed="")
    remove_cases(owner, suite, suite.cases.filter(item__text=TEXTS[0]))
    version = import_path(owner, write(tmp_path, TRAINING), project=project, role="training", run_hooks=False)
    decide(project, {"Mislabelled": "positive", "Either way": ["negative", "positive"], "Spam": "excluded"})
    return version


def test_the_file_to_train_on_has_the_corrections_and_no_case(owner, training, capsysbinary):
    query = {"content": "training", "format": "jsonl"}
    answer = api_for(owner).get(f"/api/v1/datasets/{training.dataset_id}/export/", query)
    content = answer.getvalue()
    rows = [json.loads(line) for line in content.splitlines()]
    assert [list(row.values())[:3] for row in rows] == [
        ["Mislabelled", "5", "positive"],
        ["Either way", "3", "positive"],
        ["@waiter thanks", "5", "positive"],
    ]
    assert list(rows[0]) == ["review", "stars", "sentiment", "seal_item"]
    counts = {"rows": 3, "corrected": 2, "in_suites": 2, "set_aside": 1, "unlabelled": 1}
    assert json.loads(answer["SEAL-Counts"]) == counts
    said = io.StringIO()
    call_command("export", training.dataset_id, "--content", "training", "--format", "jsonl", stderr=said)
    assert capsysbinary.readouterr().out == content and "Left out: 2 in a suite" in said.getvalue()
    assert client_for(owner).get(training.url_of("corpus:export")).context["form"]["content"].value() == "training"
    assert len(b"".join(export(training, Wanted("rows", "jsonl")).chunks).splitlines()) == 7


def test_every_format_of_it_reads_back(training, tmp_path):
    for name in FORMATS:
        file = export(training, Wanted("training", name))
        records = list(read(tmp_path, b"".join(file.chunks), file.name).records())
        assert [each.text for each in records] == ["Mislabelled", "Either way", "@waiter thanks"], name
        assert all(each.labels == ["positive"] for each in records), name


def test_pairs_with_no_label_are_trained_on_where_that_is_an_answer(owner):
    project = create_project(owner, "Tags", "multi", ["food", "staff"])
    rows = [NewRow("a", [], "b"), NewRow("c", ["food", "staff"], "d"), NewRow("e", None, "f")]
    version = in_role(project, "training", rows)
    lines = b"".join(export(version, Wanted("training", "jsonl")).chunks).splitlines()
    assert [json.loads(line)["label"] for line in lines] == [[], ["food", "staff"]]
    decide(project, {"a": "excluded", "c": "ambiguous"})
    with pytest.raises(BadInput, match="no row to train on"):
        export(version, Wanted("training", "jsonl"))


def test_training_rows_enter_a_suite_only_when_asked_for(owner, project):
    version, api = make_data(project), api_for(owner)
    decide(project, GOLD)
    in_role(project, "training", [(TEXTS[0].upper(), "negative"), (TEXTS[4], "positive")])
    suite = create_suite(owner, project, "Suite")
    address, everything = f"/api/v1/suites/{suite.pk}", {"selection": select(version, range(6)).pk}
    left_out = {"in a training set": 2}
    assert api.post(f"{address}/tests/", everything).json()["left_out"] == left_out
    assert api.post(f"{address}/sample/").json()["left_out"] == left_out
    assert "2 in a training set" in api.post(f"{address}/right-answers/").json()["detail"]
    assert suite.cases.count() == 8 and not suite.cases.filter(in_training=True).exists()
    assert api.post(f"{address}/sample/", {"include_training": True}).json()["added"] == 2
    form = {"suite": suite.pk, "test_name": "Again", "include": "training", "keep_duplicates": "on"}
    client_for(owner).post(f"/projects/{project.pk}/suites/add/?selection={everything['selection']}", form)
    assert suite.cases.filter(in_training=True).count() == 4


def test_a_behavioural_test_changes_training_rows_only_when_asked_to(owner, project):
    version, api = make_data(project), api_for(owner)
    training = in_role(project, "training", [(TEXTS[0], "negative")])
    address = f"/api/v1/suites/{create_suite(owner, project, 'Suite').pk}/behaviour-tests/"
    recipe = {"kind": "inv", "perturbations": ["typos"]}
    shown = api.post(address.replace("tests", "preview"), {"version": version.pk, "recipe": recipe}).json()
    assert (shown["possible"], shown["in_training"]) == (5, 1)
    body = {"name": "Typos", "version": training.pk, "recipe": recipe}
    assert "is in a training set" in api.post(address, body).json()["detail"]
    assert api.post(address, body | {"recipe": recipe | {"include_training": True}}).json()["cases"] == 1


def test_a_suite_warns_while_its_cases_are_training_rows(owner, project):
    suite, browser = make_suite(project), client_for(owner)

    def warns():
        run_jobs(lanes=["background"])
        return "Overlap with training data" in browser.get(suite.get_absolute_url()).text

    dataset = in_role(project, "training", [("lovely staff", "positive")]).dataset
    assert warns() and suite.cases.get(in_training=True).inputs == ["Lovely staff."]
    set_role(owner, dataset, "traffic")
    assert not warns()
    set_role(owner, dataset, "training")
    assert warns()
    delete_dataset(owner, dataset)
    assert not warns()
