from django.urls import resolve

from seal_platform.projects.events import queue_names_by_landing
from seal_platform.projects.models import Invitation, Project, Removal, User


def open_invitations(project: Project) -> list[Invitation]:
    valid = list(Invitation.valid().filter(project=project).select_related("created_by"))
    name_queues(project, valid)
    return [each for each in valid if not has_lost_its_queue(each)]


def name_queues(project: Project, invitations: list[Invitation]) -> None:
    """Set each one's `queue_name`."""
    names = queue_names_by_landing.ask(project) if any(each.landing for each in invitations) else {}
    for invitation in invitations:
        invitation.queue_name = names.get(invitation.landing)


def has_lost_its_queue(named: Invitation) -> bool:
    """Whether it is the join link of a deleted queue. Earlier releases left those valid."""
    if not named.landing or named.queue_name is not None:
        return False
    return resolve(named.landing).view_name == "annotations:queue-work"


def is_barred(user: User, invitation: Invitation) -> bool:
    """Whether the person was removed from the project after this link was made."""
    return Removal.objects.filter(project=invitation.project, user=user, removed_at__gte=invitation.created_at).exists()
