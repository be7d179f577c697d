"""A project's findings, as plain values. They name no member of the team, since the report is for people outside it."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Count
from django.utils import timezone

from analysis.models.analyses import Analysis
from analysis.models.slices import Slice
from analysis.queries import mislabels
from analysis.queries.analyses import (
    analysis_warnings,
    finished_analyses,
    leading,
    missed_label_changes,
    reviewed_since,
)
from analysis.queries.batch_wording import describe_batch
from analysis.queries.causes import causes_of
from analysis.queries.examples import examples
from analysis.queries.frames import load_outcomes
from analysis.queries.runs import invalid_warning
from analysis.queries.slices import rows_of, weaknesses
from analysis.queries.true_score import count_wrong_labels, true_score
from annotations.queries.agreement import live_headline
from annotations.queries.queues import QUEUES
from seal_analysis.sampling import is_rough
from seal_platform.corpus.queries.corrections import corrections_in
from seal_platform.corpus.queries.rows import datasets_of
from seal_platform.corpus.selection_details import WrongLabels
from seal_platform.projects.access import find
from seal_platform.projects.models import Project
from seal_platform.redaction import without_emails
from seal_platform.web.tags import count
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.queries.overview import suites_in_use
from suites.queries.results import results_of
from suites.queries.standing import FAILED, NEVER_RUN, PASSED, STANDINGS, standing, standing_builds, tally

# What fits on one page.
SLICES, MIX_UPS, MODELS, AGREEMENTS, SUITES, TESTS, BUILDS = 4, 3, 4, 3, 3, 3, 12
WEAK_LABELS = 4
EXAMPLE_LENGTH = 200


@dataclass(frozen=True)
class Mistake:
    text: str
    labels: list[str] | None
    predicted: list[str]


@dataclass(frozen=True)
class WeakSlice:
    name: str
    rows: int
    errors: int
    accuracy: float | None
    interval: tuple[float, float] | None
    times_as_often: float | None
    example: Mistake | None
    weak_label: bool
    times_predicted: float | None
    cause: str  # the likeliest, in a few words. Blank if nothing explains it


@dataclass(frozen=True)
class ModelFindings:
    """Where few rows or none have a label, `accuracy` is None and the slices are those where the model is unsure."""

    name: str
    dataset: str
    rows: int
    errors: int
    accuracy: float | None
    interval: tuple[float, float] | None
    # What a random audit says that the accuracy would be if every label were right: (estimate, low, high).
    true_accuracy: tuple[float, float, float] | None
    weak_slice_count: int
    weak_slices: list[WeakSlice]
    mix_ups: list[dict[str, Any]]
    # The `name` and `accuracy` of other models, on the same rows and labels.
    others: list[dict[str, Any]]
    caveats: list[str]
    # What is known of the accuracy on a partly labelled batch, in sentences.
    batch: str
    # Whether the model was asked about only some of the rows.
    is_sample: bool

    @property
    def knows_true_accuracy(self) -> bool:
        return self.true_accuracy is not None and not is_rough(*self.true_accuracy[1:])

    @property
    def weak_labels(self) -> list[WeakSlice]:
        return [each for each in self.weak_slices if each.weak_label]

    @property
    def other_slices(self) -> list[WeakSlice]:
        return [each for each in self.weak_slices if not each.weak_label]


@dataclass(frozen=True)
class Agreement:
    queue: str
    items: int
    alpha: float | None
    raw_agreement: float | None
    grade: str


@dataclass(frozen=True)
class LabelFindings:
    rows: int
    reviewed: int
    corrected: int
    set_aside: int
    # Among the rows that nobody has reviewed. It runs low when the same mistake is made throughout.
    probably_wrong: int | None
    # In the whole file, once a random audit has counted them.
    wrong_labels: WrongLabels | None
    agreement: list[Agreement]


@dataclass(frozen=True)
class SuiteFindings:
    name: str
    cases: int
    # Whether each of the latest builds passed, oldest first, and the same in words that tell "no rule" apart.
    builds: list[bool]
    verdicts: list[str]
    # The rest is about the build by which the suite stands, which is usually the last of them.
    standing: str
    branch: str
    model: str
    # With no baseline, pin or ceiling, a build cannot fail.
    had_rule: bool
    worst_tests: list[dict[str, Any]]
    on_earlier_version: bool

    @property
    def passed(self) -> bool | None:
        return None if self.standing == NEVER_RUN else self.standing != FAILED


@dataclass(frozen=True)
class OnePageReport:
    project: str
    description: str
    date: date
    model: ModelFindings | None
    labels: LabelFindings
    suite_count: int
    # How all of them stand, in a phrase. `suites` has every failing one, and then others as far as there is room.
    suite_tally: str
    suites: list[SuiteFindings]

    @property
    def has_known_failures(self) -> bool:
        return any(suite.standing == PASSED and suite.worst_tests for suite in self.suites)


def report_of(project: Project, analysis: Any = None, with_examples: bool = True) -> OnePageReport:
    """`analysis` is the id of the one to describe, by default the newest."""
    chosen = find(finished_analyses(project), analysis) if analysis else leading(finished_analyses(project))
    builds = standing_builds(project)
    suites = sorted(suites_in_use(project), key=lambda suite: STANDINGS.index(standing(builds.get(suite.pk))))
    room = max(SUITES, sum(not build.passed for build in builds.values()))
    listed = [suite for suite in suites if suite.pk in builds] or suites
    return OnePageReport(
        project=project.name,
        description=project.description,
        date=timezone.localdate(),
        model=_model(chosen, with_examples) if chosen else None,
        labels=_labels(project, chosen),
        suite_count=len(suites),
        suite_tally=without_emails(tally(builds.get(suite.pk) for suite in suites)),
        suites=[_suite(suite, builds.get(suite.pk)) for suite in listed[:room]],
    )


def _model(analysis: Analysis, with_examples: bool) -> ModelFindings:
    scores = analysis.scores
    weak = weaknesses(analysis)
    labels = weak.outermost_labels
    estimate = true_score(analysis).estimate if analysis.labelled else None
    return ModelFindings(
        name=analysis.run.name,
        dataset=str(analysis.version),
        rows=scores["scored"] or scores["rows"],
        errors=scores["errors"],
        accuracy=analysis.accuracy,
        interval=scores["interval"],
        true_accuracy=(estimate.accuracy, estimate.low, estimate.high) if estimate else None,
        weak_slice_count=len(weak.slices) + len(labels),
        weak_slices=[_slice(each, with_examples) for each in [*weak.slices[:SLICES], *labels[:WEAK_LABELS]]],
        mix_ups=[cell for cell in scores["confusions"] if cell["expected"] != cell["got"]][:MIX_UPS],
        others=_other_models(analysis),
        caveats=_caveats(analysis, with_examples),
        batch=describe_batch(analysis.batch) if analysis.batch else "",
        is_sample=analysis.run.is_sampled,
    )


def _slice(weak: Slice, with_examples: bool) -> WeakSlice:
    example = _typical_mistake(weak) if with_examples else None
    figures = weak.size, weak.errors, weak.accuracy, weak.accuracy_interval, weak.times_as_often
    cause = next((each.title for each in causes_of(weak) or ()), "")
    return WeakSlice(without_emails(weak.name), *figures, example, weak.weak_label, weak.times_predicted, cause)


def _typical_mistake(weak: Slice) -> Mistake | None:
    # From the middle of the errors by loss: the very worst are often wrong labels.
    rows = rows_of(weak, "errors")
    if not len(rows):
        return None
    [shown] = examples(weak.analysis, [rows[len(rows) // 2]])
    text = " / ".join(filter(None, [shown.item.text, shown.item.text_pair]))
    short = text if len(text) <= EXAMPLE_LENGTH else text[:EXAMPLE_LENGTH].rstrip() + "…"
    return Mistake(short, shown.labels, shown.predicted)


def _other_models(analysis: Analysis) -> list[dict[str, Any]]:
    if not analysis.labelled or reviewed_since(analysis):
        return []
    same_rows = finished_analyses(analysis.project).filter(run__version=analysis.version).exclude(pk=analysis.pk)
    comparable = [other for other in same_rows[:MODELS] if not reviewed_since(other) and _scored_alike(analysis, other)]
    return [{"name": other.run.name, "accuracy": other.accuracy} for other in comparable]


def _scored_alike(analysis: Analysis, other: Analysis) -> bool:
    if analysis.scores["scored"] != other.scores["scored"]:
        return False
    # Two runs can leave as many rows out, and different ones.
    leaves_rows_out = analysis.run.unpredicted or analysis.scores.get("left_out")
    return not leaves_rows_out or bool((load_outcomes(analysis).scored == load_outcomes(other).scored).all())


def _caveats(analysis: Analysis, with_examples: bool) -> list[str]:
    caveats = analysis_warnings(analysis)
    if analysis.run.unmapped_strays:
        # What a model says in place of a label often repeats the row's text.
        invalid = analysis.scores.get("invalid", 0)
        quoting = invalid_warning(analysis.run, invalid)
        unquoted = f"Some answers are no label. {count(invalid, 'row counts,rows count')} as invalid and wrong."
        caveats[caveats.index(quoting)] = without_emails(quoting) if with_examples else unquoted
    if (search := mislabels.search_of(analysis)) and search.in_sample:
        caveats.append("The model may have been trained on these rows, so its accuracy may be too high.")
    if analysis.preliminary:
        caveats.append("This is a first look. The accuracy is final, but the weak slices may yet change.")
    if missed_label_changes(analysis):
        caveats.append("The model’s figures do not yet take in the latest change to the labels.")
    if later := reviewed_since(analysis):
        caveats.append(f"The model’s figures do not yet take in the latest reviews ({later:,} of them).")
    return caveats


def _labels(project: Project, analysis: Analysis | None) -> LabelFindings:
    versions = [analysis.version] if analysis else [dataset.current for dataset in datasets_of(project)]
    corrections = [corrections_in(version) for version in versions if version]
    search = mislabels.search_of(analysis) if analysis and not reviewed_since(analysis) else None
    return LabelFindings(
        rows=sum(version.row_count for version in versions if version),
        reviewed=sum(each.reviewed for each in corrections),
        corrected=sum(each.changed for each in corrections),
        set_aside=sum(each.set_aside for each in corrections),
        probably_wrong=round(search.expected_errors) if search and search.checked else None,
        wrong_labels=count_wrong_labels(analysis) if analysis else None,
        agreement=_agreement(project),
    )


def _agreement(project: Project) -> list[Agreement]:
    """Of the queues with the most answers, among those in which people shared items."""
    shared = QUEUES.filter(pk__in=project.queues.filter(tasks__answered__gt=1).values("pk"))
    largest = shared.annotate(size=Count("answers")).order_by("-size", "-pk")[:AGREEMENTS]
    headlines = [(queue, live_headline(queue, queue.size)) for queue in largest]
    return [
        Agreement(without_emails(queue.name), each.items, each.alpha, each.raw_agreement, each.grade)
        for queue, each in headlines
    ]


def _suite(suite: Suite, build: SuiteResult | None) -> SuiteFindings:
    builds = list(results_of(suite)[:BUILDS])
    failing = [
        {"name": without_emails(test["name"]), "cases": test["cases"], "failure_rate": test["failures"] / test["cases"]}
        for test in (build.tests if build else [])
        if test["failures"]
    ]
    return SuiteFindings(
        name=without_emails(suite.name),
        cases=suite.case_count,  # type: ignore[attr-defined]
        builds=[each.passed for each in reversed(builds)],
        verdicts=[standing(each) for each in reversed(builds)],
        standing=standing(build),
        branch=without_emails(build.branch) if build else "",
        model=build.model if build else "",
        had_rule=build is not None and build.had_rule,
        worst_tests=sorted(failing, key=lambda test: -test["failure_rate"])[:TESTS],
        on_earlier_version=build is not None and build.on_earlier_version,
    )
