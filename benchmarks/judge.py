"""What a pretrained judge adds to the ranking of suspect labels: `python -m benchmarks.judge [PART ...]`.

Every part uses the product's own settings. The first run takes about an hour, nearly all of it in the judge.
"""

import argparse
from dataclasses import replace

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks import noisy_labels
from benchmarks.judged import RELEASED, judged, log_odds_at
from benchmarks.mislabels import REVIEWS, cleanlab_doubt
from benchmarks.noisy_labels import Noisy, Review
from benchmarks.parts import run_parts
from benchmarks.planted import add_embedding_flag
from seal_analysis.mislabels.ranking import Ranking
from seal_analysis.mislabels.weighing import sigmoid

# The site's default, and fewer for the parts that have no target.
ROWS, FEWER_ROWS = 3000, 1000
BANDS = ((0.9, 1), (0.7, 0.9), (0.5, 0.7), (0.2, 0.5), (0, 0.2))


def compare(name: str, data: Noisy, parts: dict[str, np.ndarray] | None = None, budget: int = ROWS) -> Ranking:
    """`parts` names the sets of rows whose truth is known. The last is the one on which the chances are checked."""
    frame, alone = data.ranked()
    ranking = judged(data, frame, budget)
    odds = {RELEASED: log_odds_at(RELEASED, data), "no judge": alone.log_odds, "judge": ranking.log_odds}
    doubts, wrong = {"cleanlab": cleanlab_doubt(data), **odds}, data.wrong
    print(f"\n{name}: {ranking.hearing.describe() if ranking.hearing else 'The judge was not asked.'}")
    for part, rows in (parts or {"all rows": np.arange(len(wrong))}).items():
        precisions = {tool: average_precision_score(wrong[rows], doubt[rows]) for tool, doubt in doubts.items()}
        listed = ", ".join(f"{tool} {precision:.3f}" for tool, precision in precisions.items())
        ratio = precisions["judge"] / precisions["cleanlab"]
        print(f"  average precision on {part} ({wrong[rows].sum()} wrong): {listed}; {ratio:.2f} times cleanlab's")
    for tool, log_odds in odds.items():
        chances = sigmoid(log_odds)
        inside = {low: rows[(chances[rows] > low) & (chances[rows] <= high)] for low, high in BANDS}
        bands = [f"over {low}: {wrong[each].sum()}/{len(each)}" for low, each in inside.items()]
        print(f"  {tool}: {chances.sum():.0f} expected; wrong among those scored {', '.join(bands)}")
    if parts is None and not data.multi:
        top = ranking.order[: wrong.sum() // 2]
        by_label = [(label, top[data.given[top, index]]) for index, label in enumerate(frame.outcomes.labels)][:4]
        print(f"  wrong in the top {len(top)}:", *(f"{label} {wrong[own].sum()}/{len(own)}" for label, own in by_label))
    return ranking


def imdb(embedding: str | None) -> None:
    """The settings were chosen on every other checked row, from the first."""
    data, checked = noisy_labels.imdb(embedding)
    compare("imdb", data, {"the tuning half": checked[::2], "the held-out half": checked[1::2], "both": checked})


def news(embedding: str | None) -> None:
    data = noisy_labels.news(embedding)
    ranking, nothing = compare("noisy_news", data), np.empty(0, int)
    frame, alone = data.ranked()
    late = Review(frame, alone, nothing).run(data.wrong, 100).revised(ranking)
    for name, review in {
        "no judge": Review(frame, alone, nothing),
        "the judge": Review(frame, ranking, nothing),
        "the judge from the 100th verdict on": late,
    }.items():
        found = data.wrong[review.run(data.wrong, REVIEWS).reviewed].sum()
        print(f"  errors found in {REVIEWS:,} reviews, {name}: {found}")
    precision = average_precision_score(data.wrong[5000:], ranking.log_odds[5000:])
    print(f"  average precision on the last 5,000 rows: {precision:.3f}", flush=True)


def unfit(embedding: str | None) -> None:
    """Where the judge cannot help, it must do no harm."""
    compare("brighter, one person against the others", noisy_labels.brighter(embedding))
    data = noisy_labels.news(embedding)
    compare("noisy_news, labels as numbers", replace(data, names=()))
    compare("noisy_news, labels as meaningless words", replace(data, names=("alpha", "beta", "gamma", "delta")))


def planted(embedding: str | None) -> None:
    intents = noisy_labels.as_published("banking77/test.csv", "category", embedding)
    compare("banking77, 10% flipped", intents.flipped(0.1), budget=FEWER_ROWS)
    tweets = noisy_labels.as_published("offensive/train.csv", "label", embedding, rows=4000)
    compare("offensive, 4,000 rows, 140 of each label flipped", tweets.swapped(140), budget=FEWER_ROWS)


def published(embedding: str | None) -> None:
    """Nobody knows these files' wrong labels, so this shows only how sure the ranking is, and which way it leans."""
    for name, data in {
        "banking77's training set": noisy_labels.as_published("banking77/train.csv", "category", embedding),
        "offensive, 4,000 rows": noisy_labels.as_published("offensive/train.csv", "label", embedding, rows=4000),
    }.items():
        frame, alone = data.ranked()
        odds = {RELEASED: log_odds_at(RELEASED, data), "no judge": alone.log_odds}
        is_small = data.given[:, data.given.sum(axis=0) < data.given.sum(axis=0).mean()].any(axis=1)
        print(f"\n{name}, of which {is_small.mean():.0%} have a label that is less common than most")
        for tool, log_odds in (odds | {"judge": judged(data, frame, FEWER_ROWS).log_odds}).items():
            top = np.argsort(-log_odds)[:40]
            high, low = sigmoid(log_odds[top[[0, -1]]])
            small = np.take(is_small, top[:20]).sum()
            print(f"  {tool}: the top 40 score {low:.2f} to {high:.2f}; {small} of the top 20 have one", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_embedding_flag(parser)
    run_parts(parser, [imdb, news, unfit, planted, published])


if __name__ == "__main__":
    main()
