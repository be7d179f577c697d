import errno
import threading
from contextlib import closing

import pytest
from django.db import connection

from seal_platform.corpus.actions import datasets
from seal_platform.corpus.actions.datasets import NewRow, append_rows, begin_version
from seal_platform.corpus.actions.deletion import delete_dataset, discard_version
from seal_platform.corpus.actions.gold import decide, revert
from seal_platform.corpus.actions.selections import create_selection, picks_at
from seal_platform.corpus.queries.rows import RowFilter, filter_rows
from seal_platform.corpus.queries.tables import gold_revision, load_table
from seal_platform.corpus.readers import Options, read_file, spool
from seal_platform.errors import BadInput, Conflict, NotAllowed
from tests.support.connections import beside
from tests.support.site import make_version

ROWS = [
    NewRow("Great soup, 100% recommended", ["positive"], metadata={"2024": "yes", 'a "b".c': "x"}),
    NewRow("ОТЛИЧНЫЙ суп", ["Positive"], metadata={"2024": "no"}),
    NewRow("Cold soup", ["negative", "rude"], text_pair="And a long wait"),
    NewRow("007", None),
    NewRow("NA", []),
    NewRow("007", ["negative"]),
]


@pytest.fixture
def version(project):
    return make_version(project, ROWS)


def test_rows_come_back_as_they_went_in(version, project):
    table = load_table(version)
    assert table.inputs[2:5] == [("Cold soup", "And a long wait"), "007", "NA"]
    assert table.given == [row.labels for row in ROWS]
    assert table.metadata == [row.metadata for row in ROWS]
    assert table.item_ids[3] == table.item_ids[5]
    assert project.label_names() == ["negative", "positive", "Positive", "rude"]
    assert (version.row_count, version.unlabelled_count, version.label_counts["negative"]) == (6, 1, 2)


@pytest.mark.parametrize(
    ("wanted", "positions"),
    [
        ({"q": "SOUP"}, [0, 2]),
        ({"q": "отличный"}, [1]),
        ({"q": "%"}, [0]),
        ({"q": "long wait"}, [2]),
        ({"label": "positive"}, [0]),
        ({"label": "negative", "q": "soup"}, [2]),
        ({"status": "unlabelled"}, [3]),
        ({"column": "2024", "value": "no"}, [1]),
        ({"column": 'a "b".c', "value": "x"}, [0]),
    ],
)
def test_filters(version, wanted, positions):
    assert [row.position for row in filter_rows(version, RowFilter(**wanted))] == positions


def test_gold_overrides_the_file_survives_a_reimport_and_can_be_reverted(version, project, owner):
    item = version.rows.get(position=0).item
    first = decide(owner, item, "labelled", ["positive", "negative"])
    second = decide(owner, item, "excluded")
    again = make_version(project, ROWS)
    assert load_table(again).scored_labels[0] is None
    with pytest.raises(Conflict):
        revert(owner, first)
    revert(owner, second)
    assert load_table(again).labels[0] == ["negative", "positive"]
    assert [row.position for row in filter_rows(again, RowFilter(status="corrected"))] == [0]
    assert item.decisions.count() == 3
    assert gold_revision(project) == item.decisions.first().pk


def test_a_decision_needs_the_role_and_a_known_label(version, project, owner, member):
    item = version.rows.first().item
    with pytest.raises(NotAllowed):
        decide(member(project, "viewer"), item, "excluded")
    with pytest.raises(BadInput, match="“great” is not a label"):
        decide(owner, item, "labelled", ["great"])


def test_a_discarded_import_leaves_only_what_was_there(version, project, owner):
    items_before = set(project.items.values_list("pk", flat=True))
    draft = begin_version(owner, project, "Draft")
    append_rows(draft, 0, [NewRow("007", ["new label"]), NewRow("Never seen")])
    discard_version(draft)
    assert set(project.items.values_list("pk", flat=True)) == items_before
    assert project.datasets.count() == 1
    assert "new label" not in project.label_names()


def test_deleting_a_dataset_keeps_the_items_that_people_worked_on(version, project, owner):
    decide(owner, version.rows.get(position=0).item, "ambiguous")
    delete_dataset(owner, version.dataset)
    assert [item.text for item in project.items.all()] == [ROWS[0].text]


def test_a_selection_keeps_its_order_and_holds_an_item_once(version, project, owner):
    selection = create_selection(owner, project, "Some", "lasso", picks_at(version, [5, 2, 3]), version=version)
    assert [(entry.item.text, entry.given) for entry in selection.entries.all()] == [
        ("007", ["negative"]),
        ("Cold soup", ["negative", "rude"]),
    ]
    with pytest.raises(BadInput, match="no row 6"):
        picks_at(version, [6])


def test_a_large_batch_keeps_odd_values_and_can_be_stored_again(owner, project):
    """On PostgreSQL it goes through COPY, which has escapes of its own and cannot skip a row."""
    odd = ["\\N", "\\.", "a\tb\r\nc", "100%s ?", "'\"\\", "😀"]
    rows = [NewRow(f"{text}{n or ''}", [], text, {text: [text, None]}) for n in range(25) for text in odd]
    version = begin_version(owner, project, "Odd")
    first = append_rows(version, 0, rows[:80])
    again = append_rows(version, 0, [*rows, rows[0]], all_new=True)
    assert (again[:80], again[-1], again[:-1]) == (first, first[0], sorted(set(again)))
    stored = version.rows.order_by("position").values_list("item__text", "labels", "item__text_pair", "metadata")
    assert [NewRow(*row) for row in stored] == [*rows, rows[0]]


def test_two_imports_of_the_same_texts_in_opposite_orders_both_finish(transactional_db, owner, project, monkeypatch):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has one writer at a time.")
    both, stored = threading.Barrier(2, timeout=60), set()

    def one_at_a_time(texts):
        for text in texts:
            yield [text]
            if text not in stored:
                stored.add(text)
                both.wait()

    def start(texts):
        version = begin_version(owner, project, texts)
        return beside(lambda: append_rows(version, 0, [NewRow(text) for text in texts]))

    monkeypatch.setattr(datasets, "batched", one_at_a_time)
    first, second = start("ab"), start("ba")
    assert first() == second()[::-1]


def test_a_reading_that_is_stopped_gives_back_its_disk_at_once(tmp_path, monkeypatch):
    discarded = []
    monkeypatch.setattr(spool, "_discard", lambda file: discarded.append(file.close()))
    (tmp_path / "rows.csv").write_text("text,label\nGood,positive\n,negative\nBad,negative\n")
    # The error is kept, and with it all that its traceback holds.
    with pytest.raises(BadInput) as refusal:
        read_file(tmp_path / "rows.csv", Options(strict=True))
    assert len(discarded) == 1, refusal


def test_a_file_is_parsed_again_if_its_rows_cannot_be_kept(tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "rows.csv"
    path.write_text("text,label\n" + "".join(f"Review {number} é,positive\n" for number in range(250)), "utf-8")
    with closing(read_file(path)) as reading:
        kept = list(reading.records())
        assert list(zip(reading.records(), reading.records(), strict=True)) == list(zip(kept, kept, strict=True))
    monkeypatch.setattr("tempfile.SpooledTemporaryFile.write", full)
    with closing(read_file(path)) as reading:
        assert (len(kept), list(reading.records())) == (250, kept)
