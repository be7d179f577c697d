"""Whatever is written comes back unchanged, and whatever is read gives a result or a clear refusal."""

import csv
import io
import json
import random
import signal
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from seal_platform.corpus.readers import Options, read_answers, read_file
from seal_platform.corpus.readers.labels.cells import label_key, tidy
from seal_platform.corpus.writers.formats import FORMATS, Sheet
from seal_platform.errors import BadInput
from tests.corpus.test_reading_formats import SAVED
from tests.corpus.test_reading_layouts import LAYOUTS
from tests.support.files import rows_of, write

AWKWARD = [
    *"=+-@'\",;|#[]{}\\\t\r\n <>&",
    "\r\n",
    "NA",
    "007",
    "1.0",
    "_x0041_",
    "<r>",
    "</r>",
    "\u2028",
    "\x1a",
    "é",
    "😀",
]
pieces = st.sampled_from(AWKWARD) | st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=6
)
anything = st.lists(pieces, min_size=1, max_size=6).map("".join)
texts = anything.filter(str.strip)
label_names = st.lists(anything.map(tidy).filter(bool), min_size=1, max_size=4, unique_by=label_key)


@st.composite
def datasets(draw):
    names = draw(label_names)
    labels = st.none() | st.lists(st.sampled_from(names), unique=True)
    return names, draw(st.lists(st.tuples(texts, labels, anything.filter(str.strip)), min_size=1, max_size=5))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def exported(form, names, rows):
    fields = [{"seal_item": "k", "text": text, "label": labels, "note": note} for text, labels, note in rows]
    several = any(len(labels) != 1 for _, labels, _ in rows if labels is not None)
    return b"".join(FORMATS[form].write(Sheet(["seal_item", "text", "label", "note"], fields, names, several)))


@pytest.mark.parametrize("form", FORMATS)
@given(datasets())
@example((["a|b", "c", "1.0", "c.", "nan"], [("<r>x</r>", ["a|b", "c"], "=1"), ("'=x", ["1.0", "c.", "nan"], "-5")]))
def test_exports_come_back_unchanged(folder, form, dataset):
    names, rows = dataset
    reading = read_file(write(folder, exported(form, names, rows), "export" + FORMATS[form].suffix))
    assert [(record.text, record.labels, record.metadata["note"]) for record in reading.records()] == rows


@given(datasets())
def test_no_exported_cell_can_run_as_a_formula(dataset):
    cells = [
        cell
        for row in csv.reader(io.StringIO(exported("csv", *dataset).decode("utf-8-sig"), newline=""))
        for cell in row
    ]
    assert not [cell for cell in cells if cell.lstrip()[:1] in ("=", "+", "@") or cell[:1] in ("\t", "\r")]
    assert all(cell[1:].replace(".", "").isdigit() for cell in cells if cell.startswith("-"))


def test_a_formula_stays_text_in_a_workbook():
    book = CalamineWorkbook.from_filelike(io.BytesIO(exported("xlsx", ["a"], [("=1+1", ["a"], "007")])))
    assert book.get_sheet_by_index(0).to_python()[1] == ["k", "=1+1", "a", "007"]
    with pytest.raises(BadInput, match="Row 0 of the export has 40,000 characters"):
        exported("xlsx", ["a"], [("x" * 40_000, ["a"], "")])


@pytest.mark.parametrize("separator", ",;\t")
@given(st.lists(texts.filter(lambda text: "\r" not in text), min_size=1, max_size=6))
def test_texts_from_any_csv_writer_are_kept_as_typed(folder, separator, written):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([("text", "label"), *((text, "a") for text in written)])
    assert rows_of(read_file(write(folder, buffer.getvalue()))) == [(text, ["a"]) for text in written]


def read_or_refuse(path):
    with suppress(BadInput):
        reading = read_file(path, Options(known_labels=("a", "b")))
        described = [reading.describe(record) for record in reading.records()]
        assert len(described) == reading.count
        stored = json.dumps([described, reading.report(), reading.warnings], ensure_ascii=False, allow_nan=False)
        assert "\\u0000" not in stored.replace("\\\\", "") and stored.encode()
    with suppress(BadInput):
        read_answers(path)


WORDS = [
    "text",
    "label",
    "annotator",
    "id",
    "p_a",
    "p_b",
    "prediction",
    "scores",
    "embedding",
    "a",
    "b",
    "0",
    "1",
    "0.5",
    "nan",
]
FIELDS = [
    *WORDS,
    "data",
    "annotations",
    "result",
    "fields",
    "responses",
    "answer",
    "_task_hash",
    "paragraphs",
    "seal_item",
    *("messages", "role", "content", "intent", "intents", "examples", "tag", "patterns", "train", "test", "qas"),
]
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from([*WORDS, "\0", "\ud800", "[0.5, 1]"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=5),
    max_leaves=12,
)


@settings(max_examples=150)
@given(
    st.binary(max_size=200)
    | st.lists(st.sampled_from([*WORDS, *AWKWARD, *",,,,,,\n\n\n", "\0"]), max_size=40).map("".join)
    | values.map(json.dumps)
    | st.lists(st.dictionaries(st.sampled_from(FIELDS), values, max_size=6), max_size=3).map(json.dumps),
    st.sampled_from(["data.csv", "data.json", "data.txt"]),
)
def test_arbitrary_content_never_crashes(folder, content, name):
    read_or_refuse(write(folder, content, name))


@settings(max_examples=150)
@given(st.sampled_from(sorted(SAVED | LAYOUTS)), st.floats(0, 1), st.integers(0, 20), st.binary(max_size=4))
def test_a_damaged_file_never_crashes(folder, name, place, cut, noise):
    content = (SAVED | LAYOUTS)[name]
    content = content if isinstance(content, bytes) else content.encode()
    at = int(place * len(content))
    read_or_refuse(write(folder, content[:at] + noise + content[at + cut :], name))


REPEATED = [*" 1a\"',;[(-|@._", "#a ", ',"a', "[a]", '{"a":', "p_", "__label__", '\\"']
PLACES = [
    ("data.txt", "@@x\n" * 7),
    ("data.json", "@@"),
    ("data.csv", "text,label\n@@x,a\nb c,d\n"),
    ("data.csv", "text\t@@x\tlabel\tscores\nb c\t1\t[@@x]\t@@x\n"),
    ("data.yml", "nlu:\n- intent: a\n  examples: |\n    - @@x\n"),
]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer of CPU time")
def test_work_stays_bounded_on_long_repeats(folder):
    """Each takes a small part of a second, and would take minutes if its work grew with the square of its length."""

    def give_up(*_):
        pytest.fail(f"Reading did not end on {content[:60]!r}")

    chance = random.Random(0)
    cases = [(name, place.replace("@@", chance.choice(REPEATED) * 60_000)) for name, place in PLACES * 4]
    earlier = signal.signal(signal.SIGVTALRM, give_up)
    try:
        for name, content in [*cases, ("data.csv", "text,label\n" + 'a","b\n' * 30_000)]:
            signal.setitimer(signal.ITIMER_VIRTUAL, 20)
            with suppress(BadInput):
                assert read_file(write(folder, content, name)).count
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
