"""A batch beside a reference: the page, the API and the command."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from analysis.actions.drift import check_drift
from analysis.models.drift import DriftCheck
from analysis.models.runs import ModelRun
from analysis.queries.drift import drift_report
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.models.selections import Selection
from seal_platform.errors import BadInput
from seal_platform.projects.actions.label_changes import rename_label
from seal_platform.projects.actions.projects import create_project
from tests.support.clusters import analysed
from tests.support.drift import batch_analysis, texts_of
from tests.support.site import api_for, client_for, make_version, run_jobs


@pytest.fixture
def reference(project):
    return batch_analysis(project, "Test", texts_of(100), role="test")


@pytest.fixture
def batch(project, reference):
    return batch_analysis(project, "March", texts_of(100, new=30, start=1000), positive=0.9)


def checked(owner, analysis, reference=None):
    check = check_drift(owner, analysis, reference and reference.pk)
    run_jobs()
    return drift_report(DriftCheck.objects.get(pk=check.pk))


def test_drift_is_shown_follows_a_rename_and_its_rows_go_to_review(owner, project, member, reference, batch):
    browser, page, api = client_for(owner), f"/analyses/{batch.pk}/drift/", api_for(owner)
    assert ">Drift<" in browser.get(batch.get_absolute_url()).text
    assert ">Drift<" not in browser.get(reference.get_absolute_url()).text
    assert "Compare with Test" in browser.get(page).text
    assert api.post(f"/api/v1{page}selections/", {"topic": 0}).status_code == 409
    assert api_for(member(project, "viewer")).post(f"/api/v1{page}").status_code == 403
    first, second = (api.post(f"/api/v1{page}").json() for _ in range(2))
    assert first == second and first["pending"] and first["drifted"] is None
    run_jobs()

    [check] = api.get(f"/api/v1{page}").json()["checks"]
    [topic] = check["topics"]
    assert check["drifted"] and check["labels"]["drifted"] and not check["confidence"]["drifted"]
    assert "bitcoin" in topic["name"] and set(topic["rows"]) >= set(range(72, 98)) and topic["reference_share"] < 0.05
    assert {each["label"]: each["batch_share"] for each in check["labels"]["answers"]}["positive"] == 0.9
    assert "This batch has drifted" in browser.get(page).text
    browser.post(f"{page}send/", {"reference": reference.version.pk, "topic": 0, "to": "queue"})
    assert Selection.objects.get(source="drift").entries.count() == len(topic["rows"])
    assert api.post(f"/api/v1{page}selections/", {"topic": 1}).status_code == 400

    rename_label(owner, project.labels.get(name="positive"), "pleased")
    run_jobs()
    [check] = api.get(f"/api/v1{page}").json()["checks"]
    assert {each["label"] for each in check["labels"]["answers"]} == {"negative", "pleased"}
    assert not checked(owner, batch)["out_of_date"] and DriftCheck.objects.count() == 1
    delete_dataset(owner, reference.version.dataset)
    assert "First import something" in browser.get(page).text


def test_another_models_answers_and_training_rows_are_not_taken_for_drift(owner, project, reference):
    batch = batch_analysis(project, "April", texts_of(100, start=1000), positive=0.9)
    assert checked(owner, batch)["drifted"]
    ModelRun.objects.filter(pk=reference.run_id).update(model_name="Other")
    assert drift_report(DriftCheck.objects.get())["out_of_date"]
    report = checked(owner, batch)
    assert (report["drifted"], report["labels"]) == (False, None) and "has not run" in report["notes"][0]
    training = batch_analysis(project, "Train", texts_of(60, start=2000), role="training").version
    report = checked(owner, batch)
    assert (report["reference"], report["drifted"]) == (training.pk, False) and "training rows" in report["notes"][0]


def test_only_the_new_rows_of_a_longer_version_are_the_batch(owner, project, reference):
    longer = batch_analysis(project, "Longer", texts_of(100) + texts_of(60, new=25, start=1000))
    report = checked(owner, longer)
    assert (report["batch_texts"], report["reference_texts"]) == (60, 100) and not report["labels"]["drifted"]
    assert min(report["topics"][0]["rows"]) >= 100 and "60 rows that were added" in report["notes"][0]
    report = checked(owner, reference, longer.version)
    assert (report["batch_texts"], report["reference_texts"]) == (100, 60)


def test_appended_traffic_is_judged_by_its_new_rows_whatever_the_reference(owner, project, reference):
    earlier = batch_analysis(project, "Earlier", texts_of(40, new=40, start=500)).version
    grown = batch_analysis(project, "Grown", texts_of(40, new=40, start=500) + texts_of(60, start=1000))
    grown.version.appended_to = earlier
    grown.version.save()
    report = checked(owner, grown)
    assert (report["reference"], report["batch_texts"], report["drifted"]) == (reference.version.pk, 60, False)


def test_pairs_with_several_labels_or_none_and_rows_with_no_prediction(owner):
    project = create_project(owner, "Pairs", "multi", ["a", "b"])

    def pairs(start, scores):
        rows = [NewRow(text, None, "Thanks") for text in texts_of(len(scores), start=start)]
        return analysed(project, rows, scores)

    pairs(0, [[0.9, 0.9]] * 40)
    make_version(project, [(text, None) for text in texts_of(30)], "Not pairs")
    report = checked(owner, pairs(1000, [[0.9, 0.9]] * 20 + [[0.1, 0.1]] * 20 + [[float("nan")] * 2] * 10))
    shares = {each["label"]: (each["batch_share"], each["reference_share"]) for each in report["labels"]["answers"]}
    assert report["drifted"] and shares == {"a": (0.5, 1), "b": (0.5, 1), None: (0.5, 0)}


def test_a_reference_that_cannot_serve_is_refused(owner, project, reference):
    foreign = make_version(create_project(owner, "Other", "single", ["a"]), [("text", None)])
    copy = make_version(project, [(text, None) for text in texts_of(100)])
    for version, reason in ((foreign, "in this project"), (reference.version, "another version"), (copy, "very same")):
        with pytest.raises(BadInput, match=reason):
            check_drift(owner, reference, version.pk)


def test_the_command_exits_1_on_drift_0_on_none_and_2_on_bad_input(project, reference, batch):
    def drift(*arguments):
        out, status = io.StringIO(), 0
        try:
            call_command("drift", *map(str, arguments), stdout=out, stderr=io.StringIO())
        except SystemExit as stop:
            status = stop.code
        except CommandError as error:
            return error.returncode, str(error)
        return status, out.getvalue()

    status, text = drift(batch.pk)
    assert status == 1 and "bitcoin" in text and "Predicted positive" in text
    calm = batch_analysis(project, "May", texts_of(60, start=3000))
    status, text = drift(calm.pk, "--reference", "Test", "--json")
    assert (status, json.loads(text)["drifted"]) == (0, False)
    make_version(project, [(text, None) for text in texts_of(5, start=9000)], "Tiny")
    status, text = drift(calm.pk, "--reference", "Tiny")
    assert status == 2 and "at least 20 different texts" in text
    assert drift(calm.pk, "--reference-version", 7) == (2, "May has no version 7.")
