from analysis.models.runs import ModelRun
from seal_platform.errors import BadInput, NotFound
from seal_platform.projects.access import NOT_YOURS
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User
from suites.actions.suites import editing
from suites.models.results import SuiteResult
from suites.models.suites import Suite


def set_baseline(user: User, suite: Suite, *, run: ModelRun | None = None, result: SuiteResult | None = None) -> None:
    """From the next version on, this model's failures are the known ones."""
    with editing(user, suite):
        if bool(run) == bool(result):
            raise BadInput("A baseline is one model: give either a run or a result.")
        if (run and run.project != suite.project) or (result and result.suite != suite):
            raise NotFound(NOT_YOURS)
        if run and not run.is_done:
            raise BadInput(f"{run} has not finished, so it cannot be the baseline yet.")
        suite.baseline_run, suite.baseline_result = run, result
        suite.save(update_fields=["baseline_run", "baseline_result"])
        summary = f"set the baseline of {suite} to {run or result}"
        record(suite.project, user, "suite.baseline_set", summary, suite=suite.pk)
