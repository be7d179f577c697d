from typing import Any

from seal_platform.projects.models import Event, Project, User


def record(project: Project | None, actor: User | None, verb: str, summary: str, /, **data: Any) -> None:
    """Add to the audit log. `verb` is like "queue.created"; `summary` reads on from the actor's name."""
    Event.objects.create(project=project, actor=actor, verb=verb, summary=summary, data=data)
