import subprocess
import sys

import pandas as pd
import pytest

from analysis.notebook import analyze
from seal_platform.errors import BadInput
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


def test_it_needs_no_django(request):
    script = "import sys, analysis.notebook; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=request.config.rootpath).returncode == 0
