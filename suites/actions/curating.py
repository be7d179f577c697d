"""Turning reviewed items into cases, and keeping those in step with their gold labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from analysis.models.runs import ModelRun
from seal_platform.bulk import batched
from seal_platform.corpus.models.items import GoldStatus, Item
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Mode, Project, User
from seal_runner.suite import CLASSIFICATION, PAIRS, QUESTION_ANSWERING, count_of
from suites.actions.baselines import set_baseline
from suites.actions.cases import case_key, store_cases
from suites.actions.suites import clean_name, create_suite, editing, save_test
from suites.models.suites import Case, Suite, SuiteTest
from suites.models.versions import SuiteVersion
from suites.queries.baselines import suggested_run
from suites.queries.drafts import out_of_date_cases, sameness
from suites.queries.sources import CaseSource, of_right_answers, provenance

# Items with these statuses stay out unless they are asked for.
OPTIONAL = ("unreviewed", "ambiguous", "excluded")
RIGHT_ANSWERS = 200

Planned = list[tuple[SuiteTest, list[Case]]]


@dataclass
class Added:
    """What came of adding sources. `left_out` counts items by the reason."""

    suite: Suite
    tests: list[SuiteTest]
    cases: int
    left_out: Counter[str]
    version: SuiteVersion | None = None

    @property
    def summary(self) -> str:
        frozen = f" and froze version {self.version.number}" if self.version else ""
        return f"Added {count_of(self.cases, 'case')}{frozen}. {_explain(self.left_out)}".strip()

    def to_json(self) -> dict[str, Any]:
        return {"id": self.tests[0].pk, "added": self.cases, "left_out": self.left_out}


# Called inside the transaction that stores the cases.
OnStored = Callable[[Added], None]


def _explain(left_out: Counter[str]) -> str:
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in left_out.most_common())
    return f"Left out: {reasons}." if reasons else ""


def add_sources(
    user: User, suite: Suite, sources: Sequence[CaseSource], on_stored: OnStored | None = None, **options: Any
) -> Added:
    """Each source becomes a test of its name, or extends the test that has that name.

    `options` are `include` (any of OPTIONAL), `keep_duplicates` and `pinned`. A suite with no baseline takes the run
    that the sources came from.
    """
    require(user, suite.project, Can.EDIT)
    if suite.task == QUESTION_ANSWERING:
        raise BadInput("This suite tests question answering, so labelled items do not fit it. Choose another.")
    return _store(user, suite, sources, *_plan(suite, sources, **options), on_stored)


def start_suite(
    user: User,
    project: Project,
    name: str,
    sources: Sequence[CaseSource],
    run: ModelRun | None = None,
    on_stored: OnStored | None = None,
    **options: Any,
) -> Added:
    """A new suite of these sources, with `run` as its baseline. `options` are those of `add_sources`."""
    require(user, project, Can.EDIT)
    planned, left_out = _plan(Suite(project=project), sources, **options)
    has_pairs = any(not isinstance(case.inputs[0], str) for _, cases in planned for case in cases)
    with transaction.atomic():
        suite = create_suite(user, project, name, task=PAIRS if has_pairs else CLASSIFICATION)
        if run:
            set_baseline(user, suite, run=run)
        return _store(user, suite, sources, planned, left_out, on_stored)


def add_right_answers(user: User, suite: Suite, size: int = RIGHT_ANSWERS) -> Added:
    """Guard what works today. These rows may be unreviewed, but their label and the baseline model agree."""
    require(user, suite.project, Can.EDIT)
    if suite.baseline_run is None:
        raise BadInput("This needs a baseline that is a model run on a dataset. Choose one in the suite's settings.")
    return add_sources(user, suite, [of_right_answers(suite.baseline_run, size)], include=["unreviewed"])


def _plan(
    suite: Suite,
    sources: Sequence[CaseSource],
    include: Collection[str] = (),
    keep_duplicates: bool = False,
    pinned: bool = False,
) -> tuple[Planned, Counter[str]]:
    """The slow part. It runs before the transaction, for which everyone who is labelling waits on SQLite."""
    tests = {test.name: test for test in suite.tests.all()} if suite.pk else {}
    seen: dict[str, set[tuple[object, ...]]] = defaultdict(set)
    stored = Case.objects.filter(test__in=list(tests.values())).exclude(item=None)
    for name, inputs, expect in stored.values_list("test__name", "inputs", "expect"):
        seen[name if keep_duplicates else ""].add(sameness(inputs, expect))
    planned: Planned = []
    left_out: Counter[str] = Counter()
    match = "exact" if suite.project.mode == Mode.MULTI else "any"
    for source in sources:
        name, origin = clean_name(source.name, "test"), {"from": source.description, "url": source.url}
        test = tests.setdefault(name, SuiteTest(suite=suite, name=name, match=match, source=origin))
        if test.edit_url or not test.source.get("from"):
            raise BadInput(f"“{name}” is a generated test of this suite. Give the new test another name.")
        if cases := list(_cases(test, source, include, seen[name if keep_duplicates else ""], left_out)):
            planned.append((test, cases))
        for case in cases:
            case.pinned = pinned
    if not planned:
        waiting = " Review them in a queue first, or include unreviewed rows." if left_out["unreviewed"] else ""
        raise BadInput(f"There is nothing to add. {_explain(left_out)}{waiting}".strip())
    return planned, left_out


def _store(
    user: User,
    suite: Suite,
    sources: Sequence[CaseSource],
    planned: Planned,
    left_out: Counter[str],
    on_stored: OnStored | None,
) -> Added:
    added = Added(suite, [test for test, _ in planned], sum(len(cases) for _, cases in planned), left_out)
    with editing(user, suite):
        for test, cases in planned:
            test.suite = suite
            if test.pk is None:
                save_test(test)
            store_cases(find(suite.tests.all(), test.pk), cases)
        needs_baseline = suite.labels is None and not suite.has_baseline
        if needs_baseline and (run := suggested_run(suite.project, sources)):
            set_baseline(user, suite, run=run)
        summary = f"added {count_of(added.cases, 'case')} to the suite {suite}"
        record(suite.project, user, "suite.cases_added", summary, suite=suite.pk)
        if on_stored:
            on_stored(added)
    return added


def _cases(
    test: SuiteTest, source: CaseSource, include: Collection[str], seen: set[tuple[object, ...]], left_out: Counter[str]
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
                # Adding the source again may have brought the item in with its new label already.
                if twin := case.test.cases.filter(key=case.key).exclude(pk=case.pk).first():
                    case.pinned |= twin.pinned
                    twin.delete()
                case.save()
                updated += 1
        summary = f"updated {updated:,} and removed {count_of(removed, 'case')} of {suite} after gold labels changed"
        record(suite.project, user, "suite.cases_updated", summary, suite=suite.pk)
    return updated, removed
