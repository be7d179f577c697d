"""Matching a model's label names to the data's, and knowing when a person has to decide."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from seal_runner.errors import RunError

_SPELLINGS = {"neg": "negative", "pos": "positive", "neu": "neutral", "neut": "neutral"}
# Pairs whose first member is always the "no". 1 and 2 are absent: both orders are in use.
_NO_AND_YES = [("0", "1"), ("-1", "1"), ("negative", "positive"), ("false", "true"), ("no", "yes")]
_SCALE = ["negative", "neutral", "positive"]
# Marks that wrap or join words. "+" and "#" are absent, as C, C++ and C# are three labels. A number keeps its sign
# and its decimal point.
_PUNCTUATION = re.compile(r"""(?:[\s_;:!?¡¿"'`*/()\[\]{}“”„‘’«»「」。、•–—]|[.,](?!\d)|(?<=[^\W_])-|-(?!\d))+""")
_LONGEST_ANSWER = 1000


@dataclass(frozen=True)
class LabelMatch:
    """`mapping` gives each model label its data label, or None. Unless `certain`, it is only a suggestion."""

    mapping: dict[str, str | None]
    certain: bool
    data_labels: tuple[str, ...]
    guessed: bool = False

    @property
    def unreached(self) -> list[str]:
        """The data's labels that the model can never give."""
        return [label for label in self.data_labels if label not in self.mapping.values()]

    def explain(self) -> str:
        return (
            f"The model's labels ({_listed(self.mapping)}) do not clearly match the data's "
            f"({_listed(self.data_labels)})."
        )


def match_labels(model_labels: Sequence[str], data_labels: Sequence[str]) -> LabelMatch:
    """Certain when every model label has a namesake, or both sides are the same no-and-yes question."""
    data = tuple(data_labels)
    by_name = dict(zip(model_labels, map(namesake(data), model_labels)))
    # LABEL_1 is a position and "1" may be a rating, so numbers only settle it when all of them are the same.
    numbers_differ = any(_is_placeholder(label) and label not in data for label in by_name) and len(data) > len(by_name)
    if None not in by_name.values() and not numbers_differ:
        return LabelMatch(by_name, True, data)
    model_pair, data_pair = _no_and_yes(model_labels), _no_and_yes(data)
    if model_pair and data_pair:
        mapping: dict[str, str | None] = {label: data_pair[model_pair.index(label)] for label in model_labels}
        # One side must be plain digits or the like: "positive" need not mean "yes", and LABEL_1 means nothing.
        certain = not any(map(_is_placeholder, model_labels)) and (are_numbers(data) or are_numbers(model_labels))
        return LabelMatch(mapping, certain, data, guessed=not certain)
    numbered = are_numbers(model_labels) or are_numbers(data)
    if numbered and len(model_labels) == len(data):
        return LabelMatch(dict(zip(model_labels, _in_natural_order(data))), False, data, guessed=True)
    return LabelMatch(by_name, False, data, guessed=numbered)


def answer_key(text: str) -> str:
    """What is left of an answer or a label without its case and punctuation. One that is all punctuation stays."""
    folded = unicodedata.normalize("NFKC", text.strip()[:_LONGEST_ANSWER]).casefold()
    return _PUNCTUATION.sub(" ", folded).strip() or folded


def label_finder(labels: Iterable[str]) -> Callable[[str], str | None]:
    """Gives the one label that an answer is, despite case and punctuation: "Not offensive." is "not-offensive"."""
    return _finder(labels, [str.casefold, answer_key])


def namesake(labels: Iterable[str]) -> Callable[[str], str | None]:
    """``label_finder``, which also knows that "POS" is "positive", and that "LABEL_1" and "1 star" are "1"."""
    return _finder(labels, [str.casefold, answer_key, _plain])


def parse_mapping(pairs: Iterable[str]) -> dict[str, str | None]:
    """From MODEL=DATA pairs. Nothing after the sign leaves that model label out."""
    mapping: dict[str, str | None] = {}
    for pair in pairs:
        model_label, sign, data_label = pair.partition("=")
        if not sign or not model_label.strip():
            raise RunError(f"“{pair}” is not a label mapping. Write MODEL_LABEL=DATA_LABEL, such as LABEL_1=positive.")
        mapping[model_label.strip()] = data_label.strip() or None
    return mapping


def _plain(label: str) -> str:
    text = answer_key(label)
    if number := re.fullmatch(r"(?:label[ _-]?)?\+?(-?[0-9]{1,9})(?:\.0+)?(?: stars?)?", text):
        return str(int(number[1]))
    return _SPELLINGS.get(text, text)


def _finder(labels: Iterable[str], keys: Sequence[Callable[[str], str]]) -> Callable[[str], str | None]:
    """Tries the exact spelling, and then each of the ``keys``. A key that two labels share finds neither."""
    exact = set(labels)

    # Most answers are spelled exactly, so an index is built only when it is needed.
    @cache
    def index_by(key: Callable[[str], str]) -> dict[str, str | None]:
        index: dict[str, str | None] = {}
        for label in exact:
            index[key(label)] = None if key(label) in index else label
        return index

    def find(text: str) -> str | None:
        if text in exact:
            return text
        found = (index_by(key).get(key(text)) for key in keys)
        return next((label for label in found if label is not None), None)

    return find


def _is_placeholder(label: str) -> bool:
    return re.fullmatch(r"LABEL_[0-9]+", label) is not None


def are_numbers(labels: Sequence[str]) -> bool:
    return bool(labels) and all(re.fullmatch(r"-?[0-9]{1,9}", _plain(label)) for label in labels)


def _no_and_yes(labels: Sequence[str]) -> tuple[str, str] | None:
    if len(labels) != 2:
        return None
    for no, yes in ((labels[0], labels[1]), (labels[1], labels[0])):
        if (_plain(no), _plain(yes)) in _NO_AND_YES or re.fullmatch(f"no[nt]? ?{re.escape(_plain(yes))}", _plain(no)):
            return no, yes
    return None


def _in_natural_order(labels: Sequence[str]) -> list[str]:
    if are_numbers(labels):
        return sorted(labels, key=lambda label: int(_plain(label)))
    if all(_plain(label) in _SCALE for label in labels):
        return sorted(labels, key=lambda label: _SCALE.index(_plain(label)))
    return list(labels)


def _listed(labels: Iterable[str], most: int = 8) -> str:
    names = list(labels)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more or "none"
