"""Runs of real transformers: tiny random ones for the machinery, and DistilBERT for the answers."""

import csv
import io

import numpy as np
import pytest
from django.core.management import call_command
from django.urls import reverse

from analysis.actions import inference
from analysis.actions.computations import loaded_model
from analysis.actions.embeddings import embed, embed_new
from analysis.actions.runs import correct_mapping, start_run
from analysis.models.runs import CacheShard, ModelRun
from analysis.queries.runs import answers_of, run_warnings
from seal_platform.errors import Conflict
from seal_platform.jobs import lifecycle
from seal_platform.jobs.actions import cancel_job
from seal_platform.jobs.models import Job
from seal_platform.jobs.runner import run_job
from seal_platform.projects.actions.accounts import make_admin
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.actions.site import update_site
from seal_runner.adapters import hub
from seal_runner.adapters.huggingface import HuggingFaceClassifier
from tests.support.site import client_for, make_version, run_jobs
from tests.support.tiny_models import SST2_MODEL, save_tiny_model

pytestmark = pytest.mark.models
TEXTS = ["the food was good", "bad", "good " * 40, "it is slow", "bad", "the service was not fine", "fine"]


@pytest.fixture(autouse=True)
def fresh_process(isolated_site, settings):
    settings.SEAL_HELPER_MODELS = False
    loaded_model.cache_clear()


@pytest.fixture
def owner(owner):
    return make_admin(owner)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def version(project):
    return make_version(project, [(text, "positive" if "good" in text else "negative") for text in TEXTS])


def run_to_the_end(user, version, model, **options):
    run = start_run(user, version, model=model, analysis_options={"quick": True}, **options)
    run_jobs()
    return ModelRun.objects.get(pk=run.pk)


def test_a_second_run_and_a_corrected_mapping_never_load_the_weights(owner, version, tiny, monkeypatch):
    first = run_to_the_end(owner, version, tiny)
    expected = HuggingFaceClassifier(tiny).predict(TEXTS).probabilities
    np.testing.assert_allclose(answers_of(first).probabilities, expected, atol=1e-5)
    assert (first.inferred, first.truncated_rows) == (6, [2])
    assert "1 row was longer than the model reads" in run_warnings(first)[0]
    assert "Rows that were cut short" in client_for(owner).get(first.get_absolute_url()).text

    loaded_model.cache_clear()
    monkeypatch.setattr(hub, "load", None)
    elsewhere = make_version(create_project(owner, "Other"), [(text, "1") for text in TEXTS[:4]] + [("fine", "0")])
    second = run_to_the_end(owner, elsewhere, tiny)
    assert (second.inferred, second.truncated_rows, second.mapping) == (0, [2], {"NEGATIVE": "0", "POSITIVE": "1"})
    assert embed(second, "final").vectors.shape == (5, 16)
    correct_mapping(owner, first, {"NEGATIVE": "positive", "POSITIVE": "negative"})
    run_jobs()
    np.testing.assert_allclose(answers_of(first).probabilities, np.fliplr(expected), atol=1e-5)


def test_a_cancelled_run_is_removed_and_the_next_carries_on_from_its_shards(owner, version, tiny, monkeypatch):
    monkeypatch.setattr(inference, "SHARD_CHARACTERS", 100)
    monkeypatch.setattr(inference, "SHARD_ROWS", 2)
    run = start_run(owner, version, model=tiny)
    for _ in ("the run, which fans out", "its first shard"):
        run_job(lifecycle.claim(Job.objects.all()))
    cancel_job(owner, Job.objects.get(pk=run.job_id))
    assert (ModelRun.objects.count(), CacheShard.objects.count()) == (0, 1)

    run = run_to_the_end(owner, version, tiny)
    assert 0 < run.inferred < 6
    assert run.job.shards.count() > 1
    expected = HuggingFaceClassifier(tiny).predict(TEXTS).probabilities
    np.testing.assert_allclose(answers_of(run).probabilities, expected, atol=1e-5)

    call_command("cache", "--clear", stdout=io.StringIO())
    assert not CacheShard.objects.exists()
    assert embed(run, "final").vectors.shape == (7, 16)


def test_every_embedding_places_new_text_where_the_same_row_lies(owner, version, tiny, settings):
    run = run_to_the_end(owner, version, tiny)
    settings.SEAL_HELPER_MODELS = True
    update_site(owner, encoder_model=tiny)
    spaces = {choice: embed(run, choice).vectors for choice in ("final", "layer:0", "layer:1", "encoder")}
    for choice, vectors in spaces.items():
        assert vectors[3] @ embed_new(run, choice, [TEXTS[3]])[0] > 0.99
    assert abs(spaces["layer:0"] - spaces["layer:1"]).max() > 0.1

    update_site(owner, encoder_model="/no/such/folder")
    assert embed(run, "encoder").description.startswith("TF-IDF, because “/no/such/folder”")


def test_a_folder_that_was_trained_again_is_not_mistaken_for_the_old_model(owner, version, tmp_path):
    run = run_to_the_end(owner, version, save_tiny_model(tmp_path))
    loaded_model.cache_clear()
    folder = save_tiny_model(tmp_path, layer_norm_eps=0.5)
    with pytest.raises(Conflict, match="have changed since this run"):
        embed(run, "layer:1")
    assert run_to_the_end(owner, version, folder).inferred == 6


def test_weights_that_cannot_be_loaded_fail_the_job_and_leave_no_run(owner, version, tmp_path):
    folder = save_tiny_model(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    job = start_run(owner, version, model=folder).job
    run_jobs(may_fail=True)
    assert "could not be loaded" in Job.objects.get(pk=job.pk).error
    assert not ModelRun.objects.exists()


def test_the_page_asks_about_unclear_labels_before_anything_is_made(owner, project, version, tmp_path):
    form = {"source": "model", "model": save_tiny_model(tmp_path, labels=("negative", "mixed", "positive"))}
    browser, address = client_for(owner), reverse("analysis:run-new", args=[version.dataset_id])
    assert "Which label is which?" in browser.post(address, form).text
    assert not ModelRun.objects.exists()
    assert browser.post(address, {**form, "map:mixed": "=mixed"}).url == ModelRun.objects.get().job.get_absolute_url()
    assert project.label_names() == ["negative", "positive", "mixed"]


def test_distilbert_gives_its_recorded_probabilities_on_yelp(owner, project, shared_data):
    with (shared_data / "yelp/reviews.csv").open(encoding="utf-8", newline="") as file:
        reviews = [row for row in csv.DictReader(file) if len(row["text"]) < 200][:24]
    run = run_to_the_end(owner, make_version(project, [(row["text"], row["label"]) for row in reviews]), SST2_MODEL)
    np.testing.assert_allclose(
        answers_of(run).probabilities[:, 1], [float(row["p_positive"]) for row in reviews], atol=1e-4
    )


def test_a_project_without_labels_takes_a_multi_label_models_mode(owner, version, tmp_path):
    model = save_tiny_model(tmp_path, problem_type="multi_label_classification")
    unlabelled = make_version(create_project(owner, "Other"), [(text, None) for text in TEXTS])
    run = run_to_the_end(owner, unlabelled, model)
    assert run.project.mode == "multi"
    expected = HuggingFaceClassifier(model).predict(TEXTS).probabilities
    np.testing.assert_allclose(answers_of(run).probabilities, expected, atol=1e-5)

    run = run_to_the_end(owner, version, model)
    assert run.project.mode == "single"
    assert any("only its strongest" in warning for warning in run_warnings(run))
