"""Simulated reviewers, so that the sample has agreement and gold labels to show. Their names say what they are."""

import random

from annotations.actions.leases import claim
from annotations.actions.verdicts import give_verdict
from annotations.models.queues import Queue
from seal_overview.sample import WRONG_ROWS
from seal_platform.corpus.models.datasets import DatasetVersion
from seal_platform.projects.actions.accounts import account_for
from seal_platform.projects.models import Membership, Role, User

# How often each gives the label that the sentence was written to have.
CARE = {"A": 0.98, "B": 0.95, "C": 0.88}
OPPOSITE = {"negative": "positive", "positive": "negative"}


def _reviewer(letter: str, version: DatasetVersion) -> User:
    user, _ = account_for(f"simulated-{letter}@sample.invalid", f"Simulated reviewer {letter}")
    Membership.objects.get_or_create(project=version.project, user=user, defaults={"role": Role.ANNOTATOR})
    return user


def simulate_review(queue: Queue, version: DatasetVersion) -> None:
    intended = {
        item_id: OPPOSITE[labels[0]] if position in WRONG_ROWS else labels[0]
        for position, item_id, labels in version.rows.values_list("position", "item_id", "labels")
        if labels
    }
    for letter, care in CARE.items():
        reviewer, chance = _reviewer(letter, version), random.Random(f"{queue.name} {letter}")
        while tasks := claim(reviewer, queue):
            label = intended[tasks[0].item_id]
            give_verdict(reviewer, tasks[0], "other", [label if chance.random() < care else OPPOSITE[label]])
