"""Which embedding suits some texts, by their language and by how long the sentence encoder would take."""

from collections.abc import Sequence

import numpy as np

from seal_analysis.encoders import (
    DEFAULT_ENCODER,
    ENCODER_TOKENS,
    Encoder,
    TfidfEncoder,
    choose_encoder,
    joined,
    tfidf_instead,
)
from seal_analysis.word_table import Vocabulary, WordTable, describe_table
from seal_runner.adapters.tokens import Input
from seal_runner.errors import RunError

ENCODER, TABLE, TFIDF = "encoder", "table", "tfidf"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# About a minute of one core.
CHEAP_CHARACTERS = 1_000_000
LANGUAGE_SAMPLE = 200
_TEXTS_JUDGED, _FEWEST_LETTERS = 40, 20
# Some English tweets and headlines are taken for other languages.
_MOST_FOREIGN = 0.35


def is_cheap(lengths: np.ndarray) -> bool:
    """Whether the sentence encoder soon gets through texts of these lengths in characters."""
    return bool(lengths.clip(max=4 * ENCODER_TOKENS).sum() <= CHEAP_CHARACTERS)


def encoder_for(inputs: Sequence[Input]) -> str:
    """The name of the sentence encoder that knows these texts' language."""
    import chardet

    # In capitals, English is taken for Malay.
    sample = [joined(one)[:500].lower() for one in inputs[:: max(1, len(inputs) // LANGUAGE_SAMPLE)]]
    longest = [text.encode(errors="ignore") for text in sorted(sample, key=len)[-_TEXTS_JUDGED:]]
    languages = [chardet.detect(text)["language"] for text in longest if len(text) >= _FEWEST_LETTERS]
    foreign = sum(language not in ("en", None) for language in languages)
    return MULTILINGUAL_ENCODER if foreign > _MOST_FOREIGN * len(longest) else DEFAULT_ENCODER


def encoder_by_choice(inputs: Sequence[Input], choice: str | None = None) -> Encoder:
    """`choice` is "encoder", "table" or "tfidf". By default it is the encoder where that is cheap, and else the table.

    TF-IDF stands in for a model that cannot be had.
    """
    if choice == TFIDF:
        return TfidfEncoder.fit(inputs)
    name = encoder_for(inputs)
    if choice == ENCODER or (not choice and is_cheap(np.array([len(joined(one)) for one in inputs]))):
        return choose_encoder(inputs, name)
    try:
        table = WordTable.learn(inputs, Vocabulary(name))
    except RunError as error:
        return tfidf_instead(inputs, error)
    table.description = describe_table(name)
    return table
