"""A request to add reviewed items. It is plain data, so that a large one can be handed to a job."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from django.urls import reverse

from seal_platform.errors import BadInput
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Job, Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, find, require
from seal_platform.projects.models import Project, User
from seal_runner.suite import Gate
from suites.actions import versions
from suites.actions.curating import Added, OnStored, add_sources, start_suite
from suites.queries.sources import CaseSource, of_reviewed, sources_on_offer


@dataclass(frozen=True)
class Addition:
    # From a selection or a queue, else from `keys` of the project's reviewed sources, else from every reviewed item.
    selection: int | None = None
    queue: int | None = None
    keys: Sequence[str] | None = None
    test_name: str | None = None
    # To a suite, else to a new one with this name and baseline.
    suite: int | None = None
    suite_name: str = ""
    run: int | None = None
    rule: str = Gate.rule
    include: Sequence[str] = ()
    pinned: bool = False
    keep_duplicates: bool = False
    # Unless the draft then has problems, which the person must see first.
    freeze: bool = False


@dataclass(frozen=True, kw_only=True)
class AdditionParams(JobParams):
    kind = "suite_add"
    lane = Lane.FILES

    addition: Addition


def add_or_start(user: User, project: Project, addition: Addition) -> Added | Job:
    """`add_items`, as a job if the sources and the suite are large."""
    require(user, project, Can.EDIT)
    size = sum(source.size(addition.include) for source in _sources(project, addition))
    if addition.suite is not None:
        size += find(project.suites.all(), addition.suite).cases.count()
    if size <= versions.LARGE:
        return add_items(user, project, addition)
    params = AdditionParams(addition=addition, back_url=reverse("suites:list", args=[project.pk]))
    return enqueue_once(params, project, user, "Adding reviewed items to a suite")


def add_items(user: User, project: Project, addition: Addition, on_stored: OnStored | None = None) -> Added:
    sources = _sources(project, addition)
    options = {name: getattr(addition, name) for name in ("include", "pinned", "keep_duplicates")}
    if addition.suite is not None:
        added = add_sources(user, find(project.suites.all(), addition.suite), sources, on_stored, **options)
    else:
        run = None if addition.run is None else find(project.runs.all(), addition.run)
        added = start_suite(user, project, addition.suite_name, sources, run, on_stored, addition.rule, **options)
    if addition.freeze:
        latest = added.suite.versions.first()
        with suppress(versions.NotShown):
            added.version = versions.freeze(user, added.suite, shown="")
            added.is_new_version = added.version != latest
    return added


def _sources(project: Project, addition: Addition) -> list[CaseSource]:
    if addition.selection is not None and addition.queue is not None:
        raise BadInput("Give a selection or a queue, not both.")
    if (addition.selection, addition.queue, addition.keys) == (None, None, None):
        sources = [of_reviewed(project)]
    else:
        offered = sources_on_offer(project, addition.selection, addition.queue)
        sources = [source for key, source in offered.items() if addition.keys is None or key in addition.keys]
    if addition.test_name is not None:
        return [replace(source, name=addition.test_name) for source in sources]
    return sources
