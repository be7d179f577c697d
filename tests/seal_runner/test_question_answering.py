import json

import pytest

from seal_runner.adapters.question_answering import QuestionAnswerer
from seal_runner.errors import RunError
from seal_runner.judge import normalise_answer

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def model():
    return QuestionAnswerer("distilbert/distilbert-base-cased-distilled-squad")


def best(scores):
    return max(scores, key=scores.get)


def test_it_answers_squad_questions(model, shared_data):
    articles = json.loads(next((shared_data / "xquad").glob("*.json")).read_text(encoding="utf-8"))["data"]
    short = sorted((p for article in articles for p in article["paragraphs"]), key=lambda p: len(p["context"]))[:8]
    asked = [(p["context"], p["qas"][0]) for p in short]
    answers = model.scores([(context, qa["question"]) for context, qa in asked])
    right = [
        normalise_answer(best(scores)) == normalise_answer(qa["answers"][0]["text"])
        for scores, (_, qa) in zip(answers, asked, strict=True)
    ]
    assert sum(right) >= 6
    assert all(0 < sum(scores.values()) <= 1.001 for scores in answers)


def test_an_answer_beyond_the_first_window_is_found_whole(model):
    context = "The sky was grey that day. " * 60 + "The key was hidden by Przemysław."
    assert best(model.scores([(context, "Who hid the key?")])[0]) == "Przemysław"


def test_odd_inputs(model):
    assert model.scores([("", "Who?")]) == [{"": 1.0}] and model.scores([]) == []
    with pytest.raises(RunError, match="list of two strings"):
        model.scores(["Who?"])
    with pytest.raises(RunError, match="extractive question answering"):
        QuestionAnswerer("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
