"""What people do alike to a cluster and to a slice."""

from analysis.models.clusters import Cluster
from analysis.models.groups import NameSource
from analysis.models.slices import Slice
from seal_platform.errors import BadInput
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User


def tidy(text: str, owner: str, noun: str) -> str:
    text = " ".join(text.split())
    if not 0 < len(text) <= 200:
        raise BadInput(f"A {owner} needs a {noun} of at most 200 characters.")
    return text


def give_name(group: Cluster | Slice, name: str, user: User) -> None:
    """Unsaved."""
    group.name = tidy(name, str(group._meta.model_name), "name")
    group.name_source, group.named_by = NameSource.PERSON, str(user)[:200]


def change_group(user: User, group: Cluster | Slice, name: str | None, dismissed: bool | None) -> None:
    """Rename it, dismiss it or bring it back. The caller has checked permission and locked it."""
    kind = str(group._meta.model_name)
    if name is not None:
        summary = f"renamed the {kind} “{group.name}”"
        give_name(group, name, user)
        record(group.project, user, f"{kind}.renamed", f"{summary} to “{group.name}”", **{kind: group.pk})
    if dismissed is not None:
        group.dismissed = dismissed
        verb = "dismissed" if dismissed else "restored"
        record(group.project, user, f"{kind}.{verb}", f"{verb} the {kind} “{group.name}”", **{kind: group.pk})
    group.save()
