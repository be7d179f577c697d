"""`seal analyze` with each way to give a model."""

import io
import json
import os
import shlex
import sys
from pathlib import Path

import pytest
from django.core import serializers
from django.core.management import CommandError, call_command

from analysis.actions.samples import extend_sample
from analysis.job_params import ModelRunParams
from analysis.models.runs import ModelRun, RunSource
from seal_platform.corpus.models.datasets import Dataset, RowArray
from seal_platform.errors import REFUSALS
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.models import Artifact, Job
from seal_platform.jobs.runner import drain
from seal_platform.projects.models import Project
from tests.analysis.test_analyze_command import analyze
from tests.analysis.test_notebook_models import DATA, DENTISTS, answer
from tests.support.chat_stand_in import chat_server, prompt_of
from tests.support.clusters import topic_table
from tests.support.runner import write_lines
from tests.support.stand_ins import serving
from tests.support.tiny_models import NLI_LABELS, save_tiny_model

pytestmark = pytest.mark.django_db
KEY = "the-secret-key"


@pytest.fixture(autouse=True)
def reviews(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("reviews.csv", index=False)
    write_lines("p.jsonl", [{"input": text, "label": answer(text)} for text in DATA.text])


def run(*flags, file="reviews.csv"):
    return analyze(file, "--quick", "--json", *flags)


def stored():
    rows = [*ModelRun.objects.all(), *Job.objects.all(), *Project.objects.get().events.all()]
    return serializers.serialize("json", rows)


def test_a_scikit_learn_pipeline_runs_in_its_own_process_and_takes_a_threshold():
    import joblib
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(DATA.text[:9], DATA.label[:9])
    joblib.dump(pipeline, "model.joblib")
    # Its module has the name of one of the site's.
    Path("analysis.py").write_text("import joblib\nprint('Loading')\npipeline = joblib.load('model.joblib')\n")
    result = run("--callable", "analysis:pipeline", "--threshold", "positive=0.35")
    expected = (pipeline.predict_proba(DATA.text)[:, 1] >= 0.35) != (DATA.label == "positive")
    assert result["errors"] == expected.sum() != (pipeline.predict(DATA.text) != DATA.label).sum()


def test_a_command_a_service_and_a_file_give_the_same_figures_in_one_dataset(monkeypatch):
    monkeypatch.setenv("SEAL_MODEL_TOKEN", KEY)
    command = shlex.join([sys.executable, "-c", "print(open('p.jsonl').read())", KEY])
    results = [run("--command", command)]
    project = ["--project", results[0]["project"]]
    with serving(lambda request: {"predictions": list(map(answer, request.body["inputs"]))}) as service:
        results += [run("--url", service.url, *project), run("--predictions", "p.jsonl", *project)]
        assert service.requests[0].headers["authorization"] == f"Bearer {KEY}"
        calls = len(service.requests)
        assert (run("--url", service.url, *project)["inferred"], len(service.requests)) == (0, calls)
        assert (run("--url", service.url, "--no-cache", *project)["inferred"], len(service.requests)) == (40, 2 * calls)
    for result in results:
        assert (result["errors"], result["invalid"], result["labels"]) == (DENTISTS, DENTISTS, ["negative", "positive"])
    assert Dataset.objects.get().current.runs.count() == 5
    assert KEY not in stored() + json.dumps(results)


def test_two_prompts_are_sampled_extended_and_compared_in_a_teams_project(project, owner):
    project.labels.filter(name="negative").update(description="a complaint")
    Path("second.txt").write_text("Be brief. {labels}\n{text}")
    with chat_server(lambda prompt: "negative" if "Be brief" in prompt else answer(prompt)) as server:
        chat = ["--chat", server.url, "--chat-model", "small", "--project", project.pk]
        cost = run(*chat, "--sample", 10, "--estimate")
        assert (cost["calls"], server.requests, Dataset.objects.count()) == (10, [], 0)
        small = run(*chat, "--sample", 10)
        assert (small["scored"], small["sampled"], len(server.requests)) == (10, True, 10)
        assert "a complaint" in prompt_of(server.requests[0])
        first = run(*chat)
        assert (first["invalid"], len(server.requests)) == (DENTISTS, 40)
        second = run(*chat, "--prompt", "second.txt")
    assert first["model"].startswith("small, prompt ") and first["model"] != second["model"]
    assert second["errors"] == (DATA.label == "positive").sum() and project.prompts.count() == 2
    printed = io.StringIO()
    call_command("compare", first["analysis"], second["analysis"], "--json", stdout=printed)
    assert json.loads(printed.getvalue())
    owner.refresh_from_db()
    assert not owner.is_admin


def test_answers_that_were_paid_for_outlive_a_failed_run():
    refusal = (401, {"error": {"message": "The key has run out."}})
    with chat_server(lambda prompt: refusal if len(server.requests) == 8 else answer(prompt)) as server:
        chat = ["--chat", server.url, "--chat-model", "small", "--concurrency", 1]
        with pytest.raises(CommandError, match="run out"):
            run(*chat)
        assert not Project.objects.exists()
        assert (run(*chat)["scored"], len(server.requests)) == (40, 41)


@pytest.mark.models
def test_zero_shot_takes_the_files_labels_or_those_given_and_a_sample(tmp_path, project):
    folder = save_tiny_model(tmp_path / "nli", labels=NLI_LABELS)
    with pytest.raises(CommandError, match="--zero-shot"):
        run("--model", folder)
    flags = ["--zero-shot", folder, "--project", project.pk]
    assert [run(*flags, "--sample", size)["inferred"] for size in (10, 25)] == [10, 15]
    assert run(*flags, "--sample", 10, "--describe", "negative=bad")["inferred"] == 10
    DATA[["text"]].to_csv("texts.csv", index=False)
    result = run("--zero-shot", folder, "--labels", "good, bad", file="texts.csv")
    assert (result["labels"], result["accuracy"], result["no_prediction"]) == (["good", "bad"], None, 0)


def test_predictions_are_sampled_or_accepted_as_a_sample():
    topic_table(40).to_csv("scored.csv", index=False)
    assert (
        run("--sample", 15, file="scored.csv")["scored"]
        == run("--predictions", "p.jsonl", "--sample", 15)["scored"]
        == 15
    )
    topic_table(40).drop(columns="label").head(12).to_csv("some.csv", index=False)
    with pytest.raises(CommandError, match="--sampled"):
        run("--predictions", "some.csv")
    assert run("--predictions", "some.csv", "--sampled")["scored"] == 12


def test_a_project_keeps_what_it_had_after_a_refusal_and_an_edited_file_is_a_new_dataset(project):
    run("--project", project.name)
    artifacts = Artifact.objects.count()
    with pytest.raises(CommandError, match="unknown label"):
        run("--project", project.pk, "--predictions", "p.jsonl", "--threshold", "fair=0.5")
    with pytest.raises(CommandError, match="not an embedding"):
        run("--project", project.pk, "--predictions", "p.jsonl", "--embedding", "final")
    DATA.assign(label=DATA.label[::-1].tolist()).to_csv("reviews.csv", index=False)
    with pytest.raises(CommandError, match="exited with status 3"):
        run("--project", project.pk, "--command", "exit 3")
    assert (Dataset.objects.count(), RowArray.objects.count(), Artifact.objects.count()) == (1, 0, artifacts)
    run("--project", project.pk)
    assert [dataset.current.runs.count() for dataset in project.datasets.all()] == [1, 1]


@pytest.mark.parametrize("flag", ["--command", "--callable"])
def test_no_worker_runs_a_command_or_a_function_again(flag):
    Path("own.py").write_text(
        "import sys\nopen('runs', 'a').write('.')\npredict = lambda texts: ['negative'] * len(texts)\n"
        "if __name__ == '__main__':\n    for line in sys.stdin: print('\"negative\"')\n"
    )
    run(flag, "own:predict" if flag == "--callable" else shlex.join([sys.executable, "own.py"]), "--sample", 10)
    own = ModelRun.objects.get()
    with pytest.raises(REFUSALS):
        extend_sample(own.created_by, own, None)
    jobs = [enqueue(ModelRunParams(run=own.pk, extend_to=40), own.project, own.created_by, "Extending")]
    drain(Job.objects.all())
    ModelRun.objects.update(state="running", revision="a", sample_size=None)
    jobs.append(enqueue(ModelRunParams(run=own.pk), own.project, own.created_by, "Running"))
    drain(Job.objects.all())
    assert ["never runs" in Job.objects.get(pk=job.pk).error for job in jobs] == [True, True]
    assert Path("runs").read_text() == "."


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--zero-shot", ""], "--zero-shot is empty"),
        (["--chat", "no-address", "--chat-model", "m", "--prompt", os.devnull], "must hold {text}"),
        (["--prompt", "p.jsonl"], "--prompt goes with --chat"),
        (["--sample", 5], "Give a model"),
        (["--sample", 0, "--command", "true"], "at least one row"),
        (["--estimate"], "--chat or --url"),
        (["--sampled"], "--sample N"),
        (["--project", 99], "no project"),
        (["--predictions", "gone.jsonl"], "gone.jsonl"),
        (["--callable", "sys:exit"], "exited with status"),
        (["--callable", "sys:maxsize"], "neither a function"),
        (["--callable", "math:sqrt"], "crashed"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(flags, message):
    with pytest.raises(CommandError, match=message) as refusal:
        run(*flags)
    assert refusal.value.returncode == 2
    assert not Project.objects.exists() and not Artifact.objects.exists()


def test_a_teams_own_jobs_are_left_to_its_workers(project, owner):
    waiting = enqueue(ModelRunParams(run=99), project, owner, "Someone's run")
    assert run("--project", project.pk)["scored"] == 40
    assert list(Job.objects.exclude(state="done")) == [waiting] and Job.objects.get(pk=waiting.pk).state == "queued"


def test_an_empty_model_name_is_no_model():
    assert run("--model", "")["source"] == RunSource.LINEAR


def test_a_large_files_calls_to_a_service_are_counted_in_batches(monkeypatch):
    monkeypatch.setattr("analysis.actions.calls.TEXTS_COUNTED", 10)
    with serving(lambda request: {}) as service:
        estimates = [run("--url", service.url, "--estimate", *flags) for flags in ([], ["--batch-size", 4])]
    assert [estimate["calls"] for estimate in estimates] == [2, 10]
