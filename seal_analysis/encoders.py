"""Turns texts into unit vectors that lie close together when their topics do."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from seal_analysis.encoder_recipes import read_recipe
from seal_runner.adapters import hub
from seal_runner.adapters.huggingface import OnProgress, in_batches
from seal_runner.adapters.interface import ModelInfo
from seal_runner.adapters.packed import PackedBert
from seal_runner.adapters.tokens import Input, Tokens, padded, tokenize
from seal_runner.errors import RunError

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER_TOKENS = 256
# Past about ten minutes of one core, a file's texts are read only as far as MiniLM read while it was trained.
LARGE_FILE_TOKENS = 128
LARGE_FILE_CHARACTERS = 10_000_000
TFIDF_DIMENSIONS = 192
TFIDF_TERMS = 20_000
TFIDF_FIT_ROWS = 20_000
# Chinese, Japanese and Thai put no spaces between words, so each character is a term. So is each emoji.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LONE = f"[{_UNSPACED}\u2600-\u27bf\U0001f300-\U0001faff]"
TERM_PATTERN = f"{_LONE}|[^\\W{_UNSPACED}]+"
# India's scripts write vowels as marks, at which that pattern cuts a word. Stored TF-IDF encoders depend on it.
MARKED_TERM_PATTERN = f"[\u0900-\u0963\u0966-\u0dff]+|{TERM_PATTERN}"


class Encoder(Protocol):
    """Anything that embeds texts. `description` names it on a page."""

    description: str

    def encode(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> np.ndarray:
        """Embed n inputs as float32 (n, d). A row has length 1, or 0 for a text with nothing known in it."""


def choose_encoder(inputs: Sequence[Input], name: str | None = DEFAULT_ENCODER) -> Encoder:
    """Return the sentence encoder `name` if it can be loaded, and otherwise a TF-IDF encoder fitted on `inputs`."""
    if not name:
        return TfidfEncoder.fit(inputs)
    try:
        return SentenceEncoder(name)
    except RunError as error:
        return tfidf_instead(inputs, error)


def tfidf_instead(inputs: Sequence[Input], error: RunError) -> "TfidfEncoder":
    """What stands in for a model that cannot be had. Its description says why."""
    encoder = TfidfEncoder.fit(inputs)
    encoder.description = fallback_description(error)
    return encoder


def fallback_description(error: RunError) -> str:
    """Says that TF-IDF stood in, and why: the first sentence of the refusal."""
    return f"TF-IDF, because {re.split(r'(?<=[.]) ', str(error))[0].removesuffix('.').replace('Running', 'running')}"


def tokens_to_read(lengths: np.ndarray) -> int:
    """How far into each text the encoder reads, for a file whose texts have these lengths in characters."""
    is_large = lengths.clip(max=4 * ENCODER_TOKENS).sum() > LARGE_FILE_CHARACTERS
    return LARGE_FILE_TOKENS if is_large and lengths.mean() > 2 * LARGE_FILE_TOKENS else ENCODER_TOKENS


def joined(item: Input) -> str:
    """Return an input as one string, with a space between the texts of a pair."""
    return item if isinstance(item, str) else " ".join(item)


def fitting_sample(inputs: Sequence[Input], seed: int = 0) -> list[str]:
    """The texts from which an embedding by words is learnt."""
    sample = np.sort(np.random.default_rng(seed).permutation(len(inputs))[:TFIDF_FIT_ROWS])
    return [joined(inputs[index]) for index in sample]


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Return a float32 copy of `vectors` (n, d) with each row scaled to length 1. A row of zeros stays so."""
    vectors = np.array(vectors, dtype=np.float32)
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)[:, None]
    return vectors


class SentenceEncoder:
    """Embeds with a sentence-transformers model (Reimers and Gurevych, 2019), or any transformer's mean token state."""

    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self.files = hub.locate(name)
        self._recipe = read_recipe(self.files)
        self.info = ModelInfo(self.files.name, self._recipe.revision_of(self.files))
        self.description = self.files.name.rsplit("/", 1)[-1]

    def encode(
        self, inputs: Sequence[Input], on_progress: OnProgress | None = None, most_tokens: int = ENCODER_TOKENS
    ) -> np.ndarray:
        """Embed the first `most_tokens` tokens of each input, giving unit vectors (n, d)."""
        tokenizer, model = self._loaded
        if not inputs:
            return self.encode(["A text, for its width."])[:0]
        limit = min(most_tokens, hub.token_limit(tokenizer, model))
        tokens = tokenize(tokenizer, [self._recipe.prompt + joined(item)[: limit * 12] for item in inputs], limit)
        return unit_rows(in_batches(self._forward, tokens, model, on_progress)[0].numpy())

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        return hub.load(self.files, "AutoModel")

    @cached_property
    def _packed(self) -> PackedBert | None:
        model = self._loaded[1]
        if not PackedBert.supports(model):
            return None
        packed = PackedBert(model)
        # The narrowing step stays in float32: its inputs have outliers, and rounding them doubles the error.
        for layer in packed.layers:
            for step in ("query", "key", "value", "mix", "widen"):
                setattr(layer, step, _in_int8(getattr(layer, step)))
        return packed

    @cached_property
    def _prompt_tokens(self) -> int:
        """How many tokens come before the text's own."""
        tokenizer = self._loaded[0]
        ids = tokenizer(self._recipe.prompt)["input_ids"]
        return len(ids) - bool(ids and ids[-1] in tokenizer.all_special_ids)

    def _forward(self, batch: Sequence[Tokens]) -> tuple[Any]:
        if self._packed:
            each_input = [states for run in self._packed.every_token(batch) for states in run]
        else:
            hidden = self._loaded[1](**padded(batch, self._loaded[1])).last_hidden_state
            each_input = [states[: max(len(item), 1)] for states, item in zip(hidden, batch, strict=True)]
        return (self._recipe.vectors(each_input, self._prompt_tokens),)


def _in_int8(linear: Any) -> Callable[[Any], Any]:
    """Quantise a linear layer to 8 bits, which about doubles its speed on x86. Never use it on the model under test."""
    import torch

    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return linear
    weight = linear.weight.detach()
    scales = weight.abs().amax(dim=1).clamp(min=1e-8) / 127
    zeros = torch.zeros(len(weight), dtype=torch.long)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            rounded = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
        prepared = torch.ops.quantized.linear_prepack(rounded, linear.bias.detach())
    except (AttributeError, RuntimeError):
        # On Arm, torch 2.11 names the x86 engine and then fails. A later torch may drop these deprecated calls.
        return linear
    return lambda states: torch.ops.quantized.linear_dynamic(states, prepared, True)


class TfidfEncoder:
    """Embeds by latent semantic analysis (Deerwester et al., 1990): TF-IDF, projected on its main directions.

    It needs no model and no network. `projection` is (terms, d).
    """

    pattern = TERM_PATTERN

    def __init__(self, terms: Sequence[str], projection: np.ndarray) -> None:
        self.description = "TF-IDF"
        self._terms = list(terms)
        self._projection = projection.astype(np.float32)

    @classmethod
    def fit(cls, inputs: Sequence[Input], seed: int = 0) -> Self:
        """Learn the vocabulary and the projection from a sample of `inputs`."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.utils.extmath import randomized_svd

        texts = fitting_sample(inputs, seed)
        common = {"token_pattern": TERM_PATTERN, "sublinear_tf": True, "max_features": TFIDF_TERMS, "dtype": np.float32}
        # Tiny or wordless files leave nothing under the stricter settings.
        for options in ({"stop_words": "english", "min_df": 2 if len(texts) >= 500 else 1}, {}):
            vectorizer = TfidfVectorizer(**common, **options)
            try:
                weights = vectorizer.fit_transform(texts)
            except ValueError:
                continue
            dimensions = min(TFIDF_DIMENSIONS, *weights.shape)
            directions = randomized_svd(weights, dimensions, n_iter=3, random_state=seed)[2]
            # Rounded as when stored, so that a restored encoder gives the very same vectors.
            return cls(vectorizer.get_feature_names_out(), (directions * vectorizer.idf_).T.astype(np.float16))
        return cls(["nothing"], np.zeros((1, 1)))

    def encode(self, inputs: Sequence[Input], on_progress: OnProgress | None = None) -> np.ndarray:
        """Embed the inputs as unit vectors (n, d)."""
        from sklearn.feature_extraction.text import CountVectorizer

        counter = CountVectorizer(token_pattern=self.pattern, vocabulary=self._terms, dtype=np.float32)
        counts = counter.transform(map(joined, inputs))
        counts.data = 1 + np.log(counts.data)
        if on_progress:
            on_progress(len(inputs))
        return unit_rows(counts @ self._projection)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the encoder as arrays that can be stored without pickle."""
        terms = np.frombuffer("\n".join(self._terms).encode(), np.uint8)
        return {"terms": terms, "projection": self._projection.astype(np.float16)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Restore an encoder from what `to_arrays` returned."""
        return cls(arrays["terms"].tobytes().decode().split("\n"), arrays["projection"])
