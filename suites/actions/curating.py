"""Turning reviewed items into cases."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import transaction

from analysis.models.runs import ModelRun
from seal_platform.bulk import batched
from seal_platform.corpus.models.datasets import DatasetRole
from seal_platform.corpus.models.items import GoldStatus, Item
from seal_platform.corpus.queries.roles import fingerprints_in_role
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import Mode, Project, User
from seal_runner.suite import CLASSIFICATION, PAIRS, QUESTION_ANSWERING, Gate, count_of
from suites.actions.baselines import name_choosers, set_baseline
from suites.actions.cases import store_cases
from suites.actions.corrections import Updated, apply_corrections
from suites.actions.plans import ALREADY_IN, Contents, Plan
from suites.actions.suites import clean_name, create_suite, editing, save_test
from suites.export.overlap import overlaps
from suites.models.suites import Case, Suite, SuiteTest
from suites.models.versions import SuiteVersion
from suites.queries.corrections import Correction, corrections_in
from suites.queries.fitting_runs import run_to_sample, suggested_run
from suites.queries.sources import RANDOM_SAMPLE, CaseSource, of_random_rows, of_right_answers, provenance

# Items with these statuses stay out unless they are asked for.
_STATUSES = ("unreviewed", "ambiguous", "excluded")
# So do the texts of a training set, and their copies.
OPTIONAL = (*_STATUSES, "training")
IN_TRAINING = "in a training set"
RIGHT_ANSWERS = 200
SAMPLE_ROWS = 500


@dataclass
class Added:
    """What came of adding sources. `left_out` counts items by the reason."""

    suite: Suite
    tests: list[SuiteTest]
    cases: int
    left_out: Counter[str]
    updated: Updated = field(default_factory=Updated)
    version: SuiteVersion | None = None
    # False if the draft already equalled that version.
    is_new_version: bool = False

    @property
    def summary(self) -> str:
        frozen = f"version {self.version.number}" if self.version and self.is_new_version else ""
        updated = self.updated.summary if any(self.updated) else ""
        if updated and not self.cases:
            left_out = Counter({reason: n for reason, n in self.left_out.items() if reason != ALREADY_IN})
            sentences = [updated, frozen and f"Froze {frozen}.", _explain(left_out)]
        else:
            added = f"Added {count_of(self.cases, 'case')}{frozen and f' and froze {frozen}'}."
            sentences = [updated, added, _explain(self.left_out)]
        return " ".join(filter(None, sentences))

    def to_json(self) -> dict[str, Any]:
        counts = {"added": self.cases, "updated": self.updated.changed, "removed": self.updated.removed}
        return {"id": self.tests[0].pk, **counts, "left_out": self.left_out}


# Called inside the transaction that stores the cases.
OnStored = Callable[[Added], None]


def _explain(left_out: Counter[str]) -> str:
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in left_out.most_common())
    return f"Left out: {reasons}." if reasons else ""


def add_sources(
    user: User, suite: Suite, sources: Sequence[CaseSource], on_stored: OnStored | None = None, **options: Any
) -> Added:
    """Each source becomes a test of its name, or extends the test that has that name.

    Cases that the suite already has of the same items are brought up to date.
    `options` are `include` (any of OPTIONAL), `keep_duplicates` and `pinned`. A suite with no baseline takes the run
    that the sources came from.
    """
    require(user, suite.project, Can.EDIT)
    if suite.task == QUESTION_ANSWERING:
        raise BadInput("This suite tests question answering, so labelled items do not fit it. Choose another.")
    return _store(user, suite, sources, _plan(suite, sources, **options), on_stored)


def start_suite(
    user: User,
    project: Project,
    name: str,
    sources: Sequence[CaseSource],
    run: ModelRun | None = None,
    on_stored: OnStored | None = None,
    rule: str = Gate.rule,
    **options: Any,
) -> Added:
    """A new suite of these sources, with `run` as its baseline. `options` are those of `add_sources`."""
    require(user, project, Can.EDIT)
    plan = _plan(Suite(project=project), sources, **options)
    has_pairs = any(not isinstance(case.inputs[0], str) for _, cases in plan.new for case in cases)
    with transaction.atomic():
        suite = create_suite(user, project, name, task=PAIRS if has_pairs else CLASSIFICATION, gate_rule=rule)
        if run:
            set_baseline(user, suite, run=run)
        return _store(user, suite, sources, plan, on_stored)


def add_random_rows(user: User, suite: Suite, size: int = SAMPLE_ROWS, include_training: bool = False) -> Added:
    """Guard what works today, with rows that no model chose. They may be unreviewed. Asking again adds further ones."""
    require(user, suite.project, Can.EDIT)
    if (run := run_to_sample(suite)) is None:
        raise BadInput("A sample needs a dataset with a finished model run, and a suite with the project's labels.")
    name = next((test.name for test in suite.tests.all() if test.is_random_sample), RANDOM_SAMPLE)
    taken = set(Case.stored.filter(test__suite=suite, test__name=name).values_list("item", flat=True))
    sources = []
    # The rows that the baseline has seen come first, and then those that the dataset has gained since.
    for version in dict.fromkeys([run.version, run.version.dataset.current or run.version]):
        sources.append(replace(of_random_rows(version, size, taken), name=name))
        drawn = list(sources[-1].members.values_list("item", flat=True))
        size, taken = size - len(drawn), taken.union(drawn)
    if not any(source.members.exists() for source in sources):
        raise BadInput(f"{version} has no labelled row that “{name}” lacks. Add rows to the dataset first.")
    # Leaving out the rows that other tests hold would leave out the model's errors, and flatter it.
    return add_sources(user, suite, sources, include=_sampled(include_training), keep_duplicates=True)


def add_right_answers(user: User, suite: Suite, size: int = RIGHT_ANSWERS, include_training: bool = False) -> Added:
    """Guard what works today. These rows may be unreviewed, but their label and the baseline model agree."""
    require(user, suite.project, Can.EDIT)
    if suite.baseline_run is None:
        raise BadInput("This needs a baseline that is a model run on a dataset. Choose one in the suite's settings.")
    return add_sources(user, suite, [of_right_answers(suite.baseline_run, size)], include=_sampled(include_training))


def _sampled(include_training: bool) -> list[str]:
    return ["unreviewed", "training"] if include_training else ["unreviewed"]


def _plan(
    suite: Suite,
    sources: Sequence[CaseSource],
    include: Collection[str] = (),
    keep_duplicates: bool = False,
    pinned: bool = False,
) -> Plan:
    """The slow part. It runs before the transaction, for which everyone who is labelling waits on SQLite."""
    tests = {test.name: test for test in suite.tests.all()} if suite.pk else {}
    due = _corrections_from(suite, sources)
    contents = Contents(tests.values(), due, keep_duplicates)
    plan = Plan(corrected={each.case.pk for each in due}, holders=[each.case.test for each in due])
    training = set() if "training" in include else fingerprints_in_role(suite.project, DatasetRole.TRAINING)
    match = "exact" if suite.project.mode == Mode.MULTI else "any"
    for source in sources:
        name, origin = clean_name(source.name, "test"), {"from": source.description, "url": source.url}
        test = tests.setdefault(name, SuiteTest(suite=suite, name=name, match=match, source=origin))
        if source.random and not test.pk:
            test.source["random"] = True
        if not test.chosen_by and (chooser := source.chooser()):
            test.chosen_by, test.source["chosen_by_run"] = chooser.name, chooser.pk
        if test.edit_url or not test.source.get("from"):
            raise BadInput(f"“{name}” is a generated test of this suite. Give the new test another name.")
        if cases := list(_cases(test, source, include, contents, plan, training)):
            plan.new.append((test, cases))
        for case in cases:
            case.pinned = pinned
    if not plan.new and not plan.holders:
        left_out = plan.left_out
        waiting = " Review them in a queue first, or include unreviewed rows." if left_out["unreviewed"] else ""
        if left_out[IN_TRAINING]:
            waiting += " A model can pass its training rows from memory, so they are added only if you include them."
        raise BadInput(f"There is nothing to add. {_explain(left_out)}{waiting}".strip())
    return plan


def _corrections_from(suite: Suite, sources: Sequence[CaseSource]) -> list[Correction]:
    if not suite.pk or not (due := corrections_in(suite)):
        return []
    members = {item_id for source in sources for item_id in source.members.values_list("item", flat=True)}
    return [correction for correction in due if any(item.pk in members for item in correction.items)]


def _store(user: User, suite: Suite, sources: Sequence[CaseSource], plan: Plan, on_stored: OnStored | None) -> Added:
    tests = [test for test, _ in plan.new] or plan.holders[:1]
    added = Added(suite, tests, sum(len(cases) for _, cases in plan.new), plan.left_out)
    if not plan.new and not plan.corrected:
        if on_stored:
            on_stored(added)
        return added
    with editing(user, suite):
        if plan.corrected:
            due = [correction for correction in corrections_in(suite) if correction.case.pk in plan.corrected]
            added.updated = apply_corrections(user, suite, due)
        for test, cases in plan.new:
            test.suite = suite
            if test.pk is None:
                save_test(test)
            suite.tests.filter(pk=test.pk).update(chosen_by=test.chosen_by, source=test.source)
            store_cases(find(suite.tests.all(), test.pk), cases)
        name_choosers(suite)
        needs_baseline = suite.labels is None and not suite.has_baseline
        if needs_baseline and (run := suggested_run(suite.project, sources)):
            set_baseline(user, suite, run=run)
        summary = f"added {count_of(added.cases, 'case')} to the suite {suite}"
        record(suite.project, user, "suite.cases_added", summary, suite=suite.pk)
        if on_stored:
            on_stored(added)
    return added


def _cases(
    test: SuiteTest, source: CaseSource, include: Collection[str], contents: Contents, plan: Plan, training: set[bytes]
) -> Iterator[Case]:
    labels, left_out = set(test.suite.label_names()), plan.left_out
    given: dict[int, list[str] | None] = {}
    for item_id, status, source_labels in source.members.values_list("item", "item__gold_status", source.given):
        if status == GoldStatus.LABELLED or (status or "unreviewed") in include:
            given.setdefault(item_id, source_labels)
    counts = source.status_counts()
    left_out.update({status: counts[status] for status in _STATUSES if counts[status] and status not in include})
    for batch in batched(given):
        items, origins = Item.objects.filter(project=test.project).in_bulk(batch), provenance(batch)
        for item in filter(None, map(items.get, batch)):
            origin = {"from": source.description, **origins[item.pk]}
            expect = _accepted_labels(test, item, given[item.pk], origin)
            if expect is None:
                left_out["with no label"] += 1
            elif not labels.issuperset(expect):
                left_out["with a label that the suite lacks"] += 1
            elif overlaps([item.input], training):
                left_out[IN_TRAINING] += 1
            elif contents.admits(test, item, expect, plan):
                yield Case(item=item, gold_status=item.gold_status, inputs=[item.input], expect=expect, source=origin)


def _accepted_labels(test: SuiteTest, item: Item, given: list[str] | None, origin: dict[str, Any]) -> list[str] | None:
    labels = given if item.gold is None else item.gold
    if test.match == "exact":
        return labels
    if item.gold_status == GoldStatus.AMBIGUOUS:
        # Reviewers could not settle on one label, so any that one of them chose is a fair answer.
        labels = sorted({label for vote in origin.get("votes", []) for label in vote["labels"]}) or labels
    return labels or None
