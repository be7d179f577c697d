from django.urls import reverse

from seal_platform.corpus.queries.rows import datasets_of
from seal_platform.projects.models import Project
from seal_platform.projects.queries.loop import Step
from seal_platform.web.tags import count


def step(project: Project) -> Step:
    sizes = list(datasets_of(project).values_list("current__row_count", flat=True))
    if not sizes:
        upload = reverse("corpus:upload", args=[project.pk])
        return Step("", "Bring a file of texts, with or without labels", "Upload a file", upload)
    return Step(f"{sum(sizes):,}", f"rows in {count(len(sizes), 'dataset')}")
