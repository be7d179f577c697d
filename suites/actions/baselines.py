"""Choosing the model whose failures are the known ones."""

from copy import copy

from analysis.models.runs import ModelRun
from seal_platform.errors import BadInput, NotFound
from seal_platform.projects.access import NOT_YOURS, Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User
from suites.actions.suites import editing
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.queries.baselines import baseline_for
from suites.queries.drafts import load_draft


def set_baseline(user: User, suite: Suite, *, run: ModelRun | None = None, result: SuiteResult | None = None) -> None:
    """From the next version on, this model's failures are the known ones."""
    with editing(user, suite):
        _check_model(suite, run, result)
        suite.baseline_run, suite.baseline_result = run, result
        suite.save(update_fields=["baseline_run", "baseline_result"])
        summary = f"set the baseline of {suite} to {run or result}"
        record(suite.project, user, "suite.baseline_set", summary, suite=suite.pk)


def move_baseline(user: User, suite: Suite, *, run: ModelRun | None = None, result: SuiteResult | None = None) -> None:
    """`set_baseline`, unless the model has seen none of the cases: that would leave the gate with no baseline."""
    require(user, suite.project, Can.EDIT)
    _check_model(suite, run, result)
    trial, draft = copy(suite), load_draft(suite)
    trial.baseline_run, trial.baseline_result = run, result
    if draft.cases and baseline_for(trial, draft).baseline is None:
        raise BadInput(
            f"{run or result} has scored none of this suite's cases, so it cannot be the baseline. "
            "Run that model on the suite first."
        )
    set_baseline(user, suite, run=run, result=result)


def _check_model(suite: Suite, run: ModelRun | None, result: SuiteResult | None) -> None:
    if bool(run) == bool(result):
        raise BadInput("A baseline is one model: give either a run or a result.")
    if (run and run.project != suite.project) or (result and result.suite != suite):
        raise NotFound(NOT_YOURS)
    if run and not run.is_done:
        raise BadInput(f"{run} has not finished, so it cannot be the baseline yet.")
