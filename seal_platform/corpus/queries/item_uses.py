"""Which items something still needs."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from seal_platform.corpus.models.datasets import Dataset, ImportedAnswer, Row
from seal_platform.corpus.models.items import Item
from seal_platform.corpus.models.selections import FROM_SUITES, SelectionEntry
from seal_platform.deleting import references_to
from seal_platform.projects.models import Project


def _is_unused(*, once_swept: bool = False) -> Q:
    """In no dataset, queue or suite, and with no gold decision. Having been selected or scored is no use."""
    unused = Q()
    for key in reversed(references_to(Item)):
        if not getattr(key.model, "keeps_its_item", True):
            continue
        users = key.model._base_manager.filter(**{key.name: OuterRef("pk")})
        if key.model is SelectionEntry:
            users = users.filter(selection__source__in=FROM_SUITES)
        elif once_swept and key.model in (Row, ImportedAnswer):
            users = users.filter(version__dataset__deleted_at=None)
        unused &= ~Q(Exists(users))
    return unused


def unused_items(items: QuerySet[Item]) -> QuerySet[Item]:
    return items.filter(_is_unused())


def undeleted_items() -> QuerySet[Item]:
    """Without those that the sweeper is about to remove with their dataset."""
    in_deleted = Row.objects.filter(item=OuterRef("pk"), version__dataset__deleted_at__isnull=False)
    return Item.objects.exclude(Q(Exists(in_deleted)) & _is_unused(once_swept=True))


def holds_items(project: Project) -> bool:
    is_being_swept = Dataset.stored.filter(project=project).exclude(deleted_at=None).exists()
    return (undeleted_items() if is_being_swept else Item.objects.all()).filter(project=project).exists()
