"""A project's datasets by their roles."""

from django.db.models import QuerySet

from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion
from seal_platform.projects.models import Project


def datasets_in_role(project: Project, role: DatasetRole) -> QuerySet[Dataset]:
    """Newest first, without those that are still being imported."""
    return project.datasets.filter(role=role).exclude(current=None).select_related("current__dataset__project")


def versions_in_role(project: Project, role: DatasetRole) -> list[DatasetVersion]:
    """The current version of each such dataset, newest dataset first."""
    return [dataset.current for dataset in datasets_in_role(project, role) if dataset.current]
