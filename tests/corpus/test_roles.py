"""A dataset's role: how it is guessed, given and changed."""

import json
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from seal_platform.corpus.actions.imports import import_path
from seal_platform.errors import BadInput
from tests.support.data_tab import SCORED
from tests.support.files import write
from tests.support.site import api_for, client_for, make_version, run_jobs
from tests.support.suites import decide

LABELLED = b"text,label\nLovely soup,positive\nRude waiter,negative\n"
UNLABELLED = b"text\nLovely soup\nRude waiter\n"


@pytest.mark.parametrize(
    ("name", "content", "shown", "chosen", "role"),
    [
        ("reviews_train.csv", LABELLED, "Training set", "", "training"),
        ("TrainingSet.csv", LABELLED, "Training set", "", "training"),
        ("train.csv", UNLABELLED, "Unlabelled traffic", "", "traffic"),
        ("train_test.csv", LABELLED, "Test set", "", "test"),
        ("constraints.csv", LABELLED, "Test set", "", "test"),
        ("train.csv", LABELLED, "Training set", "test", "test"),
    ],
)
def test_the_preview_shows_the_role_that_the_import_gives(owner, project, name, content, shown, chosen, role):
    browser = client_for(owner)
    preview = browser.post(f"/projects/{project.pk}/upload/", {"file": SimpleUploadedFile(name, content)}).url
    assert f"Detected: {shown}" in browser.get(preview).text
    browser.post(preview, {"role": chosen})
    run_jobs(lanes=["files"])
    assert project.datasets.get().role == role


@pytest.mark.parametrize(
    ("content", "body", "role"),
    [(LABELLED, {}, "test"), (UNLABELLED, {}, "traffic"), (LABELLED, {"role": "training"}, "training")],
)
def test_the_api_never_guesses_training(owner, project, content, body, role):
    api, file = api_for(owner), SimpleUploadedFile("train.csv", content)
    made = api.post(f"/api/v1/projects/{project.pk}/datasets/", {"file": file, **body}, format="multipart").json()
    run_jobs(lanes=["files"])
    assert api.get(f"/api/v1/datasets/{made['id']}/").json()["role"] == role


def test_a_new_version_keeps_the_role_unless_it_gives_another(owner, project, tmp_path, capsys):
    path = write(tmp_path, LABELLED.decode())
    dataset = import_path(owner, path, project=project, role="training").dataset
    for flags, role in [([], "training"), (["--role", "test"], "test")]:
        call_command("import", path, "--dataset", dataset.pk, "--json", *flags)
        assert json.loads(capsys.readouterr().out)["role"] == role
    with pytest.raises(BadInput, match="role is one of"):
        import_path(owner, path, project=project, role="validation")
    assert project.datasets.count() == 1


def test_a_name_or_a_role_can_change_alone(owner, project):
    api, address = api_for(owner), f"/api/v1/datasets/{make_version(project, [('a', 'positive')]).dataset_id}/"
    assert {"name": "Data", "role": "training"}.items() <= api.patch(address, {"role": "training"}).json().items()
    assert {"name": "Old", "role": "training"}.items() <= api.patch(address, {"name": "Old"}).json().items()
    assert [api.patch(address, body).status_code for body in ({}, {"name": "New", "role": "dev"})] == [400, 400]
    assert project.datasets.get().name == "Old"


def test_the_page_changes_a_role_and_goes_back_only_within_the_site(owner, project):
    dataset, browser = make_version(project, [("a", "positive")]).dataset, client_for(owner)
    address = f"/datasets/{dataset.pk}/role/"
    assert browser.post(address, {"role": "training", "next": "/slices/1/"}).url == "/slices/1/"
    assert browser.post(address, {"role": "training", "next": "//example.com/"}).url == dataset.get_absolute_url()
    assert "Role: Training set" in browser.get(dataset.get_absolute_url()).text
    assert project.events.filter(verb="dataset.role_changed").count() == 1


def test_a_training_set_does_not_take_over_the_errors_tab(owner, project, tmp_path):
    test, _ = (import_path(owner, write(tmp_path, SCORED), project=project, role=role) for role in ("test", "training"))
    run_jobs()
    browser, analysis = client_for(owner), project.analyses.get(run__version=test)
    assert project.analyses.first() != analysis
    assert browser.get(f"/projects/{project.pk}/errors/").url == analysis.get_absolute_url()
    assert f'href="{analysis.get_absolute_url()}"' in browser.get(project.get_absolute_url()).text


def test_an_upgrade_takes_datasets_that_nobody_has_labelled_for_traffic(owner, project):
    for name, label in [("labelled", "positive"), ("bare", None), ("reviewed", None)]:
        make_version(project, [(name, label)], name)
    decide(project, {"reviewed": "positive"})
    import_module("seal_platform.corpus.migrations.0007_unlabelled_datasets_are_traffic").mark_traffic(apps, None)
    assert [dataset.name for dataset in project.datasets.filter(role="traffic")] == ["bare"]
