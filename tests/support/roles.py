"""Datasets with roles."""

from seal_platform.corpus.actions.roles import set_role
from tests.support.site import make_version


def in_role(project, role, rows, name=""):
    version = make_version(project, rows, name or role.title())
    set_role(version.created_by, version.dataset, role)
    return version
