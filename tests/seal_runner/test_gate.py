import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from seal_runner.baseline import Baseline
from seal_runner.gate import apply_gate
from seal_runner.judge import Outcome
from seal_runner.significance import fewest_breaks, holm, mcnemar_worse
from seal_runner.suite import Case, Gate, Suite, Test
from tests.support.runner import run_suite, write_predictions, write_suite

STATUS = {".": "pass", "x": "fail", "s": "skip"}


def verdict(now, before="", gate=None, ceiling=None, pinned=()):
    """One character for each case."""
    cases = tuple(Case(str(at), "t", ("text",), pinned=at in pinned, group="ab"[at % 2]) for at in range(len(now)))
    suite = Suite("s", (), (Test("t", max_failure_rate=ceiling),), cases, gate=gate or Gate())
    outcomes = {str(at): Outcome(STATUS[mark]) for at, mark in enumerate(now)}
    return apply_gate(
        suite, outcomes, Baseline.of_statuses("", {str(at): STATUS[mark] for at, mark in enumerate(before)})
    )


def test_default_rule_counts_only_the_cases_that_both_have():
    assert verdict("x..", "x..").passed
    assert not verdict("xx.", "x..").passed
    assert verdict("x.xx", "x.").passed
    assert not verdict(".x", "..xx").passed


def test_changes_that_cancel_out_pass_and_are_still_shown():
    swapped = verdict(".x", "x.")
    assert (swapped.passed, swapped.tests[0].newly_failing, swapped.tests[0].newly_fixed) == (True, ["1"], ["0"])
    assert not verdict(".x", "x.", Gate("any-new")).passed


def test_a_pin_fails_even_as_a_known_failure():
    assert verdict("x.", "x.", pinned=[0]).tests[0].reasons == ["1 pinned case failed"]
    assert verdict("x.", pinned=[1]).passed


def test_a_ceiling_may_be_reached_and_ignores_skipped_cases():
    assert verdict("x" * 29 + "." * 71, ceiling=0.29).passed
    assert not verdict("x.ss", ceiling=0.4).passed
    assert not verdict("x...", ceiling=0).passed


def test_a_margin_allows_that_rise_and_no_more():
    assert verdict("xx" + "." * 98, "." * 100, Gate("margin", margin=0.02)).passed
    assert not verdict("xxx" + "." * 97, "." * 100, Gate("margin", margin=0.02)).passed


def test_significance_needs_five_breaks_with_no_fix():
    assert verdict("xxxx.", ".....", Gate("significant")).passed
    assert verdict("xxxxx", ".....", Gate("significant")).tests[0].p_value == pytest.approx(1 / 32)
    assert not verdict("xxxxx", ".....", Gate("significant")).passed


def test_groups_are_counted_apart():
    assert verdict("x.xs").tests[0].groups == {"a": [2, 2], "b": [1, 0]}


@given(st.integers(1, 400), st.integers(0, 400))
def test_mcnemar_matches_scipy(broken, fixed):
    expected = binomtest(broken, broken + fixed, alternative="greater").pvalue
    assert mcnemar_worse(broken, fixed) == pytest.approx(expected, rel=1e-9)


def test_mcnemar_handles_a_huge_suite():
    assert mcnemar_worse(50_300, 49_700) == pytest.approx(binomtest(50_300, 100_000, alternative="greater").pvalue)


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_significance_rarely_fails_an_equal_model_and_finds_a_worse_one_when_cases_are_independent():
    rng = random.Random(0)
    chances = [rng.betavariate(0.25, 1.0) for _ in range(200)]

    def build(drop=0.0):
        return "".join("x" if rng.random() < chance or rng.random() < drop else "." for chance in chances)

    assert sum(not verdict(build(), build(), Gate("significant")).passed for _ in range(200)) <= 10
    assert sum(not verdict(build(0.25), build(), Gate("significant")).passed for _ in range(20)) >= 18


def test_the_baseline_moves_up_only_after_a_pass(tmp_path):
    suite = write_suite(tmp_path / "suite")
    first = write_predictions(tmp_path / "first", wrong=["not bad"])
    better = write_predictions(tmp_path / "better")
    unruled = run_suite(suite, "--predictions", first, "--save-baseline", suite / "baseline.json")
    assert unruled.status == 0
    assert "No rule applied" in unruled.out
    assert "No rule" not in run_suite(suite, "--predictions", first).out
    assert "Newly fixed (1)\n  [not bad]" in run_suite(suite, "--predictions", better, "--update-baseline").out

    worse = run_suite(suite, "--predictions", first, "--update-baseline")
    assert worse.status == 1
    assert "Newly failing (1)\n  [not bad] not bad\n      main: expected positive, got negative (0.90)" in worse.out
    assert json.loads((suite / "baseline.json").read_text())["cases"]["not bad"] == "pass"
    assert run_suite(suite, "--predictions", first, "--margin", "0.25").status == 0
    assert run_suite(suite, "--predictions", first, "--rule", "significant").status == 0
    assert run_suite(suite, "--predictions", first, "--no-baseline").status == 0


def test_another_baseline_replaces_the_suites_own(tmp_path):
    suite, other = write_suite(tmp_path / "suite"), tmp_path / "other.json"
    weak = write_predictions(tmp_path / "weak", wrong=["great"])
    run_suite(suite, "--predictions", weak, "--save-baseline", suite / "baseline.json")
    run_suite(suite, "--predictions", write_predictions(tmp_path / "good"), "--save-baseline", other)
    assert run_suite(suite, "--predictions", weak, "--baseline", other).status == 1
    assert run_suite(suite, "--predictions", weak, "--baseline", tmp_path / "absent").status == 2
    assert "is not a baseline" in run_suite(suite, "--predictions", weak, "--baseline", suite / "manifest.json").err


@pytest.mark.parametrize(("tests", "alpha"), [(1, 0.05), (1, 0.25), (3, 0.05), (20, 0.05), (20, 0.001)])
def test_the_fewest_breaks_are_just_significant(tests, alpha):
    needed = fewest_breaks(tests, alpha)
    adjusted = [holm([mcnemar_worse(broken, 0), *[1.0] * (tests - 1)])[0] for broken in (needed - 1, needed)]
    assert adjusted[1] <= alpha + 1e-12 < adjusted[0]


def test_a_pass_under_the_significance_rule_says_what_it_could_not_see(tmp_path):
    folder = write_suite(tmp_path / "s")
    run_suite(folder, "--predictions", write_predictions(tmp_path / "p"), "--update-baseline")
    worse = write_predictions(tmp_path / "p", wrong=["great", "awful", "not bad"])
    done = run_suite(folder, "--predictions", worse, "--rule", "significant")
    assert done.status == 0 and "at least 5 of its cases break" in done.out
    assert "to ever fail it: “main”" in done.out and "could be chance: “main”" in done.out
