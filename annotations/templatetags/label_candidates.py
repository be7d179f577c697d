from typing import Any

from django import template

from annotations.actions.topics import FEWEST_ITEMS
from annotations.queries.proposals import pending_count
from annotations.queries.topics import unfitted_items
from seal_platform.projects.models import Mode, Project

register = template.Library()


@register.inclusion_tag("annotations/proposals/notice.html")
def label_candidates_notice(project: Project) -> dict[str, Any]:
    """Says so if people miss a label. Where any number of labels may apply, "none" is too ordinary to announce."""
    unfitted = 0 if project.mode == Mode.MULTI else len(unfitted_items(project))
    return {"project": project, "proposed": pending_count(project), "unfitted": unfitted * (unfitted >= FEWEST_ITEMS)}
