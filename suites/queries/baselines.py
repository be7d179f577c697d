"""What a suite's baseline builds make of its cases."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from analysis.chosen_model import ChosenModel
from analysis.models.runs import ModelRun, RunSource
from analysis.queries.runs import decision_rule, is_labels_only, label_map_of, own_scores
from seal_platform.bulk import batched
from seal_platform.corpus.models.items import item_key
from seal_platform.projects.queries.splits import standing_splits
from seal_runner import suite as runner
from seal_runner.alignment import align
from seal_runner.baseline import Baseline, gather
from seal_runner.builds import Build, record_build
from seal_runner.decision import DecisionRule
from seal_runner.judge import judge
from seal_runner.mapping import map_prediction
from seal_runner.noise import is_better
from seal_runner.predictions import Prediction
from seal_runner.reports.report import Report
from suites.models.baselines import BaselineBuild
from suites.models.suites import Suite
from suites.models.versions import SuiteVersion
from suites.queries.old_names import in_todays_labels, mapping_for
from suites.queries.results import load_build
from suites.queries.versions import load_baseline, load_version


@dataclass(frozen=True)
class BaselineModel:
    """With what the export's snippets need to run that same model, where the site ran it."""

    baseline: Baseline | None = None
    chosen: ChosenModel | None = None
    label_map: dict[str, str | None] = field(default_factory=dict)
    run: ModelRun | None = None


def baseline_for(suite: Suite, draft: runner.Suite) -> BaselineModel:
    """Cases that no build has seen are left out, and the gate then does not compare them."""
    entries = suite.baseline_builds.select_related("run", "result__version__archive", "result__outcomes")
    # With no entry, the run went with its dataset. That must not open the gate.
    wanted = list(entries) or [BaselineBuild(suite=suite, name=build.model) for build in frozen_builds(suite)]
    models = [build_for(entry, draft) for entry in wanted]
    baseline = gather(build for model in models if model.baseline for build in model.baseline.builds)
    newest = models[-1] if models else BaselineModel()
    runnable = next((model for model in reversed(models) if model.chosen), newest)
    covers_all = baseline and newest.baseline and len(newest.baseline.statuses) == len(baseline.statuses)
    return replace(runnable, baseline=baseline, run=newest.run if covers_all else None)


def build_for(entry: BaselineBuild, draft: runner.Suite) -> BaselineModel:
    """One build, on those of the draft's cases that it has seen."""
    if run := entry.run:
        model, judged_on = replace(_from_run(run, draft), run=run), draft
        build = model.baseline.builds[0] if model.baseline else None
    elif result := entry.result:
        model, judged_on = BaselineModel(None, result.chosen, result.label_map), load_version(result.version)
        build = load_build(result)
    else:
        latest = entry.suite.versions.first()
        model, judged_on = BaselineModel(), load_version(latest) if latest else draft
        build = next((one for one in frozen_builds(entry.suite) if one.model == entry.name), None)
    if build is None:
        return model
    naming = entry.project.naming()
    build = in_todays_labels(build, judged_on, draft, naming)
    model = replace(model, label_map={label: to and naming.today(to) for label, to in model.label_map.items()})
    if draft.gate.rule not in runner.ONE_BUILD_RULES:
        build = _carried_over(build, judged_on, draft)
    named = Baseline((replace(build, model=entry.name),))
    return replace(model, baseline=named.within({case.id for case in draft.cases}))


def frozen_builds(suite: Suite) -> tuple[Build, ...]:
    latest = suite.versions.first()
    baseline = load_baseline(latest) if latest else None
    return baseline.builds if baseline else ()


def labels_new_to_baseline(version: SuiteVersion) -> list[str]:
    """The parts of a split that its cases expect, and that a build of its baseline neither gives nor scores."""
    suite, baseline = load_version(version), load_baseline(version)
    expected = {label for case in suite.cases for label in case.expect}
    unknown = set().union(*(expected - _labels_known_to(build) for build in (baseline.builds if baseline else ())))
    if not unknown:
        return []
    made = [pk for split in standing_splits(version.project) for pk in split.made]
    return [
        name for name in version.project.labels.filter(pk__in=made).values_list("name", flat=True) if name in unknown
    ]


def _labels_known_to(build: Build) -> set[str]:
    known: set[str] = set()
    for reading in build.readings.values():
        known.update(reading.answers, *(answer.split(", ") for answer in reading.answers))
        known.update(label for scores in reading.scores for label, p in scores.items() if p)
    return known


def is_clearly_better(report: Report) -> bool:
    """Whether the build should replace its baseline, as `--update-baseline` would have it do."""
    if not (report.baseline and report.verdict.passed and report.verdict.noise):
        return False
    return is_better(report.suite, report.as_build(), report.baseline)


def _carried_over(build: Build, old: runner.Suite, draft: runner.Suite) -> Build:
    """A case whose label was corrected has a new id, but the build's answer to its text still stands."""

    def by_text(suite: runner.Suite) -> Iterator[tuple[runner.Case, object]]:
        matches = {test.name: test.match for test in suite.tests if test.kind == "mft"}
        return ((case, (case.inputs, matches[case.test])) for case in suite.cases if case.test in matches)

    answered = {text: reading for case, text in by_text(old) if (reading := build.readings.get(case.id))}
    carried = {case.id: answered[text] for case, text in by_text(draft) if text in answered and answered[text].answers}
    return replace(build, readings={**carried, **build.readings}).judged_by(draft)


def _from_run(run: ModelRun, draft: runner.Suite) -> BaselineModel:
    found = run_predictions(run, draft)
    covered = replace(draft, cases=tuple(case for case in draft.cases if all(one in found for one in case.inputs)))
    aligned = align(covered, found).predictions
    rule = run_rule(run, draft)
    outcomes = judge(covered, aligned, rule.thresholds, abstain_below=rule.abstain_below)
    baseline = Baseline((record_build(covered, run.name, outcomes, aligned, rule.thresholds, rule.abstain_below),))
    chosen = run.chosen if run.source == RunSource.MODEL else None
    return BaselineModel(baseline, chosen, {} if run.is_linear_model else label_map_of(run, draft.labels))


def run_rule(run: ModelRun, suite: runner.Suite) -> DecisionRule:
    """The run's thresholds, as far as they mean the same in this suite."""
    rule = decision_rule(run)
    if rule.multi_label != suite.multi_label:
        return DecisionRule(suite.labels, suite.multi_label)
    # A version that was frozen before a rename has the label under its old name.
    today = run.project.naming().today
    own = {label: label if today(label) in suite.labels else today(label) for label in suite.labels}
    thresholds = {label: rule.thresholds[name] for label, name in own.items() if name in rule.thresholds}
    return replace(rule, thresholds=thresholds)


def run_predictions(run: ModelRun, suite: runner.Suite) -> dict[runner.Input, Prediction]:
    """The run's predictions under the project's labels, as CI would map them, for those inputs that it has one for."""
    scores, labels_only, multi_label = own_scores(run), is_labels_only(run), suite.multi_label
    found, strays, mapping = {}, run.stray_counts, mapping_for(run, suite.labels)
    for batch in batched(suite.inputs()):
        by_key = {item_key(one) if isinstance(one, str) else item_key(*one): one for one in batch}
        rows = run.version.rows.filter(item__project=run.project_id, item__key__in=list(by_key))
        # Last to first, so that a repeated text keeps its first row.
        for key, position in rows.order_by("-position").values_list("item__key", "position"):
            own = dict(zip(run.model_labels, scores[position].tolist(), strict=True))
            if not math.isnan(sum(own.values())):
                chosen = tuple(label for label, score in own.items() if score)
                if labels_only or (chosen and all(label in strays for label in chosen)):
                    prediction = Prediction(dict.fromkeys(chosen, 1.0), chosen)
                else:
                    prediction = Prediction({label: p for label, p in own.items() if p or label not in strays})
                found[by_key[key]] = map_prediction(prediction, mapping, multi_label=multi_label, strays=strays)
    return found
