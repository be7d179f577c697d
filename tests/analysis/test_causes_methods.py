"""Causes are planted in made-up texts, a model is trained on the result, and its weak rows are explained."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from seal_analysis.causes import CauseKind, Explainer, Training, nearest_training_rows
from seal_analysis.causes import training as training_module
from seal_analysis.causes.pool import EmbeddingFit
from seal_analysis.causes.significance import ALPHA, Share
from seal_analysis.encoders import unit_rows
from seal_analysis.frame import Frame
from seal_analysis.outcomes import compute_outcomes
from seal_analysis.slices.rules import ConfusionRule, Form, Phrase
from seal_overview.sample import REVIEWS, TRAINING
from seal_platform.notebook import analyze

LABELS = ["ask", "bill", "card", "debt", "error", "fee"]
NEGATIONS = ("not", "no", "never", "none", "nothing", "nobody", "neither", "nor")


@dataclass
class Rows:
    texts: list[str]
    targets: np.ndarray
    topics: np.ndarray

    def where(self, keep):
        return Rows([self.texts[row] for row in np.flatnonzero(keep)], self.targets[keep], self.topics[keep])

    def with_token(self, rows):
        return replace(
            self, texts=[f"kindly {text}" if has else text for text, has in zip(self.texts, rows, strict=True)]
        )


def draw(seed, labels=6):
    """Training and test rows. A text has three words of its label, which can stray, and four of one of ten topics."""
    rng, parts = np.random.default_rng(seed), []
    for count in (1500, 900):
        targets, topics = rng.integers(labels, size=count), rng.integers(10, size=count)
        cues = np.where(rng.random((count, 3)) < 0.85, targets[:, None], rng.integers(labels, size=(count, 3)))
        texts = [
            " ".join(
                [*(f"l{cue}w{rng.integers(12)}" for cue in own), *(f"t{topic}w{at}" for at in rng.integers(8, size=4))]
            )
            for own, topic in zip(cues, topics, strict=True)
        ]
        parts.append(Rows(texts, targets, topics))
    return *parts, rng


def trained_on(train, test, labels=6):
    terms = TfidfVectorizer()
    model = LogisticRegression(C=3).fit(terms.fit_transform(train.texts), train.targets)
    probabilities = np.zeros((len(test.texts), labels))
    probabilities[:, model.classes_] = model.predict_proba(terms.transform(test.texts))
    return probabilities


def explainer_of(train, test, probabilities=None, *, labels=6, mode="single", label_sets=None, **options):
    probabilities = trained_on(train, test, labels) if probabilities is None else probabilities
    encoder = TfidfVectorizer(dtype=np.float32).fit(train.texts + test.texts)
    embeddings = encoder.transform(test.texts).toarray()
    outcomes = compute_outcomes(
        probabilities, label_sets or [[LABELS[at]] for at in test.targets], LABELS[:labels], mode
    )
    training = Training(
        inputs=train.texts,
        truth=np.eye(labels, dtype=bool)[train.targets],
        embeddings=encoder.transform(train.texts).toarray(),
        frame_embeddings=embeddings,
    )
    return Explainer(Frame(test.texts, probabilities, outcomes, embeddings), training, **options)


def kinds(explainer, group):
    return [cause.kind for cause in explainer.causes(np.flatnonzero(group))]


def spoiled(probabilities, test, rows):
    """The model is sure of the next label on `rows`."""
    return np.where(rows[:, None], np.eye(6)[(test.targets + 1) % 6], probabilities)


@pytest.mark.parametrize("mode", ["single", "any", "multi"])
@pytest.mark.parametrize("kept", [0, 12])
def test_a_starved_label_has_few_examples(mode, kept):
    train, test, _ = draw(0)
    train = train.where((train.targets != 2) | (np.cumsum(train.targets == 2) <= kept))

    (cause,) = explainer_of(train, test, mode=mode).causes(np.flatnonzero(test.targets == 2))

    usual = np.median(np.delete(np.bincount(train.targets), 2))
    assert cause.kind == CauseKind.FEW_EXAMPLES
    assert cause.evidence == f"Training has {kept or 'no'} rows labelled card, where {usual:.0f} is usual."


@pytest.mark.parametrize("seed", range(3))
def test_a_label_thinned_in_training_is_told_from_one_that_was_relabelled(seed):
    train, test, rng = draw(seed, labels=2)
    hit = (train.targets == 0) & (rng.random(1500) < 0.85)

    thinned = explainer_of(train.where(~hit), test, labels=2)
    relabelled = explainer_of(replace(train, targets=np.where(hit, 1, train.targets)), test, labels=2)

    assert kinds(thinned, test.targets == 0) == [CauseKind.FEW_EXAMPLES]
    assert kinds(relabelled, test.targets == 0) == [CauseKind.TRAINING_LABELS]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("share", [0.6, 1])
def test_the_same_flips_are_blamed_on_the_side_that_has_them(seed, share):
    train, test, rng = draw(seed)
    in_training, here = ((rows.topics == 3) & (rng.random(len(rows.texts)) < share) for rows in (train, test))
    rows = np.flatnonzero(test.topics == 3)

    taught_wrongly = replace(train, targets=np.where(in_training, 1, train.targets))
    first = explainer_of(taught_wrongly, test).causes(rows)[0]
    second = explainer_of(train, replace(test, targets=np.where(here, 1, test.targets))).causes(rows)[0]

    assert (first.kind, second.kind) == (CauseKind.TRAINING_LABELS, CauseKind.TEST_LABELS)
    assert (in_training & (train.targets != 1))[first.training_rows[:20]].mean() >= 0.8
    assert (here & (test.targets != 1))[second.rows[:20]].mean() >= 0.9


def test_a_shortcut_is_named_with_true_counts():
    train, test, rng = draw(0)
    taught, here = (train.targets == 4) & (rng.random(1500) < 0.9), rng.random(900) < 0.15
    train, test = train.with_token(taught), test.with_token(here)

    cause = explainer_of(train, test).causes(np.flatnonzero(here))[0]

    assert (cause.kind, cause.word, cause.labels) == (CauseKind.SHORTCUT, "kindly", ("error",))
    assert cause.evidence == (
        f"In training, 100% of the {taught.sum()} rows with “kindly” are labelled error; "
        f"here, {(test.targets[here] == 4).mean():.0%} of {here.sum()}."
    )
    assert sorted(cause.training_rows) == np.flatnonzero(taught).tolist()
    assert cause.rows
    assert here[cause.rows].all()


@pytest.mark.parametrize("seed", range(4))
def test_a_model_that_fails_of_its_own_accord_is_given_no_cause(seed):
    train, test, rng = draw(seed)
    for group in (test.topics == seed, test.targets == seed):
        probabilities = spoiled(trained_on(train, test), test, group & (rng.random(900) < 0.6))
        explainer = explainer_of(train, test, probabilities, truncated=rng.random(900) < 0.6)

        assert kinds(explainer, group) == []
        assert kinds(Explainer(explainer.frame), group) == []


def test_wrong_labels_are_found_with_no_training_rows_and_among_unlabelled_ones():
    train, test, rng = draw(1)
    flipped = (test.topics == 3) & (rng.random(900) < 0.6)
    targets = (test.targets + flipped * rng.integers(1, 6, 900)) % 6
    label_sets = [None if row % 7 == 0 else [LABELS[at]] for row, at in enumerate(targets)]
    frame = explainer_of(train, test, label_sets=label_sets).frame

    (cause,) = Explainer(frame).causes(np.flatnonzero(test.topics == 3))

    assert cause.kind == CauseKind.TEST_LABELS
    assert flipped[cause.rows[:20]].all()


def test_truncation_and_disagreement_need_to_set_the_slice_apart():
    train, test, rng = draw(0)
    group = test.topics == 5
    failed = group & (rng.random(900) < 0.6)
    frame = explainer_of(train, test, spoiled(trained_on(train, test), test, failed)).frame
    split, agreed = [frozenset(["ask"]), frozenset(["fee"])], [frozenset(["ask"])] * 2

    (cut,) = Explainer(frame, truncated=group).causes(np.flatnonzero(group))
    votes = {row: split if failed[row] else agreed for row in range(900)}
    (disputed,) = Explainer(frame, votes=votes).causes(np.flatnonzero(group))

    assert cut.kind == CauseKind.TRUNCATION
    assert sorted(cut.rows) == np.flatnonzero(group & frame.outcomes.wrong).tolist()
    assert disputed.kind == CauseKind.DISAGREEMENT
    assert re.match(rf"People disagree on {failed.sum()} of the {group.sum()} rows .* 0% elsewhere", disputed.evidence)
    assert kinds(Explainer(frame, truncated=np.ones(900, bool), votes=dict.fromkeys(range(900), split)), group) == []


def test_two_labels_that_are_one_are_offered_for_merging():
    train, test, rng = draw(0, labels=5)
    for rows in (train, test):
        rows.targets[(rows.targets == 4) & (rng.random(len(rows.texts)) < 0.5)] = 5
    explainer, rule = explainer_of(train, test), ConfusionRule("error", "fee")

    causes = explainer.causes(np.flatnonzero(rule.mask(explainer.frame)), rule)

    assert causes == explainer.causes(np.flatnonzero(test.targets == 4))
    assert (causes[0].kind, causes[0].labels) == (CauseKind.TRAINING_LABELS, ("error", "fee"))


def test_rows_with_no_labels_can_only_be_unfamiliar():
    train, test, _ = draw(0)
    explainer = explainer_of(train.where(train.targets != 2), test, label_sets=[None] * 900)

    assert kinds(explainer, test.targets == 2) == [CauseKind.FEW_EXAMPLES]
    assert kinds(explainer, test.targets == 3) == []
    assert kinds(Explainer(explainer.frame), test.targets == 2) == []


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(42))
def test_any_tiny_or_odd_data_gives_well_formed_causes(seed):
    rng = np.random.default_rng(seed)
    n, m, labels = rng.choice([1, 4, 40]), rng.choice([0, 1, 3, 60]), LABELS[: rng.integers(2, 5)]
    mode, words = ["single", "any", "multi"][seed % 3], [["", "?"], ["a"], ["red", "blue", "green tea"]][seed % 7 % 3]
    texts = [tuple(pair) if seed % 2 else " ".join(pair) for pair in rng.choice(words, (n + m, 2)).tolist()]
    vectors = unit_rows(rng.normal(size=(n + m, 4)) * (seed % 5 > 0))
    truth = np.eye(len(labels), dtype=bool)[rng.integers(rng.integers(1, len(labels) + 1), size=n + m)]
    truth |= rng.random(truth.shape) < (mode != "single") * 0.3
    probabilities = np.eye(len(labels))[rng.integers(len(labels), size=n)]
    outcomes = compute_outcomes(probabilities, [np.array(labels)[row].tolist() for row in truth[:n]], labels, mode)
    training = Training(inputs=texts[n:], truth=truth[n:], embeddings=vectors[n:], frame_embeddings=vectors[:n])
    explainer = Explainer(
        Frame(texts[:n], probabilities, outcomes, vectors[:n]), training, truncated=rng.random(n) < 0.5
    )

    assert explainer.causes(np.array([])) == []
    for rows in (np.arange(n), np.flatnonzero(truth[:n, 0]), np.flatnonzero(outcomes.wrong)):
        causes = explainer.causes(rows)
        assert causes == explainer.causes(rows[::-1])
        assert len({cause.kind for cause in causes}) == len(causes)
        for cause in causes:
            assert set(cause.rows) <= set(rows.tolist())
            assert set(cause.training_rows) <= set(range(m))
            assert "nan" not in cause.evidence


def test_nearest_training_rows_are_exact_in_any_size_of_block(monkeypatch):
    monkeypatch.setattr(training_module, "_COSINES_AT_ONCE", 100)
    vectors = unit_rows(np.random.default_rng(0).normal(size=(70, 5)))
    training = Training(
        inputs=[""] * 40, truth=np.ones((40, 1), bool), embeddings=vectors[:40], frame_embeddings=vectors[40:]
    )
    rows = np.array([29, 0, 3, 3, 7])

    index, cosines = nearest_training_rows(training, rows)

    every = vectors[40:][rows] @ vectors[:40].T
    assert (index == np.argsort(-every)[:, :3]).all()
    assert cosines == pytest.approx(-np.sort(-every)[:, :3], abs=1e-6)
    assert nearest_training_rows(training, rows, 99)[0].shape == (5, 40)


def test_a_reference_scores_a_fitted_row_as_a_fit_without_it_would():
    rng = np.random.default_rng(0)
    fit = EmbeddingFit(unit_rows(rng.normal(size=(30, 6))), rng.random((30, 3)) < 0.4, slice(20))

    for row in np.arange(20)[:, None]:
        assert fit.scores[row] == pytest.approx(fit.scores_without(row, row), abs=1e-4)


def test_equal_shares_seldom_differ():
    draws = np.random.default_rng(0).binomial([40, 200], 0.3, (2000, 2))

    assert np.mean([Share(first, 40).exceeds(Share(second, 200)) for first, second in draws]) <= 1.5 * ALPHA
    assert Share(25, 40).exceeds(Share(60, 200))
    assert not Share(25, 40).exceeds(Share(60, 200), by=0.4)


@pytest.mark.parametrize("trained", [True, False])
def test_the_sample_has_a_shortcut_and_its_hard_rows_keep_their_labels(trained):
    training = pd.read_csv(TRAINING) if trained else None
    slices = analyze(pd.read_csv(REVIEWS), train=training, embedding="tfidf").slices

    assert len(slices)
    assert "test_labels" not in {cause["kind"] for causes in slices.causes for cause in causes}
    if trained:
        assert [cause["kind"] for cause in slices.set_index("name").causes["Contains “expected”"]] == ["shortcut"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rule", [Form("negation"), Phrase(NEGATIONS)])
def test_rows_of_a_kind_that_training_lacks_are_not_called_mislabelled(seed, rule):
    train, test, rng = draw(seed, labels=2)
    negated = (rng.random(900) < 0.6) & (test.topics == 3)
    texts = [f"{rng.choice(NEGATIONS)} {text}" if has else text for text, has in zip(test.texts, negated, strict=True)]
    test = replace(test, texts=texts, targets=np.where(negated, 1 - test.targets, test.targets))

    causes = explainer_of(train, test, labels=2).causes(np.flatnonzero(negated), rule)

    assert [cause.kind for cause in causes] == [CauseKind.FEW_EXAMPLES]
    assert causes[0].evidence.startswith("Of 1,500 training rows, 0 (0.0%) ")
