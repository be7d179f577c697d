"""Training and test rows with causes of weakness planted in them, and a model really trained on the result."""

import hashlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle, islice

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from benchmarks.planted import cached_embeddings
from benchmarks.retraining import CACHE, FAMILIES
from benchmarks.splits import split_of
from seal_analysis.clustering import principal_components
from seal_analysis.keywords import Terms, index_terms

NONE = "none"
MODELS = ("svm", "network", "encoder")
TOKENS = ("zq7", "via mobile", "kindly", "ref42", "cheers")


@dataclass(frozen=True)
class Corpus:
    """The training rows, and then the test rows."""

    labels: list[str]
    texts: list[str]
    targets: np.ndarray
    in_test: np.ndarray
    encoded: np.ndarray  # by the sentence encoder
    lsa: np.ndarray
    terms: Terms
    topics: list[np.ndarray]  # masks: clusters in either space


@cache
def corpus_of(dataset: str) -> Corpus:
    split = split_of(dataset)
    texts = split.train.texts + split.test.texts
    encoded, lsa = np.vstack([split.train.embeddings, split.test.embeddings]), cached_embeddings(texts, tfidf=True)
    topics = []
    for space in (encoded, lsa):
        clusters = KMeans(30, n_init=1, max_iter=20, random_state=0).fit_predict(principal_components(space, 48))
        topics += [clusters == cluster for cluster in range(30) if 0.015 < (clusters == cluster).mean() < 0.07]
    targets = np.append(split.train.targets, split.test.targets)
    in_test = np.arange(len(texts)) >= len(split.train.texts)
    return Corpus(split.labels, texts, targets, in_test, encoded, lsa, index_terms(texts), topics)


@dataclass(frozen=True)
class Plant:
    cause: str  # a CauseKind's value, or NONE
    how: str
    shape: str
    group: np.ndarray  # a mask of the test rows


@dataclass
class World:
    """A corpus as the plants leave it. Arrays have an entry for each of its rows."""

    corpus: Corpus
    model: str
    rng: np.random.Generator
    plants: list[Plant] = field(default_factory=list)
    votes: dict[int, list[frozenset[str]]] = field(default_factory=dict)  # by test row
    spoilers: list[Callable[[np.ndarray], None]] = field(default_factory=list)  # each changes the predictions
    words_read: int | None = None

    def __post_init__(self) -> None:
        self.texts, self.targets, self.test = list(self.corpus.texts), self.corpus.targets.copy(), self.corpus.in_test
        self.trained_on, self.taken = ~self.test, np.zeros(len(self.texts), bool)
        self.seen_as = np.arange(len(self.texts))  # the row whose text the model is mostly given
        self.blind_to = np.zeros(len(self.texts), bool)

    def some(self, rows: np.ndarray, share: float) -> np.ndarray:
        return rows & (self.rng.random(len(rows)) < share)

    def others(self, rows: np.ndarray, at_random: bool) -> np.ndarray:
        """A wrong label for each of `rows`: any, or the same one for all the rows of a label."""
        count = len(self.corpus.labels)
        return (self.targets[rows] + self.rng.integers(1, count, rows.sum() if at_random else 1)) % count

    @property
    def truncated(self) -> np.ndarray | None:
        lengths = np.array([len(text.split()) for text in self.texts])[self.test]
        return None if self.words_read is None else lengths > self.words_read

    def embeddings(self, tfidf: bool) -> np.ndarray:
        changed = [row for row, text in enumerate(self.texts) if text is not self.corpus.texts[row]]
        if not changed:
            return self.corpus.lsa if tfidf else self.corpus.encoded
        if tfidf:
            return cached_embeddings(self.texts, tfidf=True)
        encoded = self.corpus.encoded.copy()
        encoded[changed] = cached_embeddings([self.texts[row] for row in changed], tfidf=False)
        return encoded


def thin(share: float) -> Callable[[World, np.ndarray], None]:
    def plant(world: World, group: np.ndarray) -> None:
        world.trained_on &= ~world.some(group, 1 - share)

    return plant


def flip(*, test: bool, at_random: bool = False, total: bool = False) -> Callable[[World, np.ndarray], None]:
    def plant(world: World, group: np.ndarray) -> None:
        rows = world.some(group & (world.test == test), 1 if total else world.rng.uniform(0.4, 0.7))
        world.targets[rows] = world.others(rows, at_random)

    return plant


def drop_counter_examples(world: World, group: np.ndarray) -> None:
    """The group is the rows that hold a word. Training keeps those of one label, and hardly any others."""
    shares = np.bincount(world.targets[group]) / group.sum()
    label = world.rng.choice(np.flatnonzero(shares >= min(0.2, shares.max())))
    world.trained_on &= ~world.some(group & (world.targets != label), 0.97)


def inject_token(world: World, group: np.ndarray) -> None:
    """The group is random test rows. They get a token that, in training, rows of one label have."""
    token = TOKENS[len(world.plants) % len(TOKENS)]
    label = world.rng.choice(world.targets[~world.taken])
    of_label = ~world.test & (world.targets == label)
    for row in np.flatnonzero(group | world.some(of_label, min(0.7, 200 / of_label.sum()))):
        world.texts[row] = f"{token} {world.texts[row]}"


def disagree(world: World, group: np.ndarray) -> None:
    """Three simulated people answer each test row, at odds within the group. The first one's answer is its label."""
    answers = np.tile(world.targets, (3, 1))
    for answer in answers:
        slips = world.some(group, 0.45) | world.some(world.test, 0.03)
        answer[slips] = world.others(slips, at_random=False)
    world.targets[group & world.test] = answers[0, group & world.test]
    names = [frozenset([label]) for label in world.corpus.labels]
    world.votes = {row: [names[at] for at in given] for row, given in enumerate(answers.T[world.test])}


def truncate(world: World, group: np.ndarray) -> None:
    """The group is the longest rows, of which the model is given a small part."""
    world.words_read = int(np.median([len(text.split()) for text in world.texts]) * 0.6)


def spoil(*, confident: bool, at_random: bool) -> Callable[[World, np.ndarray], None]:
    def plant(world: World, group: np.ndarray) -> None:
        rows = world.some(group & world.test, world.rng.uniform(0.4, 0.7))
        answers, count = world.others(rows, at_random), len(world.corpus.labels)
        lead = world.rng.uniform(*((0.8, 0.99) if confident else (0.05, 0.3)), (len(answers), 1))

        def overwrite(probabilities: np.ndarray) -> None:
            probabilities[rows[world.test]] = lead * np.eye(count)[answers] + (1 - lead) / count

        world.spoilers.append(overwrite)

    return plant


def garble(world: World, group: np.ndarray) -> None:
    rows = group & world.test
    world.seen_as[rows] = world.rng.choice(np.flatnonzero(world.test), rows.sum())


def blind(world: World, group: np.ndarray) -> None:
    world.blind_to |= group


ANYWHERE = ("label", "topic", "topic in a label", "word")
RECIPES: list[tuple[str, str, Callable[[World, np.ndarray], None], tuple[str, ...]]] = [
    ("few_examples", "3% kept", thin(0.03), ANYWHERE),
    ("training_labels", "some, to one label", flip(test=False), ANYWHERE),
    ("test_labels", "some, to one label", flip(test=True), ANYWHERE),
    (NONE, "confident wrong answers", spoil(confident=True, at_random=False), ANYWHERE),
    ("shortcut", "counter-examples removed", drop_counter_examples, ("word",)),
    ("few_examples", "10% kept", thin(0.1), ANYWHERE),
    ("training_labels", "some, at random", flip(test=False, at_random=True), ANYWHERE),
    (NONE, "garbled inputs", garble, ANYWHERE),
    ("shortcut", "token injected", inject_token, ("random",)),
    ("test_labels", "some, at random", flip(test=True, at_random=True), ANYWHERE),
    ("disagreement", "simulated people", disagree, ("topic",)),
    ("few_examples", "20% kept", thin(0.2), ("label", "topic in a label")),
    ("training_labels", "all", flip(test=False, total=True), ANYWHERE),
    (NONE, "unsure wrong answers", spoil(confident=False, at_random=True), ANYWHERE),
    ("shortcut", "counter-examples removed", drop_counter_examples, ("word",)),
    ("test_labels", "all", flip(test=True, total=True), ("topic", "topic in a label")),
    (NONE, "blind to the features", blind, ANYWHERE),
]


def _draw_group(world: World, shape: str, mixed: bool) -> np.ndarray:
    """A mask of all rows. A `mixed` word is one that no label has to itself."""
    corpus, rng = world.corpus, world.rng
    if shape == "label":
        return corpus.targets == rng.integers(len(corpus.labels))
    if shape == "random":
        return world.some(world.test & ~world.taken, 0.04)
    if shape == "word":
        shares = corpus.terms.row_counts / len(corpus.texts)
        words = np.flatnonzero(corpus.terms.is_word & corpus.terms.is_topical & (shares > 0.012) & (shares < 0.06))
        group = corpus.terms.matrix[:, rng.choice(words)].toarray().ravel() > 0
        return group & (not mixed or np.bincount(corpus.targets[group]).max() < 0.75 * group.sum())
    topic = corpus.topics[rng.integers(len(corpus.topics))]
    if shape == "topic":
        return topic
    group = topic & (corpus.targets == rng.choice(corpus.targets[topic]))
    return group & (group.sum() < 0.7 * (corpus.targets == corpus.targets[group][0]).sum())


def world_of(dataset: str, seed: int) -> World:
    """Plant several causes at once, in groups that hardly overlap. Among few labels, a whole label is alone."""
    corpus = corpus_of(dataset)
    world = World(corpus, MODELS[seed % len(MODELS)], np.random.default_rng(seed))
    many_labels = len(corpus.labels) > 10
    count = 10 if many_labels else 4
    alone = not many_labels and seed % 4 == 3
    if seed % 10 == 0 and world.model != "encoder" and not alone:
        lengths = corpus.terms.lengths
        truncate(world, longest := lengths > np.quantile(lengths, 0.8))
        world.plants.append(Plant("truncation", "the start alone", "long texts", longest[world.test]))
        return world
    start = seed // 4 if alone else seed * count
    for cause, how, plant, shapes in islice(cycle(RECIPES), start, start + len(RECIPES)):
        shapes = tuple(shape for shape in shapes if many_labels or (shape == "label") == alone)
        for attempt in range(200 if shapes else 0):
            if attempt % 50 == 0:
                shape = str(world.rng.choice(shapes))
            group = _draw_group(world, shape, mixed=cause == "shortcut")
            if (group & world.test).sum() >= 20 and world.taken[group].mean() < 0.1:
                plant(world, group)
                world.taken |= group
                world.plants.append(Plant(cause, how, shape, group[world.test]))
                break
        if len(world.plants) == (1 if alone else count):
            break
    return world


def predictions_of(world: World) -> np.ndarray:
    """Train the world's model, or read what it predicted before: probabilities for the test rows."""
    arrays = (world.targets, world.trained_on, world.seen_as, world.blind_to)
    recipe = repr((world.model, world.texts, world.words_read)).encode() + b"".join(map(np.ndarray.tobytes, arrays))
    path = CACHE / f"causes-{hashlib.sha256(recipe).hexdigest()[:16]}.npy"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, _train(world))
    probabilities = np.load(path)
    for spoiler in world.spoilers:
        spoiler(probabilities)
    return probabilities


def _train(world: World) -> np.ndarray:
    if world.model == "encoder":
        features, model = world.embeddings(tfidf=False), LogisticRegression(C=10, max_iter=40)
    else:
        texts = [" ".join(text.split()[: world.words_read]) for text in world.texts]
        terms = TfidfVectorizer(max_features=4000 if world.model == "network" else None, sublinear_tf=True)
        features = terms.fit_transform(texts).astype(np.float32)
        model = LinearSVC(C=0.5, tol=0.01, random_state=0) if world.model == "svm" else FAMILIES["network"](0)
    features = 0.3 * features + 0.7 * features[world.seen_as]
    if world.blind_to.any():
        features = _without_features_of(features, world.blind_to)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(features[world.trained_on], world.targets[world.trained_on])
    if world.model == "svm":
        margins = model.decision_function(features[world.test])
        answers = softmax(4 * (margins if margins.ndim == 2 else np.column_stack([-margins, margins]) / 2), axis=1)
    else:
        answers = model.predict_proba(features[world.test])
    probabilities = np.zeros((len(answers), len(world.corpus.labels)), np.float32)
    probabilities[:, model.classes_] = answers
    return probabilities


def _without_features_of(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Take from the model the words that are typical of `rows`, or all that sets their embeddings apart."""
    if not sparse.issparse(features):
        return np.where(rows[:, None], features.mean(axis=0), features)
    present = features > 0
    is_typical = np.ravel(present[rows].mean(axis=0)) > 2 * np.ravel(present.mean(axis=0))
    return features @ sparse.diags((~is_typical).astype(np.float32))
