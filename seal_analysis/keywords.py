"""The words of a set of texts, and which of them set a group of rows apart."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from seal_analysis.clustering import principal_components
from seal_analysis.stop_words import STOP_WORDS

# Chinese and Japanese put no spaces between words: each character is a token, and pairs of them stand in for words.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# \w leaves out combining marks, which would cut Indic, Thai and Arabic words into pieces.
_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0e7f"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff"
_LETTERS = f"(?:[^\\W_{_UNSPACED}]+|[{_MARKS}]+)++"
_WORD = re.compile(f"{_LETTERS}(?:'{_LETTERS})?|[{_UNSPACED}{_EMOJI}]")
_BREAKS = ".,;:!?()\n。，！？"
_WORD_OR_BREAK = re.compile(f"{_WORD.pattern}|[{_BREAKS}]")
_UNSPACED_WORD = re.compile(f"[{_UNSPACED}]+")
_LINE_BREAK_MARKUP = re.compile(r"<br\s*/?>|\\n")
_FEWEST_TO_WEIGH = 100


def tokenize(text: str) -> list[str]:
    """Split a text into lower-case words, keeping contractions whole."""
    return _WORD.findall(_fold(text))


@dataclass(frozen=True, kw_only=True)
class Terms:
    """Which rows hold which terms. A term is a word, or two neighbouring words of one clause."""

    vocabulary: list[str]  # the words, then the pairs
    matrix: Any  # SciPy CSR, float32 (n, terms): 1 where the row holds the term
    parts: np.ndarray  # (terms, 2): the vocabulary indices of a pair's words; a word has its own index twice
    lengths: np.ndarray  # (n,) the number of words in each row
    weights: np.ndarray  # (terms,) how well each term would name a topic; see `weigh_by_topic`

    @cached_property
    def row_counts(self) -> np.ndarray:
        """How many rows hold each term."""
        return np.bincount(self.matrix.indices, minlength=len(self.vocabulary))

    @cached_property
    def is_word(self) -> np.ndarray:
        """Marks the terms that are single words."""
        return self.parts[:, 0] == self.parts[:, 1]

    @cached_property
    def is_topical(self) -> np.ndarray:
        """Terms that could name a topic: they hold no stop word, bare number or lone letter."""
        words = self.vocabulary[: int(self.is_word.sum())]
        topical = np.array([_is_topical(word) for word in words], dtype=bool)
        return topical[self.parts].all(axis=1)

    @cached_property
    def words_by_root(self) -> dict[str, list[int]]:
        """The vocabulary indices of the words that share each `root`."""
        words: dict[str, list[int]] = {}
        for index in np.flatnonzero(self.is_word).tolist():
            words.setdefault(root(self.vocabulary[index]), []).append(index)
        return words

    def holding(self, phrases: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """bool (phrases, rows): which of the row numbers `rows` hold every word of each phrase, in any form."""
        part = self.matrix[rows]
        owners = np.repeat(np.arange(len(rows)), np.diff(part.indptr))
        held = np.ones((len(phrases), len(rows)), dtype=bool)
        for holds, phrase in zip(held, phrases, strict=True):
            for word in tokenize(phrase):
                is_form = np.isin(part.indices, self.words_by_root.get(root(word), []))
                holds &= np.bincount(owners[is_form], minlength=len(rows)) > 0
        return held

    def counts_in(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the terms that occur in `rows` (indices or a mask), and how many rows hold each."""
        return np.unique(self.matrix[rows].indices, return_counts=True)


def index_terms(texts: Iterable[str], min_pair_rows: int = 3) -> Terms:
    """Index every word, and every pair of words that at least `min_pair_rows` rows hold."""
    from scipy import sparse

    # Tokens become integers at once: a dictionary of every pair's text would take a gigabyte at 100,000 rows.
    next_id = count()
    ids: dict[str, int] = defaultdict(next_id.__next__, dict.fromkeys(_BREAKS, -1))
    flat, ends = array("i"), [0]  # every token's id, with -1 for a break, and where each text ends
    for text in texts:
        flat.extend(map(ids.__getitem__, _WORD_OR_BREAK.findall(_fold(text))))
        flat.append(-1)
        ends.append(len(flat))
    words = list(ids)[len(_BREAKS) :]
    tokens, bounds, width = np.frombuffer(flat, dtype=np.intc), np.array(ends), max(len(words), 1)

    def presence_matrix(keep: np.ndarray, codes: np.ndarray, columns: int, row_bounds: np.ndarray) -> Any:
        """Build a 0/1 matrix from the tokens in the mask `keep`, whose columns are `codes`."""
        starts = np.concatenate([[0], np.cumsum(keep)])[row_bounds]
        matrix = sparse.csr_matrix((np.ones(len(codes), np.float32), codes, starts), (len(starts) - 1, columns))
        matrix.sum_duplicates()
        matrix.data[:] = 1
        return matrix

    is_word = tokens >= 0
    lengths = np.diff(np.concatenate([[0], np.cumsum(is_word)])[bounds])
    word_matrix = presence_matrix(is_word, tokens[is_word], len(words), bounds)

    # A pair is coded as one integer, first * width + second.
    starts_pair = is_word & np.roll(is_word, -1) & (tokens != np.roll(tokens, -1))
    pair_codes = tokens[starts_pair].astype(np.int64) * width + np.roll(tokens, -1)[starts_pair]
    all_pairs = presence_matrix(starts_pair, pair_codes, width * width, bounds)
    codes, row_counts = np.unique(all_pairs.indices, return_counts=True)
    codes = codes[row_counts >= min_pair_rows]
    columns = np.searchsorted(codes, all_pairs.indices)
    common = np.append(codes, -1)[columns] == all_pairs.indices
    pair_matrix = presence_matrix(common, columns[common], len(codes), all_pairs.indptr)
    pairs = np.column_stack(np.divmod(codes, width))
    return Terms(
        vocabulary=words + [_join(words[first], words[second]) for first, second in pairs.tolist()],
        matrix=sparse.hstack([word_matrix, pair_matrix], format="csr"),
        parts=np.vstack([np.repeat(np.arange(len(words)), 2).reshape(-1, 2), pairs]),
        lengths=lengths,
        weights=np.ones(len(words) + len(pairs), dtype=np.float32),
    )


def weigh_by_topic(terms: Terms, embeddings: np.ndarray) -> Terms:
    """Weigh each term by how alike the rows that hold it are: those with "salon" are, and those with "felt" are not."""
    if len(embeddings) < _FEWEST_TO_WEIGH:
        return terms
    points = principal_components(embeddings, 32)
    points = points - points.mean(axis=0)
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)
    sums, rows = terms.matrix.T @ points, terms.row_counts
    # The mean cosine between two of a term's rows, shrunk towards 0 when there are few.
    mean_cosine = (np.einsum("ij,ij->i", sums, sums) - rows) / ((rows + 5) * (rows + 4))
    return replace(terms, weights=np.sqrt(mean_cosine.clip(0) + 0.005).astype(np.float32))


def distinctive_words(terms: Terms, rows: np.ndarray, top: int = 5, background: np.ndarray | None = None) -> list[str]:
    """Choose the topical words and phrases that best tell `rows` (indices or a mask) from the rest.

    "The rest" is every other row, or the others of the mask `background`, which holds `rows`. No word is repeated.
    """
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows
    if not len(rows):
        return []
    found, inside = terms.counts_in(rows)
    keep = terms.is_topical[found]
    if (keep & (inside > 1)).any():
        keep &= inside > 1
    found, inside = found[keep], inside[keep]
    total, overall = terms.matrix.shape[0], terms.row_counts[found]
    if background is not None:
        total, overall = int(background.sum()), (background.astype(np.float32) @ terms.matrix)[found]
    share = inside / len(rows)
    elsewhere = ((overall - inside).clip(0) + 1) / (max(total - len(rows), 0) + 2)
    # Long texts hold more of every word, which would otherwise name a group of them "time, first, day".
    usual_length = terms.lengths.mean() if background is None else terms.lengths[background].mean()
    elsewhere = 1 - (1 - elsewhere.clip(max=0.99)) ** ((terms.lengths[rows].mean() + 1) / (usual_length + 1))
    # A term's part in the divergence of the group from the rest. One row is discounted, since any term has one.
    # The floor lets a group that is the whole file be named by its commonest words.
    score = (inside - 0.9) * np.log(share / elsewhere).clip(0.01) * terms.weights[found]
    best = np.argsort(-score, kind="stable")[: top * 10]
    rows_with = dict(zip(found[best].tolist(), inside[best].tolist(), strict=True))
    chosen: list[str] = []
    used: set[str] = set()
    phrases = [
        (term, terms.parts[term].tolist(), row_count)
        for term, row_count in rows_with.items()
        if not terms.is_word[term]
    ]
    for term, row_count in rows_with.items():
        if len(chosen) == top:
            break
        # “exchange rate” in place of “rate”, when that is how the group mostly uses the word.
        term = next(
            (phrase for phrase, parts, phrase_count in phrases if term in parts and phrase_count >= 0.6 * row_count),
            term,
        )
        stems = {root(terms.vocabulary[part], None) for part in terms.parts[term]}
        if not stems & used:
            chosen.append(terms.vocabulary[term])
            used |= stems
    return chosen


def phrase_mask(terms: Terms, phrase: str) -> np.ndarray:
    """Mark the rows that hold `phrase` if it is a term, and otherwise those that hold all of its words."""
    words = tokenize(phrase)
    if len(words) == 2 and _join(*words) in terms.vocabulary:
        words = [_join(*words)]
    if not words or not all(word in terms.vocabulary for word in words):
        return np.zeros(terms.matrix.shape[0], dtype=bool)
    return terms.matrix[:, [terms.vocabulary.index(word) for word in words]].getnnz(axis=1) == len(words)


def keyword_name(keywords: list[str]) -> str:
    """Join the first three keywords into a name for a group."""
    return ", ".join(keywords[:3]) or "no shared words"


def stem(word: str) -> str:
    """Strip a common English ending, which is enough to see that two keywords are forms of one word."""
    for ending in ("'s", "ies", "ing", "ed", "es", "s", "e", "y"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word.removesuffix(ending)
    return word


def root(word: str, letters: int | None = 6) -> str:
    """Shorten a word further than `stem` does, so that “activation” meets “activate”, and “topped” meets “top”."""
    return re.sub(r"([a-z])\1$", r"\1", stem(word))[:letters]


def _fold(text: str) -> str:
    return _LINE_BREAK_MARKUP.sub("\n", text.lower().replace("’", "'"))


def _join(first: str, second: str) -> str:
    return first + second if _UNSPACED_WORD.fullmatch(first + second) else f"{first} {second}"


def _is_topical(word: str) -> bool:
    return word not in STOP_WORDS and not word.isdigit() and (len(word) > 1 or not word.isascii())
