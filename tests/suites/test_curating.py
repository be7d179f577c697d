import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotations.actions.queues import create_queue
from seal_platform.corpus.actions.datasets import NewRow
from seal_platform.errors import BadInput, NotAllowed
from seal_platform.jobs.models import Artifact
from seal_platform.projects.actions.projects import create_project, delete_project
from seal_runner.suite import Case, Test
from suites.actions.cases import drop_duplicates, pin_cases, put_test, remove_cases, store_cases
from suites.actions.corrections import update_cases
from suites.actions.curating import add_sources, start_suite
from suites.actions.suites import create_suite, delete_suite, update_suite, update_test
from suites.actions.training import start_overlap_check
from suites.actions.versions import freeze
from suites.models.suites import Suite
from suites.queries.corrections import corrections_in
from suites.queries.sources import of_queue, of_reviewed, of_selection
from suites.queries.versions import load_baseline, load_version
from tests.support.queues import work
from tests.support.site import make_version, run_jobs
from tests.support.suites import GOLD, TEXTS, decide, expectations, make_data, make_run, make_suite, select, unpack


def test_only_reviewed_items_go_in_unless_asked_for(owner, project):
    source = of_selection(select(make_data(project), range(5)))
    decide(project, {TEXTS[0]: ["negative", "positive"], TEXTS[1]: "ambiguous", TEXTS[2]: "excluded"})
    added = start_suite(owner, project, "Reviews", [source])
    assert expectations(added.suite) == {TEXTS[0]: ["negative", "positive"]}
    assert added.left_out == {"unreviewed": 2, "ambiguous": 1, "excluded": 1}

    more = add_sources(owner, added.suite, [source], include=["unreviewed", "excluded"])
    assert (more.cases, more.left_out["already in the suite"]) == (3, 1)
    assert expectations(added.suite)[TEXTS[4]] == ["positive"]
    assert [test.name for test in added.suite.tests.all()] == ["negation"]
    assert not corrections_in(added.suite)


def test_with_nothing_reviewed_no_suite_is_left_behind(owner, project):
    with pytest.raises(BadInput, match=r"3 unreviewed\. Review them in a queue first"):
        start_suite(owner, project, "Reviews", [of_selection(select(make_data(project), range(3)))])
    assert not Suite.objects.exists()


def test_a_case_keeps_its_slice_votes_and_decision_but_no_email(owner, project, member, tmp_path):
    selection = select(make_data(project), range(2))
    queue = create_queue(owner, project, "For ann@example.com", selection=selection, answers_per_item=2)
    work(member(project), queue, ["negative", "negative"])
    work(member(project), queue, ["negative", "positive"])
    decide(project, {TEXTS[0]: "negative", TEXTS[1]: "ambiguous"})
    version = freeze(owner, start_suite(owner, project, "Reviews", [of_queue(queue)], include=["ambiguous"]).suite)

    agreed, split = load_version(version).cases
    assert agreed.source["from"] == "Slice “negation”, in the queue “For …”"
    assert (agreed.source["votes"], agreed.source["decision"]) == ([{"labels": ["negative"], "count": 2}], "labelled")
    assert split.expect == ("negative", "positive")
    folder = unpack(version, tmp_path)
    assert "50% on 2 cases" in (folder / "README.md").read_text("utf-8")
    assert not any(b"@example.com" in path.read_bytes() for path in folder.rglob("*.*"))


def test_duplicates_are_dropped_on_the_way_in_or_later(owner, project):
    rows = [("So good", "positive"), ("so  GOOD", "positive"), ("So good?", "positive"), ("so good", "negative")]
    version = make_version(project, rows)
    decide(project, dict(rows))
    suite = start_suite(owner, project, "Reviews", [of_reviewed(project)]).suite
    assert list(expectations(suite)) == ["So good", "So good?", "so good"]

    add_sources(owner, suite, [of_selection(select(version, [1]))], keep_duplicates=True, pinned=True)
    assert drop_duplicates(owner, suite) == 1
    assert list(expectations(suite)) == ["So good?", "so good", "so  GOOD"]


def test_a_gold_change_marks_the_suite_until_it_is_updated(owner, project):
    suite = make_suite(project)
    first = freeze(owner, suite)
    pin_cases(owner, suite, suite.cases)
    decide(project, {TEXTS[0]: "positive", TEXTS[1]: "excluded", TEXTS[2]: GOLD[TEXTS[2]]})
    assert [each.case.inputs[0] for each in corrections_in(suite)] == TEXTS[:2]

    assert update_cases(owner, suite) == (1, 1)
    assert not corrections_in(suite)
    assert load_version(first).cases[0].expect == ("negative",)
    second = freeze(owner, suite)
    relabelled = load_version(second).cases[0]
    assert (relabelled.expect, relabelled.pinned) == (("positive",), True)
    assert load_baseline(second).statuses[relabelled.id] == "fail"


def test_updating_merges_an_item_that_a_test_holds_with_its_old_and_its_new_label(owner, project):
    suite = make_suite(project)
    decide(project, {TEXTS[0]: "positive"})
    old = suite.cases.first()
    store_cases(
        old.test,
        [type(old)(item=old.item, gold_status="labelled", inputs=old.inputs, expect=["positive"], pinned=True)],
    )
    assert update_cases(owner, suite) == (1, 0)
    assert [(case.expect, case.pinned) for case in suite.cases if case.inputs == TEXTS[:1]] == [(["positive"], True)]


def test_multi_label_pairs_are_matched_exactly(owner):
    project = create_project(owner, "Emotions", "multi", ["joy", "pride"])
    version = make_version(project, [NewRow(text, ["joy"], "reply") for text in ("both", "neither")])
    make_run(version, [[0.9, 0.2], [0.1, 0.3]], multi_label=True)
    decide(project, {"both": ["joy", "pride"], "neither": []})
    frozen = freeze(owner, start_suite(owner, project, "Emotions", [of_reviewed(project)]).suite)
    suite = load_version(frozen)
    assert (suite.task, suite.tests[0].match, suite.cases[0].inputs) == ("pairs", "exact", (("both", "reply"),))
    assert [load_baseline(frozen).statuses[case.id] for case in suite.cases] == ["fail", "pass"]


def test_overlap_with_a_training_file_covers_later_cases_too(owner, project):
    suite = make_suite(project)
    upload = SimpleUploadedFile("train.csv", b"text,label\nthe soup was not good .,0\nNew one,1\nOther,1\n")
    start_overlap_check(owner, suite, file=upload)
    run_jobs()
    suite.refresh_from_db()
    put_test(owner, suite, Test("made"), [Case("", "", ("new one!",), ("positive",))])
    assert [case.inputs[0] for case in suite.cases.filter(in_training=True)] == [TEXTS[0], "new one!"]
    assert Artifact.objects.filter(name="train.csv").count() == 1

    start_overlap_check(owner, suite, dataset=project.datasets.get())
    run_jobs()
    assert [case.inputs[0] for case in suite.cases.filter(in_training=True)] == TEXTS


def test_a_generated_test_is_replaced_in_place(owner, project):
    suite = create_suite(owner, project, "Generated")
    cases = [Case("", "", (text,), ("positive",)) for text in ("a", "b", "a")]
    test = put_test(owner, suite, Test("made"), cases)
    kept = suite.cases.first()
    pin_cases(owner, suite, [kept])
    put_test(owner, suite, Test("renamed"), cases[:1], replacing=test)
    assert [(case.key, case.pinned) for case in suite.cases] == [(kept.key, True)]
    put_test(owner, suite, Test("renamed"), [Case("", "", ("a",), ("negative",))], replacing=test)
    assert suite.cases.get().key != kept.key
    with pytest.raises(BadInput, match="already has a test"):
        put_test(owner, suite, Test("renamed"), cases)


def test_a_viewer_changes_nothing(project, member):
    suite, viewer = make_suite(project), member(project, "viewer")
    for change in [
        lambda: freeze(viewer, suite),
        lambda: update_suite(viewer, suite, gate_rule="any-new"),
        lambda: update_test(viewer, suite.tests.first(), max_failure_rate=1),
        lambda: remove_cases(viewer, suite, suite.cases),
        lambda: delete_suite(member(project, "reviewer"), suite),
    ]:
        with pytest.raises(NotAllowed):
            change()


def test_deleting_takes_the_files_along(owner, project):
    suite = make_suite(project)
    before = Artifact.objects.count()
    freeze(owner, suite)
    delete_suite(owner, suite)
    assert Artifact.objects.count() == before
    freeze(owner, start_suite(owner, project, "Again", [of_reviewed(project)]).suite)
    delete_project(owner, project)
    assert not Suite.objects.exists()
