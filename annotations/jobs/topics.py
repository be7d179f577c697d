from typing import Any

from django.conf import settings
from django.urls import reverse

from annotations.actions.topics import TopicParams
from annotations.models.proposals import TopicGrouping
from annotations.queries.topics import MOST_ITEMS, unfitted_items
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.models import SiteSettings
from seal_runner.errors import RunError


def group_by_topic(context: JobContext[TopicParams]) -> dict[str, Any]:
    from annotations.methods.topics import find_topics
    from seal_analysis.encoder_choice import encoder_for
    from seal_analysis.encoders import choose_encoder, tfidf_instead

    project = context.project
    items = list(project.items.filter(pk__in=unfitted_items(project)[:MOST_ITEMS]).order_by("pk"))
    inputs = [item.input for item in items]
    context.progress(note="Reading the texts")
    name = (SiteSettings.load().encoder_model or encoder_for(inputs)) if settings.SEAL_HELPER_MODELS else None
    encoder = choose_encoder(inputs, name)
    read = 0

    def advance(batch: int) -> None:
        nonlocal read
        read += batch
        context.progress(read, len(inputs))

    try:
        topics = find_topics(inputs, encoder, advance)
    except RunError as error:
        # A model's files can be found, and still fail to load.
        encoder = tfidf_instead(inputs, error)
        topics = find_topics(inputs, encoder)
    groups = [{"keywords": topic.keywords, "items": [items[at].pk for at in topic.members]} for topic in topics]
    stored = {"items": [item.pk for item in items], "groups": groups, "encoder": encoder.description}
    TopicGrouping.objects.update_or_create(project=project, defaults=stored)
    return {"url": reverse("annotations:proposals", args=[project.pk])}


KINDS = [JobKind(TopicParams, group_by_topic)]
