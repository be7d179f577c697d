"""What a suite's chosen baseline model makes of its cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from analysis.models.runs import ModelRun, RunSource
from analysis.queries.runs import finished_runs, is_labels_only, own_scores
from seal_platform.bulk import batched
from seal_platform.corpus.models.items import item_key
from seal_platform.projects.models import Project
from seal_runner import suite as runner
from seal_runner.alignment import align
from seal_runner.baseline import Baseline
from seal_runner.builds import record_build
from seal_runner.judge import judge
from seal_runner.labels import match_labels
from seal_runner.mapping import map_prediction
from seal_runner.predictions import Prediction
from suites.models.suites import Suite
from suites.queries.results import load_report
from suites.queries.sources import CaseSource
from suites.queries.versions import load_baseline


@dataclass(frozen=True)
class BaselineModel:
    """With what the export's snippets need to run that same model, where it is on the hub."""

    baseline: Baseline | None = None
    hub_model: str = ""
    label_map: dict[str, str | None] = field(default_factory=dict)
    run: ModelRun | None = None


def baseline_for(suite: Suite, draft: runner.Suite) -> BaselineModel:
    """Cases that the model has not seen are left out, and the gate then does not compare them."""
    if run := suite.baseline_run:
        model = replace(_from_run(run, draft), run=run)
    elif result := suite.baseline_result:
        recorded = Baseline((replace(load_report(result).as_build(), model=str(result)),))
        model = BaselineModel(recorded, result.hub_model, result.label_map)
    else:
        # The run may have gone with its dataset, and that must not open the gate.
        latest = suite.versions.first()
        model = BaselineModel(load_baseline(latest) if latest else None)
    if model.baseline is None:
        return model
    return replace(model, baseline=model.baseline.within({case.id for case in draft.cases}))


def _from_run(run: ModelRun, draft: runner.Suite) -> BaselineModel:
    found = run_predictions(run, draft)
    covered = replace(draft, cases=tuple(case for case in draft.cases if all(one in found for one in case.inputs)))
    aligned = align(covered, found).predictions
    baseline = Baseline((record_build(covered, run.name, judge(covered, aligned), aligned),))
    if run.source != RunSource.MODEL:
        return BaselineModel(baseline)
    match = match_labels(run.model_labels, draft.labels)
    return BaselineModel(
        baseline, run.model_name, {} if match.certain and match.mapping == run.mapping else run.mapping
    )


def run_predictions(run: ModelRun, suite: runner.Suite) -> dict[runner.Input, Prediction]:
    """The run's predictions under the project's labels, as CI would map them, for those inputs that it has one for."""
    scores, labels_only, multi_label = own_scores(run), is_labels_only(run), suite.multi_label
    found = {}
    for batch in batched(suite.inputs()):
        by_key = {item_key(one) if isinstance(one, str) else item_key(*one): one for one in batch}
        rows = run.version.rows.filter(item__project=run.project_id, item__key__in=list(by_key))
        # Last to first, so that a repeated text keeps its first row.
        for key, position in rows.order_by("-position").values_list("item__key", "position"):
            own = dict(zip(run.model_labels, scores[position].tolist(), strict=True))
            if not math.isnan(sum(own.values())):
                chosen = tuple(label for label, score in own.items() if score)
                prediction = Prediction(dict.fromkeys(chosen, 1.0), chosen) if labels_only else Prediction(own)
                found[by_key[key]] = map_prediction(prediction, run.mapping, multi_label=multi_label)
    return found


def suggested_run(project: Project, sources: Sequence[CaseSource] = ()) -> ModelRun | None:
    """The run whose errors the sources were drawn from, else the newest on their dataset, else the newest."""
    runs = finished_runs(project)
    of_analyses = (runs.filter(analysis=source.analysis) for source in sources if source.analysis)
    on_versions = (runs.filter(version=source.version) for source in sources if source.version)
    for among in (*of_analyses, *on_versions):
        if run := among.first():
            return run
    return runs.first()
