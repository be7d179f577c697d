"""Datasets with roles, and gold labels on their texts."""

from seal_platform.corpus.actions.gold import Ruling, record_decisions
from seal_platform.corpus.actions.roles import set_role
from seal_platform.corpus.origins import ByHand
from tests.support.site import make_version


def in_role(project, role, rows, name=""):
    version = make_version(project, rows, name or role.title())
    set_role(version.created_by, version.dataset, role)
    return version


def decide(user, project, **outcomes):
    """decide(user, project, soup="positive", rice="excluded") is about the items whose texts begin with those words."""
    rulings = []
    for word, outcome in outcomes.items():
        item = project.items.get(text__startswith=word).pk
        if outcome in ("ambiguous", "excluded"):
            rulings.append(Ruling(item, outcome, origin=ByHand()))
        else:
            rulings.append(Ruling(item, labels=[outcome] if isinstance(outcome, str) else outcome, origin=ByHand()))
    record_decisions(user, project, rulings)
