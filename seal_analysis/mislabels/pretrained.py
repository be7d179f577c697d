"""Judges that never saw the file's labels: a zero-shot model, or a language model at an endpoint."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np

from seal_analysis.chat import ChatModel
from seal_analysis.encoders import joined
from seal_analysis.frame import Frame
from seal_analysis.mislabels.evidence import ModelScores
from seal_analysis.mislabels.opinion import ask_opinion
from seal_analysis.mislabels.questions import Readings
from seal_analysis.mislabels.ranking import Ranking, rank_mislabels
from seal_runner.adapters.tokens import Input
from seal_runner.adapters.zero_shot import NliModel, hypotheses

DEFAULT_JUDGE = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
# A long text tends to state its point last, so more of its end is kept.
_FIRST_WORDS, _LAST_WORDS = 50, 100
_MOST_CHARACTERS = 1200  # for scripts with no spaces
_LONGEST_DESCRIPTION = 300

# Kept, so that a worker loads the weights once.
_nli_model = lru_cache(maxsize=1)(NliModel)


class PretrainedJudge(Protocol):
    """Says how well labels fit a text, from their names and descriptions alone."""

    name: str
    # For each label, all that its scores depend on beside the text. Scores can be kept for as long as it stays.
    questions: list[str]

    def read(self, inputs: Sequence[Input], asked: np.ndarray) -> np.ndarray:
        """Score at least the cells in `asked`, bool (n, c), and give NaN for the rest. Higher is a better fit."""


class ZeroShotJudge:
    """An NLI model, asked whether a text entails each label. It is loaded on first use."""

    def __init__(self, model: str, labels: Mapping[str, str]) -> None:
        self._model = model
        self._hypotheses = list(hypotheses(_worded(labels)).values())
        self.name = model.rstrip("/").rsplit("/", 1)[-1]
        self.questions = [f"{model}\n{hypothesis}" for hypothesis in self._hypotheses]

    def read(self, inputs: Sequence[Input], asked: np.ndarray) -> np.ndarray:
        pairs = [(both_ends(inputs[row]), self._hypotheses[label]) for row, label in np.argwhere(asked)]
        scores = np.full(asked.shape, np.nan, np.float32)
        scores[asked] = np.nan_to_num(_nli_model(self._model).log_odds(pairs).numpy())
        return scores


class ChatJudge:
    """A language model that labels each text afresh. One call answers for every label."""

    def __init__(self, chat: ChatModel, labels: Mapping[str, str], multi_label: bool) -> None:
        self._chat, self._labels, self._multi_label = chat, labels, multi_label
        self.name = chat.description
        self.questions = [repr((self.name, sorted(labels.items()), multi_label, label)) for label in labels]

    def read(self, inputs: Sequence[Input], asked: np.ndarray) -> np.ndarray:
        # A reply that is of no use leans no way, and is not paid for twice.
        scores = np.zeros(asked.shape, np.float32)
        for row, one in enumerate(inputs):
            if named := ask_opinion(self._chat, both_ends(one), self._labels, self._multi_label):
                scores[row] = [1 if label in named else -1 for label in self._labels]
        return scores


def read_and_rank(frame: Frame, models: Sequence[ModelScores] | None, judge: PretrainedJudge, rows: int) -> Ranking:
    """Rank the labels as `rank_mislabels` does, once `judge` has read about this many `rows`. Nothing is stored."""
    scores = np.full(frame.outcomes.truth.shape, np.nan, np.float32)
    while True:
        ranking = rank_mislabels(frame, models, readings=Readings(name=judge.name, scores=scores, budget=rows))
        unread, asked = ranking.unread
        if not len(unread):
            return ranking
        scores[unread] = np.fmax(scores[unread], judge.read([frame.inputs[row] for row in unread], asked))


def both_ends(one: Input) -> str:
    """Return the text, or of a long one its start and its end."""
    text = joined(one)
    words = text.split()
    if len(words) > _FIRST_WORDS + _LAST_WORDS:
        text = " ".join([*words[:_FIRST_WORDS], "…", *words[-_LAST_WORDS:]])
    third = _MOST_CHARACTERS // 3
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:third]} … {text[-2 * third :]}"


def _worded(labels: Mapping[str, str]) -> dict[str, str]:
    """What stands for each label: its description, or else its name as words."""
    return {label: about[:_LONGEST_DESCRIPTION].strip() or label.replace("_", " ") for label, about in labels.items()}
