from collections import Counter
from urllib.parse import urlencode

import numpy as np
from django.db.models import QuerySet
from django.urls import reverse

from analysis.models.runs import ModelRun, RunSource, RunState
from seal_platform.corpus.models.datasets import DatasetVersion, RowArray
from seal_platform.corpus.readers.predictions import DEFAULT_MODEL
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.artifacts import load_array
from seal_platform.projects.models import Mode, Project

ENCODER, TFIDF, FINAL_LAYER = "encoder", "tfidf", "final"


def runs_of(project: Project) -> QuerySet[ModelRun]:
    """Newest first."""
    return project.runs.select_related("version__dataset", "job", "created_by", "analysis")


def finished_runs(project: Project) -> QuerySet[ModelRun]:
    return runs_of(project).filter(state=RunState.DONE)


def new_run_url(version: DatasetVersion, model: str = "") -> str:
    query = urlencode({"version": version.number, **({"model": model} if model else {})})
    return f"{reverse('analysis:run-new', args=[version.dataset_id])}?{query}"


def predictions_title(array: RowArray) -> str:
    """The model's name where the file gives one, else the file's."""
    if array.name != DEFAULT_MODEL:
        return array.name
    return f"Predictions in {array.version.source_name or array.version}"[:200]


def scores_in_file(run: ModelRun) -> np.ndarray:
    return load_array(run.version.arrays.filter(kind=RowArray.Kind.SCORES, name=run.model_name)[0].artifact)


def labels_behind_answers(run: ModelRun) -> dict[str, tuple[int, str, float]]:
    """For each model label: the rows that got it, their commonest label in the file, and its share of them.

    A swapped mapping shows at a glance against this.
    """
    if run.scores is None and run.source != RunSource.FILE:
        return {}
    scores = load_array(run.scores) if run.scores else scores_in_file(run)
    given = list(run.version.rows.order_by("position").values_list("labels", flat=True))
    answered = scores >= (0.5 if run.multi_label else scores.max(axis=1, keepdims=True))
    evidence = {}
    for model_label, column in zip(run.model_labels, answered.T, strict=True):
        rows = np.flatnonzero(column).tolist()
        commonest = Counter(label for row in rows for label in given[row] or ()).most_common(1)
        label, count = commonest[0] if commonest else ("", 0)
        evidence[model_label] = (len(rows), label, count / max(len(rows), 1))
    return evidence


def probabilities(run: ModelRun) -> tuple[list[str], np.ndarray]:
    """The project's labels, and a float32 (rows, labels) array.

    A label that the model lacks has probability 0. A row with no prediction holds NaN.
    """
    if not run.is_done or run.scores is None:
        raise Conflict(f"The run “{run.name}” has not finished.")
    labels = run.project.label_names()
    scores = load_array(run.scores)
    mapped = np.zeros((len(scores), len(labels)), np.float32)
    # Of independent scores the strongest counts; shares of one whole add up.
    combine = np.maximum if run.multi_label else np.add
    for model_label, column in zip(run.model_labels, scores.T, strict=True):
        if (label := run.mapping.get(model_label)) is not None:
            index = labels.index(label)
            mapped[:, index] = combine(mapped[:, index], column)
    if run.project.mode != Mode.MULTI:
        # Where the model's whole answer was a label that is left out, it has no preference among the others.
        mapped[mapped.sum(axis=1) == 0] = np.isin(labels, [label for label in run.mapping.values() if label])
        mapped /= mapped.sum(axis=1, keepdims=True)
    return labels, mapped.clip(0, 1)


def unreached_labels(run: ModelRun) -> list[str]:
    """Labels in the data that this model can never give."""
    return [label for label in run.version.label_counts if label not in run.mapping.values()]


def run_warnings(run: ModelRun) -> list[str]:
    """What a reader of this run's results should know."""
    warnings = []
    if run.truncated:
        rows = "1 row was" if run.truncated == 1 else f"{run.truncated:,} rows were"
        warnings.append(f"{rows} longer than the model reads, so it saw only the beginning.")
    if run.unpredicted:
        rows = f"{run.unpredicted:,} of its {run.version.row_count:,} rows"
        warnings.append(f"The file has no prediction for {rows}, which are left out of the scores.")
    if run.state != RunState.UNMAPPED and (unreached := unreached_labels(run)):
        warnings.append(f"The model never answers {', '.join(f'“{label}”' for label in unreached[:10])}.")
    if run.project.mode == Mode.MULTI and not run.multi_label:
        warnings.append(
            "This project takes several labels a row, but the model's scores add up to 1, so it gives one at most. "
            "If it was trained for several, its config.json needs the problem_type “multi_label_classification”."
        )
    if run.project.mode != Mode.MULTI and run.multi_label:
        warnings.append("This model can give several labels a row, but the project scores only its strongest.")
    accuracy = getattr(getattr(run, "analysis", None), "accuracy", None)
    is_matched = run.source != RunSource.LINEAR and run.project.mode != Mode.MULTI
    if is_matched and accuracy is not None and accuracy < 0.7 / max(len(run.version.label_counts), 2):
        warnings.append("The model does worse than chance. Check how its labels are matched to the data's.")
    return warnings


def embedding_choices(run: ModelRun) -> list[tuple[str, str]]:
    """(choice, caption), the default first: an embedding that came with the file, else the sentence encoder."""
    columns = run.version.arrays.filter(kind=RowArray.Kind.EMBEDDING).values_list("name", flat=True)
    choices = [(f"column:{name}", f"The file's column “{name}”") for name in columns]
    choices += [(ENCODER, "Sentence encoder (groups by topic)"), (TFIDF, "TF-IDF (groups by shared words)")]
    if run.source == RunSource.MODEL:
        choices.append((FINAL_LAYER, "The classifier's final hidden layer (the paper's)"))
        choices += [
            (f"layer:{layer}", f"The classifier's layer {layer}{'' if layer else ' (word embeddings)'}")
            for layer in range(run.layer_count + 1)
        ]
    return choices


def checked_embedding(run: ModelRun, choice: str) -> str:
    """`choice` if this run offers it, or the default when it is blank."""
    offered = [each for each, _ in embedding_choices(run)]
    if choice and choice not in offered:
        raise BadInput(f"“{choice}” is not an embedding of this run. Choose from: {', '.join(offered)}.")
    return choice or offered[0]
