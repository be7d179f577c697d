"""Turning reviewed items into cases, and keeping those in step with their gold labels."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from analysis.models.runs import ModelRun
from seal_platform.bulk import batched
from seal_platform.corpus.models.items import GoldStatus, Item
from seal_platform.errors import BadInput
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Mode, Project, User
from seal_runner.suite import CLASSIFICATION, PAIRS, QUESTION_ANSWERING, count_of
from suites.actions.baselines import set_baseline
from suites.actions.cases import case_key, store_cases
from suites.actions.suites import clean_name, create_suite, editing, save_test
from suites.models.suites import Case, Suite, SuiteTest
from suites.queries.baselines import suggested_run
from suites.queries.drafts import out_of_date_cases, sameness
from suites.queries.sources import Source, provenance

# Items with these statuses stay out unless they are asked for.
OPTIONAL = ("unreviewed", "ambiguous", "excluded")


@dataclass
class Added:
    """What came of adding sources. `left_out` counts items by the reason."""

    suite: Suite
    tests: list[SuiteTest] = field(default_factory=list)
    cases: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def explain_left_out(self) -> str:
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in self.left_out.most_common())
        return f"Left out: {reasons}." if reasons else ""


def add_sources(
    user: User,
    suite: Suite,
    sources: Sequence[Source],
    *,
    include: Collection[str] = (),
    keep_duplicates: bool = False,
    pinned: bool = False,
) -> Added:
    """Each source becomes a test of its name, or extends the test that has that name.

    `include` is any of OPTIONAL. A suite with no baseline takes the run that the first source came from.
    """
    added = Added(suite)
    with editing(user, suite):
        if suite.task == QUESTION_ANSWERING:
            raise BadInput("This suite tests question answering, so labelled items do not fit it. Choose another.")
        seen = {sameness(*case) for case in suite.cases.exclude(item=None).values_list("inputs", "expect")}
        for source in sources:
            test = _test_for(suite, source)
            if keep_duplicates:
                seen = {sameness(*case) for case in test.cases.values_list("inputs", "expect")} if test.pk else set()
            cases = list(_cases(test, source, include, seen, added.left_out))
            for case in cases:
                case.pinned = pinned
            if cases:
                save_test(test)
                store_cases(test, cases)
                added.tests.append(test)
                added.cases += len(cases)
        if not added.cases:
            waiting = " Review them in a queue first, or include unreviewed rows." * bool(added.left_out["unreviewed"])
            raise BadInput(f"There is nothing to add. {added.explain_left_out()}{waiting}".strip())
        needs_baseline = suite.labels is None and not (suite.baseline_run or suite.baseline_result)
        if needs_baseline and (run := suggested_run(suite.project, sources)):
            set_baseline(user, suite, run=run)
        summary = f"added {count_of(added.cases, 'case')} to the suite {suite}"
        record(suite.project, user, "suite.cases_added", summary, suite=suite.pk)
    return added


@transaction.atomic
def start_suite(
    user: User, project: Project, name: str, sources: Sequence[Source], run: ModelRun | None = None, **options: Any
) -> Added:
    """A new suite of these sources, with `run` as its baseline. `options` are those of `add_sources`."""
    has_pairs = any(source.members.exclude(item__text_pair="").exists() for source in sources)
    suite = create_suite(user, project, name, task=PAIRS if has_pairs else CLASSIFICATION)
    if run:
        set_baseline(user, suite, run=run)
    return add_sources(user, suite, sources, **options)


def _test_for(suite: Suite, source: Source) -> SuiteTest:
    name = clean_name(source.name, "test")
    match = "exact" if suite.project.mode == Mode.MULTI else "any"
    test = suite.tests.filter(name=name).first()
    if test and not test.source.get("from"):
        raise BadInput(f"“{name}” is a generated test of this suite. Give the new test another name.")
    return test or SuiteTest(
        suite=suite, name=name, match=match, source={"from": source.description, "url": source.url}
    )


def _cases(
    test: SuiteTest, source: Source, include: Collection[str], seen: set[tuple[object, ...]], left_out: Counter[str]
) -> Iterator[Case]:
    labels = set(test.suite.label_names())
    given: dict[int, list[str] | None] = {}
    for item_id, status, source_labels in source.members.values_list("item", "item__gold_status", source.given):
        if status == GoldStatus.LABELLED or (status or "unreviewed") in include:
            given.setdefault(item_id, source_labels)
    counts = source.status_counts()
    left_out.update({status: counts[status] for status in OPTIONAL if counts[status] and status not in include})
    for batch in batched(given):
        items, origins = Item.objects.filter(project=test.project).in_bulk(batch), provenance(batch)
        for item in filter(None, map(items.get, batch)):
            origin = {"from": source.description, **origins[item.pk]}
            expect = _accepted_labels(test, item, given[item.pk], origin)
            if expect is None:
                left_out["with no label"] += 1
            elif not labels.issuperset(expect):
                left_out["with a label that the suite lacks"] += 1
            elif (key := sameness([item.input], expect)) in seen:
                left_out["already in the suite"] += 1
            else:
                seen.add(key)
                yield Case(item=item, gold_status=item.gold_status, inputs=[item.input], expect=expect, source=origin)


def _accepted_labels(test: SuiteTest, item: Item, given: list[str] | None, origin: dict[str, Any]) -> list[str] | None:
    labels = given if item.gold is None else item.gold
    if test.match == "exact":
        return labels
    if item.gold_status == GoldStatus.AMBIGUOUS:
        # Reviewers could not settle on one label, so any that one of them chose is a fair answer.
        labels = sorted({label for vote in origin.get("votes", []) for label in vote["labels"]}) or labels
    return labels or None


def update_cases(user: User, suite: Suite) -> tuple[int, int]:
    """Bring out-of-date cases in line with their gold labels. Returns how many were updated and removed.

    A case leaves when its item no longer has a gold label that the suite can use.
    """
    updated = removed = 0
    with editing(user, suite):
        labels = set(suite.label_names())
        for batch in batched(out_of_date_cases(suite).select_related("item", "test")):
            origins = provenance([case.item_id for case in batch if case.item_id])
            for case in batch:
                item = case.item
                expect = _accepted_labels(case.test, item, None, {}) if item else None
                if item is None or expect is None or not labels.issuperset(expect):
                    case.delete()
                    removed += 1
                    continue
                case.expect, case.gold_status = expect, item.gold_status
                case.source = {"from": case.source.get("from"), **origins[item.pk]}
                case.key = case_key(case.test, case)
                case.save()
                updated += 1
        summary = f"updated {updated:,} and removed {count_of(removed, 'case')} of {suite} after gold labels changed"
        record(suite.project, user, "suite.cases_updated", summary, suite=suite.pk)
    return updated, removed
