import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import QuerySet

from analysis.models.runs import ModelRun, RunSource, RunState
from seal_analysis.answers import Answers, read_answers
from seal_analysis.encoder_choice import ENCODER, TABLE, TFIDF
from seal_analysis.swapped_labels import swap_warning
from seal_platform.corpus.models.datasets import DatasetVersion, RowArray
from seal_platform.corpus.queries.tables import load_scored_labels
from seal_platform.corpus.readers.predictions.scores import DEFAULT_MODEL
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.artifacts import load_array
from seal_platform.projects.models import Mode, Project
from seal_platform.projects.queries.splits import split_parts, standing_splits
from seal_runner.adapters.interface import HUGGING_FACE
from seal_runner.decision import DecisionRule
from seal_runner.labels import match_labels
from seal_runner.strays import OTHER_ANSWERS, describe_invalid
from seal_runner.suite import count_of

FINAL_LAYER = "final"


def runs_of(project: Project) -> QuerySet[ModelRun]:
    """Newest first."""
    return project.runs.select_related("version__dataset", "job", "created_by", "analysis")


def is_same_model(one: ModelRun, other: ModelRun) -> bool:
    """Predictions that came in files under the same name, but for their dataset's, are taken to be from one model."""
    return not (one.is_cross_validated or other.is_cross_validated) and _identity(one) == _identity(other)


def _identity(run: ModelRun) -> tuple[Any, ...]:
    chosen = {key: value for key, value in run.chosen_model.items() if key not in ("answers_after", "endpoint_name")}
    # A label that one run never gave may be missing from its mapping, so mappings are not compared.
    name = _without_dataset(run) if run.source == RunSource.FILE else run.model_name
    return run.source, run.model_kind, name, run.revision, chosen, run.is_linear_model and run.trained_on


def _without_dataset(run: ModelRun) -> list[str]:
    """The words of a file's name: "v2-test" on a test set and "v2-traffic" on traffic are both "v2"."""
    dataset = run.version.dataset
    words, *parts = (re.findall(r"[^\W_]+", name.casefold()) for name in (run.model_name, dataset.name, dataset.role))
    for part in parts:
        for start in range(len(words) if part else 0):
            if words[start : start + len(part)] == part:
                return words[:start] + words[start + len(part) :] or words
    return words


def finished_runs(project: Project) -> QuerySet[ModelRun]:
    return runs_of(project).filter(state=RunState.DONE)


def new_run_url(version: DatasetVersion, model: str = "") -> str:
    return version.url_of("analysis:run-new", **({"model": model} if model else {}))


def next_model_url(run: ModelRun) -> str:
    """Where the model that follows this one is brought, if it comes in the same way."""
    version = run.version
    return version.url_of("corpus:add-predictions") if run.source == RunSource.FILE else new_run_url(version)


def run_again_url(run: ModelRun) -> str:
    """The form, filled in to run this model again on the same rows."""
    query = run.chosen.as_query() if run.source == RunSource.MODEL else {}
    sample = {"sample": run.sample_size, "seed": run.sample_seed} if run.sample_size else {}
    return run.version.url_of("analysis:run-new", **query, **sample)


def predictions_title(array: RowArray) -> str:
    """The model's name where the file gives one, else the file's."""
    if array.name != DEFAULT_MODEL:
        return array.name
    return f"Predictions in {array.version.source_name or array.version}"[:200]


def scores_in_file(run: ModelRun) -> np.ndarray:
    return load_array(run.version.arrays.filter(kind=RowArray.Kind.SCORES, name=run.model_name)[0].artifact)


def labels_behind_answers(run: ModelRun) -> dict[str, tuple[int, str, float]]:
    """For each model label: the rows that got it, their commonest label today, and its share of them.

    A swapped mapping shows at a glance against this.
    """
    if run.scores is None and run.source != RunSource.FILE:
        return {}
    scores = load_array(run.scores) if run.scores else scores_in_file(run)
    given = load_scored_labels(run.version)
    answered = read_answers(scores, DecisionRule(run.model_labels, multi_label=run.multi_label)).given
    evidence = {}
    for model_label, column in zip(run.model_labels, answered.T, strict=True):
        rows = np.flatnonzero(column).tolist()
        commonest = Counter(label for row in rows for label in given[row] or ()).most_common(1)
        label, count = commonest[0] if commonest else ("", 0)
        evidence[model_label] = (len(rows), label, count / max(len(rows), 1))
    return evidence


def decision_rule(run: ModelRun) -> DecisionRule:
    return DecisionRule(
        labels=run.project.label_names(),
        multi_label=run.project.mode == Mode.MULTI,
        thresholds=run.thresholds,
        abstain_below=run.abstain_below,
    )


def own_scores(run: ModelRun) -> np.ndarray:
    """float32 (rows, model labels), as the model gave them. A row with no prediction holds NaN."""
    if not run.is_done or run.scores is None:
        raise Conflict(f"The run “{run.name}” has not finished.")
    return load_array(run.scores)


def answers_of(run: ModelRun, rule: DecisionRule | None = None) -> Answers:
    """The run's answer on every row, in the project's labels. Every figure about a run starts here."""
    return read_answers(
        own_scores(run),
        rule or decision_rule(run),
        model_labels=run.model_labels,
        mapping=run.mapping,
        strays=run.stray_counts,
    )


def label_map_of(run: ModelRun, labels: Sequence[str]) -> dict[str, str | None]:
    """What CI must be told, to read this model's answers as the run does. Empty if the names alone settle it."""
    strays = run.stray_counts
    classes = {label: target for label, target in run.mapping.items() if label not in strays}
    # In CI, a label for the other answers goes to every stray that the mapping does not name.
    names_all = run.mapping.get(OTHER_ANSWERS) is not None
    mapped = {answer: run.mapping.get(answer) for answer in strays if names_all or run.mapping.get(answer)}
    match = match_labels(run.classes, labels)
    return mapped if match.certain and match.mapping == classes else classes | mapped


def is_labels_only(run: ModelRun) -> bool:
    """Whether it came as predicted labels, with no probabilities."""
    in_file = run.version.arrays.filter(kind=RowArray.Kind.SCORES, name=run.model_name, labels_only=True)
    return run.labels_only or (run.source == RunSource.FILE and in_file.exists())


def earlier_runs_with(project: Project, classes: Sequence[str]) -> list[ModelRun]:
    """The runs, newest first, whose model had these very labels, and whose mapping is settled."""
    settled = project.runs.exclude(state=RunState.UNMAPPED).exclude(source=RunSource.LINEAR)
    return [run for run in settled.defer("truncated_rows") if set(run.classes) == set(classes)]


def unreached_labels(run: ModelRun) -> list[str]:
    """Labels in the data that this model can never give."""
    unreached = [label for label in run.version.label_counts if label not in run.mapping.values()]
    # The file still has a label that was split, where the rows have been given its parts since.
    split = {whole for whole, _ in split_parts(run.project)}.intersection(unreached) if unreached else set()
    in_use = {label for labels in load_scored_labels(run.version) for label in labels or ()} if split else set()
    return [label for label in unreached if label not in split or label in in_use]


def mapping_doubt(run: ModelRun) -> str:
    """A warning if the run's confusions suggest that its labels are matched wrongly. It outranks every finding."""
    confusions = getattr(getattr(run, "analysis", None), "scores", {}).get("confusions", [])
    if run.source == RunSource.LINEAR or run.project.mode == Mode.MULTI:
        return ""
    return swap_warning(confusions)


def describe_thresholds(run: ModelRun) -> str:
    """The run's thresholds in a sentence, or nothing if it has none."""
    return decision_rule(run).describe() if run.thresholds or run.abstain_below else ""


def invalid_warning(run: ModelRun, invalid: int) -> str:
    """What the run said in place of labels, and on how many of the scored rows that left it with none."""
    if strays := run.unmapped_strays:
        return describe_invalid(strays, invalid)
    rows = count_of(invalid, "row")
    return f"On {rows} its whole answer is a left-out label, which counts as wrong." if invalid else ""


def unanswered_warning(run: ModelRun) -> str:
    if not run.unanswered:
        return ""
    rows = f"{run.unanswered:,} of the {run.rows_asked:,} rows that it was asked about"
    return f"The endpoint gave no answer for {rows}. The scores cover only the others."


def split_warnings(run: ModelRun) -> list[str]:
    return [
        f"The model is older than the split of “{label}”, so it cannot give the new labels, and their rows "
        "count as errors. Train it again with them."
        for label in missed_splits(run)
    ]


def missed_splits(run: ModelRun) -> list[str]:
    """The labels that the model still gives, although they have been split into others that it lacks."""
    given, splits = set(run.mapping.values()), standing_splits(run.project)
    return [
        split.label.name
        for split in splits.select_related("label")
        if split.label.name in given and run.project.labels.filter(pk__in=split.made).exclude(name__in=given).exists()
    ]


def run_warnings(run: ModelRun) -> list[str]:
    """What a reader of this run's results should know."""
    scores = getattr(getattr(run, "analysis", None), "scores", {})
    warnings = [doubt] if (doubt := mapping_doubt(run)) else []
    if invalid := invalid_warning(run, scores.get("invalid", 0)):
        warnings.append(invalid)
    if thresholds := describe_thresholds(run):
        warnings.append(thresholds)
    if run.truncated:
        rows = "1 row was" if run.truncated == 1 else f"{run.truncated:,} rows were"
        warnings.append(f"{rows} longer than the model reads, so it saw only the beginning.")
    if unanswered := unanswered_warning(run):
        warnings.append(unanswered)
    if run.unpredicted > run.unanswered:
        rows = f"{run.unpredicted:,} of its {run.version.row_count:,} rows"
        warnings.append(f"This run is a sample. It has no prediction for {rows}, which are left out of the scores.")
    if run.state != RunState.UNMAPPED and run.mapping and (unreached := unreached_labels(run)):
        warnings.append(f"The model never answers {', '.join(f'“{label}”' for label in unreached[:10])}.")
    if run.project.mode == Mode.MULTI and not run.multi_label:
        warnings.append(
            "This project takes several labels a row, but the model's scores add up to 1, so it gives one at most. "
            "If it was trained for several, its config.json needs the problem_type “multi_label_classification”."
        )
    if run.project.mode != Mode.MULTI and run.multi_label:
        warnings.append("This model can give several labels a row, but the project scores only its strongest.")
    return warnings


def embedding_choices(run: ModelRun) -> list[tuple[str, str]]:
    """(choice, caption), with any embedding that came with the file first."""
    columns = run.version.arrays.filter(kind=RowArray.Kind.EMBEDDING).values_list("name", flat=True)
    choices = [(f"column:{name}", f"The file's column “{name}”") for name in columns]
    choices += [
        (ENCODER, "Sentence encoder (groups by meaning, and is slow on a large file)"),
        (TABLE, "Word table (groups by topic, and is quick)"),
        (TFIDF, "TF-IDF (groups by shared words)"),
    ]
    if run.source == RunSource.MODEL and run.model_kind == HUGGING_FACE:
        choices.append((FINAL_LAYER, "The classifier's final hidden layer (the paper's)"))
        choices += [
            (f"layer:{layer}", f"The classifier's layer {layer}{'' if layer else ' (word embeddings)'}")
            for layer in range(run.layer_count + 1)
        ]
    return choices


def checked_embedding(run: ModelRun, choice: str) -> str:
    """`choice` if this run offers it, or is blank, which leaves the choice to the job."""
    offered = [each for each, _ in embedding_choices(run)]
    if choice and choice not in offered:
        raise BadInput(f"“{choice}” is not an embedding of this run. Choose from: {', '.join(offered)}.")
    return choice
