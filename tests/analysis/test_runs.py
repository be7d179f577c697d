"""Runs from a file's predictions and from the baseline, which need no model."""

import numpy as np
import pytest
from django.urls import reverse

from analysis.actions.embeddings import embed, embed_new
from analysis.actions.runs import after_import, correct_mapping, delete_run, start_run
from analysis.models.runs import ModelRun
from analysis.queries.runs import answers_of, run_warnings
from seal_platform.corpus.models.datasets import RowArray
from seal_platform.errors import REFUSALS, BadInput
from seal_platform.jobs.artifacts import save_array
from seal_platform.jobs.models import Artifact, Job
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.actions.site import update_site
from tests.support.site import api_for, client_for, make_version, run_jobs

ROWS = [("good food", "positive"), ("bad food", "negative"), ("good room", "positive"), ("bad room", "negative")]
SCORES = [[0.1, 0.9], [0.8, 0.2], [0.3, 0.7], [0.4, 0.6]]


def with_scores(project, labels, scores=SCORES, rows=ROWS, name="Model"):
    version = make_version(project, rows)
    artifact = save_array(project, name, np.array(scores, np.float32))
    RowArray.objects.create(version=version, kind="scores", name=name, labels=labels, artifact=artifact)
    return version


def finished(run):
    run_jobs()
    return ModelRun.objects.get(pk=run.pk)


def test_a_files_columns_are_put_in_the_projects_order_and_analysed_once(owner, project):
    version = with_scores(project, ["POSITIVE", "NEGATIVE"], np.fliplr(SCORES))
    after_import(version, owner)
    after_import(version, owner)
    run = finished(version.runs.get())
    labels, scores = answers_of(run).labels, answers_of(run).probabilities
    assert labels == ("negative", "positive")
    np.testing.assert_allclose(scores, SCORES, atol=1e-6)
    assert run.analysis.accuracy == 0.75


def test_unclear_labels_in_a_file_wait_for_a_person_and_can_be_corrected(owner, project):
    version = with_scores(project, ["LABEL_0", "LABEL_1"])
    after_import(version, owner)
    run = version.runs.get()
    assert (run.state, Job.objects.count()) == ("unmapped", 0)
    browser, address = client_for(owner), reverse("analysis:run-labels", args=[run.pk])
    assert "do not clearly match" in browser.get(run.get_absolute_url()).text

    browser.post(address, {"map:LABEL_0": "=positive", "map:LABEL_1": "=negative"})
    assert finished(run).analysis.accuracy == 0.25
    assert "worse than chance" in browser.get(run.get_absolute_url()).text

    browser.post(address, {"map:LABEL_0": "=negative", "map:LABEL_1": "=positive"})
    assert finished(run).analysis.accuracy == 0.75


def test_labels_can_be_merged_or_left_out(owner, project):
    version = with_scores(project, ["1", "2", "3", "4"], [[0.1, 0.2, 0.4, 0.3], [0, 0, 1, 0]] * 2)
    run = finished(start_run(owner, version, mapping={"1": "negative", "2": "negative", "3": None, "4": "positive"}))
    np.testing.assert_allclose(answers_of(run).probabilities[:2], [[0.5, 0.5], [0.5, 0.5]], atol=1e-6)
    correct_mapping(owner, run, {"3": "positive"})
    np.testing.assert_allclose(answers_of(run).probabilities[:2], [[0.3, 0.7], [0, 1]], atol=1e-6)


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({}, "--map cat=LABEL --map dog=LABEL"),
        ({"cat": "negative"}, "--map dog=LABEL"),
        ({"cat": "negativ", "dog": "positive"}, "“negativ” is not a label of the data"),
        ({"cow": "negative"}, "no label “cow”"),
        ({"cat": "positive", "dog": "positive"}, "the same answer"),
    ],
)
def test_a_label_mismatch_says_what_to_do_and_leaves_nothing(owner, project, mapping, message):
    with pytest.raises(REFUSALS, match=message):
        start_run(owner, with_scores(project, ["cat", "dog"]), mapping=mapping)
    assert (ModelRun.objects.count(), Job.objects.count(), project.label_names()) == (0, 0, ["negative", "positive"])


def test_data_with_no_labels_takes_the_models(owner):
    project = create_project(owner, "Unlabelled")
    run = finished(start_run(owner, with_scores(project, ["cat", "dog"], rows=[(text, None) for text, _ in ROWS])))
    assert project.label_names() == ["cat", "dog"]
    assert run.analysis.ready


def test_rows_with_no_prediction_and_labels_never_given_are_flagged(owner, project):
    rows, scores = [*ROWS, ("so so", "neutral"), ("no idea", "positive")], [*SCORES, [0.5, 0.5], [np.nan] * 2]
    run = finished(start_run(owner, with_scores(project, ["negative", "positive"], scores, rows)))
    assert run.analysis.accuracy == 3 / 5
    assert "no prediction for 1 of its 6 rows" in run_warnings(run)[0]
    assert "never answers “neutral”" in run_warnings(run)[1]
    results = api_for(owner).get(f"/api/v1/runs/{run.pk}/predictions/").json()["results"]
    assert (results[0]["scores"]["positive"], results[5]["scores"]) == (pytest.approx(0.9), None)


def test_with_no_predictions_the_baseline_runs_and_says_what_it_used(owner, project):
    version = make_version(project, [(f"{text} number {day}", label) for day in range(8) for text, label in ROWS])
    after_import(version, owner)
    run = finished(version.runs.get())
    assert (run.source, run.analysis.accuracy) == ("baseline", 1)
    assert "TF-IDF, because SEAL_HELPER_MODELS is off" in run.note

    embedding = embed(run, "encoder")
    nearest = (embedding.vectors @ embed_new(run, "encoder", ["a bad room"])[0]).argmax()
    assert (embedding.choice, nearest % 4) == ("tfidf", 3)
    with pytest.raises(BadInput, match="Choose from: encoder, table, tfidf"):
        embed(run, "final")


@pytest.mark.parametrize("label", [None, "positive"])
def test_with_no_predictions_and_nothing_to_learn_nothing_starts(owner, project, label):
    version = make_version(project, [("one", label), ("two", label), ("three", None)])
    after_import(version, owner)
    assert not Job.objects.exists()
    with pytest.raises(BadInput, match="Run a model"):
        start_run(owner, version)


def test_deleting_a_run_and_its_dataset_leaves_no_files(owner, project):
    version = make_version(project, ROWS)
    delete_run(owner, finished(start_run(owner, version)))
    version.dataset.delete()
    assert not Artifact.objects.exists()


def test_the_api_suggests_a_mapping_and_then_takes_it(owner, project, member):
    version = with_scores(project, ["LABEL_0", "LABEL_1"])
    api, address = api_for(owner), f"/api/v1/datasets/{version.dataset_id}/runs/"
    question = api.post(address, {})
    assert (question.status_code, question.json()["suggested_mapping"]["LABEL_1"]) == (400, "positive")
    assert api_for(member(project, "viewer")).post(address, {}).status_code == 403

    started = api.post(address, {"mapping": question.json()["suggested_mapping"]})
    assert (started.status_code, started.json()["analysis"]) == (202, None)
    run_jobs()
    address = f"/api/v1/runs/{started.json()['id']}/"
    assert api_for(member(project, "annotator")).get(f"{address}predictions/").status_code == 403
    run = api.patch(address, {"name": "Build 7"}).json()
    assert (run["name"], run["state"], run["embeddings"]) == ("Build 7", "done", ["encoder", "table", "tfidf"])
    assert api.delete(address).status_code == 204
    assert api.get(f"/api/v1/projects/{project.pk}/runs/").json()["results"] == []


@pytest.mark.parametrize(
    ("model", "message"), [("/srv/models/ours", "only an administrator"), ("other/model", "Ask an administrator")]
)
def test_folders_and_unlisted_models_are_for_administrators(owner, admin, project, model, message):
    update_site(admin, allowed_models="distilbert/*")
    address = reverse("analysis:run-new", args=[make_version(project, ROWS).dataset_id])
    assert message in client_for(owner).post(address, {"source": "model", "model": model}).text
    assert not ModelRun.objects.exists()


def test_the_list_of_runs_has_a_query_budget(owner, project, django_assert_max_num_queries):
    for _ in range(6):
        start_run(owner, with_scores(project, ["negative", "positive"]))
    browser, api = client_for(owner), api_for(owner)
    with django_assert_max_num_queries(8):
        assert browser.get(reverse("analysis:runs", args=[project.pk])).text.count("Running") == 6
    with django_assert_max_num_queries(8):
        assert api.get(f"/api/v1/projects/{project.pk}/runs/").json()["count"] == 6
