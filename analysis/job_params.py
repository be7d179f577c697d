"""The parameters of a model run, which queries read as well as the action that starts it."""

from dataclasses import dataclass, field
from typing import TypedDict

from seal_platform.jobs.params import JobParams


class AnalysisOptions(TypedDict, total=False):
    """All but `first_look` are fields of a new Analysis."""

    # Show findings from TF-IDF while a slow embedding is computed. On unless nobody is watching.
    first_look: bool
    quick: bool
    judge_rows: int | None
    embedding: str
    quantile: float | None
    cluster_count: int | None
    clustering: bool


@dataclass(frozen=True, kw_only=True)
class ModelRunParams(JobParams):
    kind = "model_run"

    run: int
    # For `start_analysis`, once the rows are scored.
    analysis_options: AnalysisOptions = field(default_factory=AnalysisOptions)
    # For a finished run: the number of rows that its sample grows to.
    extend_to: int | None = None
