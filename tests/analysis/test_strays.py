"""Answers that are no label, from a file and from a model that the site asked."""

import io
import json

import pandas as pd
import pytest
from django.core.management import call_command
from django.urls import reverse

from analysis.actions.mapping import raise_if_unmapped
from analysis.actions.runs import correct_mapping
from analysis.actions.scores import store_predictions
from analysis.models.runs import ModelRun
from analysis.queries.runs import answers_of
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.readers import Options
from seal_platform.errors import BadInput
from seal_platform.jobs.models import Artifact
from seal_platform.notebook import analyze
from seal_runner.mapping import LabelsUnclear
from seal_runner.predictions import Prediction
from seal_runner.strays import MOST_NAMED, OTHER_ANSWERS
from suites.actions.curating import start_suite
from suites.actions.versions import freeze
from suites.queries.sources import of_selection
from suites.queries.versions import load_baseline
from tests.support.markup import visible_words, words_of
from tests.support.runner import run_suite, write_lines
from tests.support.site import api_for, client_for, make_version, run_jobs
from tests.support.suites import select, unpack

LABELS = ["negative", "positive"]
REFUSAL = "I can't help with that."


def table_of(answers):
    """Even rows are negative. None stands for the right answer."""
    rows = [(f"review number {row}", LABELS[row % 2], answer or LABELS[row % 2]) for row, answer in enumerate(answers)]
    return pd.DataFrame(rows, columns=["text", "label", "prediction"])


def imported(owner, folder, table, **options):
    table.to_csv(folder / "rows.csv", index=False)
    version = import_path(owner, folder / "rows.csv", **options)
    run_jobs()
    return version.runs.get()


def again(run):
    run_jobs()
    return ModelRun.objects.get(pk=run.pk)


def said(*answers):
    return Prediction(dict.fromkeys(answers, 1.0), answers)


def test_three_strays_in_the_offensive_tweets_add_no_label_and_cost_two_rows(db, shared_data, tmp_path):
    table = pd.read_csv(shared_data / "offensive" / "test.csv")
    right = table.index[(table.label == table.prediction) & (table.label == "offensive")][:3]
    table.loc[right, "prediction"] = [REFUSAL, "Offensive.", "unsure"]
    table.to_csv(tmp_path / "rows.csv", index=False)
    flags = ["--quick", "--json", "--embedding=tfidf"]
    call_command("analyze", tmp_path / "rows.csv", *flags, stdout=(printed := io.StringIO()), stderr=io.StringIO())
    found = json.loads(printed.getvalue())
    assert (round(found["macro_f1"], 2), found["invalid"], found["strays"]) == (0.81, 2, {"unsure": 1, REFUSAL: 1})
    assert ModelRun.objects.get().project.label_names() == ["not-offensive", "offensive"]


def test_strays_are_listed_and_mapped_and_mapped_again_and_that_reaches_ci(owner, member, tmp_path):
    table = table_of(["Meh", REFUSAL, "meh.", "POSITIVE!", "Meh", *[None] * 7])
    run = imported(owner, tmp_path, table)
    browser, api, address = client_for(owner), api_for(owner), f"/api/v1/runs/{run.pk}/"
    assert api.get(address).json()["strays"] == {"Meh": 3, REFUSAL: 1}
    assert "“Meh” (3)" in words_of(browser.get(run.analysis.get_absolute_url()))
    seen_by_viewer = client_for(member(run.project, "viewer")).get(run.get_absolute_url())
    assert "Meh invalid 3" in visible_words(seen_by_viewer)
    source = of_selection(select(run.version, range(12)))
    suite = start_suite(owner, run.project, "All", [source], run, include=["unreviewed"]).suite
    lines = [{"input": row.text, "label": row.prediction} for row in table.itertuples()]

    def errors_everywhere():
        scores = again(run).analysis.scores
        suite.refresh_from_db()
        version = freeze(owner, suite)
        folder = unpack(version, tmp_path / str(version.number))
        snippet = (folder / "ci" / "gitlab-ci.yml").read_text()
        flags = ["--label-map", folder / "label_map.json"] if "--label-map" in snippet else []
        in_ci = run_suite(folder, "--predictions", write_lines(tmp_path / "p.jsonl", lines), "--json", *flags).json
        assert list(load_baseline(version).statuses.values()).count("fail") == scores["errors"]
        assert (in_ci["tests"][0]["failures"], in_ci["invalid"]) == (scores["errors"], scores["invalid"])
        return scores["errors"], scores["invalid"]

    assert errors_everywhere() == (4, 4)
    browser.post(reverse("analysis:run-labels", args=[run.pk]), {"map:Meh": "=negative", f"map:{REFUSAL}": "-"})
    assert errors_everywhere() == (1, 1)
    assert api.patch(address, {"mapping": {"meh.": "positive", REFUSAL: "positive"}}).status_code == 200
    assert errors_everywhere() == (3, 0)
    api.patch(address, {"mapping": {"Meh": None}})
    assert errors_everywhere() == (3, 3)
    assert again(run).scores_id == run.scores_id and run.project.label_names() == LABELS


def test_a_thousand_different_sentences_and_a_very_long_one_make_few_columns(owner, tmp_path):
    answers = [f"Well, I would say that this is surely case {row}.\nThanks!" for row in range(999)]
    run = imported(owner, tmp_path, table_of([*[None] * 100, "\0" + "long " * 50_000, *answers]))
    assert (run.analysis.scores["invalid"], run.analysis.scores["errors"]) == (1000, 1000)
    assert (len(run.model_labels), run.stray_counts[OTHER_ANSWERS]) == (2 + MOST_NAMED + 1, 1000 - MOST_NAMED)
    assert len(client_for(owner).get(run.get_absolute_url()).text) < 100_000
    with pytest.raises(BadInput, match="not a label"):
        correct_mapping(owner, run, {OTHER_ANSWERS: OTHER_ANSWERS})


def test_a_model_that_only_refuses_is_wrong_on_every_page(owner, tmp_path):
    table = table_of([f"{REFUSAL} Please ask me something else."] * 30)
    assert "kept as an ordinary column" in analyze(table, embedding="tfidf").warnings[0]
    options = Options(prediction_columns=("prediction",))
    run = imported(owner, tmp_path, table, options=options)
    assert (run.analysis.accuracy, run.analysis.scores["invalid"]) == (0, 30)
    for name in ("overview", "slices", "mislabels", "clusters", "confusions", "thresholds", "examples"):
        assert client_for(owner).get(reverse(f"analysis:{name}", args=[run.analysis.pk])).status_code == 200
    assert "0.0%" in words_of(client_for(owner).get(reverse("analysis:scoreboard", args=[run.version.dataset_id])))


def test_a_plain_class_is_added_and_a_rare_one_is_offered(owner, tmp_path):
    run = imported(owner, tmp_path, table_of([*["neutral"] * 8, "mixed", *[None] * 21]))
    assert (run.project.label_names(), run.stray_counts) == ([*LABELS, "neutral"], {"mixed": 1})
    assert 'value="=mixed">Add it as a new label' in client_for(owner).get(run.get_absolute_url()).text
    correct_mapping(owner, run, {"mixed": "mixed"})
    assert (again(run).analysis.scores["invalid"], run.project.label_names()[-1]) == (0, "mixed")


@pytest.mark.parametrize("first", ["bad", "negative"])
def test_another_set_of_labels_is_asked_about(owner, tmp_path, first):
    table = table_of([first, "good"] * 10 + [REFUSAL])
    with pytest.raises(BadInput, match="do not clearly match"):
        analyze(table, embedding="tfidf")
    run = imported(owner, tmp_path, table)
    assert (run.state, run.project.label_names()) == ("unmapped", LABELS)
    assert "do not clearly match" in client_for(owner).get(run.get_absolute_url()).text
    correct_mapping(owner, run, {first: "negative", "good": "positive"})
    assert (again(run).analysis.scores["errors"], again(run).analysis.scores["invalid"]) == (1, 1)


def test_an_export_of_stray_answers_reads_back_the_same(owner, tmp_path):
    run = imported(owner, tmp_path, table_of([REFUSAL, "Meh, so-so", *[None] * 8]))
    call_command(
        "export", run.version.dataset_id, "-o", tmp_path / "out.csv", stdout=io.StringIO(), stderr=io.StringIO()
    )
    assert import_path(owner, tmp_path / "out.csv").runs.get().stray_counts == run.stray_counts


@pytest.fixture
def asked_run(owner, project):
    version = make_version(project, [(f"review number {row}", LABELS[row % 2]) for row in range(12)])
    return ModelRun.objects.create(project=project, version=version, name="Service", source="model", created_by=owner)


def test_a_sample_is_stored_mapped_and_extended_without_losing_the_mapping(owner, asked_run):
    answers = {0: Prediction({"NEGATIVE": 0.8, "POSITIVE": 0.2}), 1: said("Positive."), 2: said("meh"), 3: said("")}
    store_predictions(asked_run, answers)
    run = again(asked_run)
    assert (run.coverage, run.analysis.accuracy, run.labels_only) == ("sample of 4 of 12 rows", 0.5, False)
    correct_mapping(owner, run, {"meh": "negative"})
    first_scores = run.scores_id
    store_predictions(again(run), {**answers, 4: said("Meh."), 6: said("Meh."), 7: said(REFUSAL)})
    run = again(run)
    assert (run.analysis.scores["scored"], run.analysis.scores["invalid"], run.analysis.scores["errors"]) == (7, 2, 2)
    assert not Artifact.objects.filter(pk=first_scores).exists()


def test_answers_in_other_labels_are_kept_while_the_run_waits_for_its_mapping(owner, asked_run):
    answers = {row: said(["bad", "good"][row % 2]) for row in range(12)}
    store_predictions(asked_run, answers)
    with pytest.raises(LabelsUnclear, match="--map bad=LABEL --map good=LABEL"):
        raise_if_unmapped(asked_run)
    correct_mapping(owner, asked_run, {"bad": "negative", "good": "positive"})
    run = again(asked_run)
    assert (run.analysis.accuracy, run.job, run.labels_only) == (1, None, True)


def test_a_model_that_was_told_the_labels_has_none_of_its_own(asked_run):
    store_predictions(asked_run, dict.fromkeys(range(12), said("banana")), labels=LABELS, adopt_labels=True)
    assert (again(asked_run).analysis.scores["invalid"], list(answers_of(asked_run).labels)) == (12, LABELS)
