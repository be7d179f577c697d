"""Freezing a draft."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from django.db import transaction

from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.artifacts import save_file
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User
from seal_runner import suite as runner
from seal_runner.baseline import Baseline
from seal_runner.files import digest
from seal_runner.gate import apply_gate
from seal_runner.judge import FAIL, SKIP, Outcome
from seal_runner.validation import check_suite
from suites.export.archive import build_archive, folder_name
from suites.export.model_flags import model_flags
from suites.models.suites import Suite
from suites.models.versions import TRIAL, SuiteVersion
from suites.queries.baselines import BaselineModel, baseline_for
from suites.queries.drafts import load_draft
from suites.queries.problems import problems_of
from suites.queries.versions import load_baseline

# Up to this many cases, work on a draft takes about half a second and is done in the request.
LARGE = 5000


class NotShown(Conflict):
    """The draft has problems that the person who is freezing it has not seen."""


@dataclass(frozen=True, kw_only=True)
class FreezeParams(JobParams):
    kind = "suite_freeze"
    lane = Lane.FILES

    suite: int
    note: str = ""
    shown: str | None = None


def freeze_or_start(user: User, suite: Suite, note: str = "", *, shown: str | None = None) -> SuiteVersion | Job:
    """`freeze`, as a job if the suite is large."""
    require(user, suite.project, Can.EDIT)
    if suite.cases.count() <= LARGE:
        return freeze(user, suite, note, shown=shown)
    if shown is not None:
        _warnings(suite, shown)
    params = FreezeParams(suite=suite.pk, note=note, shown=shown, back_url=suite.get_absolute_url())
    return enqueue_once(params, suite.project, user, f"Freezing {suite}")


def freeze(user: User, suite: Suite, note: str = "", *, shown: str | None = None) -> SuiteVersion:
    """The draft as a new version, or the latest version if that already equals it.

    `shown` is the fingerprint of the problems that a person has seen, or "" for none; any others raise NotShown.
    A program passes None, and reads the version's `warnings` afterwards.
    """
    require(user, suite.project, Can.EDIT)
    suite.refresh_from_db()
    draft = load_draft(suite)
    return prepare_freeze(user, suite, draft, baseline_for(suite, draft), note, shown=shown)()


def require_cases(suite: Suite) -> None:
    if not suite.cases.exists():
        raise BadInput("This suite has no cases yet. Write a test or add reviewed items first.")


def _warnings(suite: Suite, shown: str | None) -> list[str]:
    problems = problems_of(suite)
    if problems and shown not in (None, problems.fingerprint):
        raise NotShown(f"{' '.join(problems.warnings)} Nothing was frozen. Update or remove those cases first.")
    return problems.warnings


def prepare_freeze(
    user: User,
    suite: Suite,
    draft: runner.Suite,
    model: BaselineModel,
    note: str = "",
    *,
    shown: str | None = None,
    trial: bool = False,
) -> Callable[[], SuiteVersion]:
    """Do the slow part, and return the step that stores the version: on SQLite everyone waits for a transaction.

    `draft` is the suite's as of `suite.edits`, and `model` its baseline. A `trial` makes a copy that CI never sees.
    """
    require(user, suite.project, Can.EDIT)
    require_cases(suite)
    check_suite(draft)
    warnings = [] if trial else _warnings(suite, shown)
    latest = suite.versions.first()
    content_digest = digest(draft)
    if latest and latest.digest == content_digest and _is_unmoved(load_baseline(latest), model.baseline, draft):
        return partial(_keep, suite, latest)

    number = TRIAL if trial else latest.number + 1 if latest else 1
    draft = replace(draft, origin={"suite": suite.pk, "version": number})
    flags = model_flags(folder_name(draft.name), model.chosen, model.label_map)
    archive = build_archive(draft, model.baseline, flags)
    name, statuses = (model.baseline.title, model.baseline.statuses) if model.baseline else ("", {})
    version = SuiteVersion(
        suite=suite,
        number=number,
        digest=content_digest,
        note=note.strip()[:300],
        test_count=len(draft.tests),
        case_count=len(draft.cases),
        baseline_model=name[:300],
        hub_model=model.chosen.hub_model if model.chosen else "",
        model_flags=flags.flags,
        baseline_run=model.run,
        baseline_count=len(statuses),
        known_failures=sum(status == FAIL for status in statuses.values()),
        day_one_reasons=_day_one_reasons(draft, model.baseline),
        warnings=warnings,
        test_ids={name: pk for pk, name in suite.test_names().items()},
        created_by=user,
    )
    return partial(_store_trial, version, archive) if trial else partial(_store, user, version, archive)


def _store_trial(version: SuiteVersion, archive: bytes) -> SuiteVersion:
    version.archive = save_file(version.project, f"{folder_name(version.suite.name)}-trial.zip", archive)
    version.save()
    return version


def _is_unmoved(frozen: Baseline | None, current: Baseline | None, draft: runner.Suite) -> bool:
    if frozen and current and draft.gate.rule in runner.ONE_BUILD_RULES:
        # An older version recorded no probabilities, and these rules would not read them.
        current = current.as_detailed_as(frozen)
    return frozen == current


def _keep(suite: Suite, latest: SuiteVersion) -> SuiteVersion:
    Suite.objects.filter(pk=suite.pk, edits=suite.edits).update(frozen_edits=suite.edits)
    suite.frozen_edits = suite.edits
    return latest


@transaction.atomic
def _store(user: User, version: SuiteVersion, archive: bytes) -> SuiteVersion:
    suite = version.suite
    if find(Suite.objects.select_for_update(), suite.pk).edits != suite.edits:
        raise Conflict("Someone changed this suite while it was being frozen. Look at it, then freeze it again.")
    if same := suite.versions.filter(number=version.number).first():  # A double click.
        return same
    version.archive = save_file(suite.project, f"{folder_name(suite.name)}-v{version.number}.zip", archive)
    version.save()
    suite.frozen_edits = suite.edits
    suite.save(update_fields=["frozen_edits"])
    record(suite.project, user, "suite.frozen", f"froze {version}", suite=suite.pk, digest=version.digest)
    return version


def _day_one_reasons(draft: runner.Suite, baseline: Baseline | None) -> list[str]:
    if baseline is None:
        return []
    outcomes = {case.id: Outcome(baseline.statuses.get(case.id, SKIP)) for case in draft.cases}
    return [f"{test.name}: {reason}" for test in apply_gate(draft, outcomes).tests for reason in test.reasons]
