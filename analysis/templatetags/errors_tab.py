from functools import cache
from typing import Any

from django import template
from django.urls import reverse

from analysis.job_params import ModelRunParams
from analysis.models.analyses import Analysis
from analysis.models.runs import RunState
from analysis.queries.analyses import (
    analysis_warnings,
    behind_reviews,
    missed_label_changes,
    nearby_analyses,
    reviewed_since,
    stage_of,
)
from analysis.queries.batch_wording import batch_basis, batch_figure, brief_accuracy, describe_batch
from analysis.queries.comparisons import usual_earlier_run
from analysis.queries.runs import embedding_choices, invalid_warning, mapping_doubt, run_again_url, unanswered_warning
from analysis.queries.targets import targets_between
from seal_platform.corpus.models.datasets import DatasetRole
from seal_platform.jobs.queries import active_jobs
from seal_platform.web.tags import count

register = template.Library()
register.filter(brief_accuracy)
register.filter(describe_batch)
register.filter(batch_figure)
register.filter(batch_basis)

# Each is also the name of its page's URL.
SECTIONS = {
    "overview": "Overview",
    "slices": "Slices",
    "mislabels": "Suspect labels",
    "clusters": "Clusters",
    "map": "Map",
    "confusions": "Confusions",
    "thresholds": "Thresholds",
    "examples": "Examples",
    "compare": "Compare runs",
    "drift": "Drift",
}
_NEED_LABELS = {"mislabels", "confusions", "thresholds"}


@register.simple_tag
def progress_url(analysis: Analysis) -> str:
    return f"{reverse('analysis:progress', args=[analysis.pk])}?seen={stage_of(analysis)}"


@register.simple_tag
def errors_header(analysis: Analysis, section: str) -> dict[str, Any]:
    """What the top of every page about an analysis shows, so that no view has to gather it."""
    # These are in the menu, and have a tab only while they are open.
    in_menu = {"thresholds"} if analysis.version.dataset.role == DatasetRole.TRAFFIC else {"thresholds", "drift"}
    left_out = (in_menu - {section}) | (set() if analysis.labelled else _NEED_LABELS)
    sections = [name for name in SECTIONS if name not in left_out]
    doubt = mapping_doubt(analysis.run)
    strays = invalid_warning(analysis.run, analysis.scores.get("invalid", 0)) if analysis.run.unmapped_strays else ""
    unanswered = unanswered_warning(analysis.run)
    analyses = nearby_analyses(analysis)
    return {
        "tabs": [(name, SECTIONS[name], reverse(f"analysis:{name}", args=[analysis.pk])) for name in sections],
        "analyses": analyses,
        "behind": behind_reviews((each for each in analyses if each != analysis), analysis.version),
        "jobs": active_jobs(analysis.project).filter(kind=ModelRunParams.kind),
        "unmapped": analysis.version.runs.filter(state=RunState.UNMAPPED).first(),
        "reviewed_since": reviewed_since(analysis),
        "missed_label_changes": missed_label_changes(analysis),
        "mapping_doubt": doubt,
        "warnings": [warning for warning in analysis_warnings(analysis) if warning not in (doubt, strays, unanswered)],
        "unanswered": unanswered,
        "strays": strays,
        "targets": cache(lambda: _count_targets(analysis) if len(analyses) > 1 else 0),
        "edit_prompt": run_again_url(analysis.run) if analysis.run.chosen.prompt else "",
        "embeddings": embedding_choices(analysis.run),
    }


def _count_targets(analysis: Analysis) -> int:
    earlier = usual_earlier_run(analysis)
    return len(targets_between(earlier, analysis)) if earlier else 0


@register.filter
def scored_rows(analysis: Analysis) -> str:
    """Among how many rows the errors are, and why the others are left out."""
    scores, blank = analysis.scores, analysis.run.unpredicted
    parts = [f"in {count(scores['scored'], 'row')}"]
    if abstained := scores.get("abstained"):
        parts.append(f"{abstained:,} are abstentions" if abstained > 1 else "1 is an abstention")
    if invalid := scores.get("invalid"):
        parts.append(f"{invalid:,} are invalid answers" if invalid > 1 else "1 is an invalid answer")
    if blank:
        parts.append(f"{count(blank, 'row has,rows have')} no prediction")
    if left_out := scores.get("left_out", 0):
        parts.append(f"{count(left_out, 'labelled row is,labelled rows are')} left out")
    if others := scores["rows"] - scores["scored"] - blank - left_out:
        parts.append(f"{count(others, 'row is,rows are')} unlabelled or set aside")
    return "; ".join(parts)
