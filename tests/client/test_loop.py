"""The manual's example, run as it is written, and what a script does the second time."""

import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import seal_client
from seal_client import Client, NotFound, SealError
from seal_overview.sample import REVIEWS
from seal_platform.projects.actions.accounts import create_token
from tests.support.processes import CHECKOUT

MANUAL = (CHECKOUT / "docs/client.md").read_text(encoding="utf-8")


def answer_all(client, queue, route, body_for):
    while task := client.request("POST", f"queues/{queue.id}/next/"):
        client.request("POST", f"tasks/{task['task']}/{route}/", body_for(task))


def test_the_manuals_example(seal_client, live_server, token, warned, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEAL_URL", live_server.url)
    monkeypatch.setenv("SEAL_TOKEN", token)
    upload, ask, retrain, freeze, other = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    test, train, traffic = (pd.read_csv(REVIEWS.with_stem(name)) for name in ("reviews", "training", "traffic"))
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    script = {"train": train, "test": test, "traffic": traffic[["text"]], "model": model}

    exec(upload, script)
    run, wrong = script["run"], model.predict(test.text) != test.label
    assert run.accuracy == pytest.approx(1 - wrong.mean())
    assert sorted(run.errors().row) == list(test.index[wrong])
    slices = run.slices()
    assert len(run.errors(slices.id[0])) == slices.errors[0]
    assert len(run.causes()) and set(run.causes()["slice"]) <= set(slices.id)
    assert run.label_scores().rows.sum() == len(test)
    assert len(run.suspect_labels(5)) == 5

    exec(ask, script)
    review, queue = script["review"], script["queue"]
    assert len(script["picked"].table()) == 30
    answer_all(seal_client, review, "verdict", lambda task: {"verdict": "keep"})
    answer_all(seal_client, queue, "answers", lambda task: {"labels": ["positive"]})
    assert queue.progress()["progress"]["finished"] == len(queue.answers()) == 30
    warned.clear()
    assert list(queue.gold().label) == []
    assert "not gold labels yet" in warned.pop()
    run.slices()
    assert "Call refresh() first" in warned.pop()

    exec(retrain, script)
    assert list(queue.gold().label) == ["positive"] * 30
    assert script["training"].size == len(train) + 30
    assert run.true_score()["estimate"]["low"] < run.accuracy < run.true_score()["estimate"]["high"]
    assert script["dataset"].run() == script["retrained"] != run == script["dataset"].run("v1")

    exec(freeze, script)
    suite = script["suite"]
    assert suite.freeze() == 1 and suite == script["project"].suite("Regression", create=True)
    cases = [json.loads(line) for line in (tmp_path / "suite/cases.jsonl").read_text(encoding="utf-8").splitlines()]
    assert len(cases) == len(review.gold()) + 50
    (tmp_path / "model.py").write_text("def predict(texts): return ['positive'] * len(texts)")
    gate = subprocess.run([sys.executable, "suite/run.pyz", "--callable", "model:predict"], capture_output=True)
    assert gate.returncode == 1, gate.stderr

    ci = seal_client.request("POST", f"projects/{script['project'].id}/tokens/", {"name": "CI", "scope": "ci"})
    pulled = Client(token=ci["token"]).suite(suite.id).pull("again")
    assert (pulled / "cases.jsonl").read_bytes() == (tmp_path / "suite/cases.jsonl").read_bytes()

    exec(other, script)
    assert "complaint" in script["project"].labels
    assert "complaint" in set(run.label_scores().label)
    # The model still answers with the old name.
    late = script["dataset"].add_run(model.predict_proba(test.text), model.classes_, name="v2")
    assert late.name == "v2 (2)" and late.accuracy == script["retrained"].accuracy

    for each in (script["project"], script["dataset"], run, queue, suite, script["picked"]):
        assert each.url.startswith(f"{live_server.url}/") and "/api/" not in each.url
    script["dataset"].delete()
    with pytest.raises(NotFound):
        run.slices()


def test_the_manual_names_every_method():
    classes = [getattr(seal_client, name) for name in seal_client.__all__]
    public = {name for each in classes if not issubclass(each, Exception) for name in dir(each) if name[0] != "_"}
    assert public <= set(re.findall(r"`(\w+)(?:\(\))?`", MANUAL))


def test_finding_by_name(seal_client):
    with pytest.raises(NotFound, match="no project “Reviews”"):
        seal_client.project("Reviews")
    made = seal_client.project("Reviews", create=True, labels=pd.Series(["no", "yes"]))
    assert made.labels == ["no", "yes"]
    assert seal_client.project("Reviews", create=True) == seal_client.project(made.id) == made
    with pytest.raises(NotFound, match="You can choose “Reviews”"):
        seal_client.project("reviews")

    other = seal_client.request("POST", "/api/v1/projects/", {"name": "Reviews"})
    with pytest.raises(SealError, match=f"2 projects are named.*{other['id']}"):
        seal_client.project("Reviews", create=True)


def test_refusals_are_the_sites_sentences(seal_client, reviews, live_server):
    with pytest.raises(SealError, match="name: This field is required") as refused:
        seal_client.request("POST", "projects/", {})
    assert refused.value.status == 400
    with pytest.raises(SealError, match="token") as refused:
        Client(live_server.url, "wrong").projects()
    assert refused.value.status == 401


def test_request_waits_for_the_sites_own_jobs(live_server, worker, admin):
    client = Client(live_server.url, create_token(admin, "script")[1], progress=False)
    sweep = client.request("POST", "site/sweeps/")
    assert "result" in sweep and client.request("GET", f"site/jobs/{sweep['id']}/")["state"] == "done"


def test_a_project_token_reaches_its_project_by_its_id(seal_client, reviews, live_server):
    made = seal_client.request("POST", f"projects/{reviews.id}/tokens/", {"name": "Script"})
    confined = Client(live_server.url, made["token"])
    assert confined.project(reviews.id) == reviews
    with pytest.raises(SealError, match="give the project's id"):
        confined.project("Reviews")
