"""An embedding for large files: a vector for each word, made from an encoder's vocabulary without running it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seal_analysis.encoders import (
    MARKED_TERM_PATTERN,
    TFIDF_DIMENSIONS,
    TFIDF_TERMS,
    TfidfEncoder,
    fitting_sample,
    unit_rows,
)
from seal_runner.adapters import hub
from seal_runner.adapters.tokens import Input
from seal_runner.errors import RunError

DIMENSIONS = 256
# How much the texts that use a word say about it, where the encoder has 1, and how many it takes to say half of that.
_COMPANY, _HALF_SAY = 3, 5
# The weight of the file's own word patterns, where the words' meanings have 1.
_OWN_PATTERNS = 0.7
_VOCABULARY_TENSORS = ("word_embeddings.weight", "embed_tokens.weight", "shared.weight")


class Vocabulary:
    """An encoder's tokens and their input vectors. Reading them does not import torch, which takes seconds."""

    def __init__(self, name: str) -> None:
        self.files = hub.locate(name)
        from safetensors import safe_open
        from tokenizers import Tokenizer

        self.files.fetch()
        try:
            self._tokenizer = Tokenizer.from_file(str(self.files.file("tokenizer.json")))
            tensors = safe_open(self.files.file("model.safetensors"), "numpy")
            names = tensors.keys()
            self._table = tensors.get_tensor(next(each for each in names if each.endswith(_VOCABULARY_TENSORS)))
        except Exception as error:
            raise RunError(f"“{self.files.name}” has no vocabulary that can be read without running it.") from error
        self._tokenizer.no_padding()

    def vectors(self, words: Sequence[str]) -> np.ndarray:
        """A unit vector for each word: the mean of its tokens'."""
        encoded = self._tokenizer.encode_batch([f" {word}" for word in words], add_special_tokens=False)
        return unit_rows(np.array([self._table[word.ids].sum(axis=0) for word in encoded]))


class WordTable(TfidfEncoder):
    """Embeds a text as the weighted sum of its words' vectors, so word order plays no part.

    A word's vector joins what the encoder knows of it, what the texts that use it are about, and its place in the
    file's latent semantic analysis.
    """

    pattern = MARKED_TERM_PATTERN

    @classmethod
    def learn(cls, inputs: Sequence[Input], vocabulary: Vocabulary) -> "WordTable":
        """Make the table from a sample of `inputs`."""
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        texts = fitting_sample(inputs)
        counter = CountVectorizer(
            token_pattern=cls.pattern, min_df=2 if len(texts) >= 500 else 1, max_features=TFIDF_TERMS, dtype=np.float32
        )
        try:
            counts = counter.fit_transform(texts)
        except ValueError:
            return cls(["nothing"], np.zeros((1, 1)))
        words, uses = counter.get_feature_names_out(), counts.sign().T
        counts.data = 1 + np.log(counts.data)
        users = np.asarray(uses.sum(axis=1))
        rarity = np.log((1 + len(texts)) / users)

        meanings = vocabulary.vectors(words)
        meanings -= meanings.mean(axis=0)
        topics = unit_rows(counts @ (meanings * rarity))
        meanings += _COMPANY * (uses @ unit_rows(topics - topics.mean(axis=0))) / (users + _HALF_SAY)

        weights = (1 + rarity) * ~np.isin(words, list(ENGLISH_STOP_WORDS))[:, None]
        tfidf = normalize(counts.multiply(weights.T).tocsr())
        patterns = randomized_svd(tfidf, min(TFIDF_DIMENSIONS, *tfidf.shape), n_iter=3, random_state=0)[2].T

        table = np.hstack([_centred(meanings * rarity, counts), _OWN_PATTERNS * _centred(patterns * weights, counts)])
        rows = unit_rows(counts @ table)
        axes = np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :DIMENSIONS]
        # Rounded as when stored, so that a restored table gives the very same vectors.
        return cls(words, (table @ axes).astype(np.float16))


def describe_table(model: str) -> str:
    return f"a word table from {model.rsplit('/', 1)[-1]}"


def _centred(table: np.ndarray, counts: Any) -> np.ndarray:
    """Take out the direction that all texts share, and scale `table` so that a usual text's vector has length 10."""
    shared = unit_rows(unit_rows(counts @ table).mean(axis=0, keepdims=True))
    table = table - table @ shared.T @ shared
    return 10 * table / max(np.linalg.norm(counts @ table, axis=1).mean(), 1e-3)
