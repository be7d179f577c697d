"""Stray answers: what a model said in place of a label, as opposed to a class of its own that the data lacks.

A model that gives probabilities names its classes. One that answers in words can say anything, so its answers are
first given names (``name_answers``), and those that are neither a label nor plainly a class are strays
(``find_strays``). A stray counts as invalid until a person maps it to a label.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from seal_runner.labels import answer_key, are_numbers, label_finder, namesake
from seal_runner.predictions import Prediction
from seal_runner.suite import count_of

OTHER_ANSWERS = "(other answers)"
EMPTY_ANSWER = "(empty)"
# These stand for answers, and can never be labels.
PLACEHOLDERS = (OTHER_ANSWERS, EMPTY_ANSWER)
# Each named stray is a column of a run's scores, so the rarer ones share OTHER_ANSWERS.
MOST_NAMED = 50

_LONGEST_NAME = 120
_MOST_CLASSES, _MOST_CLASSES_WITHOUT_LABELS = 200, 2000
_FEW_ANSWERS = 20
_NO_LABELS = frozenset(("none", "no label", "no labels", "nothing", "none of these", "none of the above"))
_HEDGE = re.compile(
    r"\b(i|i m|sorry|cannot|can t|unable|not sure|don t know|as an ai)\b"
    r"|^(unsure|unknown|unclear|uncertain|undecided|undetermined|maybe|idk|n a|na|nan|null|none|empty|invalid|error"
    r"|failed|timeout|refus(al|ed?)|abstain(ed)?|skip(ped)?|blocked|no answer|other answers)$"
)


class NamedAnswers(NamedTuple):
    """``counts`` gives, for each name that came as a bare answer and never with a probability, how often it did."""

    predictions: list[Prediction]
    counts: dict[str, int]


def name_answers(
    counts: Mapping[str, int], labels: Sequence[str], *, multi_label: bool = False, kept: Iterable[str] = ()
) -> dict[str, str | None]:
    """Each distinct answer's name: the label that it is despite case and punctuation, or its commonest spelling.

    The names are short, printable and few. None is a multi-label model's way of saying that no label applies. ``kept``
    are answers that a person has named, which stay apart however rare they are.
    """
    find = label_finder([*labels, *kept])
    names: dict[str, str | None] = {}
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for answer, count in counts.items():
        label = find(answer) or find(_shortened(answer))
        if label is not None or (multi_label and answer_key(answer) in _NO_LABELS):
            names[answer] = label
        else:
            spellings[answer_key(_shortened(answer))][answer] = count
    totals = Counter[str]()
    for seen in spellings.values():
        name = _shortened(min(seen, key=lambda spelling: (-seen[spelling], spelling)))
        names.update(dict.fromkeys(seen, name))
    for answer, count in counts.items():
        if (known := names[answer]) is not None:
            totals[known] += count
    rarer = set([name for name in find_strays(totals, labels) if find(name) is None][MOST_NAMED:])
    return {answer: OTHER_ANSWERS if name in rarer else name for answer, name in names.items()}


def name_predictions(
    predictions: Sequence[Prediction], labels: Sequence[str], *, multi_label: bool = False, kept: Iterable[str] = ()
) -> NamedAnswers:
    """The same predictions, with ``name_answers`` applied to those that are bare."""
    said = Counter(answer for one in predictions for answer in one.chosen or ())
    if not said:
        return NamedAnswers(list(predictions), {})
    scored = dict.fromkeys(label for one in predictions if one.chosen is None for label in one.scores)
    names = name_answers(said, [*labels, *scored], multi_label=multi_label, kept=kept)
    named, counts = [], Counter[str]()
    for one in predictions:
        if one.chosen:
            chosen = tuple(dict.fromkeys(name for answer in one.chosen if (name := names[answer]) is not None))
            counts.update(name for name in chosen if name not in scored)
            # An answer that has been left out already keeps its lack of a score.
            one = Prediction(dict.fromkeys(chosen, 1.0) if one.scores else {}, chosen)
        named.append(one)
    return NamedAnswers(named, dict(counts))


def find_strays(
    counts: Mapping[str, int], labels: Sequence[str], *, answers: int = 0, prompted: bool = False
) -> dict[str, int]:
    """Those of the bare answers in ``counts`` that are neither one of ``labels`` nor plainly a class, commonest first.

    ``answers`` is how many the model gave in all, if some had probabilities. A ``prompted`` model was told the labels,
    so it has no classes of its own.
    """
    is_label = namesake(labels)
    others = {answer: count for answer, count in counts.items() if count and is_label(answer) is None}
    classes = set() if prompted else _classes(others, labels, max(answers, sum(counts.values())))
    strays = [answer for answer in others if answer not in classes]
    strays.sort(key=lambda answer: (answer == OTHER_ANSWERS, -others[answer], len(answer), answer))
    return {answer: others[answer] for answer in strays}


def answer_columns(counts: Mapping[str, int], labels: Sequence[str]) -> list[str]:
    """The columns in which to keep named answers: the labels, the model's own classes, and then the strays.

    A model that has its own set of labels gets no column for the data's.
    """
    strays = find_strays(counts, labels)
    classes = sorted(answer for answer in counts if answer not in strays and answer not in labels)
    has_own_set = classes and not any(label in counts for label in labels)
    return [*(() if has_own_set else labels), *classes, *strays]


def describe_strays(strays: Mapping[str, int], most: int = 3) -> str:
    """As in: “unsure” (12), “No idea.” (1) and 40 others."""
    named = [answer for answer in strays if answer != OTHER_ANSWERS][:most]
    listed = ", ".join(f"“{_shortened(answer, 60)}” ({strays[answer]:,})" for answer in named)
    rest = sum(strays.values()) - sum(strays[answer] for answer in named)
    return " and ".join(filter(None, [listed, count_of(rest, "other answer") if rest else ""]))


def describe_invalid(strays: Mapping[str, int], invalid: int) -> str:
    """For a reader of a model's figures. ``invalid`` counts the scored rows on which it gave nothing but strays."""
    wrong = (
        f" {count_of(invalid, 'row')} {'counts' if invalid == 1 else 'count'} as invalid and wrong." if invalid else ""
    )
    return f"Some answers are no label: {describe_strays(strays)}.{wrong}"


def _classes(others: Mapping[str, int], labels: Sequence[str], answers: int) -> set[str]:
    """A class reads like a name, and recurs about as a label would."""
    names = {answer: count for answer, count in others.items() if _reads_like_a_name(answer)}
    if 10 * (answers - sum(others.values())) >= sum(names.values()):
        # The model speaks in the data's labels, so one more must be given a fifth as often as the average label.
        least = max(5, answers / (5 * max(len(labels), 2)))
        most_words = max([3, *(len(answer_key(label).split()) for label in labels)])
        return {name for name, count in names.items() if count >= least and len(name.split()) <= most_words}
    # It has a set of labels of its own, unless it hardly ever says the same thing twice.
    typical = _typical_count(names.values())
    recurs = typical > 1 or answers <= _FEW_ANSWERS
    classes = {name for name, count in names.items() if recurs and count >= min(3, typical / 10)}
    classes.update(name for name in names if are_numbers([name]))
    too_many = len(classes) > max(_MOST_CLASSES if labels else _MOST_CLASSES_WITHOUT_LABELS, 2 * len(labels))
    if too_many or sum(names[name] for name in classes) < others.get(OTHER_ANSWERS, 0):
        return set()
    return classes


def _typical_count(counts: Iterable[int]) -> int:
    """How often the answer of the median row is given."""
    ordered = sorted(counts)
    left = sum(ordered) / 2
    for count in ordered:
        left -= count
        if left < 0:
            return count
    return 0


def _reads_like_a_name(answer: str) -> bool:
    words = len(answer.split())
    is_sentence = words > 8 or answer.endswith(("…", "。", "！", "？")) or (words > 2 and answer.endswith(tuple(".!?")))
    return not is_sentence and not _HEDGE.search(answer_key(answer))


def _shortened(answer: str, length: int = _LONGEST_NAME) -> str:
    """One printable line, which any database, page or terminal can hold."""
    start = answer.strip()[: 4 * length]
    if not start.isprintable():
        # The zero-width joiner holds emoji and Persian words together.
        start = "".join(one if one.isprintable() or one in "\u200c\u200d" else " " for one in start)
    line = " ".join(start.split())
    return (line if len(line) <= length else line[: length - 1].rstrip() + "…") or EMPTY_ANSWER
