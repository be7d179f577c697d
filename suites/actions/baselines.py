"""Choosing the equally good builds that later ones are compared with."""

from itertools import chain, count

from django.db.models import F

from analysis.models.runs import ModelRun
from seal_platform.errors import BadInput, Conflict, NotFound
from seal_platform.projects.access import NOT_YOURS, Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User
from seal_runner.baseline import MOST_BUILDS
from seal_runner.builds import Build
from suites.actions.suites import editing
from suites.models.baselines import BaselineBuild
from suites.models.results import SuiteResult
from suites.models.suites import Suite
from suites.queries.baselines import baseline_for, build_for, frozen_builds
from suites.queries.drafts import load_draft


class RepeatedBuild(Conflict):
    """The baseline has this model already, under another name."""


def set_baseline(user: User, suite: Suite, *, run: ModelRun | None = None, result: SuiteResult | None = None) -> None:
    """From the next version on, this model is the baseline's only build."""
    with editing(user, suite):
        entry = _entry(suite, run, result)
        suite.baseline_builds.all().delete()
        entry.save()
        _point_at_newest(suite)
        summary = f"set the baseline of {suite} to {run or result}"
        record(suite.project, user, "suite.baseline_set", summary, suite=suite.pk)


def move_baseline(user: User, suite: Suite, *, run: ModelRun | None = None, result: SuiteResult | None = None) -> None:
    """`set_baseline`, unless the model has seen none of the cases: that would leave the gate with no baseline."""
    require(user, suite.project, Can.EDIT)
    entry, draft = _entry(suite, run, result), load_draft(suite)
    if draft.cases:
        _require_cases(build_for(entry, draft).baseline is not None, entry)
    set_baseline(user, suite, run=run, result=result)


def add_build(
    user: User, suite: Suite, *, run: ModelRun | None = None, result: SuiteResult | None = None
) -> BaselineBuild:
    """Accept a model as one more equally good build. The oldest makes room, and adding one again changes nothing."""
    require(user, suite.project, Can.EDIT)
    entry, draft = _entry(suite, run, result), load_draft(suite)
    same = suite.baseline_builds.filter(run=run, result=result)
    if earlier := same.first():
        return earlier
    own, current = build_for(entry, draft).baseline, baseline_for(suite, draft).baseline
    _require_cases(own is not None, entry)
    if own and current and (twin := _twin(own.builds[0], current.builds)):
        raise RepeatedBuild(
            f"{entry} gives the very answers of {twin.model}, which the baseline has already. "
            "Add a build that was trained afresh."
        )
    with editing(user, suite):
        if earlier := same.first():  # A double click.
            return earlier
        if not suite.baseline_builds.exists():
            BaselineBuild.objects.bulk_create(
                BaselineBuild(suite=suite, name=one.model) for one in frozen_builds(suite)
            )
        entry.name = _unused_name(suite, entry.name)
        entry.save()
        newest = list(suite.baseline_builds.order_by("-pk").values_list("pk", flat=True)[:MOST_BUILDS])
        suite.baseline_builds.exclude(pk__in=newest).delete()
        _point_at_newest(suite)
        record(suite.project, user, "suite.build_added", f"added {entry} to the baseline of {suite}", suite=suite.pk)
    return entry


def remove_build(user: User, entry: BaselineBuild) -> None:
    suite = entry.suite
    with editing(user, suite):
        if not suite.baseline_builds.exclude(pk=entry.pk).exists():
            raise Conflict(f"{entry} is the baseline’s only build. Add another before you remove it.")
        suite.baseline_builds.filter(pk=entry.pk).delete()
        _point_at_newest(suite)
        summary = f"removed {entry} from the baseline of {suite}"
        record(suite.project, user, "suite.build_removed", summary, suite=suite.pk)


def _entry(suite: Suite, run: ModelRun | None, result: SuiteResult | None) -> BaselineBuild:
    if bool(run) == bool(result):
        raise BadInput("A build is one model: give either a run or a result.")
    if (run and run.project != suite.project) or (result and result.suite != suite):
        raise NotFound(NOT_YOURS)
    if run and not run.is_done:
        raise BadInput(f"{run} has not finished, so it cannot be in the baseline yet.")
    return BaselineBuild(suite=suite, name=run.name if run else str(result), run=run, result=result)


def _unused_name(suite: Suite, name: str) -> str:
    """Retrainings often share a name, and a version tells its builds apart by nothing else."""
    used = {*suite.baseline_builds.values_list("name", flat=True), *(one.model for one in frozen_builds(suite))}
    numbered = (f"{name} ({number})" for number in count(2))
    return next(one for one in chain([name], numbered) if one not in used)


def _require_cases(has_any: bool, entry: BaselineBuild) -> None:
    if not has_any:
        raise BadInput(
            f"{entry} has scored none of this suite's cases, so it cannot be the baseline. "
            "Run that model on the suite first."
        )


def _twin(build: Build, others: tuple[Build, ...]) -> Build | None:
    """The build that this one repeats without covering any further case."""
    return next((one for one in others if build.repeats(one) and build.readings.keys() <= one.readings.keys()), None)


def _point_at_newest(suite: Suite) -> None:
    newest = suite.baseline_builds.latest("pk")
    suite.baseline_run, suite.baseline_result = newest.run, newest.result
    suite.save(update_fields=["baseline_run", "baseline_result"])
    name_choosers(suite)


def name_choosers(suite: Suite) -> None:
    """Have each test call the run that chose its cases what the baseline calls it. Call it while `editing`."""
    for entry in suite.baseline_builds.exclude(run=None):
        suite.tests.filter(source__chosen_by_run=entry.run_id).update(chosen_by=entry.name[:300])


def note_changed_run(run: ModelRun) -> None:
    """The drafts that hold this run in their baseline now differ from their latest versions."""
    Suite.objects.filter(baseline_builds__run=run).update(edits=F("edits") + 1)
