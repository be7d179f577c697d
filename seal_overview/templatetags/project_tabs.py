"""Where the Data and Errors tabs lead, so that they stay with the dataset, version and run on screen."""

from django import template
from django.urls import reverse

from analysis.models.analyses import Analysis
from analysis.models.runs import ModelRun
from annotations.models.queues import Queue
from seal_platform.corpus.models.datasets import Dataset, DatasetVersion
from seal_platform.corpus.models.selections import Selection

register = template.Library()

# The variables by which views name what a page is about, most particular first.
_SUBJECTS = ("analysis", "run", "version", "queue", "selection", "dataset")


@register.simple_tag(takes_context=True)
def tab_urls(context: template.RequestContext) -> dict[str, str]:
    """The addresses `data` and `errors`. On a page about the whole project, they lead to the newest of each."""
    for subject in map(context.get, _SUBJECTS):
        if version := _version_of(subject):
            if isinstance(subject, Analysis):
                errors = subject.get_absolute_url()
            elif isinstance(subject, ModelRun):
                errors = version.url_of("analysis:dataset-errors", run=subject.pk)
            else:
                errors = version.url_of("analysis:dataset-errors")
            return {"data": version.get_absolute_url(), "errors": errors}
    project = [context["request"].project.pk]
    return {"data": reverse("corpus:data", args=project), "errors": reverse("analysis:errors", args=project)}


def _version_of(subject: object) -> DatasetVersion | None:
    if isinstance(subject, Analysis | ModelRun | Queue | Selection):
        return subject.version
    if isinstance(subject, Dataset):
        return subject.current
    return subject if isinstance(subject, DatasetVersion) else None
