"""Storing what a model answered as a run's scores, whether or not its labels were known before it answered."""

from collections.abc import Mapping, Sequence

from django.db import transaction

from analysis.actions.analyses import start_analysis
from analysis.actions.mapping import last_mapping, settle_mapping
from analysis.events import answers_changed
from analysis.job_params import AnalysisOptions
from analysis.models.runs import ModelRun, RunState
from seal_analysis.score_tables import tabulate
from seal_platform.errors import BadInput
from seal_platform.jobs.artifacts import save_array
from seal_platform.jobs.models import Artifact
from seal_platform.projects.actions.labels import check_label_name
from seal_platform.projects.models import Mode
from seal_runner.mapping import LabelsUnclear, respelled
from seal_runner.predictions import Prediction
from seal_runner.strays import OTHER_ANSWERS

_FIELDS = ["scores", "model_labels", "mapping", "strays", "labels_only", "unpredicted", "state"]


@transaction.atomic
def store_predictions(
    run: ModelRun,
    predictions: Mapping[int, Prediction],
    *,
    labels: Sequence[str] = (),
    prompted: bool = False,
    adopt_labels: bool = False,
    analysis_options: AnalysisOptions | None = None,
) -> None:
    """Keep `predictions`, by row, in place of any that the run had, and analyse them. Rows left out make it a sample.

    `labels` are those that the model is known to have; a `prompted` one was told them. The run's mapping so far is kept
    as far as it applies. If its labels are unclear, the run keeps its scores and waits for a person to match them.
    """
    known, former, earlier_scores = run.project.label_names(), run.project.naming().former, run.scores_id
    chosen = {label: target for label, target in run.mapping.items() if _is_a_choice(run, label, target)}
    table = tabulate(
        [predictions.get(row) for row in range(run.version.row_count)],
        known,
        labels,
        kept=[*former, *(label for label, target in chosen.items() if target is not None)],
        multi_label=run.project.mode == Mode.MULTI,
    )
    if not predictions or not table.labels:
        raise BadInput(f"{run.name} gave no answers.")
    for label in table.labels:
        check_label_name(label)
    run.model_labels, run.labels_only, run.unpredicted = list(table.labels), table.labels_only, table.unpredicted
    run.strays = list(table.strays([*known, *former], prompted=prompted).items())
    chosen = {label: target for label, target in respelled(chosen, table.labels).items() if label in table.labels}
    given = {**last_mapping(run), **chosen}
    try:
        run.mapping, run.state = settle_mapping(run, given, adopt_labels, unused=table.unused), RunState.DONE
    except (LabelsUnclear, BadInput) as question:
        # The answers may have been paid for, so a mapping that does not fit them never loses them.
        suggested = question.match.mapping if isinstance(question, LabelsUnclear) else {}
        run.mapping, run.state = {label: suggested.get(label) for label in table.labels}, RunState.UNMAPPED
    run.scores = save_array(run.project, "scores", table.values)
    run.save(update_fields=_FIELDS)
    Artifact.objects.filter(pk__in=[earlier_scores]).delete()
    if run.is_done:
        start_analysis(run, run.created_by, **analysis_options or {})
        if earlier_scores:
            answers_changed.send(run)


def _is_a_choice(run: ModelRun, label: str, target: str | None) -> bool:
    """Nobody chose to leave a stray unmapped, and the rare ones of a larger sample are others than before."""
    return label != OTHER_ANSWERS and (target is not None or label not in run.stray_counts)
