"""Adding to and freezing a draft that is too large to do so in a request."""

from dataclasses import replace
from typing import Any, cast

from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find
from seal_platform.projects.models import User
from suites.actions.additions import AdditionParams, add_items
from suites.actions.curating import Added
from suites.actions.versions import FreezeParams, NotShown, freeze
from suites.models.suites import Suite
from suites.queries.problems import problems_of
from suites.queries.versions import threshold_warnings


def add_reviewed_items(context: JobContext[AdditionParams]) -> dict[str, Any]:
    user, addition = cast(User, context.user), context.params.addition
    if not context.checkpoint:
        context.progress(note="Collecting the items and their votes")

        # Stored with the cases, so that a retried job neither adds them again nor makes a second suite.
        def keep(added: Added) -> None:
            context.save_checkpoint(suite=added.suite.pk, message=added.summary, **added.to_json())

        add_items(user, context.project, replace(addition, freeze=False), on_stored=keep)
    suite = find(Suite, context.checkpoint["suite"])
    if addition.freeze:
        context.progress(note="Freezing a version")
        try:
            freeze(user, suite, shown="")
        except NotShown:
            return {**context.checkpoint, "url": suite.freeze_url()}
    return {**context.checkpoint, "url": suite.get_absolute_url()}


def freeze_suite(context: JobContext[FreezeParams]) -> dict[str, Any]:
    suite = find(Suite, context.params.suite)
    context.progress(note="Writing the cases and the baseline")
    latest = suite.versions.first()
    version = freeze(cast(User, context.user), suite, context.params.note, shown=context.params.shown)
    return {
        "url": suite.get_absolute_url(),
        "version": version.number,
        "message": f"Froze version {version.number}.",
        "warnings": problems_of(suite).warnings,
        "notices": threshold_warnings(latest, version),
    }


KINDS = [JobKind(AdditionParams, add_reviewed_items), JobKind(FreezeParams, freeze_suite)]
