"""Simpler ways to find weak slices. Each gives row masks, best first."""

import numpy as np
from scipy.stats import binom
from sklearn.cluster import KMeans

from seal_analysis.clustering import ClusterOptions, high_loss_rows, importance, paper_clusters
from seal_analysis.frame import Frame
from seal_analysis.slices.scan import log_likelihood_ratio_against_average


def largest_clusters(frame: Frame) -> list[np.ndarray]:
    outcomes, options = frame.outcomes, ClusterOptions()
    clusters = paper_clusters(high_loss_rows(outcomes, options), outcomes, frame.embeddings, options)
    clusters.sort(key=lambda rows: (-len(rows), importance(rows, outcomes)))
    return [np.isin(np.arange(len(frame)), rows) for rows in clusters[:5]]


def widened_clusters(frame: Frame) -> list[np.ndarray]:
    """Each of the largest clusters, widened to its nearest thirtieth of the rows."""
    nearness = [frame.embeddings @ frame.embeddings[mask].mean(axis=0) for mask in largest_clusters(frame)]
    return [near >= np.quantile(near, 29 / 30) for near in nearness]


def split_half(frame: Frame, rng: np.random.Generator) -> list[np.ndarray]:
    """Propose error centroids and words on one half, and rank them by a test on the other."""
    wrong, terms = frame.outcomes.wrong, frame.terms
    first = rng.random(len(frame)) < 0.5
    totals = int((wrong & first).sum()), int(first.sum())
    proposed = []
    for count in (4, 8, 16, 32):
        kmeans = KMeans(count, n_init=1, random_state=0).fit(frame.embeddings[wrong & first])
        for centre in kmeans.cluster_centers_:
            near = frame.embeddings @ centre
            order = np.argsort(-near[first])[: totals[1] // 4]
            ratios = log_likelihood_ratio_against_average(
                wrong[first][order].cumsum(), np.arange(1, len(order) + 1), *totals
            )
            radius = 15 + int(ratios[15:].argmax())
            proposed.append((ratios[radius], near >= near[first][order[radius]]))
    sizes, errors = (terms.matrix.T @ rows.astype(np.float32) for rows in (first, first & wrong))
    ratios = log_likelihood_ratio_against_average(errors, sizes, *totals) * (terms.is_word & (sizes >= 10))
    proposed += [(ratios[word], terms.matrix[:, word].toarray().ravel() > 0) for word in np.argsort(-ratios)[:20]]
    kept: list[np.ndarray] = []
    for _, mask in sorted(proposed, key=lambda pair: -pair[0]):
        if len(kept) < 20 and all((mask & other).sum() <= 0.5 * (mask | other).sum() for other in kept):
            kept.append(mask)
    p = [binom.sf((mask & wrong & ~first).sum() - 1, (mask & ~first).sum(), wrong[~first].mean()) for mask in kept]
    return [kept[at] for at in np.argsort(p)]
