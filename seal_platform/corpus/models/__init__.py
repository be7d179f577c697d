# Django finds the models through these imports. Code imports each from its own module.
from seal_platform.corpus.models import bulk_decisions, datasets, index_parts, items, selections, uploads  # noqa: F401
