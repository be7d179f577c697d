"""A run's decision thresholds. Changing them needs no inference."""

from collections.abc import Mapping

from django.db import transaction

from analysis.actions.analyses import start_analysis
from analysis.events import answers_changed
from analysis.models.runs import ModelRun
from analysis.queries.curves import NEEDS_PROBABILITIES
from analysis.queries.runs import decision_rule, is_labels_only
from seal_platform.errors import BadInput, Conflict
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User
from seal_runner.mapping import by_todays_names


def check_thresholds(run: ModelRun) -> None:
    if (run.thresholds or run.abstain_below is not None) and is_labels_only(run):
        raise BadInput(NEEDS_PROBABILITIES)
    decision_rule(run).check()


def copy_thresholds(user: User, run: ModelRun, source: ModelRun) -> None:
    """Have the run decide as `source` does."""
    thresholds = {**dict.fromkeys(run.thresholds), **source.thresholds}
    change_thresholds(user, run, thresholds=thresholds, abstain_below=source.abstain_below or 0)


@transaction.atomic
def change_thresholds(
    user: User,
    run: ModelRun,
    *,
    thresholds: Mapping[str, float | None] | None = None,
    abstain_below: float | None = None,
) -> None:
    """Change what is given, keep the rest, and analyse again. None removes a label's threshold; 0 stops abstaining."""
    require(user, run.project, Can.EDIT)
    run.refresh_from_db(from_queryset=ModelRun.objects.select_for_update())
    if not run.is_done:
        raise Conflict("This run has not finished. Set its thresholds when it has; the model will not run again.")
    before = run.thresholds, run.abstain_below
    wanted = run.thresholds | by_todays_names(thresholds or {}, run.project.naming().former)
    run.thresholds = {label: p for label, p in wanted.items() if p is not None}
    if abstain_below is not None:
        run.abstain_below = abstain_below or None
    if before == (run.thresholds, run.abstain_below):
        return
    check_thresholds(run)
    run.save(update_fields=["thresholds", "abstain_below"])
    changed = {"run": run.pk, "thresholds": run.thresholds, "abstain_below": run.abstain_below}
    record(run.project, user, "run.thresholds", f"changed the thresholds of {run.name}", **changed)
    start_analysis(run, user)
    answers_changed.send(run)
