"""Finding wrong labels with no pretrained judge, beside cleanlab on the same embedding.

python -m benchmarks.mislabels [news imdb planted coverage scale] [--embedding NAME]
"""

import argparse
import time

import numpy as np
from cleanlab.multilabel_classification.rank import get_label_quality_scores as multi_label_quality
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

from benchmarks import noisy_labels
from benchmarks.judged import judged
from benchmarks.noisy_labels import Noisy, Review
from benchmarks.parts import run_parts
from benchmarks.planted import add_embedding_flag
from seal_analysis.frame import Frame
from seal_analysis.mislabels.true_score import default_audit_size, draw_audit, estimate_accuracy

REVIEWS = 1000


def logistic_regression(data: Noisy) -> np.ndarray:
    """Out-of-sample probabilities from the embeddings, as cleanlab's text tutorial makes them."""
    model, folds = LogisticRegression(max_iter=400), KFold(5, shuffle=True, random_state=0)
    if data.multi:
        return cross_val_predict(
            OneVsRestClassifier(model), data.embeddings, data.given, cv=folds, method="predict_proba"
        )
    return cross_val_predict(model, data.embeddings, data.given.argmax(axis=1), cv=folds, method="predict_proba")


def cleanlab_doubt(data: Noisy) -> np.ndarray:
    """With the data's own model if it has one, and else with the logistic regression."""
    probabilities = logistic_regression(data) if data.probabilities is None else data.probabilities
    if data.multi:
        return -multi_label_quality([np.flatnonzero(row).tolist() for row in data.given], probabilities)
    return -get_label_quality_scores(data.given.argmax(axis=1), probabilities)


def compare(name: str, ours: float, theirs: float, digits: int = 3) -> None:
    print(f"{name:<62} SEAL {ours:>6.{digits}f}   cleanlab {theirs:>6.{digits}f}   {ours / theirs:.2f}×", flush=True)


def news(embedding: str | None) -> None:
    data = noisy_labels.news(embedding)
    (frame, ranking), theirs, wrong = data.ranked(), cleanlab_doubt(data), data.wrong
    compare("noisy_news: average precision", *(average_precision_score(wrong, s) for s in (ranking.log_odds, theirs)))
    found = wrong[np.argsort(-theirs)[:REVIEWS]].sum()
    compare(f"noisy_news: errors in {REVIEWS:,} reviews, first ranking", wrong[ranking.order[:REVIEWS]].sum(), found, 0)
    alone = Review(frame, ranking, np.empty(0, int)).run(wrong, REVIEWS)
    compare("  re-ranked from verdicts, no audit", wrong[alone.reviewed].sum(), found, 0)
    disputes = logistic_regression(data).argmax(axis=1) != data.given.argmax(axis=1)
    audits = [draw_audit(np.arange(len(wrong)), disputes, default_audit_size(len(wrong)), seed) for seed in range(5)]
    counts = [wrong[Review(frame, ranking, audit).run(wrong, REVIEWS).reviewed].sum() for audit in audits]
    compare(
        f"  with the default audit among them ({min(counts)} to {max(counts)} in 5 draws)", np.mean(counts), found, 0
    )
    left = wrong[np.setdiff1d(alone.rows, alone.reviewed)].sum()
    print(f"  errors left in the queue: {alone.plan.errors_left:.0f} estimated, {left} in truth")
    print(f"  errors before any review: {ranking.chance.sum():.0f} estimated, {wrong.sum()} in truth")


def imdb(embedding: str | None) -> None:
    data, rows = noisy_labels.imdb(embedding)
    doubts = (data.ranked()[1].log_odds, cleanlab_doubt(data))
    precisions = (average_precision_score(data.wrong[rows], doubt[rows]) for doubt in doubts)
    compare(f"imdb: average precision on the {len(rows):,} reviewed rows", *precisions)


def planted(embedding: str | None) -> None:
    for name, data in noisy_labels.planted(embedding):
        ranking = data.ranked()[1]
        precisions = (average_precision_score(data.wrong, doubt) for doubt in (ranking.log_odds, cleanlab_doubt(data)))
        compare(name, *precisions)
        warned = "; warned of in-sample predictions" if ranking.in_sample else ""
        print(f"  errors: {ranking.chance.sum():.0f} estimated, {data.wrong.sum()} planted{warned}")


def coverage(embedding: str | None, runs: int = 200, reviews: int = 400) -> None:
    """Each run draws a new audit. People review some ranked rows and then the rest of the audit, as advised.

    On the news, the pretrained judge's word arrives halfway through each review.
    """
    unmodelled = noisy_labels.news(embedding).first(3000)
    for name, data in (
        ("noisy_news, 3,000 rows", unmodelled.with_model(logistic_regression(unmodelled))),
        ("yelp, 5% flipped, DistilBERT", noisy_labels.yelp(embedding)),
    ):
        frame, ranking = data.ranked()
        later = judged(data, frame, 600) if name.startswith("noisy_news") else ranking
        before, rows = frame.outcomes.wrong, np.arange(len(frame))
        after = ~(frame.outcomes.predicted & data.true).any(axis=1)
        truth, estimates, corrected = 1 - after.mean(), [], []
        for seed in range(runs):
            audit = draw_audit(rows, before, default_audit_size(len(rows)), seed)
            verdicts = 1 + (seed * 37) % reviews
            review = Review(frame, ranking, audit).run(data.wrong, verdicts // 2, step=100)
            review.revised(later).run(data.wrong, verdicts, step=100)
            reviewed = np.isin(rows, review.reviewed) | np.isin(rows, audit)
            estimate = estimate_accuracy(
                wrong_before=before,
                wrong_after=after,
                left_out=rows < 0,
                reviewed=reviewed,
                sample=np.isin(rows, review.unreached()),
            )
            assert estimate is not None
            estimates.append((estimate.accuracy, estimate.low, estimate.high))
            corrected.append(1 - np.where(reviewed, after, before).mean())
        middle, low, high = np.transpose(estimates)
        print(
            f"{name}: true accuracy {truth:.3f}; original {1 - before.mean():.3f}, corrected {np.mean(corrected):.3f}, "
            f"estimated {middle.mean():.3f}; the interval (mean width {np.mean(high - low):.3f}) covers it in "
            f"{np.mean((low <= truth) & (truth <= high)):.1%} of {runs} runs",
            flush=True,
        )


def scale(embedding: str | None) -> None:
    """Each row joins halves of two news items of one class, so that all texts differ."""
    source, seconds = noisy_labels.news(embedding), []
    for rows in (10_000, 100_000):
        data = source.blended(rows)
        frame: Frame = data.frame()
        _ = frame.terms  # The analysis has indexed the words by the time that it ranks the labels.
        start = time.process_time()
        ranking = data.ranked(frame)[1]
        seconds.append(time.process_time() - start)
        precision = average_precision_score(data.wrong, ranking.log_odds)
        print(f"{rows:,} rows: {seconds[-1]:.1f} CPU seconds, average precision {precision:.3f}", flush=True)
    print(f"Ten times the rows take {seconds[1] / seconds[0]:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_embedding_flag(parser)
    run_parts(parser, [news, imdb, planted, coverage, scale])


if __name__ == "__main__":
    main()
