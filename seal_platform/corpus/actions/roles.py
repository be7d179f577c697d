"""Saying what a dataset is for."""

from django.db import transaction

from seal_platform.corpus.events import role_changed, training_changed
from seal_platform.corpus.models.datasets import Dataset, DatasetRole
from seal_platform.errors import BadInput
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User


def check_role(role: str) -> None:
    if role not in DatasetRole.values:
        raise BadInput(f"A dataset's role is one of: {', '.join(DatasetRole.values)}.")


@transaction.atomic
def set_role(user: User, dataset: Dataset, role: str) -> None:
    require(user, dataset.project, Can.EDIT)
    check_role(role)
    dataset.role = role
    was_training = Dataset.objects.filter(pk=dataset.pk, role=DatasetRole.TRAINING).exists()
    if Dataset.objects.filter(pk=dataset.pk).exclude(role=role).update(role=role):
        summary = f"gave {dataset} the role “{dataset.get_role_display()}”"
        record(dataset.project, user, "dataset.role_changed", summary, dataset=dataset.pk)
        role_changed.send(dataset, user)
        if was_training or role == DatasetRole.TRAINING:
            training_changed.send(dataset.project, user)
