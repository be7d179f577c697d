"""Suites and their tests with the counts that lists show."""

from dataclasses import dataclass

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from seal_platform.errors import BadInput
from seal_platform.projects.models import Project
from seal_runner.judge import FAIL
from suites.export.differences import Differences
from suites.models.results import SuiteResult
from suites.models.suites import Case, Suite, SuiteTest
from suites.models.versions import SuiteVersion
from suites.queries.baselines import baseline_for
from suites.queries.drafts import OUT_OF_DATE, load_draft
from suites.queries.versions import changes_since

CASE_FILTERS = {
    "pinned": ("Pinned", Q(pinned=True)),
    "out-of-date": ("Out of date", OUT_OF_DATE),
    "in-training": ("In the training data", Q(in_training=True)),
}


def _count(cases: QuerySet[Case], by: str) -> Coalesce:
    counted = cases.filter(**{by: OuterRef("pk")}).order_by().values(by).annotate(number=Count("pk"))
    return Coalesce(Subquery(counted.values("number")), 0)


def suites_of(project: Project) -> QuerySet[Suite]:
    """With `case_count`, `out_of_date`, `latest_version` (a number) and `latest_result_id`."""
    return project.suites.annotate(
        case_count=_count(Case.objects.all(), "test__suite"),
        out_of_date=_count(Case.objects.filter(OUT_OF_DATE), "test__suite"),
        latest_version=Subquery(SuiteVersion.objects.filter(suite=OuterRef("pk")).values("number")[:1]),
        latest_result_id=Subquery(SuiteResult.objects.filter(version__suite=OuterRef("pk")).values("pk")[:1]),
    )


def tests_of(suite: Suite) -> QuerySet[SuiteTest]:
    """With `case_count`, `pinned_count`, `out_of_date` and `in_training`."""
    return suite.tests.annotate(
        case_count=_count(Case.objects.all(), "test"),
        pinned_count=_count(Case.objects.filter(pinned=True), "test"),
        out_of_date=_count(Case.objects.filter(OUT_OF_DATE), "test"),
        in_training=_count(Case.objects.filter(in_training=True), "test"),
    )


def filter_cases(cases: QuerySet[Case], show: str) -> QuerySet[Case]:
    if show and show not in CASE_FILTERS:
        raise BadInput(f"“{show}” is not a filter. Choose from: {', '.join(CASE_FILTERS)}.")
    return cases.filter(CASE_FILTERS[show][1]) if show else cases


def draft_changes(suite: Suite) -> Differences:
    """What freezing now would change."""
    draft = load_draft(suite)
    return changes_since(suite.versions.first(), draft, baseline_for(suite, draft).baseline)


@dataclass
class BaselineTally:
    """Of one test's cases, how many the baseline has seen and how many of those it fails."""

    seen: int = 0
    failures: int = 0

    @property
    def rate(self) -> float | None:
        return self.failures / self.seen if self.seen else None


def baseline_tallies(suite: Suite, statuses: dict[str, str]) -> dict[int, BaselineTally]:
    """By test id."""
    tallies: dict[int, BaselineTally] = {}
    for test_id, key in suite.cases.order_by().values_list("test", "key"):
        tally = tallies.setdefault(test_id, BaselineTally())
        tally.seen += key in statuses
        tally.failures += statuses.get(key) == FAIL
    return tallies
