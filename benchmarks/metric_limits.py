"""Whether the limits that a suite proposes catch the loss of a rare class, on TweetEval's offensive tweets.

python -m benchmarks.metric_limits
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.retraining import builds_of
from benchmarks.shared_data import DATA
from seal_runner.baseline import Baseline
from seal_runner.limits import propose_limits
from seal_runner.predictions import Prediction
from seal_runner.reports.report import Report
from seal_runner.scoring import score
from seal_runner.suite import MORE_FAILURES, NO_RULE, Case, Gate, Input, Suite, Test

RARE = "offensive"


def suite_of(labels: Sequence[str]) -> Suite:
    """A case for each row, gated by the proposed limits alone."""
    cases = tuple(Case(str(row), "all", (str(row),), (label,)) for row, label in enumerate(labels))
    gate = Gate(NO_RULE, metrics=tuple(propose_limits(Counter(labels))))
    return Suite("Tweets", tuple(sorted(set(labels))), (Test("all"),), cases, gate=gate)


def judged(suite: Suite, answers: Sequence[str], baseline: Baseline | None = None) -> Report:
    predictions: dict[Input, Prediction] = {
        str(row): Prediction({answer: 1.0}, (answer,)) for row, answer in enumerate(answers)
    }
    return score(suite, "model", predictions, baseline)


def models() -> tuple[list[str], dict[str, list[str]]]:
    """The test rows' labels, and each model's answers."""
    train, test = (pd.read_csv(DATA / RARE / f"{name}.csv") for name in ("train", "test"))
    terms = TfidfVectorizer(sublinear_tf=True, min_df=2)
    features, unseen = terms.fit_transform(train.text), terms.transform(test.text)

    def linear(rows: np.ndarray, class_weight: str | None = None) -> list[str]:
        model = LogisticRegression(max_iter=300, class_weight=class_weight)
        return list(model.fit(features[rows], train.label[rows]).predict(unseen))

    every = np.ones(len(train), bool)
    starved = (train.label != RARE).to_numpy() | (np.random.default_rng(0).random(len(train)) < 0.4)
    answers = {
        "published": test.prediction.tolist(),
        "linear, balanced": linear(every, "balanced"),
        "linear": linear(every),
        "linear, on 40% of the offensive rows": linear(starved),
        "never flags": [test.label.mode()[0]] * len(test),
        "always flags": [RARE] * len(test),
    }
    return test.label.tolist(), answers


def false_alarms(family: str, rows: int) -> float:
    """The share of equally good retrainings that fail, over every choice of one other as the baseline."""
    builds = builds_of(RARE, family)
    chosen = np.random.default_rng(0).permutation(len(builds.gold))[:rows]
    suite = suite_of([builds.labels[label] for label in builds.gold[chosen]])
    answers = [[builds.labels[label] for label in scores[chosen].argmax(axis=1)] for scores in builds.equal]
    baselines = [judged(suite, one).as_baseline() for one in answers]
    pairs = [
        (one, baseline) for at, one in enumerate(answers) for other, baseline in enumerate(baselines) if at != other
    ]
    return float(np.mean([not judged(suite, one, baseline).verdict.passed for one, baseline in pairs]))


def print_verdicts() -> None:
    labels, answers = models()
    suite = suite_of(labels)
    print("Proposed:", "; ".join(limit.describe() for limit in suite.gate.metrics))
    print("\n| Baseline | Model | Recall | Macro-F1 | `more-failures` | The limits |\n|" + " --- |" * 6)
    for name in ("linear, balanced", "linear", "published"):
        baseline = judged(suite, answers[name]).as_baseline()
        for model in (model for model in answers if model != name):
            reports = [
                judged(one, answers[model], baseline) for one in (replace(suite, gate=Gate(MORE_FAILURES)), suite)
            ]
            macro_f1, recall = (result.value for result in reports[1].verdict.limits)
            verdicts = " | ".join("green" if report.verdict.passed else "red" for report in reports)
            print(f"| {name} | {model} | {recall:.0%} | {macro_f1:.3f} | {verdicts} |")


def main() -> None:
    print_verdicts()
    for family in ("network", "linear"):
        rates = ", ".join(f"{false_alarms(family, rows):.1%} on {rows} cases" for rows in (300, 860))
        print(f"\nEqually good retrainings that fail ({family}): {rates}")


if __name__ == "__main__":
    main()
