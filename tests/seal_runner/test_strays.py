"""Answers that are no label: which they are, and what the gate makes of them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_runner.labels import label_finder
from seal_runner.strays import MOST_NAMED, OTHER_ANSWERS, find_strays, name_answers
from tests.support.runner import LABELS, TEXTS, run_suite, write_lines, write_suite

REFUSAL = "I can't help with that."


def answering(folder, *answers, texts=TEXTS):
    lines = [{"input": text, "label": answer} for text, answer in zip(texts, answers, strict=True)]
    return "--predictions", write_lines(folder / "predictions.jsonl", lines), "--json"


@pytest.mark.parametrize(
    ("answer", "labels", "label"),
    [
        ("Offensive.", "offensive not-offensive", "offensive"),
        (' **"Not offensive"**!\n', "offensive not-offensive", "not-offensive"),
        ("- sci-tech", "Sci/Tech World", "Sci/Tech"),
        ("「正面」。", "正面 负面", "正面"),
        ("c++.", "C C++ C#", "C++"),
        ("1.", "1 -1", "1"),
        ("-1.", "1 -1", "-1"),
        ("a-", "A A-", "A-"),
        ("C#", "C Java", None),
        ("-1", "1 2", None),
        (".5", "5 6", None),
        (">50K", "<=50K other", None),
        (":(", ":) meh", None),
        ("Very offensive", "offensive not-offensive", None),
    ],
)
def test_an_answer_is_matched_despite_case_and_punctuation_and_nothing_else(answer, labels, label):
    assert label_finder(labels.split())(answer) == label


@pytest.mark.parametrize(
    ("counts", "labels", "strays"),
    [
        ({"negative": 400, "positive": 400, "neutral": 200, "kiwi": 9}, LABELS, ["kiwi"]),
        ({"negative": 300, "positive": 300, "unsure": 200, REFUSAL: 300}, LABELS, [REFUSAL, "unsure"]),
        ({"0": 400, "1": 400, "kiwi": 1, REFUSAL: 2000}, LABELS, [REFUSAL, "kiwi"]),
        ({"cat": 1, "dog": 1}, LABELS, []),
        ({"cat": 400, "dog": 400, "fox": 4, "kiwi": 1}, [], ["kiwi"]),
        ({f"intent_{n}": 1 + n % 5 for n in range(77)}, [], []),
    ],
)
def test_a_class_reads_like_a_name_and_recurs(counts, labels, strays):
    assert list(find_strays(counts, labels)) == strays


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_thousand_different_answers_get_few_names(repeats):
    names = name_answers({f"zib{n}": repeats for n in range(1000)}, LABELS, kept=["ZIB999"])
    assert len(set(names.values())) == MOST_NAMED + 2
    assert (names["zib998"], names["zib999"]) == (OTHER_ANSWERS, "ZIB999")


@given(st.dictionaries(st.text(st.characters(), max_size=300), st.integers(1, 9), max_size=5))
def test_any_answer_gets_a_short_printable_name(counts):
    for name in name_answers(counts, LABELS).values():
        assert 0 < len(name) <= 120 and name.replace("\u200c", "").replace("\u200d", "").isprintable()


def test_strays_fail_their_cases_are_listed_and_can_be_mapped(tmp_path):
    suite, model = write_suite(tmp_path), answering(tmp_path, "Negative.", "Meh", "no\0" * 100_000, "meh.")
    done = run_suite(suite, *model)
    assert (done.json["invalid"], done.json["tests"][0]["failures"]) == (3, 3)
    assert list(done.json["strays"].values()) == [2, 1] and len(done.out) < 10_000
    assert any("“Meh” (2)" in note for note in done.json["notes"])
    mapped = run_suite(suite, *model, "--label-map", "meh=negative").json
    assert (mapped["invalid"], mapped["tests"][0]["failures"]) == (1, 2)
    rest = run_suite(suite, *model, "--label-map", "meh=", "--label-map", f"{OTHER_ANSWERS}=positive").json
    assert (rest["strays"], rest["tests"][0]["failures"]) == ({"meh": 2}, 2)


def test_another_set_of_labels_is_asked_about_and_refusals_are_not(tmp_path):
    asked = run_suite(write_suite(tmp_path), *answering(tmp_path, "bad", "good", "good", REFUSAL))
    assert asked.status == 2 and 'Unknown label from the model: ["bad", "good"]' in asked.err
    assert run_suite(tmp_path, *answering(tmp_path, *[REFUSAL] * 4)).json["invalid"] == 4


@pytest.mark.parametrize("test", [{"kind": "inv"}, {"kind": "dir", "label": "positive", "direction": "down"}])
def test_refusing_is_no_way_to_pass_a_comparison_of_inputs(tmp_path, test):
    cases = [{"id": "both", "inputs": ["a", "b"]}, {"id": "second", "inputs": ["c", "d"]}]
    suite = write_suite(tmp_path, cases, [{"name": "main", **test}])
    done = run_suite(suite, *answering(tmp_path, REFUSAL, REFUSAL, "positive", REFUSAL, texts="abcd")).json
    assert (done["invalid"], done["tests"][0]["failures"]) == (3, 2)
    assert done["details"]["second"]["finding"] == "the answer is none of the labels"


def test_one_stray_among_probabilities_leaves_the_neutral_band_and_the_noise_rule_working(tmp_path):
    suite = write_suite(tmp_path, labels=["negative", "neutral", "positive"], gate={"rule": "noise"})
    scores = {text: {"negative": 0.9 - 0.8 * (label == "positive")} for text, label in TEXTS.items()}
    lines = [{"input": text, "scores": {**p, "positive": 1 - p["negative"]}} for text, p in scores.items()]
    flags = ["--neutral-band", "--predictions", tmp_path / "p.jsonl"]
    write_lines(tmp_path / "p.jsonl", lines)
    assert run_suite(suite, *flags, "--add-baseline").status == 0
    write_lines(tmp_path / "p.jsonl", [{"input": "not good", "label": REFUSAL}, *lines[1:]])
    done = run_suite(suite, *flags, "--json").json
    assert (done["invalid"], done["tests"][0]["newly_failing"]) == (1, ["not good"])
