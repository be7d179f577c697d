import json
import shlex
import sys

import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from seal_platform.errors import BadInput
from seal_platform.notebook import ModelSpec, analyze, estimate
from seal_runner.adapters.kinds import load_predictor
from seal_runner.errors import RunError
from tests.support.chat_stand_in import chat_server, prompt_of
from tests.support.clusters import topic_table
from tests.support.runner import write_lines
from tests.support.stand_ins import serving
from tests.support.tiny_models import NLI_LABELS, save_tiny_model

DATA = topic_table(40)[["text", "label"]]
DENTISTS = int(DATA.text.str.contains("dentist").sum())


def answer(text):
    """Right, except that it will not judge dentists."""
    return "I can't say." if "dentist" in text else "Positive." if "was fine" in text else "negative"


def run(model, data=DATA, **options):
    return analyze(data, model=model, embedding="tfidf", **options)


def chat(server, **fields):
    return ModelSpec(server.url, "chat", options={"chat_model": "small"}, **fields)


def test_a_function_a_command_a_service_and_a_file_give_the_same_figures(tmp_path):
    answers = write_lines(tmp_path / "p.jsonl", [{"input": text, "label": answer(text)} for text in DATA.text])
    command = shlex.join([sys.executable, "-c", f"print(open({str(answers)!r}).read())"])
    with serving(lambda request: {"predictions": list(map(answer, request.body["inputs"]))}) as service:
        specs = [ModelSpec(command, "command"), ModelSpec(service.url, "url"), ModelSpec(str(answers), "predictions")]
        for model in [lambda texts: list(map(answer, texts)), *specs]:
            result = run(model)
            assert (result.errors, result.invalid, result.strays) == (DENTISTS, DENTISTS, {"I can't say.": DENTISTS})
            assert result.labels.index.tolist() == ["negative", "positive"]
        calls = len(service.requests)
        run(specs[1])
        assert len(service.requests) == 2 * calls


@pytest.mark.parametrize("last_step", [LogisticRegression, LinearSVC])
@pytest.mark.parametrize("labels", [DATA.label, (DATA.label == "positive").astype(int)])
def test_a_fitted_pipeline_is_a_model(last_step, labels):
    pipeline = make_pipeline(TfidfVectorizer(), last_step()).fit(DATA.text[:7], labels[:7])
    rows = run(pipeline, DATA.assign(label=labels)).rows.sort_index()
    assert rows.predicted.tolist() == pipeline.predict(DATA.text).astype(str).tolist()
    assert (rows.loss.nunique() > 2) == (last_step is LogisticRegression)
    with pytest.raises(BadInput, match="Pipeline is no model"):
        run(make_pipeline(TfidfVectorizer(), last_step()))


def test_a_prompted_sample_is_extended_and_no_text_is_paid_for_twice(tmp_path, capsys):
    with chat_server(answer) as server:
        model = chat(server, labels={"negative": "a complaint"}, token="the-secret-key")
        cost = estimate(DATA, model=model, sample=10, cache=tmp_path)
        assert (cost.calls, cost.tokens > 0, server.requests) == (10, True, [])
        small = run(model, sample=10, cache=tmp_path)
        assert (small.scored, small.no_prediction, len(server.requests)) == (10, 30, 10)
        assert "10 calls" in capsys.readouterr().err and any("sample of 10" in each for each in small.warnings)
        assert "a complaint" in prompt_of(server.requests[0]) and "positive" in prompt_of(server.requests[0])
        assert server.requests[0].headers["authorization"] == "Bearer the-secret-key"

        whole = run(model, pd.concat([DATA, DATA], ignore_index=True), cache=tmp_path)
        assert (whole.scored, whole.invalid, len(server.requests)) == (80, 2 * DENTISTS, 40)
        assert run(model, cache=tmp_path, mapping={"I can't say.": "negative"}).invalid == 0
        assert len(server.requests) == 40
        run(model, sample=5, cache=tmp_path, ignore_cache=True)
        assert len(server.requests) == 45


def test_an_interrupted_prompt_resumes_from_the_users_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("seal_platform.notebook.asking.user_cache_path", lambda name: tmp_path / name)
    refusal = (401, {"error": {"message": "The key has run out."}})
    with chat_server(lambda prompt: refusal if len(server.requests) == 8 else answer(prompt)) as server:
        with pytest.raises(RunError, match="run out"):
            run(chat(server, concurrency=1))
        assert (run(chat(server)).scored, len(server.requests)) == (40, 41)


def test_a_prompt_is_made_for_pairs_with_several_labels(tmp_path):
    data = pd.DataFrame({"a": ["one", "two"], "b": ["first", "second"], "label": [["x", "y"], ["y"]]})
    with chat_server(lambda prompt: json.dumps({"x": "first" in prompt, "y": True})) as server:
        assert run(chat(server), data, text=("a", "b"), mode="multi", cache=tmp_path).accuracy == 1


@pytest.mark.models
def test_an_nli_model_points_to_zero_shot_which_takes_the_datas_labels(tmp_path):
    folder = save_tiny_model(tmp_path, labels=NLI_LABELS)
    data = pd.DataFrame({"text": ["the food", "it is slow", "not fine"], "label": ["good", "bad", "bad"]})
    with pytest.raises(BadInput, match='kind="zero_shot"'):
        run(folder, data)
    expected = load_predictor(ModelSpec(folder, "zero_shot", labels={"bad": "", "good": ""})).predict(list(data.text))
    predicted = run(ModelSpec(folder, "zero_shot"), data).rows.sort_index().predicted
    assert predicted.tolist() == [max(one.scores, key=one.scores.get) for one in expected.predictions]
    assert run(ModelSpec(folder, "zero_shot", labels=["good", "bad"]), data, label=None).labels.shape[0] == 2


@pytest.mark.parametrize(("model", "sample", "message"), [(None, 5, "data.sample"), (len, 0, "at least one row")])
def test_a_sample_needs_a_model_and_a_row(model, sample, message):
    with pytest.raises(BadInput, match=message):
        run(model, sample=sample)


def test_a_function_may_answer_with_booleans_or_a_table_of_probabilities():
    data = DATA.assign(label=DATA.label == "positive")
    truth = data.set_index("text").label
    assert analyze(data, model=lambda texts: truth[texts].to_numpy(), embedding="tfidf").accuracy == 1

    def table(texts):
        return truth[texts].to_frame("positive").assign(negative=~truth[texts]).astype(float)

    assert analyze(DATA, model=table, embedding="tfidf").accuracy == 1
