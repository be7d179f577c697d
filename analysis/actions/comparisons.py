from django.urls import reverse

from analysis.actions.sending import select_rows
from analysis.queries.comparisons import RunComparison
from seal_platform.corpus.models.selections import Selection
from seal_platform.projects.models import User


def select_changes(user: User, comparison: RunComparison, show: str, group: str = "") -> Selection:
    """The rows that broke, were fixed or changed, ready to go to a queue, a suite or a behavioural test."""
    later = comparison.later
    name = f"{show.capitalize()} by {later.run.name}" + (f": {comparison.group(group).name}" if group else "")
    url = f"{reverse('analysis:compare', args=[later.pk])}?against={comparison.earlier.pk}"
    return select_rows(user, later, comparison.rows(show, group).tolist(), name, "comparison", url)
