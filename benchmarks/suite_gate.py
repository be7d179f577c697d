"""How often each rule fails an equally good retraining and a faulty one, on models that were really trained."""

import argparse
import csv
import gc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from statistics import fmean

import numpy as np

from benchmarks.retraining import FAULTS, SEEDS_PER_FAULT, Builds, builds_of
from benchmarks.shared_data import DATA
from seal_runner.baseline import Baseline, parse_baseline, render_baseline
from seal_runner.builds import record_build
from seal_runner.gate import apply_gate
from seal_runner.power import sensitivity
from seal_runner.predictions import Prediction
from seal_runner.reports.report import Report
from seal_runner.scoring import score
from seal_runner.suite import MORE_FAILURES, NOISE, SIGNIFICANT, Case, Gate, Suite, Test

GROUPS = {
    "tuning": ["banking77-network", "offensive-network", "news-network", "yelp-network", "offensive-linear"],
    # A dataset and a family of models that the method was not designed on.
    "aside": ["emotions-network", "banking77-bayes", "offensive-bayes", "news-bayes", "emotions-bayes"],
}
EQUAL_PER_SUITE, SEEDS_PER_SUITE = 12, 2
SAMPLE_ROWS = 500
# Some faults happen to cost a model next to nothing.
HARM = 0.014
CHOOSER = "build 0"
# For each kind of suite: the rule, the number of recorded builds, and whether they have probabilities.
OLD_RULES = [(MORE_FAILURES, 1, False), (SIGNIFICANT, 1, False)]
SETTINGS = {
    "sampled": [*OLD_RULES, (NOISE, 5, True), (NOISE, 5, False), (NOISE, 1, True)],
    "curated": [*OLD_RULES, (NOISE, 5, True), (NOISE, 5, False)],
    "site": [*OLD_RULES, (NOISE, 5, True), (NOISE, 1, True)],
}
CLAIM_BANDS = [(0.25, 0.75), (0.75, 1.25), (1.25, 2.0), (2.0, np.inf)]


class Tally:
    """Whether each build was red. `claims` pairs a fault's drop, as a multiple of the claimed one, with that."""

    def __init__(self) -> None:
        self.equal: dict[tuple[str, str], list[bool]] = defaultdict(list)
        self.faulty: dict[tuple[str, str], list[bool]] = defaultdict(list)
        self.claims: dict[str, list[tuple[float, bool]]] = defaultdict(list)


def draw_tests(kind: str, right: np.ndarray, rng: np.random.Generator) -> dict[Test, np.ndarray]:
    """Each test's rows. `right` says which rows the choosing build gets right."""
    if kind == "sampled":
        count = rng.integers(6, 13)
        rows = rng.permutation(len(right))[: 50 * count]
        return {Test(f"sample {n}"): part for n, part in enumerate(np.split(rows, count))}
    errors = np.array_split(rng.permutation(np.flatnonzero(~right))[: 5 * rng.integers(20, 61)], 5)
    chooser = CHOOSER if kind == "site" else ""
    tests = {Test(f"errors {n}", chosen_by=chooser): part for n, part in enumerate(errors)}
    if kind == "curated":
        return {**tests, Test("right today"): rng.permutation(np.flatnonzero(right))[:200]}
    return {**tests, Test("random sample"): rng.permutation(len(right))[:SAMPLE_ROWS]}


def make_suite(tests: dict[Test, np.ndarray], builds: Builds) -> Suite:
    cases = (
        Case(f"{test.name}/{row}", test.name, (str(row),), (builds.labels[builds.gold[row]],))
        for test, rows in tests.items()
        for row in rows
    )
    return Suite("benchmark", tuple(builds.labels), tuple(tests), tuple(cases))


def run(suite: Suite, name: str, scores: np.ndarray) -> Report:
    """Only the labels that a baseline keeps are passed on, since reading all 77 would take most of the time."""
    rows = scores[[int(str(case.inputs[0])) for case in suite.cases]]
    predictions = {}
    for case, row, likeliest in zip(suite.cases, rows.tolist(), np.argsort(-rows)[:, :3].tolist(), strict=True):
        kept = [*likeliest, suite.labels.index(case.expect[0])]
        predictions[case.inputs[0]] = Prediction({suite.labels[at]: row[at] for at in kept})
    return score(suite, name, predictions)


def without_probabilities(report: Report) -> Report:
    return replace(report, recorded=record_build(report.suite, report.model, report.outcomes))


def recorded(reports: Sequence[Report]) -> Baseline:
    """By way of the file, as in CI."""
    return parse_baseline(render_baseline(Baseline(tuple(report.as_build() for report in reports))), "baseline")


def is_red(suite: Suite, report: Report, baseline: Baseline) -> bool:
    return not apply_gate(suite, report.outcomes, baseline, report.as_build()).passed


def try_suite(name: str, kind: str, rng: np.random.Generator, tally: Tally) -> None:
    builds = builds_of(*name.split("-"))
    order = rng.permutation(len(builds.equal))[: 6 + EQUAL_PER_SUITE]
    tests = draw_tests(kind, builds.equal[order[0]].argmax(1) == builds.gold, rng)
    suite = make_suite(tests, builds)
    good = [run(suite, f"build {number}", builds.equal[at]) for number, at in enumerate(order)]
    seeds = rng.permutation(SEEDS_PER_FAULT)[:SEEDS_PER_SUITE]
    bad = [(fault, run(suite, fault, builds.faulty[fault][seed])) for fault in FAULTS for seed in seeds]
    drops = _drops(builds, np.concatenate([rows for test, rows in tests.items() if not test.chosen_by]))
    for rule, count, scored in SETTINGS[kind]:
        gated = replace(suite, gate=Gate(rule))
        seen = without_probabilities if rule == NOISE and not scored else lambda report: report
        # The old rules and the site start from the build that chose the cases.
        first = 1 if kind == "curated" and rule == NOISE else 0
        baseline = recorded([seen(report) for report in good[first : first + count]])
        setting = rule if rule != NOISE else f"noise, {count} build(s), {'probabilities' if scored else 'labels'}"
        key = (f"{kind}: {setting}", name)
        tally.equal[key] += [is_red(gated, seen(report), baseline) for report in good[6:]]
        reds = [is_red(gated, seen(report), baseline) for _, report in bad]
        tally.faulty[key] += reds
        if rule == NOISE and kind != "curated":
            claimed = sensitivity(gated, baseline).drop or np.inf
            tally.claims[setting] += [(drops[fault] / claimed, red) for (fault, _), red in zip(bad, reds, strict=True)]


def _drops(builds: Builds, rows: np.ndarray) -> dict[str, float]:
    """What each fault costs on these rows, on average over its seeds."""

    def accuracy(scores: np.ndarray) -> float:
        return float((scores[:, rows].argmax(-1) == builds.gold[rows]).mean())

    return {fault: accuracy(builds.equal) - accuracy(scores) for fault, scores in builds.faulty.items()}


def report_group(names: Sequence[str], suites: int) -> None:
    tally, costs = Tally(), {}
    for name in names:
        builds = builds_of(*name.split("-"))
        drops = _drops(builds, np.arange(len(builds.gold))).values()
        costs[name] = [drop for drop in drops for _ in range(SEEDS_PER_SUITE)]
        print(f"{name}: the faults cost {', '.join(f'{100 * drop:.1f}' for drop in drops)} points", flush=True)
        for number, kind in enumerate(SETTINGS):
            for seed in range(suites):
                try_suite(name, kind, np.random.default_rng([number, seed]), tally)
    print(f"Red builds, equally good / faulty: all together, then {', '.join(names)}")
    for row in dict.fromkeys(row for row, _ in tally.equal):
        rates = [(fmean(tally.equal[row, name]), fmean(tally.faulty[row, name])) for name in names]
        cells = [np.mean(rates, axis=0), *rates]
        print(f"{row:<44}", *(f"{equal:6.1%} /{faulty:4.0%}" for equal, faulty in cells))
    print(f"Red builds among the faults that cost at least {100 * HARM:g} points")
    for row in dict.fromkeys(row for row, _ in tally.faulty):
        harmful = [
            red for name in names for red, cost in zip(tally.faulty[row, name], cycle(costs[name])) if cost >= HARM
        ]
        print(f"{row:<44} {fmean(harmful):.0%}")
    print("Faults found, by their drop as a multiple of the one that the suite claims to detect")
    for setting, claims in tally.claims.items():
        bands = (([red for times, red in claims if low <= times < high], low, high) for low, high in CLAIM_BANDS)
        print(f"{setting:<44}", *(f"{lo}-{hi}: {fmean(reds):.0%} of {len(reds)};" for reds, lo, hi in bands if reds))


def bert_builds(nested: bool, count: int, rng: np.random.Generator) -> Iterator[Report]:
    """Labels on 200 cases a template, drawn to match the accuracies of `count` fine-tunings.

    If `nested`, a case is as hard for every build. Otherwise each build draws its failures afresh.
    """
    with (DATA / "bert_seeds/accuracies.csv").open(newline="") as file:
        (_, _, *templates), *rows = csv.reader(file)
    cases = tuple(Case(f"{name} {n}", name, (f"{name} {n}",), ("right",)) for name in templates for n in range(200))
    suite = Suite("HANS", ("right", "wrong"), tuple(map(Test, templates)), cases)
    answers = {True: Prediction({"right": 1.0}, ("right",)), False: Prediction({"wrong": 1.0}, ("wrong",))}
    hardness = rng.random(len(cases))
    for at in rng.permutation(len(rows))[:count]:
        accuracy = np.repeat(np.array(rows[at][2:], float), 200)
        right = (hardness if nested else rng.random(len(cases))) < accuracy
        yield score(
            suite, rows[at][0], dict(zip(suite.inputs(), map(answers.__getitem__, right.tolist()), strict=True))
        )


def report_bert(suites: int) -> None:
    for nested in (False, True):
        reds: dict[str, list[bool]] = defaultdict(list)
        for seed in range(suites):
            reports = list(bert_builds(nested, 5 + EQUAL_PER_SUITE, np.random.default_rng(seed)))
            for rule, count in [(SIGNIFICANT, 1), (NOISE, 1), (NOISE, 5)]:
                suite, baseline = replace(reports[0].suite, gate=Gate(rule)), recorded(reports[:count])
                reds[f"{rule}, {count} build(s)"] += [is_red(suite, report, baseline) for report in reports[5:]]
        rates = "; ".join(f"{setting}: {fmean(red):.1%}" for setting, red in reds.items())
        print(f"Red BERTs, with {'nested' if nested else 'independent'} failures. {rates}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*GROUPS, "bert"])
    parser.add_argument("--suites", type=int, default=12, help="of each kind, for each dataset and model")
    options = parser.parse_args()
    gc.disable()  # As the runner does: nothing here has cycles.
    for group, names in GROUPS.items():
        if options.only in (None, group):
            report_group(names, options.suites)
    if options.only in (None, "bert"):
        report_bert(options.suites)


if __name__ == "__main__":
    main()
