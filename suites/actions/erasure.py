"""Taking an erased text out of the suites' drafts. A frozen version never changes, so it can only be named."""

from collections.abc import Mapping, Sequence
from typing import Any

from seal_analysis.fingerprints import fingerprint
from seal_platform.bulk import batched
from seal_platform.corpus.events import FrozenCopy
from seal_platform.corpus.models.datasets import Dataset
from seal_platform.corpus.models.items import Item
from seal_platform.projects.models import User
from suites.actions.behaviour.tests import EDITOR_JOBS
from suites.actions.suites import editing
from suites.models.versions import SuiteVersion
from suites.queries.versions import load_version


def _holds(wanted: bytes, inputs: Sequence[Any], source: Mapping[str, Any]) -> bool:
    """Whether a case has the text, or was made by changing it."""
    return any(fingerprint(one) == wanted for one in filter(None, [*inputs, source.get("changed_from")]))


def frozen_copies(item: Item) -> list[FrozenCopy]:
    wanted = fingerprint(item.input)
    versions = SuiteVersion.stored.filter(suite__project=item.project).select_related("suite", "archive")
    found = [
        FrozenCopy(
            suite=version.suite_id,
            version=version.number,
            name=f"a trial of {version.suite.name}" if version.is_trial else str(version),
        )
        for version in versions.order_by("suite_id", "number")
        if any(_holds(wanted, case.inputs, case.source) for case in load_version(version).cases)
    ]
    return list(dict.fromkeys(found))


def delete_cases(item: Item, user: User) -> None:
    wanted = fingerprint(item.input)
    for suite in item.project.suites.all():
        cases = suite.stored_cases.values_list("pk", "item", "inputs", "source").iterator(5000)
        if holding := [pk for pk, own, inputs, source in cases if own == item.pk or _holds(wanted, inputs, source)]:
            with editing(user, suite):
                for batch in batched(holding):
                    suite.stored_cases.filter(pk__in=batch).delete()
    forget_previews(item)


def forget_previews(of: Item | Dataset) -> None:
    """A preview's job keeps the cases that it showed."""
    of.project.jobs.filter(kind__in=EDITOR_JOBS).delete()
