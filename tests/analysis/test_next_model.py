"""The second and third model of a project: other thresholds, more files of predictions, and prompts."""

import pytest

from analysis.actions.runs import start_run
from analysis.actions.thresholds import change_thresholds
from analysis.queries.comparisons import usual_earlier_run
from analysis.queries.previews import first_examples
from analysis.queries.training import training_versions
from seal_analysis.sampling import sample_rows
from tests.analysis.test_runs import finished, with_scores
from tests.support.markup import Tab, words_of
from tests.support.site import api_for, client_for, make_version, run_jobs


@pytest.fixture
def run(owner, project):
    return finished(start_run(owner, with_scores(project, ["negative", "positive"])))


def test_a_comparison_says_that_the_thresholds_differ_and_offers_the_same_ones(owner, run):
    change_thresholds(owner, run, thresholds={"positive": 0.3})
    later = finished(start_run(owner, run.version, abstain_below=0.6))
    url, said = f"/analyses/{later.analysis.pk}/compare/", "positive from 0.3 → no answer below 0.6"
    assert said in words_of(client_for(owner).get(url))
    route = f"/api/v1/analyses/{later.analysis.pk}/comparison/?against={run.analysis.pk}"
    assert api_for(owner).get(route).json()["threshold_change"] == said

    Tab(owner, url, "Use the earlier thresholds").send()
    run_jobs()
    later.refresh_from_db()
    assert (later.thresholds, later.abstain_below) == ({"positive": 0.3}, None)
    assert "different thresholds" not in words_of(client_for(owner).get(url))


def test_predictions_are_offered_only_until_they_have_a_run(owner, run):
    def is_offered():
        return "came with the data" in client_for(owner).get(run.version.url_of("analysis:run-new")).text

    assert not is_offered()
    client_for(owner).post(f"/runs/{run.pk}/delete/")
    assert is_offered()


def test_a_prompt_is_previewed_on_the_rare_label_too_within_its_sample(project):
    drawn = sample_rows(100, 30)
    rare = drawn[20:22]
    version = make_version(project, [(f"{row}", "positive" if row in rare else "negative") for row in range(100)])
    for sample in (None, 30):
        assert {int(each.input) for each in first_examples(version, sample, 0)} == {*drawn[:3], *rare}
    assert {int(each.input) for each in first_examples(version, 4, 0)} == set(drawn[:4])


def test_a_prompted_model_did_not_learn_from_the_training_set_and_its_prompt_is_a_click_away(
    owner, project, reviews, chat
):
    make_version(project, [("Lovely.", "positive")], "Train")
    project.datasets.filter(name="Train").update(role="training")
    run = finished(start_run(owner, reviews, endpoint=chat.endpoint.pk, sample=5))
    assert training_versions(run) == []
    assert "Edit the prompt" in client_for(owner).get(run.analysis.get_absolute_url()).text
    assert "of a sample of 5 labelled rows" in words_of(client_for(owner).get(f"/projects/{project.pk}/report/"))


@pytest.mark.parametrize("back", ["/datasets/1/runs/new/?version=2", "//elsewhere.example/"])
def test_registering_an_endpoint_leads_back_to_the_form_that_asked_for_one(admin, back):
    fields = {
        "kind": "chat",
        "name": "Own",
        "url": "http://127.0.0.1:9/v1",
        "model": "m",
        "concurrency": 1,
        "timeout": 9,
    }
    reply = client_for(admin).post("/site/endpoints/new/", fields, query_params={"next": back})
    assert reply.url.startswith(f"{back}&endpoint=" if "datasets" in back else "/site/endpoints/")


def test_a_whole_run_is_compared_with_the_last_whole_one_and_a_sample_with_the_last_run(owner, reviews, chat):
    whole, sample, again, later = (
        finished(start_run(owner, reviews, endpoint=chat.endpoint.pk, sample=size)).analysis
        for size in (None, 5, 5, None)
    )
    assert [usual_earlier_run(each) for each in (sample, again, later)] == [whole, sample, whole]
