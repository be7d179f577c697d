"""How the review of an analysis's candidates stands."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from django.db.models import QuerySet

from analysis.models.analyses import Analysis
from seal_analysis.mislabels.learning import WORTHWHILE, ReviewPlan
from seal_platform.corpus.models.selections import Selection
from seal_platform.corpus.selection_details import Outlook, SelectionDetails, WrongLabels, from_analysis

SOURCE = "mislabels"


def reviews_of(analysis: Analysis) -> QuerySet[Selection]:
    """List the selections that were made to review the analysis's candidates, newest first."""
    return Selection.objects.filter(from_analysis(analysis.pk), project=analysis.project_id, source=SOURCE)


def reviews_of_version(analysis: Analysis) -> QuerySet[Selection]:
    """The same for every model on its version."""
    return Selection.objects.filter(version=analysis.run.version_id, source=SOURCE)


def reviews_of_dataset(analysis: Analysis) -> QuerySet[Selection]:
    return Selection.objects.filter(version__dataset=analysis.version.dataset_id, source=SOURCE)


def review_links(analysis: Analysis) -> list[dict[str, Any]]:
    """The `id` and `name` of the latest queues that were made from its candidates."""
    queues = reviews_of(analysis).filter(queues__isnull=False).values_list("queues", "queues__name")
    return [{"id": pk, "name": name} for pk, name in queues[:5]]


def open_reviews(analysis: Analysis) -> list[dict[str, Any]]:
    """The same of the open queues that hold another model's suspects in its dataset."""
    under_way = reviews_of_dataset(analysis).filter(queues__state="open", queues__tasks__state="open")
    queues = under_way.order_by("-pk").distinct().values_list("queues", "queues__name")
    return [{"id": pk, "name": name} for pk, name in queues[:5]]


def with_plan(
    details: SelectionDetails, plan: ReviewPlan, *, verdicts: int, wrong_labels: WrongLabels | None = None
) -> SelectionDetails:
    """A selection's details, brought up to date with the plan for the rest of its review."""
    outlook = Outlook(
        verdicts=verdicts,
        errors_left=plan.errors_left,
        hit_rate_ahead=plan.hit_rate_ahead,
        worth_stopping=plan.worth_stopping,
        stop_below=WORTHWHILE,
        wrong_labels=wrong_labels,
    )
    return replace(details, due=[None if math.isinf(due) else int(due) for due in plan.due.tolist()], outlook=outlook)


def due_of(selection: Selection) -> np.ndarray:
    """Read back the `Plan.due` that `with_plan` stored."""
    return np.array([np.inf if due is None else due for due in selection.info.due or []])
