"""Findings from TF-IDF stand in while a slow embedding is computed."""

import pytest
from django.urls import reverse

from analysis.actions import inference
from analysis.actions.analyses import refresh
from analysis.actions.runs import correct_mapping, start_run
from analysis.actions.slices import select_slice
from analysis.models.analyses import Analysis
from analysis.queries.analyses import stage_of
from seal_platform.corpus.models.datasets import RowArray
from seal_platform.jobs import lifecycle
from seal_platform.jobs.actions import cancel_job
from seal_platform.jobs.artifacts import save_array
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.runner import run_job
from seal_platform.projects.actions.site import update_site
from tests.support.clusters import LABELS, topic_frame
from tests.support.site import api_for, client_for, make_version, run_jobs
from tests.support.tiny_models import save_tiny_model

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """It knows none of the topics' words, so its slices are not those of the first look."""
    return save_tiny_model(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def start(owner, admin, project, encoder, settings, monkeypatch):
    """Runs up to the point where the analysis waits for the encoder's shards."""
    settings.SEAL_HELPER_MODELS = True
    update_site(admin, encoder_model=encoder)
    monkeypatch.setattr(inference, "SHARD_CHARACTERS", 4000)
    frame = topic_frame(200)
    version = make_version(project, [(text, frame.outcomes.true_labels(row)) for row, text in enumerate(frame.texts)])
    scores = save_array(project, "scores", frame.probabilities.astype("float32"))
    RowArray.objects.create(version=version, kind=RowArray.Kind.SCORES, name="Model", labels=LABELS, artifact=scores)

    def start(**options):
        run = start_run(owner, version, analysis_options={"quick": True, **options})
        for _ in ("the run", "its analysis"):
            run_job(lifecycle.claim(Job.objects.filter(lane=Lane.LONG)))
        return Analysis.objects.get(run=run)

    return start


def test_findings_show_before_the_encoder_has_run_and_are_then_replaced(owner, start):
    analysis, browser = start(), client_for(owner)
    assert not analysis.job.shards.filter(state="done").exists()
    assert browser.get(analysis.run.job.get_absolute_url()).url == analysis.get_absolute_url()
    page = browser.get(analysis.get_absolute_url()).text
    weak = analysis.slices.filter(confirmed=True).first()
    assert "First look" in page
    assert "dentist" in weak.name
    assert weak.get_absolute_url() in page
    assert api_for(owner).get(f"/api/v1/analyses/{analysis.pk}/").json()["preliminary"]
    selection = select_slice(owner, weak)

    def poll(open_page):
        address = f"{reverse('analysis:progress', args=[analysis.pk])}?seen={stage_of(analysis)}"
        return browser.get(address, headers={"HX-Request": "true", "HX-Current-URL": f"http://testserver{open_page}"})

    assert "Embedding with" in poll(analysis.get_absolute_url()).text
    run_jobs()
    assert poll(analysis.get_absolute_url())["HX-Refresh"] == "true"
    assert "See the findings" in poll(weak.get_absolute_url()).text
    assert Analysis.objects.values_list("preliminary", "embedding").get() == (False, "encoder")
    assert browser.get(selection.source_url).status_code == 200


def test_a_first_look_that_was_interrupted_is_finished_with_the_encoder(owner, start):
    analysis = start()
    correct_mapping(owner, analysis.run, {})
    analysis = Analysis.objects.get()
    cancel_job(owner, analysis.job)
    assert "Finish the analysis" in client_for(owner).get(analysis.get_absolute_url()).text
    refresh(owner, analysis)
    run_jobs()
    assert Analysis.objects.values_list("preliminary", "embedding").get() == (False, "encoder")


def test_without_a_first_look_the_page_shows_the_scores_meanwhile(owner, start):
    analysis = start(first_look=False)
    page = client_for(owner).get(analysis.get_absolute_url()).text
    assert not analysis.ready
    assert f"{analysis.accuracy:.1%}" in page
    assert "taken for" in page


def test_a_file_with_no_predictions_gets_its_first_look_too(owner, start):
    version = start().version
    cancel_job(owner, Analysis.objects.get().job)
    run = start_run(owner, version, linear_model=True, analysis_options={"quick": True})
    for _ in ("the run", "its analysis"):
        run_job(lifecycle.claim(Job.objects.filter(lane=Lane.LONG)))
    analysis = Analysis.objects.get(run=run)
    assert analysis.ready and analysis.preliminary
    assert analysis.run.note.startswith("A linear model on TF-IDF. ")
