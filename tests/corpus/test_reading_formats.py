"""One table, saved in every way, reads the same."""

import bz2
import csv
import gzip
import io
import json
import tarfile

import pytest
import yaml

from seal_platform.corpus.readers import Options, limits, read_file
from seal_platform.errors import BadInput
from tests.support.files import ods, parquet, read, rows_of, warned, write, xlsx, zipped

ROWS = [
    ["The café was lovely, really.", "positive"],
    ['She said "never again" and left', "negative"],
    ["Two lines here\nand the second is bad", "negative"],
    ["NA", "positive"],
    ["007", "negative"],
    ["null", "positive"],
    ["It’s fine; nothing more – I guess", "positive"],
]
HEADER = ["text", "label"]
EXPECTED = [(text, [label]) for text, label in ROWS]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows, delimiter=",", **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n", **dialect).writerows(rows)
    return buffer.getvalue()


def tarred(content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        entry = tarfile.TarInfo("../data.csv")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


CLEAN = table([HEADER, *ROWS])
LINES = "".join(json.dumps(each) + "\n" for each in OBJECTS)
COLUMNS = {name: [each[name] for each in OBJECTS] for name in HEADER}
SAVED = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "cp1252.csv": CLEAN.encode("cp1252"),
    "utf16.txt": table([HEADER, *ROWS], "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf16-no-mark.csv": CLEAN.encode("utf-16-be"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": table([HEADER, *ROWS], ";"),
    "tabs-named.csv": table([HEADER, *ROWS], "\t"),
    "pipes.txt": table([HEADER, *ROWS], "|"),
    "excel-hint.csv": "sep=;\n" + table([HEADER, *ROWS], ";"),
    "quoted.csv": table([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "backslashes.csv": table([HEADER, *ROWS], quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "odd-header.csv": table([[" Review Text ", "LABEL"], *ROWS]),
    "foreign-header.csv": table([["Kundenmeinung", "Stimmung"], *ROWS], ";"),
    "title.csv": "Customer reviews, March\nOwner:,Ana\n\n" + CLEAN,
    "padded-title.csv": "Customer reviews,\n,\n" + CLEAN + ",\n,\n",
    "comments.csv": "# made by a script, version 2\n" + CLEAN,
    "footer.csv": CLEAN + "\nTotal,7\nExported on 2026-03-01\n",
    "blank-rows.csv": "\n\n" + table([HEADER, [], *ROWS[:2], ["", ""], [" "], *ROWS[2:]]),
    "header-again.csv": table([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "empty-columns.csv": table([["", text, "", label, ""] for text, label in [HEADER, *ROWS]]),
    "trailing-separator.csv": table([HEADER, *([*row, ""] for row in ROWS)]),
    "pandas-index.csv": table([["", *HEADER], *([number, *row] for number, row in enumerate(ROWS))]),
    "r-row-names.tsv": table([HEADER, *([number, *row] for number, row in enumerate(ROWS, 1))], "\t"),
    "no-header.csv": table(ROWS),
    "no-header-label-first.tsv": table([row[::-1] for row in ROWS], "\t"),
    "no-header-title.tsv": "Reviews\n\n" + table(ROWS, "\t"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "no-suffix": CLEAN,
    "lines.jsonl": LINES,
    "lines-named.json": LINES,
    "lines-named.txt": LINES.replace("\n", ",\r\n\r\n"),
    "list.json": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2),
    "one-a-line.json": "[\n" + ",\n".join(map(json.dumps, OBJECTS)) + "\n]",
    "one-after-another.json": "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
    "wrapped.json": json.dumps({"version": 1, "data": OBJECTS}, indent=1),
    "nested.jsonl": "".join(json.dumps({"data": {"text": text}, "gold": label}) + "\n" for text, label in ROWS),
    "by-id.json": json.dumps({f"r{number}": each for number, each in enumerate(OBJECTS)}),
    "columns.json": json.dumps(COLUMNS),
    "pandas.json": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "pandas-split.json": json.dumps({"columns": HEADER, "index": [], "data": ROWS}),
    "list.yaml": yaml.safe_dump(OBJECTS, allow_unicode=True),
    "wrapped.yml": yaml.safe_dump({"version": 1, "data": OBJECTS}).replace("\n", "\r\n").encode("utf-8-sig"),
    "pairs.json": json.dumps(ROWS),
    "book.xlsx": xlsx(Data=[HEADER, *ROWS]),
    "titled.xlsx": xlsx(2, 1, About=[["Read me"]], Data=[["Reviews of March"], [], HEADER, *ROWS, [], ["Total", 7]]),
    "book-named.csv": xlsx(Data=[HEADER, *ROWS]),
    "book.ods": ods([HEADER, *ROWS]),
    "data.parquet": parquet(COLUMNS),
    "data.csv.gz": gzip.compress(CLEAN.encode()),
    "data.jsonl.bz2": bz2.compress(LINES.encode()),
    "data.tgz": tarred(CLEAN.encode()),
    "mac.zip": zipped({"a/data.csv": CLEAN, "__MACOSX/a/._data.csv": "\0\5", "a/README.txt": "Hello"}),
    "three-deep.tgz": tarred(tarred(tarred(CLEAN.encode()))),
    "parts.zip": zipped({"part-1.csv": table([HEADER, *ROWS[:3]]), "part-2.csv": table([HEADER, *ROWS[3:]])}),
    "book.zip": zipped({"book.xlsx": xlsx(Data=[HEADER, *ROWS])}),
}


@pytest.mark.parametrize("name", SAVED)
def test_reads_as_the_clean_file(tmp_path, name):
    assert rows_of(read(tmp_path, SAVED[name], name)) == EXPECTED


def test_a_clean_file_has_no_warnings_and_keeps_its_ids(tmp_path):
    reading = read(tmp_path, "id,text,label\n00123,404,a\n1e5,None,b\n")
    assert [(record.text, record.metadata) for record in reading.records()] == [
        ("404", {"id": "00123"}),
        ("None", {"id": "1e5"}),
    ]
    assert reading.warnings == []


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Очень хороший ресторан, всем рекомендую его посетить"),
        ("shift_jis", "とても美味しいレストランでした。また行きたいと思います"),
        ("gb18030", "这家餐厅的菜非常好吃，服务也很周到，我们下次还会再来"),
        ("cp1250", "Bardzo dobra restauracja, obsługa była miła, a żurek świetny"),
        ("mac_roman", "Le café était très bon, et la crème brûlée aussi délicieuse"),
    ],
)
def test_other_encodings_are_recognised_and_named(tmp_path, encoding, text):
    reading = read(tmp_path, table([HEADER, *[[text, "a"]] * 3]).encode(encoding))
    assert rows_of(reading)[0] == (text, ["a"])
    assert warned(reading, "not UTF-8")


@pytest.mark.parametrize("text", ["Très bon, à bientôt", "Perché è così", "à la carte", "Déjà reçu à Noël " * 5])
def test_a_few_western_accents_are_no_other_script(tmp_path, text):
    assert rows_of(read(tmp_path, table([HEADER, [text, "a"]]).encode("cp1252"))) == [(text, ["a"])]


@pytest.mark.parametrize(("encoding", "text"), [("cp1251", "Очень хорошо"), ("big5", "非常好吃的餐廳")])
def test_one_row_in_another_script_among_english_ones(tmp_path, encoding, text):
    content = table([HEADER, *[["plain words only", "a"]] * 60, [text, "b"]]).encode(encoding)
    assert rows_of(read(tmp_path, content))[-1] == (text, ["b"])


def test_a_file_in_two_encodings_is_never_read_without_a_warning(tmp_path):
    content = CLEAN.encode().replace("é".encode(), b"\xe9")
    assert warned(read(tmp_path, content), "not UTF-8")
    chosen = read(tmp_path, content, encoding="utf-8")
    assert rows_of(chosen)[1:] == EXPECTED[1:] and warned(chosen, "first on line 2", "replaced")


def test_a_late_accent_decides_the_encoding(tmp_path):
    content = ("text,label\n" + "plain words only,a\n" * 20_000 + "café,b\n").encode("cp1252")
    assert rows_of(read(tmp_path, content))[-1] == ("café", ["b"])


def test_problem_lines_are_named_and_the_rest_is_kept(tmp_path):
    content = 'text,label\n"two\nlines",a\ngood, but late,a\n,b\nfine,b\n'
    reading = read(tmp_path, content)
    assert rows_of(reading) == [("two\nlines", ["a"]), ("fine", ["b"])]
    assert [problem.line for problem in reading.notes.problems] == [4, 5]
    assert warned(reading, "Line 4 has 3 cells") and warned(reading, "Line 5 has no text")
    with pytest.raises(BadInput, match="2 lines cannot be read"):
        read(tmp_path, content, strict=True)


def test_a_stray_comma_before_an_empty_label_invents_none(tmp_path):
    reading = read(tmp_path, "text,label\nfine,a\ngood, but late,\nokay,b,\nbad,a\n")
    assert reading.labels == ["a", "b"] and warned(reading, "Line 3 has 3 cells")


def test_a_broken_json_line_costs_only_itself(tmp_path):
    reading = read(tmp_path, '{"text": "cut\n' + LINES, "data.jsonl")
    assert rows_of(reading) == EXPECTED
    assert warned(reading, "Line 1 is not valid JSON")


@pytest.mark.parametrize("clean_rows", [0, 5000])
def test_stray_quotes_in_a_tsv_merge_no_rows(tmp_path, clean_rows):
    texts = ["nothing odd in here"] * clean_rows + [
        '"It opens here',
        "lies between",
        'and closes here"',
        '"Yes" he said',
    ]
    reading = read(tmp_path, "text\tlabel\n" + "".join(f"{text}\ta\n" for text in texts), "data.tsv")
    assert [text for text, _ in rows_of(reading)] == texts


def test_an_unclosed_quote_in_a_csv_swallows_nothing(tmp_path):
    reading = read(tmp_path, 'text,label\n"never closed,a\nnext one,b\n"fine, too",a\n"say "hi", Bo",b\n')
    assert [text for text, _ in rows_of(reading)] == ['"never closed', "next one", "fine, too", 'say "hi", Bo']


@pytest.mark.parametrize("name", ["lines.txt", "Pasted text", "lines.csv"])
def test_sentences_with_commas_are_not_columns(tmp_path, name):
    texts = ["Well, that went badly.", "Good food, slow service.", "Thanks, I love it!", "No, never again."]
    assert rows_of(read(tmp_path, "\n".join(texts), name)) == [(text, None) for text in texts]


def test_other_text_layouts(tmp_path):
    assert rows_of(read(tmp_path, "text\nGood, I think\nBad, sadly\n")) == [
        ("Good, I think", None),
        ("Bad, sadly", None),
    ]
    assert rows_of(read(tmp_path, "__label__a __label__b Hello there\n", "f.txt")) == [("Hello there", ["a", "b"])]
    assert rows_of(read(tmp_path, "text, label\nso good, a\nso bad, b\n")) == [("so good", ["a"]), ("so bad", ["b"])]
    assert rows_of(read(tmp_path, "| text | label |\n|---|---|\n| so good | a |\n", "Pasted")) == [("so good", ["a"])]
    assert rows_of(read(tmp_path, "'text','label'\n'so, so','a'\n")) == [("so, so", ["a"])]
    assert rows_of(read(tmp_path, "text,tags\none,a b\ntwo,a\nsix,b\n"))[0] == ("one", ["a", "b"])
    by_label = json.dumps({"greet": ["hello there", "good day"], "leave": ["bye now"]})
    assert rows_of(read(tmp_path, by_label, "intents.json"))[1:] == [("good day", ["greet"]), ("bye now", ["leave"])]


def test_a_folder_per_class(tmp_path):
    files = {"set/neg/1.txt": "Bad,\nreally bad\n", "set/pos/1.txt": "007", "set/pos/2.txt": "", "set/urls.txt": "x"}
    for name, content in files.items():
        write(tmp_path / "folder", content, name)
    for reading in (read_file(tmp_path / "folder"), read(tmp_path, zipped(files), "set.zip")):
        assert rows_of(reading) == [("Bad,\nreally bad", ["neg"]), ("007", ["pos"])]
        assert warned(reading, "urls.txt") and "pos/2.txt" in reading.notes.problems[0].excerpt


def test_sheets_can_be_chosen_and_cells_are_as_shown(tmp_path):
    book = xlsx(3, First=[HEADER, [404, 1], ["", 0], [1.5, 0]], Second=[HEADER, ["other", True]])
    reading = read(tmp_path, book, "book.xlsx")
    assert rows_of(reading) == [("404", ["1"]), ("1.5", ["0"])]
    assert warned(reading, "not “Second”") and warned(reading, "Row 6 has no text")
    assert rows_of(read(tmp_path, book, "book.xlsx", sheet="Second")) == [("other", ["true"])]
    with pytest.raises(BadInput, match=r"no sheet “Third”.*“First”, “Second”"):
        read(tmp_path, book, "book.xlsx", sheet="Third")


def test_parquet_from_hugging_face_brings_its_label_names(tmp_path):
    about = json.dumps({"info": {"features": {"label": {"names": ["neg", "pos"], "_type": "ClassLabel"}}}})
    content = parquet({"text": ["a", "b", "c"], "label": [1, 0, -1]}, huggingface=about)
    assert rows_of(read(tmp_path, content, "x.parquet")) == [("a", ["pos"]), ("b", ["neg"]), ("c", None)]


def test_embeddings_in_parquet(tmp_path):
    vectors = [[0.5] * 32, [-0.25] * 32]
    reading = read(tmp_path, parquet({"text": ["a", "b"], "embedding": vectors}), "x.parquet")
    assert [record.embedding for record in reading.records()] == vectors


def test_a_large_json_list_streams_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MB", 50)
    monkeypatch.setattr(limits, "JSON_OBJECT_BYTES", 100)
    for name in ("indented.json", "wrapped.json", "one-after-another.json"):
        assert rows_of(read(tmp_path, SAVED[name], name)) == EXPECTED


FAR_CELL = '<table:table-row table:number-rows-repeated="900000"><table:table-cell/></table:table-row><table:table-row>'
FAR_CELL += '<table:table-cell table:number-columns-repeated="16000"/><table:table-cell office:value-type="float" '
FAR_CELL += 'office:value="1"/></table:table-row>'
REFUSED = {
    "empty.csv": (b" \n", "is empty"),
    "header.csv": ("text,label\n", "no rows below its header"),
    "numbers.csv": ("a,b\n1,2\n3,4\n", "No column holds text"),
    "binary.csv": (bytes(range(256)) * 4, "binary data"),
    "paper.csv": (b"%PDF-1.7", "is a PDF"),
    "page.csv": ("<!DOCTYPE html><html>", "web page"),
    "frame.pkl": (b"\x80\x04\x95abc", "pickle"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:60], "damaged or cut off"),
    "cut.xlsx": (SAVED["book.xlsx"][:900], "damaged or cut off"),
    "cut.parquet": (SAVED["data.parquet"][:-20], "damaged"),
    "cut.json": (SAVED["indented.json"][:150], "broken at line 8"),
    "deep.json": ("[" * 5000, "nested more than 32"),
    "deep.jsonl": ('{"text": "a", "b": ' + "[" * 40 + "]" * 40 + "}\n", "nested more than 32"),
    "wide.csv": ("text," + ",".join(map(str, range(5001))) + "\n", "5,000 columns"),
    "labels.csv": (table([HEADER, *([f"text {n}", f"l{n}"] for n in range(2001))]), "2,001 different labels"),
    "long-label.csv": (table([HEADER, ["a", "x" * 201]]), "over 200 characters"),
    "long-text.csv": (table([HEADER, ["x" * 200_001, "a"]]), "Line 2 has a text of over 200,000"),
    "pictures.zip": (zipped({"a.png": "x", "b.png": "x"}), "no data file"),
    "onion.gz": (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a")))), "nested more than 3"),
    "onion.zip": (zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.csv": CLEAN})})})}), "nested"),
    "weka.arff": ("% About\n\n@RELATION news\n@attribute Text string\n", "ARFF"),
    "broken.yml": ("a: [1\nb: 2\n", "YAML is broken.*line 2"),
    "deep.yml": ("a: " + "[" * 50 + "]" * 50, "nested too deeply"),
    "aliases.yml": ("a: &a [x, x]\nb: [*a, *a]\n", "alias"),
    "far-cell.xlsx": (xlsx(Data=[HEADER, *[[]] * 9000, [None] * 16_000 + ["x"]]), "Delete the cells far"),
    "far-cell.ods": (ods([HEADER, *ROWS], FAR_CELL), "workbook"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(BadInput, match=cause):
        read(tmp_path, content, name)


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    for name in ("data.csv.gz", "mac.zip"):
        with pytest.raises(BadInput, match="unpacks to more than"):
            read(tmp_path, SAVED[name], name)
    monkeypatch.setattr(limits, "FILE_BYTES", 100)
    with pytest.raises(BadInput, match="Compress it"):
        read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"encoding": "zlib"}, "not an encoding"),
        ({"separator": "::"}, "cannot be the separator"),
        ({"header_line": 99}, "cannot be line 99"),
        ({"text_column": "body"}, "no column “body”. The columns are “text”, “label”"),
        ({"text_column": "text", "label_column": "text"}, "cannot be the text and also"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, cause):
    with pytest.raises(BadInput, match=cause):
        read(tmp_path, CLEAN, **options)
    with pytest.raises(BadInput, match="cannot be opened: no such file"):
        read_file(tmp_path / "absent.csv", Options(**options))
