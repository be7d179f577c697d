"""Datasets in which the wrong labels are known, and a reviewer who knows them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.planted import embeddings_by, read_table
from benchmarks.shared_data import DATA
from seal_analysis.clustering import automatic_clusters
from seal_analysis.frame import Frame
from seal_analysis.mislabels.learning import Candidates, plan_first_review, plan_review
from seal_analysis.mislabels.ranking import Ranking, rank_mislabels
from seal_analysis.mislabels.reasons import support
from seal_analysis.outcomes import compute_outcomes


@dataclass(frozen=True)
class Noisy:
    texts: list[str]
    embeddings: np.ndarray
    given: np.ndarray  # bool (n, c)
    true: np.ndarray
    probabilities: np.ndarray | None = None  # of a model under test
    multi: bool = False
    names: tuple[str, ...] = ()  # of the labels; by default their numbers

    @property
    def wrong(self) -> np.ndarray:
        return (self.given != self.true).any(axis=1)

    def frame(self) -> Frame:
        names = list(self.names) or [str(index) for index in range(self.given.shape[1])]
        scores = np.full(self.given.shape, 1 / len(names)) if self.probabilities is None else self.probabilities
        sets = [[names[index] for index in np.flatnonzero(row)] for row in self.given]
        outcomes = compute_outcomes(scores, sets, names, "multi" if self.multi else "single")
        frame = Frame(self.texts, scores, outcomes, self.embeddings)
        if self.probabilities is not None:
            frame.clusters = automatic_clusters(outcomes, self.embeddings)
        return frame

    def ranked(self, frame: Frame | None = None) -> tuple[Frame, Ranking]:
        """As an analysis does it, which consults no baseline."""
        frame = frame or self.frame()
        return frame, rank_mislabels(frame, [] if self.probabilities is None else None)

    def with_model(self, probabilities: np.ndarray) -> Self:
        return replace(self, probabilities=probabilities)

    def first(self, rows: int) -> "Noisy":
        return Noisy(self.texts[:rows], self.embeddings[:rows], self.given[:rows], self.true[:rows], names=self.names)

    def flipped(self, share: float, towards: np.ndarray | None = None) -> Self:
        """`towards` (c, k) lists the labels that each may turn into; by default, any other."""
        random, size = np.random.default_rng(1), self.true.shape[1]
        towards = (np.arange(size)[:, None] + np.arange(1, size)) % size if towards is None else towards
        true = self.true.argmax(axis=1)
        other = towards[true, random.integers(towards.shape[1], size=len(true))]
        return replace(self, given=np.eye(size, dtype=bool)[np.where(random.random(len(true)) < share, other, true)])

    def swapped(self, rows: int) -> Self:
        """Of two labels, give this many rows of each the other, so that neither is favoured."""
        random, given = np.random.default_rng(1), self.true.copy()
        for has_label in self.true.T:
            given[random.permutation(np.flatnonzero(has_label))[:rows]] ^= True
        return replace(self, given=given)

    def blended(self, rows: int) -> "Noisy":
        random, by_class = np.random.default_rng(0), np.argsort(self.true.argmax(axis=1), kind="stable")
        place = random.integers(len(by_class) - 200, size=rows)
        first, second = by_class[place], by_class[place + random.integers(1, 200, rows)]
        texts = [self.texts[one][:120] + self.texts[other][-120:] for one, other in zip(first, second, strict=True)]
        vectors = self.embeddings[first] + self.embeddings[second]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return Noisy(texts, vectors, self.true[first], self.true[first]).flipped(0.1)


def _of(table: pd.DataFrame, given: pd.Series, true: pd.Series, embedding: str | None) -> Noisy:
    texts, names = table.text.tolist(), np.array(sorted(set(true)))
    is_given, is_true = (np.array(each.tolist())[:, None] == names for each in (given, true))
    data = Noisy(texts, embeddings_by(embedding, texts), is_given, is_true, names=tuple(names.tolist()))
    if "p_negative" in table:
        scores = table[["p_negative", "p_positive"]].to_numpy(float)
        return data.with_model(scores / scores.sum(axis=1, keepdims=True))
    return data


def news(embedding: str | None) -> Noisy:
    table = read_table("news")
    return _of(table, table.label, table.category, embedding)


def imdb(embedding: str | None) -> tuple[Noisy, np.ndarray]:
    """With the rows that five people reviewed. An error is three or more votes for the opposite label."""
    table, votes = pd.read_csv(DATA / "imdb/reviews.csv.gz"), pd.read_csv(DATA / "imdb/verdicts.csv")
    data = _of(table, table.label, table.label, embedding)
    errors = np.isin(np.arange(len(table)), votes.row[votes.votes_opposite >= 3])
    return replace(data, true=data.given ^ errors[:, None]), votes.row.to_numpy()


def yelp(embedding: str | None) -> Noisy:
    table = read_table("yelp")
    return _of(table, table.label, table.label, embedding).flipped(0.05)


def brighter(embedding: str | None) -> Noisy:
    """Afrikaans texts. One person's answers are the labels, and the truth is what half or more of the others chose."""
    answers = pd.read_csv(DATA / "brighter/answers.csv", keep_default_na=False)
    chosen = answers.label.str.get_dummies("|").astype(bool)
    own = answers.annotator == answers.annotator.value_counts().index[0]
    others = chosen[~own].groupby(answers.item[~own]).mean()
    own &= answers.item.isin(others.index)
    texts, true = answers.text[own].tolist(), others.loc[answers.item[own]].to_numpy() >= 0.5
    return Noisy(texts, embeddings_by(embedding, texts), chosen[own].to_numpy(), true, multi=True, names=tuple(chosen))


def as_published(path: str, label: str, embedding: str | None, rows: int | None = None) -> Noisy:
    """A file whose own wrong labels are not known, so that they count as right."""
    table = pd.read_csv(DATA / path, dtype=str, keep_default_na=False)[:rows]
    return _of(table, table[label], table[label], embedding)


def planted(embedding: str | None) -> Iterator[tuple[str, Noisy]]:
    reviews = yelp(embedding)
    yield "yelp, 5% flipped, DistilBERT's probabilities", reviews
    yield "yelp, 5% flipped, no model", replace(reviews, probabilities=None)
    words = TfidfVectorizer(min_df=2).fit_transform(reviews.texts)
    trained = LogisticRegression(C=10, max_iter=400).fit(words, reviews.given.argmax(axis=1))
    yield "yelp, 5% flipped, a model trained on these rows", reviews.with_model(trained.predict_proba(words))

    table = read_table("banking77")
    bank = _of(table, table.label, table.label, embedding)
    yield "banking77, 10% flipped at random", bank.flipped(0.1)
    closeness = np.corrcoef(bank.true.T @ bank.embeddings)
    yield "banking77, 10% flipped to a look-alike", bank.flipped(0.1, np.argsort(-closeness, axis=1)[:, 1:3])

    table, random = read_table("goemotions"), np.random.default_rng(1)
    true = np.array([np.isin(range(28), list(map(int, ids.split(",")))) for ids in table.category])
    given, texts = true.copy(), table.text.tolist()
    for row in np.flatnonzero(random.random(len(true)) < 0.1):
        # A missing label where there is one to spare, and otherwise an extra or a swapped one.
        several = true[row].sum() > 1
        if several or random.random() < 0.5:
            given[row, random.choice(np.flatnonzero(true[row]))] = False
        if not several:
            given[row, random.choice(np.flatnonzero(~true[row]))] = True
    names = tuple((DATA / "goemotions/emotions.txt").read_text().split())
    emotions = Noisy(texts, embeddings_by(embedding, texts), given, true, multi=True, names=names)
    yield "goemotions, 10% with a missing, extra or swapped label", emotions


class Review:
    """A queue of the ranking's candidates and an audit, planned by the code that plans real ones."""

    def __init__(self, frame: Frame, ranking: Ranking, audit: np.ndarray) -> None:
        suspects = ranking.candidates
        rows = self.rows = np.concatenate([suspects, np.setdiff1d(audit, suspects)])
        index = {row: place for place, row in enumerate(rows.tolist())}
        self._candidates = Candidates(
            log_odds=ranking.log_odds[rows],
            embeddings=frame.embeddings[rows],
            given=frame.outcomes.truth[rows],
            suggested=ranking.suggested[rows],
            support=support(ranking, rows),
        )
        self._ranked = np.arange(len(rows)) < len(suspects)
        self._audit = np.array([index[row] for row in audit.tolist()], dtype=int)
        self._done = np.zeros(len(rows), bool)
        self.plan = plan_first_review(log_odds=self._candidates.log_odds, ranked=self._ranked, audit=self._audit)

    @property
    def reviewed(self) -> np.ndarray:
        return self.rows[self._done]

    def revised(self, ranking: Ranking) -> Self:
        """Take in a later ranking, as when a pretrained judge has read the rows. The suggestions stay."""
        first = self._candidates
        change = first.suggested.astype(int) - first.given
        log_odds, judges = ranking.log_odds[self.rows], support(ranking, self.rows, change)
        self._candidates = replace(first, log_odds=log_odds, support=judges)
        return self

    def run(self, wrong: np.ndarray, reviews: int, step: int = 20) -> Self:
        while (left := min(reviews - self._done.sum(), len(self.plan.order))) > 0:
            self._done[self.plan.order[: min(step, left)]] = True
            self.plan = plan_review(
                self._candidates,
                ranked=self._ranked,
                audit=self._audit,
                reviewed=self._done,
                wrong=wrong[self.rows] & self._done,
                due=self.plan.due,
            )
        return self

    def unreached(self) -> np.ndarray:
        """The audit's rows that the ranked review has not caught up with."""
        audit = self._audit
        return self.rows[audit[self.plan.due >= self._done.sum() - self._done[audit].sum()]]
