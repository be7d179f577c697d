"""Between which labels reviews have moved items."""

from collections import Counter
from itertools import product

from django.db.models import Count, F

from seal_platform.corpus.models.datasets import Row
from seal_platform.corpus.models.items import GoldStatus
from seal_platform.projects.models import Mode, Project


def relabelled_pairs(project: Project) -> Counter[frozenset[str]]:
    """For each two labels, the items that have one in a file, and the other in its place as gold.

    Outside multi-label projects, an item on which both were found acceptable counts too.
    """
    reviewed = Row.objects.filter(item__project=project, item__gold_status=GoldStatus.LABELLED, labels__isnull=False)
    changes = reviewed.exclude(labels=F("item__gold")).values_list("labels", "item__gold")
    pairs: Counter[frozenset[str]] = Counter()
    for given, gold, items in changes.annotate(items=Count("item", distinct=True)):
        replaced = set(given) - set(gold) if project.mode == Mode.MULTI else set(given)
        for pair in product(replaced, set(gold) - set(given)):
            pairs[frozenset(pair)] += items
    return pairs
