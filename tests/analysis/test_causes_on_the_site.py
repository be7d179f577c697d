import io
import json

import pandas as pd
import pytest
from django.core.management import CommandError, call_command

from analysis.actions.analyses import refresh
from analysis.models.causes import CauseSearch
from analysis.queries.analyses import finished_analyses
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.models.selections import Selection
from seal_platform.notebook import analyze
from seal_platform.projects.actions.label_changes import rename_label
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import Project
from suites.methods.generation import generate
from suites.queries.behaviour.drafts import proposals_for
from tests.support.curating import (
    ALSO_SCARCE,
    MISLABELLED,
    MISTAUGHT,
    SCARCE,
    TAUGHT_AS,
    Bank,
    analysed,
    upload,
    weak_label,
)
from tests.support.routes import sample_project
from tests.support.site import api_for, client_for, run_jobs


@pytest.fixture
def project(owner):
    return create_project(owner, "Bank")


def work():
    run_jobs(lanes=["short", "long"])


def first_cause(api, target):
    return next(iter(api.get(f"/api/v1/slices/{target.pk}/").json()["causes"]), {}).get("kind")


def command(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=io.StringIO())
    return out.getvalue()


def test_each_planted_cause_is_named_and_leads_to_its_rows(project, owner, shared_data, tmp_path):
    bank, api = Bank.read(shared_data, mistaught=True, mislabelled=True), api_for(owner)
    training = upload(project, tmp_path, bank.train, "train", role="training", run_hooks=False)
    analysis = analysed(project, tmp_path, bank.predicted())
    scarce, mistaught, mislabelled = (weak_label(analysis, label) for label in (SCARCE, MISTAUGHT, MISLABELLED))
    assert [first_cause(api, each) for each in (scarce, mistaught, mislabelled)] == [
        *("few_examples", "training_labels", "test_labels")
    ]
    page = client_for(owner).get(scarce.get_absolute_url()).text
    assert "too few training rows" in page and "Nearest training rows" in page

    def select(target, kind, work):
        return api.post(f"/api/v1/slices/{target.pk}/causes/selections/", {"kind": kind, "work": work}, format="json")

    selection = Selection.objects.get(pk=select(mistaught, "training_labels", "training_review").json()["id"])
    planted = set(bank.train.query("label == @TAUGHT_AS").text) & set(
        pd.read_csv(shared_data / "banking77/train.csv").query("category == @MISTAUGHT").text
    )
    first = list(selection.entries.values_list("item__text", "item")[:20])
    assert selection.version == training and sum(text in planted for text, _ in first) >= 15
    assert select(mislabelled, "test_labels", "label_review").status_code == 201
    assert select(scarce, "truncation", "label_review").status_code == 409
    assert [bool(each.targets.count()) for each in (scarce, mistaught, mislabelled)] == [False, True, True]

    # The model was trained before these corrections, so they do not change why it fails.
    for text, item in selection.entries.values_list("item__text", "item"):
        if text in planted:
            api.post(f"/api/v1/items/{item}/decisions/", {"status": "labelled", "labels": [MISTAUGHT]}, format="json")
    refresh(owner, analysis)
    work()
    assert first_cause(api, mistaught) == "training_labels"
    assert api.get(f"/api/v1/analyses/{analysis.pk}/causes/").json()["corrected_rows"] >= 15
    errors = api.get(f"/api/v1/slices/{mistaught.pk}/rows/?show=errors").json()["results"]
    near = [row for error in errors for row in error["nearest"]]
    assert len(near) == 3 * len(errors)
    assert {tuple(row["labels"]) for row in near if row["corrected"]} == {(TAUGHT_AS,)}

    # Once people have stood by the labels here, those are no longer blamed.
    body = {"rows": mislabelled.rows, "labels": [MISLABELLED]}
    assert (
        api.post(f"/api/v1/datasets/{analysis.version.dataset_id}/decisions/", body, format="json").status_code == 201
    )
    rename_label(owner, project.labels.get(name=SCARCE), "rates")
    work()
    assert first_cause(api, scarce) == "few_examples"
    assert first_cause(api, mislabelled) != "test_labels"
    assert SCARCE not in json.dumps(api.get(f"/api/v1/slices/{scarce.pk}/").json()["causes"])


def test_causes_follow_what_the_model_was_trained_on(project, owner, shared_data, tmp_path):
    bank, api, browser = Bank.read(shared_data), api_for(owner), client_for(owner)
    analysis = analysed(project, tmp_path, bank.predicted())
    scarce, causes = weak_label(analysis, SCARCE), f"/api/v1/analyses/{analysis.pk}/causes/"
    assert first_cause(api, scarce) is None
    assert "Upload the training set" in browser.get(scarce.get_absolute_url()).text

    training = upload(project, tmp_path, bank.train, "train", run_hooks=False).dataset
    assert "train is the training set" in " ".join(browser.get(scarce.get_absolute_url()).text.split())
    api.patch(f"/api/v1/datasets/{training.pk}/", {"role": "training"}, format="json")
    work()
    assert first_cause(api, scarce) == "few_examples"

    upload(project, tmp_path, bank.traffic, "more", dataset=training, append=True, run_hooks=False)
    api.post(causes)
    work()
    state = api.get(causes).json()
    assert (state["training"], state["added_rows"]) == ([{"dataset": training.pk, "version": 1}], len(bank.traffic))
    assert first_cause(api, scarce) == "few_examples"

    for chosen, kind in (([], None), (None, "few_examples")):
        assert api.put(causes, {"training": chosen}, format="json").status_code == 202
        work()
        assert first_cause(api, scarce) == kind
    both = [{"dataset": training.pk, "version": number} for number in (1, 2)]
    assert "at most one version" in api.put(causes, {"training": both}, format="json").json()["detail"]

    rule = {"rule": {"kind": "phrase", "phrases": ["pin"]}}
    made = api.post(f"/api/v1/analyses/{analysis.pk}/slices/", rule, format="json").json()
    assert made["causes"] is None
    work()
    assert first_cause(api, analysis.slices.get(pk=made["id"])) == "few_examples"

    delete_dataset(owner, training)
    assert "The training data is not what it was" in browser.get(scarce.get_absolute_url()).text
    assert not api.get(causes).json()["current"]
    CauseSearch.objects.all().delete()
    assert "have not been looked for yet" in browser.get(scarce.get_absolute_url()).text


def test_a_comparison_leads_with_what_was_worked_on_between_the_runs(project, owner, shared_data, tmp_path):
    bank, api = Bank.read(shared_data, scarce=(SCARCE, ALSO_SCARCE)), api_for(owner)

    def retrained(*labels):
        rows = pd.concat([bank.train, bank.traffic[bank.traffic.label.isin(labels)]])
        return analysed(project, tmp_path, bank.predicted(rows), f"test {len(labels)}")

    def targets(earlier, later):
        found = api.get(f"/api/v1/analyses/{later.pk}/comparison/?against={earlier.pk}").json()["targets"]
        return {each["name"].removeprefix("Labelled "): each["verdict"] for each in found}

    first = retrained()
    for _ in range(2):
        assert api.put(f"/api/v1/slices/{weak_label(first, SCARCE).pk}/target/").status_code == 204
    second = retrained(SCARCE)
    api.put(f"/api/v1/slices/{weak_label(second, ALSO_SCARCE).pk}/target/")
    third = retrained(SCARCE, ALSO_SCARCE)
    # Marked when the results were known, so it is no target of those runs.
    api.put(f"/api/v1/slices/{weak_label(first, ALSO_SCARCE).pk}/target/")

    assert targets(first, second) == {SCARCE: "better"}
    assert targets(second, third) == {ALSO_SCARCE: "better"}
    assert targets(first, third) == {SCARCE: "better", ALSO_SCARCE: "better"}
    assert targets(third, first) == {}
    page = client_for(owner).get(f"/analyses/{third.pk}/compare/").text
    assert page.index("What the team worked on") < page.index("What else changed") < page.index("Change in accuracy")
    assert "Target:" in command("compare", second.pk, third.pk)
    api.delete(f"/api/v1/slices/{weak_label(first, SCARCE).pk}/target/")
    assert targets(first, second) == {}


def test_the_linear_model_learns_from_the_training_set_as_it_grows(project, owner, shared_data, tmp_path):
    bank, api = Bank.read(shared_data), api_for(owner)
    test = upload(project, tmp_path, bank.test, "test", run_hooks=False).dataset
    runs = f"/api/v1/datasets/{test.pk}/runs/"
    assert "needs a training set" in api.post(runs, {"trained": True}, format="json").json()["detail"]
    training = upload(project, tmp_path, bank.train, "train", role="training", run_hooks=False).dataset
    api.post(runs, {"trained": True}, format="json")
    upload(project, tmp_path, bank.traffic, "more", dataset=training, append=True, run_hooks=False)
    api.post(runs, {"trained": True}, format="json")
    work()
    later, earlier = finished_analyses(project)
    assert first_cause(api, weak_label(earlier, SCARCE)) == "few_examples"
    assert later.accuracy > earlier.accuracy + 0.04
    assert api.put(f"/api/v1/analyses/{later.pk}/causes/", {"training": []}, format="json").status_code == 400


def test_the_command_and_the_notebook_take_a_training_file(db, shared_data, tmp_path):
    bank = Bank.read(shared_data)
    files = {"test": bank.predicted(), "train": bank.train, "texts": bank.train[["text"]]}
    for name, rows in files.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    arguments = ["analyze", tmp_path / "test.csv", "--quick", "--train", tmp_path / "train.csv"]
    result = json.loads(command(*arguments, "--json"))
    [causes] = [each["causes"] for each in result["slices"] if each["name"] == f"Labelled {SCARCE}"]
    assert causes[0]["kind"] == "few_examples" and set(causes[0]) == {"kind", "evidence"}
    assert causes[0]["evidence"] in command(*arguments, "--project", result["project"])
    assert Project.objects.get().datasets.count() == 2
    with pytest.raises(CommandError, match="has no labels"):
        command(*arguments[:-1], tmp_path / "texts.csv")
    assert Project.objects.count() == 1

    for rows in (bank.predicted(), bank.test):
        slices = analyze(rows, train=bank.train, embedding="tfidf").slices.set_index("name")
        assert slices.causes[f"Labelled {SCARCE}"][0]["kind"] == "few_examples"


@pytest.mark.parametrize("embedding", ["words", pytest.param("encoder", marks=pytest.mark.models)])
def test_the_sample_shows_a_shortcut_that_leads_to_a_behavioural_test(admin, embedding):
    project, browser = sample_project(admin), client_for(admin)
    assert "Why it fails" in browser.get(project.get_absolute_url()).text
    explained = finished_analyses(project).first().slices.filter(confirmed=True)
    target = next(each for each in explained if [cause.word for cause in each.explanation.causes][:1] == ["expected"])
    proposed = browser.post(f"/slices/{target.pk}/causes/", {"kind": "shortcut", "work": "test"}, follow=True)
    assert "Adding “expected” changes nothing" in proposed.text
    proposals, setting = proposals_for(project.selections.first())
    added, kept = (generate(proposal.recipe, setting).cases for proposal in proposals[:2])
    assert all(case.inputs[1][0] == f"{case.inputs[0][0]} expected" for case in added)
    assert {case.expect for case in kept} == {("positive",)}
