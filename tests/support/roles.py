"""Datasets with roles."""

from seal_platform.corpus.actions.roles import set_role
from seal_platform.projects.actions.projects import create_project
from tests.support.site import make_version
from tests.support.suites import decide


def in_role(project, role, rows, name=""):
    version = make_version(project, rows, name or role.title())
    set_role(version.created_by, version.dataset, role)
    return version


def partly_labelled_traffic(owner):
    """In a project of its own. Two rows are labelled, and one of them is a near-copy of a training row."""
    project = create_project(owner, "Cards", "single", ["lost", "stolen"])
    in_role(project, "training", [("I cannot find my card anywhere", "lost")])
    texts = ["I cannot find my card anywhere now", "Someone took my wallet", "Where is it?"]
    traffic = in_role(project, "traffic", [(text, None) for text in texts])
    decide(project, dict.fromkeys(texts[:2], "stolen"))
    return traffic
