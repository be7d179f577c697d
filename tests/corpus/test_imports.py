"""Importing through the API, the pages and the commands."""

import io
import json
from datetime import timedelta

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone

from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, ImportedAnswer, Row, RowArray
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.models.uploads import Upload
from seal_platform.errors import BadInput
from seal_platform.jobs import context, lifecycle
from seal_platform.jobs.artifacts import load_array
from seal_platform.jobs.models import Artifact, Job, Lane
from seal_platform.jobs.runner import run_job
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import Project
from tests.support.files import sent, stored_rows, write
from tests.support.site import api_for, client_for, run_jobs

REVIEWS = """id,text,label,p_positive,p_negative
01,Lovely,positive,0.9,0.1
02,NA,Negative,,
03,Cold soup,negative,0.25,0.75
"""
PLAIN = "id,text,label\n1,Lovely,positive\n2,Cold soup,negative\n"


def post(user, path, may_fail=False, **body):
    """Send a multipart body, run its import, and return the job."""
    response = api_for(user).post(f"/api/v1/{path}", body, format="multipart")
    assert response.status_code == 202, response.content
    run_jobs(may_fail, lanes=[Lane.FILES])
    return Job.objects.get(pk=response.json()["job"])


def import_file(user, project, content, may_fail=False, **body):
    return post(user, f"projects/{project.pk}/datasets/", may_fail, file=sent(content), **body)


def assert_nothing_is_left():
    models = (Dataset, DatasetVersion, Row, Item, ImportedAnswer, RowArray, Upload, Artifact)
    assert [model.__name__ for model in models if model.objects.exists()] == []


def test_one_post_imports_rows_scores_and_warnings(owner, project):
    job = import_file(owner, project, REVIEWS + "04,Good, but late,positive,0.5,0.5\n")
    version = project.datasets.get(pk=job.result["dataset"]).current
    assert stored_rows(version) == [
        ("Lovely", ["positive"], {"id": "01"}),
        ("NA", ["negative"], {"id": "02"}),
        ("Cold soup", ["negative"], {"id": "03"}),
    ]
    scores = version.arrays.get()
    assert scores.labels == ["positive", "negative"]
    np.testing.assert_allclose(load_array(scores.artifact), [[0.9, 0.1], [np.nan, np.nan], [0.25, 0.75]])
    assert job.result["warnings"][0].startswith("Line 5 has 6 cells")
    assert version.runs.count() == 1 and not Upload.objects.exists()
    assert [
        each["rows"] for each in api_for(owner).get(f"/api/v1/projects/{project.pk}/datasets/").json()["results"]
    ] == [3]


def test_the_projects_labels_and_their_order_stand(owner):
    project = create_project(owner, "Moods", "multi", ["Pride", "joy", "fear"])
    job = import_file(owner, project, "text,label\none,joy|pride\ntwo,awe\nthree,[]\n")
    assert project.label_names() == ["Pride", "joy", "fear", "awe"]
    assert [labels for _, labels, _ in stored_rows(project.datasets.get().current)] == [["Pride", "joy"], ["awe"], []]
    assert "added to its labels: “awe”" in job.result["warnings"][-1]


def test_an_empty_project_takes_the_files_mode_labels_and_answers(owner):
    project = create_project(owner, "New")
    import_file(owner, project, "text,worker,label\none,ana,b|a\none,ben,a|b\ntwo,ana,(skipped)\n")
    project.refresh_from_db()
    assert (project.mode, project.label_names()) == ("multi", ["a", "b"])
    answers = project.queues.get().answers.order_by("pk").values_list("imported_name", "labels")
    assert list(answers) == [("ana", ["a", "b"]), ("ben", ["a", "b"]), ("ana", None)]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"%PDF-1.7", {}, "is a PDF"),
        ("text,label\nGoal!,sports\n", {}, "are not this project's"),
        (PLAIN + ",,positive\n", {"strict": True}, "Line 4 has no text"),
        (PLAIN, {"text_column": "body"}, "no column “body”"),
        (REVIEWS, {"predictions": "text,p_negative,p_positive\nLovely,0.1,0.9\n"}, "no prediction for 2 of the 3 rows"),
    ],
)
def test_a_failed_import_says_why_and_leaves_nothing(owner, project, content, options, cause):
    options = {key: sent(value) if key == "predictions" else value for key, value in options.items()}
    job = import_file(owner, project, content, may_fail=True, **options)
    assert job.state == "failed" and cause in job.error
    assert project.label_names() == ["negative", "positive"]
    assert_nothing_is_left()


@pytest.mark.parametrize(
    ("body", "status"),
    [({}, 400), ({"file": ""}, 400), ({"file": PLAIN, "header_line": -1}, 400), ({"file": PLAIN, "mode": "any"}, 403)],
)
def test_a_refused_request_leaves_nothing(project, member, body, status):
    body = {key: sent(value) if key == "file" else value for key, value in body.items()}
    response = api_for(member(project, "reviewer")).post(
        f"/api/v1/projects/{project.pk}/datasets/", body, format="multipart"
    )
    assert response.status_code == status
    assert_nothing_is_left()


def start_large_import(owner, project):
    content = "text,annotator,label,p_negative,p_positive\n" + "".join(
        f"row {n},ana,positive,0.5,0.5\n" for n in range(2100)
    )
    api_for(owner).post(f"/api/v1/projects/{project.pk}/datasets/", {"file": sent(content)}, format="multipart")
    return lifecycle.claim(Job.objects.all())


def test_cancelling_halfway_leaves_nothing(owner, project, monkeypatch):
    monkeypatch.setattr(context, "REPORT_EVERY_SECONDS", 0)
    job = start_large_import(owner, project)
    run_job(job, lambda job, fraction, note: Row.objects.exists() and lifecycle.request_cancel(job))
    assert project.jobs.get().state == "cancelled"
    run_jobs()
    assert_nothing_is_left()


def test_an_import_that_crashed_halfway_stores_each_row_once(owner, project):
    def crash(job, fraction, note):
        if Row.objects.exists():
            raise SystemExit

    job = start_large_import(owner, project)
    with pytest.raises(SystemExit):
        run_job(job, crash)
    lifecycle.crashed(job, "Killed.")
    run_jobs(lanes=[Lane.FILES])
    assert (Row.objects.count(), ImportedAnswer.objects.count(), RowArray.objects.count()) == (2100, 2100, 1)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,p_negative,p_positive\n2,0.75,0.25\n9,0.5,0.5\n1,0,1\n", [[0, 1], [0.75, 0.25]]),
        ("sentence,prediction\nCold  soup ,NEGATIVE\nLovely,positive\n", [[0, 1], [1, 0]]),
        ("id,text,label,score\n1,Cold soup,negative,0.75\n2,Lovely,positive,1.0\n", [[0, 1], [0.75, 0.25]]),
        ('{"input": "Lovely", "label": "positive"}\n{"input": "Cold soup", "label": "positive"}', [[0, 1], [0, 1]]),
    ],
)
def test_a_second_file_is_joined_by_id_or_text(owner, project, content, expected):
    dataset = import_file(owner, project, PLAIN).result["dataset"]
    post(owner, f"datasets/{dataset}/predictions/", file=sent(content, "bert-v2.csv"))
    scores = RowArray.objects.get()
    assert (scores.name, scores.labels, load_array(scores.artifact).tolist()) == (
        "bert-v2",
        ["negative", "positive"],
        expected,
    )
    assert scores.version.runs.filter(model_name="bert-v2").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,prediction\n1,positive\n", "no prediction for 1 of the 2 rows: row 1 (“Cold soup”)"),
        ("id,text,prediction\n1,Another text,positive\n2,And one more,negative\n", "made for another file?"),
        ("p_negative,p_positive\n0.1,0.9\n0.8,0.2\n", "never by position"),
        ("id,prediction\n1,positive\n1,negative\n2,negative\n", "comes twice"),
        ("id,prediction\n1,positive\n2,\n", "prediction for row 1 is empty"),
        ("id,text\n1,Lovely\n2,Cold soup\n", "holds no predictions"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(owner, project, content, cause):
    dataset = import_file(owner, project, PLAIN).result["dataset"]
    job = post(owner, f"datasets/{dataset}/predictions/", may_fail=True, file=sent(content))
    assert cause in job.error
    assert not Artifact.objects.exists()


def test_a_new_version_shows_its_changes_and_keeps_human_work(owner, project, django_assert_max_num_queries):
    header = "id,text,label,team\n"
    first = header + "1,same,positive,a\n2,flips,positive,a\n3,tpyo,negative,a\n4,goes,negative,a\n5,moves,negative,a\n"
    later = (
        header + "6,comes,positive,a\n5,moves,negative,b\n3,typo,negative,a\n2,flips,negative,a\n1,same,positive,a\n"
    )
    dataset = import_file(owner, project, first).result["dataset"]
    for text in ("same", "goes"):
        decide(owner, Item.objects.get(text=text), "labelled", ["negative"])
    job = post(owner, f"datasets/{dataset}/versions/", file=sent(later + "7,same,positive,a\n"))

    changes = api_for(owner).get(f"/api/v1/datasets/{dataset}/changes/").json()
    found = [(each["kind"], (each["after"] or each["before"])["text"]) for each in changes["results"]]
    assert found == [
        ("added", "comes"),
        ("details", "moves"),
        ("reworded", "typo"),
        ("relabelled", "flips"),
        ("added", "same"),
        ("removed", "goes"),
    ]
    assert (changes["unchanged"], changes["counts"]["added"]) == (1, 2)
    assert set(Item.objects.filter(gold=["negative"]).values_list("text", flat=True)) == {"same", "goes"}
    client = client_for(owner)
    address = client.get(job.get_absolute_url(), follow=True).redirect_chain[-1][0]
    with django_assert_max_num_queries(18):
        page = client.get(f"{address}&kind=reworded")
    assert (
        b"tpyo" in page.content and b"flips" not in page.content and b"decisions still stand on 2 rows" in page.content
    )


def test_the_api_previews_then_imports_with_overrides(owner, project):
    api = api_for(owner)
    body = {"text": "text\ttone\tteam\nLovely\t1\t0\nCold soup\t0\t0\n", "label_names_file": sent("negative\npositive")}
    upload = api.post(f"/api/v1/projects/{project.pk}/uploads/", body, format="multipart").json()["id"]
    shown = api.get(f"/api/v1/uploads/{upload}/?label_column=tone&ignore_columns=team").json()
    assert shown["rows"] == [{"text": "Lovely", "labels": ["positive"]}, {"text": "Cold soup", "labels": ["negative"]}]
    assert {"subject": "Label", "value": "“tone”", "reason": "you chose it"} in shown["findings"]
    assert not Dataset.objects.exists()
    assert api.post(f"/api/v1/uploads/{upload}/import/", {"label_column": "", "name": "Notes"}).status_code == 202
    assert api.post(f"/api/v1/uploads/{upload}/import/", {}).status_code == 409
    run_jobs(lanes=[Lane.FILES])
    assert (Dataset.objects.get().name, Dataset.objects.get().current.unlabelled_count) == ("Notes", 2)


def test_the_page_takes_a_folder_and_forgets_old_uploads(owner, project):
    client, address = client_for(owner), reverse("corpus:upload", args=[project.pk])
    client.post(address, {"text": "<script>alert(1)</script>\r\nSecond"})
    assert b"&lt;script&gt;alert(1)" in client.get(Upload.objects.get().get_absolute_url()).content
    Upload.objects.update(created_at=timezone.now() - timedelta(days=2))

    files = {
        "file": [sent("Lovely", "1.txt"), sent("Cold", "1.txt")],
        "path": ["/set/positive/1.txt", "/set/negative/1.txt"],
    }
    preview = client.post(address, files).url
    assert str(Upload.objects.get()) == "set"
    assert b"Import 2 rows" in client.get(preview).content
    assert "no column “gone”" in client.get(f"{preview}?text_column=gone").content.decode()
    client.post(reverse("corpus:discard-upload", args=[Upload.objects.get().pk]))
    assert_nothing_is_left()


def test_a_path_makes_its_own_project_or_nothing(owner, tmp_path):
    version = import_path(owner, write(tmp_path, "text,label\none,b|a\n", "moods.v2.csv"), run_hooks=False)
    assert (version.project.name, version.project.mode, version.project.label_names()) == (
        "moods.v2",
        "multi",
        ["a", "b"],
    )
    with pytest.raises(BadInput, match="no prediction for"):
        import_path(owner, write(tmp_path, PLAIN), predictions=write(tmp_path, "id,pred\n1,positive\n", "p.csv"))
    assert (Project.objects.count(), Item.objects.count()) == (1, 1)


def command(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=io.StringIO())
    return out.getvalue()


def test_commands_import_compare_and_export(project, tmp_path):
    first = json.loads(command("import", write(tmp_path, PLAIN), "--project", project.name, "--json"))
    assert (first["project"], first["rows"]) == (project.pk, 2)
    assert "Added: 1" in command("import", write(tmp_path, PLAIN + "3,More,positive\n"), "--dataset", first["dataset"])
    command("export", "data", "-o", tmp_path / "out.parquet", "--label", "positive")
    assert [row["text"] for row in json.loads(command("inspect", tmp_path / "out.parquet", "--json"))["rows"]] == [
        "Lovely",
        "More",
    ]
    assert "2 rows, 1 label" in command("inspect", tmp_path / "out.parquet")
    with pytest.raises(CommandError, match="There is no dataset “other”"):
        command("export", "other")


def test_inspect_writes_utf8_whatever_the_locale(seal, tmp_path):
    done = seal(
        "inspect",
        write(tmp_path, "text,label\n好吃 😀,好\n,x\n"),
        "--json",
        LC_ALL="C",
        PYTHONUTF8="0",
        PYTHONCOERCECLOCALE="0",
    )
    answer = json.loads(done.stdout)
    assert (answer["rows"], answer["warnings"]) == (
        [{"text": "好吃 😀", "labels": ["好"]}],
        ["Line 3 has no text, and was left out."],
    )


def test_one_name_for_a_file_of_two_models_gets_a_warning(owner, project):
    dataset = import_file(owner, project, PLAIN).result["dataset"]
    content = "id,pred_old,pred_new\n1,negative,positive\n2,positive,negative\n"
    job = post(owner, f"datasets/{dataset}/predictions/", file=sent(content), name="v2")
    assert len(job.result["models"]) == 2 and "v2" not in job.result["models"]
    assert job.result["warnings"] == ["The file holds 2 models, so they keep their own names, and “v2” was not used."]
    run_jobs()
    assert client_for(owner).get(job.get_absolute_url(), follow=True).text.count(job.result["warnings"][0]) == 1
