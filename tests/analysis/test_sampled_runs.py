"""Runs that cover some of the rows, and other runs as evidence for suspect labels."""

import io
import json
import re

import numpy as np
import pytest
from django.core.management import call_command
from django.urls import reverse
from sklearn.metrics import average_precision_score

from analysis.actions.runs import delete_run
from analysis.models.runs import ModelRun
from annotations.models.answers import Answer
from seal_analysis.mislabels.evidence import ModelScores
from seal_analysis.mislabels.ranking import rank_mislabels
from seal_analysis.sampling import sample_rows
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.models.items import GoldDecision
from seal_platform.errors import BadInput
from seal_platform.jobs.models import Job
from tests.support.files import sent, write
from tests.support.markup import words_of
from tests.support.mislabels import noisy, noisy_analysis
from tests.support.site import api_for, client_for, make_version, run_jobs
from tests.support.suites import make_run

LABELS = ["negative", "positive"]
# The file's own model is wrong on the last ten rows.
DATA = "text,label,prediction\n" + "".join(
    f"review {row},{LABELS[row % 2]},{LABELS[(row + (row >= 10)) % 2]}\n" for row in range(20)
)


def predictions(rows):
    return "text,prediction\n" + "".join(f"review {row},{LABELS[row % 2]}\n" for row in rows)


def add(user, version, content, **fields):
    address = f"/api/v1/datasets/{version.dataset_id}/predictions/"
    started = api_for(user).post(address, {"file": sent(content, "few.csv"), **fields}, format="multipart").json()
    run_jobs(may_fail=True)
    return Job.objects.get(pk=started["job"])


@pytest.fixture
def version(owner, tmp_path):
    return import_path(owner, write(tmp_path, DATA))


def test_part_of_the_rows_is_accepted_only_when_the_user_says_so(owner, version):
    assert "say that the file is a sample" in add(owner, version, predictions(range(5))).error
    assert "made for another file" in add(owner, version, predictions([98, 99]), sampled=True).error
    assert "empty on every row" in add(owner, version, predictions([99]) + "review 1,\n", sampled=True).error
    assert version.runs.count() == 1
    assert add(owner, version, predictions(range(5)) + "review 5,\n", sampled=True).state == "done"
    assert version.runs.first().coverage == "sample of 5 of 20 rows"


def test_a_deleted_run_does_not_come_back_with_other_predictions_or_rows(owner, version):
    add(owner, version, predictions(range(20)), name="deleted")
    delete_run(owner, version.runs.get(name="deleted"))
    add(owner, version, predictions(range(20)), name="kept")
    assert [run.model_name for run in version.runs.all()] == ["kept", "From the file"]

    api_for(owner).post(f"/api/v1/datasets/{version.dataset_id}/rows/", {"rows": [{"text": "new"}]}, format="json")
    run_jobs()
    assert [run.model_name for run in ModelRun.objects.filter(version__number=2)] == ["kept", "From the file"]


def test_a_stray_answer_to_a_row_that_is_not_there_leaves_no_trace(owner, version, tmp_path):
    content = "text,prediction,confidence\nreview 0,negative,0.9\nreview 1,positive,0.8\nelsewhere,unsure,0.6\n"
    add(owner, version, content, sampled=True)
    assert (version.runs.first().model_labels, version.project.label_names()) == (LABELS, LABELS)

    outside = min(set(range(20)) - set(sample_rows(20, 10, 0)))
    data = re.sub(rf"(review {outside},\w+),\w+", r"\1,unsure", DATA)
    flags = ["--sample=10", "--quick", "--json", "--embedding=tfidf"]
    call_command("analyze", write(tmp_path, data), *flags, stdout=(printed := io.StringIO()), stderr=io.StringIO())
    found = json.loads(printed.getvalue())
    assert (found["sampled"], found["scored"], found["strays"], found["labels"]) == (True, 10, {}, LABELS)


def test_a_sample_comes_with_an_import_by_command_and_by_api(owner, project, tmp_path):
    flags = [write(tmp_path, DATA), "--predictions", write(tmp_path, predictions(range(5)), "few.csv")]
    with pytest.raises(BadInput, match="--sampled"):
        import_path(owner, flags[0], predictions=flags[2])
    call_command("import", *flags, "--sampled", stdout=io.StringIO(), stderr=io.StringIO())
    body = {"file": sent(DATA), "predictions": sent(predictions(range(4)), "few.csv"), "sampled": True}
    api_for(owner).post(f"/api/v1/projects/{project.pk}/datasets/", body, format="multipart")
    run_jobs()
    assert [run.predicted_rows for run in ModelRun.objects.filter(name="few")] == [4, 5]


def test_a_sample_says_so_beside_its_figures_and_is_compared_on_shared_rows(owner, version):
    add(owner, version, predictions(range(8, 12)), sampled=True)
    sample, whole = version.runs.all()
    browser, api = client_for(owner), api_for(owner)
    sections = ("overview", "slices", "mislabels", "clusters", "confusions", "examples", "compare")
    for address in [
        *(reverse(f"analysis:{name}", args=[sample.analysis.pk]) for name in sections),
        reverse("analysis:compare", args=[whole.analysis.pk]),
        reverse("analysis:runs", args=[version.project.pk]),
        reverse("analysis:scoreboard", args=[version.dataset_id]),
    ]:
        assert "sample of 4 of 20 rows" in words_of(browser.get(address)).lower(), address
    assert api.get(f"/api/v1/analyses/{sample.analysis.pk}/").json()["sampled"]
    compared = words_of(browser.get(reverse("analysis:compare", args=[whole.analysis.pk])))
    assert "100.0% before, 50.0% now" in compared and "on the 4 rows that both runs have" in compared

    address = f"/api/v1/datasets/{version.dataset_id}/scoreboard/"
    for query, rows in (("", [4, 4]), ("?shared=false", [4, 20])):
        assert [model["any"]["rows"] for model in api.get(address + query).json()["models"]] == rows

    add(owner, version, predictions(range(3)), sampled=True)
    apart = browser.get(reverse("analysis:compare", args=[version.runs.first().analysis.pk]))
    assert "have no row in common" in words_of(apart)
    assert [model["any"]["rows"] for model in api.get(address).json()["models"]] == [3, 4, 20]

    home = version.project.get_absolute_url()
    assert "sample of" not in words_of(browser.get(home))
    api.delete(f"/api/v1/runs/{whole.pk}/")
    assert "sample of 3 of 20 rows" in words_of(browser.get(home))


def test_chosen_runs_are_evidence_and_never_vote(owner, project, member):
    data = noisy(60)
    analysis = noisy_analysis(project, data)
    truth = np.array([[label in true for label in data.labels] for true in data.true], float)
    sample = make_run(analysis.version, np.where(np.arange(60)[:, None] < 40, truth, np.nan), "Few", unpredicted=20)
    # The same texts in another order, as a later version might hold them.
    later = make_version(project, list(zip(data.texts, data.given, strict=True))[::-1], "Later")
    elsewhere = make_run(later, truth[::-1], "Other version")
    api, browser = api_for(owner), client_for(owner)
    address = f"/api/v1/analyses/{analysis.pk}/mislabels/"

    def heard():
        run_jobs()
        return [judge["name"] for judge in api.get(f"{address}noise/").json()["judges"] if "run" in judge["name"]]

    assert "cannot be evidence" in api.put(f"{address}evidence/", {"runs": [elsewhere.pk]}).json()["detail"]
    assert api_for(member(project, "viewer")).put(f"{address}evidence/", {"runs": []}).status_code == 403
    type(later).objects.filter(pk=later.pk).update(dataset=analysis.version.dataset, number=2)
    browser.post(reverse("analysis:mislabels-evidence", args=[analysis.pk]), {"runs": [sample.pk, elsewhere.pk]})
    assert heard() == ["The run “Other version”"]
    for candidate in api.get(address).json()["results"]:
        true = data.true[candidate["row"]]
        says = "agrees with the label" if true == candidate["given"] else f"says “{true[0]}”"
        assert f"The run “Other version” {says}." in candidate["reasons"]

    delete_run(owner, elsewhere)
    assert api.get(f"{address}evidence/").json()["runs"] == [sample.pk]
    assert api.put(f"{address}evidence/", {"runs": []}).status_code == 202
    assert heard() == []
    api.put(f"{address}evidence/", {"runs": None})
    assert heard() == ["The run “Few”"]
    assert not GoldDecision.objects.exists() and not Answer.objects.exists()


def test_a_strong_sample_helps_a_useless_one_does_not_hurt_and_a_copy_of_the_labels_is_seen():
    data, random = noisy(600, share=0.15), np.random.default_rng(0)
    # On a third of the rows, the text says nothing.
    data.texts[::3] = [f"Visit {row}" for row in range(200)]
    data.embeddings[::3] = random.permutation(data.embeddings[::3])
    frame = data.frame()

    def ranked(*label_sets):
        models = [np.array([[label in row for label in data.labels] for row in each], float) for each in label_sets]
        for scores in models:
            scores[300:] = np.nan
        return rank_mislabels(frame, [ModelScores("Sample", scores) for scores in models])

    guesses = [[label] for label in random.choice(data.labels, 600)]
    alone, strong, useless = (
        average_precision_score(data.wrong, each.log_odds) for each in (ranked(), ranked(data.true), ranked(guesses))
    )
    assert strong > alone + 0.02 and useless > alone - 0.02
    assert ranked(data.given).in_sample == ["Sample"]
