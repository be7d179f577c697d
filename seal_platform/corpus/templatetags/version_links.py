"""Links that keep the version on screen. Every template has these tags, without {% load %}."""

from django import template
from django.urls import reverse

from seal_platform.corpus.models.datasets import DatasetVersion

register = template.Library()


@register.simple_tag
def version_url(view: str, version: DatasetVersion, **query: str | int) -> str:
    """`{% version_url "corpus:export" version content="gold" %}` is a dataset's page, for that version."""
    return version.url_of(view, **query)


@register.simple_tag
def item_url(item_id: int, version: DatasetVersion | None) -> str:
    """The item's page, which shows it as a row of `version`."""
    return reverse("corpus:item", args=[item_id], query=version.as_query() if version else None)
