"""Home and the report speak of every suite, and not only of the newest build."""

import pytest

from seal_overview.queries.report import report_of
from seal_runner.suite import Case, Test
from suites.actions.cases import put_test
from suites.actions.suites import create_suite
from tests.support.site import client_for
from tests.support.suites import push


@pytest.fixture
def suite_named(owner, project):
    def make(name, pinned=True):
        suite = create_suite(owner, project, name)
        put_test(owner, suite, Test("made"), [Case("", "", ("Fine.",), ("positive",), pinned=pinned)])
        return suite

    return make


def home(owner, project):
    return client_for(owner).get(f"/projects/{project.pk}/").context["stages"][-1][2]


def test_failing_suites_are_not_hidden_by_a_later_pass(owner, project, suite_named):
    first, second, third = map(suite_named, ["First", "Second", "Third"])
    for name in "ABC":
        suite_named(name)
    push(owner, first, ["Fine."], branch="main")
    push(owner, second, ["Fine."], branch="main")
    push(owner, second, branch="try-a-fix")
    push(owner, third, branch="feature")
    step = home(owner, project)
    assert step.caption == "cases; 2 suites failing, 1 passed on feature, 3 never run"
    assert step.action == "See what broke"
    assert [(suite.name, suite.passed) for suite in report_of(project).suites] == [
        ("Second", False),
        ("First", False),
        ("Third", True),
    ]
    page = client_for(owner).get(f"/projects/{project.pk}/report/").text
    assert "2 suites failing, 1 passed on feature, 3 never run" in page

    push(owner, second, branch="main")
    assert home(owner, project).caption == "cases; 1 suite failing, 1 passed, 1 passed on feature, 3 never run"


def test_a_build_that_could_not_fail_has_not_passed(owner, project, suite_named):
    suite = suite_named("Open", pinned=False)
    for _ in range(2):
        push(owner, suite, ["Fine."])
    assert home(owner, project).caption == "case, last build had no rule to apply"
    page = client_for(owner).get(f"/projects/{project.pk}/report/").text
    assert "No rule" in page and "✓" not in page
    assert "and it passed" not in client_for(owner).get(f"/projects/{project.pk}/").text

    put_test(owner, suite, Test("held"), [Case("", "", ("Good.",), ("positive",), pinned=True)])
    assert [test["had_rule"] for test in push(owner, suite, ["Fine."]).tests] == [False, True]
    assert "No rule" in client_for(owner).get(suite.get_absolute_url()).text
