"""SEAL for notebooks: DataFrames in, DataFrames out, with no server and no database.

from analysis.notebook import analyze
result = analyze(reviews)
result.slices
"""

from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import cached_property

import numpy as np
import pandas as pd

from seal_analysis.clustering import ClusterOptions, cluster_rows, describe_errors, high_loss_rows
from seal_analysis.frame import Frame
from seal_analysis.from_dataframe import Columns, frame_from
from seal_analysis.keywords import distinctive_words, keyword_name
from seal_analysis.matching import count_matches
from seal_analysis.mislabels.ranking import rank_mislabels
from seal_analysis.projection import project
from seal_analysis.scores import score
from seal_analysis.slices.discovery import discover
from seal_analysis.stability import Stability, measure_stability
from seal_analysis.tokens import Token, over_represented
from seal_platform.errors import BadInput

__all__ = ["Result", "analyze"]


def analyze(
    data: pd.DataFrame,
    *,
    text: str | tuple[str, str] = "text",
    label: str | None = "label",
    model: str | pd.DataFrame | None = None,
    mapping: Mapping[str, str | None] | None = None,
    embedding: str | np.ndarray = "encoder",
    mode: str = "single",
) -> "Result":
    """Analyse a classifier's errors on `data`.

    text: a column, or two for sentence pairs.
    label: a column of labels or of lists of them; None if there are none.
    model: a Hugging Face classifier's name or folder, or probabilities with a column for each label. By default the
        columns named p_<label>, and failing those a cross-validated baseline.
    mapping: from the model's labels to the data's, where their names do not settle it.
    embedding: "encoder", "tfidf", a column of vectors or an array; with a model's name, also "final" or "layer:N".
    mode: "single", "multi" (all the labels that apply) or "any" (any of a row's labels is a right answer).
    """
    frame, used = frame_from(data, Columns(text, label), model, mapping or {}, embedding, mode)
    frame.clusters = _cluster(frame, ClusterOptions())
    return Result(data, frame, used, ClusterOptions())


class Result:
    """Each table is computed when it is first read. Rows are named by the index of the data."""

    def __init__(self, data: pd.DataFrame, frame: Frame, used: dict[str, str], options: ClusterOptions) -> None:
        self._data, self._frame, self._options = data, frame, options
        self._outcomes = frame.outcomes
        self._clusters = frame.clusters if options == ClusterOptions() else _cluster(frame, options)
        self.used = used
        self.accuracy = self._outcomes.accuracy()
        self.errors = self._outcomes.errors

    def __repr__(self) -> str:
        return f"<Result: {len(self._data):,} rows, {self.errors:,} errors, {len(self._clusters):,} clusters>"

    def recluster(self, quantile: float | None = None, count: int | None = None, enabled: bool = True) -> "Result":
        """The same analysis with other clusters, and no new inference. None is automatic."""
        return Result(self._data, self._frame, self.used, ClusterOptions(quantile, count, enabled))

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The data with `predicted`, `wrong`, `loss` and `cluster`, worst first."""
        outcomes = self._outcomes
        cluster = pd.array([None] * len(outcomes), dtype="Int64")
        for number, rows in enumerate(self._clusters):
            cluster[rows] = number
        predicted = [self._cell(outcomes.predicted_labels(row)) for row in range(len(outcomes))]
        table = self._data.assign(predicted=predicted, wrong=outcomes.wrong, loss=outcomes.loss, cluster=cluster)
        return table.sort_values("loss", ascending=False, kind="stable")

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Each label's precision, recall and F1."""
        return pd.DataFrame(map(asdict, score(self._outcomes).labels)).set_index("label")

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Labels down, predictions across. A wrong multi-label row counts once, by its worst missed and extra label."""
        names = [*self._outcomes.labels, *(["(nothing)"] if self._outcomes.mode == "multi" else [])]
        matrix = pd.DataFrame(0, pd.Index(names, name="label"), pd.Index(names, name="predicted"))
        for cell in score(self._outcomes).confusions:
            matrix.loc[cell.expected or "(nothing)", cell.got or "(nothing)"] = cell.rows
        return matrix

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """SEAL's clusters, with the paper's Table 1 (`matching_rows`, `matching_accuracy`) and their stability."""
        frame, outcomes = self._frame, self._outcomes
        matches = count_matches(self._clusters, outcomes, frame.embeddings)
        table = {
            "name": [keyword_name(distinctive_words(frame.terms, rows)) for rows in self._clusters],
            "error_type": [describe_errors(rows, outcomes) for rows in self._clusters],
            "size": [len(rows) for rows in self._clusters],
            "matching_rows": [rows for rows, _ in matches],
            "matching_accuracy": [self._accuracy(*match) for match in matches],
            "stability": self._stability.scores,
            "rows": [self._data.index[rows].tolist() for rows in self._clusters],
        }
        return pd.DataFrame(table).rename_axis("cluster")

    @property
    def d_max(self) -> float | None:
        """The paper's distance between these clusters and those of perturbed data."""
        return self._stability.d_max

    @cached_property
    def slices(self) -> pd.DataFrame:
        """Rules under which the model is weak, most important first."""
        from_classifier = self.used["embedding"].startswith(("the final hidden layer", "layer "))
        found = [
            (
                *(each.name, each.confirmed, len(each.rows), self._accuracy(each.tally.rows, each.tally.errors)),
                *(each.p_value, each.rule.describe(), self._data.index[each.rows].tolist()),
            )
            for each in discover(self._frame, embeddings_see_predictions=from_classifier).findings
        ]
        return pd.DataFrame(found, columns=["name", "confirmed", "size", "accuracy", "p_value", "rule", "rows"])

    @cached_property
    def mislabels(self) -> pd.DataFrame:
        """The labelled rows with `score`, the chance that the label is wrong, and `suggested`; most suspect first."""
        ranked = rank_mislabels(self._frame).top(len(self._data))
        return self._data.iloc[[each["row"] for each in ranked]].assign(
            score=[each["score"] for each in ranked], suggested=[self._cell(each["suggested"]) for each in ranked]
        )

    def tokens(self, cluster: int | None = None, top: int = 20) -> pd.DataFrame:
        """The words that are over-represented in the high-loss rows, or in one cluster."""
        if cluster is not None and not 0 <= cluster < len(self._clusters):
            raise BadInput(f"There is no cluster {cluster}. See the index of `clusters`.")
        rows = high_loss_rows(self._outcomes, self._options) if cluster is None else self._clusters[cluster]
        found = over_represented(self._frame.terms, rows, top)
        return pd.DataFrame(map(asdict, found), columns=[field.name for field in fields(Token)])

    @cached_property
    def map(self) -> pd.DataFrame:
        """Each row's `x` and `y`, from 0 to 1."""
        return pd.DataFrame(project(self._frame.embeddings, self._outcomes.by_loss), self._data.index, ["x", "y"])

    @cached_property
    def _stability(self) -> Stability:
        return measure_stability(self._clusters, self._outcomes, self._frame.embeddings, self._options)

    def _accuracy(self, rows: int, errors: int) -> float | None:
        return 1 - errors / rows if rows and self._outcomes.labelled else None

    def _cell(self, labels: list[str]) -> str | list[str]:
        return labels if self._outcomes.mode == "multi" else labels[0]


def _cluster(frame: Frame, options: ClusterOptions) -> list[np.ndarray]:
    return cluster_rows(high_loss_rows(frame.outcomes, options), frame.outcomes, frame.embeddings, options)
