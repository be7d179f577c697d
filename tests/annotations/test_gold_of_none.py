"""The gold label "none of these", wherever gold labels go."""

import pytest

from analysis.actions.analyses import refresh
from annotations.actions.queues import create_queue
from annotations.actions.verdicts import give_verdict
from annotations.queries.board import board
from seal_platform.corpus.actions.gold import decide
from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.queries.tables import load_table
from seal_platform.corpus.writers.formats import FORMATS
from suites.actions.curating import start_suite
from suites.queries.sources import of_selection
from tests.corpus.test_exports import again
from tests.support.clusters import topic_analysis
from tests.support.files import write
from tests.support.gold import Lead
from tests.support.queues import make_queue, work
from tests.support.site import make_version, run_jobs
from tests.support.suites import GOLD, TEXTS, expectations, make_suite, select


def fits_no_label(owner, item):
    decide(owner, item, "labelled", [])


def test_the_row_leaves_every_score_and_its_pages_open(owner, project):
    lead, analysis = Lead(owner), topic_analysis(project, 60)
    version = analysis.version
    row = version.rows.get(position=0)
    fits_no_label(owner, row.item)
    pages = [analysis.get_absolute_url(), version.get_absolute_url(), row.item.get_absolute_url()]
    assert {lead.browser.get(page, follow=True).status_code for page in pages} == {200}
    refresh(owner, analysis)
    run_jobs()
    analysis.refresh_from_db()
    assert analysis.scores["scored"] == 59
    assert {lead.browser.get(page, follow=True).status_code for page in pages} == {200}
    assert lead.get(f"datasets/{version.dataset_id}/scoreboard", rows="all")["rows"] == 59
    assert '<span class="chip blank">none</span>' in lead.page(pages[1])


def test_its_case_leaves_a_suite_and_no_new_suite_takes_it(owner, project):
    lead, suite = Lead(owner), make_suite(project)
    item = project.items.get(text=TEXTS[0])
    fits_no_label(owner, item)
    assert lead.get(f"suites/{suite.pk}")["out_of_date"] == 1
    assert lead.post(f"suites/{suite.pk}/versions", update=True)["case_count"] == len(GOLD) - 1
    plan = start_suite(owner, project, "New", [of_selection(select(item.rows.get().version, [0, 1]))])
    assert list(expectations(plan.suite)) == [TEXTS[1]]


@pytest.mark.parametrize("form", FORMATS)
def test_it_comes_back_from_an_export_as_none_and_not_as_no_label(owner, tmp_path, form):
    content = "review,stars\nlovely soup,good\ncold soup,bad\nbuy watches,good\nnot read yet,\n"
    version = import_path(owner, write(tmp_path, content), run_hooks=False)
    fits_no_label(owner, version.project.items.get(text="buy watches"))
    for content in "rows", "corrected":
        copy = again(owner, version, tmp_path, form, content=content)
        assert (load_table(copy).labels, copy.project.mode) == ([["good"], ["bad"], [], None], "single")
    decide(owner, version.project.items.get(text="cold soup"), "labelled", ["good"])
    assert load_table(again(owner, version, tmp_path, form, content="gold")).labels == [["good"], []]


def test_a_reviewer_can_keep_it(owner, project):
    version = make_version(project, [("buy watches", "positive")])
    fits_no_label(owner, project.items.get())
    queue = create_queue(owner, project, "Check", version=version, kind="verdict", answers_per_item=1)
    give_verdict(owner, queue.tasks.get(), "keep")
    assert (Lead(owner).outcomes(queue), Lead(owner).to_settle(queue)) == ({"keep": 1}, [])


def test_as_a_hidden_check_only_none_passes(owner, project, member):
    fits_no_label(owner, make_version(project, [("buy watches", None)]).rows.get().item)
    queue = make_queue(project, 4, checks=1, answers_per_item=2)
    work(member(project), queue, [[]] * 5)
    work(member(project), queue, ["positive"] * 5)
    assert [(person.checks_right, person.checks) for person in board(queue).people] == [(1, 1), (0, 1)]
