from django.db.models import F, QuerySet

from seal_platform.projects.access import Can, allowed
from seal_platform.projects.models import ApiToken, Event, Project, User

# Who is on the team and what they hold is for owners; the rest of the log is the project's news.
PRIVATE_VERBS = r"^(member|invitation|token)\."


def projects_with_role(user: User) -> QuerySet[Project]:
    return Project.objects.filter(memberships__user=user).annotate(role=F("memberships__role")).order_by("-pk")


def recent_news(project: Project) -> QuerySet[Event]:
    return project.events.exclude(verb__regex=PRIVATE_VERBS).select_related("actor")[:8]


def project_tokens(user: User, project: Project) -> QuerySet[ApiToken]:
    """List the project's valid tokens: everyone's for an owner, and their own for anyone else."""
    tokens = ApiToken.valid().filter(project=project).select_related("user", "project")
    return tokens if allowed(user, project, Can.MANAGE) else tokens.filter(user=user)


def own_tokens(user: User) -> QuerySet[ApiToken]:
    return ApiToken.valid().filter(user=user).select_related("user", "project")
