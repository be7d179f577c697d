"""What `analyze` gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from functools import cached_property

import numpy as np
import pandas as pd

from seal_analysis.causes import Explainer
from seal_analysis.clustering import ClusterOptions, cluster_rows, describe_errors, high_loss_rows
from seal_analysis.frame import Frame
from seal_analysis.keyword_names import names_from_keywords
from seal_analysis.keywords import distinctive_words
from seal_analysis.matching import count_matches
from seal_analysis.mislabels.pretrained import DEFAULT_JUDGE, ZeroShotJudge, read_and_rank
from seal_analysis.mislabels.ranking import Ranking, rank_mislabels
from seal_analysis.projection import project
from seal_analysis.scores import metrics_in, summarise
from seal_analysis.slices.discovery import discover
from seal_analysis.stability import Stability, measure_stability
from seal_analysis.swapped_labels import swap_warning
from seal_analysis.tokens import Token, over_represented
from seal_platform.errors import BadInput
from seal_platform.notebook.frames import Provenance
from seal_runner.adapters.zero_shot import are_readable
from seal_runner.decision import AnswerKind
from seal_runner.metrics import share_right
from seal_runner.strays import describe_invalid


class Result:
    """Each table is computed when it is first read. Rows are named by the index of the data."""

    def __init__(
        self,
        data: pd.DataFrame,
        frame: Frame,
        origin: Provenance,
        *,
        warnings: Sequence[str] = (),
        options: ClusterOptions | None = None,
    ) -> None:
        self._data, self._frame, self._origin, self._options = data, frame, origin, options or ClusterOptions()
        self._outcomes = frame.outcomes
        self._clusters = _cluster(frame, self._options)
        if options is None:
            # Slices and suspect labels start from the automatic clusters, whatever `recluster` is asked for.
            frame.clusters = self._clusters
        self._summary = summarise(frame.outcomes)
        self.used = {"probabilities": origin.probabilities, "embedding": origin.embedding}
        doubt = swap_warning(self._summary["confusions"]) if self._outcomes.mode != "multi" and origin.is_mapped else ""
        self.strays = origin.strays
        invalid = describe_invalid(self.strays, self._summary["invalid"]) if self.strays else ""
        self.warnings = list(dict.fromkeys(filter(None, [doubt, invalid, *origin.notes, *warnings])))
        self.metrics = metrics_in(self._summary)
        self.accuracy: float | None = self._summary["accuracy"]
        self.scored: int = self._summary["scored"]
        self.errors: int = self._summary["errors"]
        self.invalid: int = self._summary["invalid"]
        self.abstained: int = self._summary["abstained"]
        self.no_prediction = int((frame.outcomes.kinds == AnswerKind.NO_PREDICTION).sum())

    def __repr__(self) -> str:
        return f"<Result: {len(self._data):,} rows, {self.errors:,} errors, {len(self._clusters):,} clusters>"

    def recluster(self, quantile: float | None = None, count: int | None = None, enabled: bool = True) -> "Result":
        """The same analysis with other clusters, and no new inference. None is automatic."""
        options = ClusterOptions(quantile=quantile, count=count, enabled=enabled)
        return Result(self._data, self._frame, self._origin, warnings=self.warnings, options=options)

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
        table = pd.DataFrame(self._summary["labels"]).set_index("label")
        # Programs may read the columns by position, so these come first whatever the order of the metrics.
        return table[list(dict.fromkeys(["rows", "hits", "missed", "extra", "precision", "recall", "f1", *table]))]

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Labels down, predictions across. A wrong multi-label row counts once, by its worst missed and extra label."""
        has_nothing = self._outcomes.mode == "multi" or self.invalid or self.abstained
        names = [*self._outcomes.labels, *(["(nothing)"] if has_nothing else [])]
        matrix = pd.DataFrame(0, pd.Index(names, name="label"), pd.Index(names, name="predicted"))
        for cell in self._summary["confusions"]:
            matrix.loc[cell["expected"] or "(nothing)", cell["got"] or "(nothing)"] = cell["rows"]
        return matrix

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """SEAL's clusters, with the paper's Table 1 (`matching_rows`, `matching_accuracy`) and their stability."""
        frame, outcomes = self._frame, self._outcomes
        matches = count_matches(self._clusters, outcomes, frame.embeddings)
        groups = [(rows, distinctive_words(frame.terms, rows)) for rows in self._clusters]
        table = {
            "name": names_from_keywords(frame.terms, groups),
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
        """Rules under which the model is weak, most important first, each with its `causes`, likeliest first."""
        from_classifier = self._origin.embedded_by_classifier
        explainer = Explainer(self._frame, self._origin.training)
        found = [
            (
                *(each.name, each.confirmed, len(each.rows), self._accuracy(each.tally.rows, each.tally.errors)),
                *(each.p_value, each.rule.describe(), self._data.index[each.rows].tolist()),
                [{"kind": why.kind.value, "evidence": why.evidence} for why in explainer.causes(each.rows, each.rule)],
                *(each.weak_label, each.predicted_errors),
            )
            for each in discover(self._frame, embeddings_see_predictions=from_classifier).findings
        ]
        columns = ["name", "confirmed", "size", "accuracy", "p_value", "rule", "rows", "causes"]
        return pd.DataFrame(found, columns=[*columns, "weak_label", "predicted_errors"])

    @cached_property
    def mislabels(self) -> pd.DataFrame:
        """The labelled rows with `score`, the chance that the label is wrong, and `suggested`; most suspect first."""
        return self._mislabels(rank_mislabels(self._frame))

    def judge(
        self, rows: int = 3000, *, model: str = DEFAULT_JUDGE, descriptions: Mapping[str, str] | None = None
    ) -> pd.DataFrame:
        """As `mislabels`, after a zero-shot `model` has read about this many `rows`. See `attrs["judge"]` of it.

        descriptions: by label, words that say more than its name does.
        """
        described = {str(label): words for label, words in (descriptions or {}).items()}
        labels = dict.fromkeys(self._outcomes.labels, "") | described
        if unknown := labels.keys() - set(self._outcomes.labels):
            raise BadInput(f"“{min(unknown)}” is described, but is not one of the data's labels.")
        if not are_readable(labels):
            raise BadInput("The labels' names are not words, so they tell the judge nothing. Give descriptions.")
        if rows < 1:
            raise BadInput("The judge needs at least one row to read.")
        ranking = read_and_rank(self._frame, None, ZeroShotJudge(model, labels), rows)
        table = self._mislabels(ranking)
        table.attrs["judge"] = ranking.hearing.describe() if ranking.hearing else ""
        return table

    def _mislabels(self, ranking: Ranking) -> pd.DataFrame:
        ranked = ranking.top(len(self._data))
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
        return share_right(rows, errors) if self._outcomes.labelled else None

    def _cell(self, labels: list[str]) -> str | list[str] | None:
        return labels if self._outcomes.mode == "multi" else next(iter(labels), None)


def _cluster(frame: Frame, options: ClusterOptions) -> list[np.ndarray]:
    return cluster_rows(high_loss_rows(frame.outcomes, options), frame.outcomes, frame.embeddings, options)
