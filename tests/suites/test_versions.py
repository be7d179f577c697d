import csv
import io
import json
import zipfile

import pyarrow.parquet
import pytest
from django.core.management import call_command

from seal_platform.errors import Conflict
from seal_runner.files import digest, read_suite
from seal_runner.suite import Case, Test
from suites.actions.baselines import set_baseline
from suites.actions.cases import pin_cases, put_test, remove_cases
from suites.actions.corrections import update_cases
from suites.actions.suites import update_suite, update_test
from suites.actions.versions import freeze
from suites.queries.versions import changes_in, load_baseline
from tests.support.runner import run_suite, write_predictions
from tests.support.site import api_for
from tests.support.suites import GOLD, KNOWN_FAILURES, TEXTS, decide, make_run, unpack


def download(user, suite, query=""):
    return b"".join(api_for(user).get(f"/api/v1/suites/{suite.pk}/versions/latest/export/{query}").streaming_content)


def test_an_export_is_green_on_its_own_model_and_red_on_a_worse_one(owner, suite, tmp_path):
    version = freeze(owner, suite)
    assert (version.known_failures, version.baseline_count, version.day_one_reasons) == (2, 6, [])
    folder = unpack(version, tmp_path)
    assert digest(read_suite(folder)) == version.digest
    same = run_suite(folder, "--predictions", write_predictions(tmp_path / "p", GOLD, KNOWN_FAILURES))
    assert (same.status, "No rule" in same.out) == (0, False)
    worse = run_suite(folder, "--predictions", write_predictions(tmp_path / "p", GOLD, [*KNOWN_FAILURES, TEXTS[0]]))
    assert (worse.status, TEXTS[0] in worse.out) == (1, True)


def test_the_baselines_own_predictions_pass(owner, suite, tmp_path):
    folder = unpack(freeze(owner, suite), tmp_path)
    (tmp_path / "p").write_bytes(download(owner, suite, "?format=predictions"))
    report = run_suite(folder, "--predictions", tmp_path / "p", "--rule", "any-new", "--json").json
    assert (report["passed"], [test["failures"] for test in report["tests"]]) == (True, [1, 1])


def test_a_version_never_changes(owner, suite):
    version = freeze(owner, suite)
    first = download(owner, suite)
    pin_cases(owner, suite, suite.cases)
    assert suite.has_changes
    assert download(owner, suite) == first
    pin_cases(owner, suite, suite.cases, False)
    assert freeze(owner, suite) == version
    assert not suite.has_changes
    with pytest.raises(Conflict):
        version.save()


def test_the_diff_names_every_change(owner, project, suite):
    freeze(owner, suite)
    decide(project, {TEXTS[0]: "positive"})
    update_cases(owner, suite)
    remove_cases(owner, suite, suite.cases.filter(item__text=TEXTS[5]))
    update_test(owner, suite.tests.first(), max_failure_rate=0.25)
    update_suite(owner, suite, gate_rule="any-new")
    put_test(owner, suite, Test("typos", "inv"), [Case("", "", ("good", "godo"))])
    second = freeze(owner, suite)

    found = changes_in(second)
    assert [case.inputs for case in found.added + found.removed] == [("good", "godo"), (TEXTS[5],)]
    assert [(old.expect, new.expect) for old, new in found.changed] == [(("negative",), ("positive",))]
    assert {"negation, max failure rate: none → 0.25", "Test added: typos"} < set(found.settings)
    assert second.day_one_reasons == ["negation: 66.7% of cases failed, over the ceiling of 25%"]
    assert api_for(owner).get(f"/api/v1/suites/{suite.pk}/versions/2/diff/").json()["settings"] == found.settings


def test_a_new_baseline_is_a_new_version_of_the_same_cases(owner, project, suite, tmp_path):
    first = freeze(owner, suite)
    mapping = {"LABEL_0": "negative", "LABEL_1": "positive"}
    hub = {"source": "model", "model_name": "some/model", "model_labels": list(mapping), "mapping": mapping}
    run = make_run(project.datasets.get().current, [[0.2, 0.8]] * 6, "Cheerful", **hub)
    set_baseline(owner, suite, run=run)
    second = freeze(owner, suite)
    assert (second.number, second.digest, second.known_failures) == (2, first.digest, 3)
    folder = unpack(second, tmp_path)
    assert "--model some/model --label-map reviews/label_map.json" in (folder / "ci/gitlab-ci.yml").read_text()
    assert json.loads((folder / "label_map.json").read_text()) == mapping

    run.delete()
    pin_cases(owner, suite, suite.cases)
    assert load_baseline(freeze(owner, suite)) == load_baseline(second)


def test_cases_export_as_tables(owner, suite, tmp_path):
    put_test(owner, suite, Test("formula"), [Case("", "", ("=1+1",), ("negative", "positive"))])
    freeze(owner, suite)
    rows = list(csv.DictReader(io.StringIO(download(owner, suite, "?format=csv").decode("utf-8-sig"))))
    assert [(row["text"], row["label"]) for row in rows] == [*GOLD.items(), ("'=1+1", "negative|positive")]
    table = pyarrow.parquet.read_table(io.BytesIO(download(owner, suite, "?format=parquet")))
    assert table["text"].to_pylist() == [*TEXTS, "=1+1"]

    from datasets import load_dataset

    zipfile.ZipFile(io.BytesIO(download(owner, suite, "?format=huggingface"))).extractall(tmp_path)
    dataset = load_dataset(str(tmp_path / "reviews-dataset"), cache_dir=tmp_path / "cache")
    assert dataset["test"][6]["label"] == ["negative", "positive"]


def test_seal_suite_run_is_the_runner(owner, suite, tmp_path, seal):
    folder = unpack(freeze(owner, suite), tmp_path)
    flags = ["--predictions", write_predictions(tmp_path / "p", GOLD, TEXTS), "--json"]
    done = seal("suite", "run", folder, *flags)
    assert (done.returncode, json.loads(done.stdout)) == (1, run_suite(folder, *flags).json)


def test_the_other_verbs(owner, suite, tmp_path, capsys):
    old = unpack(freeze(owner, suite), tmp_path / "old")
    remove_cases(owner, suite, [suite.cases.first()])
    new = unpack(freeze(owner, suite), tmp_path / "new")
    call_command("suite", "diff", str(old), str(new))
    assert "0 added, 1 removed, 0 changed." in capsys.readouterr().out
    edited = unpack(suite.versions.first(), tmp_path / "edited") / "cases.jsonl"
    edited.write_bytes(edited.read_bytes().replace(b'["positive"]', b'["negative"]', 1).replace(b"greasy", b"oily"))
    call_command("suite", "diff", str(new), str(edited.parent))
    assert "0 added, 0 removed, 2 changed." in capsys.readouterr().out

    call_command("suite", "export", str(new), str(tmp_path / "train.csv"))
    call_command("suite", "export", str(new), str(tmp_path / "hub"), "--format", "huggingface")
    assert (tmp_path / "hub/data/test.parquet").exists()
    with pytest.raises(SystemExit, match="1"):
        call_command("suite", "overlap", str(old), str(tmp_path / "train.csv"))
    assert "5 of 6 cases are in" in capsys.readouterr().out
    (tmp_path / "lines.txt").write_text("".join(f"doc_{n} one more review\n" for n in range(6)))
    call_command("suite", "overlap", str(old), str(tmp_path / "lines.txt"))
    assert "--id-at start" in capsys.readouterr().err
