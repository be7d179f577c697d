import difflib
import json
import math
import random
from dataclasses import replace
from xml.etree.ElementTree import parse

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import t

from seal_runner.baseline import Baseline, gather, parse_baseline, render_baseline
from seal_runner.builds import Build, CaseReading
from seal_runner.files import digest, read_suite, render_suite
from seal_runner.power import sensitivity
from seal_runner.predictions import Prediction
from seal_runner.scoring import score
from seal_runner.student import t_cdf, t_quantile
from seal_runner.suite import Case, Gate, Suite, Test
from tests.support.runner import LABELS, run_suite, write_lines, write_suite

ROWS = range(1200)
_rng = random.Random(0)
EASE = [_rng.gauss(1.5, 1.5) for _ in ROWS]


def margins(seed, harm=0.0):
    """Each row's log odds of the right label, for one retraining. ``harm`` is the share that it gets backwards."""
    rng = random.Random(seed)
    return [(ease + rng.gauss(0, 0.5)) * (-1 if rng.random() < harm else 1) for ease in EASE]


def scores_of(row, margin):
    p = 1 / (1 + math.exp(-margin))
    return {LABELS[row % 2]: p, LABELS[1 - row % 2]: 1 - p}


def predictions(odds, sharpness=1.0, labels_only=False):
    if labels_only:
        chosen = [LABELS[row % 2 if odds[row] > 0 else 1 - row % 2] for row in ROWS]
        return {str(row): Prediction({label: 1.0}, (label,)) for row, label in enumerate(chosen)}
    return {str(row): Prediction(scores_of(row, sharpness * odds[row])) for row in ROWS}


def suite_of(rows_by_test, chosen_by=""):
    cases = (
        Case(f"{name}{row}", name, (str(row),), (LABELS[row % 2],))
        for name, rows in rows_by_test.items()
        for row in rows
    )
    tests = tuple(Test(name, chosen_by=chosen_by) for name in rows_by_test)
    return Suite("s", tuple(LABELS), tests, tuple(cases), gate=Gate("noise"))


SUITE = suite_of({name: range(at * 100, at * 100 + 100) for at, name in enumerate("abcd")})


def build(suite, seed, **options):
    return score(suite, f"seed {seed}", predictions(margins(seed), **options)).as_build()


def baseline(suite, seeds, **options):
    return Baseline(tuple(build(suite, seed, **options) for seed in seeds))


def reds(suite, recorded, seeds, harm=0.0, **options):
    runs = (score(suite, "new", predictions(margins(seed, harm), **options), recorded) for seed in seeds)
    return sum(not run.verdict.passed for run in runs)


@pytest.mark.parametrize("builds", [1, 5])
@pytest.mark.parametrize("labels_only", [False, True])
def test_retrainings_pass_and_harm_fails(builds, labels_only):
    recorded = baseline(SUITE, range(builds), labels_only=labels_only)
    assert reds(SUITE, recorded, range(10, 30), labels_only=labels_only) <= 2
    assert reds(SUITE, recorded, range(10, 15), harm=0.15, labels_only=labels_only) == 5


def test_a_model_with_labels_alone_meets_a_baseline_with_probabilities_and_the_reverse():
    for before in (False, True):
        recorded = baseline(SUITE, range(5), labels_only=before)
        assert reds(SUITE, recorded, range(10, 20), labels_only=not before) <= 1
        assert reds(SUITE, recorded, [10], harm=0.15, labels_only=not before) == 1


@pytest.mark.parametrize("sharpness", [0.1, 3])
def test_calibration_changes_no_p_value(sharpness):
    recorded = baseline(SUITE, range(5))
    for seed, harm in [(10, 0), (11, 0.03)]:
        plain, changed = (score(SUITE, "new", predictions(margins(seed, harm), s), recorded) for s in (1, sharpness))
        assert changed.verdict.noise.overall.p_value == pytest.approx(plain.verdict.noise.overall.p_value, rel=0.02)
    assert reds(SUITE, recorded, range(5), sharpness=sharpness) == 0


def test_timid_wrong_answers_do_not_hide():
    odds = [-0.001 if 0 < margin < 0.8 else margin if margin > 0 else -0.001 for margin in margins(10)]
    assert not score(SUITE, "timid", predictions(odds), baseline(SUITE, range(5))).verdict.passed


def test_harm_in_one_test_is_laid_at_that_test():
    odds = [*margins(10)[:300], *margins(10, harm=0.3)[300:]]
    verdict = score(SUITE, "new", predictions(odds), baseline(SUITE, range(5))).verdict
    assert [test.name for test in verdict.tests if test.reasons] == ["d"]


def test_one_flip_among_identical_builds_is_no_proof():
    steady = [2.0] * len(ROWS)
    recorded = Baseline(tuple(score(SUITE, str(s), predictions(steady, s)).as_build() for s in (1, 1.1, 1.2)))
    assert score(SUITE, "new", predictions([-2.0, *steady[1:]]), recorded).verdict.passed
    assert not score(SUITE, "new", predictions([-2.0] * 12 + steady[12:]), recorded).verdict.passed


@pytest.mark.parametrize("chosen_by", ["seed 0", ""])
@pytest.mark.parametrize("builds", [1, 2, 5])
def test_the_build_that_chose_the_cases_does_not_bias_the_verdict(builds, chosen_by):
    odds = margins(0)
    rows = {"right": [r for r in ROWS if odds[r] > 0][:300], "wrong": [r for r in ROWS if odds[r] < 0][:100]}
    suite = suite_of(rows, chosen_by)
    recorded = baseline(suite, range(builds))
    assert reds(replace(suite, gate=Gate("significant")), baseline(suite, [0]), range(10, 15)) == 5
    # Runs against one baseline share its luck, so each gets its own.
    fresh = (baseline(suite, [0, *range(10 * n + 1, 10 * n + builds)]) for n in range(10, 22))
    assert sum(reds(suite, one, [seed]) for seed, one in enumerate(fresh, 10)) <= 2
    assert reds(suite, recorded, range(10, 13), harm=0.2) == 3


def test_gains_on_another_models_errors_do_not_offset_losses_elsewhere():
    errors = [row for row, margin in enumerate(margins(0)) if row >= 400 and margin < 0]
    suite = suite_of({"a": range(200), "b": range(200, 400), "errors": errors})
    suite = replace(suite, tests=(*suite.tests[:2], Test("errors", chosen_by="gone")))
    verdict = score(suite, "new", predictions(margins(10, harm=0.1)), baseline(suite, range(1, 6))).verdict
    assert verdict.reasons and verdict.noise.overall.cases == 400


def test_builds_that_cover_part_of_the_cases_count_where_they_can():
    half = replace(SUITE, cases=SUITE.cases[:150])
    recorded = Baseline((*baseline(half, range(4)).builds, build(SUITE, 4)))
    assert reds(SUITE, recorded, range(10, 30)) <= 2
    odds = [*margins(10)[:300], *margins(10, harm=0.4)[300:]]
    verdict = score(SUITE, "new", predictions(odds), recorded).verdict
    assert [one.builds for one in verdict.noise.tests.values()] == [5, 5, 1, 1]
    assert verdict.tests[3].reasons


def test_a_corrected_label_is_held_against_the_earlier_builds_too():
    flipped = (replace(case, expect=tuple(set(LABELS) - set(case.expect))) for case in SUITE.cases[:60])
    corrected = replace(SUITE, cases=(*flipped, *SUITE.cases[60:]))
    recorded = baseline(SUITE, range(5))
    verdict = score(corrected, "new", predictions(margins(10)), recorded).verdict
    assert verdict.passed and len(verdict.tests[0].newly_failing) < 10


@pytest.mark.parametrize("kind", ["inv", "dir"])
def test_changes_are_judged_at_one_sharpness(kind):
    test = Test("t", kind, label="positive", direction="up")
    cases = tuple(Case(str(row), "t", (f"{row}", f"{row}!")) for row in range(300))
    suite = Suite("s", tuple(LABELS), (test,), cases, gate=Gate("noise"))

    def run(seed, recorded=None, sharpness=1.0, push=0.0):
        rng, given = random.Random(seed), {}
        for row in range(300):
            first = EASE[row] / 4 + rng.gauss(0, 0.1)
            for text, odds in [(f"{row}", first), (f"{row}!", first + rng.gauss(-push, 0.25))]:
                given[text] = Prediction(scores_of(1, sharpness * odds))
        return score(suite, str(seed), given, recorded)

    recorded = Baseline(tuple(run(seed).as_build() for seed in range(5)))
    sharper = [run(seed, recorded, sharpness=4) for seed in range(10, 15)]
    assert all(one.verdict.tests[0].failures > 2 * one.verdict.tests[0].baseline_failures for one in sharper)
    assert all(one.verdict.passed for one in sharper)
    assert not run(10, recorded, push=0.4).verdict.passed


def test_multi_label():
    labels = ("a", "b", "c", "d", "e")
    cases = tuple(Case(str(row), "t", (str(row),), labels[: row % 3]) for row in range(300))
    suite = Suite("s", labels, (Test("t", match="exact"),), cases, gate=Gate("noise"))

    def run(seed, recorded=None, harm=0.0, sharpness=1.0):
        odds, given = margins(seed, harm), {}
        for row, case in enumerate(cases):
            right = {
                label: scores_of(1, sharpness * (odds[row * 3 + at] + 1))["positive"] for at, label in enumerate(labels)
            }
            given[str(row)] = Prediction({k: p if k in case.expect else 1 - p for k, p in right.items()})
        return score(suite, str(seed), given, recorded)

    recorded = parse_baseline(render_baseline(Baseline(tuple(run(seed).as_build() for seed in range(5)))), "b")
    assert [one.judged_by(suite) for one in recorded.builds] == list(recorded.builds)
    assert sum(not run(seed, recorded, sharpness=2).verdict.passed for seed in range(10, 20)) <= 1
    assert not run(10, recorded, harm=0.05).verdict.passed


def test_the_claim_is_what_the_rule_detects():
    recorded = baseline(SUITE, range(5))
    found = sensitivity(SUITE, recorded)
    # Turning an answer round loses a pass or, less often, gains one.
    net = sum(1 if margin > 0 else -1 for margin in margins(0)[:400]) / 400
    assert reds(SUITE, recorded, range(10, 30), harm=found.drop / net) >= 14
    assert reds(SUITE, recorded, range(10, 30), harm=found.drop / net / 5) <= 10
    lone = sensitivity(SUITE, baseline(SUITE, [0]))
    assert found.with_twice_the_cases < found.drop and lone.with_enough_builds < lone.drop


@given(st.floats(-30, 30), st.integers(1, 60))
def test_student_matches_scipy(value, degrees):
    assert t_cdf(value, degrees) == pytest.approx(t.cdf(value, degrees), abs=1e-7)
    assert t_quantile(0.03, degrees) == pytest.approx(t.ppf(0.03, degrees))


_scores = st.dictionaries(st.text(max_size=3), st.floats(0, 1), min_size=1, max_size=2)
_readings = st.just(CaseReading("fail")) | st.builds(
    CaseReading, st.sampled_from(["pass", "skip"]), st.tuples(st.text(max_size=3)), st.just(()) | st.tuples(_scores)
)


_builds = st.builds(Build, st.text(max_size=5), st.dictionaries(st.text(max_size=2), _readings, max_size=3), _scores)


@given(st.lists(_builds, min_size=1, max_size=3))
def test_a_baseline_reads_back(builds):
    assert parse_baseline(render_baseline(Baseline(tuple(builds))), "b") == Baseline(tuple(builds))


def test_a_repeat_extends_its_build_and_keeps_its_name():
    first = build(replace(SUITE, cases=SUITE.cases[:50]), 0)
    gathered = gather([first, build(SUITE, 1), replace(build(SUITE, 0), model="again")])
    assert [(one.model, len(one.readings)) for one in gathered.builds] == [("seed 1", 400), ("seed 0", 400)]


class Folder:
    """SUITE on disk, written by hand as format 1."""

    def __init__(self, path):
        cases = [{"id": c.id, "test": c.test, "inputs": c.inputs, "expect": c.expect} for c in SUITE.cases]
        self.path = write_suite(path, cases, [{"name": name} for name in "abcd"], gate={"rule": "noise"})
        self.file = path / "baseline.json"

    def run(self, odds, *flags):
        lines = [{"input": str(row), "scores": scores_of(row, odds[row])} for row in range(400)]
        return run_suite(self.path, "--predictions", write_lines(self.path / "p.jsonl", lines), *flags)

    def add(self, seeds, *flags):
        return [self.run(margins(seed), "--add-baseline", "--name", f"seed {seed}", *flags) for seed in seeds][-1]

    def names(self):
        return [one["model"] for one in json.loads(self.file.read_text())["builds"]]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_adding_keeps_the_latest_ten_once_each_and_leaves_their_lines_alone(folder):
    assert folder.add([0, 1]).out.endswith("which now holds 2 builds.\n")
    before = folder.file.read_text().partition('"builds"')[2].splitlines()
    assert "already has" in folder.add([2, 2]).out
    changes = difflib.unified_diff(before, folder.file.read_text().partition('"builds"')[2].splitlines(), n=0)
    assert [line for line in changes if line.startswith("- ")] == []
    assert "The oldest, seed 0, made room" in folder.add(range(3, 11)).out
    assert folder.names() == [f"seed {seed}" for seed in range(1, 11)]
    bad = folder.run(margins(20, harm=0.3), "--add-baseline", "--json")
    assert (bad.status, bad.json["baseline_builds"]) == (0, 10) and "would have failed" in bad.json["summary"]


def test_adding_makes_another_file_and_refuses_what_would_judge(folder):
    other = folder.path / "new/other.json"
    assert folder.add([0, 1], "--baseline", other).status == 0
    assert not folder.file.exists()
    assert folder.run(margins(2), "--baseline", other, "--json").json["baseline_builds"] == 2
    assert "Leave out --update-baseline" in folder.add([0], "--update-baseline").err
    other.write_text(other.read_text().replace('["pass", ["', '["maybe", ["', 1))
    refused = folder.add([3], "--baseline", other)
    assert refused.status == 2 and "other.json, build 1: the case" in refused.err


def test_a_baseline_of_statuses_gates_and_grows(folder):
    statuses = build(SUITE, 0).statuses
    folder.file.write_text(json.dumps({"format": 1, "model": "old", "cases": statuses}))
    assert [folder.run(margins(10, harm)).status for harm in (0, 0.2)] == [0, 1]
    folder.add([0, 1])
    assert folder.names() == ["old", "seed 1"]


def test_a_status_edited_by_hand_holds(folder):
    folder.add([0])
    odds = margins(0)
    row = next(row for row in ROWS if odds[row] > 0)
    odds[row] *= -1
    assert folder.run(odds, "--rule", "any-new").status == 1
    folder.file.write_text(folder.file.read_text().replace(f'"a{row}": "pass"', f'"a{row}": "fail"'))
    assert folder.run(odds, "--rule", "any-new").status == 0


def test_updating_joins_the_builds_unless_the_run_outdoes_them(folder):
    folder.add(range(3))
    assert folder.run(margins(20, harm=0.3), "--update-baseline").status == 1
    folder.run(margins(10), "--update-baseline", "--name", "equal")
    assert folder.names() == ["seed 0", "seed 1", "seed 2", "equal"]
    assert folder.run(margins(10), "--rule", "any-new").status == 0
    assert "clearly better" in folder.run([m + 1 for m in margins(11)], "--update-baseline", "--name", "better").err
    assert folder.names() == ["better"]
    folder.add([1])
    folder.run(margins(2), "--save-baseline", folder.file, "--name", "only")
    assert folder.names() == ["only"]


def test_the_rule_none_leaves_pins_and_ceilings(folder):
    folder.add([0])
    done = folder.run(margins(10, harm=0.5), "--rule", "none", "--json")
    assert (done.status, done.json["had_rule"]) == (0, False)
    write_suite(folder.path, [{"id": "a0", "inputs": ["0"], "expect": ["negative"], "pinned": True}])
    assert folder.run([-1.0] * 400, "--rule", "none").status == 1


def test_every_report_tells_steady_cases_from_unsteady_and_fails_over_the_whole_suite(folder):
    folder.add([0])
    assert "Five equally good builds would measure that" in folder.run(margins(10)).out
    folder.add(range(1, 5))
    runs = (margins(seed, harm=0.03) for seed in range(10, 40))
    recorded = baseline(SUITE, range(5))
    verdicts = ((odds, score(SUITE, "", predictions(odds), recorded).verdict) for odds in runs)
    odds = next(odds for odds, found in verdicts if found.reasons and not any(test.reasons for test in found.tests))
    files = {flag: folder.path / flag for flag in ("junit", "markdown", "html")}
    done = folder.run(odds, *(part for flag, path in files.items() for part in (f"--{flag}", path)))
    assert done.status == 1 and "FAILED over the whole suite" in done.out
    for text in [done.out, *(path.read_text() for path in files.values())]:
        for said in ("always passed before", "come and go", "4 times in 5", "more than retraining explains"):
            assert said in text
    assert [case.get("name") for case in parse(files["junit"]).iterfind(".//testcase[failure]")] == ["The whole suite"]
    record = folder.run(odds, "--json", "--alpha", "0.06").json
    assert (record["rule"], record["passed"], len(record["reasons"])) == ("noise", False, 1)
    for test in record["tests"]:
        assert all(one.readings[case].status == "pass" for case in test["always_passed"] for one in recorded.builds)
        assert all(len({one.readings[case].status for one in recorded.builds}) == 2 for case in test["come_and_go"])


def test_only_a_new_rule_raises_the_format_and_a_chooser_leaves_the_digest(folder):
    suite = read_suite(folder.path)
    old = replace(suite, gate=Gate("significant"))
    chosen = replace(old, tests=tuple(replace(test, chosen_by="first") for test in old.tests))
    manifests = [json.loads(render_suite(one)["manifest.json"]) for one in (suite, old, chosen)]
    assert [manifest["format"] for manifest in manifests] == [2, 1, 1]
    assert manifests[2]["tests"][0]["chosen_by"] == "first" and digest(chosen) == digest(old)


def test_a_build_that_fails_by_its_probabilities_says_so():
    suite = suite_of({"all": range(500)})
    # Its errors are surer and its right answers less sure. Of the closest calls, ten break and nine are fixed.
    before = margins(0)
    leaning = [4 * ease if ease < 0 else ease for ease in before]
    closest = sorted(range(500), key=lambda row: abs(before[row]))
    for row in [row for row in closest if before[row] > 0][:10] + [row for row in closest if before[row] < 0][:9]:
        leaning[row] = -before[row]
    said = [
        score(suite, "new", predictions(odds), baseline(suite, [0])).reasons[0][1]
        for odds in (leaning, margins(1, 0.2))
    ]
    assert ["with probabilities that lean the wrong way" in reason for reason in said] == [True, False]
