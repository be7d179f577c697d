import csv
import json
from dataclasses import asdict

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from nltk.metrics import AnnotationTask, jaccard_distance, masi_distance
from sklearn.metrics import cohen_kappa_score

from annotations.methods import alpha as alpha_module
from annotations.methods import label_sets
from annotations.methods.agreement import fitting_levels, headline, report
from annotations.methods.alpha import Alpha
from annotations.methods.answers import AnswerTable
from annotations.methods.kappa import cohen_kappas, confused_labels, fleiss_kappa
from annotations.methods.label_alpha import alpha_per_label


def table_of(*items):
    """Each item is a list of answers, one per person: a string of one-letter labels, or None for a skip."""
    return AnswerTable.of(
        (item, person, labels)
        for item, answers in enumerate(items)
        for person, labels in enumerate(answers)
        if labels is not None
    )


def read(path):
    with path.open(encoding="utf-8") as file:
        return AnswerTable.of((row["item"], row["annotator"], row["label"].split("|")) for row in csv.DictReader(file))


def grids(answer):
    return st.lists(st.lists(st.none() | answer, min_size=4, max_size=4), min_size=2, max_size=12)


SINGLE = st.sampled_from("abcd")
SETS = st.frozensets(SINGLE, min_size=1)


def test_textbook_values(shared_data):
    table = read(shared_data / "agreement" / "krippendorff_4x12.csv")
    assert headline(table, "nominal").alpha == pytest.approx(0.74342, abs=1e-5)
    assert headline(table, "ordinal").alpha == pytest.approx(0.81539, abs=1e-5)
    assert fleiss_kappa(read(shared_data / "agreement" / "fleiss_1971.csv")) == pytest.approx(0.43024, abs=1e-5)


@given(grids(SINGLE), st.sampled_from(["nominal", "ordinal"]))
def test_alpha_equals_the_krippendorff_package(grid, level):
    table = table_of(*grid).comparable()
    assume(len(table.values) > 1)
    data = np.array([[np.nan if label is None else ord(label) for label in item] for item in grid]).T
    assert Alpha(table, level).value == pytest.approx(krippendorff.alpha(data, level_of_measurement=level))


@given(grids(SETS), st.sampled_from([("masi", masi_distance), ("jaccard", jaccard_distance)]))
def test_alpha_on_sets_equals_nltk(grid, metric):
    table = table_of(*grid).comparable()
    assume(len(table.values) > 1)
    data = [(person, item, labels) for item, row in enumerate(grid) for person, labels in enumerate(row) if labels]
    assert Alpha(table, metric[0]).value == pytest.approx(AnnotationTask(data, metric[1]).alpha())


@given(grids(st.frozensets(SINGLE)))
def test_alpha_per_label_equals_the_krippendorff_package(grid):
    for label, value in alpha_per_label(table_of(*grid).comparable()).items():
        if value is not None:
            data = np.array([[np.nan if labels is None else label in labels for labels in item] for item in grid]).T
            assert value == pytest.approx(krippendorff.alpha(data.astype(float), level_of_measurement="nominal"))


@given(st.lists(st.tuples(SINGLE, SINGLE), min_size=2, max_size=20))
def test_kappas_equal_scikit_learn_and_nltk(pairs):
    table = table_of(*pairs)
    assume(len(table.values) > 1)
    assert cohen_kappas(table, [0, 1])[0][0, 1] == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    data = [(person, item, label) for item, pair in enumerate(pairs) for person, label in enumerate(pair)]
    assert fleiss_kappa(table) == pytest.approx(AnnotationTask(data).pi())


@settings(max_examples=20)
@given(st.just([]) | grids(st.frozensets(SINGLE)))
def test_a_report_never_holds_nan(grid):
    table = table_of(*grid)
    result = report(table, fitting_levels(table, True), teams={0: "A", 1: "B"}, label_groups={"a": "x", "b": "x"})
    assert "NaN" not in json.dumps(asdict(result))


def test_undefined_cases_say_why():
    assert "two people" in headline(table_of(["a"], [None, "b"]), "nominal").meaning
    same = headline(table_of("aa", "aa"), "nominal")
    assert (same.alpha, same.alpha_interval, same.raw_agreement) == (None, None, 1)
    assert "same answer" in same.meaning


def test_high_raw_agreement_with_zero_alpha_is_explained():
    result = headline(table_of(*["aa"] * 9, "ab"), "nominal")
    assert result.alpha == pytest.approx(0)
    assert (result.grade, result.chance_agreement) == ("lopsided", pytest.approx(0.95**2 + 0.05**2))
    assert "90% of the time, but 95% of the answers are “a”" in result.meaning


def test_a_weak_alpha_on_balanced_labels_is_not_blamed_on_a_common_answer():
    result = headline(table_of(*["aa", "bb"] * 20, *["ab"] * 9), "nominal")
    assert (result.raw_agreement > 0.8, result.grade) == (True, "weak")
    assert result.meaning.startswith("People often differ")


def test_alpha_is_not_clamped():
    assert headline(table_of("yn", "ny"), "nominal").alpha == pytest.approx(-0.5)


def test_order_of_ticking_and_none_of_these_agree():
    assert headline(table_of(["ab", "ba"], ["", ""], ["c", "c"]), "masi").alpha == 1


def test_a_report_finds_the_odd_person_the_confused_labels_and_the_coarse_level():
    table = table_of(*["aab", "bba", "ccc", "ddd"] * 5)
    teams = {item: "hard" if item % 4 < 2 else "easy" for item in table.items}
    result = report(table, ["nominal"], teams=teams, label_groups={"a": "x", "b": "x"})
    assert min(result.per_person, key=lambda person: person.alpha).person == 2
    assert result.confused == [("a", "b", 20)]
    assert result.coarse.alpha == result.per_group["easy"].alpha == 1
    assert result.per_group["hard"].alpha < 0


def test_a_label_that_both_gave_is_not_a_confusion():
    assert confused_labels(table_of(["ab", "ac"], ["a", "ab"])) == [("b", "c", 1)]


def noisy_table(random, items, labels=3, size=1):
    truth = random.integers(labels, size=(items, 1, size))
    said = np.where(random.random((items, 3, size)) < 0.7, truth, random.integers(labels, size=(items, 3, size)))
    return table_of(*said.astype(str).tolist())


def test_the_interval_covers_the_true_alpha(monkeypatch):
    monkeypatch.setattr(alpha_module, "RESAMPLES", 100)
    random = np.random.default_rng(0)
    intervals = [Alpha(noisy_table(random, 80), "nominal").interval() for _ in range(60)]
    assert np.mean([low <= 0.7**2 <= high for low, high in intervals]) >= 0.85
    assert np.mean([high - low for low, high in intervals]) < 0.3


def test_the_paths_for_large_inputs_change_nothing(monkeypatch):
    table = noisy_table(np.random.default_rng(0), 300, labels=8, size=3)
    exact = headline(table, "masi")
    monkeypatch.setattr(alpha_module, "BLOCK", 2000)
    monkeypatch.setattr(label_sets, "BLOCK", 200)
    monkeypatch.setattr(label_sets, "MOST_SUBSETS", 0)
    monkeypatch.setattr(alpha_module, "EXACT_BOOTSTRAP_VALUES", 0)
    fast = headline(table, "masi")
    assert fast.alpha == pytest.approx(exact.alpha)
    assert fast.alpha_interval == pytest.approx(exact.alpha_interval, abs=0.005)
