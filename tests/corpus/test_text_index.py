"""A search finds the same rows whatever state its index is in, and the index keeps no text that is gone."""

import csv
import random

import pytest
from django.db import connection
from django.db.models import Q

from annotations.actions.queues import create_queue
from annotations.queries.grid import GridWork
from seal_platform.corpus.actions import indexing
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.corpus.actions.deletion import delete_dataset
from seal_platform.corpus.actions.erasure import erase_item
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.index_parts import TABLE_PREFIX, IndexPart
from seal_platform.corpus.queries import search
from seal_platform.corpus.queries.matching import MatchingRows
from seal_platform.corpus.queries.rows import RowFilter, filter_rows
from seal_platform.corpus.text_index import engine, sqlite
from seal_platform.jobs import turns
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.models import Job
from seal_platform.jobs.sweeping import Sweep, SweepParams, sweep
from seal_platform.operations import doctor
from seal_platform.operations.backups import write_backup
from seal_platform.operations.doctor import CHECKS, Caution
from seal_platform.operations.restoring import restore
from seal_platform.projects.actions.projects import delete_project
from tests.support.connections import beside
from tests.support.site import make_version, run_jobs

# Letters whose case is odd, the syntax of LIKE and FTS5, and characters of one to four bytes.
PIECES = [
    *"aAbikKs  %_\\\"'*^:-(\n",
    *"éÉßẞſİı\u212aσςΣǅдДﬁ語😀\u0301\uffff",
    "AND",
    " OR ",
    "NEAR",
    "the ",
    "[erased]",
]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(search, "FEWEST_INDEXED", 6)
    monkeypatch.setattr(search, "PARTS_AT_ONCE", 2)
    monkeypatch.setattr(engine(), "PART_CHARACTERS", 1000)
    monkeypatch.setattr(sqlite, "BATCH_CHARACTERS", 300)


@pytest.fixture
def committed(transactional_db):
    """Django empties only the tables that it knows."""
    yield
    for table in tables():
        with connection.cursor() as cursor:
            cursor.execute(f"DROP TABLE {table}")


def tables():
    names = connection.introspection.table_names()
    return {name for name in names if name.removeprefix(TABLE_PREFIX).isdecimal()}


def reviews(count, first=0):
    return [(f"Review {number} of the {['pizza', 'Café'][number % 2]}", None) for number in range(first, first + count)]


def indexed(project, rows):
    version = make_version(project, rows)
    run_jobs()
    assert not search.gaps(version, [part for part in search.parts_for(version) if part.ready])
    return version


def assert_same_rows(version, phrases):
    for phrase in phrases:
        rows = version.rows.order_by("position").values_list("position", flat=True)
        read = list(rows.filter(search._by_reading(phrase, version.has_pairs)))
        assert list(MatchingRows(version, RowFilter(q=phrase)).positions) == read, phrase
        assert [row.position for row in filter_rows(version, RowFilter(q=phrase))] == read, phrase


def found(version, phrase):
    return search.positions_with(phrase, version).tolist()


@pytest.mark.parametrize("has_pairs", [False, True])
def test_any_phrase_finds_the_same_rows_before_during_and_after_the_build(project, has_pairs):
    chance = random.Random(has_pairs)

    def text():
        return "".join(chance.choices(PIECES[: chance.choice([19, None])], k=chance.choice([1, 2, 12, 60])))

    rows = [NewRow(text(), None, text() if has_pairs else "") for _ in range(60)]
    version = make_version(project, [*rows, rows[0]])

    def phrase():
        row = chance.choice(rows)
        whole = chance.choice([row.text, row.text_pair, row.text[-2:] + row.text_pair, text()]) or row.text
        start = chance.randrange(len(whole))
        part = whole[start : start + chance.choice([1, 2, 3, 3, 4, 6, 50])]
        return chance.choice([str, str.upper, str.lower, str.swapcase, str.casefold])(part)

    indexing.build_index(lambda: assert_same_rows(version, [phrase(), phrase()]))
    assert IndexPart.objects.count() > 2
    phrases = [phrase() for _ in range(150)]
    assert_same_rows(version, phrases)
    assert all(
        search.positions_with(each, version) is not None for each in phrases if len(each) > 2 and each[-1] != " "
    )


def test_each_spelling_that_counts_as_the_same_letter_is_found(project):
    spellings = ["ski é", "SKİ É", "ſkı é", "s\u212ai é", "οδος", "ΟΔΟΣ", "οδοσα", "straße", "STRAẞE", "STRASSE"]
    long = "a sentence that goes on for more than forty letters, and then "
    version = indexed(project, [(text, None) for text in [*spellings, f"{long}ends", f"{long}stops"]])
    assert_same_rows(
        version, [*spellings, "ski", "SKI ", "goes on", " goes", "goeson", "oes o", "s  on", "sse", f"{long}ENDS"]
    )


def test_other_filters_the_order_and_the_grid_use_the_index(owner, project, monkeypatch):
    version = indexed(project, [(text, "positive" if "1" in text else None) for text, _ in reviews(12)])
    work = GridWork(owner, create_queue(owner, project, "Queue", version=version, grid=True))
    assert len(work.candidates(0, "11")) == 1
    with monkeypatch.context() as patch:
        patch.setattr(search, "_by_reading", lambda *_: Q(pk=None))
        assert MatchingRows(version, RowFilter(q="PIZZA", sort="-row")).positions == [10, 8, 6, 4, 2, 0]
        assert MatchingRows(version, RowFilter(q="pizza", label="positive")).positions == [10]
        assert len(work.candidates(0, "pizza review")) == 6
    monkeypatch.setattr(search, "COMMON", 2)
    assert len(work.candidates(0, "pizza review")) == 6


def test_appended_rows_are_found_at_once_and_only_they_are_indexed(owner, project, tmp_path):
    def store(rows, **options):
        with (tmp_path / "rows.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *((text, "positive") for text, _ in rows)])
        return import_path(owner, tmp_path / "rows.csv", project=project, run_hooks=False, **options)

    versions = [store(reviews(30))]
    run_jobs()
    first = IndexPart.objects.get(start=0)
    for count in range(30, 36, 2):
        versions.append(store(reviews(2, count), dataset=versions[0].dataset, append=True))
        assert found(versions[-1], f"review {count} of") == [count]
        run_jobs()
    assert [part.version for part in IndexPart.objects.order_by("start")] == [versions[0], versions[0], versions[3]]
    assert first.table in tables() == {part.table for part in IndexPart.objects.all()}
    for version in versions:
        assert_same_rows(version, ["pizza", "CAFÉ", "review 3"])

    replacement = store(reviews(8, 100), dataset=versions[0].dataset)
    run_jobs()
    assert tables() == {replacement.index_parts.get().table}
    assert_same_rows(versions[0], ["pizza"])


def test_a_build_gives_way_to_other_jobs_and_the_sweeper_takes_up_one_that_stopped(project, monkeypatch):
    version = make_version(project, reviews(40))
    Job.objects.filter(pk=enqueue(SweepParams(), None, None, "Another").pk).update(lane="background")
    monkeypatch.setattr(turns, "TURN_SECONDS", -1)
    run_jobs()
    # The sweep gives way in its turn.
    assert list(Job.objects.order_by("pk").values_list("kind", flat=True)) == ["index-texts", "sweep"] * 2

    # As on a site that has been upgraded.
    IndexPart.objects.all().delete()
    assert CHECKS["search"]().startswith("40 rows wait")
    sweep(Sweep())
    run_jobs()
    assert (found(version, "review 39"), CHECKS["search"]()) == ([39], "Every large dataset is indexed.")


@pytest.mark.parametrize("while_building", [False, True])
def test_an_erased_text_leaves_the_index_at_once(committed, owner, project, while_building):
    version = make_version(project, [("Call 語鬱龘 on 555 0199", None), *reviews(40)])
    item, steps = version.rows.get(position=0).item, iter(range(1000))

    def erase():
        holding = IndexPart.objects.get(start=0).table
        erase_item(owner, item)
        assert holding not in tables()
        assert_same_rows(version, ["555 0199", "語鬱龘", "erased", "pizza"])

    if while_building:
        indexing.build_index(lambda: erase() if next(steps) == 1 else None)
    else:
        run_jobs()
        assert found(version, "語鬱龘") == [0]
        erase()
    run_jobs()
    assert (found(version, "555 0199"), found(version, "erased"), indexing.unindexed_rows()) == ([], [0], 0)


def test_the_index_of_a_deleted_dataset_or_project_is_swept_up(committed, owner, project):
    gone, kept = indexed(project, reviews(10)), indexed(project, reviews(10, 5))
    delete_dataset(owner, gone.dataset)
    sweep(Sweep())
    assert (tables(), found(kept, "review 5")) == ({kept.index_parts.get().table}, [0])
    delete_project(owner, project)
    sweep(Sweep())
    assert not [name for name in connection.introspection.table_names() if name.startswith(TABLE_PREFIX)]


def test_a_command_that_deletes_leaves_no_index_for_the_sweeper(committed, owner, project):
    gone, kept = indexed(project, reviews(10)), indexed(project, reviews(10, 5))
    delete_dataset(owner, gone.dataset, wait=True)
    assert tables() == {kept.index_parts.get().table}
    delete_project(owner, project, wait=True)
    assert not tables()


def test_the_index_leaves_the_last_of_the_disk_to_peoples_saves(project, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL's disk cannot be seen from here.")
    version = make_version(project, reviews(40))
    with monkeypatch.context() as patch:
        indexing.build_index(lambda: patch.setattr(sqlite, "SPARE_BYTES", 2**70))
        assert version.index_parts.get().ready
        with pytest.raises(Caution, match="Make room"):
            CHECKS["search"]()
    sweep(Sweep())
    run_jobs()
    assert not indexing.unindexed_rows()


def test_an_index_that_another_connection_builds_is_not_taken_for_damage(committed, project):
    """From SQLite 3.44 on, checking the whole file reads each index, by what this connection last knew of it."""
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite's file is checked.")
    make_version(project, reviews(20))
    part = indexing._next_part(DatasetVersion.objects.get())
    while beside(lambda: sqlite.advance(part))():
        assert doctor._damage() == ""


def test_a_restore_drops_the_index_and_builds_it_again(committed, project, tmp_path):
    version = indexed(project, reviews(10))
    assert not [table for table in write_backup(tmp_path / "site.zip")["rows"] if "index" in table or "texts" in table]
    indexed(project, reviews(10, 50))
    restore(tmp_path / "site.zip", replace=True)
    assert not tables()
    assert_same_rows(version, ["pizza"])
    run_jobs()
    assert found(DatasetVersion.objects.get(), "review 5") == [5]


def test_a_search_that_loses_a_part_reads_the_texts(project):
    version = indexed(project, reviews(40))
    engine().drop(IndexPart.objects.get(start=0).table)
    assert_same_rows(version, ["pizza"])


def test_a_database_that_cannot_index_says_why_and_still_searches(project, monkeypatch, request):
    version = make_version(project, reviews(10))
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; DROP EXTENSION IF EXISTS pg_trgm; CREATE ROLE lowly")
            cursor.execute("GRANT ALL ON ALL TABLES IN SCHEMA public TO lowly; SET LOCAL ROLE lowly")
        else:
            monkeypatch.setattr(sqlite, "FTS5", "no_such_module(text)")
            sqlite._has_fts5.cache_clear()
            request.addfinalizer(sqlite._has_fts5.cache_clear)
    run_jobs()
    indexing.mend_index()
    assert (Job.objects.count(), tables()) == (1, set())
    assert_same_rows(version, ["pizza"])
    with pytest.raises(Caution, match=r"CREATE EXTENSION pg_trgm|without FTS5"):
        CHECKS["search"]()
