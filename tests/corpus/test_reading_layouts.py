"""Layouts that people publish: each is read right with no question, by one of a few general means."""

import csv
import json
import random
from itertools import product

import pytest

from seal_platform.corpus.readers import Options, read_answers, read_file
from seal_platform.corpus.readers.arguments import options_from
from seal_platform.errors import BadInput
from tests.corpus.test_reading_formats import table
from tests.support.files import parquet, read, rows_of, warned, write, zipped

STARTS = ("My train", "Our bus", "The ferry", "This tram")
ENDS = ("left on time today", "was late again tonight", "had clean seats inside")
TEXTS = [f"{start} {end} {number}0 times" for number, (start, end) in enumerate(product(STARTS, ENDS))]
LABELS = ["good", "bad"] * 6
ROWS = list(zip(TEXTS, LABELS, strict=True))
EXPECTED = [(text, [label]) for text, label in ROWS]
BY_LABEL = {name: [text for text, label in ROWS if label == name] for name in ("good", "bad")}


def lines(pattern):
    return "".join(
        pattern.format(t=text, l=label, i=int(label == "good"), n=n) + "\n" for n, (text, label) in enumerate(ROWS)
    )


def json_lines(make):
    return "".join(json.dumps(make(text, label)) + "\n" for text, label in ROWS)


def chat(text, label):
    turns = [
        ("system", "Judge it."),
        ("user", "An example"),
        ("assistant", "good"),
        ("user", text),
        ("assistant", label),
    ]
    return {"messages": [{"role": role, "content": content} for role, content in turns]}


RASA = "nlu:\n- synonym: coach\n  examples: |\n    - bus\n" + "".join(
    f"- intent: {label}\n  examples: |\n"
    + "".join(f"    - {text.replace('bus', '[bus](vehicle)')}\n" for text in texts)
    for label, texts in BY_LABEL.items()
)
INDEX = [{"location": f"{n}.txt", "class": {"category": label}} for n, label in enumerate(LABELS)]
SNIPS = {
    label: {"utterances": [{"data": [{"text": text[:5]}, {"text": text[5:], "entity": "e"}]} for text in texts]}
    for label, texts in BY_LABEL.items()
}
LAYOUTS = {
    "at-end.txt": lines("{t}@{l}"),
    "bars.txt": lines("{l} ||| {t}"),
    "fasttext-tab.txt": lines("__label__{l}\t{t}"),
    "fasttext-comma.txt": lines("__label__{l} , {t}"),
    "fasttext-last.txt": lines("{t} __label__{l}"),
    "fasttext-cells.csv": "label,text\n" + lines("__label__{l},{t}"),
    "parallel.zip": zipped(
        {"dev_text.txt": lines("{t}"), "dev_labels.txt": lines("{i}"), "mapping.txt": "0 bad\n1 good"}
    ),
    "parallel-folders.zip": zipped({"train/seq.in": lines("{t}"), "train/label": lines("{l}")}),
    "parallel-tables.zip": zipped({"X_test.csv": "text\n" + lines("{t}"), "y_test.csv": "label\n" + lines("{l}")}),
    "parallel-suffixes.zip": zipped({"dev.src": lines("{t}"), "dev.tgt": lines("{l}")}),
    "parallel-one-suffix.zip": zipped({"dev.txt": lines("{t}"), "dev.cat": lines("{l}"), "dev.md": "About it"}),
    "parallel-by-id.zip": zipped(
        {
            "texts.csv": "id,text\n" + lines("r{n},{t}"),
            "labels.csv": table([["id", "label"], *reversed([[f"r{n}", label] for n, label in enumerate(LABELS)])]),
        }
    ),
    "parallel-bare-ids.zip": zipped({"a.csv": "id,text\n" + lines("7{n},{t}"), "a_labels.csv": lines("7{n},{l}")}),
    "index.zip": zipped(
        {
            "project.json": json.dumps(
                {"about": {"note": "A small trial of ours"}, "assets": {"documents": INDEX, "kind": "x"}}
            )
        }
        | {f"{n}.txt": text for n, text in enumerate(TEXTS)}
    ),
    "splits.json": json.dumps({"train": ROWS[:8], "oos_val": ROWS[8:]}),
    "splits-of-columns.json": json.dumps(
        {"train": {"text": TEXTS[:8], "label": LABELS[:8]}, "test": {"text": TEXTS[8:], "label": LABELS[8:]}}
    ),
    "columns-and-more.json": json.dumps({"version": 2, "sentences": TEXTS, "labels": LABELS, "kinds": ["good"]}),
    "own-split.csv": "text,my_annotation,set_label\n" + lines("{t},{l},test").replace("test", "train", 7),
    "few-checks.csv": "_unit_id,trip,trip_gold,line,text\n1,good,good,7,"
    + lines("{n},{l},,{i},{t}").removeprefix("0,good,,1,"),
    "chat.jsonl": json_lines(chat),
    "sharegpt.jsonl": json_lines(
        lambda t, label: {"conversations": [{"from": "human", "value": t}, {"from": "gpt", "value": label}]}
    ),
    "rasa.yml": RASA,
    "snips.json": json.dumps({"language": "en", "intents": SNIPS}),
    "chatbot.json": json.dumps(
        {"intents": [{"tag": k, "patterns": v, "responses": ["Oh"]} for k, v in BY_LABEL.items()]}
    ),
    "groups.json": json.dumps([{"label": label, "sentences": texts} for label, texts in BY_LABEL.items()]),
    "typed.tab": "Verdict\tText\tLine\nd\tstring\td\nclass\t\tmeta\n" + lines("{l}\t{t}\t{i}"),
    "survey.csv": 'Q1,label\nWhat did you think?,Mood\n"{""ImportId"":""QID1""}",x\n' + lines("{t},{l}"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_read_right_with_no_question(tmp_path, name):
    reading = read(tmp_path, LAYOUTS[name], name)
    assert sorted(rows_of(reading)) == sorted(EXPECTED)
    assert reading.notes.questions == []


def test_an_id_before_each_line_even_in_a_sorted_file(tmp_path):
    content = "".join(f"{int(n > 1500)} that was ride {n} .\n" for n in range(3000)) + "no label here\n"
    reading = read(tmp_path, content, "rides.txt")
    assert (reading.label_counts, rows_of(reading)[-1]) == ({"0": 1501, "1": 1499}, ("no label here", None))
    for untouched in ({"label_at": "none"}, {"format": "lines"}, {"label_column": ""}):
        assert rows_of(read(tmp_path, lines("{i} {t}"), "rides.txt", **untouched))[0] == (f"1 {TEXTS[0]}", None)


def test_a_chosen_side_is_used_whatever_the_lines_look_like(tmp_path):
    assert rows_of(
        read(tmp_path, lines("{l} Re: {n} {t}").replace("Re:", "R{}:").format(*range(12)), "a.txt", label_at="start")
    )[0][1] == ["good"]
    partly = read(tmp_path, lines("{l} {t}") + "thanks\n" * 3, "a.txt", label_at="start")
    assert rows_of(partly) == [*EXPECTED, *[("thanks", None)] * 3]
    numbered = read(tmp_path, "note,text\n" + lines("{t} {t},{l} ride {n}"), label_at="start", text_column="2")
    assert rows_of(numbered)[0] == ("ride 0", ["good"])


def test_two_odd_lines_do_not_hide_the_labels_of_a_short_file(tmp_path):
    reading = read(tmp_path, lines("{i} {t}") + "2 A rare one\nNo label here\n", "a.txt")
    assert reading.label_counts == {"0": 6, "1": 6, "2": 1}


def test_yes_and_no_may_start_a_sentence(tmp_path):
    content = lines("{l} {t}").lower().replace("good", "yes").replace("bad", "no")
    assert rows_of(read(tmp_path, content, "a.txt"))[0] == (f"yes {TEXTS[0].lower()}", None)


def test_an_id_and_then_a_label_are_taken_off_each_line(tmp_path):
    reading = read(tmp_path, lines("r{n} {l} {t}"), "a.txt", id_at="start", label_at="start")
    assert rows_of(reading) == EXPECTED and next(reading.records()).metadata == {"id": "r0"}


def test_a_parallel_file_keeps_its_lines_and_its_splits(tmp_path):
    files = {"a/train_text.txt": "one, two\n\nthree\nfour\n", "a/train_labels.txt": "x\ny\nx\ny\n"}
    files |= {"a/test_text.txt": "five\nsix\nseven\n", "a/test_labels.txt": "y\n\ny\n"}
    found = {
        record.text: (record.labels, record.metadata) for record in read(tmp_path, zipped(files), "a.zip").records()
    }
    assert found["three"] == (["x"], {"split": "train"})
    assert (found["six"][0], found["seven"]) == (None, (["y"], {"split": "test"}))


def test_a_parallel_file_of_another_length_is_refused(tmp_path):
    content = zipped({"texts.txt": lines("{t}"), "labels.txt": lines("{l}") + "bad\n"})
    with pytest.raises(BadInput, match="has 13 labels for the 12 rows"):
        read(tmp_path, content, "a.zip")
    assert read(tmp_path, content, "a.zip", label_file="", sheet="texts.txt").count == 12


def test_only_a_command_reaches_a_label_file_outside_the_upload(tmp_path):
    texts, labels = write(tmp_path, lines("{t}"), "a.txt"), str(write(tmp_path, lines("{l}"), "key.dat"))
    assert rows_of(read_file(texts, options_from({"label_file": labels}))) == EXPECTED
    with pytest.raises(BadInput, match="There is no file"):
        read_file(texts, Options(label_file=labels))


@pytest.mark.parametrize(
    "cells", [("[0, 0, 1, 0]", "[1, 1, 0, 0]"), ("[0. 0. 1. 0.]", "[1. 1. 0. 0.]"), ("0 0 1 0", "1 1 0 0")]
)
def test_labels_by_position(tmp_path, cells):
    content = table([["text", "labels"], *zip(TEXTS, cells, strict=False)])
    reading = read(tmp_path, content)
    assert ([labels for _, labels in rows_of(reading)], reading.labels) == ([["2"], ["0", "1"]], ["0", "1", "2", "3"])
    assert rows_of(read(tmp_path, content, label_names=("a", "b", "c", "d")))[0][1] == ["c"]


def test_labels_by_share_or_count(tmp_path):
    def labels(content, **options):
        return [labels for _, labels in rows_of(read(tmp_path, content, **options))]

    shares = "text;rude\na b;0,2\nc d;0,5\ne f;\ng h;90%\n"
    assert labels(shares, cutoff=0.5) == [["0"], ["1"], None, ["1"]]
    assert next(read(tmp_path, shares, cutoff=0.5).records()).metadata == {"rude": "0,2"}
    counts = "text,count_joy,count_fear\na b,3,0\nc d,2,2\ne f,1,0\n"
    assert labels(counts, labels_by="count") == [["joy"], None, ["joy"]]
    assert labels(counts, labels_by="count", cutoff=2) == [["joy"], ["joy", "fear"], []]
    assert labels('text,label\na b,"[0.1, 0.9]"\nc d,"[0.6, 0.4]"\n', labels_by="share") == [["1"], ["0"]]
    assert labels('text,label\na b,"[x, y, x]"\nc d,x|y\n', labels_by="count") == [["x"], None]
    with pytest.raises(BadInput, match="need 1 number a row, not “many”"):
        labels("text,label\na b,0.5\nc d,many\n", cutoff=0.5)
    with pytest.raises(BadInput, match="must be a number above 0"):
        labels(shares, cutoff=float("nan"))


def test_a_path_reaches_rows_and_cells(tmp_path):
    shops = {
        name: {"town": "Ely", "said": [{"turns": [{"body": text}], "mood": name} for text in texts]}
        for name, texts in BY_LABEL.items()
    }
    content = json.dumps({"shops": shops, "other": [{"text": "not this"}]})
    reading = read(tmp_path, content, "a.json", records="shops.*.said", text_column="turns.0.body")
    assert sorted(rows_of(reading)) == sorted(EXPECTED) and next(reading.records()).metadata["town"] == "Ely"
    with pytest.raises(BadInput, match="no rows at “shop”"):
        read(tmp_path, content, "a.json", records="shop")


def test_cells_that_are_cut_by_quotes_brackets_or_returns_stay_whole(tmp_path):
    quoted = "good;'Fine; it''s \"ok\"'\n" + lines("{l};{t}") * 3
    assert rows_of(read(tmp_path, quoted))[0] == ('Fine; it\'s "ok"', ["good"])
    for header, row in (("text\tlabel", "one\rtwo\tgood"), ("label,text", "good,one\rtwo")):
        body = lines("{t}\t{l}" if "\t" in header else "{l},{t}")
        assert rows_of(read(tmp_path, f"{header}\n{row}\n{body}")) == [("one\rtwo", ["good"]), *EXPECTED]
    assert rows_of(read(tmp_path, "text,label\n" + lines("{t},{l}").replace("\n", "\r", 1))) == EXPECTED
    labels = ["Fault (door, seat, etc.)", "Staff (crew, etc.), Praise", "Praise"]
    reading = read(tmp_path, table([["text", "label"], *zip(TEXTS, labels, strict=False)]))
    assert reading.labels == ["Fault (door, seat, etc.)", "Praise", "Staff (crew, etc.)"]


def test_single_quotes_may_be_escaped_by_a_backslash(tmp_path):
    content = "text,label\n'It\\'s fine, really',good\n" + lines("'{t}',{l}")
    assert rows_of(read(tmp_path, content)) == [("It's fine, really", ["good"]), *EXPECTED]


def test_a_header_may_name_its_label_columns_by_number(tmp_path):
    reading = read(tmp_path, "text,0,1,2\n" + lines("{t},{i},0,1"))
    assert (reading.count, reading.labels) == (12, ["0", "1", "2"])


def test_numbered_label_columns_that_agree_are_people(tmp_path):
    reading = read(tmp_path, "case,label_gold,label_1,label_2,label_maj\n" + lines("{t},{l},{l},good,{l}"))
    assert rows_of(reading) == EXPECTED and reading.annotators == {"label_1": 12, "label_2": 12}


def test_a_platforms_own_columns_are_no_labels(tmp_path):
    content = "_unit_id,_golden,_tainted,_worker_id,kind_of_trip,tweet\n" + lines("{n},true,false,7,{l},{t}")
    reading = read(tmp_path, content + lines("{n},false,true,8,{l},{t}"))
    assert rows_of(reading) == EXPECTED and reading.annotators == {"7": 12, "8": 12}


def test_the_crowds_confidence_in_a_label_is_no_model(tmp_path):
    content = "text,topic,topic:confidence\n" + lines("{t},{l},0.6{n}").replace(",bad", ",odd", 3)
    assert read(tmp_path, content).models == {}


@pytest.mark.parametrize(("chosen", "people"), [(("rater1", "rater3"), 2), (None, 3)])
def test_only_the_people_are_people(tmp_path, chosen, people):
    path = write(tmp_path, "text,rater1,rater2,rater3,n_good,n_bad\n" + lines("{t},{l},{l},{l},{i},{i}"))
    assert len({person for _, person, _ in read_answers(path, Options(answer_columns=chosen)).answers}) == people


def test_prodigys_rejections_need_no_hashes(tmp_path):
    content = json_lines(
        lambda text, label: {"text": text, "label": "LATE", "answer": "reject" if label == "good" else "accept"}
    )
    assert [labels for _, labels in rows_of(read(tmp_path, content, "a.jsonl"))] == [[], ["LATE"]] * 6


SPAN = {"from_name": "ner", "value": {"start": 0, "end": 2, "labels": ["X"]}}


@pytest.mark.parametrize(
    "make",
    [
        lambda text, label: {"text": text, "label": [[0, 2, label]]},
        lambda text, label: {"text": text, "entities": [{"start_offset": 0, "end_offset": 2, "label": label}]},
        lambda text, label: {"data": {"text": text}, "annotations": [{"result": [SPAN]}]},
        lambda text, label: {"text": text, "spans": [SPAN["value"]], "answer": "accept", "_task_hash": 1},
    ],
)
def test_spans_are_not_read_and_it_is_said(tmp_path, make):
    reading = read(tmp_path, json_lines(make), "a.jsonl")
    assert (reading.count, reading.labels) == (12, []) and warned(reading, "spans, which are not read")


def test_argillas_drafts(tmp_path):
    def record(**status):
        return json.dumps(
            [{"fields": {"text": "a b"}, "responses": {"mood": [{"value": "good", "user_id": "u", **status}]}}]
        )

    assert warned(read(tmp_path, record(), "records.json"), "drafts", "Parquet")
    assert not warned(read(tmp_path, record(status="submitted"), "records.json"), "drafts")


def test_class_names_in_parquet_belong_to_their_own_column(tmp_path):
    about = json.dumps({"info": {"features": {"label": {"dtype": "string"}, "source": {"names": ["web", "app"]}}}})
    content = parquet({"text": ["a", "b"], "label": ["1", "0"], "source": [0, 1]}, huggingface=about)
    assert read(tmp_path, content, "a.parquet").labels == ["0", "1"]
    assert read(tmp_path, content, "a.parquet", label_column="source").labels == ["web", "app"]


def test_a_file_of_errors_has_the_labels_that_were_predicted(tmp_path):
    assert read(tmp_path, "text,label,prediction\n" + lines("{t},late,{l}")).labels == ["late", "bad", "good"]
    assert read(tmp_path, "text,label,prediction\n" + lines("{t},late,LABEL_{i}")).labels == ["late"]


def test_separators_are_told_more_often_than_by_the_standard_library(tmp_path):
    """The reason for keeping our own detection. `benchmarks/dialects.py` has the larger comparison."""
    chance, ours, theirs = random.Random(0), 0, 0
    for separator, top in product(",;\t|", ([], [["Rides, March"], []])):
        rows = [[text.replace(" ", chance.choice([" ", ", "]), 1), label] for text, label in ROWS]
        content = table([*top, ["text", "label"], *rows], separator)
        ours += read(tmp_path, content).table.separator == separator
        try:
            theirs += csv.Sniffer().sniff(content, ",;\t|").delimiter == separator
        except csv.Error:
            continue
    assert ours == 8 > theirs
