import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, f1_score
from sklearn.neighbors import KNeighborsClassifier

from seal_analysis.clustering import ClusterOptions, cluster_rows, default_quantile, error_type, high_loss_rows
from seal_analysis.matching import count_matches
from seal_analysis.outcomes import compute_outcomes
from seal_analysis.projection import project
from seal_analysis.scores import confusions, summarise
from seal_analysis.stability import d_max, measure_stability
from seal_analysis.tokens import over_represented
from seal_platform.errors import BadInput
from tests.support.clusters import topic_frame


def clusters_of(frame, **choices):
    options = ClusterOptions(**choices)
    return cluster_rows(high_loss_rows(frame.outcomes, options), frame.outcomes, frame.embeddings, options)


def random_outcomes(rows, labels, mode, seed=0):
    random = np.random.default_rng(seed)
    names = [f"label {index}" for index in range(labels)]
    sizes = np.ones(rows, int) if mode == "single" else random.integers(0, 3, rows)
    label_sets = [list(random.choice(names, size, replace=False)) for size in sizes]
    return compute_outcomes(random.dirichlet(np.full(labels, 0.2), rows), label_sets, names, mode)


def test_clusters_are_small_and_keep_topics_and_error_types_apart():
    frame = topic_frame(1200)
    clusters = clusters_of(frame, quantile=0.85)
    assert sorted(np.concatenate(clusters)) == sorted(np.argsort(-frame.outcomes.loss)[:180])
    for rows in clusters:
        assert len(rows) < 25
        assert len(set(rows % 4)) == 1
        assert error_type(rows, frame.outcomes) in {(0, 1), (1, 0)}


def test_the_default_quantile_takes_in_the_errors():
    outcomes = topic_frame(300).outcomes
    assert (outcomes.high_loss(default_quantile(outcomes)) == outcomes.wrong).all()


def test_the_count_is_exact_and_clustering_can_be_off():
    frame = topic_frame()
    assert len(clusters_of(frame, count=7)) == 7
    assert sorted(error_type(rows, frame.outcomes) for rows in clusters_of(frame, enabled=False)) == [(0, 1), (1, 0)]


@pytest.mark.parametrize("choices", [{"quantile": 1}, {"quantile": float("nan")}, {"count": 0}])
def test_impossible_options_are_refused(choices):
    with pytest.raises(BadInput):
        ClusterOptions(**choices)


@settings(max_examples=25)
@given(st.integers(0, 150), st.integers(2, 30), st.sampled_from(["single", "any", "multi"]), st.integers(1, 40))
def test_any_rows_are_partitioned_even_if_many_are_copies(rows, labels, mode, distinct):
    outcomes = random_outcomes(rows, labels, mode)
    embeddings = np.eye(40, dtype=np.float32)[np.arange(rows) % distinct]
    tail = high_loss_rows(outcomes, ClusterOptions(quantile=0))
    clusters = cluster_rows(tail, outcomes, embeddings, ClusterOptions())
    assert sorted(row for cluster in clusters for row in cluster) == tail.tolist()
    assert all(0 < len(cluster) < 25 for cluster in clusters)


def test_rare_confusions_among_many_labels_are_pooled():
    outcomes = random_outcomes(200, 77, "single")
    embeddings = topic_frame(200).embeddings
    assert len(cluster_rows(np.arange(200), outcomes, embeddings, ClusterOptions())) < 30


def test_a_cluster_is_scored_over_its_whole_topic():
    frame = topic_frame(800)
    dentist_errors = np.flatnonzero(frame.outcomes.wrong & (np.arange(800) % 4 == 0))[:10]
    [(rows, errors)] = count_matches([dentist_errors], frame.outcomes, frame.embeddings)
    assert 60 < rows <= 200
    assert errors / rows == pytest.approx(0.5, abs=0.15)


def test_d_max_is_the_papers_formula_whatever_the_order():
    random = np.random.default_rng(0)
    first = random.normal(size=(5, 4))
    second = first + random.normal(0, 0.01, first.shape)
    norm = np.linalg.norm
    paper = max(min(norm(first[i] - second[j]) + norm(second[i] - first[j]) for j in range(5)) for i in range(5))
    assert d_max(first, second[::-1]) == pytest.approx(paper)


def test_real_topics_are_stable_and_noise_is_not():
    frame, options = topic_frame(error_rates=[0.2] * 4), ClusterOptions(count=8)
    real = measure_stability(clusters_of(frame, count=8), frame.outcomes, frame.embeddings, options)
    frame.embeddings = np.random.default_rng(0).normal(size=frame.embeddings.shape).astype(np.float32)
    noise = measure_stability(clusters_of(frame, count=8), frame.outcomes, frame.embeddings, options)
    assert min(real.scores) > 0.95 and np.mean(noise.scores) < 0.5
    assert real.d_max < noise.d_max / 2


def test_the_planted_word_is_the_most_over_represented():
    frame = topic_frame()
    tokens = over_represented(frame.terms, np.flatnonzero(frame.outcomes.wrong))
    assert (tokens[0].token, tokens[0].overall_share) == ("dentist", 0.25)
    assert "the dentist" not in [token.token for token in tokens]


def test_scores_match_scikit_learn():
    outcomes = random_outcomes(300, 5, "single")
    scores = summarise(outcomes)
    assert scores["macro_f1"] == pytest.approx(f1_score(outcomes.expected, outcomes.got, average="macro"))
    matrix = confusion_matrix(outcomes.expected, outcomes.got)
    assert all(matrix[int(cell.expected[-1]), int(cell.got[-1])] == cell.rows for cell in confusions(outcomes))
    multi = random_outcomes(300, 5, "multi")
    assert summarise(multi)["micro_f1"] == pytest.approx(f1_score(multi.truth, multi.predicted, average="micro"))


def test_rows_outside_the_sample_land_among_their_topic():
    frame = topic_frame(300)
    places = project(frame.embeddings, frame.outcomes.by_loss, landmarks=80)
    topics = np.arange(300) % 4
    assert KNeighborsClassifier().fit(places[:150], topics[:150]).score(places[150:], topics[150:]) > 0.95


@pytest.mark.parametrize("rows", [1, 2, 9])
def test_a_few_identical_rows_still_get_a_map(rows):
    places = project(np.ones((rows, 1), dtype=np.float32), np.arange(rows))
    assert places.shape == (rows, 2) and ((places >= 0) & (places <= 1)).all()
