"""Several habits at once, in files too short for statistics to outvote them."""

import csv
import io
import json

import pytest

from seal_platform.errors import BadInput
from tests.support.files import read, rows_of, warned, xlsx

TEXTS = ["The café was great, really", "I want a refund now", "Where is my card?", "It crashes on start; again"]
TEXTS += ["Thanks for the quick help", "Not what I ordered at all"]
LABELS = ["pos", "neg", "neg", "neg", "pos", "neg"]
ROWS = [list(row) for row in zip(TEXTS, LABELS, strict=True)]
CLEAN = [(text, [label]) for text, label in ROWS]
OBJECTS = [{"text": text, "label": label} for text, label in ROWS]
HEADER = ["text", "label"]


def table(rows, separator=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(rows)
    return stream.getvalue()


def labels_of(reading):
    return [labels for _, labels in rows_of(reading)]


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), (";", "cp1252"), ("\t", "utf-16")])
@pytest.mark.parametrize("header", [[HEADER], [["Bewertung", "Stimmung"]], []])
@pytest.mark.parametrize("title", [[["Feedback, March 2024"], []], [["Feedback"]]])
def test_a_title_that_holds_a_usual_column_name(tmp_path, title, header, separator, encoding):
    assert rows_of(read(tmp_path, table(title + header + ROWS, separator).encode(encoding))) == CLEAN


def test_unusual_names_below_facts_about_the_export(tmp_path):
    facts = [["Exported by", "Ana"], ["Date", "2024-03-01"], []]
    assert rows_of(read(tmp_path, table([*facts, ["Customer said", "Our verdict"], *ROWS]))) == CLEAN


def test_one_column_below_a_title(tmp_path):
    reading = read(tmp_path, table([["My export"], [], ["Text"], *([text] for text in TEXTS)]))
    assert rows_of(reading) == [(text, None) for text in TEXTS]


def test_a_doubtful_first_row_is_kept_and_named(tmp_path):
    reading = read(tmp_path, xlsx(Data=[["Customer remarks"], *ROWS]), "data.xlsx")
    assert reading.count == 7
    assert warned(reading, "Customer remarks", "--header-line")


def test_a_csv_inside_one_column(tmp_path):
    lines = [[line] for line in table([HEADER, *ROWS]).splitlines()]
    assert rows_of(read(tmp_path, table(lines))) == CLEAN
    assert rows_of(read(tmp_path, xlsx(Data=lines), "data.xlsx")) == CLEAN


def test_a_sheet_that_explains_the_columns_is_not_the_data(tmp_path):
    about = [["Field", "Meaning"], ["text", "what they wrote"], ["label", "its class"]]
    assert rows_of(read(tmp_path, xlsx(About=about, Data=[HEADER, *ROWS]), "data.xlsx")) == CLEAN


def test_short_texts_beside_long_ids(tmp_path):
    words = ["ok", "bad", "awful", "meh", "great", "no"]
    rows = [[f"ticket-{n}a8f3c2e9-eu-west", word, LABELS[n]] for n, word in enumerate(words)]
    assert rows_of(read(tmp_path, table(rows))) == [(word, [label]) for _, word, label in rows]


def test_a_last_review_that_starts_like_a_footer(tmp_path):
    assert read(tmp_path, "text,label\nI like it a lot,5\nDownloaded on my phone and it crashes,2\n").count == 2


def test_a_stray_comma_before_an_empty_last_column(tmp_path):
    reading = read(tmp_path, "text,label,note\nGood one,pos,\nIt cost 1,000 euros,neg,\nFine then,pos,\n")
    assert reading.labels == ["pos"]
    assert warned(reading, "Line 3")


def test_two_stray_quotes_that_make_valid_csv_are_named(tmp_path):
    assert warned(read(tmp_path, 'text,label\n"Good one,pos\nBad thing,neg\nFine then",pos\n'), "line 2", "stray quote")


def test_every_0_1_column_is_a_label_whatever_its_name(tmp_path):
    reading = read(tmp_path, "text,billing,status,refund,bad_language,fold\na b c,1,0,0,0,0\nd e f,0,1,1,1,1\n")
    assert labels_of(reading) == [["billing"], ["status", "refund", "bad_language"]]


def test_numbered_label_columns_may_hold_0_and_1(tmp_path):
    assert labels_of(read(tmp_path, "text,label1,label2\na b,0,1\nc d,1,\n")) == [["0", "1"], ["1"]]
    assert labels_of(read(tmp_path, "text,label1,label2\na b,0,1\nc d,1,0\n")) == [["label2"], ["label1"]]


def test_doubtful_label_cells_are_named(tmp_path):
    halves = read(tmp_path, "text;label\na b;0,5\nc d;1,5\ne f;1\n")
    assert labels_of(halves) == [["0,5"], ["1,5"], ["1"]]
    assert warned(halves, "0,5", "one number")
    assert warned(read(tmp_path, "text,label\na b,joy / fear\nc d,joy\ne f,fear\n"), "joy / fear", "one label")


@pytest.mark.parametrize("text", ["2 × 3 boxes, nº 5", "½ price for 30 m²", "I don‘t like it"])
def test_western_signs_are_not_another_alphabet(tmp_path, text):
    assert rows_of(read(tmp_path, table([HEADER, [text, "a"]]).encode("cp1252"))) == [(text, ["a"])]


@pytest.mark.parametrize(
    "value",
    [
        {"meta": {"version": 1}, "result": {"items": OBJECTS}},
        {"status": "ok", "response": {"count": 6, "rows": OBJECTS}},
        {"message": "ok", "data": OBJECTS},
        {"labels": [{"name": str(n)} for n in range(9)], "data": OBJECTS},
        {"version": 1, "texts": TEXTS, "labels": LABELS},
        {"range": "A1:B7", "values": [HEADER, *ROWS]},
        {"data": ROWS},
        [HEADER, *ROWS],
        [OBJECTS[:2], OBJECTS[2:]],
        dict(ROWS),
        {"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS)), "spans": {0: [{"text": "café"}]}},
    ],
)
def test_json_however_it_is_nested(tmp_path, value):
    assert rows_of(read(tmp_path, json.dumps(value), "data.json")) == CLEAN


def test_spans_inside_a_record_are_not_records(tmp_path):
    record = OBJECTS[0] | {"spans": [{"text": "café"}, {"text": "great"}]}
    assert rows_of(read(tmp_path, json.dumps(record), "data.json")) == CLEAN[:1]


def test_a_json_list_that_is_left_out_is_named(tmp_path):
    assert warned(read(tmp_path, json.dumps({"old": OBJECTS[:2], "new": OBJECTS}), "data.json"), "not “old”")


def test_json_lines_below_a_comment(tmp_path):
    assert rows_of(read(tmp_path, "\n".join(["# export", *map(json.dumps, OBJECTS)]), "data.jsonl")) == CLEAN


def test_separators_alone_are_an_empty_file(tmp_path):
    with pytest.raises(BadInput, match="is empty"):
        read(tmp_path, ",,\n,,\n")


def test_slips_among_numbered_labels_invent_no_label_silently(tmp_path):
    labels = ["#DIV/0!", "about 1", *"01" * 10]
    reading = read(tmp_path, table([HEADER, *([f"text {n}", label] for n, label in enumerate(labels))]))
    assert labels_of(reading)[:2] == [None, ["about 1"]]
    assert warned(reading, "#DIV/0!", "no label")
    assert warned(reading, "about 1", "numbers")


def test_a_header_called_text_is_never_a_title(tmp_path):
    assert rows_of(read(tmp_path, "text\n1,000 bugs\n2,000 thanks\n")) == [("1,000 bugs", None), ("2,000 thanks", None)]
    assert read(tmp_path, "My data\n\ntext, mood\nGood one, pos\nBad one, neg\n").labels == ["neg", "pos"]


def test_labels_as_long_as_sentences(tmp_path):
    labels = ["Problem with the delivery of my order", "Question about a bill or invoice"]
    rows = [[f"{text} {n}", label] for text in TEXTS for n, label in enumerate(labels)]
    assert read(tmp_path, table([["text", "category"], *rows])).labels == labels


@pytest.mark.parametrize(
    "facts",
    [
        [["Exported by", "Ana"], ["Date", "2024-03-01"]],
        [["Exported by:", "Ana"], []],
        [["Team", "Support"], ["Month", "March"], []],
        [["Weekly feedback", ""], ["", ""], ["Exported by", "Ana"], ["Date", "2024-03-01"], []],
        [["# Source: the shop"], ["Exported by", "Ana"], ["Date", "2024-03-01"], []],
    ],
)
def test_facts_above_a_table_with_no_header(tmp_path, facts):
    reading = read(tmp_path, table(facts + ROWS))
    assert rows_of(reading) == CLEAN
    assert warned(reading, "Left out", facts[0][0])


def test_short_first_rows_are_not_taken_for_facts(tmp_path):
    assert read(tmp_path, table([["Great", "pos"], ["Date", "neg"], [], *ROWS])).count == 8
    assert warned(read(tmp_path, table([["Meh", "neutral"], [], *ROWS])), "Meh neutral", "header")


def test_hashtags_as_labels(tmp_path):
    cells = ["#billing #refund", "#billing", "#app", "#app #refund", "#app", ""]
    reading = read(tmp_path, table([HEADER, *zip(TEXTS, cells, strict=True)]))
    assert labels_of(reading) == [cell.split() or None for cell in cells]
    for doubtful in ("#billing #refund", "#billing#refund"):
        assert warned(read(tmp_path, table([HEADER, [TEXTS[0], doubtful], *ROWS[1:]])), doubtful, "one label")


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_one_quoted_column_in_a_text_file(tmp_path, quoting):
    texts, stream = [*TEXTS, 'She said "never again"', "Two\nlines"], io.StringIO()
    csv.writer(stream, quoting=quoting).writerows([text] for text in ["text", *texts])
    reading = read(tmp_path, stream.getvalue(), "data.txt")
    assert rows_of(reading) == [(text, None) for text in texts]
    assert warned(reading, "quotes")


@pytest.mark.parametrize("lines", [['"Go away," she said.', '"Fine."', "So I left"], ['"Fine."', "So I left", "Why"]])
def test_dialogue_keeps_its_quotes(tmp_path, lines):
    assert rows_of(read(tmp_path, "\n".join(lines), "data.txt")) == [(line, None) for line in lines]


def test_a_quoted_column_survives_trailing_spaces_and_one_edited_line(tmp_path):
    lines = [f'"{text}" ' for text in TEXTS * 2] + ['"Fine" I said']
    reading = read(tmp_path, "\n".join(lines), "data.txt")
    assert [text for text, _ in rows_of(reading)] == [*TEXTS * 2, '"Fine" I said']


def test_fasttext_whose_first_line_has_no_label(tmp_path):
    lines = [TEXTS[0], *(f"__label__{label} {text}" for text, label in ROWS[1:])]
    assert rows_of(read(tmp_path, "\n".join(lines), "data.txt")) == [(TEXTS[0], None), *CLEAN[1:]]


def flag_table(first_joy):
    rows = [[f"{text} {row}", row % 2, int(row % 3 == 0), int(row == 5)] for row, text in enumerate(TEXTS * 2)]
    rows[0][1] = first_joy
    return table([["text", "joy", "fear", "anger"], *rows])


@pytest.mark.parametrize(
    ("cell", "labels"), [("1E+00", ["joy", "fear"]), ("\uff11", ["joy", "fear"]), ("n/a", ["fear"]), ("NaN", ["fear"])]
)
def test_an_odd_cell_does_not_lose_a_column_of_flags(tmp_path, cell, labels):
    assert labels_of(read(tmp_path, flag_table(cell)))[:2] == [labels, ["joy"]]


@pytest.mark.parametrize("cell", ["#REF!", "about 1"])
def test_a_word_in_a_column_of_flags_is_named(tmp_path, cell):
    with pytest.raises(BadInput, match=f"“joy” holds “{cell.lower()}”"):
        read(tmp_path, flag_table(cell))


def test_one_person_spelled_two_ways_is_pointed_out(tmp_path):
    rows = [[text, "Ana" if row else "ana", label] for row, (text, label) in enumerate(ROWS)]
    assert warned(read(tmp_path, table([["text", "annotator", "label"], *rows])), "“ana” and “Ana”")
