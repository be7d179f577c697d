"""Appending rows to a dataset, on the page, through the API and by command."""

import json
from unittest.mock import patch

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from analysis.actions.runs import correct_mapping, rename_run
from analysis.actions.thresholds import change_thresholds
from annotations.models.answers import Answer
from seal_platform.corpus.actions import storing
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion, Row, RowArray
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.models.uploads import Upload
from seal_platform.corpus.readers import Options
from seal_platform.errors import BadInput
from seal_platform.jobs import lifecycle
from seal_platform.jobs.actions import request_cancel
from seal_platform.jobs.artifacts import load_array
from seal_platform.jobs.models import Artifact, Job, Lane
from seal_platform.jobs.runner import run_job
from seal_platform.projects.actions.label_changes import merge_label, rename_label, undo_change
from tests.support.data_tab import listed
from tests.support.files import sent, stored_rows, write
from tests.support.site import api_for, client_for, run_jobs

FIRST = "text,label,town\nLovely,positive,Leeds\nCold soup,negative,York\n"
EARLIER = [("Lovely", ["positive"], {"town": "Leeds"}), ("Cold soup", ["negative"], {"town": "York"})]


@pytest.fixture
def start(owner, project, tmp_path):
    def first_version(content=FIRST, **options):
        return import_path(owner, write(tmp_path, content), Options(**options), project)

    return first_version


@pytest.fixture
def append(owner, tmp_path):
    def next_version(version, content, **choices):
        return import_path(owner, write(tmp_path, content, "more.csv"), dataset=version.dataset, append=True, **choices)

    return next_version


def post(user, version, form="multipart", **body):
    answer = api_for(user).post(f"/api/v1/datasets/{version.dataset_id}/rows/", body, format=form)
    assert answer.status_code == 202, answer.text
    return Job.objects.get(pk=answer.json()["job"])


def finished(job):
    run_jobs(True, lanes=[Lane.FILES])
    job.refresh_from_db()
    return job


def current(version):
    return Dataset.objects.get(pk=version.dataset_id).current


def exported(user, version, **query):
    return api_for(user).get(f"/api/v1/datasets/{version.dataset_id}/export/", query).getvalue().decode("utf-8-sig")


def test_new_rows_follow_the_old_in_a_new_version_and_repeated_texts_are_left_out(start, append, owner, project):
    first = start()
    decide(owner, first.rows.get(position=1).item, "labelled", ["positive"])
    more = "stars,Label,Text,Town\n1,negative,Lovely,Hull\n2,neutral,So so,Hull\n5,positive,Superb,\n"
    second = append(first, more)
    assert (stored_rows(first), first.rows.count()) == (EARLIER, 2)
    assert stored_rows(second) == [
        *EARLIER,
        ("So so", ["neutral"], {"stars": "2", "town": "Hull"}),
        ("Superb", ["positive"], {"stars": "5"}),
    ]
    assert (second.number, second.metadata_columns) == (2, ["town", "stars"])
    assert second.label_counts == {"positive": 2, "negative": 1, "neutral": 1}
    assert "Left out: 1 row whose text the dataset has already, 1 with another label (line 2)" in str(second.warnings)
    assert listed(owner, second)[1]["labels"] == ["positive"]
    assert exported(owner, second, content="corrected").startswith("text,label,town,stars,original_label")
    assert project.events.filter(summary="appended 2 rows, which makes data (version 2)").exists()

    with pytest.raises(BadInput, match="nothing to append"):
        append(second, more)
    with pytest.raises(BadInput, match="holds one text, and each of the file’s holds a pair"):
        append(second, "premise,hypothesis,label\nIt rains,It is wet,positive\n")
    third = append(second, "text,label\nLovely,negative\n", keep_duplicates=True)
    assert (third.number, stored_rows(third)[4:]) == (3, [("Lovely", ["negative"], {})])
    assert "Not in the file, and so empty on the new rows: “town”, “stars”." in third.warnings


def test_a_few_rows_are_read_as_the_first_file_was(start, append, project):
    content = "remark,kind,mood,reply\nLovely,a,1,Thank you very much for coming\nCold soup,b,2,We are so sorry\n"
    first = start(content, text_column="remark", label_column="mood", label_names=("positive", "negative"))
    second = append(first, "remark,kind,mood,reply\nSuperb,a,1,We hope to see you again soon\n")
    assert stored_rows(second)[2] == ("Superb", ["positive"], {"kind": "a", "reply": "We hope to see you again soon"})
    third = append(second, "remark,kind\nBland,a\nRude,a\nSlow,b\nLoud,b\n")
    assert stored_rows(third)[3] == ("Bland", None, {"kind": "a"})
    assert project.label_names() == ["negative", "positive"]
    with pytest.raises(BadInput, match="lacks the text column"):
        append(third, "mood,reply\n1,We hope to see you again soon\n2,We will look into it at once\n")


def test_predictions_and_embeddings_stay_in_step_with_the_rows(start, append, owner, tmp_path):
    content = 'text,label,p_positive,p_negative,embedding\nGood,positive,.9,.1,"[1,0]"\nBad,negative,,,"[0,1]"\n'
    first = start(content, embedding_column="embedding")
    more = 'text,label,p_negative,p_positive,embedding\nGood,positive,.5,.5,"[9,9]"\nFine,positive,.3,.7,"[1,1]"\n'
    second = append(first, more)
    scores, vectors = (second.arrays.get(kind=kind) for kind in RowArray.Kind.values)
    positive = scores.labels.index("positive")
    np.testing.assert_allclose(load_array(scores.artifact)[:, positive], [0.9, np.nan, 0.7])
    assert load_array(vectors.artifact).tolist() == [[1, 0], [0, 1], [1, 1]]

    third = append(second, "text,label\nGrim,negative\n")
    assert "“embedding” are not used" in str(third.warnings) and "is a sample" in str(third.warnings)
    apart = write(tmp_path, "text,p_positive,p_negative\nDire,.2,.8\n", "scores.csv")
    fourth = append(third, "text,label\nDire,negative\n", predictions=apart)
    run_jobs()
    assert [
        [row["prediction"]["confidence"] for row in listed(owner, fourth, run=run.pk)]
        for run in fourth.runs.order_by("pk")
    ] == [pytest.approx([0.9, None, 0.7, None, None]), pytest.approx([None, None, None, None, 0.8])]
    delete_dataset(owner, first.dataset)
    assert not Artifact.objects.exists()


def test_a_run_of_the_files_predictions_keeps_its_name_mapping_and_thresholds(start, append, owner):
    first = start("text,label,p_positive,p_negative\nGood,positive,.1,.9\nBad,negative,.6,.4\n")
    run_jobs()
    run = first.runs.get()
    correct_mapping(owner, run, {"positive": "negative", "negative": "positive"})
    change_thresholds(owner, run, abstain_below=0.7)
    rename_run(owner, run, "Production")
    second = append(first, "text,label,p_positive,p_negative\nGrim,negative,.8,.2\n")
    run_jobs()
    again = second.runs.get()
    predicted = [row["prediction"]["labels"] for row in listed(owner, second, run=again.pk)]
    assert (again.name, predicted) == ("Production", [["positive"], [], ["negative"]])


def test_each_version_leads_to_the_other(start, append, owner):
    first, client = start(), client_for(owner)
    assert "is the latest" not in client.get(first.get_absolute_url()).text
    second = append(first, "text,label\nGrim,negative\n")
    assert f'href="{second.get_absolute_url()}">Version 2 is the latest' in client.get(first.get_absolute_url()).text
    assert "stay with" in client.get(f"/versions/{second.pk}/imported/", follow=True).text


def test_predicted_labels_join_whatever_they_name_but_stay_apart_from_probabilities(start, append):
    first = start("text,label,prediction\nGood,positive,positive\nBad,negative,positive\n")
    second = append(first, "text,label,prediction\nGrim,negative,negative\nOdd,negative,unsure\n")
    array = second.arrays.get()
    said = [array.labels[row.argmax()] for row in load_array(array.artifact)]
    assert (said, load_array(array.artifact).sum()) == (["positive", "positive", "negative", "unsure"], 4)
    third = append(second, "text,label,p_positive,p_negative\nFine,positive,.7,.3\n")
    fourth = append(third, "text,label,p_positive,p_negative\nNice,positive,.8,.2\n")
    rows = [(each.labels_only, int((~np.isnan(load_array(each.artifact)[:, 0])).sum())) for each in fourth.arrays.all()]
    assert rows == [(True, 4), (False, 2)]


def test_a_merge_is_undone_in_the_appended_version_even_while_it_is_stored(start, append, owner, project):
    first = start("text,label,p_positive,p_negative,p_neutral\nGood,positive,.8,.1,.1\nSo so,neutral,.2,.2,.6\n")
    label = {each.name: each for each in project.labels.all()}
    rename_label(owner, label["positive"], "happy")
    merge = merge_label(owner, label["neutral"], label["negative"]).change
    second = append(first, "text,label,p_happy,p_negative,p_neutral\nOkay,neutral,.1,.2,.7\nGood,positive,1,0,0\n")
    assert (second.label_counts, second.arrays.count()) == ({"happy": 1, "negative": 2}, 1)
    assert "another label" not in str(second.warnings)

    def undo_once(*_):
        if project.label_changes.filter(pk=merge.pk, undone_at=None).exists():
            undo_change(owner, merge)
        return []

    with patch("seal_platform.corpus.actions.imports.extend_arrays", undo_once):
        third = append(second, "text,label\nDire,negative\n")
    assert [labels for _, labels, _ in stored_rows(third)] == [["happy"], ["neutral"], ["neutral"], ["negative"]]
    assert stored_rows(second) == stored_rows(third)[:3]
    assert sorted(second.arrays.get().targets) == ["happy", "negative", "neutral"]


def test_imported_answers_are_kept_and_never_doubled(start, append):
    answers = "text,annotator,label\nGood,a,positive\nGood,b,positive\nBad,a,negative\n"
    second = append(start(answers), answers + "Bad,b,positive\nNew,a,positive\n")
    third = append(second, "text,annotator,label\nGood,a,negative\nNew,c,negative\n")
    assert (third.row_count, third.appended_rows) == (3, 0)
    assert sorted(Answer.objects.values_list("task__item__text", "imported_name", "labels")) == [
        ("Bad", "a", ["negative"]),
        ("Bad", "b", ["positive"]),
        ("Good", "a", ["positive"]),
        ("Good", "b", ["positive"]),
        ("New", "a", ["positive"]),
        ("New", "c", ["negative"]),
    ]


def test_json_rows_are_all_stored_or_all_refused(start, owner):
    first = start()
    rows = [{"text": "=1+1", "labels": ["negative"], "metadata": {"town": "Hull"}}, {"text": "NA", "label": "Positive"}]
    assert finished(post(owner, first, "json", rows=rows)).result["appended"] == 2
    rows = [{"text": f"Visit {number}", "shop": "ab"[number % 2]} for number in range(6)]
    assert finished(post(owner, first, "json", rows=rows)).result["rows"] == 10
    assert stored_rows(current(first))[2:5] == [
        ("=1+1", ["negative"], {"town": "Hull"}),
        ("NA", ["positive"], {}),
        ("Visit 0", None, {"shop": "a"}),
    ]
    failed = finished(post(owner, first, "json", rows=[{"text": "Fine"}, {"text": " ", "label": "negative"}]))
    assert (failed.state, "has no text" in failed.error, current(first).row_count) == ("failed", True, 10)


def test_json_rows_keep_their_own_text_and_labels_whatever_the_datasets_columns_are(start, owner):
    first = start("review,sentiment\nLovely,positive\nCold soup,negative\n")
    for number, labels in enumerate([None, []]):
        finished(post(owner, first, "json", rows=[{"text": f"Visit {number}", "labels": labels}]))
    assert (current(first).row_count, current(first).metadata_columns) == (4, [])
    rows = [{"text": "Fine", "labels": ["positive"], "metadata": {"Sentiment": "negative"}}]
    refused = api_for(owner).post(f"/api/v1/datasets/{first.dataset_id}/rows/", {"rows": rows}, format="json")
    assert (refused.status_code, "“Sentiment”" in refused.text) == (400, True)


def test_json_rows_give_several_labels_none_or_no_answer(owner, tmp_path):
    first = import_path(owner, write(tmp_path, "text,joy,love\nHooray for you,1,1\nBoo to that,0,0\nDear one,0,1\n"))
    labels = [["joy", "love"], [], None]
    finished(post(owner, first, "json", rows=[{"text": f"Row {each}", "labels": each} for each in labels]))
    assert [row["labels"] for row in listed(owner, current(first))[3:]] == labels


def test_two_appends_at_once_both_keep_their_rows(start, owner):
    first = start()
    slow, quick = (post(owner, first, file=sent(f"text,label\n{text},positive\nShared,negative\n")) for text in "AB")
    store, waiting = storing.store, [quick]

    def overtaken(*arguments):
        mode = store(*arguments)
        if waiting:
            run_job(lifecycle.claim(Job.objects.filter(pk=waiting.pop().pk)))
        return mode

    with patch("seal_platform.corpus.actions.imports.store", overtaken):
        run_job(lifecycle.claim(Job.objects.filter(pk=slow.pk)))
    assert [finished(job).result["version"] for job in (quick, slow)] == [3, 4]
    assert [text for text, _, _ in stored_rows(current(first))] == ["Lovely", "Cold soup", "B", "Shared", "A"]


def test_a_cancelled_append_leaves_the_dataset_as_it_was(start, owner):
    first = start("text,label,p_positive,p_negative\nGood,positive,.9,.1\nBad,negative,.2,.8\n")
    models = (DatasetVersion, Row, Item, RowArray, Upload, Artifact)
    before = [model.objects.count() for model in models]
    job = post(owner, first, file=sent("text,label,p_positive,p_negative\nNew,positive,.6,.4\n"))
    with patch("seal_platform.corpus.actions.imports.describe_addition", lambda *_: request_cancel(job)):
        assert finished(job).state == "cancelled"
    assert ([model.objects.count() for model in models], current(first)) == (before, first)


def test_the_page_previews_what_is_new_and_survives_the_datasets_deletion(start, owner):
    first, client = start(), client_for(owner)
    more = FIRST + "Superb,positive,Hull\n"
    preview, late = (client.post(f"/datasets/{first.dataset_id}/append/", {"file": sent(more)}).url for _ in range(2))
    page = client.get(preview).text
    assert "Append 1 row" in page and "Left out: 2 rows" in page
    assert "Append 3 rows" in client.get(preview, {"keep_duplicates": "on"}).text
    client.post(preview)
    run_jobs(lanes=[Lane.FILES])
    assert current(first).row_count == 3
    delete_dataset(owner, first.dataset)
    assert "no dataset to append" in client.post(late).text
    assert not DatasetVersion.objects.exists()


def test_the_command_appends(start, tmp_path, capfd):
    first, more = start(), write(tmp_path, "text,label\nSuperb,positive\nLovely,positive\n", "more.csv")
    call_command("import", more, "--dataset", first.dataset_id, "--append", "--json")
    answer = json.loads(capfd.readouterr().out)
    assert (answer["rows"], answer["appended"], answer["changes"]["added"]) == (3, 1, 1)
    with pytest.raises(CommandError, match="--dataset"):
        call_command("import", more, "--append")
