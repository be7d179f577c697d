"""The architecture's recipes hold: a kind of model, or a metric, is one entry in one list."""

import io
import json

import pandas as pd
import pytest
from django.core.management import call_command
from django.urls import reverse

from analysis.actions import inference
from analysis.models.runs import CacheShard
from seal_platform.notebook import ModelSpec, analyze
from seal_runner.adapters.interface import ModelInfo, ModelKind, ModelOutput
from seal_runner.adapters.kinds import KINDS
from seal_runner.metrics import METRICS, Metric, proportion
from seal_runner.predictions import Prediction
from suites.actions.versions import freeze
from suites.models.results import SuiteResult
from tests.support.runner import run_suite
from tests.support.site import api_for, client_for, run_jobs
from tests.support.suites import GOLD, make_suite, unpack

ROWS = pd.DataFrame({"text": GOLD.keys(), "label": GOLD.values()})
ASKED = []


class KeywordPredictor:
    """Calls a text negative if it holds the word."""

    def __init__(self, spec):
        self.info = ModelInfo(name=spec.name, revision=f"keyword-{spec.name}", labels=["LABEL_0", "LABEL_1"])

    def predict(self, inputs, on_progress=None):
        ASKED.extend(inputs)
        negative = [0.9 if self.info.name in text else 0.2 for text in inputs]
        return ModelOutput([Prediction({"LABEL_0": p, "LABEL_1": 1 - p}) for p in negative])


@pytest.fixture(autouse=True)
def keyword_kind(monkeypatch):
    ASKED.clear()
    kind = ModelKind("keyword", "Keyword", "--keyword", "WORD", "a word", KeywordPredictor, on_site=True)
    monkeypatch.setitem(KINDS, "keyword", kind)


def test_a_new_kind_runs_on_a_page_a_suite_the_command_the_notebook_and_in_ci(owner, project, tmp_path):
    suite, browser = make_suite(project), client_for(owner)
    mapping = {"LABEL_0": "negative", "LABEL_1": "positive"}
    address = reverse("analysis:run-new", args=[project.datasets.get().pk])
    form = {"source": "model:keyword", "model": "not"}
    assert "Which label is which?" in browser.post(address, form).text
    browser.post(address, {**form, **{f"map:{theirs}": f"={ours}" for theirs, ours in mapping.items()}})
    # The same model is not asked about its labels again, on a dataset or on a suite.
    assert browser.post(address, form).status_code == 302
    browser.post(reverse("suites:run", args=[suite.pk]), {"way": "model:keyword", "model": "not"})
    run_jobs()
    assert [run.analysis.scores["errors"] for run in project.runs.filter(model_kind="keyword")] == [1, 1]
    assert sum(test["failures"] for test in SuiteResult.objects.get().tests) == 1
    assert sorted(ASKED) == sorted(GOLD)

    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    pairs, printed = [f"{theirs}={ours}" for theirs, ours in mapping.items()], io.StringIO()
    flags = ["--keyword", "not", "--map", pairs[0], "--map", pairs[1], "--quick", "--json"]
    call_command("analyze", tmp_path / "rows.csv", *flags, stdout=printed, stderr=io.StringIO())
    assert json.loads(printed.getvalue())["errors"] == 1
    assert analyze(ROWS, model=ModelSpec("not", kind="keyword"), mapping=mapping, embedding="tfidf").errors == 1
    folder = unpack(freeze(owner, suite), tmp_path)
    done = run_suite(folder, "--keyword", "not", "--label-map", ",".join(pairs), "--json")
    assert sum(test["failures"] for test in done.json["tests"]) == 1


def test_a_suite_is_predicted_in_shards_that_a_dataset_then_reuses(owner, project, monkeypatch):
    monkeypatch.setattr(inference, "SHARD_CHARACTERS", 50)
    monkeypatch.setattr(inference, "SHARD_ROWS", 2)
    suite, browser = make_suite(project), client_for(owner)
    form = {"way": "model:keyword", "model": "not", "label_map": "LABEL_0=negative\nLABEL_1=positive"}
    browser.post(reverse("suites:run", args=[suite.pk]), form)
    run_jobs()
    assert project.jobs.get(kind="suite_run").shards.count() == CacheShard.objects.count() > 1
    assert sum(test["failures"] for test in SuiteResult.objects.get().tests) == 1
    form = {"source": "model:keyword", "model": "not", "map:LABEL_0": "=negative", "map:LABEL_1": "=positive"}
    browser.post(reverse("analysis:run-new", args=[project.datasets.get().pk]), form)
    run_jobs()
    assert (project.runs.first().inferred, len(ASKED)) == (0, len(GOLD))


def test_the_site_refuses_a_kind_that_runs_a_users_code(owner, project):
    suite, body = make_suite(project), {"model": "os:getcwd", "model_kind": "callable"}
    for route in (f"datasets/{project.datasets.get().pk}/runs/", f"suites/{suite.pk}/runs/"):
        assert "model_kind" in api_for(owner).post(f"/api/v1/{route}", body).json()
    assert not project.jobs.exists()


def test_a_new_metric_shows_on_the_page_in_the_api_the_notebook_and_in_ci(owner, project, monkeypatch, tmp_path):
    jaccard = Metric("Jaccard", "Overlap", lambda label: proportion(label.hits, sum(label)), per_label=True)
    monkeypatch.setitem(METRICS, "jaccard", jaccard)
    suite, api = make_suite(project), api_for(owner)
    mapping = {"LABEL_0": "negative", "LABEL_1": "positive"}
    form = {"source": "model:keyword", "model": "not", "map:LABEL_0": "=negative", "map:LABEL_1": "=positive"}
    client_for(owner).post(reverse("analysis:run-new", args=[project.datasets.get().pk]), form)
    run_jobs()
    analysis = project.analyses.get()
    page = client_for(owner).get(reverse("analysis:confusions", args=[analysis.pk])).text
    assert "Jaccard" in page and "75.0%" in page
    assert api.get(f"/api/v1/analyses/{analysis.pk}/").json()["labels"][1]["jaccard"] == 0.75
    result = analyze(ROWS, model=ModelSpec("not", kind="keyword"), mapping=mapping, embedding="tfidf")
    assert result.labels.jaccard["positive"] == 0.75
    flags = ["--keyword", "not", "--label-map", "LABEL_0=negative,LABEL_1=positive", "--json"]
    in_ci = run_suite(unpack(freeze(owner, suite), tmp_path), *flags).json
    assert in_ci["metrics"]["per_label"]["positive"]["jaccard"] == 0.75
