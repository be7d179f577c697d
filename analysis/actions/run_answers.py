"""The answers of a run that is asked about a sample of the rows, or paid for by the call."""

import json
from collections.abc import Sequence

from django.db import transaction

from analysis.actions import answer_cache
from analysis.actions.calls import Replies
from analysis.actions.scores import store_predictions
from analysis.job_params import AnalysisOptions
from analysis.models.runs import ModelRun
from seal_analysis.sampling import sample_rows
from seal_platform.jobs.artifacts import open_file, save_file
from seal_runner.adapters.chat import CHAT


def rows_to_ask(run: ModelRun, size: int | None) -> list[int]:
    """The positions, in order, of the run's sample at this size, less those whose paid answers it has."""
    return sorted(set(sample_rows(run.version.row_count, size, run.sample_seed)) - _kept(run).keys())


@transaction.atomic
def add_answers(
    run: ModelRun, rows: Sequence[int], replies: Replies, options: AnalysisOptions, *, adopt_labels: bool = False
) -> None:
    """Score the run on these rows and those that it has paid for, and analyse it.

    A run keeps its own paid answers, so that neither a later run nor clearing the cache changes them.
    """
    chosen, outdated = run.chosen, run.answers
    answers = {**{row: answer_cache.decode(answer) for row, answer in _kept(run).items()}, **replies.by_row(rows)}
    run.note = replies.failure and f"The last call that failed: {replies.failure}"
    if chosen.is_remote:
        kept = {row: answer_cache.encode(answer) for row, answer in answers.items()}
        run.answers = save_file(run.project, "answers", json.dumps(kept).encode())
    run.save(update_fields=["answers", "sample_size", "inferred", "truncated_rows", "note"])
    if outdated:
        outdated.delete()
    store_predictions(
        run,
        answers,
        labels=declared_labels(run),
        prompted=chosen.kind == CHAT,
        adopt_labels=adopt_labels,
        analysis_options=options,
    )


def declared_labels(run: ModelRun) -> list[str]:
    """The labels that the model is known to have, apart from its answers."""
    chosen = run.chosen
    if chosen.kind == CHAT:
        return list(chosen.spec.labels)
    return run.model_labels if run.revision else []


def _kept(run: ModelRun) -> dict[int, str]:
    if run.answers is None:
        return {}
    with open_file(run.answers) as file:
        return {int(row): answer for row, answer in json.load(file).items()}
