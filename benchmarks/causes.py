"""How often the first cause given for a weak group is the one that was planted, and how often one is made up.

    python -m benchmarks.causes [DATASET ...] [--tfidf] [--search] [--untrained] [--worlds N] [--first-seed 0]
    python -m benchmarks.causes --speed

A planted group counts if the trained model is clearly weak on it. By default it is explained with blurred edges,
as a search would find it. With --search, the slice that discovery really finds for it is explained.
"""

import argparse
import resource
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import binom

from benchmarks.planted_causes import NONE, Plant, World, predictions_of, world_of
from seal_analysis.causes import Explainer, Training
from seal_analysis.frame import Frame
from seal_analysis.outcomes import compute_outcomes
from seal_analysis.slices.discovery import discover
from seal_analysis.slices.rules import Labelled, Rule

# Yelp was kept aside while the method was chosen.
WORLDS = {"banking77": 12, "offensive": 36, "news": 36, "emotions": 12, "yelp": 36}
Slices = Iterator[tuple[Plant, np.ndarray, Rule | None]]


def explainer_of(world: World, tfidf: bool, untrained: bool = False, training_rows: int = 0) -> Explainer:
    """The training rows are repeated until there are `training_rows`."""
    labels, embeddings = world.corpus.labels, world.embeddings(tfidf)
    texts, test, trained_on = np.array(world.texts, dtype=object), world.test, world.trained_on
    if training_rows:
        trained_on = np.resize(np.arange(len(texts))[trained_on], training_rows)
    probabilities = predictions_of(world)
    outcomes = compute_outcomes(probabilities, [[labels[target]] for target in world.targets[test]], labels)
    training = Training(
        inputs=texts[trained_on].tolist(),
        truth=np.eye(len(labels), dtype=bool)[world.targets[trained_on]],
        embeddings=embeddings[trained_on],
        frame_embeddings=embeddings[test],
    )
    frame = Frame(texts[test].tolist(), probabilities, outcomes, embeddings[test])
    return Explainer(frame, None if untrained else training, truncated=world.truncated, votes=world.votes)


def weak_plants(world: World, frame: Frame) -> Iterator[Plant]:
    """The plants whose errors are beyond chance, given how the model does on the rows with nothing planted."""
    wrong = frame.outcomes.wrong
    usual = wrong[~np.any([plant.group for plant in world.plants], axis=0)].mean()
    for plant in world.plants:
        if binom.sf(wrong[plant.group].sum() - 1, plant.group.sum(), usual) < 1e-4:
            yield plant


def blurred_slices(world: World, frame: Frame) -> Slices:
    """A label as it is. Any other group loses a quarter of its rows, and gains as many from those nearest to it."""
    outcomes, rng = frame.outcomes, np.random.default_rng(0)
    for plant in weak_plants(world, frame):
        errors_by_label = outcomes.truth[plant.group & outcomes.wrong].mean(axis=0)
        label = Labelled((outcomes.labels[errors_by_label.argmax()],))
        if plant.shape == "label" and errors_by_label.max() > 0.6:
            yield plant, np.flatnonzero(label.mask(frame)), label
            continue
        inside, outside = np.flatnonzero(plant.group), np.flatnonzero(~plant.group)
        closeness = frame.embeddings[outside] @ (frame.embeddings[inside].mean(axis=0) - frame.embeddings.mean(axis=0))
        swapped = len(inside) // 4
        added = rng.permutation(outside[np.argsort(-closeness)[: 2 * swapped]])[:swapped]
        rows = np.append(rng.permutation(inside)[swapped:], added)
        if errors_by_label.max() > 0.6 and rng.random() < 0.5:
            rows = rows[label.mask(frame)[rows]]
        yield plant, rows, None


def found_slices(world: World, frame: Frame) -> Slices:
    """For each plant, the confirmed finding that shares most errors with it, if most of its own are the plant's."""
    wrong = frame.outcomes.wrong
    findings = [finding for finding in discover(frame).findings if finding.confirmed]
    for plant in weak_plants(world, frame):
        errors = plant.group & wrong
        own = [finding for finding in findings if errors[finding.rows].sum() > wrong[finding.rows].sum() / 2]
        if best := max(own, key=lambda finding: errors[finding.rows].sum(), default=None):
            yield plant, best.rows, best.rule


def report(cases: pd.DataFrame) -> None:
    cases = cases.assign(right=cases.cause == cases.given)
    for index in (["cause", "how"], ["cause"], ["shape"], ["model"]):
        shown = cases if index[0] == "cause" else cases[cases.cause != NONE]
        counts = shown.groupby([*index, "dataset"]).right.agg(lambda right: f"{right.sum()}/{len(right)}")
        print(counts.unstack(fill_value="").to_string(), end="\n\n")
    print(pd.crosstab(cases.cause, cases.given).to_string(), end="\n\n")
    for dataset, part in [*cases.groupby("dataset"), ("all", cases)]:
        planted, others = part.right[part.cause != NONE], ~part.right[part.cause == NONE]
        print(
            f"{dataset}: first cause right in {planted.sum()} of {len(planted)} ({planted.mean():.0%}); "
            f"one claimed where there is none in {others.sum()} of {len(others)} ({others.mean():.0%})"
        )


def speed() -> None:
    world = world_of("banking77", 0)
    explainer, seconds = explainer_of(world, tfidf=False, training_rows=100_000), []
    outcomes = explainer.frame.outcomes
    for weak_label in np.argsort(-outcomes.truth[outcomes.wrong].sum(axis=0))[:6]:
        started = time.process_time()
        explainer.causes(np.flatnonzero(outcomes.truth[:, weak_label]), Labelled((outcomes.labels[weak_label],)))
        seconds.append(time.process_time() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"The first slice took {seconds[0]:.1f} s, and each further one {np.mean(seconds[1:]):.2f}. Peak: {peak} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", nargs="*", default=list(WORLDS))
    parser.add_argument("--tfidf", action="store_true", help="TF-IDF in place of the sentence encoder")
    parser.add_argument("--search", action="store_true", help="explain the slices that discovery finds")
    parser.add_argument("--untrained", action="store_true", help="give no training rows")
    parser.add_argument("--worlds", type=int, help="how many models to train on each dataset")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--speed", action="store_true", help="only the time with 100,000 training rows")
    options = parser.parse_args()
    if options.speed:
        speed()
        return

    cases, seconds = [], []
    for dataset in options.datasets:
        for seed in range(options.first_seed, options.first_seed + (options.worlds or WORLDS[dataset])):
            world = world_of(dataset, seed)
            explainer = explainer_of(world, options.tfidf, options.untrained)
            slices = list((found_slices if options.search else blurred_slices)(world, explainer.frame))
            started = time.process_time()
            for plant, rows, rule in slices:
                given = next((cause.kind.value for cause in explainer.causes(rows, rule)), NONE)
                cases.append((dataset, world.model, plant.cause, plant.how, plant.shape, given))
            seconds.append(time.process_time() - started)
    report(pd.DataFrame(cases, columns=["dataset", "model", "cause", "how", "shape", "given"]))
    print(f"Explaining one model's slices took at most {max(seconds):.1f} CPU seconds")


if __name__ == "__main__":
    main()
