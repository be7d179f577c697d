"""Rows and predictions arrive as the script had them."""

import numpy as np
import pandas as pd
import pytest

from seal_client import Client, JobFailed, NotFound, SealError

TEXTS = ["NA", "007", '=SUM(A1) "quoted", and\na second line', "naïve 😀 \u2028 text", "a fine film", "a dull film"]
LABELS = ["negative", "positive"] * 3
ROWS = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]
# Right on all but the last row, with the columns in another order than the project's.
SCORES, COLUMNS = np.array([[0.1, 0.9], [0.8, 0.2]] * 2 + [[0.3, 0.7]] * 2, np.float32), ["positive", "negative"]


def pairs(dataset):
    return [(row["text"], row["labels"]) for row in dataset.rows()]


def test_every_kind_of_rows_reads_the_same(reviews, tmp_path):
    frame = pd.DataFrame(ROWS).astype({"label": "category"})
    frame.to_csv(tmp_path / "a file.csv", index=False)
    first = reviews.upload(frame, name="test")
    wanted = [(text, [label]) for text, label in zip(TEXTS, LABELS, strict=True)]
    assert pairs(first) == wanted
    exported = first.export(tmp_path / "rows.parquet")
    for rows in (ROWS, iter(ROWS), str(tmp_path / "a file.csv"), exported, first.rows(), first.table()):
        assert pairs(reviews.upload(rows)) == wanted
    assert reviews.info()["mode"] == "single"
    assert pairs(reviews.upload(frame.text)) == [(text, None) for text in TEXTS]


def test_a_frames_other_columns_are_kept(reviews):
    frame = pd.DataFrame(ROWS).rename(columns={"text": "words"}).set_axis(pd.Index(list("abcdef"), name="id"))
    frame = frame.assign(day=pd.Timestamp("2026-01-02"), stars=[1, 2, 3, 4, 5, None])
    frame.loc["f", "label"] = None
    rows = reviews.upload(frame, name="test", text_column="words", role="training").rows()
    assert rows[0]["metadata"]["id"] == "a" and rows[0]["metadata"]["day"].startswith("2026-01-02")
    assert rows[5]["labels"] is None
    records = reviews.upload(frame.to_dict("records"), text_column="words").rows()
    assert [row["labels"] for row in records] == [row["labels"] for row in rows]
    assert reviews.dataset("test").info()["role"] == "training"


def test_uploading_and_appending_again(reviews, warned, monkeypatch):
    monkeypatch.setattr("seal_client.connection.PAGE_SIZE", 4)
    dataset = reviews.upload(ROWS[:3], name="test")
    assert reviews.upload(ROWS[:5], name="test") == dataset
    assert (dataset.version, dataset.size) == (2, 5)
    warned.clear()
    assert dataset.append(pd.DataFrame(ROWS[4:])) == 1
    assert "Left out: 1 row whose text the dataset has already" in warned.pop()
    assert [row["text"] for row in dataset.rows()] == TEXTS
    with pytest.raises(JobFailed, match="nothing to append"):
        dataset.append(ROWS[4:])
    assert len(dataset.rows(version=1)) == 3 and len(dataset.rows(q="film")) == 2
    assert dataset.open_queue("Two", rows=np.array([0, 5])).progress()["progress"]["items"] == 2


def test_a_failed_import_raises_and_leaves_nothing(reviews):
    with pytest.raises(JobFailed, match="review"):
        reviews.upload(ROWS, text_column="review")
    assert reviews.datasets() == []
    for rows, advice in (([], "no rows"), ({"text": TEXTS}, "one dict for each row"), ([("a", "b")], "Row 0")):
        with pytest.raises(SealError, match=advice):
            reviews.upload(rows)


def test_every_kind_of_predictions_scores_the_same(reviews, seal_client):
    dataset = reviews.upload(ROWS, name="test")
    best = SCORES.argmax(axis=1)
    pipeline = [[{"label": name, "score": p} for name, p in zip(COLUMNS, row, strict=True)] for row in SCORES]
    kinds = [
        (SCORES, COLUMNS),
        (np.log(SCORES), COLUMNS),
        (SCORES[:, 0], ["positive"]),
        (pd.DataFrame(SCORES), COLUMNS),
        (pd.DataFrame(SCORES, columns=COLUMNS), COLUMNS[::-1]),
        (pipeline, None),
        ([row[at] for row, at in zip(pipeline, best, strict=True)], None),
        (np.array(COLUMNS)[best], None),
        (best, COLUMNS),
    ]
    for predictions, labels in kinds:
        run = dataset.add_run(predictions, labels, name="org/bert-v1.2")
        shown = [row["prediction"]["labels"] for row in dataset.rows(run=run)]
        assert shown == [[COLUMNS[at]] for at in best], predictions
    assert dataset.run("org/bert-v1.2").accuracy == pytest.approx(5 / 6)


def test_predictions_are_never_matched_by_a_guess(reviews, live_server, token):
    dataset = reviews.upload(ROWS, name="test")
    refusals = [
        (SCORES, None, "which label each column is for"),
        (SCORES, ["positive"], "2 scores, but `labels` has 1"),
        (SCORES[:4], COLUMNS, "4 predictions, but “test” has 6 rows"),
    ]
    for predictions, labels, cause in refusals:
        with pytest.raises(SealError, match=cause):
            dataset.add_run(predictions, labels)

    colleague = Client(live_server.url, token, dataframes=False)
    colleague.project("Reviews").upload(ROWS[::-1], name="test")
    with pytest.raises(SealError, match="changed from version 1 to 2"):
        dataset.add_run(SCORES, COLUMNS)
    assert dataset.runs() == []
    dataset.add_run(SCORES[2:], COLUMNS, texts=TEXTS[2:])
    assert [row["text"] for row in colleague.project("Reviews").dataset("test").run().errors()] == TEXTS[-1:]


def test_several_labels_a_row_and_pairs(seal_client):
    project = seal_client.project("Pairs", create=True)
    labels = [["joy"], ["joy", "love"], ["anger"], []]
    rows = [{"text": "The same", "text_pair": f"Reply {n}", "labels": each} for n, each in enumerate(labels)]
    dataset = project.upload(rows)
    assert [row["labels"] for row in dataset.rows()] == labels
    assert dataset.add_run([[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 0, 0]], ["joy", "love", "anger"]).accuracy == 1
    assert dataset.add_run([["joy"], ["joy"], ["anger"], []]).accuracy == 0.75


def test_missing_values_are_no_text(reviews):
    rows = [*ROWS, {"text": pd.NA, "label": "positive"}, {"text": "undated", "label": pd.NA, "day": pd.NaT}]
    dataset = reviews.upload(rows)
    assert [(row["text"], row["labels"], row["metadata"]) for row in dataset.rows()[6:]] == [("undated", None, {})]
    assert dataset.append(pd.Series(["new", None, pd.NA, np.nan], dtype=object)) == 1


def test_a_hugging_face_dataset_keeps_its_label_names(reviews):
    from datasets import ClassLabel, Dataset

    rows = Dataset.from_dict({"text": TEXTS, "label": [1, 0] * 3}).cast_column("label", ClassLabel(names=COLUMNS))
    assert pairs(reviews.upload(rows.select([5, 4]))) == [(TEXTS[5], ["positive"]), (TEXTS[4], ["negative"])]


def test_a_mistyped_keyword_is_refused_and_advice_names_keywords(reviews, seal_client, tmp_path):
    with pytest.raises(SealError, match=r"“text_col”.*text_column"):
        reviews.upload(ROWS, text_col="label")
    (path := tmp_path / "rows.csv").write_text("text\na fine film\na dull film\n")
    made = seal_client.request("POST", f"projects/{reviews.id}/datasets/", {"name": "t"}, files={"file": str(path)})
    dataset = reviews.dataset(made["id"])
    assert dataset.size == 2
    for call in (lambda: dataset.rows(labels="a"), lambda: dataset.open_queue("Q", answers=3)):
        with pytest.raises(SealError, match="is not a field"):
            call()
    with pytest.raises(JobFailed, match=r"\(keep_duplicates=True\)"):
        dataset.append(path)


def test_a_run_is_read_on_its_own_version_and_found_by_its_name(reviews, warned):
    dataset = reviews.upload(ROWS, name="test")
    dataset.add_run(SCORES, ["LABEL_0", "LABEL_1"], name="v1")
    assert "map_labels({'LABEL_0': 'negative', 'LABEL_1': 'positive'})" in warned[-1]
    run = dataset.add_run(SCORES, COLUMNS, name="v1")
    assert dataset.run("v1") == run
    reviews.upload(ROWS[::-1], name="test")
    assert list(dataset.table(run=run, wrong=True).text) == [dataset.rows(run=run.id)[-1]["text"]] == TEXTS[-1:]
    with pytest.raises(SealError, match="changed from version 1 to 2"):
        dataset.add_run(SCORES, COLUMNS)
    with pytest.raises(NotFound, match="no slice 999"):
        run.errors(999)


def test_a_runs_doubts_are_told_once(reviews, warned):
    dataset = reviews.upload([{"text": f"film {row}", "label": LABELS[row % 2]} for row in range(101)])
    shuffled = [LABELS[row // 2 % 2] for row in range(100)]
    run = dataset.add_run([*shuffled, None])
    warned.clear()
    assert run.accuracy == run.accuracy == 0.5
    sample, order = warned
    assert "no prediction for 1 of its 101 rows" in sample and "another order" in order
