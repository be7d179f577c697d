"""What another model's run adds to the ranking of suspect labels: `python -m benchmarks.evidence`.

It ranks 3,000 rows of NoisyAG-News, whose wrong labels are real. The strong model is a logistic regression that learns
the true labels of the other 7,000. The embedding is TF-IDF, so no model is loaded.
"""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks import noisy_labels
from seal_analysis.mislabels.evidence import ModelScores
from seal_analysis.mislabels.ranking import rank_mislabels

ROWS, REVIEWS = 3000, 300


def main() -> None:
    news, random = noisy_labels.news("tfidf"), np.random.default_rng(0)
    data, true = news.first(ROWS), news.true.argmax(axis=1)
    words = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(news.texts)
    strong = LogisticRegression(C=10, max_iter=400).fit(words[ROWS:], true[ROWS:]).predict_proba(words[:ROWS])
    accuracy = (strong.argmax(axis=1) == true[:ROWS]).mean()
    print(f"{data.wrong.sum()} wrong labels. The strong model is right on {accuracy:.1%} of the rows.")
    one_hot, frame = np.eye(strong.shape[1]), data.frame()
    labels_only, guesses = one_hot[strong.argmax(axis=1)], one_hot[random.integers(len(one_hot), size=ROWS)]

    def sampled(scores: np.ndarray, size: int) -> np.ndarray:
        return np.where((random.permutation(ROWS) < size)[:, None], scores, np.nan)

    for name, runs in {
        "no other run": [],
        "strong": [strong],
        "strong, labels only": [labels_only],
        "strong, on 1,000 rows": [sampled(strong, 1000)],
        "strong, labels only, on 1,000 rows": [sampled(labels_only, 1000)],
        "strong, labels only, on 100 rows": [sampled(labels_only, 100)],
        "random labels": [guesses],
        "random labels, on 100 rows": [sampled(guesses, 100)],
        "random labels, on 20 rows": [sampled(guesses, 20)],
        "always one label": [one_hot[np.zeros(ROWS, int)]],
        "strong, beside random labels": [strong, guesses],
        "a copy of the given labels, on 1,000 rows": [sampled(data.given.astype(float), 1000)],
    }.items():
        ranking = rank_mislabels(frame, [ModelScores(str(place), scores) for place, scores in enumerate(runs)])
        precision = average_precision_score(data.wrong, ranking.log_odds)
        found = data.wrong[ranking.order[:REVIEWS]].sum()
        print(f"{name:<44} average precision {precision:.3f}, {found} errors in {REVIEWS} reviews", flush=True)


if __name__ == "__main__":
    main()
