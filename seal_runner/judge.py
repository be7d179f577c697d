"""Whether each case passes, for the three kinds of test of Ribeiro et al. (2020), "Beyond Accuracy"."""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from seal_runner.errors import RunError
from seal_runner.predictions import Prediction
from seal_runner.suite import QUESTION_ANSWERING, Case, Input, Suite, Test, quote

PASS, FAIL, SKIP = STATUSES = ("pass", "fail", "skip")
DEFAULT_THRESHOLD = 0.5
NO_LABEL = "(none)"

_EPSILON = 1e-9  # In floating point 0.8 - 0.7 exceeds 0.1.
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")

Answer = tuple[str, "float | None"]


class Outcome(NamedTuple):
    """``answers`` has a label and its probability for each input; ``failed_at`` indexes the inputs that broke the case.

    The label is the model's top one, except in a directional test, where it is the label that the test follows.
    """

    status: str
    answers: tuple[Answer, ...] = ()
    failed_at: tuple[int, ...] = ()

    @property
    def shown_at(self) -> int:
        """The input that a report shows: the first to break the case, else the last."""
        return self.failed_at[0] if self.failed_at else len(self.answers) - 1


def judge(
    suite: Suite, predictions: Mapping[Input, Prediction], thresholds: Mapping[str, float] | None = None
) -> dict[str, Outcome]:
    """Outcomes by case id. ``predictions`` cover every input and use the suite's labels (see ``align``)."""
    tests = {test.name: test for test in suite.tests}
    return {case.id: judge_case(suite, tests[case.test], case, predictions, thresholds) for case in suite.cases}


def judge_case(
    suite: Suite,
    test: Test,
    case: Case,
    predictions: Mapping[Input, Prediction],
    thresholds: Mapping[str, float] | None = None,
) -> Outcome:
    given = [predictions[one] for one in case.inputs]
    if test.kind == "dir":
        return _directional(test, case, given)
    if test.kind == "mft" and test.match == "exact" and suite.task != QUESTION_ANSWERING:
        return _exact(case, given, suite.labels, thresholds or {})
    answers = tuple([_top(one, suite.labels) for one in given])
    # Labels are compared as they are, and answers to questions after normalisation.
    plain = normalise_answer if suite.task == QUESTION_ANSWERING else str
    if test.kind == "mft":
        accepted = [plain(label) for label in case.expect]
        return _outcome(answers, [at for at, (label, _) in enumerate(answers) if plain(label) not in accepted])
    first = plain(answers[0][0])
    # What counts is how far the probability of the first input's label moved.
    held = [_probability(one, first, plain, suite) for one in given]
    changed = [at for at, (label, _) in enumerate(answers) if plain(label) != first]
    return _outcome(answers, [at for at in changed if abs(held[at] - held[0]) > test.tolerance + _EPSILON])


def normalise_answer(text: str) -> str:
    """SQuAD's normalisation: lower case, with no punctuation, articles or extra spaces."""
    return " ".join(_ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split())


def _outcome(answers: tuple[Answer, ...], failed_at: list[int]) -> Outcome:
    return Outcome(FAIL if failed_at else PASS, answers, tuple(failed_at))


def _top(prediction: Prediction, labels: Sequence[str]) -> Answer:
    if prediction.chosen is not None:
        return (prediction.chosen[0] if prediction.chosen else NO_LABEL, None)
    best = max(prediction.scores.values())
    tied = [label for label, score in prediction.scores.items() if score == best]
    # A tie goes to the suite's first label, so the order of keys in a file cannot change a verdict.
    return (tied[0] if len(tied) == 1 else next((label for label in labels if label in tied), min(tied)), best)


def _probability(prediction: Prediction, label: str, plain: Callable[[str], str], suite: Suite) -> float:
    if not prediction.scores:
        return float(label == plain(NO_LABEL))
    stated = [p for name, p in prediction.scores.items() if plain(name) == label]
    # A pipeline gives only its top score unless asked, and of two classes the other has the rest.
    if not stated and len(suite.labels) == 2 and not suite.multi_label:
        return max(0.0, 1 - sum(prediction.scores.values()))
    return sum(stated)


def _exact(case: Case, given: list[Prediction], labels: Sequence[str], thresholds: Mapping[str, float]) -> Outcome:
    picked = [
        [k for k in labels if k in one.scores and one.scores[k] >= thresholds.get(k, DEFAULT_THRESHOLD)]
        for one in given
    ]
    answers = tuple((", ".join(chosen) or NO_LABEL, None) for chosen in picked)
    return _outcome(answers, [at for at, chosen in enumerate(picked) if set(chosen) != set(case.expect)])


def _directional(test: Test, case: Case, given: list[Prediction]) -> Outcome:
    for text, one in zip(case.inputs, given):
        if one.chosen is None and test.label not in one.scores and sum(one.scores.values()) < 0.99:
            raise RunError(
                f"Test {quote(test.name)} follows the probability of {quote(test.label)}, "
                f"and the prediction for {quote(text)} does not give it."
            )
    first, *later = scores = [one.scores.get(test.label, 0.0) for one in given]
    answers = tuple((test.label, score) for score in scores)
    limit = test.tolerance + _EPSILON
    room, against = (first, -1) if test.direction == "up" else (1 - first, 1)
    if room <= limit or not later:
        return Outcome(SKIP, answers)
    return _outcome(answers, [at for at, score in enumerate(later, 1) if against * (score - first) > limit])
