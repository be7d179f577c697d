"""What people's decisions have done to a version's labels."""

from dataclasses import dataclass

from django.db.models import Count

from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.corpus.models.items import SET_ASIDE
from seal_platform.projects.models import Mode


@dataclass
class Corrections:
    """Numbers of rows."""

    confirmed: int = 0
    changed: int = 0
    added: int = 0  # the file gave no label
    set_aside: int = 0
    several: int = 0  # of the changed and added, those with more than one label where the project takes one

    @property
    def reviewed(self) -> int:
        return self.confirmed + self.changed + self.added + self.set_aside


def corrections_in(version: DatasetVersion) -> Corrections:
    reviewed = version.rows.filter(item__in=version.project.items.exclude(gold_status=""))
    outcomes = reviewed.values_list("item__gold_status", "labels", "item__gold").annotate(Count("pk")).order_by()
    found = Corrections()
    for status, given, gold, rows in outcomes:
        if status in SET_ASIDE:
            found.set_aside += rows
        elif given is not None and set(given) == set(gold):
            found.confirmed += rows
        else:
            found.added += rows * (given is None)
            found.changed += rows * (given is not None)
            found.several += rows * (len(gold) > 1 and version.project.mode == Mode.SINGLE)
    return found
