"""Choosing the items that the grid shows together, and the label to propose for them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# The ids of one answer's labels, in the project's order.
LabelSet = tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Candidate:
    task: int
    # The answers that it is gathered under now, and those to try if the person turns these down.
    likely: Sequence[LabelSet] = ()
    less_likely: Sequence[LabelSet] = ()
    # The label of each screenful on which the person unticked it. None where that had no label.
    unticked_under: Sequence[LabelSet | None] = ()

    @property
    def guesses(self) -> list[LabelSet]:
        likely = [each for each in self.likely if each not in self.unticked_under]
        return likely or [each for each in self.less_likely if each not in self.unticked_under][:1]


@dataclass(frozen=True, kw_only=True)
class Gathered:
    label: LabelSet | None
    ticked: list[int]
    unticked: list[int]
    are_exceptions: bool


def gather(candidates: Sequence[Candidate], size: int, fill: bool) -> Gathered:
    """Take up to `size` candidates that share a likely label. Exceptions wait until no new item is left.

    With `fill`, the room that is left goes to other candidates, which start unticked.
    """
    fresh = [each for each in candidates if not each.unticked_under]
    pool = fresh or sorted(candidates, key=lambda each: len(each.unticked_under))
    votes = Counter(guess for each in pool for guess in each.guesses)
    if not votes:
        tasks = [each.task for each in pool[:size]]
        ticked, unticked = (tasks, []) if fresh else ([], tasks)
        return Gathered(label=None, ticked=ticked, unticked=unticked, are_exceptions=not fresh)
    # Among labels with enough items the earliest wins. In a mixed queue, the commonest is the one that is overused.
    enough = size if fill else max(1, size // 3)
    label = max(votes, key=lambda guess: min(votes[guess], enough))
    ticked = [each.task for each in pool if label in each.guesses][:size]
    others = [each.task for each in pool if fill and label not in (*each.guesses, *each.unticked_under)]
    return Gathered(label=label, ticked=ticked, unticked=others[: size - len(ticked)], are_exceptions=not fresh)


def labels_by_words(texts: Sequence[str], descriptions: Mapping[int, str]) -> list[int]:
    """The labels whose own words occur in the texts, best first. It stands in where no model has an opinion."""
    from seal_analysis.keywords import stem, tokenize
    from seal_analysis.stop_words import STOP_WORDS

    def stems(text: str) -> set[str]:
        return {stem(word) for word in tokenize(text[:2000]) if word not in STOP_WORDS}

    in_texts = Counter(word for text in texts for word in stems(text))
    own = {label: stems(description) for label, description in descriptions.items()}
    in_labels = Counter(word for words in own.values() for word in words)
    scores = {
        label: sum(in_texts[word] * math.log(1 + len(own) / in_labels[word]) for word in words) / math.sqrt(len(words))
        for label, words in own.items()
        if words & in_texts.keys()
    }
    return sorted(scores, key=lambda label: -scores[label])
