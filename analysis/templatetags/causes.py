from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django import template
from django.urls import reverse

from analysis.models.analyses import Analysis
from analysis.models.causes import StoredCause
from analysis.models.runs import ModelRun
from analysis.models.slices import Slice
from analysis.queries.causes import CauseState, causes_of
from analysis.queries.runs import next_model_url
from analysis.queries.targets import is_target
from analysis.queries.training import training_choices, training_versions
from seal_platform.corpus.models.datasets import Dataset, DatasetRole, DatasetVersion
from seal_platform.corpus.queries.roles import datasets_in_role
from seal_platform.projects.models import Project

register = template.Library()
register.filter("causes", causes_of)
register.filter(is_target)
register.filter(next_model_url)


@dataclass(frozen=True)
class ShownCause:
    cause: StoredCause
    # The preview of merging its two labels, if it names two that are still apart.
    merge_url: str


@register.simple_tag
def cause_state(analysis: Analysis) -> CauseState:
    return CauseState(analysis)


@register.simple_tag
def shown_causes(target: Slice) -> list[ShownCause]:
    return [ShownCause(cause, _merge_url(target.project, cause)) for cause in causes_of(target) or ()]


@register.simple_tag
def traffic_like(version: DatasetVersion) -> Dataset | None:
    """The newest that has the same kind of row."""
    return datasets_in_role(version.project, DatasetRole.TRAFFIC).filter(current__has_pairs=version.has_pairs).first()


@register.simple_tag
def training_of(run: ModelRun) -> dict[str, Any]:
    choices = groupby(training_choices(run.version), key=lambda version: version.dataset)
    return {"used": training_versions(run), "choices": [(dataset, list(versions)) for dataset, versions in choices]}


def _merge_url(project: Project, cause: StoredCause) -> str:
    if len(cause.labels) != 2:
        return ""
    ids = list(map(project.naming().ids.get, cause.labels))
    if None in ids or ids[0] == ids[1]:
        return ""
    return reverse("projects:label-merge", args=[ids[0]], query={"into": str(ids[1])})
