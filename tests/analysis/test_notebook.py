import os
import subprocess
import sys

import pandas as pd
import pytest

from seal_platform.errors import BadInput
from seal_platform.notebook import analyze
from tests.support.clusters import topic_frame, topic_table


@pytest.fixture
def reviews():
    return topic_table(300).set_axis([f"r{row}" for row in range(300)])


def test_every_table_names_rows_by_the_datas_index(reviews):
    before = reviews.copy()
    result = analyze(reviews, embedding=topic_frame(300).embeddings)
    wrong = reviews.index[(reviews.p_positive > 0.5) != (reviews.label == "positive")]
    assert set(result.rows.index[: result.errors]) == set(wrong) == set(result.clusters.rows.explode())
    assert result.rows.cluster.count() == result.errors
    assert result.confusion.loc["negative", "positive"] == (reviews.label[wrong] == "negative").sum()
    assert result.labels.rows.sum() == 300
    weakest = result.slices.iloc[0]
    assert weakest.confirmed and reviews.text[weakest.rows].str.contains("dentist").all()
    assert result.tokens().token[0] == "dentist"
    assert (result.mislabels.suggested != result.mislabels.label).all()
    assert len(result.recluster(quantile=0.9, count=4).clusters) == 4 and result.d_max > 0
    pd.testing.assert_frame_equal(reviews, before)


def test_pairs_lists_of_labels_and_no_labels():
    data = pd.DataFrame({"a": ["x y", "z"], "b": ["one", "two"], "label": [[1, 2], []]})
    scores = pd.DataFrame({1: [0.9, 0.1], 2: [0.2, 0.1]})
    multi = analyze(data, text=("a", "b"), model=scores, embedding="tfidf", mode="multi")
    assert (multi.accuracy, multi.clusters.error_type[0], multi.rows.predicted[0]) == (0.5, "2 missed", ["1"])
    unlabelled = analyze(data, text="a", label=None, model=scores, embedding="tfidf")
    assert unlabelled.accuracy is None and unlabelled.mislabels.empty and unlabelled.slices.empty
    assert unlabelled.map.shape == (2, 2) and unlabelled.tokens().empty


def test_with_no_probabilities_a_baseline_is_fitted(reviews):
    result = analyze(reviews[["text", "label"]], embedding="tfidf")
    assert "baseline" in result.used["probabilities"] and result.accuracy == 1


def test_labels_that_do_not_match_need_a_mapping(reviews):
    renamed = reviews.rename(columns={"p_negative": "p_LABEL_0", "p_positive": "p_LABEL_1"})
    with pytest.raises(BadInput, match="mapping="):
        analyze(renamed, embedding="tfidf")
    mapped = analyze(renamed, embedding="tfidf", mapping={"LABEL_0": "negative", "LABEL_1": "positive"})
    assert mapped.errors == topic_frame(300).outcomes.errors


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": "body"}, "no column “body”"),
        ({"embedding": "final"}, "not an embedding"),
        ({"embedding": "text"}, "vector"),
    ],
)
def test_bad_input_is_named(reviews, options, message):
    with pytest.raises(BadInput, match=message):
        analyze(reviews, **options)


def test_a_prediction_column_is_the_model_and_its_blanks_are_left_out(reviews):
    predicted = reviews.p_positive.gt(0.5).map({True: "positive", False: "negative"})
    data = reviews[["text", "label"]].assign(prediction=predicted, confidence=78.9)
    result = analyze(data, embedding="tfidf")
    assert (result.errors, result.used["probabilities"]) == (topic_frame(300).outcomes.errors, "the given columns")
    data.loc[data.prediction != data.label, "prediction"] = None
    blanks = analyze(data, embedding="tfidf")
    assert (blanks.accuracy, blanks.no_prediction, blanks.scored) == (1, result.errors, 300 - result.errors)
    assert blanks.rows.predicted.isna().sum() == result.errors and "missing" in blanks.warnings[0]


def test_one_of_several_models_is_chosen_by_name(reviews):
    data = reviews[["text", "label"]].assign(old_prediction="positive", new_prediction=reviews.label)
    assert analyze(data, predictions="new", embedding="tfidf").accuracy == 1
    with pytest.raises(BadInput, match="It has: old, new"):
        analyze(data, predictions="newest", embedding="tfidf")


def test_a_mapping_holds_though_the_models_labels_are_spelled_as_the_datas(reviews):
    shouted = reviews.rename(columns={"p_negative": "p_NEGATIVE", "p_positive": "p_POSITIVE"})
    swapped = analyze(shouted, embedding="tfidf", mapping={"NEGATIVE": "positive", "POSITIVE": "negative"})
    assert swapped.errors == 300 - topic_frame(300).outcomes.errors
    assert swapped.warnings[0].startswith("Worse than chance")


def test_blank_texts_and_true_or_false_labels_stay_as_they_are():
    data = pd.DataFrame({"text": ["", "b", "c"], "label": [True, False, True], "p_True": [0.9, 0.2, 0.4]})
    result = analyze(data, embedding="tfidf")
    assert result.rows.sort_index().predicted.tolist() == ["True", "False", "False"]


def test_the_first_import_name_gives_the_same_function():
    import analysis.notebook

    assert analysis.notebook.analyze is analyze


def test_it_works_beside_a_users_own_analysis_module_and_needs_no_django(request, tmp_path, reviews):
    for name in ("analysis", "annotations", "suites"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('A file of the user’s shadowed the product.')")
    reviews.to_csv(tmp_path / "reviews.csv")
    script = (
        "import sys, pandas; from seal_platform.notebook import analyze; "
        "result = analyze(pandas.read_csv('reviews.csv'), embedding='tfidf'); "
        "result.slices, result.mislabels, result.clusters; sys.exit('django' in sys.modules)"
    )
    environment = {**os.environ, "PYTHONPATH": str(request.config.rootpath)}
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment).returncode == 0


def three_classes(labels):
    """Six rows of each label, of which the model gets five right."""
    answers = [labels[(row + (row < 3)) % 3] for row in range(18)]
    scores = {f"p_{label}": [0.8 if answer == label else 0.1 for answer in answers] for label in labels}
    return pd.DataFrame({"text": [f"note {row}" for row in range(18)], "label": labels * 6, **scores})


@pytest.mark.parametrize("mode", ["single", "any"])
@pytest.mark.parametrize(
    "labels",
    [["null", "valid", "void"], ["+", "-", "?"], ["😀", "😡", "meh"], ["[a]", "{b}", "c "], ["a, b", "b|c", "c;d"]],
)
def test_labels_that_the_model_spells_alike_are_taken_as_they_are(labels, mode):
    data = three_classes(labels)
    for model in (None, data.filter(like="p_")):
        result = analyze(data, model=model, embedding="tfidf", mode=mode)
        assert (result.errors, result.labels.rows.to_dict()) == (3, dict.fromkeys(labels, 6))


def test_columns_may_be_named_by_numbers_and_probabilities_may_be_true_or_false():
    data = three_classes([*"abc"]).rename(columns={"text": 0, "label": 1})
    data[2], data[["p_a", "p_b", "p_c"]] = data[0], data[["p_a", "p_b", "p_c"]] > 0.5
    assert analyze(data, text=(0, 2), label=1, embedding="tfidf").errors == 3


def test_the_table_of_labels_keeps_the_order_of_its_columns():
    columns = analyze(three_classes([*"abc"]), embedding="tfidf").labels.columns.tolist()
    assert columns == ["rows", "hits", "missed", "extra", "precision", "recall", "f1"]
