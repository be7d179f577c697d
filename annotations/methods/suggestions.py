"""Which labels to put first on the labelling screen, and how often to work that out again."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

SUGGESTED = 5
DIGIT_KEYS = 10
# The digits and the letters. With more labels than this, none has a key.
LABEL_KEYS = 36
# The model reads this many of the newest labelled texts, and this many characters of each.
MOST_EXAMPLES = 5000
MOST_CHARACTERS = 1000
MOST_TERMS = 100_000
# Letters count for more than words: with a few examples of each label, "transferred" must find "transfer".
LETTERS_SHARE = 0.7
# How much it counts that a text resembles a label's name and description, beside what the answers teach.
RESEMBLANCE = 0.4
FOLDS = 4
_LABELS_AT_ONCE = 128

# One person's labels for a text. An empty one is "none of these".
Choice = Collection[int]


def has_own_keys(names: Collection[str]) -> bool:
    """Whether suggestions get the keys 1 to 5. They do not where people know those as the keys of labels."""
    return len(names) > DIGIT_KEYS and not any(str(key) in names for key in range(1, SUGGESTED + 1))


def answers_between_fits(examples: int) -> int:
    """An answer teaches most early on, when a fit also costs least."""
    return min(max(examples // 10, 10), 250)


def likeliest(scores: "np.ndarray", count: int) -> list[list[int]]:
    """The columns of each row's `count` highest `scores` (n, c), highest first. NaN is no score."""
    import numpy as np

    order = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    return [columns[~np.isnan(row[columns])].tolist() for row, columns in zip(scores, order, strict=True)]


def learn_and_score(
    texts: Sequence[str], answers: Mapping[str, Sequence[Choice]], definitions: Sequence[str]
) -> "np.ndarray":
    """Score each label for each text, by ridge regression on TF-IDF of words, word pairs and runs of 2 to 4 letters.

    No text is scored by a fit that read its own answers, or the suggestion would pass on what a colleague chose.

    Args:
        texts: the n texts to score. Their words count in the TF-IDF weights too.
        answers: for each labelled text, the labels that each person gave it, as indexes of `definitions`.
        definitions: the name, description and examples of each of the c labels. Each is one more example of its
            label, so that a label can be suggested before anybody has used it.

    Returns:
        float32 (n, c). A text that shares nothing with any example has NaN throughout.
    """
    import numpy as np

    features = _features([*texts, *answers, *(each.replace("_", " ") for each in definitions)])
    asked, examples = features[: len(texts)], features[len(texts) :]
    targets = np.eye(examples.shape[0], len(definitions), -len(answers), dtype=np.float32)
    for row, choices in enumerate(answers.values()):
        for choice in choices:
            targets[row, list(choice)] += 1 / len(choices)
    scores = RESEMBLANCE * (asked @ examples[len(answers) :].T).toarray()
    example_of = {text: row for row, text in enumerate(answers)}
    own_example = np.array([example_of.get(text, -1) for text in texts], int)
    for rows in _folds(own_example, len(answers)):
        kept = np.setdiff1d(np.arange(len(targets)), own_example[rows])
        scores[rows] += _fit_and_score(examples[kept], targets[kept], asked[rows])
    scores[asked @ np.asarray(examples.sum(axis=0)).ravel() == 0] = np.nan
    return scores


def _folds(own_example: "np.ndarray", examples: int) -> Iterator["np.ndarray"]:
    """Sets of rows that are scored by one fit, which does without their own examples. -1 is a row that has none."""
    import numpy as np

    if 10 * (own_example >= 0).sum() <= examples:
        yield np.arange(len(own_example))
        return
    fold = np.where(own_example < 0, -1, own_example % FOLDS)
    for each in np.unique(fold):
        yield np.flatnonzero(fold == each)


def _fit_and_score(examples: Any, targets: "np.ndarray", asked: Any) -> "np.ndarray":
    import numpy as np

    from seal_analysis.linear_model import ridge

    no_more_features, scores = np.zeros((len(targets), 0), np.float32), []
    # A few labels at a time, because each has a coefficient for every term.
    for start in range(0, targets.shape[1], _LABELS_AT_ONCE):
        some = targets[:, start : start + _LABELS_AT_ONCE]
        mean = some.mean(axis=0)
        scores.append(asked @ ridge(examples, no_more_features, some - mean)[0] + mean)
    return np.hstack(scores)


def _features(texts: Sequence[str]) -> Any:
    """Sparse float32 (n, terms), with rows of length 1 at most."""
    import numpy as np
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer

    from seal_analysis.encoders import TERM_PATTERN

    texts = [text[:MOST_CHARACTERS] for text in texts]
    kinds: list[tuple[float, dict[str, Any]]] = [
        (LETTERS_SHARE, {"analyzer": "char_wb", "ngram_range": (2, 4)}),
        (1 - LETTERS_SHARE, {"token_pattern": TERM_PATTERN, "ngram_range": (1, 2)}),
    ]
    # The last text is there because scikit-learn refuses texts that have no word among them.
    parts = [
        share**0.5
        * TfidfVectorizer(sublinear_tf=True, max_features=MOST_TERMS, dtype=np.float32, **terms).fit_transform(
            [*texts, "word"]
        )
        for share, terms in kinds
    ]
    return sparse.hstack(parts, format="csr")[:-1]
