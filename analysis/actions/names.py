"""Asking the site's language model to name an analysis's slices and clusters, in the background."""

from django.db import transaction

from analysis.actions.chat import has_chat
from analysis.models.analyses import Analysis
from analysis.queries.names import NamingParams, nameable_groups
from seal_platform.errors import Conflict
from seal_platform.jobs.actions import enqueue_once
from seal_platform.jobs.models import Job
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import SiteSettings, User

# A big file has thousands of clusters. Each name costs seconds or money, and people read the top of the list.
NAMED_UNASKED = 60


def start_naming(analysis: Analysis, user: User | None, top: int | None = NAMED_UNASKED) -> Job | None:
    """Name the `top` slices and clusters that have only keywords. None if this site has no language model."""
    site = SiteSettings.load()
    if site.naming_prompt == "off" or not has_chat(site):
        return None
    return enqueue_once(NamingParams(analysis=analysis.pk, top=top), analysis.project, user, "Naming the groups")


@transaction.atomic
def name_all(user: User, analysis: Analysis, again: bool = False) -> Job:
    """With `again`, also those that a model has named before. People's names always stand."""
    require(user, analysis.project, Can.EDIT)
    if not analysis.ready:
        raise Conflict("This analysis has not finished. Wait for it, then name its groups.")
    job = start_naming(analysis, user, top=None)
    if job is None:
        raise Conflict(
            "This site has no language model for names. An administrator can set a chat endpoint in Settings, "
            "or install the “models” extra."
        )
    if again:
        for groups in nameable_groups(analysis):
            groups.update(named_by="")
    record(analysis.project, user, "groups.naming", f"asked for names for the groups of {analysis}")
    return job
