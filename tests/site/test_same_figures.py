"""Awkward files give the same figures on a page, in the API, from the command, in a notebook and from run.pyz.

Each file's counts were worked out by hand, so that all five cannot be wrong together.
"""

import io
import json
import subprocess
import sys
from dataclasses import dataclass, field

import pandas as pd
import pytest
from django.core.management import call_command
from django.urls import reverse

from analysis.actions.runs import start_run
from seal_platform.corpus.actions.imports import import_path
from seal_platform.notebook import analyze
from seal_runner.suite import Case, Test
from suites.actions import runs as suite_runs
from suites.actions.cases import put_test
from suites.actions.curating import start_suite
from suites.actions.versions import freeze
from suites.models.results import SuiteResult
from suites.queries.sources import of_selection
from suites.queries.versions import load_baseline
from tests.support.markup import words_of
from tests.support.runner import write_lines
from tests.support.site import api_for, client_for, run_jobs
from tests.support.suites import select, unpack


@dataclass
class Awkward:
    """`rows` are a label cell and the model's cells. `counts` are each label's hits, misses and extras."""

    columns: list
    rows: list
    right: int
    scored: int
    counts: dict
    mode: str = "single"
    mapping: dict = field(default_factory=dict)
    thresholds: dict = field(default_factory=dict)
    abstain_below: float | None = None
    invalid: int = 0
    strays: dict = field(default_factory=dict)


REFUSAL = "Sorry, I can't help with that."
FILES = {
    "missing predictions": Awkward(
        ["prediction"],
        [("cat", "cat"), ("cat", None), ("dog", None), ("dog", "dog"), ("dog", "cat"), (None, "dog")],
        right=2,
        scored=3,
        counts={"cat": (1, 0, 1), "dog": (1, 1, 0)},
    ),
    "missing probabilities": Awkward(
        ["p_cat", "p_dog"],
        [("cat", 0.9, 0.1), ("cat", None, None), ("dog", 0.4, None), ("dog", 0.2, 0.8), ("cat", 0.3, 0.7)],
        right=2,
        scored=3,
        counts={"cat": (1, 1, 0), "dog": (1, 0, 1)},
    ),
    "a left-out label": Awkward(
        ["p_cat", "p_dog", "p_unsure"],
        [("cat", 0.2, 0.1, 0.7), ("dog", 0.2, 0.1, 0.7), ("cat", 0, 0, 1), ("dog", 0.1, 0.8, 0.1)],
        mapping={"unsure": None},
        invalid=1,
        right=2,
        scored=4,
        counts={"cat": (1, 1, 1), "dog": (1, 1, 0)},
    ),
    "stray answers": Awkward(
        ["prediction"],
        [("cat", "Cat."), ("cat", REFUSAL), ("dog", '"DOG"'), ("dog", "unsure"), ("cat", "Unsure."), ("dog", "Puppy!")],
        mapping={"puppy": "dog"},
        invalid=3,
        strays={"Unsure.": 2, REFUSAL: 1},
        right=3,
        scored=6,
        counts={"cat": (1, 2, 0), "dog": (2, 1, 0)},
    ),
    "a stray answer with a confidence": Awkward(
        ["prediction", "confidence"],
        [("cat", "cat", 0.9), ("cat", "unsure", 0.6), ("dog", "Dog.", 0.8), ("dog", "cat", 0.7)],
        invalid=1,
        strays={"unsure": 1},
        right=2,
        scored=4,
        counts={"cat": (1, 1, 1), "dog": (1, 1, 0)},
    ),
    "stray answers among several labels": Awkward(
        ["prediction"],
        [("cat|dog", "Dog|CAT."), ("cat", "cat|kiwi"), ("dog", REFUSAL), ("[]", "None."), ("[]", REFUSAL)],
        mode="multi",
        invalid=2,
        strays={REFUSAL: 2, "kiwi": 1},
        right=3,
        scored=5,
        counts={"cat": (2, 0, 0), "dog": (1, 1, 0)},
    ),
    "merged labels": Awkward(
        ["p_kitten", "p_tabby", "p_dog"],
        [("cat", 0.3, 0.3, 0.4), ("dog", 0.3, 0.3, 0.4), ("dog", 0.1, 0.1, 0.8), ("cat", 0.1, 0.4, 0.5)],
        mapping={"kitten": "cat", "tabby": "cat"},
        right=3,
        scored=4,
        counts={"cat": (2, 0, 1), "dog": (1, 1, 0)},
    ),
    "accepted sets": Awkward(
        ["p_cat", "p_dog", "p_fox"],
        [("cat|dog", 0.2, 0.7, 0.1), ("cat|dog", 0.1, 0.3, 0.6), ("fox", 0.1, 0.1, 0.8), ("cat|fox", 0.5, 0.1, 0.4)],
        mode="any",
        right=3,
        scored=4,
        counts={"cat": (1, 0, 0), "dog": (1, 1, 0), "fox": (1, 0, 1)},
    ),
    "several labels": Awkward(
        ["p_cat", "p_dog", "p_fox"],
        [("cat|dog", 0.9, 0.5, 0.1), ("cat|dog", 0.9, 0.4, 0.6), ("fox", 0.1, 0.1, 0.2), ("fox", 0.1, 0.1, 0.7)],
        mode="multi",
        thresholds={"fox": 0.7},
        right=2,
        scored=4,
        counts={"cat": (2, 0, 0), "dog": (1, 1, 0), "fox": (1, 1, 0)},
    ),
    "ties": Awkward(
        ["p_fox", "p_dog", "p_cat"],
        [("cat", 0.4, 0.2, 0.4), ("fox", 0.4, 0.2, 0.4), ("dog", 0.5, 0.5, 0), ("fox", 0.5, 0.5, 0)],
        right=2,
        scored=4,
        counts={"cat": (1, 0, 1), "dog": (1, 0, 1), "fox": (0, 2, 0)},
    ),
    "thresholds": Awkward(
        ["p_cat", "p_dog"],
        [("dog", 0.7, 0.3), ("cat", 0.7, 0.3), ("cat", 0.8, 0.2), ("dog", 0.45, 0.55), ("dog", 0.1, 0.9)],
        thresholds={"dog": 0.3},
        abstain_below=0.6,
        right=3,
        scored=5,
        counts={"cat": (1, 1, 0), "dog": (2, 1, 1)},
    ),
}
WORDS = ["apple", "bridge", "candle", "desert", "engine", "forest"]


def write_file(awkward, folder):
    table = pd.DataFrame(awkward.rows, columns=["label", *awkward.columns])
    table.insert(0, "text", [f"a note about the {word}" for word in WORDS[: len(table)]])
    table.to_csv(folder / "rows.csv", index=False)
    return pd.read_csv(folder / "rows.csv")


def site_run(owner, awkward, folder):
    version = import_path(owner, folder / "rows.csv", mode=awkward.mode, run_hooks=False)
    decided = {"thresholds": awkward.thresholds, "abstain_below": awkward.abstain_below}
    run = start_run(owner, version, mapping=awkward.mapping, analysis_options={"quick": True}, **decided)
    run_jobs()
    return version.runs.get(pk=run.pk)


def exported_runner(owner, suite, table, awkward, folder):
    """Runs the real run.pyz on the model's own labels and scores. The thresholds come with the suite."""
    lines = [
        {"input": row["text"], "labels": row["prediction"].split("|")}
        if "prediction" in row
        else {"input": row["text"], "scores": {name[2:]: row[name] for name in awkward.columns}}
        for row in table.dropna(subset=awkward.columns).to_dict("records")
    ]
    flags = [f"--label-map={theirs}={ours or ''}" for theirs, ours in awkward.mapping.items()]
    runner = unpack(freeze(owner, suite), folder) / "run.pyz"
    predictions = write_lines(folder / "predictions.jsonl", lines)
    command = [sys.executable, "-I", "-S", runner, "--predictions", predictions, "--json", *flags]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def suite_of(owner, run, rows):
    source = of_selection(select(run.version, rows))
    return start_suite(owner, run.project, "All", [source], run, include=["unreviewed"]).suite


@pytest.mark.parametrize("name", FILES)
def test_every_way_in_gives_the_same_figures(name, owner, tmp_path):
    awkward = FILES[name]
    table = write_file(awkward, tmp_path)
    run = site_run(owner, awkward, tmp_path)
    api, browser, found = api_for(owner), client_for(owner), {}

    analysis = api.get(f"/api/v1/analyses/{run.analysis.pk}/").json()
    found["API"] = {**analysis, "per_label": {each["label"]: each for each in analysis["labels"]}}
    [found["side by side"]] = (
        model["metrics"] for model in api.get(f"/api/v1/datasets/{run.version.dataset_id}/scoreboard/").json()["models"]
    )

    flags = [f"--map={theirs}={ours or ''}" for theirs, ours in awkward.mapping.items()]
    flags += [f"--threshold={label}={p}" for label, p in awkward.thresholds.items()]
    flags += [f"--abstain-below={awkward.abstain_below or 0}", f"--mode={awkward.mode}", "--quick", "--json"]
    call_command("analyze", tmp_path / "rows.csv", *flags, stdout=(printed := io.StringIO()), stderr=io.StringIO())
    from_command = json.loads(printed.getvalue())
    found["command"] = from_command["metrics"]

    options = {key: getattr(awkward, key) for key in ("mode", "mapping", "thresholds", "abstain_below")}
    in_notebook = analyze(table, embedding="tfidf", **options)
    found["notebook"] = in_notebook.metrics

    # The runner refuses a case with no prediction, so the suite has the rows that are scored everywhere else.
    suite = suite_of(owner, run, table.dropna().index.tolist())
    in_ci = exported_runner(owner, suite, table, awkward, tmp_path)
    found["run.pyz"] = in_ci["metrics"]
    assert in_ci["passed"] and not any(test["newly_failing"] or test["newly_fixed"] for test in in_ci["tests"])
    suite_runs.start_run(owner, suite, run=run)
    run_jobs()
    found["suite on the site"] = SuiteResult.objects.get().metrics

    for way in (analysis, from_command, vars(in_notebook), in_ci):
        assert (way["invalid"], way["strays"]) == (awkward.invalid, awkward.strays)
    assert run.project.label_names() == list(awkward.counts)

    f1 = {label: 2 * hits / (2 * hits + missed + extra) for label, (hits, missed, extra) in awkward.counts.items()}
    accuracy, macro_f1 = awkward.right / awkward.scored, sum(f1.values()) / len(f1)
    for way, figures in found.items():
        assert (figures["accuracy"], figures["macro_f1"]) == pytest.approx((accuracy, macro_f1)), way
        for label, (hits, missed, extra) in awkward.counts.items():
            expected = (hits / (hits + extra) if hits + extra else None, hits / (hits + missed), f1[label])
            own = figures["per_label"][label]
            assert (own["precision"], own["recall"], own["f1"]) == pytest.approx(expected), (way, label)
    for address in (
        run.analysis.get_absolute_url(),
        reverse("analysis:scoreboard", args=[run.version.dataset_id]),
        SuiteResult.objects.get().get_absolute_url(),
    ):
        page = words_of(browser.get(address))
        assert f"{accuracy:.1%}" in page and f"{macro_f1:.3f}" in page, address


def test_a_row_with_no_prediction_is_no_known_failure_and_is_refused_in_ci(owner, tmp_path):
    awkward = FILES["missing probabilities"]
    table = write_file(awkward, tmp_path)
    suite = suite_of(owner, site_run(owner, awkward, tmp_path), range(5))
    assert len(load_baseline(freeze(owner, suite)).statuses) == 3
    assert "missing a prediction for 2 of 5" in exported_runner(owner, suite, table, awkward, tmp_path)["error"]


def test_an_invariance_case_with_a_left_out_label_gets_one_verdict(owner, tmp_path):
    """The answer changes. Its probability moves by 0.05 as the model gave it, and by 0.33 among the labels left."""
    rows = [("cat", 0.1, 0.05, 0.85), ("dog", 0.05, 0.1, 0.85)]
    awkward = Awkward(["p_cat", "p_dog", "p_unsure"], rows, 2, 2, {}, mapping={"unsure": None})
    table = write_file(awkward, tmp_path)
    suite = suite_of(owner, site_run(owner, awkward, tmp_path), range(2))
    put_test(owner, suite, Test("Steady", "inv"), [Case("pair", "Steady", tuple(table.text))])
    steady = exported_runner(owner, suite, table, awkward, tmp_path)["tests"][1]
    assert (steady["failures"], steady["baseline_failures"]) == (1, 1)
