"""A project's datasets by their roles."""

import re

from django.core.cache import cache
from django.db.models import QuerySet

from seal_analysis.fingerprints import pack, unpack
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion
from seal_platform.corpus.readers import Reading
from seal_platform.projects.models import Project

_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TRAINING_WORDS = {"train", "training", "trainset", "trainingset"}
_TEST_WORDS = {"test", "testing", "dev", "val", "valid", "validation", "eval", "holdout"}


def datasets_in_role(project: Project, role: DatasetRole) -> QuerySet[Dataset]:
    """Newest first, without those that are still being imported."""
    return project.datasets.filter(role=role).exclude(current=None).select_related("current__dataset__project")


def versions_in_role(project: Project, role: DatasetRole) -> list[DatasetVersion]:
    """The current version of each such dataset, newest dataset first."""
    return [dataset.current for dataset in datasets_in_role(project, role) if dataset.current]


def fingerprints_in_role(project: Project, role: DatasetRole, besides: Dataset | None = None) -> set[bytes]:
    """The `fingerprint` of every text that those datasets hold today."""
    return set().union(*(_fingerprints_of(each) for each in versions_in_role(project, role) if each.dataset != besides))


def _fingerprints_of(version: DatasetVersion) -> set[bytes]:
    key = f"fingerprints:{version.pk}:{version.created_at.timestamp()}"
    if (packed := cache.get(key)) is None:
        texts = version.rows.values_list("item__text", "item__text_pair").iterator(5000)
        packed = pack((text, pair) if pair else text for text, pair in texts)
        cache.set(key, packed, 3600)
    return unpack(packed)


def likely_role(reading: Reading, name: str = "") -> DatasetRole:
    """Traffic if nobody has labelled a row, training if `name` says so, and otherwise test."""
    if not (reading.label_counts or reading.annotators):
        return DatasetRole.TRAFFIC
    words = {word.lower() for word in _WORD.findall(name)}
    return DatasetRole.TRAINING if words & _TRAINING_WORDS and not words & _TEST_WORDS else DatasetRole.TEST
