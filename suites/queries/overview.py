"""Suites and their tests with the counts that lists show."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce

from seal_platform.errors import BadInput
from seal_platform.projects.models import Project
from seal_runner.judge import FAIL
from suites.export.differences import Differences
from suites.models.suites import Case, Removed, Suite, SuiteTest
from suites.models.versions import SuiteVersion
from suites.queries.baselines import baseline_for
from suites.queries.corrections import Correction, corrections, corrections_in
from suites.queries.drafts import load_draft
from suites.queries.versions import changes_since, load_baseline, load_version

CASE_FILTERS = {
    "pinned": "Pinned",
    "out-of-date": "Out of date",
    "in-training": "In the training data",
    "removed": "Removed by hand",
}


def _count(cases: QuerySet[Case], by: str) -> Coalesce:
    counted = cases.filter(**{by: OuterRef("pk")}).order_by().values(by).annotate(number=Count("pk"))
    return Coalesce(Subquery(counted.values("number")), 0)


def suites_of(project: Project) -> QuerySet[Suite]:
    """With `case_count` and `latest_version`, a number."""
    return project.suites.annotate(
        case_count=_count(Case.objects.all(), "test__suite"),
        latest_version=Subquery(SuiteVersion.objects.filter(suite=OuterRef("pk")).values("number")[:1]),
    )


def suites_in_use(project: Project) -> list[Any]:
    """Those of `suites_of` that have cases, in their draft or in a version that CI may still be running."""
    return list(suites_of(project).filter(Q(case_count__gt=0) | Q(latest_version__isnull=False)))


def with_out_of_date(suites: QuerySet[Suite], due: Iterable[Correction]) -> QuerySet[Suite]:
    return suites.annotate(out_of_date=_by_id(Counter(correction.case.test.suite_id for correction in due)))


def tests_of(suite: Suite) -> QuerySet[SuiteTest]:
    """With `case_count`, `pinned_count`, `out_of_date`, `in_training` and `removed_count`."""
    return suite.tests.annotate(
        case_count=_count(Case.objects.all(), "test"),
        pinned_count=_count(Case.objects.filter(pinned=True), "test"),
        out_of_date=_by_id(Counter(correction.case.test_id for correction in corrections_in(suite))),
        in_training=_count(Case.objects.filter(in_training=True), "test"),
        removed_count=_count(Case.stored.filter(removed=Removed.BY_HAND), "test"),
    )


def _by_id(counts: Counter[int]) -> models.Case:
    return models.Case(*(When(pk=pk, then=count) for pk, count in counts.items()), default=0)


def filter_cases(suite: Suite, show: str, test: SuiteTest | None = None) -> QuerySet[Case]:
    """The cases of the suite or of one test, under one of CASE_FILTERS or none."""
    if show and show not in CASE_FILTERS:
        raise BadInput(f"“{show}” is not a filter. Choose from: {', '.join(CASE_FILTERS)}.")
    cases = suite.stored_cases.filter(test=test) if test else suite.stored_cases
    if show == "out-of-date":
        # Written out, since there can be more ids than a query may have parameters.
        ids = ",".join(str(correction.case.pk) for correction in corrections(suite.project, cases))
        return cases.filter(pk__in=RawSQL(ids, [])) if ids else cases.none()
    wanted = {"pinned": Q(pinned=True), "in-training": Q(in_training=True)}.get(show, Q())
    return cases.filter(wanted, removed=Removed.BY_HAND if show == "removed" else "")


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


def baseline_tallies(version: SuiteVersion, tests: Iterable[SuiteTest]) -> dict[int, BaselineTally]:
    """By the id of the draft's test. They count the version's own cases, since a relabelled one has another id."""
    if (baseline := load_baseline(version)) is None:
        return {}
    ids = {test.name: test.pk for test in tests} | version.test_ids
    tallies: dict[int, BaselineTally] = {}
    for case in load_version(version).cases:
        if case.test in ids:
            tally = tallies.setdefault(ids[case.test], BaselineTally())
            tally.seen += case.id in baseline.statuses
            tally.failures += baseline.statuses.get(case.id) == FAIL
    return tallies
