"""Who may do what in a project."""

from enum import Enum
from typing import Any, TypeVar

from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError, InterfaceError, connection, models

from seal_platform.errors import NotAllowed, NotFound
from seal_platform.projects.models import Project, Role, User

M = TypeVar("M", bound=models.Model)

NOT_YOURS = "That does not exist, or it is in a project that you are not a member of."


class Can(Enum):
    """A permission, as the roles that have it."""

    MEMBER = (Role.OWNER, Role.REVIEWER, Role.ANNOTATOR, Role.VIEWER)
    # See the data, its labels, the findings and everyone's answers.
    VIEW = (Role.OWNER, Role.REVIEWER, Role.VIEWER)
    # Answer items in a queue.
    LABEL = (Role.OWNER, Role.REVIEWER, Role.ANNOTATOR)
    # Import, run models, make queues and suites, decide gold labels.
    EDIT = (Role.OWNER, Role.REVIEWER)
    # Change the team, the labels and the project itself.
    MANAGE = (Role.OWNER,)


class Open(Enum):
    """The rule of a route that belongs to no project."""

    PUBLIC = "public"
    SIGNED_IN = "signed in"
    ADMIN = "administrator"


def role_of(user: User, project: Project) -> str | None:
    if not user.is_active or user.confined_to_project not in (None, project.pk):
        return None
    # Plain SQL, since building this query twice with the ORM took a tenth of the time that saving an answer does.
    with connection.cursor() as cursor:
        sql = "SELECT role FROM projects_membership WHERE project_id = %s AND user_id = %s"
        cursor.execute(sql, [project.pk, user.pk])
        return next((role for (role,) in cursor.fetchall()), None)


def allowed(user: User, project: Project, can: Can) -> bool:
    return role_of(user, project) in can.value


def require(user: User, project: Project, can: Can) -> str:
    """Return the person's role, or refuse. An outsider is not told that the project exists."""
    role = role_of(user, project)
    if role is None:
        raise NotFound(NOT_YOURS)
    if role not in can.value:
        raise NotAllowed(f"This needs the role {' or '.join(can.value)}, and yours is {role}. Ask a project owner.")
    return role


def require_whole_account(user: User) -> None:
    if user.confined_to_project is not None:
        raise NotAllowed("A project token reaches only its own project. Use a personal token.")


def require_admin(user: User) -> None:
    require_whole_account(user)
    if not user.is_admin:
        raise NotAllowed("Only an administrator of this site can do that.")


def find(among: type[M] | models.QuerySet[M], pk: Any) -> M:
    """The object with an id that a person sent. Narrow `among` to their project first."""
    queryset = among if isinstance(among, models.QuerySet) else among._default_manager.all()
    try:
        return queryset.get(pk=pk)
    except (queryset.model.DoesNotExist, ValueError, TypeError, OverflowError):  # type: ignore[attr-defined]
        raise NotFound(NOT_YOURS) from None


def is_gone(user: User, among: type[M] | models.QuerySet[M], pk: Any) -> bool:
    """For a request that failed or was refused: whether the object that it was about has been deleted meanwhile."""
    try:
        subject: Any = find(among, pk)
        return role_of(user, subject.project) is None
    except (NotFound, ObjectDoesNotExist):
        return True
    except (DatabaseError, InterfaceError):
        return False
