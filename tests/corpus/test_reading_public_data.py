"""The public datasets and other tools' exports give their published counts, with no options."""

import json
from collections import Counter

import pytest

from seal_platform.corpus.readers import Options, read_answers, read_file
from seal_platform.projects.presets import PRESETS
from tests.support.files import parquet, read, rows_of, warned

MULTI = {"joy": 10, "neutral": 5, "gratitude": 4, "sadness": 3, "fear": 3, "anger": 2}
SINGLE = {"joy": 8, "neutral": 5, "gratitude": 3, "fear": 3, "anger": 2, "sadness": 2}


@pytest.mark.parametrize(
    ("name", "rows", "labels", "paired"),
    [
        ("sst2/dev.tsv", 872, 2, False),
        ("yelp/reviews.csv", 4455, 2, False),
        ("imdb/reviews.csv.gz", 25_000, 2, False),
        ("noisy_news/news.csv", 10_000, 4, False),
        ("banking77/test.csv", 3080, 77, False),
        ("banking77/train.csv", 10_003, 77, False),
        ("goemotions/test.tsv", 5427, 28, False),
        ("brighter/answers.csv", 2403, 7, False),
        ("mrpc/dev.tsv", 408, 2, True),
        ("xquad/en.json", 1190, 0, True),
        ("exports/prodigy/binary.jsonl", 830, 1, False),
        ("exports/argilla", 42, 3, False),
    ],
)
def test_counts(shared_data, name, rows, labels, paired):
    reading = read_file(shared_data / name)
    assert (reading.count, len(reading.labels), bool(reading.layout.pair)) == (rows, labels, paired)
    assert reading.notes.problems == []


def test_published_details(shared_data):
    mrpc = read_file(shared_data / "mrpc/dev.tsv")
    assert mrpc.label_counts["1"] == 279
    assert next(mrpc.records()).text_pair.startswith('"The foodservice')
    assert sum("\n" in text for text, _ in rows_of(read_file(shared_data / "banking77/test.csv"))) == 3
    yelp = read_file(shared_data / "yelp/reviews.csv")
    assert sum((r.scores["From the file"][1] > 0.5) != (r.labels == ["positive"]) for r in yelp.records()) == 295
    assert read_file(shared_data / "brighter/answers.csv").annotators.total() == 7189
    prodigy = read_file(shared_data / "exports/prodigy/binary.jsonl")
    assert (prodigy.label_counts, prodigy.annotators.total(), prodigy.skips) == ({"DOCUMENTATION": 261}, 786, 44)


def test_goemotions_ids_take_the_presets_names(shared_data):
    preset = tuple(name for name, _, _ in PRESETS["goemotions"].labels)
    reading = read_file(shared_data / "goemotions/test.tsv", Options(known_labels=preset))
    assert reading.labels == (shared_data / "goemotions/emotions.txt").read_text().split()
    assert (reading.several_labels, next(reading.records()).labels) == (837, ["sadness"])


@pytest.mark.parametrize("tool", ["label_studio", "doccano"])
def test_every_export_keeps_each_persons_answers(shared_data, tool):
    for path in sorted((shared_data / "exports" / tool).iterdir()):
        records = list(read_file(path).records())
        answers = [answer for record in records for answer in record.answers if answer.labels]
        totals = Counter(label for answer in answers for label in answer.labels)
        assert totals == (MULTI if path.name.startswith("multi") else SINGLE), path.name
        assert sorted(Counter(answer.annotator for answer in answers).values()) == [5, 8, 10], path.name
        assert {"NA", "007", "=) best day ever"} <= {record.text for record in records}
        assert sum(bool(labels) for _, _, labels in read_answers(path).answers) == 23


def test_label_studio_keeps_skips_empty_answers_and_predictions(shared_data):
    reading = read_file(shared_data / "exports/label_studio/multi.all_tasks.json")
    by_text = {record.text: reading.describe(record) for record in reading.records()}
    assert (len(by_text), reading.skips) == (12, 2)
    assert by_text["NA"]["answers"][1] == {"annotator": "13", "labels": []}
    assert by_text["Thanks so much, you saved my evening!"]["scores"]["clf-v1"]["gratitude"] == 0.97


def test_argilla_keeps_suggestions_vectors_and_discards(tmp_path):
    answers = [{"value": "a", "user_id": "u1"}, {"value": None, "user_id": "u2", "status": "discarded"}]
    record = {
        "id": "r1",
        "fields": {"text": "Hello there"},
        "responses": {"mood": answers, "why": [{"value": "hm", "user_id": "u1"}]},
        "suggestions": {"mood": {"value": "a", "score": 0.9, "agent": "bert"}},
        "vectors": {"mini": [0.5, 0.25]},
    }
    reading = read(tmp_path, json.dumps([record]), "records.json")
    [row] = reading.records()
    assert (row.answers, row.embedding, list(row.scores)) == ([("u1", ["a"]), ("u2", None)], [0.5, 0.25], ["bert"])
    assert warned(reading, "not those to “why”")
    assert rows_of(read(tmp_path, json.dumps([record]), "records.json", label_column="why")) == [
        ("Hello there", ["hm"])
    ]


def test_argilla_as_pushed_to_the_hub(tmp_path):
    flat = {"id": "r1", "status": "completed", "text": "Hello there", "mood.suggestion": "b"}
    flat |= {
        "mood.responses": ["a", "b"],
        "mood.responses.users": ["u1", "u2"],
        "mood.responses.status": ["submitted", "draft"],
    }
    [row] = read(tmp_path, parquet({key: [value] for key, value in flat.items()}), "train.parquet").records()
    assert (row.answers, row.metadata, list(row.scores)) == ([("u1", ["a"])], {"id": "r1"}, ["Argilla"])


def test_prodigy_decisions_on_one_text_become_one_answer(tmp_path):
    decisions = [("ana", "a", "accept"), ("ana", "b", "reject"), ("ana", "c", "accept"), ("ben", "a", "ignore")]
    lines = [
        {"text": "Hi", "label": label, "answer": answer, "_session_id": who, "_task_hash": 1}
        for who, label, answer in decisions
    ]
    [row] = read(tmp_path, "\n".join(map(json.dumps, lines)), "db.jsonl").records()
    assert row.answers == [("ana", ["a", "c"]), ("ben", None)]
    choice = {"text": "Hi", "accept": ["b"], "options": [{"id": "a"}, {"id": "b"}], "answer": "accept", "_task_hash": 1}
    assert rows_of(read(tmp_path, json.dumps(choice), "db.jsonl")) == [("Hi", ["b"])]
