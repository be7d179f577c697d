"""Finds the columns that hold models' predictions, or embeddings."""

import math
import re
from collections import defaultdict
from typing import Any

from seal_analysis.cell_numbers import parse_score
from seal_platform.corpus.readers import names
from seal_platform.corpus.readers.columns.profiles import Profile, to_vector
from seal_platform.corpus.readers.predictions.labels import confidence_column
from seal_platform.corpus.readers.predictions.scores import DEFAULT_MODEL, POSITIVE, PredictionColumns, named_scores

_WORD = r"p|pr|probs?|probas?|probability|probabilities|scores?|logits?|logprobs?|conf|confidence|pred"
_GAP = r"[\s_.:/\-]+"
PER_LABEL = (
    re.compile(rf"(?:(?P<model>.+?){_GAP})??(?P<word>{_WORD})(?:[\s_.:/\-]|\s?[(\[])(?P<label>.+)", re.IGNORECASE),
    re.compile(rf"(?P<model>)(?P<label>.+?){_GAP}(?P<word>{_WORD})", re.IGNORECASE),
)
WHOLE_ROW = re.compile(r"(?:(.+)_)?(probs|probas?|probabilities|scores|logits|predictions?|preds|pred_probs)")
PREDICTED = re.compile(
    r"(?:(.+?)_)??(?:y_)?(?:predictions?|predicted|preds?|suggestion|y_?hat|model_label|model_output)(?:_labels?|_class)?(?:_(.+))?"
)
DIMENSION = re.compile(r"(emb|embedding|dim|vec|vector|e)_?(\d+)")
LONE_PROBABILITY = re.compile(r"(y_|pred_|predicted_|model_)?(p|prob|proba|probability)")


def find_models(
    columns: list[str], profiles: dict[str, Profile], label_values: set[str], forced: bool
) -> list[PredictionColumns]:
    """Group the columns that hold predictions by the model that made them.

    `profiles` holds the columns that are still free; `label_values` the folded labels seen in the sample.
    """
    models: dict[str, PredictionColumns] = {}

    def add(name: str | None, kind: str, used: list[str], **details: Any) -> None:
        name = name or DEFAULT_MODEL
        if name not in models or (models[name].logits and kind == "columns"):
            models[name] = PredictionColumns(name, kind, used, [columns.index(column) for column in used], **details)

    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for column, profile in profiles.items():
        if not profile.numeric:
            continue
        match = next(filter(None, (pattern.fullmatch(column) for pattern in PER_LABEL)), None)
        # Folding drops a label that has no letter or digit, as in `p_+` or `p_😀`.
        is_for_symbol = match and not names.fold(match["label"]) and "" in label_values
        is_lone = LONE_PROBABILITY.fullmatch(names.fold(column)) and not is_for_symbol
        if is_lone or (forced and len(profiles) == 1 and not match):
            continue
        if match:
            label = match["label"].strip()
            label = label[:-1] if column[match.start("label") - 1] in "([" and label[-1:] in ")]" else label
            groups[match["model"] or "", match["word"].lower()][label] = column
        elif profile.fractional and (forced or names.fold(column) in label_values):
            groups["", "p"][column] = column
    for (name, word), group in groups.items():
        matching = sum(names.fold(label) in label_values for label in group)
        fractional = any(profiles[column].fractional for column in group.values())
        # `p_value`, or `score_food` beside `score_service`, are not a model's.
        certain = word.startswith(("p", "logit")) and len(group) > 1 and fractional
        if (matching and (fractional or word != "pred")) or certain or forced:
            add(name, "columns", list(group.values()), labels=list(group), logits=word.startswith("log"))
    taken = {column for model in models.values() for column in model.columns}
    free = {column: profile for column, profile in profiles.items() if column not in taken and profile.values}
    for column, profile in free.items():
        cell = next(cell for cell in profile.cells if cell)
        if match := WHOLE_ROW.fullmatch(names.fold(column)):
            vector = to_vector(cell)
            if named_scores(cell):
                add(match[1], "named", [column])
            elif len(vector) > 1 and not profile.numeric and not math.isnan(sum(vector)) and any(n % 1 for n in vector):
                add(match[1], "list", [column], logits=match[2] == "logits")
    taken = {column for model in models.values() for column in model.columns}
    for column, profile in free.items():
        match = PREDICTED.fullmatch(names.fold(column))
        is_text = profile.prose and not profile.categorical
        # Sentences are a model's answers all the same, if some of the cells are labels.
        has_labels = match and (label_values - {""}) & {names.fold(value[:300]) for value in profile.values}
        if column in taken or profile.fractional or (is_text and not (forced or has_labels)):
            continue
        if match and (match[2] or "") not in (*names.CONFIDENCE, "id", "time", "date", "at", "correct"):
            spelled = column.partition(":")[2].strip() if column.startswith("prediction:") else None
            own = [f"{names.fold(column)}_{word}" for word in names.CONFIDENCE]
            own += [f"{match[1] or 'prediction'}_{word}" for word in names.CONFIDENCE]
            shared = () if match[1] or match[2] else names.CONFIDENCE
            add(spelled or match[1] or match[2], "label", [column, *confidence_column(free, (*own, *shared))])
        elif forced and not match:
            add(column, "label", [column])
    lone = [
        c for c, profile in free.items() if profile.fractional and (forced or LONE_PROBABILITY.fullmatch(names.fold(c)))
    ]
    if len(lone) == 1 and not models and all(not parse_score(value) < 0 for value in free[lone[0]].values):
        add(None, "columns", lone, labels=[POSITIVE])
    return list(models.values())


def is_prediction_name(column: str) -> bool:
    return bool(PREDICTED.fullmatch(names.fold(column)) or WHOLE_ROW.fullmatch(names.fold(column)))


def find_embedding(profiles: dict[str, Profile]) -> list[str]:
    """Find the embedding: one column of vectors, or one column for each dimension."""
    for column, profile in profiles.items():
        if not profile.values or (profile.values[0][0] not in "[-0123456789"):
            continue
        vector = to_vector(next(cell for cell in profile.cells if cell))
        is_named = bool(names.words(column) & set(names.EMBEDDING))
        if len(vector) >= (2 if is_named else 32) and not profile.numeric and any(n % 1 > 0 for n in vector):
            return [column]
    dimensions = [column for column in profiles if DIMENSION.fullmatch(names.fold(column)) and profiles[column].numeric]
    return dimensions if len(dimensions) >= 4 else []
