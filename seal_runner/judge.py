"""Whether each case passes, for the three kinds of test of Ribeiro et al. (2020), "Beyond Accuracy"."""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from seal_runner.decision import AnswerKind, DecisionRule
from seal_runner.errors import RunError
from seal_runner.predictions import Prediction
from seal_runner.suite import QUESTION_ANSWERING, Case, Input, Suite, Test, quote

PASS, FAIL, SKIP = STATUSES = ("pass", "fail", "skip")
NO_LABEL = "(none)"
ABSTAINED = "(abstained)"
# Where NO_LABEL can be the right answer, in an exact match, this stands for a stray one.
INVALID = "(invalid)"

_EPSILON = 1e-9  # In floating point 0.8 - 0.7 exceeds 0.1.
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")

Answer = tuple[str, "float | None"]


class Outcome(NamedTuple):
    """``answers`` has a label and its probability for each input; ``failed_at`` indexes the inputs that broke the case.

    The label is the model's answer, except in a directional test, where it is the label that the test follows.
    """

    status: str
    answers: tuple[Answer, ...] = ()
    failed_at: tuple[int, ...] = ()

    @property
    def shown_at(self) -> int:
        """The input that a report shows: the first to break the case, else the last."""
        return self.failed_at[0] if self.failed_at else len(self.answers) - 1


def judge(
    suite: Suite,
    predictions: Mapping[Input, Prediction],
    thresholds: Mapping[str, float] | None = None,
    *,
    abstain_below: float | None = None,
) -> dict[str, Outcome]:
    """Outcomes by case id. ``predictions`` cover every input and use the suite's labels (see ``align``)."""
    tests = {test.name: (test, rule_for(suite, test, thresholds, abstain_below)) for test in suite.tests}
    return {case.id: judge_case(suite, *tests[case.test], case, predictions) for case in suite.cases}


def rule_for(
    suite: Suite, test: Test, thresholds: Mapping[str, float] | None = None, abstain_below: float | None = None
) -> DecisionRule:
    """How this test turns scores into an answer. Outside exact matches, a multi-label suite takes the top label."""
    if suite.task == QUESTION_ANSWERING:
        return DecisionRule(labels=())
    if test.kind == "mft" and test.match == "exact":
        return DecisionRule(suite.labels, multi_label=True, thresholds=thresholds or {})
    if suite.multi_label:
        return DecisionRule(suite.labels)
    return DecisionRule(suite.labels, thresholds=thresholds or {}, abstain_below=abstain_below)


def judge_case(
    suite: Suite, test: Test, rule: DecisionRule, case: Case, predictions: Mapping[Input, Prediction]
) -> Outcome:
    given = [predictions[one] for one in case.inputs]
    if test.kind != "mft" and any(one.is_stray for one in given):
        return _with_strays(given, rule)
    if test.kind == "dir":
        return _directional(test, case, given)
    if rule.multi_label:
        return _exact(case, given, rule)
    answers = tuple([_answer(one, rule) for one in given])
    # Labels are compared as they are, and answers to questions after normalisation.
    plain = normalise_answer if suite.task == QUESTION_ANSWERING else str
    if test.kind == "mft":
        accepted = [plain(label) for label in case.expect]
        return _outcome(answers, [at for at, (label, _) in enumerate(answers) if plain(label) not in accepted])
    changed = [at for at, (label, _) in enumerate(answers) if plain(label) != plain(answers[0][0])]
    # What counts is how far the probability of the first input's label moved, whether or not the model abstained.
    first = _answer(given[0], replace(rule, abstain_below=None)) if answers[0][0] == ABSTAINED else answers[0]
    held = [_probability(one, plain(first[0]), plain, suite) for one in given]
    return _outcome(answers, [at for at in changed if abs(held[at] - held[0]) > test.tolerance + _EPSILON])


def normalise_answer(text: str) -> str:
    """SQuAD's normalisation: lower case, with no punctuation, articles or extra spaces."""
    return " ".join(_ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split())


def _outcome(answers: tuple[Answer, ...], failed_at: list[int]) -> Outcome:
    return Outcome(FAIL if failed_at else PASS, answers, tuple(failed_at))


def _answer(prediction: Prediction, rule: DecisionRule) -> Answer:
    kind, labels = rule.decide(prediction)
    if kind == AnswerKind.ABSTAINED:
        return ABSTAINED, max(prediction.scores.values())
    if kind != AnswerKind.LABELS:
        return NO_LABEL, None
    return labels[0], prediction.scores.get(labels[0]) if prediction.chosen is None else None


def _probability(prediction: Prediction, label: str, plain: Callable[[str], str], suite: Suite) -> float:
    is_invalid = not any(prediction.scores.values())
    if is_invalid or label == NO_LABEL:
        return float(is_invalid and label == plain(NO_LABEL))
    stated = [p for name, p in prediction.scores.items() if plain(name) == label]
    # A pipeline gives only its top score unless asked, and of two classes the other has the rest.
    if not stated and len(suite.labels) == 2 and not suite.multi_label:
        return max(0.0, 1 - sum(prediction.scores.values()))
    return sum(stated)


def _exact(case: Case, given: list[Prediction], rule: DecisionRule) -> Outcome:
    picked = [(INVALID,) if one.is_stray else rule.decide(one).labels for one in given]
    answers = tuple((", ".join(chosen) or NO_LABEL, None) for chosen in picked)
    return _outcome(answers, [at for at, chosen in enumerate(picked) if set(chosen) != set(case.expect)])


def _with_strays(given: list[Prediction], rule: DecisionRule) -> Outcome:
    """A stray answer breaks a comparison of inputs. Otherwise a model that refused everything would be steady."""
    answers = tuple([(INVALID, None) if one.is_stray else _answer(one, rule) for one in given])
    return _outcome(answers, [at for at, one in enumerate(given) if one.is_stray])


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
