"""Suites on either side of a rename or a merge: frozen versions, drafts, baselines, and models with the old names."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from seal_platform.jobs.artifacts import open_file
from seal_platform.projects.actions.label_changes import delete_label, merge_label, rename_label, undo_change
from seal_platform.projects.actions.labels import add_labels
from seal_runner.suite import Limit
from suites.actions.behaviour.tests import add_starter, ask_for_answers, save_behaviour_test
from suites.actions.limits import set_limits
from suites.actions.runs import start_run
from suites.actions.versions import freeze
from suites.methods.generation import generate
from suites.models.results import SuiteResult
from suites.queries.behaviour.drafts import Draft, setting_for
from suites.queries.old_names import outdated_by
from suites.queries.problems import problems_of
from suites.queries.results import load_build
from suites.queries.versions import load_baseline, load_version
from tests.support.gating import gate
from tests.support.label_changes import Data, Loop
from tests.support.site import client_for, run_jobs
from tests.support.suites import unpack

DATA = Data.drawn(0)
OLD_MODEL = "".join(
    json.dumps({"input": f"question number {row}", "scores": scores}) + "\n" for row, scores in enumerate(DATA.scores)
)


@pytest.fixture
def loop(owner, tmp_path):
    return Loop(owner, DATA, tmp_path)


def change_labels(loop):
    merged = merge_label(loop.owner, loop.label("card"), loop.label("cash"))
    return [merged.change, rename_label(loop.owner, loop.label("pin"), "code").change]


def bytes_of(version):
    with open_file(version.archive) as file:
        return file.read()


def build(loop, **how):
    job = start_run(loop.owner, loop.suite, **how)
    run_jobs(lanes=["long"])
    job.refresh_from_db()
    return SuiteResult.objects.get(pk=job.result["result"])


def old_model():
    return SimpleUploadedFile("old.jsonl", OLD_MODEL.encode())


def test_a_frozen_version_keeps_its_bytes_and_is_out_of_date_until_the_changes_are_undone(loop):
    version = freeze(loop.owner, loop.suite)
    before, changes = bytes_of(version), change_labels(loop)

    def listed():
        return loop.api.get(f"/api/v1/suites/{loop.suite.pk}/versions/").data["results"][-1]

    assert listed()["label_changes"] == ["Owner merged “card” into “cash”.", "Owner renamed “pin” to “code”."]
    assert listed()["out_of_date"] and bytes_of(version) == before and not problems_of(loop.suite)
    for page in (loop.suite, version):
        assert "Version 1 is out of date" in client_for(loop.owner).get(page.get_absolute_url()).text
    # The run's answers are merged by now, and the version still tells the two labels apart.
    again = build(loop, run=loop.run, version=version)
    assert again.passed and again.totals["failures"] == version.known_failures

    for change in changes:
        undo_change(loop.owner, change)
    assert not listed()["out_of_date"]
    assert freeze(loop.owner, loop.suite) == version


@pytest.mark.parametrize("baseline", ["run", "build"])
def test_the_old_model_equals_its_own_baseline_on_the_next_version(loop, tmp_path, baseline):
    if baseline == "build":
        build(loop, predictions=old_model(), as_baseline=True)
    freeze(loop.owner, loop.suite)
    change_labels(loop)
    version = freeze(loop.owner, loop.suite)
    assert load_version(version).former_labels == {"card": "cash", "pin": "code"}
    # A build keeps three scores a case, which cannot always tell what the merged label gets.
    known = load_baseline(version).statuses
    assert len(known) == 40 if baseline == "run" else 20 < len(known) < 40
    assert known.items() <= load_build(build(loop, predictions=old_model(), version=version)).statuses.items()

    (tmp_path / "old.jsonl").write_text(OLD_MODEL)
    folder = unpack(version, tmp_path / "export")
    ran = gate(folder, "--predictions", tmp_path / "old.jsonl", "--json")
    accuracy = json.loads(ran.stdout)["metrics"]["accuracy"]
    assert (ran.returncode, accuracy) == (0, pytest.approx(loop.project.analyses.get().accuracy))
    assert gate(folder, "--predictions", tmp_path / "old.jsonl", "--threshold", "pin=0.9").returncode != 2


def test_recipes_and_limits_follow_and_understand_the_old_name(loop):
    def save(name, **recipe):
        recipe = {"patterns": [{"parts": ["My card is {lost|gone}."]}], "size": 2, **recipe}
        return save_behaviour_test(
            loop.owner, loop.suite, Draft.from_json(loop.suite, {"name": name, "recipe": recipe})
        )

    tests = [
        save("Lost", expect=["card", "cash"]),
        save("Up", kind="dir", perturbations=["typos"], label="pin", direction="up"),
    ]
    set_limits(loop.owner, loop.suite, [Limit("recall", "card", min=0.1), Limit("recall", "cash", min=0.2)])
    before, changes = freeze(loop.owner, loop.suite).digest, change_labels(loop)
    content = load_version(freeze(loop.owner, loop.suite))
    for test in tests:
        test.refresh_from_db()
    assert (tests[0].recipe["expect"], tests[1].recipe["label"], content.tests[-1].label) == (["cash"], "code", "code")
    assert [limit.label for limit in content.gate.metrics] == ["cash", "cash"]

    for change in changes[::-1]:
        undo_change(loop.owner, change)
    assert freeze(loop.owner, loop.suite).digest == before
    change_labels(loop)
    assert save("Old script", expect=["pin"]).recipe["expect"] == ["code"]
    set_limits(loop.owner, loop.suite, [Limit("recall", "card", min=0.3)])
    assert set(loop.suite.limits.values_list("label", "min")) == {("cash", 0.3)}


def test_builds_are_compared_and_charted_across_a_rename(loop):
    set_limits(loop.owner, loop.suite, [Limit("recall", "pin", min=0.01)])
    before = build(loop, predictions=old_model())
    rename_label(loop.owner, loop.label("pin"), "code")
    wrong = "".join(json.dumps({"input": f"question number {row}", "label": "loan"}) + "\n" for row in range(40))
    after = build(loop, predictions=SimpleUploadedFile("wrong.jsonl", wrong.encode()))
    rename_label(loop.owner, loop.label("code"), "secret")

    client = client_for(loop.owner)
    for pair in [(before, after), (after, before)]:
        query = {"before": pair[0].pk, "after": pair[1].pk}
        page = client.get(reverse("suites:compare", args=[loop.suite.pk]), query)
        assert len(page.context["report"].suite.cases) == 40
    trends = client.get(reverse("suites:history", args=[loop.suite.pk])).context["metric_trends"]
    assert ("secret" in trends[-1].name, len(trends[-1].points)) == (True, 2)


def test_a_version_that_equals_the_draft_is_not_out_of_date(loop):
    version = freeze(loop.owner, loop.suite)
    add_labels(loop.owner, loop.project, ["tpyo"])
    delete_label(loop.owner, loop.label("tpyo"))
    assert freeze(loop.owner, loop.suite) == version
    assert outdated_by(loop.suite.versions.get()) == []


def test_a_starter_takes_todays_names_and_the_editor_understands_the_old_model(owner, project, service):
    rename_label(owner, project.labels.get(name="positive"), "happy")
    suite = add_starter(owner, project, "sentiment", size=2)
    assert "happy" in suite.labels and "positive" not in suite.labels

    recipe = {"patterns": [{"parts": ["A {lovely|very lovely} day."]}], "expect": ["happy"]}
    draft = Draft.from_json(suite, {"name": "Praise", "recipe": recipe})
    cases = generate(draft.recipe, setting_for(suite, draft)).cases
    job = ask_for_answers(owner, suite, draft, cases, endpoint=service.endpoint.pk)
    run_jobs()
    job.refresh_from_db()
    assert [outcome["status"] for outcome in job.result["outcomes"]] == ["pass", "pass"]
