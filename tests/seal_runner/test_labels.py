import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_runner.errors import RunError
from seal_runner.labels import match_labels, parse_mapping


@pytest.mark.parametrize(
    ("model", "data", "expected"),
    [
        ("NEGATIVE POSITIVE", "positive negative", "negative positive"),
        ("NEGATIVE POSITIVE", "1 0", "0 1"),
        ("POSITIVE NEGATIVE", "0 1", "1 0"),
        ("NEGATIVE POSITIVE", "1 -1", "-1 1"),
        ("NEG NEU POS", "Positive Neutral Negative", "Negative Neutral Positive"),
        ("LABEL_0 LABEL_1 LABEL_2", "2 0 1", "0 1 2"),
        ("equivalent not_equivalent", "0 1", "1 0"),
        ("card-arrival Top_Up", "top_up card_arrival", "card_arrival top_up"),
    ],
)
def test_certain_matches(model, data, expected):
    match = match_labels(model.split(), data.split())
    assert match.certain
    assert list(match.mapping.values()) == expected.split()


@pytest.mark.parametrize(
    ("model", "data", "suggested"),
    [
        ("LABEL_0 LABEL_1", "positive negative", ["negative", "positive"]),
        ("NEGATIVE POSITIVE", "2 1", ["1", "2"]),
        ("NEGATIVE POSITIVE", "yes no", ["no", "yes"]),
        ("LABEL_0 LABEL_1 LABEL_2", "1 2 3", ["1", "2", "3"]),
        ("entailment neutral contradiction", "0 1 2", ["0", "1", "2"]),
        ("NEGATIVE POSITIVE", "0 1 2", [None, None]),
        ("NEGATIVE POSITIVE", "spam ham", [None, None]),
        ("NEGATIVE POSITIVE", "positive", [None, "positive"]),
        ("LABEL_0 LABEL_1", "0 1 2 3", ["0", "1"]),
    ],
)
def test_anything_else_is_asked_with_a_suggestion(model, data, suggested):
    match = match_labels(model.split(), data.split())
    assert not match.certain
    assert list(match.mapping.values()) == suggested


def test_a_label_that_the_model_lacks_is_reported():
    match = match_labels(["NEGATIVE", "POSITIVE"], ["negative", "neutral", "positive"])
    assert match.certain
    assert match.unreached == ["neutral"]


@given(st.lists(st.text(max_size=8), unique=True, max_size=5), st.lists(st.text(max_size=8), unique=True, max_size=5))
def test_a_match_invents_nothing(model, data):
    match = match_labels(model, data)
    assert list(match.mapping) == model
    assert set(match.mapping.values()) <= {None, *data}
    assert match_labels(model, model[::-1]).mapping == {label: label for label in model}


def test_mappings_are_parsed():
    assert parse_mapping(["LABEL_0=a=b", "LABEL_1="]) == {"LABEL_0": "a=b", "LABEL_1": None}
    with pytest.raises(RunError, match="MODEL_LABEL=DATA_LABEL"):
        parse_mapping(["positive"])
