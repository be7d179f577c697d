import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suites.methods.built_in_words import built_in_lists
from suites.methods.highlights import changed_words, filled_words, shortened
from suites.methods.perturbations import PERTURBATIONS, perturb


def changed(name, text):
    return [parts[0] for parts in perturb(name, (text,), random.Random(0))]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("punctuation", "Fine!!", ["Fine"]),
        ("punctuation", "Fine", ["Fine."]),
        ("case", "Fine", ["fine", "FINE"]),
        ("contractions", "I am sure it is not bad.", ["I'm sure it isn't bad."]),
        ("contractions", "It’s fine, we won't go.", ["It is fine, we will not go."]),
        ("negation", "The soup was good.", ["The soup was not good."]),
        ("negation", "The soup wasn't good.", ["The soup was good."]),
        ("negation", "I loved the soup.", ["I did not love the soup."]),
        ("negation", "I won't return.", ["I will return."]),
        ("add_negative", "Fine", ["Fine. What a waste of time."]),
    ],
)
def test_what_a_perturbation_makes(name, text, expected):
    assert changed(name, text) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("typos", "ok so @somebody https://example.com/page"),
        ("punctuation", "See https://example.com/page"),
        ("case", "123 好"),
        ("contractions", "I have a car, and it's been what it is."),
        ("contractions", "Isn't it odd?"),
        ("names", "In May we ate at Taco Bell in St. Louis."),
        ("places", "We drove through New Mexico."),
        ("numbers", "5 stars, 10/10, 100% and 1 tip at 7:30 for $4.50"),
        ("negation", "It was good but slow."),
        ("negation", "Is it good?"),
        ("negation", "Nothing was good."),
    ],
)
def test_an_input_that_does_not_fit_is_skipped(name, text):
    assert changed(name, text) == []


def test_a_typo_swaps_two_letters():
    (text,) = changed("typos", "a wonderful day")
    assert sorted(text) == sorted("a wonderful day")
    assert sum(a != b for a, b in zip(text, "a wonderful day", strict=True)) == 2


def test_a_name_changes_at_every_mention_and_keeps_its_gender():
    versions = perturb("names", ("Is Sarah in?", "Where is Sarah's desk?"), random.Random(0))
    assert len(versions) == 2
    for first, second in versions:
        name = first.split()[1]
        assert name in built_in_lists()["woman"].words and second == f"Where is {name}'s desk?"


def test_a_name_that_may_be_the_answer_is_left_alone():
    assert perturb("names", ("Sarah is a nurse.", "Who is a nurse?"), random.Random(0), question_answering=True) == []


def test_typos_go_in_the_question_and_added_sentences_in_the_context():
    parts = ("Sarah teaches.", "Which person teaches?")
    assert perturb("typos", parts, random.Random(0), question_answering=True)[0][0] == parts[0]
    assert perturb("add_irrelevant", parts, random.Random(0), question_answering=True)[0][1] == parts[1]
    assert perturb("typos", parts, random.Random(0), part="first", question_answering=True)[0][1] == parts[1]


def test_places_numbers_and_swaps():
    assert {text.removeprefix("Off to ") for text in changed("places", "Off to Chicago")} < set(
        built_in_lists()["city"].words
    )
    numbers = [int(text.split()[0]) for text in changed("numbers", "20 minutes for 20.5 miles")]
    assert numbers and all(16 <= number <= 24 and number != 20 for number in numbers)
    assert all(text.endswith("20.5 miles") for text in changed("numbers", "20 minutes for 20.5 miles"))
    assert perturb("swap", ("a", "b"), random.Random(0)) == [("b", "a")]


@given(st.text() | st.text("İit'’s n\n.IS"), st.text())
def test_a_perturbation_never_returns_its_input_and_highlights_lose_nothing(first, second):
    for name in PERTURBATIONS:
        for parts in perturb(name, (first, second), random.Random(0), part="both"):
            assert parts != (first, second) and len(parts) == 2
            assert "".join(stretch.text for stretch in changed_words(parts[0], [first])) == parts[0]


def test_highlights_mark_the_changed_and_the_filled_words():
    def marked(stretches):
        return [text.strip() for text, mark in stretches if mark]

    assert marked(changed_words("We flew to Dallas on tiem.", ["We flew to Chicago on time."])) == ["Dallas", "tiem"]
    assert marked(filled_words("Good food, goodness", ["good", ""])) == ["Good"]
    sentence = "It's the end of the day and the start of the night. "
    assert set(marked(changed_words(sentence.replace("It's", "It is") * 30, [sentence * 30]))) == {"It is"}
    long = shortened(changed_words("word " * 500 + "tpyo", ["word " * 500 + "typo"]))
    assert marked(long) == ["tpyo"] and len(long[0].text) < 200
